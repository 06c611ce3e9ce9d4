"""Reading workbooks."""

import zipfile
from datetime import date, datetime

import pytest
from openpyxl import Workbook

from sarcasm_edge.files import Row, open_rows
from sarcasm_runtime.errors import InputError


def rows(path, column=None):
    with open_rows(path, column=column) as table:
        return list(table)


def as_excel_saves(path, strings, prologue="", *, cells="", strict=False):
    """One column of shared strings, which openpyxl itself does not write, and then `cells`."""
    package = "http://schemas.openxmlformats.org/package/2006"
    main, related = (
        f"http://purl.oclc.org/ooxml/{kind}/{name}" if strict
        else f"http://schemas.openxmlformats.org/{kind}/2006/{name}"
        for kind, name in (("spreadsheetml", "main"), ("officeDocument", "relationships"))
    )  # fmt: skip

    def links(**targets):
        items = (f'<Relationship Id="{k}" Type="{related}/{k}" Target="{v}"/>' for k, v in targets.items())
        return f'<Relationships xmlns="{package}/relationships">{"".join(items)}</Relationships>'

    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml"
    cells = "".join(f'<row><c t="s"><v>{i}</v></c></row>' for i in range(len(strings))) + cells
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{package}/content-types">'
        f'<Override PartName="/xl/book.xml" ContentType="{kind}.sheet.main+xml"/>'
        f'<Override PartName="/xl/2" ContentType="{kind}.sharedStrings+xml"/></Types>',
        "_rels/.rels": links(officeDocument="xl/book.xml"),
        "xl/_rels/book.xml.rels": links(worksheet="1", sharedStrings="/xl/2"),
        "xl/book.xml": f'<workbook xmlns="{main}" xmlns:r="{related}">'
        '<sheets><sheet name="A" sheetId="1" r:id="worksheet"/></sheets></workbook>',
        # Some writers declare one cell, whatever the sheet holds.
        "xl/1": f'<worksheet xmlns="{main}"><dimension ref="A1"/><sheetData>{cells}</sheetData></worksheet>',
        "xl/2": f'{prologue}<sst xmlns="{main}"><si>{"</si><si>".join(strings)}</si></sst>',
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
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


@pytest.mark.parametrize("strict", [False, True])
def test_shared_strings(tmp_path, strict):
    strings = {
        '<r><t>So </t></r><r><rPr><b/></rPr><t>good</t></r><rPh sb="0" eb="1"><t>guide</t></rPh>': "So good",
        "<t/>": "",
        "<t>a_x000D_\nb</t>": "a\r\nb",
        "<t>Fine _xD83D__xDE44_</t>": "Fine 🙄",
        "<t>First_x005F_x0020_Name</t>": "First_x0020_Name",
        f"<t>{'x' * 1_000_000}</t>": "x" * 1_000_000,
    }
    found = rows(as_excel_saves(tmp_path / "a.xlsx", ["<t>text</t>", *strings], strict=strict))
    assert [row.text for row in found] == list(strings.values())


def test_a_formula_gives_its_result_or_else_itself(tmp_path):
    cells = ['<c t="str"><f>B1</f><v>so good</v></c>', '<c t="str"><f>B2</f><v/></c>', "<c><f>) fine</f></c>"]
    path = as_excel_saves(
        tmp_path / "a.xlsx", ["<t>text</t>"], cells="".join(f"<row>{c}</row>" for c in cells)
    )
    assert [row.text for row in rows(path)] == ["so good", "", "=) fine"]


def test_east_asian_dates_and_numbers_that_are_no_date(tmp_path):
    book = Workbook()
    book.active.append(["text", "day", "far"])
    book.active.append(["hi", 45322, 10**12])
    for cell in book.active[2][1:]:
        cell.number_format = "0"
        cell._style.numFmtId = 31
    book.save(tmp_path / "a.xlsx")
    assert rows(tmp_path / "a.xlsx")[0].cells == {"text": "hi", "day": date(2024, 1, 31), "far": 10**12}


def test_a_row_past_the_last_possible_one(tmp_path):
    path = as_excel_saves(tmp_path / "a.xlsx", ["<t>text</t>"], cells='<row r="999999999999"/>')
    with pytest.raises(InputError, match="limit of 1,048,576"):
        rows(path)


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
