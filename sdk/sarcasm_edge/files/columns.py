"""Finding the column that holds the text."""

import re
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any

from sarcasm_edge.files.table import as_text
from sarcasm_runtime.errors import InputError

# How many rows are looked at to find the header, the separator and the text column.
SAMPLE_ROWS = 50

_TEXT_NAMES = frozenset(
    name + plural
    for name in (
        *("text", "body", "comment", "content", "feedback", "headline", "message", "post"),
        *("reply", "response", "review", "sentence", "tweet", "utterance"),
    )
    for plural in ("", "s")
)
_FLAGS = frozenset("yes no y n true false t f n/a na none null nan -".split())
# Thai, Chinese and Japanese put no spaces between their words.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]{2}|[^\W\d_]\S*")
_DIGIT = re.compile(r"\d")
_COPY = re.compile(r" \(\d+\)$")


class Kind(IntEnum):
    """What a value looks like, from the least to the most like a text."""

    EMPTY = 0
    FIGURE = 1  # a number, a date or an identifier
    FLAG = 2
    WORDS = 3
    PROSE = 4


def kind_of(value: Any) -> Kind:
    if not (text := as_text(value)[:200]):
        return Kind.EMPTY
    if text.casefold() in _FLAGS:
        return Kind.FLAG
    if not isinstance(value, str) or (all(map(_DIGIT.search, text.split())) and text.isascii()):
        return Kind.FIGURE
    return Kind.PROSE if len(_WORD.findall(text)) >= 3 else Kind.WORDS


def fold(name: str) -> str:
    """A name without the differences that people do not see: case, spaces, underscores."""
    return " ".join(name.replace("_", " ").casefold().split())


def has_text_name(headings: Iterable[Any], column: str | None) -> bool:
    """Whether a heading is the one asked for or, failing that, a usual one for text."""
    wanted = _TEXT_NAMES if column is None else {fold(column)}
    return any(isinstance(name, str) and fold(name) in wanted for name in headings)


def listing(names: Iterable[Any]) -> str:
    shown = [repr(str(name or "")[:60]) for name in names]
    return ", ".join(shown[:30]) + (", ..." if len(shown) > 30 else "")


def find_column(columns: Sequence[str], name: str, flag: str) -> str:
    if name in columns:
        return name
    matches = [column for column in columns if fold(column) == fold(name)]
    if len(matches) == 1:
        return matches[0]
    raise InputError(
        f"has {'more than one' if matches else 'no'} column {name!r}. "
        f"Pass {flag} with one of: {listing(matches or columns)}."
    )


def text_column(columns: list[str], sample: list[dict[str, Any]], column: str | None) -> str:
    """The column asked for, or the only one that the headings and the values point to."""
    if column is not None:
        return find_column(columns, column, "--column")
    kinds = {name: max((kind_of(row.get(name)) for row in sample), default=Kind.EMPTY) for name in columns}
    bare = {name: fold(_COPY.sub("", name)) for name in columns}
    # A "review" column of star ratings is not the text, nor is a "response" of yes and no.
    possible = [name for name in columns if kinds[name] not in (Kind.FIGURE, Kind.FLAG)]
    prose = [name for name in columns if kinds[name] == Kind.PROSE]
    exact = [name for name in columns if bare[name] == "text" and (name in possible or not prose)]
    named = [name for name in possible if bare[name] in _TEXT_NAMES]
    if not (exact or possible):
        raise InputError(
            f"no column holds text: there are only numbers, codes or yes and no in {listing(columns)}. "
            "Pass --column to read one of them all the same."
        )
    # Where a name points one way and the values another, both are offered.
    candidates = exact or (named if set(named) & set(prose) else named + prose) or columns
    if len(candidates) != 1:
        raise InputError(
            f"cannot tell which column holds the text. Pass --column with one of: {listing(candidates)}."
        )
    return candidates[0]
