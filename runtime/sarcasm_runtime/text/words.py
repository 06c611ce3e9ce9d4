"""Split normalised text into lower-case words and punctuation, for the symbolic models."""

import re

from sarcasm_runtime.text.case import lower

# Scripts written without spaces are read one character at a time.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[#@]?[^\W{_UNSPACED}]+(?:'[a-z]+)*|[!?.]+|\S")


def words(text: str) -> list[str]:
    return _WORD.findall(lower(text))


def word_spans(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in _WORD.finditer(lower(text))]
