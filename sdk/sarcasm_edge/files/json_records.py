"""Reading a JSON array or JSON Lines, one record at a time."""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from sarcasm_edge.files.columns import SAMPLE_ROWS, names_text, text_column
from sarcasm_edge.files.limits import MAX_CELL, MAX_COLUMNS, MAX_ROW, oversized, too_wide
from sarcasm_edge.files.table import Row, as_text
from sarcasm_runtime.errors import InputError

Record = tuple[int, dict[str, Any]]

_CHUNK = 65_536
_CONTENT = re.compile(r"[^\s\ufeff]")
_LINE_END = re.compile(r"\r\n?|\n")


def _finite(literal: str) -> float | str:
    return number if math.isfinite(number := float(literal)) else literal


# NaN and Infinity, which Python and pandas write for a missing value, would make the output
# invalid JSON.
_DECODER = json.JSONDecoder(parse_constant=lambda _: None, parse_float=_finite)


class _Scanner:
    """JSON values from a stream, holding little more than one of them in memory."""

    def __init__(self, read: Callable[[int], str], start: str) -> None:
        self._read = read
        self._buffer = start
        self._at = 0
        self.line = 1

    def peek(self) -> str:
        """The next character that is not white space; empty at the end."""
        while not (found := _CONTENT.search(self._buffer, self._at)):
            # A final "\r" stays, in case its "\n" comes with the next chunk.
            self._move(max(self._at, len(self._buffer) - 1))
            if not self._fill():
                return ""
        self._move(found.start())
        return found[0]

    def take(self, mark: str) -> bool:
        found = self.peek() == mark
        self._at += found
        return found

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                tail = self._buffer[error.pos :]
                cut = error.msg.startswith("Unterminated") or len(tail) < 16
                if not cut or _LINE_END.search(tail) or not self._fill():
                    self._move(error.pos)
                    raise self.invalid(error.msg.removesuffix(" at")) from None
            except (ValueError, RecursionError):
                raise self.invalid("a number is too long or the nesting too deep") from None
            else:
                self._move(end)
                return value

    def invalid(self, cause: str) -> InputError:
        near = self._buffer[self._at : self._at + 30]
        place = f"at {near!r}" if near else "at the end of the file"
        return InputError(
            f"line {self.line} is not valid JSON: {cause} {place}. Correct it or export it again."
        )

    def _move(self, end: int) -> None:
        self.line += len(_LINE_END.findall(self._buffer, self._at, end))
        self._at = end

    def _fill(self) -> bool:
        held = self._buffer[self._at :]
        if len(held) > MAX_ROW:
            raise oversized(f"the record at line {self.line}")
        # Doubling keeps the repeated attempts to parse a long record linear.
        if more := self._read(max(_CHUNK, min(len(held), MAX_ROW + 1 - len(held)))):
            self._buffer, self._at = held + more, 0
        return bool(more)


def read_records(read: Callable[[int], str], start: str = "") -> Iterator[Record]:
    """Each record with its first line. `start` is text already taken from the stream."""
    scanner = _Scanner(read, start)
    while scanner.peek():
        if not scanner.take("["):
            yield _record(scanner)
            continue
        while not scanner.take("]"):
            yield _record(scanner)
            if not scanner.take(",") and scanner.peek() != "]":
                raise scanner.invalid("Expecting ',' or ']'")


def survey(records: Iterable[Record], column: str | None) -> tuple[list[str], str]:
    """Every key in the records, in order of first use, and the one that holds the text."""
    keys: dict[str, None] = {}
    sample: list[dict[str, Any]] = []
    for line, record in records:
        keys.update(dict.fromkeys(record))
        if len(keys) > MAX_COLUMNS:
            raise too_wide(f"line {line}")
        if len(sample) < SAMPLE_ROWS:
            sample.append({k: v[:200] if isinstance(v, str | list) else v for k, v in record.items()})
    if not sample:
        return [], ""
    if len(sample) == 1:
        _refuse_wrapper(sample[0], column)
    return list(keys), text_column(list(keys), sample, column)


def json_rows(records: Iterable[Record], chosen: str) -> Iterator[Row]:
    for line, record in records:
        key = chosen if chosen in record else next((k for k in record if names_text(k, chosen)), "")
        value = record.get(key)
        if isinstance(value, dict | list):
            raise InputError(
                f"{chosen!r} at line {line} holds a list or an object, not a text. "
                "Pass --column with a key that holds one text."
            )
        yield Row(as_text(value), record, line)


def _record(scanner: _Scanner) -> Record:
    scanner.peek()
    line = scanner.line
    record = scanner.value()
    if record is None or isinstance(record, str):
        record = {"text": record}
    if not isinstance(record, dict):
        raise InputError(
            f"line {line} holds {json.dumps(record)[:30]}, not a record. "
            'Write each row as a string or as an object like {"text": "..."}.'
        )
    if any(isinstance(value, str) and len(value) > MAX_CELL for value in record.values()):
        raise oversized(f"the record at line {line}")
    return line, record


def _refuse_wrapper(record: dict[str, Any], column: str | None) -> None:
    if any(names_text(key, column) and isinstance(value, str) for key, value in record.items()):
        return
    for key, value in record.items():
        if isinstance(value, list) and value and (len(record) == 1 or isinstance(value[0], dict)):
            raise InputError(f"keeps its rows inside {key!r}. Save that list alone, as the whole file.")
