import hashlib
import lzma
import re

import numpy as np
import pytest

from sarcasm_edge import InputError
from sarcasm_export import labelling
from sarcasm_export.corpora import customers, labels, social, written
from sarcasm_export.corpora.catalogue import CORPORA
from sarcasm_export.corpora.example import Example


def test_a_key_ignores_entities_and_spacing():
    assert labels.label_key(" R&amp;D\n is  fun") == hashlib.sha256(b"R&D is fun").hexdigest()[:12]


def test_label_files_hold_keys_and_digits_alone_and_each_has_a_corpus():
    paths = list(labels.FOLDER.iterdir())
    assert {path.name for path in paths} == {f"{c.labels}.tsv.xz" for c in CORPORA.values() if c.labels}
    assert all(re.fullmatch(rb"([0-9a-f]{12}\t\d\n)+", lzma.decompress(path.read_bytes())) for path in paths)


@pytest.mark.parametrize(
    ("trust", "by_model", "expected"),
    [
        (0.2, True, [(0, 0.208), (None, 0.664), (None, None)]),
        (0.2, False, [(1, 0.208), (1, 0.664), (None, None)]),
        (0.5, False, [(1, 0.505), (1, 0.79), (1, None)]),
    ],
)
def test_a_digit_outweighs_a_tag(trust, by_model, expected):
    known = {labels.label_key("plain"): 0, labels.label_key("doubtful"): 5}
    tagged = [Example(text, 1, "train") for text in ("plain", "doubtful", "unread")]
    found = labels.attach(tagged, known, trust, by_model)
    assert [(x.label, x.probability and round(x.probability, 3)) for x in found] == expected


def test_a_pick_takes_the_flagged_the_doubted_and_the_first():
    logits = np.r_[np.full(50, -5.0), np.linspace(-0.1, 0.1, 6), np.linspace(3, 4, 11)]
    assert sorted(labelling.pick(logits, 20)) == [0, 1, 2, *range(50, 67)]


def test_sheets_hide_labels_and_answers_come_back_by_key(tmp_path):
    rows = [
        ("a", Example("@ann SO\ngood", 1, "train", key="k1")),
        ("b", Example("No.", 0, "train", "", "Ok?", "k2")),
    ]
    labelling.write_sheets(rows, folder := tmp_path / "sheets")
    shown = dict(line.split("|", 1)[::-1] for line in (folder / "001.txt").read_text().splitlines())
    first, second = shown["@user SO good"], shown["EARLIER: Ok? || REPLY: No."]
    (folder / "001.answers").write_text(f"{first}:8")
    with pytest.raises(InputError, match="lines 1 to 2"):
        labelling.read_answers(folder)
    (folder / "001.answers").write_text(f"{first}:8 {second}:1")
    assert labelling.read_answers(folder) == {"a": {"k1": 8}, "b": {"k2": 1}}
    labels.store("a", {"k1": 8}, tmp_path)
    labels.store("a", {"k1": 0, "k0": 3}, tmp_path)
    assert labels.digits("a", tmp_path) == {"k0": 3, "k1": 8}


def test_chat_lines_lose_times_nicknames_and_bots(tmp_path):
    log = "[10:01] <ann> bob: try again\n=== cy joined\n[10:02] <bob> !help\n[10:02] <ubottu> no\n"
    for split in ("dev", "test"):
        (tmp_path / "data" / split).mkdir(parents=True)
        (tmp_path / "data" / split / "day.ascii.txt").write_text(f"{log}[10:03] <bob> note: it works")
    assert [x.text for x in customers.ubuntu_irc(tmp_path) if x.split == "test"] == [
        "try again",
        "note: it works",
    ]


def test_whole_apps_are_held_out(tmp_path):
    for app in (*customers._TRAINING_APPS, *customers._TEST_APPS):
        rows = "".join(f"{n},{app} review {n},{n % 5 + 1}\n" for n in range(20))
        (tmp_path / f"{app}.csv").write_text(f"reviewId,content,score\n{rows}")
    tested = [x.text.split()[0] for x in customers.app_reviews(tmp_path) if x.split == "test"]
    assert tested == ["Dropbox"] * 20 + ["Netflix"] * 20 + ["Viber"] * 20
    assert {x.text.split()[-1] for x in customers.five_star_reviews(tmp_path)} == {"4", "9", "14", "19"}


def test_a_cleaned_text_keeps_the_key_of_its_source(tmp_path):
    (tmp_path / "data/original").mkdir(parents=True)
    for split in ("train", "dev", "test"):
        (tmp_path / f"data/original/{split}.tsv").write_text('"a ""quoted"" word"\t1\tid\nhi [NAME]\t2\tid\n')
    (item,) = (x for x in social.goemotions(tmp_path) if x.split == "dev")
    assert (item.text, item.key) == ('a "quoted" word', labels.label_key('"a ""quoted"" word"'))


def test_written_families_and_pairs_stay_in_one_split():
    lines = [
        line for path in sorted((written.FOLDER / "stock").iterdir()) for line in written.read_lines(path)
    ]
    phrases = list(written.stock_phrases(written.FOLDER / "stock"))
    pairs = {(line.split("\t")[0], item.split) for line, item in zip(lines, phrases, strict=True)}
    assert len(pairs) == len({family for family, _ in pairs})
    assert min(sum(item.label == label for item in phrases) for label in (0, 1)) >= 1500
    turns = list(written.turns(written.FOLDER / "turns"))
    assert len(turns) >= 2 * 2000
    assert all((a.text, a.split) == (b.text, b.split) for a, b in zip(turns[::2], turns[1::2], strict=True))
