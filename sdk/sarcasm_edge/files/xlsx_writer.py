"""Writing XLSX, one row at a time."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell

from sarcasm_edge.files.limits import MAX_COLUMNS, MAX_SHEET_CELL, MAX_SHEET_ROWS
from sarcasm_runtime.errors import InputError

# What XML cannot hold (it reads a carriage return as a line feed),
# and text that would be taken for the escape used in its place.
_UNSAFE = re.compile(r"[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


@contextmanager
def open_sheet(path: Path, name: str) -> Iterator[Callable[[list[Any]], None]]:
    """Give a function that adds a row. `name` is the file's name in messages."""
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Results")
    sheet.freeze_panes = "A2"
    numbers = count(1)

    def over(number: int, limit: str) -> InputError:
        return InputError(
            f"{name}: row {number} is over the XLSX limit of {limit}. Write a .csv or .jsonl file instead."
        )

    def cell(value: Any, number: int) -> Any:
        # A spreadsheet rounds numbers to 15 digits, which ruins a long identifier.
        if isinstance(value, int) and abs(value) >= 10**15:
            value = str(value)
        if not isinstance(value, str) or not value:
            return None if value == "" else value
        if len(value.encode("utf-16-le", "surrogatepass")) > 2 * MAX_SHEET_CELL:
            raise over(number, f"{MAX_SHEET_CELL:,} characters in a cell, where an emoji counts as two")
        text = WriteOnlyCell(sheet, "")
        # openpyxl's setter would find formulas, and cut a text that its escapes have made too long.
        text._value = _UNSAFE.sub(lambda unsafe: f"_x{ord(unsafe[0]):04X}_", value)  # noqa: SLF001
        if value.startswith(("=", "+", "-", "@", "#")):
            # Neither a formula nor an error such as #N/A, even after someone edits the cell.
            text.quotePrefix = True
        return text

    def append(values: list[Any]) -> None:
        number = next(numbers)
        if number > MAX_SHEET_ROWS or len(values) > MAX_COLUMNS:
            raise over(number, f"{MAX_SHEET_ROWS:,} rows and {MAX_COLUMNS:,} columns")
        sheet.append([cell(value, number) for value in values])

    try:
        yield append
        book.save(path)
    except BaseException:
        # openpyxl would otherwise keep the rows in a temporary file until the process ends.
        with suppress(Exception):
            sheet.close()
        with suppress(Exception):
            sheet._writer.cleanup()  # noqa: SLF001
        raise
