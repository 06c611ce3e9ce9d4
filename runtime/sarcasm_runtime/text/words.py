"""Split normalised text into lower-case words and punctuation, for the symbolic models."""

import re

# Scripts written without spaces are read one character at a time.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[#@]?[^\W{_UNSPACED}]+(?:'[a-z]+)*|[!?.]+|\S")


def _folded(text: str) -> str:
    # U+0130 is the one character that grows when lower-cased, which would shift the offsets.
    return text.replace("İ", "i").lower()


def words(text: str) -> list[str]:
    return _WORD.findall(_folded(text))


def word_spans(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in _WORD.finditer(_folded(text))]
