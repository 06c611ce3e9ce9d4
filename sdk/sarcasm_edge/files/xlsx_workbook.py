"""Opening a workbook in openpyxl's read-only mode, within the size limits."""

import io
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from defusedxml import DefusedXmlException
from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.xml.constants import REL_NS, SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from sarcasm_edge.files.limits import MAX_RATIO, MAX_UNPACKED, RATIO_APPLIES_FROM
from sarcasm_runtime.errors import InputError

_STRICT_MAIN = b"http://purl.oclc.org/ooxml/spreadsheetml/main"
_STRICT_LINKS = b"http://purl.oclc.org/ooxml/officeDocument/relationships"


def open_workbook(source: IO[bytes], stack: ExitStack, results: bool) -> Any:
    """The workbook with its formulas, or with their last calculated `results`."""
    # openpyxl warns of what it could not save again, and nothing is saved.
    stack.enter_context(warnings.catch_warnings())
    warnings.filterwarnings("ignore", module="openpyxl")
    with damage_reported():
        reader = _Reader(source, read_only=True, data_only=results, keep_links=False)
        archive = stack.enter_context(reader.archive)
        # zipfile never unpacks more than a part declares, so the declared sizes can be trusted.
        parts = archive.infolist()
        if sum(part.file_size for part in parts) > MAX_UNPACKED or any(
            part.file_size > max(RATIO_APPLIES_FROM, MAX_RATIO * part.compress_size) for part in parts
        ):
            raise InputError(
                f"unpacks to more than the limit of {MAX_RATIO} times its size or "
                f"{MAX_UNPACKED // 10**9} GB, as a zip bomb does. If it is real, save it as .csv."
            )
        if _STRICT_LINKS in archive.read("_rels/.rels"):
            # Excel's "Strict" workbooks differ in their namespaces, under which openpyxl finds no sheet.
            unpack = archive.open
            archive.open = lambda *part: io.BytesIO(_ordinary(unpack(*part)))
        reader.read()
    # Dates are left as numbers here, or one that is too large for a date would become #VALUE!.
    reader.wb._date_formats = set()  # noqa: SLF001
    return reader.wb


def _ordinary(part: IO[bytes]) -> bytes:
    with part:
        return (
            part.read().replace(_STRICT_MAIN, SHEET_MAIN_NS.encode()).replace(_STRICT_LINKS, REL_NS.encode())
        )


class _Reader(ExcelReader):
    def read_strings(self) -> None:
        """As openpyxl's own, which deletes "x005F_" and so turns some texts into escapes."""
        if part := self.package.find(SHARED_STRINGS):
            with self.archive.open(part.PartName[1:]) as strings:
                for _, node in iterparse(strings):
                    if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                        self.shared_strings.append(Text.from_tree(node).content)
                        node.clear()

    def _skip(self, *_: object) -> None:
        """A flaw in a part that is not needed should not refuse the workbook."""

    read_properties = read_custom = read_chartsheet = _skip


@contextmanager
def damage_reported() -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl has no error class of its own for a bad file
        cause = error.__cause__ or error
        said = "it declares XML entities" if isinstance(cause, DefusedXmlException) else cause
        raise InputError(
            f"is not a readable XLSX workbook ({said}). It may be damaged, password-protected "
            "or in another format. Open it in a spreadsheet and save it as .xlsx or .csv."
        ) from error
