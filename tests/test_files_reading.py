"""Reading text, CSV, TSV and JSON as people save them."""

import csv
import io
import json
import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from hostile import samples
from sarcasm_edge.files import Row, open_rows, read_labelled
from sarcasm_runtime.errors import InputError

FILES = Path(__file__).parent / "fixtures" / "files"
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
        ("a.csv", "via,2024,said\ntweet,-,it broke again\nweb,3,all is well\n",
         ["it broke again", "all is well"]),
        ("a.csv", "via,said\nweb,it broke again\n\ntweet,all is well\n", ["it broke again", "all is well"]),
        ("a.csv", "Comments\n\nid,said\n1,it broke again\n", ["it broke again"]),
        ("a.csv", "By:,Ann\nid,said\n1,it broke again\n", ["it broke again"]),
        ("a.csv", "Survey\nMade for the board\n\nid,said\n1,it broke again\n", ["it broke again"]),
        ("a.csv", "On,2024-01-31\nBy,Ann\n\nwho,said\nBo,it broke again\n", ["it broke again"]),
        ("a.csv", "id, said\n1, it broke again\n", ["it broke again"]),
        ("a.txt", "The naïve plan was lovely".encode("cp1252"), ["The naïve plan was lovely"]),
        ("a.csv", ",said\n0,it broke again\n1,all is well\n", ["it broke again", "all is well"]),
        ("a.csv", "Report,Tickets\nFilter,All open tickets\n\nid,text\n1,it broke again\n",
         ["it broke again"]),
        ("a.csv", "comment,product\n荷物がまだ届いていません,A blue cotton shirt\n",
         ["荷物がまだ届いていません"]),
        ("a.csv", 'text\n"a, b",c\n"Oh, the "fast" lane"\n', ['"a, b",c', '"Oh, the "fast" lane"']),
        ("a.csv", 'id,text\n1,"pasted\n2,rows"\n', ["pasted\n2,rows"]),
        ("a.txt", "\x1b[31mred\x1b[0m\n", ["\x1b[31mred\x1b[0m"]),
        ("a.jsonl", "\n".join(json.dumps(record, indent=1) for record in RECORDS), TEXTS),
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


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("cell-taken-for-header.csv",
         ["Oh good, it broke again", "The agent was helpful", "Still waiting for my refund",
          "All sorted now thanks"]),
        ("yes-no-response-column-chosen.csv", ["Oh great, more forms to fill in", "All fine here thanks"]),
        ("true-false-reply-column-chosen.csv", ["Oh great, more rain today", "Nice walk in the park"]),
        ("google-forms-question-header.csv", ["Oh great, more forms to fill in"]),
        ("cp1251.csv", ["Отлично опять всё сломалось", "Заказ пришёл вовремя спасибо"]),
    ],
)  # fmt: skip
def test_files_that_invite_a_misreading(name, expected):
    assert texts(FILES / name) == expected


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("leading-quote.tsv", "row 2 opens a quotation .* either one row or 3"),
        ("inner-quotes-text-cut.csv", "row 2 has a quotation mark"),
        ("only-id-column.csv", "no column holds text"),
    ],
)
def test_files_that_have_no_safe_reading(name, message):
    with pytest.raises(InputError, match=message):
        rows(FILES / name)


@pytest.mark.parametrize("seed", range(4))
def test_any_table_that_a_csv_writer_writes_comes_back_whole(save, seed):
    rng = random.Random(seed)
    pieces = [*'ab  ,,;;|\t\n\r""\'\\=é😀07\ufeff', "\r\n", "text", "tweet", "it broke again", "sep=;", "```"]
    for _ in range(150):
        chosen = rng.choice(["text", "remarks"])
        header = [chosen, *rng.sample(["id", "via", "2024", "a, b", "agent's note"], rng.randint(0, 3))]
        rng.shuffle(header)
        table = [
            ["".join(rng.choices(pieces, k=rng.randrange(7))) if name != "id" else str(i) for name in header]
            for i in range(rng.choice([1, 2, 5, 60]))
        ]
        table = [row for row in table if "".join(row).strip() and not row[0].startswith("\ufeff")]
        separator, file = rng.choice(",;\t|" if len(header) > 1 else ","), io.StringIO()
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        csv.writer(file, delimiter=separator, quoting=quoting).writerows([header, *table])
        path = save("a.tsv" if separator == "\t" else "a.csv", file.getvalue().encode("utf-8-sig"))
        found = rows(path, None if chosen == "text" else chosen)
        assert [row.cells for row in found] == [dict(zip(header, row, strict=True)) for row in table]


def test_any_json_comes_back_whole(save):
    rng = random.Random(0)
    for _ in range(100):
        records = [{"text": text, "n": [{"a": []}]} for text in samples(rng.randint(1, 4), 8, rng.random())]
        indent = rng.choice([None, 0, 2])
        whole = json.dumps(records, indent=indent)
        for content in (whole, "\n".join(json.dumps(record, indent=indent) for record in records)):
            assert [row.cells for row in rows(save("a.json", content))] == json.loads(whole)
        with pytest.raises(InputError, match=r"line \d+ is not valid JSON"):
            rows(save("a.json", whole[: rng.randrange(1, len(whole))]))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_far_into_a_file(save, encoding):
    content = "The parcel came on time\n" * 30_000 + "The café was “lovely”\n"
    assert texts(save("a.txt", content.encode(encoding)))[-1] == "The café was “lovely”"


def test_a_named_encoding_is_used_and_held_to(save):
    path = save("a.csv", "text\nok\nŁódź\n".encode("cp1250"))
    with open_rows(path, encoding="cp1250") as table:
        assert [row.text for row in table] == ["ok", "Łódź"]
    with pytest.raises(InputError, match=r"line 3 is not utf-8 text.*--encoding"):
        read_labelled(path, encoding="utf-8")
    with open_rows(save("a.csv", CLEAN.encode("utf-8-sig")), encoding="UTF8") as table:
        assert [row.cells for row in table] == RECORDS


def test_it_says_how_it_read_the_file(save, capsys):
    rows(save("a.csv", "Title\n\n" + CLEAN))
    rows(save("b.jsonl", '{"body": "hi"}'))
    rows(save("c.txt", "hi"))
    rows(FILES / "cp1251.csv")
    first, second, third = capsys.readouterr().err.splitlines()
    assert first.endswith("a.csv: column 'text', header in row 3.")
    assert second.endswith("b.jsonl: key 'body'.")
    assert "encoding cp1251" in third


def test_a_json_array_on_one_line_may_be_longer_than_a_row(save):
    assert len(texts(save("a.json", json.dumps(["x" * 1_000_000] * 17)))) == 17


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
        ("a.pdf", "%PDF-1.7", "cannot be read. Save it as"),
        ("a.csv", "%PDF-1.7", "is not text, but application/pdf"),
        ("a.bin", bytes(range(256)), "is not utf-8 text"),
        ("a.csv", "1,It broke again\n0,All is well\n", "no header"),
        ("a.csv", "1,Why is it broken again?\n0,All is well\n", "no header"),
        ("a.csv", "id,ok\nT-1,yes\nT-2,no\n", "no column holds text"),
        ("a.csv", "Response,why\nAgree,it broke again\n", "one of: 'Response', 'why'"),
        ("a.csv", "via,said\nweb,it broke again\n\nweb,feedback\nweb,all is well\n", "is row 1 .* or row 4"),
        ("a.csv", 'id,text,x\n1,"a "b, c" d"\n', "row 2 has a quotation mark"),
        ("a.tsv", 'text\tlabel\n"Sure\t1\nIt is 15"\t0\n', "row 2 opens a quotation"),
        ("a.jsonl", '{"text": "a"}\n{"text": "b"\n{"text": "c"}\n', "line 2 is not valid JSON"),
        ("a.json", '["a" "b"]', "Expecting ','"),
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


@contextmanager
def open_pipe(monkeypatch, sent):
    """Standard input that has not ended, and a function that runs a reader of it."""
    reading, writing = os.pipe()
    with io.TextIOWrapper(open(reading, "rb")) as stdin, ThreadPoolExecutor() as pool:
        monkeypatch.setattr(sys, "stdin", stdin)
        with open(writing, "wb", buffering=0) as pipe:
            pipe.write(sent)
            yield lambda *call: pool.submit(*call).result(timeout=20)
        assert not stdin.closed


@pytest.mark.parametrize(
    ("column", "sent"),
    [
        (None, b"hi\n"),
        (None, "hi\n".encode("utf-16")),
        ("text", b"id;text\n1;hi\n"),
        ("text", b'\n{"text": "hi"}\n'),
        ("text", b'{\n  "text": "hi"\n}\n'),
        ("text", b'[\n  "hi"\n]\n'),
    ],
)
def test_standard_input_answers_before_it_ends(monkeypatch, column, sent):
    def first():
        with open_rows("-", column=column) as table:
            return next(table).text, table.progress()

    with open_pipe(monkeypatch, sent) as call:
        assert call(first) == ("hi", None)


@pytest.mark.parametrize("broken", ['{"text": "b"', '{"text":', '{"text": "b', "[INFO] up", "oops"])
def test_a_broken_line_of_a_stream_is_reported_before_the_next(monkeypatch, broken):
    with (
        open_pipe(monkeypatch, f'{{"text": "a"}}\n\n{broken}\n'.encode()) as call,
        pytest.raises(InputError, match="standard input: line 3 is not valid JSON"),
    ):
        call(rows, "-", "text")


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
