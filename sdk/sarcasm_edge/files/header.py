"""Finding the header among the first rows of a CSV file or a worksheet."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import zip_longest
from typing import Any

from sarcasm_edge.files.columns import SAMPLE_ROWS, Kind, has_text_name, kind_of, listing
from sarcasm_edge.files.limits import MAX_ROW
from sarcasm_edge.files.table import Record, as_text, filled
from sarcasm_runtime.errors import InputError

# A number, a date or "Exported by:", none of which heads a column.
_NOT_A_HEADING = re.compile(r"[-+]?\d[-\d.,:/ T]*|.*:")


def take_sample(records: Iterable[Record]) -> list[Record]:
    """Read the first rows that hold anything."""
    sample, size = [], 0
    for number, values in records:
        if filled(values):
            sample.append((number, values))
            size += sum(len(as_text(value)) for value in values)
            if len(sample) == SAMPLE_ROWS or size > MAX_ROW:
                break
    return sample


def find_header(sample: list[Record], column: str | None) -> int:
    """The index of the header, past any title, export details or row of group names."""
    rows = [values for _, values in sample]
    counts = list(map(filled, rows))
    # A gap in the numbers is a blank row, which is what sets a title apart from its table.
    gap = [False, *(sample[i][0] > sample[i - 1][0] + 1 for i in range(1, len(sample))), False]
    # So the rows before a gap have no say in the table's width, if the row after it is wider than they.
    start = next((i for i in range(1, len(rows) - 1) if gap[i] and counts[i] > max(counts[:i])), 0)
    usual = max(Counter(counts[start:]).items(), key=lambda item: (item[1], item[0]))[0]
    named = [i for i, values in enumerate(rows) if has_text_name(values, column)]
    wide = [i for i, count in enumerate(counts) if count >= usual]
    plausible = [not any(map(_NOT_A_HEADING.fullmatch, map(as_text, values))) for values in rows]
    shaped, top = next((i for i in wide if plausible[i]), None), wide[0]
    for i in named:
        is_title = counts[i] == 1 < usual and gap[i + 1]
        if is_title and (i != named[-1] or (column is None and shaped is not None)):
            continue
        if column is not None or i == 0:
            return i
        # Further down, "comment" or "tweet" may well be a value.
        if (shaped is None or i <= shaped or gap[i]) and not _holds_a_text(rows[i], rows):
            return i
    # With no usual name to go by, a later row must both start afresh and make the better header.
    for i in range(top + 1, len(rows)) if not heads_figures(rows[top], rows[top + 1 :]) else ():
        if plausible[i] and counts[i] > 1 and not _holds_a_text(rows[i], rows[top + 1 : i]):
            vouched = heads_figures(rows[i], rows[i + 1 :])
            if (vouched or not plausible[top]) if gap[i] else (vouched and str(rows[i - 1][0]).endswith(":")):
                return i
    # A header that leaves a column unnamed, as pandas does its index, is narrower than its data.
    is_data = not plausible[top] and Kind.PROSE in map(kind_of, rows[top])
    return top - 1 if top and is_data and filled(rows[top - 1][1:]) and not gap[top] else top


def choose_header(sample: list[Record], column: str | None) -> Record:
    """The header, unless what lies above it could as well be the start of the same table."""
    (start, header), *below = sample[(found := find_header(sample, column)) :]
    skipped = [filled(values) for _, values in sample[1:found] if _is_like(values, [row for _, row in below])]
    # A line of a title looks like a row that has a text and nothing else.
    if column is None and (len(skipped) > 2 or max(skipped, default=0) > 1):
        raise InputError(
            f"cannot tell whether the header is row {sample[0][0]} ({listing(sample[0][1])}) or row "
            f"{start} ({listing(header)}). Pass --column with the text column's name."
        )
    return start, header


def refuse_data_as_header(header: Record, below: list[list[Any]], chosen: str) -> None:
    """Stop if the heading of the text column could be the first text."""
    number, values = header
    is_sentence = chosen.count(" ") >= 3 or chosen.endswith((".", "!"))
    is_row = Kind.FIGURE in map(kind_of, values) and _is_like(values, below)
    if (is_sentence or is_row) and not (heads_figures(values, below) or has_text_name([chosen], None)):
        raise InputError(
            f"seems to have no header: row {number} holds {listing([chosen])}. Add a row of "
            "column names, or pass that value to --column if it is a name."
        )


def heads_figures(values: list[Any], below: list[list[Any]]) -> bool:
    """Whether a word stands above a column of numbers or dates, as only a heading does."""
    return any(
        kind_of(heading) > Kind.FLAG and set(map(kind_of, cells)) - {Kind.EMPTY} == {Kind.FIGURE}
        for heading, *cells in zip_longest(values, *below)
    )


def _holds_a_text(values: list[Any], rows: list[list[Any]]) -> bool:
    """Whether a row has prose where other rows have it, and no usual name above their prose."""
    prose = {i for row in rows if row is not values for i, v in enumerate(row) if kind_of(v) == Kind.PROSE}
    there = [value for i, value in enumerate(values) if i in prose]
    return Kind.PROSE in map(kind_of, there) and not has_text_name(there, None)


def _is_like(values: list[Any], rows: list[list[Any]]) -> bool:
    """Whether a row holds prose, and the same kinds of value as one of `rows`."""
    own, *others = ({(i, kind_of(v)) for i, v in enumerate(row) if as_text(v)} for row in (values, *rows))
    return Kind.PROSE in dict(own).values() and own in others
