"""Reading a JSON array or JSON Lines."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from sarcasm_edge.files.columns import SAMPLE_ROWS, fold, has_text_name, text_column
from sarcasm_edge.files.limits import MAX_CELL, MAX_COLUMNS, MAX_ROW, oversized, too_wide
from sarcasm_edge.files.table import Row, as_text
from sarcasm_runtime.errors import InputError

Record = tuple[int, dict[str, Any]]

_CONTENT = re.compile(r"[^\s\ufeff]")
_ARRAY = re.compile(r'\[\s*([{"]|null|$)')
_SEPARATOR = re.compile(r"\s*(,|(?=\]))")
_LINE_END = re.compile(r"\r\n?|\n")


def _finite(literal: str) -> float | str:
    return number if math.isfinite(number := float(literal)) else literal


# NaN and Infinity, which Python and pandas write for a missing value, would make the output
# invalid JSON.
_DECODER = json.JSONDecoder(parse_constant=lambda _: None, parse_float=_finite)


def read_records(lines: Iterable[str], *, live: bool) -> Iterator[Record]:
    """Each record with its first line. A line that is JSON by itself is not read past."""
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        start, taken = line.lstrip("\ufeff").strip(), [line]
        if is_array := _ARRAY.match(start):
            whole = live and start.endswith("]")
        else:
            # Indented JSON opens with a lone brace. Any other broken line of a stream is final.
            whole = live and start != "{"
            with suppress(InputError):
                yield from list(_decode(line, number))
                continue
        for _, more in () if whole else numbered:
            taken.append(more)
            if live and more.rstrip() == ("]" if is_array else "}"):
                break
        yield from _decode("".join(taken), number)


def _decode(text: str, line: int) -> Iterator[Record]:
    """The values in `text`, or the items of its arrays, so that only one is in memory at a time."""
    counted = at = 0
    in_array = False
    try:
        while found := _CONTENT.search(text, at):
            line += len(_LINE_END.findall(text, counted, found.start()))
            counted = found.start()
            if found[0] == ("]" if in_array else "["):
                in_array, at = not in_array, found.end()
                continue
            value, at = _DECODER.raw_decode(text, counted)
            if at - counted > MAX_ROW:
                raise oversized(f"the record at line {line}")
            if in_array:
                if not (separator := _SEPARATOR.match(text, at)):
                    raise json.JSONDecodeError("Expecting ',' or ']'", text, at)
                at = separator.end()
            yield _record(line, value)
        if in_array:
            raise json.JSONDecodeError("Expecting ']'", text, at)
    except json.JSONDecodeError as error:
        near = text[error.pos : error.pos + 30].strip()
        last = line + len(_LINE_END.findall(text, counted, error.pos))
        place = f"at {near!r}" + f" in line {last}" * (last > line) if near else "at its end"
        cause = f"{error.msg.removesuffix(' at')} {place}"
    except InputError:
        raise
    except (ValueError, RecursionError):
        cause = "a number is too long or the nesting too deep"
    else:
        return
    raise InputError(f"line {line} is not valid JSON: {cause}. Correct it or export it again.")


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
        key = chosen if chosen in record else next((k for k in record if fold(k) == fold(chosen)), "")
        value = record.get(key)
        if isinstance(value, dict | list):
            raise InputError(
                f"{chosen!r} at line {line} holds a list or an object, not a text. "
                "Pass --column with a key that holds one text."
            )
        yield Row(as_text(value), record, line)


def _record(line: int, record: Any) -> Record:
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
    if has_text_name((key for key, value in record.items() if isinstance(value, str)), column):
        return
    for key, value in record.items():
        if isinstance(value, list) and value and (len(record) == 1 or isinstance(value[0], dict)):
            raise InputError(f"keeps its rows inside {key!r}. Save that list alone, as the whole file.")
