"""Tell whether a text is in the bundle's language."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import repeat
from typing import Any

WORD_LIMIT = 3.0  # no single word, a name or a borrowing perhaps, may count for more
_BEYOND_ASCII = re.compile(r"[^\W\x00-\x7f]")


@lru_cache(4096)
def script(letter: str) -> str:
    return unicodedata.name(letter, "?").partition(" ")[0]


def grams(word: str) -> Iterator[str]:
    padded = f"^{word}$"
    return (padded[start : start + 3] for start in range(len(word)))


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

    def accepts(self, text: str, words: list[str]) -> bool:
        if self._in_another_script(text):
            return False
        # Most texts pass even if every unknown word is taken to be as foreign as a word can be.
        worst = sum(map(self._words.get, words, repeat(WORD_LIMIT)))
        return worst < self._limit or self.foreignness(words) < self._limit

    def foreignness(self, words: list[str]) -> float:
        known = self._words
        return sum([known[word] if word in known else self._spelling(word) for word in words])

    def _spelling(self, word: str) -> float:
        if not word[0].isalpha():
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
