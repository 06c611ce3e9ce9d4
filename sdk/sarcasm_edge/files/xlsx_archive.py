"""The zip and XML layers of an XLSX file, read in flat memory."""

import struct
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO
from xml.parsers import expat

from sarcasm_edge.files.limits import MAX_CELL, MAX_ROW, oversized
from sarcasm_runtime.errors import InputError

# Real worksheets shrink 5 to 50 times; deflate can reach about 1,000.
MAX_RATIO = 200
RATIO_APPLIES_FROM = 20_000_000
MAX_UNPACKED = 4_000_000_000

Element = tuple[str, dict[str, str], str]


@contextmanager
def damage_reported() -> Iterator[None]:
    try:
        yield
    except (
        *(zipfile.BadZipFile, zlib.error, expat.ExpatError, struct.error),
        *(LookupError, ValueError, EOFError, RuntimeError),
    ) as error:
        raise InputError(
            f"is not a readable XLSX workbook ({error}). It may be damaged, password-protected "
            "or in another format. Open it in a spreadsheet and save it as .xlsx or .csv."
        ) from error


class Archive:
    """The parts of a workbook. `share` is how much of the latest part has been read."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._zip = archive
        self.share = 0.0
        # zipfile never unpacks more than a part declares, so the declared sizes can be trusted.
        parts = archive.infolist()
        if sum(part.file_size for part in parts) > MAX_UNPACKED or any(
            part.file_size > max(RATIO_APPLIES_FROM, MAX_RATIO * part.compress_size) for part in parts
        ):
            raise InputError(
                f"unpacks to more than the limit of {MAX_RATIO} times its size or "
                f"{MAX_UNPACKED // 10**9} GB, as a zip bomb does. If it is real, save it as .csv."
            )

    def elements(self, part: str) -> Iterator[Element]:
        """Each element's name, attributes and text, as it closes: children before parents."""
        done: list[Element] = []
        attributes: list[dict[str, str]] = []
        pieces: list[str] = []

        def start(_: str, found: dict[str, str]) -> None:
            attributes.append(found)
            pieces.clear()

        def end(name: str) -> None:
            done.append((name.rpartition(":")[2], attributes.pop(), "".join(pieces)))
            pieces.clear()

        def doctype(*_: object) -> None:
            raise ValueError("it declares XML entities, which can expand without limit")

        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = start
        parser.EndElementHandler = end
        parser.CharacterDataHandler = pieces.append
        parser.StartDoctypeDeclHandler = doctype
        size = self._zip.getinfo(part).file_size
        with self._zip.open(part) as stream:
            unfinished = 0
            while chunk := stream.read(65_536):
                parser.Parse(chunk)
                unfinished = 0 if done else unfinished + len(chunk)
                if unfinished > MAX_ROW or sum(map(len, pieces)) > MAX_CELL:
                    raise oversized("a cell")
                self.share = stream.tell() / size
                yield from done
                done.clear()
            parser.Parse(b"", True)
            yield from done


class SharedStrings:
    """A workbook's table of texts, which spills to disk: it is as large as the data itself."""

    def __init__(self, stack: ExitStack) -> None:
        self._texts, self._ends = _spool(stack), _spool(stack)
        self._ends.write(struct.pack("<Q", 0))

    def append(self, text: str) -> None:
        self._texts.write(text.encode())
        self._ends.write(struct.pack("<Q", self._texts.tell()))

    def __getitem__(self, index: int) -> str:
        self._ends.seek(8 * index)
        start, end = struct.unpack("<2Q", self._ends.read(16))
        self._texts.seek(start)
        return self._texts.read(end - start).decode()


def _spool(stack: ExitStack) -> IO[bytes]:
    return stack.enter_context(tempfile.SpooledTemporaryFile(1_000_000))
