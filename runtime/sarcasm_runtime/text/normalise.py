"""Bring text into the form that the models were trained on, keeping offsets into the original."""

import html
import re
import unicodedata
from html.entities import html5

from sarcasm_runtime.text import case
from sarcasm_runtime.text.edits import Edit, Edited

# A bundle names its version and is always read with it, so the output of a released one never changes.
# Version 2 decodes every HTML entity, not only four, and folds letter case.
VERSION = 2
LONGEST_WORD = 40
LONGEST_SYMBOL_RUN = 12

_PLAIN = {
    **dict.fromkeys(map(ord, "‘’‚‛′`´"), "'"),
    **dict.fromkeys(map(ord, "“”„‟″"), '"'),
    **dict.fromkeys(map(ord, "‐‑‒–−"), "-"),
    **dict.fromkeys(map(ord, "\x0b\x0c\r\x85\u2028\u2029"), "\n"),
    **dict.fromkeys(range(0xD800, 0xE000), "\ufffd"),
}
_INVISIBLE = "\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufe0e\ufe0f\ufeff"
_MARKS = "\u0300-\u036f\u0653-\u0655\u3099\u309a\uff9e\uff9f"
_CHARACTERS = re.compile(
    r"(?![ -_a-~][ -~])"  # most characters are passed over at once
    rf"(?:(?P<drop>[{_INVISIBLE}]+|\r(?=\n))"
    r"|(?P<control>[\x00-\x09\x0e-\x1f\x7f-\x84\x86-\x9f]+)"
    rf"|(?:[\u1100-\u1112][\u1161-\u1175][\u11a8-\u11c2]?|[^\n][{_MARKS}]{{1,8}}|[^\n -_a-~]))"
)
_ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"'}
_ADDRESSES = re.compile(
    r"(?=[hHw@&])(?:(?P<link>(?:\b[hH]ttps?://|\bwww\.)[!-~]*[A-Za-z0-9/=_#-])"
    r"|(?P<mention>(?<![\w@])@[A-Za-z0-9_]+(?: +@[A-Za-z0-9_]+)*)"
    r"|&(?:amp|lt|gt|quot);)"
)
_ENTITY = re.compile(r"&(?:amp;){0,2}(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|[A-Za-z][A-Za-z0-9]{1,31};)")
_SHOUTED_LINK = re.compile(r"\b(?:HTTPS?://|WWW\.|Www\.)")
_SPACES = re.compile(r"\A[ \n]+|[ \n]{2,}|[ \n]\Z")
# A run keeps its start. Without these caps one pasted blob would cost seconds in the encoder.
_REPEATS = re.compile(r"([^\d\s])\1\1\1\1+")
_LONG_WORDS = re.compile(rf"([A-Za-z0-9+/_=-]{{{LONGEST_WORD}}})[A-Za-z0-9+/_=-]+")
_SYMBOL_RUNS = re.compile(rf"([^\w\s](?: ?[^\w\s]){{{LONGEST_SYMBOL_RUN - 1}}})(?: ?[^\w\s])+")
# Few texts have such runs, and a look at their bytes is cheaper than the pattern.
_SHAPES = bytes(ord("a") if chr(b).isalnum() and b < 128 else ord("!") for b in range(256))


class Normalised(Edited):
    """A normalised text and the way back to the caller's offsets."""

    __slots__ = ()

    def __init__(self, source: str | Edited, version: int = VERSION) -> None:
        super().__init__(source)
        if version > 1:
            decode_entities(self)
        text = self.text
        if not (text.isascii() and text.isprintable()) or "`" in text:
            self.rewrite(_CHARACTERS, _plain_character)
        if version > 1 and ("://" in self.text or "Ww" in self.text or "WW" in self.text):
            self.text = _SHOUTED_LINK.sub(lambda match: match[0].lower(), self.text)
        text = self.text
        if "@" in text or "://" in text or "www." in text or "&" in text:
            self.rewrite(_ADDRESSES, _placeholder)
        text = self.text
        if "  " in text or "\n" in text or text != text.strip(" "):
            self.rewrite(_SPACES, _one_space)
        if version > 1:
            self._fold_case()
        self.rewrite(_REPEATS, lambda match: match[1] * 4)
        if max(map(len, self.text.split(" "))) > LONGEST_WORD:
            self.rewrite(_LONG_WORDS, lambda match: match[1])
        if b"!" * LONGEST_SYMBOL_RUN in self.text.encode().translate(_SHAPES, b" "):
            self.rewrite(_SYMBOL_RUNS, lambda match: match[1])

    def _fold_case(self) -> None:
        word, text = case.mocking_word(self.text), case.folded(self.text)
        if word:
            end, mark = word.end(), f" {case.MOCKING}"
            self.passes.append([Edit(end, end + len(mark), end - 1, end)])
            text = text[:end] + mark + text[end:]
        self.text = text


def normalise(text: str, version: int = VERSION) -> str:
    """The normalised text on one line, as the encoder and the semigraph read it."""
    return " ".join(Normalised(text, version).text.split())


def decode_entities(edited: Edited) -> None:
    if "&" in edited.text:
        edited.rewrite(_ENTITY, _decoded)


def _plain_character(match: re.Match[str]) -> str:
    if match.lastgroup:
        return "" if match.lastgroup == "drop" else " "
    plain = unicodedata.normalize("NFKC", match[0].translate(_PLAIN)).translate(_PLAIN)
    if plain.isspace() and plain != "\n":
        return " "
    # A few ligatures expand eighteenfold, which would multiply the work on hostile input.
    return plain if len(plain) <= 4 * len(match[0]) else match[0]


def _decoded(match: re.Match[str]) -> str:
    if match[1][0] == "#":
        return html.unescape(f"&{match[1]}")
    return html5.get(match[1]) or html5.get(match[1].lower(), match[0])


def _placeholder(match: re.Match[str]) -> str:
    if match.lastgroup:
        return "http" if match.lastgroup == "link" else "@user"
    return _ENTITIES[match[0]]


def _one_space(match: re.Match[str]) -> str:
    if match.start() == 0 or match.end() == len(match.string):
        return ""
    return "\n" * min(match[0].count("\n"), 2) or " "
