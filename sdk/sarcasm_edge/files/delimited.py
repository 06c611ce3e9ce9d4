"""Reading CSV and TSV."""

import importlib.util
import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, islice
from typing import Any

from sarcasm_edge.files.columns import SAMPLE_ROWS, listing
from sarcasm_edge.files.grid import (
    Record,
    filled,
    find_header,
    has_text_name,
    read_grid,
    take_sample,
)
from sarcasm_edge.files.limits import MAX_CELL, MAX_ROW, oversized
from sarcasm_edge.files.table import Row
from sarcasm_runtime.errors import InputError

_SEPARATORS = ",;\t|"
_DECLARED = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


@cache
def _parser() -> Any:
    """A private copy of csv's C module, so that the host keeps its own field size limit."""
    spec = importlib.util.find_spec("_csv")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_CELL)
    return module


def read_delimited(
    lines: Iterator[str], default: str, column: str | None, *, live: bool
) -> tuple[list[str], Iterator[Row]]:
    """Columns and rows. A `live` source is not read past the header until a row is asked for."""
    head = _read_head(lines, column, live)
    if not any(line.strip(_SEPARATORS + " \r\n") for line in head):
        raise InputError("is empty. Export it again, with a row of column names.")
    if head[0].startswith("```"):
        head = ["\n" if line.startswith("```") else line for line in head]
        lines = (line for line in lines if line.strip() != "```")
    separators = default + _SEPARATORS
    if declared := _DECLARED.fullmatch(head[0]):
        head[0], separators = "\n", declared[1]
    guesses = {separator: _guess(head, separator, column) for separator in separators}
    separator = max(guesses, key=lambda separator: guesses[separator][0])
    _, start, header = guesses[separator]
    # Spaces after a separator are padding only if the header has them too.
    spaced = 0 < len(header) - 1 <= head[start - 1].count(separator + " ")
    if spaced and column is None and not has_text_name(header, None):
        # "Oh good, it broke" splits into what looks like a header too.
        raise InputError(
            f"cannot tell whether row {start} ({listing(header)}) is a header or a sentence. "
            "Pass --column with the text column's name, or use a .txt file for one text a line."
        )
    records = _records(chain(head, lines), separator, spaced)
    records = _fit((record for record in records if record[0] >= start), separator)
    last_empty = 0

    def watched(records: Iterator[Record]) -> Iterator[Record]:
        nonlocal last_empty
        for record in records:
            last_empty = record[0] if record[1] == [""] else last_empty
            yield record

    records = watched(records)
    sample = take_sample(islice(records, 1) if live else records)
    if not sample:
        raise InputError("is empty. Export it again, with a row of column names.")
    columns, rows = read_grid(sample, records, column)

    def with_final_empties() -> Iterator[Row]:
        # In a single column, a closing "" is an empty text, unlike a closing blank line.
        last = start
        for row in rows:
            last = row.number
            yield row
        yield from (Row("", {columns[0]: ""}, n + 1) for n in range(last, last_empty))

    return columns, with_final_empties() if len(columns) == 1 else rows


def _read_head(lines: Iterator[str], column: str | None, live: bool) -> list[str]:
    head, size, count = [], 0, 0
    for line in lines:
        head.append(line)
        size += len(line)
        count += bool(line.strip())
        if count == SAMPLE_ROWS or size > MAX_CELL:
            break
        if live and has_text_name(re.split(f'["{_SEPARATORS}]', line), column):
            break
    return head


def _guess(
    head: list[str], separator: str, column: str | None
) -> tuple[tuple[bool, float, int], int, list[str]]:
    """How well a separator fits, and the row number and values of the header that it gives."""
    # The head may end inside a quoted cell, so mistakes are left for the strict pass to report.
    clipped = (line[:MAX_CELL] for line in head)
    reader = _parser().reader(clipped, delimiter=separator, skipinitialspace=True)
    try:
        sample = take_sample(enumerate(reader, 1))
    except _parser().Error:
        sample = []
    if not sample:
        return (False, 0, 0), 1, []
    (start, header), *data = sample[find_header(sample, column) :]
    even = sum(len(values) == len(header) for _, values in data) + 1
    share = even / (len(sample) + 1) if len(header) > 1 else 0
    return (has_text_name(header, column), share, filled(header)), start, header


def _records(lines: Iterable[str], separator: str, spaced: bool) -> Iterator[Record]:
    """Parse strictly, since a lenient parser drops quotation marks and swallows rows."""
    source = iter(lines)
    current: list[str] = []
    returned: deque[str] = deque()
    number = size = 0

    def feed() -> Iterator[str]:
        nonlocal size
        while (line := returned.popleft() if returned else next(source, None)) is not None:
            current.append(line)
            size += len(line)
            if size > MAX_ROW:
                raise oversized(f"row {number}")
            yield line

    def start() -> Iterator[list[str]]:
        return _parser().reader(feed(), delimiter=separator, skipinitialspace=spaced, strict=True)

    reader = start()
    while True:
        number, size = number + 1, 0
        current.clear()
        try:
            values = next(reader, None)
        except _parser().Error as error:
            # TSV is often written with no quoting at all, and people type "Great" service.
            literal = separator == "\t" or (len(current) == 1 and current[0].count('"') % 2 == 0)
            values = current[0].rstrip("\r\n").split(separator)
            if "limit" in str(error) and not (literal and len(current) > 1):
                raise oversized(f"row {number} (or a quotation left open there)") from None
            if not literal:
                raise InputError(
                    f"row {number} has a quotation mark that is not closed properly. "
                    'Put the cell in quotes and double the marks inside it ("").'
                ) from None
            returned.extendleft(reversed(current[1:]))
            reader = start()
        if values is None:
            return
        yield number, values


def _fit(records: Iterator[Record], separator: str) -> Iterator[Record]:
    """Check each row against the first, because one stray separator shifts every later cell."""
    width = 0
    for number, values in records:
        width = width or len(values)
        if len(values) > width and filled(values[width:]):
            if width > 1:
                raise InputError(
                    f"row {number} has {len(values)} cells but the header has {width}. "
                    f"Put quotes around any cell that contains {separator!r}."
                )
            values = [separator.join(values)]
        yield number, values
