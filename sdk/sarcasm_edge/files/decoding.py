"""Bytes to lines of text."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager

from sarcasm_edge.files.limits import MAX_ROW, oversized
from sarcasm_runtime.errors import InputError

SAMPLE_BYTES = 200_000
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


@contextmanager
def open_text(source: io.BufferedReader, encoding: str | None = None) -> Iterator[io.TextIOWrapper]:
    """`source` as text, in the given encoding or the one that chardet finds. It is left open."""
    name = codecs.lookup(encoding or _detected(_sample(source))).name
    text = io.TextIOWrapper(source, name, "surrogateescape", newline="")
    try:
        yield text
    finally:
        text.detach()


def _detected(sample: bytes) -> str:
    import chardet

    # With the Baltic code page to choose from, chardet reads "naïve" as "naļve".
    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(sample, encoding_era=era, exclude_encodings=["cp1257"], compat_names=False)
    kind = found["mime_type"] or "text/plain"
    if not kind.startswith(("text/", "application/octet-stream")):
        raise InputError(f"is not text, but {kind}. Save its contents as .xlsx, .csv or plain text.")
    # chardet names no encoding for a log that is rich in escape codes, and a pipe may not stay ASCII.
    return (found["encoding"] or "ascii").replace("ascii", "utf-8")


def _sample(source: io.BufferedReader) -> bytes:
    """What has arrived on a pipe, or a file from about its first byte that is not ASCII."""
    if not source.seekable():
        return source.peek()
    start = source.tell()
    first = block = source.read(SAMPLE_BYTES // 2)
    while block and block.isascii():
        block = source.read(SAMPLE_BYTES // 2)
    sample = block + source.read(SAMPLE_BYTES) if block and b"\0" not in first else first
    source.seek(start)
    return sample


def read_lines(text: io.TextIOWrapper, *, arrays: bool = False) -> Iterator[str]:
    """Each line with its ending. With `arrays`, a line that opens a JSON array may be of any length."""
    advice = (
        f"is not {text.encoding} text. Pass --encoding (such as cp1252), or save it as UTF-8 text or .xlsx."
    )
    number = 1
    try:
        while line := text.readline(MAX_ROW + 1):
            if len(line) > MAX_ROW:
                if not (arrays and line.lstrip("\ufeff \t").startswith("[")):
                    raise oversized(f"line {number}")
                line += text.readline()
            if not line.isascii() and _STRAY_BYTE.search(line):
                raise InputError(f"line {number} {advice}")
            yield line
            number += 1
    except UnicodeError:  # UTF-16 and UTF-32 fail a block at a time
        raise InputError(f"line {number} or a later one {advice}") from None
