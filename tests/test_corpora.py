import functools
import hashlib
import http.server
import json
import threading
from collections import Counter

import pytest

from sarcasm_edge import InputError
from sarcasm_export import mixture
from sarcasm_export.cli import main
from sarcasm_export.corpora import fetch, spans, treebanks, written
from sarcasm_export.corpora.catalogue import CORPORA, Library
from sarcasm_export.corpora.example import LABEL_TAGS, detokenise, identity
from sarcasm_export.recipe import Phase


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, encoding="utf-8")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """Invented texts, in the layouts of two public corpora that overlap."""
    data = tmp_path_factory.mktemp("data")
    tweets = {
        "train": [
            "Lovely drizzle #Sarcasm",
            "@a MY OVEN HUMS!",
            "it is #nothing much /s",
            "Lovely drizzle",
            "pin me",
        ],
        "val": ["my oven hums", "Shared with the test #not"],
        "test": ["shared with the test", "Tagged only here #irony"],
    }
    for split, texts in tweets.items():
        write(data / f"tweeteval/datasets/irony/{split}_text.txt", "\n".join(texts))
        write(data / f"tweeteval/datasets/irony/{split}_labels.txt", "1\n" * len(texts))
    for split in ("val", "test"):
        write(data / f"tweeteval/datasets/sentiment/{split}_text.txt", "a tweet")
        write(data / f"tweeteval/datasets/sentiment/{split}_labels.txt", "1")
    queries = {name: [] for part in ("train", "val", "test") for name in (part, f"oos_{part}")}
    write(data / "clinc150/data/data_full.json", json.dumps(queries | {"test": [["Pin me.", "x"]]}))
    return Library(data)


def test_label_tags_and_overlaps_between_splits_and_corpora_are_removed(library):
    def texts(split, name="tweeteval"):
        return [item.text for item in library.load(name, split)]

    assert texts("train") == ["Lovely drizzle", "it is #nothing much"]
    assert texts("dev") == ["my oven hums"]
    assert texts("test") == ["shared with the test", "Tagged only here"]
    assert texts("test", "tweeteval-tagged")[1] == "Tagged only here #irony"


def test_a_missing_corpus_names_the_command_that_fetches_it(library):
    with pytest.raises(InputError, match=r"snarks\.json.*sarcasm-export fetch"):
        library.load("snarks", "test")


def test_the_written_corpus_is_whole_and_its_splits_are_apart(library):
    names = [name for name in CORPORA if name.startswith("written")]
    held = {
        identity(x.text) for name in names for split in ("dev", "test") for x in library.load(name, split)
    }
    training = [item.text for name in names for item in library.load(name, "train")]
    assert not held & set(map(identity, training))
    assert not any(LABEL_TAGS.search(text) or "{POS" in text for text in training)
    triples = list(written.triples(written.FOLDER / "triples"))
    assert len(triples) >= 3 * 4000
    assert set(Counter((item.group, item.split) for item in triples).values()) == {3}
    assert len(list(written.sincere(written.FOLDER / "sincere"))) >= 3000
    assert len(spans.load(library, "written", "train")) >= 2000


def test_style_and_class_balance_cannot_tell_the_label(library):
    assert detokenise("I ’ m fine , do n't ( ever ) ask !") == "I'm fine, don't (ever) ask!"
    groups = mixture.draw(library, Phase({"written": 0.3}, wrap=0.2), seed="test")
    drawn = [item for group in groups if len(group) == 3 for item in group]
    assert [item.offset for item in drawn] == pytest.approx([-0.693] * len(drawn), abs=0.02)
    lower = [[x.text.islower() for x in drawn if (x.probability > 0.5) == side] for side in (True, False)]
    assert sum(lower[0]) / len(lower[0]) == pytest.approx(sum(lower[1]) / len(lower[1]), abs=0.03)


def test_span_corpora_keep_their_spans_through_detokenising(tmp_path):
    for domain in ("14lap", "14res"):
        for split in ("train", "dev", "test"):
            line = "Well , the lid is n't sturdy .####[([3], [5, 6], 'NEG')]\n"
            write(tmp_path / f"ASTE-Data-V2-EMNLP2020/{domain}/{split}_triplets.txt", line)
    item = next(spans.aste(tmp_path))
    assert item.text == "Well, the lid isn't sturdy."
    assert {(item.text[s.start : s.end], s.tag) for s in item.spans} == {
        ("lid", "OBJ"),
        ("n't sturdy", "NEG"),
    }
    assert item.marks == ("OBJ", "POS", "NEG")
    assert spans.parse_marked("{MOD|超}{POS|最高}だ") == ("超最高だ", {(0, 1, "MOD"), (1, 3, "POS")})


def test_treebank_tags_align_with_the_runtimes_words(tmp_path):
    rows = [
        ("1", "We", "PRON"),
        ("2-3", "don't", "_"),
        ("2", "do", "AUX"),
        ("3", "n't", "PART"),
        ("4", "ski", "VERB"),
    ]
    write(tmp_path / "bank", "".join(f"{n}\t{form}\t_\t{tag}\t_\t_\t_\t_\t_\t_\n" for n, form, tag in rows))
    assert list(treebanks.sentences(tmp_path / "bank")) == [(["we", "don't", "ski"], ["PRON", "AUX", "VERB"])]


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "remote")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def test_fetch_checks_hashes_and_resumes(tmp_path, server, run, monkeypatch):
    name = "msti/datasets/Textual target labels/val"
    assert name in fetch.pinned()
    assert all(fetch.remote_path(each) for each in fetch.pinned())
    monkeypatch.setattr(fetch, "pinned", lambda: {name: hashlib.sha256(b"whole").hexdigest()})
    remote, local = tmp_path / "remote" / fetch.remote_path(name), tmp_path / "data" / name
    arguments = ["fetch", "--data", tmp_path / "data", "--server", server]

    assert "404" in run(main, *arguments, status=1).stderr
    write(remote, "tampered")
    assert "pinned hash" in run(main, *arguments, status=1).stderr
    assert not local.exists()
    write(remote, "whole")
    run(main, *arguments)
    assert local.read_text() == "whole"
    remote.unlink()
    assert "fetching 0" in run(main, *arguments).stderr


def test_a_fraction_from_the_end_is_what_one_from_the_start_left_out(library):
    def drawn(amount, from_end):
        groups = mixture.groups_of(library, "written-pairs", amount, from_end=from_end)
        return {group[0].group for group in groups}

    first, rest = drawn(0.7, False), drawn(0.3, True)
    assert not first & rest
    assert first | rest == drawn(1, False)


def test_plain_thins_out_the_plainly_literal_texts_alone(library):
    def counts(**settings):
        groups = mixture.draw(library, Phase({"written-stock": 1}, **settings), "seed")
        return Counter(group[0].probability < 0.1 for group in groups)

    whole, thinned = counts(), counts(plain={"written-stock": 0.25})
    assert thinned[False] == whole[False] > 0
    assert thinned[True] / whole[True] == pytest.approx(0.25, abs=0.04)


def test_nothing_of_a_japanese_speakers_tag_is_left(tmp_path):
    turns = [("BQ: <BV>さん、また明日。", "いいえ"), ("A: Bさん、\nさすがです。", "はい")]
    rows = ({"input": f"会話:\nA: 雨です。\n\n発言:\n{turn}", "output": answer} for turn, answer in turns)
    write(tmp_path / "ja-sarcasm/large_train.jsonl", "\n".join(map(json.dumps, rows)))
    test = {"output": "B: CDを買いました。", "label": "非皮肉"}
    write(tmp_path / "ja-sarcasm/labeled_test_dataset.jsonl", json.dumps(test))
    found = [(item.text, item.label) for item in CORPORA["ja-sarcasm"].read(tmp_path / "ja-sarcasm")]
    assert found == [("さん、また明日。", 0), ("さん、さすがです。", 1), ("CDを買いました。", 0)]
