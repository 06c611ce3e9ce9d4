"""Finding the column that holds the text."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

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
_WORD = re.compile(r"[^\W\d_]+")
_COPY = re.compile(r" \(\d+\)$")


def fold(name: str) -> str:
    """A name without the differences that people do not see: case, spaces, underscores."""
    return " ".join(name.replace("_", " ").casefold().split())


def names_text(name: Any, column: str | None) -> bool:
    """Whether a heading is the one asked for or, failing that, a usual one for text."""
    if not isinstance(name, str):
        return False
    return fold(name) in _TEXT_NAMES if column is None else fold(name) == fold(column)


def listing(names: Iterable[str]) -> str:
    shown = [repr(name[:60]) for name in names]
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
    """The column asked for, or the only one that the headings or the values point to."""
    if column is not None:
        return find_column(columns, column, "--column")
    words = {name: _word_counts(row.get(name) for row in sample) for name in columns}
    bare = {name: fold(_COPY.sub("", name)) for name in columns}
    # A "review" column of star ratings is not the text.
    usual = [n for n in columns if bare[n] in _TEXT_NAMES and max(words[n], default=1)]
    named = [name for name in columns if bare[name] == "text"] or usual
    candidates = named or [name for name in columns if max(words[name], default=0) >= 3]
    if len(columns) == 1:
        candidates = columns
    if len(candidates) != 1:
        raise InputError(
            "cannot tell which column holds the text. "
            f"Pass --column with one of: {listing(candidates or columns)}."
        )
    (found,) = candidates
    if not named and (found.count(" ") >= 3 or found.endswith((".", "!"))):
        raise InputError(
            f"seems to have no header: its first row holds {listing([found])}. Add a row of "
            "column names, or pass that value to --column if it is a name."
        )
    return found


def _word_counts(values: Iterable[Any]) -> list[int]:
    texts = (value if isinstance(value, str) else "0" for value in values if value)
    return [sum(bool(_WORD.search(part)) for part in text[:200].split()) for text in texts]
