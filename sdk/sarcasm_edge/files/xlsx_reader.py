"""Reading XLSX: choosing the sheet, and giving each cell the value that a spreadsheet shows."""

import math
import re
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from datetime import datetime, time
from functools import cache, lru_cache, partial
from typing import IO, Any

from openpyxl.styles.numbers import is_date_format, is_timedelta_format
from openpyxl.utils.datetime import from_excel

from sarcasm_edge.files.columns import has_text_name, listing
from sarcasm_edge.files.grid import read_grid
from sarcasm_edge.files.header import choose_header, find_header, take_sample
from sarcasm_edge.files.limits import MAX_CELL, MAX_COLUMNS, MAX_ROW, MAX_SHEET_ROWS, oversized, too_wide
from sarcasm_edge.files.table import Record, Table, filled
from sarcasm_edge.files.xlsx_workbook import damage_reported, open_workbook
from sarcasm_runtime.errors import InputError

_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
# Excel's built-in East Asian and Thai dates and times, which openpyxl takes for plain numbers.
_LOCAL_DATES = frozenset((*range(27, 37), *range(50, 59), *range(71, 82)))
_is_date = lru_cache(256)(is_date_format)


def read_xlsx(source: IO[bytes], column: str | None, stack: ExitStack) -> Table:
    book = cache(partial(open_workbook, source, stack))
    sheets = [sheet.title for sheet in book(False).worksheets if sheet.sheet_state == "visible"]
    samples = {name: sample for name in sheets if (sample := take_sample(_records(book, name)))}
    name = _choose_sheet(samples, column)
    header = choose_header(samples[name], column)
    records = stack.enter_context(closing(_records(book, name)))
    table = read_grid(header, (record for record in records if record[0] > header[0]), column)
    table.choices.insert(0, f"sheet {listing([name])}")
    return table


def _choose_sheet(samples: dict[str, list[Record]], column: str | None) -> str:
    """The one sheet that looks most like the data; notes and summaries rank lower."""
    ranks = {}
    for name, sample in samples.items():
        (_, header), *data = sample[find_header(sample, column) :]
        ranks[name] = (has_text_name(header, column), filled(header) > 1, bool(data))
    if not ranks:
        raise InputError("has no visible sheet with anything in it. Export it again.")
    best = [name for name, rank in ranks.items() if rank == max(ranks.values())]
    if len(best) > 1:
        raise InputError(
            f"cannot tell which sheet to read: {listing(best)}. Hide the others, "
            "or pass --column with a heading that only one of them has."
        )
    return best[0]


def _records(book: Callable[[bool], Any], name: str) -> Generator[Record, None, None]:
    """openpyxl gives formulas or their results, so a sheet is read a second time if it has any."""

    def rows(results: bool) -> Any:
        sheet = book(results)[name]
        sheet.reset_dimensions()  # some writers declare too few rows, and openpyxl would stop there
        return enumerate(stack.enter_context(closing(sheet.iter_rows())), 1)

    calculated, epoch = None, book(False).epoch
    with damage_reported(), ExitStack() as stack:
        for number, cells in rows(False):
            if number > MAX_SHEET_ROWS:
                raise InputError(f"has rows past the limit of {MAX_SHEET_ROWS:,}. Save it as .csv.")
            if len(cells) > MAX_COLUMNS:
                raise too_wide(f"row {number}")
            if any(cell.data_type == "f" for cell in cells):
                calculated = calculated or rows(True)
                results = next(row for at, row in calculated if at == number)
                # A library that saves "=)" makes it a formula that was never calculated.
                cells = [
                    cell if result.value is None and result.data_type != "str" else result
                    for cell, result in zip(cells, results, strict=True)
                ]
            values = [_value(cell, epoch) for cell in cells]
            sizes = [len(value) for value in values if isinstance(value, str)]
            if sizes and (max(sizes) > MAX_CELL or sum(sizes) > MAX_ROW):
                raise oversized(f"row {number}")
            yield number, values


def _value(cell: Any, epoch: datetime) -> Any:
    value = getattr(cell.value, "text", cell.value)  # an array formula is an object
    if isinstance(value, str):
        if "_x" not in value:
            return value or None
        # An emoji is escaped as its two UTF-16 halves, which the round trip joins.
        halves = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), value)
        return halves.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    if value is None or cell.data_type != "n":
        return value
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    try:
        shown_as = "yyyy" if cell.style_array.numFmtId in _LOCAL_DATES else cell.number_format
        if _is_date(shown_as):
            moment = from_excel(value, epoch, timedelta=is_timedelta_format(shown_as))
            return moment.date() if isinstance(moment, datetime) and moment.time() == time() else moment
    except (IndexError, OverflowError, ValueError):  # a style that is missing, or no possible date
        return value
    # Postcodes and account numbers keep their leading zeros in the format alone.
    if isinstance(value, int) and re.fullmatch("0{2,30}", shown_as):
        return str(value).zfill(len(shown_as))
    return value
