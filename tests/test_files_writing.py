"""Writing results."""

import errno
import io
import json
import os
import random
import sys
import tempfile
from datetime import date

import pytest
from openpyxl import load_workbook

from sarcasm_edge.files import Row, atomic_path, format_for, open_results, open_rows
from sarcasm_runtime.errors import InputError

VERDICT = {
    "label": "sarcastic",
    "is_sarcastic": True,
    "score": 0.75,
    "stage": "neural",
    "reason": None,
    "evidence": [],
    "signals": [],
}
FORMATS = ["jsonl", "json", "csv", "tsv", "xlsx"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs links and permission bits")


def write(path, *records):
    with open_results(path, format_for(path), list(records[0])) as writer:
        for number, cells in enumerate(records, 2):
            writer.write(Row(cells["text"], cells, number), VERDICT)
    return path


def test_format_for():
    names = ["a.CSV", "a.ndjson", "a.b.xlsx", "a.txt", "csv"]
    assert [format_for(name) for name in names] == ["csv", "jsonl", "xlsx", None, None]


def test_csv_for_excel(tmp_path):
    cells = {"id": "007", "text": "=1+1", "Label": "-1.5", "=x": "-1+A1", "tags": ["é"]}
    assert write(tmp_path / "a.csv", cells).read_bytes().decode() == (
        "\ufeffid,text,Label,'=x,tags,sarcasm_label,score,stage,reason\r\n"
        '007,\'=1+1,-1.5,\'-1+A1,"[""é""]",sarcastic,0.75,neural,\r\n'
    )


def test_xlsx_cells_keep_their_types(tmp_path):
    cells = {"id": "007", "text": "=1+1", "n": -2, "long": 10**17 + 1, "day": date(2024, 1, 31)}
    row = load_workbook(write(tmp_path / "a.xlsx", cells)).active[2]
    assert [cell.value for cell in row[:4]] == ["007", "=1+1", -2, "100000000000000001"]
    assert [cell.quotePrefix for cell in row[:3]] == [False, True, False]
    assert [cell.data_type for cell in row[:7]] == ["s", "s", "n", "s", "d", "s", "n"]


def test_json(tmp_path):
    path = write(tmp_path / "a.json", {"text": "a", "day": date(2024, 1, 31)})
    row = {"text": "a", "day": "2024-01-31"}
    assert json.loads(path.read_bytes()) == [{**VERDICT, "text": "a", "row": row}]
    with open_results(path, "json", []):
        pass
    assert json.loads(path.read_bytes()) == []


def test_stdout_is_utf8_and_flushed_for_each_row(monkeypatch):
    sink, text = io.BytesIO(), "é\ud83d\u2028"
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BufferedWriter(sink), "ascii"))
    with open_results(None, "jsonl", []) as writer:
        writer.write(Row(text, None, 1), VERDICT)
        (line,) = sink.getvalue().decode().splitlines()
    assert json.loads(line) == {**VERDICT, "text": text}
    assert not sink.closed


def test_plain_text_as_csv_on_a_text_only_stdout(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.StringIO())
    with open_results(None, "csv", []) as writer:
        writer.write(Row("hi", None, 1), VERDICT)
    lines = ["text,label,score,stage,reason", "hi,sarcastic,0.75,neural,"]
    assert sys.stdout.getvalue().splitlines() == lines


@pytest.mark.parametrize("format", FORMATS)
def test_round_trip(tmp_path, format):
    rng = random.Random(format)
    pieces = [*"ab ,;|\t\n\r\"'=-@\\<&é’😀0\x01\x00\u2028", "_x0041_", "text", "[", "{"]

    def value():
        return "".join(rng.choices(pieces, k=rng.randrange(8)))

    for _ in range(8):
        records = [
            {"id": f"{i:03}", "text": value(), "note": "n" + value()} for i in range(rng.randint(1, 70))
        ]
        with open_rows(write(tmp_path / f"a.{format}", *records)) as table:
            found = list(table)
        assert [row.text for row in found] == [cells["text"].strip() for cells in records]
        cells = [row.cells.get("row", row.cells) for row in found]
        assert [{key: row[key] for key in records[0]} for row in cells] == records


@pytest.mark.parametrize("format", FORMATS)
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch, format):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    path = tmp_path / f"a.{format}"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), open_results(path, format, []) as writer:
        writer.write(Row("hi", None, 1), VERDICT)
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"old"


def test_nothing_is_dropped_silently(tmp_path):
    with pytest.raises(InputError, match="row 2 is over the XLSX limit of 32,767"):
        write(tmp_path / "a.xlsx", {"text": "x" * 32_768})
    with pytest.raises(InputError, match="row 3 of the input has a value in 'late'"):
        write(tmp_path / "a.csv", {"text": "a"}, {"text": "b", "late": 1})


def test_the_xlsx_cell_limit_counts_as_excel_does(tmp_path):
    with pytest.raises(InputError, match="row 2 is over the XLSX limit of 32,767"):
        write(tmp_path / "a.xlsx", {"text": "😀" * 16_384})
    for text in ("😀" * 16_383 + "a", "a\r\n" * 10_922 + "a"):
        with open_rows(write(tmp_path / "a.xlsx", {"text": text})) as table:
            assert [row.text for row in table] == [text]


@posix
def test_the_input_is_protected_through_links(tmp_path):
    source = tmp_path / "in.csv"
    source.touch()
    (tmp_path / "soft").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    for name in ("in.csv", "soft", "hard"):
        with (
            pytest.raises(InputError, match="is the input file"),
            atomic_path(tmp_path / name, protect=[tmp_path / "gone", source]),
        ):
            pass


@posix
def test_permissions_links_and_pipes(tmp_path):
    usual, path, link, pipe = (tmp_path / name for name in ("usual", "a.csv", "b.csv", "pipe"))
    usual.touch()
    assert write(path, {"text": "a"}).stat().st_mode == usual.stat().st_mode
    path.chmod(0o600)
    link.symlink_to(path)
    assert write(link, {"text": "newer"}).is_symlink()
    assert b"newer" in path.read_bytes()
    assert path.stat().st_mode & 0o777 == 0o600
    os.mkfifo(pipe)
    with atomic_path(pipe) as given:
        assert given == pipe
    assert pipe.is_fifo()


def test_write_errors(tmp_path):
    for path, message in ((tmp_path, "is a folder"), (tmp_path / "no/a", "cannot be written")):
        with pytest.raises(InputError, match=message), atomic_path(path):
            pass
    with pytest.raises(InputError, match="No space"), atomic_path(tmp_path / "a"):
        raise OSError(errno.ENOSPC, "No space left on device")
    with pytest.raises(BrokenPipeError), atomic_path(tmp_path / "a"):
        raise BrokenPipeError
    with pytest.raises(InputError, match="--output"), open_results(None, "xlsx", []):
        pass
