"""Tell whether a text is in the bundle's language."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import repeat
from typing import Any

WORD_LIMIT = 3.0  # no single word, a name or a borrowing perhaps, may count for more
_BEYOND_ASCII = re.compile(r"[^\W\x00-\x7f]")
_DIGIT = re.compile(r"\d")
_CODE = re.compile(r"\b[A-Z]{2,4}\b")
_SHOUTED = re.compile(r"(?<![@#])\b[A-Z]{5,}\b")


@lru_cache(4096)
def script(letter: str) -> str:
    return unicodedata.name(letter, "?").partition(" ")[0]


def grams(word: str) -> Iterator[str]:
    padded = f"^{word}$"
    return (padded[start : start + 3] for start in range(len(word)))


def _codes(typed: str) -> set[str]:
    """Airports, tickers and the like, which belong to no language. In a shouted text they may be words."""
    if typed.isupper() or _SHOUTED.search(typed):
        return set()
    return {code.lower() for code in _CODE.findall(typed)}


class LanguageGate:
    """Sums each word's log-odds of being foreign: from a table, or else from its letter trigrams."""

    def __init__(self, stored: dict[str, Any]) -> None:
        self._scripts = set(stored["scripts"])
        self._words: dict[str, float] = {
            word: float(odds) for odds, members in stored["words"].items() for word in members.split()
        }
        self._grams: dict[str, float] = stored["grams"]
        self._unknown: float = stored["unknown"]
        self._limit: float = stored["limit"]

    def accepts(self, text: str, words: list[str], typed: str = "") -> bool:
        """`typed` is the text before it was normalised, whose capitals tell a code from a word."""
        if self._in_another_script(text):
            return False
        # Most texts pass even if every unknown word is taken to be as foreign as a word can be.
        worst = sum(map(self._words.get, words, repeat(WORD_LIMIT)))
        if worst < self._limit or self.foreignness(words) < self._limit:
            return True
        codes = _codes(typed)
        return (
            bool(codes)
            and self.foreignness([w for w in words if w not in codes or self.vouches_for([w])]) < self._limit
        )

    def vouches_for(self, words: list[str]) -> bool:
        """Whether words that it accepts are surely in the language, and not merely too few to refuse."""
        if not self._words:  # the script alone tells
            return any(word[0].isalpha() and script(word[0]) in self._scripts for word in words)
        return self.foreignness(words) <= -WORD_LIMIT

    def foreignness(self, words: list[str]) -> float:
        known = self._words
        return sum([known[word] if word in known else self._spelling(word) for word in words])

    def _spelling(self, word: str) -> float:
        if not word[0].isalpha() or _DIGIT.search(word):
            return 0.0
        odds = self._unknown + sum([self._grams.get(gram, 0.0) for gram in grams(word)])
        return max(-WORD_LIMIT, min(WORD_LIMIT, odds))

    def _in_another_script(self, text: str) -> bool:
        if "LATIN" in self._scripts and (text.isascii() or not _BEYOND_ASCII.search(text)):
            return False
        text = text.replace("@user", "").replace("http", "")
        letters = {char for char in set(text) if char.isalpha()}
        foreign = sum(text.count(char) for char in letters if script(char) not in self._scripts)
        # One letter is an emoticon, as in the shrug.
        return foreign > 1 and 2 * foreign > sum(map(str.isalpha, text))
