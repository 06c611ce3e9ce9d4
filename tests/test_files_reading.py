"""Reading text, CSV, TSV and JSON as people save them."""

import csv
import io
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from sarcasm_edge.files import Row, open_rows, read_labelled
from sarcasm_runtime.errors import InputError

TEXTS = ["Oh good, it’s broken again.", "The café was lovely"]
CLEAN = 'id,text\n007,"Oh good, it’s broken again."\n008,The café was lovely\n'
RECORDS = [{"id": "007", "text": TEXTS[0]}, {"id": "008", "text": TEXTS[1]}]


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def rows(path, column=None):
    with open_rows(path, column=column) as table:
        return list(table)


def texts(path, column=None):
    return [row.text for row in rows(path, column)]


@pytest.mark.parametrize("column", [None, " TEXT"])
@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(code) for code in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252")),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n") + ",,\n,,\n\n",
        CLEAN.replace("\n008", "\n\n  \n,\n008"),
        "Weekly report\n\n" + CLEAN,
        "Comments,\n,\n" + CLEAN,
        "Exported,2024-01-31\nBy,Ann\n\n" + CLEAN,
        "```csv\n" + CLEAN + "```\n",
        f"id;text\n007;{TEXTS[0]}\n008;{TEXTS[1]}\n",
        f"sep=;\nid;text\n007;{TEXTS[0]}\n008;{TEXTS[1]}\n",
        f"id \t text\n007\t{TEXTS[0]}\n008\t{TEXTS[1]}\n",
        f'id, text\n007, "{TEXTS[0]}"\n008, {TEXTS[1]}\n',
    ],
)
def test_untidy_csv_reads_like_a_clean_one(save, content, column):
    found = rows(save("in.CSV", content), column)
    assert [row.text for row in found] == TEXTS
    assert [row.cells for row in found] == RECORDS


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", "a\n\n \nb\r\n\n\n", ["a", "", "", "b"]),
        ("a.txt", "", []),
        ("a.txt", b"a\n" * 9000 + b"\x93caf\xe9\x94", ["a"] * 9000 + ["“café”"]),
        ("a.csv", "text\nOh, good\n\nFine, thanks\n\n", ["Oh, good", "", "Fine, thanks"]),
        ("a.csv", "Opinion\nIt is fine\nIt is bad\n", ["It is fine", "It is bad"]),
        ("a.csv", "id,text\n", []),
        ("a.csv", 'text\na\n""\n\n', ["a", ""]),
        ("a.csv", '"id", "text"\n"1", "a, b"\n"2", "c, d"\n', ["a, b", "c, d"]),
        ("a.csv", 'id,text\n1,\n2\n3,"a\r\n\nb"\n', ["", "", "a\r\n\nb"]),
        ("a.csv", 'id,text\n1,"Great" service\n', ['"Great" service']),
        ("a.tsv", 'id\ttext\n1\t"Sure\n2\tI "love" it\n', ['"Sure', 'I "love" it']),
        ("a.csv", "kind,note\ncomment,it broke again\nreview,all is well\n",
         ["it broke again", "all is well"]),
        ("a.csv", "review,said\n5,it broke again\n", ["it broke again"]),
        ("a.csv", "id,2023,said\n1,5,it broke again\nx,y,all is well\n",
         ["it broke again", "all is well"]),
        ("a.json", json.dumps(RECORDS, indent=2), TEXTS),
        ("a.json", '["a", null, "b",]', ["a", "", "b"]),
        ("a.json", "[]", []),
        ("a.json", '{"text": "a"}\n{"text": "b"}', ["a", "b"]),
        ("a.jsonl", '{"id": 1}\n\n{"text": NaN}\n{"text": 7}\n', ["", "", "7"]),
    ],
    ids=lambda value: str(value)[:24],
)  # fmt: skip
def test_texts(save, name, content, expected):
    assert texts(save(name, content)) == expected


def test_column_picks_the_key_and_makes_a_txt_file_a_table(save):
    assert texts(save("a.ndjson", '{"text": "a"}\n{"Text": "b"}'), "text") == ["a", "b"]
    assert texts(save("a.txt", "id\tsaid\n1\thi\n".encode("utf-16")), "said") == ["hi"]


def test_columns_numbers_and_progress(save):
    with open_rows(save("a.csv", "Title\n\n,text,x,x\n0, hi ,a,b\n")) as table:
        assert table.columns == ["column 1", "text", "x", "x (2)"]
        assert list(table) == [Row("hi", {"column 1": "0", "text": " hi ", "x": "a", "x (2)": "b"}, 4)]
    path = save("a.jsonl", '{"text": "a"}\r\n' * 20_000 + '{"text": "b", "late": 1}')
    with open_rows(path) as table:
        assert table.columns == ["text", "late"]
        next(table)
        assert 0 < table.progress() < 0.5
        assert list(table)[-1] == Row("b", {"text": "b", "late": 1}, 20_001)
        assert table.progress() == 1


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "Said\nOh, good\nWell, this is fine\n", "a header or a sentence"),
        ("a.csv", ",,\n,,\n", "is empty"),
        ("a.csv", "id,comment,reply\n1,a,b\n", "--column with one of: 'comment', 'reply'"),
        ("a.csv", "text,text\na,b\n", r"'text', 'text \(2\)'"),
        ("a.csv", "1,It broke again today\n0,All is well here\n", "no header"),
        ("a.csv", "id,text\n1,Oh, good\n", "row 2 has 3 cells but the header has 2"),
        ("a.csv", 'id,text\n1,"open\n2,b\n', "row 2 has a quotation mark"),
        ("a.json", '[{"text": "a"},\n{"text": "b"}', "line 2 is not valid JSON"),
        ("a.jsonl", '{"text": "a"}\n{text}\n', "line 2 is not valid JSON"),
        ("a.json", '{"n": 1, "data": [{"text": "a"}]}', "inside 'data'"),
        ("a.json", "[1]", "not a record"),
        ("a.json", "[" * 100_000, "too deep"),
        ("a.jsonl", '{"text": {"a": 1}}', "not a text"),
        ("a.xls", "x", "Save it as .xlsx or .csv"),
        ("a.pdf", "%PDF-1.7", "is a PDF"),
        ("a.bin", bytes(range(256)), "binary file"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_bad_input_names_the_file_and_the_cause(save, name, content, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        rows(save(name, content))


def test_missing_file_or_column(save, tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv: cannot be read"):
        rows(tmp_path / "gone.csv")
    with pytest.raises(InputError, match=r"no column 'body'.*'id', 'text'"):
        rows(save("a.csv", CLEAN), "body")


@pytest.mark.parametrize(
    ("name", "template"), [("a.txt", "%s"), ("a.csv", "id,text\n1,%s"), ("a.json", '["%s"]')]
)
def test_cell_limit(save, name, template):
    limit = csv.field_size_limit()
    assert texts(save(name, template % ("x" * 2_000_000))) == ["x" * 2_000_000]
    for size in (2_000_001, 17_000_000):
        with pytest.raises(InputError, match="2,000,000 characters"):
            rows(save(name, template % ("x" * size)))
    assert csv.field_size_limit() == limit < 2_000_000


@pytest.mark.parametrize(
    ("column", "sent"),
    [(None, b"hi\n"), ("text", b"id;text\n1;hi\n"), ("text", b'\n{"text": "hi"}\n')],
)
def test_standard_input_answers_before_it_ends(monkeypatch, column, sent):
    def first():
        with open_rows("-", column=column) as table:
            return next(table).text, table.progress()

    reading, writing = os.pipe()
    with io.TextIOWrapper(open(reading, "rb")) as stdin, ThreadPoolExecutor() as pool:
        monkeypatch.setattr(sys, "stdin", stdin)
        with open(writing, "wb", buffering=0) as pipe:
            pipe.write(sent)
            assert pool.submit(first).result(timeout=20) == ("hi", None)
        assert not stdin.closed


def test_labels(save):
    values = ["1", "0", "YES", " no", "True", "false", "Sarcastic", "sincere", "1.0", "0.0"]
    path = save("a.csv", "text,Is_Sarcastic\n,\n,1\n" + "".join(f"t,{v}\n" for v in values))
    assert read_labelled(path) == [("t", True), ("t", False)] * 5
    path = save("a.jsonl", '{"a": "x", "b": true}\n{"a": "y", "b": 0}')
    assert read_labelled(path, column="a", label_column="B") == [("x", True), ("y", False)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text,label\na,1\nb,maybe\n", "row 3 has the unknown label 'maybe'"),
        ("a.csv", "text,label\na,\n", "row 2 has no label"),
        ("a.csv", "text,resolved\na,yes\n", "--label-column with one of: 'text', 'resolved'"),
        ("a.txt", "a\n", "has no labels"),
    ],
)
def test_bad_labels(save, name, content, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_labelled(save(name, content))


def test_openpyxl_waits_for_a_workbook():
    code = "import sys, sarcasm_edge.files; sys.exit('openpyxl' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
