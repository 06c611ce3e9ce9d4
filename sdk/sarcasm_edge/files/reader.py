"""Opening an input, whatever its format."""

import io
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice

from sarcasm_edge import terminal
from sarcasm_edge.files.decoding import SAMPLE_BYTES, open_text, read_lines
from sarcasm_edge.files.delimited import read_delimited
from sarcasm_edge.files.formats import StrPath, format_for, is_foreign
from sarcasm_edge.files.json_records import json_rows, read_records, survey
from sarcasm_edge.files.limits import MAX_CELL, oversized
from sarcasm_edge.files.table import Row, Table, naming
from sarcasm_runtime.errors import InputError


@contextmanager
def open_rows(
    source: StrPath, *, column: str | None = None, encoding: str | None = None, guarded: bool = False
) -> Iterator[Table]:
    """Open a file, or standard input for "-", and say on standard error how it is being read.

    The suffix gives the format. Without a known one the input is one text a line or, if `column`
    is given, CSV or JSON Lines. `guarded` undoes the formula guard in any CSV or TSV file, and
    not only in one that still has the verdict's columns.
    """
    path = os.fspath(source)
    name = "standard input" if path == "-" else path
    with ExitStack() as stack:
        with naming(name):
            table = _open(path, column, encoding, guarded, stack)
        table.name = name
        if table.choices:
            terminal.note(f"Reading {name}: {', '.join(table.choices)}.")
        yield table


def _open(path: str, column: str | None, encoding: str | None, guarded: bool, stack: ExitStack) -> Table:
    if is_foreign(path):
        raise InputError("is a kind of file that cannot be read. Save it as .xlsx or .csv, or as plain text.")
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

        table = read_xlsx(binary, column, stack)
    else:
        text = stack.enter_context(open_text(binary, encoding))
        table = _read_text(text, format, column, stack, size is None, guarded)
        if not (encoding or text.encoding.startswith("utf")):
            table.choices.append(f"encoding {text.encoding} (a guess; see --encoding)")
    if size:
        table.progress = lambda: 1.0 if binary.closed else min(binary.tell() / size, 1.0)
    return table


def _read_text(
    text: io.TextIOWrapper, format: str | None, column: str | None, stack: ExitStack, live: bool, guard: bool
) -> Table:
    if format is None and column is None:
        return Table([], _plain_rows(read_lines(text), live))
    lines = read_lines(text, arrays=format not in ("csv", "tsv"))
    if format is None:
        blank, start = next(((n, line) for n, line in enumerate(lines) if line.strip()), (0, ""))
        is_json = not start or start.lstrip("\ufeff \t").startswith(("{", "["))
        format, lines = "json" if is_json else "csv", chain("\n" * blank, [start], lines)
    if format in ("csv", "tsv"):
        default = "\t" if format == "tsv" else ","
        return read_delimited(lines, default, column, stack, live=live, guarded=guard)
    records = read_records(lines, live=live)
    first = list(islice(records, 1))
    # Records need not share their keys, and a table's header must know them all: two passes.
    columns, chosen = survey(first if live else chain(first, records), column)
    if not live:
        text.seek(0)
        first, records = [], read_records(read_lines(text, arrays=True), live=False)
    return Table(columns, json_rows(chain(first, records), chosen), [f"key {chosen!r}"] if columns else [])


def _plain_rows(lines: Iterable[str], live: bool) -> Iterator[Row]:
    last = 0
    for number, line in enumerate(lines, 1):
        # Files joined with `cat` keep their byte-order marks.
        text = line.removeprefix("\ufeff").strip()
        if len(text) > MAX_CELL:
            raise oversized(f"line {number}")
        # Blank lines at the end of a file are not texts, but a pipe expects an answer to each.
        if text or live:
            yield from (Row("", None, blank) for blank in range(last + 1, number))
            yield Row(text, None, number)
            last = number


def _standard_input(stack: ExitStack) -> io.BufferedReader:
    stream = getattr(sys.stdin, "buffer", None)
    if stream is None or stream.closed:
        raise InputError("is closed. Give a text, or pass a file to --input.")
    reader = io.BufferedReader(getattr(stream, "raw", stream), SAMPLE_BYTES)
    stack.callback(reader.detach)  # it is not ours to close
    return reader
