"""Drawing a review sheet, and reading it back."""

import csv
from collections import Counter

import openpyxl
import pytest

from sarcasm_edge import InputError, Label, Reason, Stage, Verdict, files, sampling
from sarcasm_edge.cli import main

SYMBOLIC = ["--strategy", "symbolic"]


def test_each_kind_gets_a_third_or_all_it_has_and_weights_restore_the_whole():
    scores = [0.9] * 4 + [0.7] * 60 + [0.1] * 1000
    verdicts = [Verdict(Label.SARCASTIC if s > 0.8 else Label.SINCERE, s, Stage.NEURAL) for s in scores]
    verdicts.append(Verdict(Label.UNSURE, 0.5, Stage.NONE, Reason.EMPTY))
    drawn = sampling.draw(enumerate(verdicts), 0.8, 44)
    kinds = Counter((scores[number], kind, weight) for number, kind, weight in drawn)
    assert kinds == {(0.9, "flagged", 1): 4, (0.7, "near miss", 3): 20, (0.1, "random", 50): 20}
    assert {number // 266 for number, kind, _ in drawn if kind == "random"} == {0, 1, 2, 3}
    assert len({kind for _, kind, _ in drawn[:10]}) > 1
    assert len(sampling.draw(enumerate(verdicts), 0.8, 5000)) == len(scores)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_sheet_goes_out_and_comes_back(run, tmp_path, suffix):
    sheet, memory = tmp_path / f"sheet.{suffix}", ["--memory", tmp_path / "memory.db", *SYMBOLIC]
    lines = [f"007,old,=Lovely day number {n} /s" for n in range(12)]
    (tmp_path / "in.csv").write_text("\n".join(["id,Label,Remark", *lines, "008,old,"]))
    arguments = ["review", "--input", tmp_path / "in.csv", "--output", sheet, "--rows", 4, *SYMBOLIC]
    assert "4 of 12 texts (4 flagged, 0 near misses, 0 random)" in run(main, *arguments).stderr
    assert "no row is filled in" in run(main, "learn", "--input", sheet, *memory, status=1).stderr

    if suffix == "csv":
        rows = list(csv.reader(sheet.read_text(encoding="utf-8-sig").splitlines()))
        assert rows[1][1].startswith("'=")
        rows[1][2], rows[2][2] = "yes", "no"
        sheet.write_text("\n".join(map(",".join, rows)))
    else:
        book = openpyxl.load_workbook(sheet)
        book.active["C2"], book.active["C3"] = "yes", "no"
        rows = [list(row) for row in book.active.values]
        book.save(sheet)
    assert rows[0] == ["row", "text", "label", "picked_as", "sampling_weight", "id", "input_Label"]
    assert rows[1][-2:] == ["007", "old"]
    texts = [f"=Lovely day number {int(row[0]) - 2} /s" for row in rows[1:3]]
    assert files.read_weighted(sheet) == [(texts[0], True, 6), (texts[1], False, 6)]
    said = run(main, "learn", "--input", sheet, *memory).stderr
    assert said.endswith("Skipped 2 rows not filled in.\nLearned 2.\n")
    assert "2 of 2" in run(main, "forget", "--input", sheet, *memory).stderr
    assert "may hold someone's labels" in run(main, *arguments, status=1).stderr


def test_skipped_rows_leave_their_weight_to_their_own_kind(tmp_path, capsys):
    rows = ["a;yes;flagged;2,5", "b;unsure;flagged;2,5", "c;no;random;40", "d;;near miss;3"]
    (tmp_path / "in.csv").write_text("\n".join(["text;label;picked_as;sampling_weight", *rows]))
    assert files.read_weighted(tmp_path / "in.csv") == [("a", True, 5), ("c", False, 40)]
    assert "no row picked as 'near miss' is filled in" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("heading", "value", "cause"),
    [
        *(("sampling_weight", value, "row 2 .* above 0") for value in ("0", "-1", "nan", "inf", "", "many")),
        ("picked_as", "random", "lost its column 'sampling_weight'"),
    ],
)
def test_a_damaged_sheet_is_refused(tmp_path, heading, value, cause):
    (tmp_path / "in.csv").write_text(f"text,label,{heading}\nSee you at five.,no,{value}\n")
    with pytest.raises(InputError, match=cause):
        files.read_weighted(tmp_path / "in.csv")


def test_nothing_to_review_leaves_no_sheet(run, tmp_path):
    arguments = ["review", "--input", "-", *SYMBOLIC, "--output"]
    assert "nothing to review" in run(main, *arguments, tmp_path / "s.csv", input="\n", status=1).stderr
    assert ".xlsx" in run(main, *arguments, tmp_path / "s.html", status=2).stderr
    assert not list(tmp_path.iterdir())
