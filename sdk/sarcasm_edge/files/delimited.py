"""Reading CSV and TSV."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, count

from sarcasm_edge.files.columns import SAMPLE_ROWS, Kind, has_text_name, kind_of, listing
from sarcasm_edge.files.formulas import unguard
from sarcasm_edge.files.grid import read_grid
from sarcasm_edge.files.header import choose_header, find_header, heads_figures, take_sample
from sarcasm_edge.files.limits import MAX_CELL, MAX_ROW, oversized
from sarcasm_edge.files.table import VERDICT_COLUMNS, Record, Table, filled
from sarcasm_runtime.errors import InputError

_SEPARATORS = ",;\t|"
_DECLARED = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_LEFT_OPEN = re.compile(r'\s*"(?![^"]*"(?!\w)).*[^"]')


def read_delimited(
    lines: Iterator[str], default: str, column: str | None, stack: ExitStack, *, live: bool, guarded: bool
) -> Table:
    """The formula guard is undone if the table is said to be `guarded`, or has our own columns."""
    stack.callback(csv.field_size_limit, csv.field_size_limit(MAX_CELL))
    head = _read_head(lines, column, live)
    if head and head[0].startswith("```"):
        head = ["\n" if line.startswith("```") else line for line in head]
        lines = (line for line in lines if line.strip() != "```")
    separators = default + _SEPARATORS
    if head and (declared := _DECLARED.fullmatch(head[0])):
        head[0], separators = "\n", declared[1]
    samples = {separator: _loosely(head, separator) for separator in separators}
    separator = max(samples, key=lambda separator: _fit(samples[separator], column))
    start, names = choose_header(samples[separator] or [(1, [])], column)
    # Spaces after a separator are padding only if the header has them too.
    typed = next(csv.reader((line[:MAX_CELL] for line in head[start - 1 : start]), delimiter=separator), [])
    spaced = len(names) > 1 and all(name.startswith(" ") for name in typed[1:])
    below = [values for number, values in samples[separator] if number > start]
    if spaced and column is None and not (has_text_name(names, None) or heads_figures(names, below)):
        # "Oh good, it broke" splits into what looks like a header too.
        raise InputError(
            f"cannot tell whether row {start} ({listing(names)}) is a header or a sentence. "
            "Pass --column with the text column's name, or use a .txt file for one text a line."
        )
    records = _strictly(chain(head, lines), separator, spaced, start)
    if guarded or [name.rpartition("_")[2] for name in names[-4:]] == list(VERDICT_COLUMNS):
        records = ((number, list(map(unguard, values))) for number, values in records)
    header = next((record for record in records if filled(record[1])), None)
    if not header or not any(name.strip(_SEPARATORS) for name in header[1]):
        raise InputError("is empty. Export it again, with a row of column names.")
    return read_grid(header, records, column, live=live)


def _read_head(lines: Iterator[str], column: str | None, live: bool) -> list[str]:
    head: list[str] = []
    size = used = 0
    for line in lines:
        head.append(line if head else line.removeprefix("\ufeff"))
        size += len(line)
        used += bool(line.strip(_SEPARATORS + " \r\n"))
        if used == SAMPLE_ROWS or size > MAX_CELL:
            break
        if live and has_text_name(re.split(f'["{_SEPARATORS}]', head[-1]), column):
            break
    return head


def _loosely(head: list[str], separator: str) -> list[Record]:
    """The head may end inside a quoted cell, so mistakes are left for the strict pass to report."""
    reader = csv.reader((line[:MAX_CELL] for line in head), delimiter=separator, skipinitialspace=True)
    try:
        return take_sample(enumerate(reader, 1))
    except csv.Error:
        return []


def _fit(sample: list[Record], column: str | None) -> tuple[bool, bool, float, int]:
    """How well a separator suits the file, judging by the rows that it gives."""
    if not sample:
        return False, False, 0, 0
    found = find_header(sample, column)
    start, header = sample[found]
    is_title = len(header) == 1 and column is None and start + 1 not in dict(sample)
    even = sum(len(values) == len(header) > 1 for _, values in sample[found:])
    # The last row may be cut short.
    is_regular = found == 0 and even >= max(2, len(sample) - 1) and column is None
    is_named = has_text_name(header, column) and not is_title
    return is_regular, is_named, even / (len(sample) + 1), filled(header)


def _strictly(lines: Iterator[str], separator: str, spaced: bool, start: int) -> Iterator[Record]:
    """The rows from `start` on. A lenient parser would drop quotation marks and swallow rows."""
    current: list[str] = []
    returned: deque[str] = deque()
    number = size = width = 0

    def feed() -> Iterator[str]:
        nonlocal size
        while (line := returned.popleft() if returned else next(lines, None)) is not None:
            # Files joined with `cat` keep their byte-order marks.
            current.append(line if current else line.removeprefix("\ufeff"))
            if (size := size + len(line)) > MAX_ROW:
                raise oversized(f"row {number}")
            yield current[-1]

    reader = None
    for number in count(1):
        current.clear()
        size = 0
        reader = reader or csv.reader(feed(), delimiter=separator, skipinitialspace=spaced, strict=True)
        try:
            if (values := next(reader, None)) is None:
                return
        except csv.Error as error:
            if "limit" in str(error) and not (separator == "\t" and len(current) > 1):
                raise oversized(f"row {number} (or a quotation left open there)") from None
            values, reader = _as_typed(current, separator, width, number), None
            returned.extendleft(reversed(current[1:]))
        else:
            if separator == "\t" and len(current) > 1 and width > 1:
                _refuse_merged_rows(current, width, number)
        width = width or (len(values) if number >= start else 0)
        if width == 1 and filled(values[1:]):
            values = ["".join(current if reader else current[:1]).rstrip("\r\n")]
        if width and filled(values[width:]):
            raise InputError(
                f"row {number} has {len(values)} cells but the header has {width}. "
                f"Put quotes around any cell that contains {separator!r}."
            )
        if width:
            yield number, values


def _as_typed(lines: list[str], separator: str, width: int, number: int) -> list[str]:
    """TSV is often written with no quoting at all, and people type "Great" service."""
    values = lines[0].rstrip("\r\n").split(separator)
    cells = values if width > 1 else lines[:1]
    is_cut = any(cell.count('"') % 2 or (width > 1 and _LEFT_OPEN.fullmatch(cell)) for cell in cells)
    if separator != "\t" and (len(lines) > 1 or is_cut):
        raise InputError(
            f"row {number} has a quotation mark that is not closed properly. "
            'Put the cell in quotes and double the marks inside it ("").'
        )
    return values


def _refuse_merged_rows(lines: list[str], width: int, number: int) -> None:
    """In TSV without quoting, a text that opens with " and a later one that ends with it look quoted."""
    rows = [line.split("\t") for line in lines if line.strip()]
    if all(len(row) == width for row in rows) and any(
        len(kinds := set(map(kind_of, cells))) == 1 and Kind.EMPTY not in kinds and '"' not in "".join(cells)
        for cells in zip(*rows, strict=True)
    ):
        raise InputError(
            f"row {number} opens a quotation that closes {len(lines) - 1} lines later, so it is either "
            f"one row or {len(rows)}. For separate rows, put that cell in quotes and double the marks "
            'inside it (""). For one row, save the file as .csv or .xlsx.'
        )
