"""Bytes to lines of text."""

import io
import json
import re
from collections.abc import Iterator

from sarcasm_edge.files.limits import MAX_ROW, oversized
from sarcasm_runtime.errors import InputError

_SIGNATURES = {
    b"PK\x03\x04": "a zip archive or an office document",
    b"\xd0\xcf\x11\xe0": "an old (.xls, .doc) or password-protected office document",
    b"\x1f\x8b": "a gzip archive",
    b"%PDF-": "a PDF",
    b"{\\rtf": "a rich text document",
}
_CONTROLS = re.compile(rb"[\x01-\x08\x0e-\x1a\x1c-\x1f]")
_STRAY_BYTE = re.compile(r"[\udc80-\udcff]")


class Text:
    """A byte stream read as Unicode, where bytes that are not UTF-8 are Windows-1252.

    A file can be plain ASCII for its first million rows, and a pipe cannot be read twice, so the
    choice between those two is made where the byte is met.
    """

    def __init__(self, source: io.BufferedReader) -> None:
        head = source.peek(1024)[:1024]
        encoding = json.detect_encoding(head)
        # Almost any bytes decode as UTF-16, so only its byte-order mark vouches for them.
        if encoding not in ("utf-16", "utf-32"):
            _refuse_binary(head)
        errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
        self.stream = io.TextIOWrapper(source, encoding, errors, newline="")

    def read(self, size: int) -> str:
        return _mend(self.stream.read(size))

    def readline(self, size: int) -> str:
        return _mend(self.stream.readline(size))

    def lines(self) -> Iterator[str]:
        number = 0
        while line := self.readline(MAX_ROW + 1):
            number += 1
            if len(line) > MAX_ROW:
                raise oversized(f"line {number}")
            # Files joined with `cat` keep their byte-order marks.
            yield line.removeprefix("\ufeff")


def _mend(text: str) -> str:
    return _STRAY_BYTE.sub(lambda stray: bytes([ord(stray[0]) & 0xFF]).decode("cp1252", "replace"), text)


def _refuse_binary(head: bytes) -> None:
    kind = next((kind for mark, kind in _SIGNATURES.items() if head.startswith(mark)), None)
    # A few control characters are normal: terminal logs and fixed-width exports have them.
    if kind or len(_CONTROLS.findall(head)) > 2 + len(head) / 25 or bytes(256) in head:
        raise InputError(
            f"is {kind or 'a binary file'}, not text. Save its contents as .xlsx, .csv or plain text."
        )
