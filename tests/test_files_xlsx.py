"""Reading workbooks."""

import tracemalloc
import zipfile
from datetime import date, datetime

import pytest
from openpyxl import Workbook

from sarcasm_edge.files import Row, open_rows
from sarcasm_runtime.errors import InputError


def rows(path, column=None):
    with open_rows(path, column=column) as table:
        return list(table)


def as_excel_saves(path, strings, prologue=""):
    """One column of shared strings, which openpyxl itself does not write."""

    def links(**targets):
        items = (f'<Relationship Id="{k}" Type="x/{k}" Target="{v}"/>' for k, v in targets.items())
        return f"<Relationships>{''.join(items)}</Relationships>"

    cells = "".join(f'<row><c t="s"><v>{i}</v></c></row>' for i in range(len(strings)))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("_rels/.rels", links(officeDocument="xl/book.xml"))
        archive.writestr("xl/_rels/book.xml.rels", links(worksheet="1", sharedStrings="/xl/2"))
        archive.writestr("xl/book.xml", '<workbook><sheet name="A" r:id="worksheet"/></workbook>')
        archive.writestr("xl/1", f"<worksheet><sheetData>{cells}</sheetData></worksheet>")
        archive.writestr("xl/2", f"{prologue}<sst><si>{'</si><si>'.join(strings)}</si></sst>")
    return path


def test_values_below_a_title_on_a_later_sheet(tmp_path):
    book = Workbook()
    book.active.append(["Notes"])
    book.active.append(["Exported for the weekly meeting"])
    sheet = book.create_sheet("Data")
    for values in (
        ["Tickets"],
        [],
        [None, "zip", " Text ", "when", "done"],
        [None, 501, "=) great", date(2024, 1, 31), True],
        [],
        [None, 1.5, None, datetime(2024, 1, 31, 9, 30)],
    ):
        sheet.append(values)
    sheet["B4"].number_format = "00000"
    book.save(tmp_path / "a.xlsx")
    first = {"zip": "00501", "Text": "=) great", "when": date(2024, 1, 31), "done": True}
    second = {"zip": 1.5, "Text": "", "when": datetime(2024, 1, 31, 9, 30), "done": ""}
    assert rows(tmp_path / "a.xlsx") == [Row("=) great", first, 4), Row("", second, 6)]


def test_two_likely_sheets_are_refused_until_one_is_hidden(tmp_path):
    book = Workbook()
    for name in ("May", "June"):
        sheet = book.create_sheet(name)
        sheet.append(["text"])
        sheet.append([name])
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="which sheet to read: 'May', 'June'"):
        rows(tmp_path / "a.xlsx")
    book["May"].sheet_state = "hidden"
    book.save(tmp_path / "a.xlsx")
    assert [row.text for row in rows(tmp_path / "a.xlsx")] == ["June"]


def test_shared_strings(tmp_path):
    rich = "<r><t>So </t></r><r><rPr><b/></rPr><t>good</t></r><rPh><t>guide</t></rPh>"
    strings = ["<t>text</t>", rich, "<t/>", "<t>a_x000D_\nb</t>", f"<t>{'x' * 1_000_000}</t>"]
    found = rows(as_excel_saves(tmp_path / "a.xlsx", strings))
    assert [row.text for row in found] == ["So good", "", "a\r\nb", "x" * 1_000_000]


def test_shared_strings_stay_out_of_memory(tmp_path):
    strings = ["<t>text</t>", *(f"<t>{i} {'word ' * 800}</t>" for i in range(3000))]
    path = as_excel_saves(tmp_path / "a.xlsx", strings)
    rows(as_excel_saves(tmp_path / "warm.xlsx", strings[:2]))
    tracemalloc.start()
    try:
        with open_rows(path) as table:
            assert all(row.text.startswith(f"{i} ") for i, row in enumerate(table))
            assert table.progress() == 1
        assert tracemalloc.get_traced_memory()[1] < 6_000_000  # Half the size of the texts.
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("size", "prologue", "message"),
    [
        (21_000_000, "", "200 times its size"),
        (2_000_001, "", "2,000,000 characters"),
        (1, '<!DOCTYPE sst [<!ENTITY a "b">]>', "XML entities"),
        (1, "<", "not a readable XLSX"),
    ],
)
def test_refusals(tmp_path, size, prologue, message):
    path = as_excel_saves(tmp_path / "a.xlsx", [f"<t>{'x' * size}</t>"], prologue)
    with pytest.raises(InputError, match=f"a.xlsx: .*{message}"):
        rows(path)


def test_csv_named_xlsx(tmp_path):
    (tmp_path / "a.xlsx").write_bytes(b"text\nhello\n")
    with pytest.raises(InputError, match="not a readable XLSX"):
        rows(tmp_path / "a.xlsx")
