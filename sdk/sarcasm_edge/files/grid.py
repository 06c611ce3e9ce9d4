"""From the numbered rows of a CSV file or a worksheet to a header and its data."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from typing import Any

from sarcasm_edge.files.columns import SAMPLE_ROWS, names_text, text_column
from sarcasm_edge.files.limits import MAX_COLUMNS, MAX_ROW, too_wide
from sarcasm_edge.files.table import Row, as_text

Record = tuple[int, list[Any]]

# A number, a date or "Exported by:", none of which heads a column.
_NOT_A_HEADING = re.compile(r"[-+]?\d[-\d.,:/ T]*|.*:")


def filled(values: list[Any]) -> int:
    return sum(bool(as_text(value)) for value in values)


def take_sample(records: Iterator[Record]) -> list[Record]:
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
    counts = [filled(values) for _, values in sample]
    usual = max(Counter(counts).items(), key=lambda item: (item[1], item[0]))[0]
    # A gap in the numbers is a blank row, which is what sets a title apart from its table.
    gap = [False, *(sample[i][0] > sample[i - 1][0] + 1 for i in range(1, len(sample))), False]
    named = [i for i, (_, values) in enumerate(sample) if has_text_name(values, column)]
    wide = [i for i, count in enumerate(counts) if count >= usual]
    shaped = next((i for i in wide if _could_be_header(sample[i][1])), None)
    for i in named:
        is_title = counts[i] == 1 < usual and gap[i + 1] and shaped is not None
        if is_title and (column is None or i != named[-1]):
            continue
        # Below a good header, "comment" or "review" is more likely a value than a heading.
        if column is not None or shaped is None or i <= shaped or gap[i]:
            return i
    # Data is never skipped in favour of a later row that happens to look like a header.
    return shaped if shaped is not None and (shaped == wide[0] or gap[shaped]) else wide[0]


def has_text_name(values: list[Any], column: str | None) -> bool:
    return any(names_text(value, column) for value in values)


def read_grid(
    sample: list[Record], rest: Iterable[Record], column: str | None
) -> tuple[list[str], Iterator[Row]]:
    """Columns and rows, given a sample that starts at the header and the records after it."""
    (start, header), *first = sample
    if len(header) > MAX_COLUMNS:
        raise too_wide("the header")
    # A column with neither a heading nor values is a margin or a trailing separator.
    used = {i for _, values in sample for i, value in enumerate(values) if as_text(value)}
    names = _unique_names(header, sorted(used))
    columns = list(names.values())

    def cells_of(values: list[Any]) -> dict[str, Any]:
        cells = {}
        for i, value in zip_longest(range(max(max(names) + 1, len(values))), values):
            if i in names:
                cells[names[i]] = "" if value is None else value
            elif as_text(value):
                cells[f"column {i + 1}"] = value
        return cells

    chosen = text_column(columns, [cells_of(values) for _, values in first], column)

    def rows() -> Iterator[Row]:
        last = start
        for number, values in chain(first, rest):
            if not any(map(as_text, values)):
                continue
            if len(columns) == 1:
                # With no other column, a blank row cannot be told from an empty text.
                yield from (Row("", {chosen: ""}, blank) for blank in range(last + 1, number))
            last = number
            cells = cells_of(values)
            yield Row(as_text(cells[chosen]), cells, number)

    return columns, rows()


def _could_be_header(values: list[Any]) -> bool:
    return not any(_NOT_A_HEADING.fullmatch(as_text(value)) for value in values)


def _unique_names(header: list[Any], positions: list[int]) -> dict[int, str]:
    names: dict[str, int] = {}
    copies: Counter[str] = Counter()
    for i in positions:
        name = base = (as_text(header[i]) if i < len(header) else "") or f"column {i + 1}"
        while name in names:
            copies[base] += 1
            name = f"{base} ({copies[base] + 1})"
        names[name] = i
    return {i: name for name, i in names.items()}
