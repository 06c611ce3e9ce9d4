"""Writing each row with its verdict."""

import csv
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any, Protocol

from sarcasm_edge import terminal
from sarcasm_edge.files import formulas
from sarcasm_edge.files.atomic import atomic_path
from sarcasm_edge.files.columns import fold
from sarcasm_edge.files.formats import FORMATS, StrPath
from sarcasm_edge.files.table import VERDICT_COLUMNS, Row, as_text
from sarcasm_runtime.errors import InputError

# Legal in a JSON string, but str.splitlines and its like would break the line there, or a terminal obey it.
_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# A spreadsheet that expects another separator starts a new cell there, unless it is quoted.
_INNER_FORMULA = re.compile(r"[,;\t]\s*[=+\-@]")
_ENCODER = json.JSONEncoder(ensure_ascii=False, default=str)


class ResultWriter(Protocol):
    def write(self, row: Row, verdict: dict[str, Any]) -> None:
        """Add one row; `verdict` is a `Verdict.to_dict()`."""


@contextmanager
def open_results(
    target: StrPath | None,
    format: str,
    columns: list[str],
    *,
    protect: Iterable[StrPath] = (),
    guard: bool = True,
    added: Iterable[str] = (),
) -> Iterator[ResultWriter]:
    """Write results to `target`, which appears only on success, or to standard output for None.

    `columns` are the input's own, and `protect` lists the files that must not be overwritten.
    `guard` keeps a CSV or TSV cell from running as a formula. `added` names further keys of each verdict.
    """
    if format not in FORMATS:
        raise InputError(f"{_name(target)}: unknown format {format!r}. Use one of: {', '.join(FORMATS)}.")
    if format in ("json", "jsonl"):
        with _open_output(target, protect) as output:
            writer = _JsonWriter(output, array=format == "json")
            yield writer
            writer.finish()
    else:
        with open_table(target, format, protect=protect, guard=guard) as append:
            # The verdict's own columns come last, which is how a reader knows our files.
            yield _TableWriter(append, columns, [*added, *VERDICT_COLUMNS], _name(target))


@contextmanager
def open_table(
    target: StrPath | None, format: str, *, protect: Iterable[StrPath] = (), guard: bool = True
) -> Iterator[Callable[[list[Any]], None]]:
    """Give a function that adds a row to a CSV, TSV or XLSX file."""
    with ExitStack() as stack:
        if format == "xlsx":
            if target is None:
                raise InputError(f"{_name(target)}: cannot take a workbook. Pass --output FILE.xlsx.")
            from sarcasm_edge.files.xlsx_writer import open_sheet

            path = stack.enter_context(atomic_path(target, protect=protect))
            append = stack.enter_context(open_sheet(path, _name(target)))
        else:
            output = stack.enter_context(_open_output(target, protect))
            if target is not None:
                # Without the mark, Excel reads UTF-8 as the local code page.
                output.write("\ufeff")
            append = _delimited(output, "\t" if format == "tsv" else ",", guard)
        yield lambda values: append([_ENCODER.encode(v) if isinstance(v, dict | list) else v for v in values])


def _name(target: StrPath | None) -> str:
    return "standard output" if target is None else str(target)


@contextmanager
def _open_output(target: StrPath | None, protect: Iterable[StrPath]) -> Iterator["_Output"]:
    with ExitStack() as stack:
        path = None if target is None else stack.enter_context(atomic_path(target, protect=protect))
        output = _Output(None if path is None else stack.enter_context(path.open("wb")))
        yield output
        output.flush()


class _Output:
    """UTF-8 to a file or to standard output, whose own encoding follows the locale."""

    def __init__(self, file: IO[bytes] | None) -> None:
        self.live = file is None
        if self.live:
            if sys.stdout is None:
                raise InputError("standard output: is not available. Pass --output FILE.")
            sys.stdout.flush()
        self._binary = file or getattr(sys.stdout, "buffer", None)
        self.flush = (self._binary or sys.stdout).flush
        self.is_terminal = (file or sys.stdout).isatty()

    def write(self, text: str) -> None:
        # A lone surrogate becomes \udXXX, which in JSON is that very character's escape.
        data = text.encode("utf-8", "backslashreplace")
        if self._binary is None:
            sys.stdout.write(data.decode())
        else:
            self._binary.write(data)


def _delimited(output: _Output, separator: str, guard: bool) -> Callable[[list[Any]], None]:
    plain = csv.writer(output, delimiter=separator)
    quoted = csv.writer(output, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)

    def append(values: list[Any]) -> None:
        if guard:
            values = list(map(formulas.guard, values))
        if output.is_terminal:
            values = [terminal.escaped(value) if isinstance(value, str) else value for value in values]
        (quoted if any(map(_INNER_FORMULA.search, map(str, values))) else plain).writerow(values)

    return append


class _JsonWriter:
    def __init__(self, output: _Output, *, array: bool) -> None:
        self._output = output
        self._array = array
        self._started = False

    def write(self, row: Row, verdict: dict[str, Any]) -> None:
        record = {**verdict, "text": row.text}
        if row.cells is not None:
            record["row"] = row.cells
        line = _UNSAFE.sub(lambda mark: f"\\u{ord(mark[0]):04x}", _ENCODER.encode(record))
        if self._array:
            self._output.write((",\n" if self._started else "[\n") + line)
            self._started = True
        else:
            self._output.write(line + "\n")
            if self._output.live:
                self._output.flush()

    def finish(self) -> None:
        if self._array:
            self._output.write("\n]\n" if self._started else "[]\n")


class _TableWriter:
    def __init__(
        self, append: Callable[[list[Any]], Any], columns: list[str], keys: list[str], name: str
    ) -> None:
        self._append = append
        self._columns = dict.fromkeys(columns or ["text"])
        self._keys = keys
        self._name = name
        taken = {fold(column) for column in self._columns}
        header = list(self._columns)
        for column in keys:
            while fold(column) in taken:
                column = f"sarcasm_{column}"
            header.append(column)
        append(header)

    def write(self, row: Row, verdict: dict[str, Any]) -> None:
        cells = {"text": row.text} if row.cells is None else row.cells
        for key, value in cells.items():
            if key not in self._columns and as_text(value):
                raise InputError(
                    f"{self._name}: row {row.number} of the input has a value in {key!r}, which "
                    "its first rows lack. Name that column there, or use --format jsonl."
                )
        self._append([*map(cells.get, self._columns), *map(verdict.get, self._keys)])
