"""From the numbered rows of a CSV file or a worksheet to rows of named cells."""

from collections import Counter
from collections.abc import Iterator
from itertools import tee, zip_longest
from typing import Any

from sarcasm_edge.files.columns import listing, text_column
from sarcasm_edge.files.header import refuse_data_as_header, take_sample
from sarcasm_edge.files.limits import MAX_COLUMNS, too_wide
from sarcasm_edge.files.table import Record, Row, Table, as_text


def read_grid(header: Record, records: Iterator[Record], column: str | None, *, live: bool = False) -> Table:
    """The table under `header`. A `live` source is not read until a row is asked for."""
    start, headings = header
    if len(headings) > MAX_COLUMNS:
        raise too_wide("the header")
    # [""] is how a CSV writer puts an empty text in a single column.
    ahead, records = tee(record for record in records if record[1] == [""] or any(map(as_text, record[1])))
    sample = [] if live else [values for _, values in take_sample(ahead)]
    # A column with neither a heading nor values is a margin or a trailing separator.
    used = {i for values in (headings, *sample) for i, value in enumerate(values) if as_text(value)}
    names = _unique_names(headings, sorted(used))
    columns = list(names.values())

    def cells_of(values: list[Any]) -> dict[str, Any]:
        cells = {}
        for i, value in zip_longest(range(max(max(names) + 1, len(values))), values):
            if i in names:
                cells[names[i]] = "" if value is None else value
            elif as_text(value):
                name = f"column {i + 1}"
                cells[f"{name} (unnamed)" if name in columns else name] = value
        return cells

    chosen = text_column(columns, list(map(cells_of, sample)), column)
    if column is None:
        refuse_data_as_header(header, sample, chosen)

    def rows() -> Iterator[Row]:
        last = start
        for number, values in records:
            if len(columns) == 1:
                # With no other column, a blank row cannot be told from an empty text.
                yield from (Row("", {chosen: ""}, blank) for blank in range(last + 1, number))
            elif values == [""]:
                continue
            last = number
            cells = cells_of(values)
            yield Row(as_text(cells[chosen]), cells, number)

    return Table(columns, rows(), [f"column {listing([chosen])}", f"header in row {start}"])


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
