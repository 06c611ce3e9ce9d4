"""Reading XLSX.

openpyxl's reader holds every distinct text in memory, even in read-only mode, so only its
knowledge of dates and number formats is used here.
"""

import math
import posixpath
import re
import zipfile
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from datetime import datetime, time
from functools import lru_cache
from typing import IO, Any

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils import column_index_from_string
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from sarcasm_edge.files.columns import listing
from sarcasm_edge.files.grid import (
    Record,
    filled,
    find_header,
    has_text_name,
    read_grid,
    take_sample,
)
from sarcasm_edge.files.limits import (
    MAX_CELL,
    MAX_COLUMNS,
    MAX_ROW,
    MAX_SHEET_ROWS,
    oversized,
    too_wide,
)
from sarcasm_edge.files.table import Row
from sarcasm_edge.files.xlsx_archive import Archive, SharedStrings, damage_reported
from sarcasm_runtime.errors import InputError

_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_is_date = lru_cache(256)(is_date_format)


def read_xlsx(
    source: IO[bytes], column: str | None, stack: ExitStack
) -> tuple[list[str], Iterator[Row], Callable[[], float]]:
    with damage_reported():
        archive = Archive(stack.enter_context(zipfile.ZipFile(source)))
        book = _Workbook(archive, stack)
    records = stack.enter_context(closing(book.records(_choose_sheet(book, column))))
    sample = take_sample(records)
    columns, rows = read_grid(sample[find_header(sample, column) :], records, column)
    return columns, rows, lambda: archive.share


def _choose_sheet(book: "_Workbook", column: str | None) -> str:
    """The one sheet that looks most like the data; notes and summaries rank lower."""
    ranks = {}
    for name in book.sheets:
        with closing(book.records(name)) as records:
            sample = take_sample(records)
        if sample:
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


class _Workbook:
    def __init__(self, archive: Archive, stack: ExitStack) -> None:
        self._archive = archive
        self._epoch = WINDOWS_EPOCH
        self._strings = SharedStrings(stack)
        self._formats: dict[str, str] = {}
        self.sheets: dict[str, str] = {}
        main = dict(self._links("").values())["officeDocument"]
        links = self._links(main)
        for tag, attributes, _ in archive.elements(main):
            if tag == "workbookPr" and attributes.get("date1904") in ("1", "true"):
                self._epoch = MAC_EPOCH
            elif tag == "sheet" and attributes.get("state", "visible") == "visible":
                local = {key.rpartition(":")[2]: value for key, value in attributes.items()}
                self.sheets[local["name"]] = links[local["id"]][1]
        for kind, part in links.values():
            if kind == "styles":
                self._load_formats(part)
            elif kind == "sharedStrings":
                for tag, _, text in self._with_strings(part, "si"):
                    if tag == "si":
                        self._strings.append(text)

    def records(self, sheet: str) -> Generator[Record, None, None]:
        values: list[Any] = []
        number = size = 0
        inner: dict[str, str] = {}
        with damage_reported():
            for tag, attributes, text in self._with_strings(self.sheets[sheet], "is"):
                if tag in ("v", "f", "is"):
                    inner[tag] = text
                elif tag == "c":
                    if letters := attributes.get("r", "").rstrip("0123456789"):
                        values += [None] * (column_index_from_string(letters) - 1 - len(values))
                    values.append(value := self._value(attributes, inner))
                    inner.clear()
                    size += len(value) if isinstance(value, str) else 0
                    if size > MAX_ROW:
                        raise oversized(f"the row after row {number}")
                    if len(values) > MAX_COLUMNS:
                        raise too_wide(f"the row after row {number}")
                elif tag == "row":
                    number = int(attributes.get("r", number + 1))
                    if not 0 < number <= MAX_SHEET_ROWS:
                        raise ValueError(f"row {number} is past the limit of {MAX_SHEET_ROWS:,}")
                    yield number, values
                    values, size = [], 0

    def _value(self, attributes: dict[str, str], inner: dict[str, str]) -> Any:
        kind, text = attributes.get("t", "n"), inner.get("is") or inner.get("v")
        if not text:
            # A library that saves "=)" makes it a formula that was never calculated.
            return f"={inner['f']}" if inner.get("f") and kind != "str" else None
        if kind == "b":
            return text in ("1", "true")
        if kind == "n":
            return self._number(text, self._formats.get(attributes.get("s", "0"), ""))
        if kind == "s":
            text = self._strings[int(text)]
        return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)

    def _number(self, text: str, shown_as: str) -> Any:
        number = int(text) if text.lstrip("-").isdigit() else float(text)
        if isinstance(number, float) and not math.isfinite(number):
            return text
        if _is_date(shown_as):
            try:
                moment = from_excel(number, self._epoch, timedelta=is_timedelta_format(shown_as))
            except (OverflowError, ValueError):
                return number
            midnight = isinstance(moment, datetime) and moment.time() == time()
            return moment.date() if midnight else moment
        # Postcodes and account numbers keep their leading zeros in the format alone.
        if isinstance(number, int) and re.fullmatch("0{2,30}", shown_as):
            return str(number).zfill(len(shown_as))
        return number

    def _with_strings(self, part: str, holder: str) -> Iterator[tuple[str, dict[str, str], str]]:
        """A part's elements, with the runs of each rich text joined into its `holder`."""
        runs: list[str] = []
        size = 0
        for tag, attributes, text in self._archive.elements(part):
            if tag == "t":
                runs.append(text)
                size += len(text)
                if size > MAX_CELL:
                    raise oversized("a cell")
            elif tag == "rPh":
                # A pronunciation guide, which is not part of the text.
                del runs[-1:]
            elif tag == holder:
                yield tag, attributes, "".join(runs)
                runs, size = [], 0
            else:
                yield tag, attributes, text

    def _links(self, part: str) -> dict[str, tuple[str, str]]:
        """The kind and path of each part that `part` refers to, by id."""
        folder, name = posixpath.split(part)
        links = {}
        for tag, link, _ in self._archive.elements(posixpath.join(folder, f"_rels/{name}.rels")):
            if tag == "Relationship":
                path = posixpath.normpath(posixpath.join(folder, link["Target"])).lstrip("/")
                links[link["Id"]] = (posixpath.basename(link["Type"]), path)
        return links

    def _load_formats(self, part: str) -> None:
        codes = dict(BUILTIN_FORMATS)
        styles: list[int] = []
        for tag, attributes, _ in self._archive.elements(part):
            if tag == "numFmt":
                codes[int(attributes["numFmtId"])] = attributes.get("formatCode", "")
            elif tag == "xf":
                styles.append(int(attributes.get("numFmtId", 0)))
            elif tag == "cellStyleXfs":
                styles.clear()
            elif tag == "cellXfs":
                self._formats = {str(i): codes.get(code, "") for i, code in enumerate(styles)}
