"""Opening an input, whatever its format."""

import io
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from typing import Any

from sarcasm_edge.files.decoding import Text
from sarcasm_edge.files.delimited import read_delimited
from sarcasm_edge.files.formats import StrPath, format_for
from sarcasm_edge.files.json_records import json_rows, read_records, survey
from sarcasm_edge.files.limits import MAX_CELL, MAX_ROW, oversized
from sarcasm_edge.files.table import Row, Table, naming
from sarcasm_runtime.errors import InputError

_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".xlsm", ".ods", ".numbers")


@contextmanager
def open_rows(source: StrPath, *, column: str | None = None) -> Iterator[Table]:
    """Open a file, or standard input for "-", as rows whose text comes from `column`.

    The suffix gives the format. Without a known one the input is one text a line or, if `column`
    is given, CSV or JSON Lines.
    """
    path = os.fspath(source)
    name = "standard input" if path == "-" else path
    with ExitStack() as stack:
        with naming(name):
            table = _open(path, name, column, stack)
        yield table


def _open(path: str, name: str, column: str | None, stack: ExitStack) -> Table:
    if path.lower().endswith(_OTHER_SPREADSHEETS):
        raise InputError("is a kind of spreadsheet that cannot be read. Save it as .xlsx or .csv.")
    format = format_for(path)
    if path == "-":
        binary, size = _standard_input(stack), None
    else:
        binary = stack.enter_context(open(path, "rb"))  # noqa: SIM115
        status = os.fstat(binary.fileno())
        size = status.st_size if stat.S_ISREG(status.st_mode) else None
    # An empty list of lines is a valid one, but an empty table is a failed export.
    if size == 0 and format not in (None, "jsonl"):
        raise InputError("is empty. Export it again.")
    if format == "xlsx":
        from sarcasm_edge.files.xlsx_reader import read_xlsx

        return Table(name, *read_xlsx(binary, column, stack))

    def progress() -> float | None:
        if size is None:
            return None
        return 1.0 if binary.closed or not size else min(binary.tell() / size, 1.0)

    text = Text(binary)
    stack.enter_context(text.stream)
    return Table(name, *_read_text(text, format, column, live=size is None), progress)


def _read_text(
    text: Text, format: str | None, column: str | None, *, live: bool
) -> tuple[list[str], Iterator[Row]]:
    if format is None and column is None:
        return [], _plain_rows(text.lines(), live)
    lines = text.lines()
    start = ""
    if format is None:
        blank = 0
        while (start := text.readline(MAX_ROW + 1)).isspace():
            blank += 1
        if not start:
            return [], iter(())
        if not start.lstrip().startswith(("{", "[")):
            format, lines = "csv", chain("\n" * blank, [start], lines)
        start = "\n" * blank + start
    if format in ("csv", "tsv"):
        return read_delimited(lines, "\t" if format == "tsv" else ",", column, live=live)
    if live:
        records = read_records(text.readline, start)
        first = list(islice(records, 1))
        columns, chosen = survey(first, column)
        return columns, json_rows(chain(first, records), chosen)
    # Records need not share their keys, and a table's header must know them all: two passes.
    columns, chosen = survey(read_records(text.read, start), column)
    text.stream.seek(0)
    return columns, json_rows(read_records(text.read), chosen)


def _plain_rows(lines: Iterable[str], live: bool) -> Iterator[Row]:
    last = 0
    for number, line in enumerate(lines, 1):
        text = line.strip()
        if len(text) > MAX_CELL:
            raise oversized(f"line {number}")
        # Blank lines at the end of a file are not texts, but a pipe expects an answer to each.
        if text or live:
            yield from (Row("", None, blank) for blank in range(last + 1, number))
            yield Row(text, None, number)
            last = number


class _Borrowed(io.RawIOBase):
    """A stream that is not ours to close."""

    def __init__(self, stream: io.BufferedIOBase) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read1(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def _standard_input(stack: ExitStack) -> io.BufferedReader:
    stream = getattr(sys.stdin, "buffer", None)
    if stream is None:
        raise InputError("is not available. Pass a file to --input.")
    return stack.enter_context(io.BufferedReader(_Borrowed(stream)))
