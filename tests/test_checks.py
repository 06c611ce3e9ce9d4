"""Each `--check` on a few texts, with scales fixed so that the result can be worked out by hand."""

import itertools
import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from conftest import FIXTURES
from sarcasm_bench import checks, corrections
from sarcasm_edge.detector import open_bundle
from sarcasm_export.corpora import spans, treebanks
from sarcasm_export.corpora.catalogue import Library
from sarcasm_export.corpora.example import Example
from sarcasm_runtime.bundle.calibration import Exit
from sarcasm_runtime.judging.engine import Engine
from sarcasm_runtime.judging.parts import Parts
from sarcasm_runtime.neural.index import Exact
from sarcasm_runtime.neural.tagger import Span

PLAIN = "The order was placed on Monday and the invoice is attached to this message."
OTHER = "We will be in the office until five."
MARKED = "The meeting is at ten. /s"
FOUR = [(MARKED, 1), (PLAIN, 1), (OTHER, 0), ("Please call me when you arrive.", 0)]


class Shelf(Library):
    """Gives the same rows for every corpus that it was not told of."""

    def __init__(self, folder, rows=(), **named):
        super().__init__(folder)
        self.rows, self.named = rows, named

    def load(self, name, split):
        rows = self.named.get(name.replace("-", "_"), self.rows)
        return [Example(text, label, split, str(number)) for number, (text, label) in enumerate(rows)]


@pytest.fixture
def parts():
    return Parts(open_bundle(FIXTURES / "bundle-v1"))


def constant(parts, strategy, neural, semigraph=0.0, **constants):
    """An engine whose encoder and semigraph give every passage these log-odds."""
    scales = {"neural": [neural, 0.0, 0.0], "semigraph": [semigraph, 0.0]}
    calibration = replace(parts.bundle.calibration, threshold=0.5, scales=scales, **constants)
    return Engine(parts, strategy, calibration=calibration)


def column(rows, name):
    return [row.get(name) for row in rows]


def test_length_counts_false_alarms_on_short_and_long_sincere_text(parts, tmp_path):
    flags_only_short = constant(parts, "neural", 1.0, length_penalty=100.0)
    reviews = [(PLAIN, 0), (PLAIN, 1), *[(" ".join([PLAIN] * 5), 0)] * 3]
    library = Shelf(tmp_path, [(PLAIN, 0)], amazon_reviews=reviews)
    rows = list(checks.length(flags_only_short, library, "dev"))
    assert (column(rows, "alone"), column(rows, "in long messages")) == ([1, 1, None], [0, 0, 0.25])


def test_exits_compares_the_cascade_with_full_depth(parts, tmp_path):
    # Full depth flags all four. The cascade flags the marked one, and never reaches the encoder.
    engine = constant(parts, "cascade", 1.0, -5.0, exits={"semigraph": Exit(1.0)})
    rows = list(checks.exits(engine, Shelf(tmp_path, FOUR), "dev"))
    assert [list(row.values())[1:] for row in rows] == [[2, 0.5, -1, 0]] * 7


def test_case_counts_the_verdicts_that_change(tmp_path, monkeypatch):
    monkeypatch.setattr(checks, "flags_of", lambda _, texts: np.array(["oh" in text for text in texts]))
    rows = checks.case(None, Shelf(tmp_path, [("oh dear", 1), ("oh no", 1), ("OH", 0), ("no", 0)]), "dev")
    assert [list(row.values())[1:] for row in rows] == [[0, 1], [0, 1], [1, 0.5]]


def test_margins_shrink_until_the_semigraph_settles_everything(parts, tmp_path):
    engine = constant(parts, "cascade", 1.0, -1.0, exits={"semigraph": Exit(1.6)})
    rows = list(checks.margins(engine, Shelf(tmp_path, FOUR[2:], written=FOUR), "dev"))
    assert column(rows, "recall") == [1, 1, 0.5, 0.5, 0.5]
    assert column(rows, "false alarms") == [1, 1, 0, 0, 0]


def test_language_counts_refusals_and_no_other_abstention(parts, tmp_path):
    library = Shelf(tmp_path, [(PLAIN, 0), (OTHER, 0), ("", 0), ("Спасибо за быстрый ответ", 0)])
    rows = list(checks.language(Engine(parts, "cascade"), library, "dev"))
    assert rows[-1] == {"texts": "ud-ewt", "count": 4, "refused": 0.25}


def test_pos_scores_each_word_of_the_test_file(parts, tmp_path):
    tagged = [("the", "DET"), ("the", "DET"), ("the", "VERB"), ("the", "DET")]
    lines = [f"{n}\t{word}\t_\t{tag}" + "\t_" * 6 for n, (word, tag) in enumerate(tagged, 1)]
    for name, bank in treebanks.TREEBANKS.items():
        (tmp_path / name / bank.test).parent.mkdir(parents=True)
        (tmp_path / name / bank.test).write_text("\n".join(lines), encoding="utf-8")
    rows = checks.pos(Engine(parts, "symbolic"), Shelf(tmp_path), "test")
    assert column(rows, "accuracy") == [0.75, 0.75]


def test_neighbours_tells_a_whole_index_from_one_that_lost_its_vectors(parts, tmp_path):
    vectors = parts.bundle.arrays("neighbours.npz")["sincere"].astype(np.float32)
    for number, kept in enumerate((vectors, 0 * vectors)):
        parts.neighbours.indexes[number] = Exact(vectors.shape[1])
        parts.neighbours.indexes[number].add(kept, list(range(len(kept))))
    rows = checks.neighbours(Engine(parts, "neural"), Shelf(tmp_path, FOUR), "dev")
    assert column(rows, "recall@5") == [1, 0]


def test_tags_counts_exact_spans_in_the_corpus_own_offsets(parts, tmp_path, monkeypatch):
    truth = frozenset({Span(2, 6, "POS"), Span(7, 11, "NEG")})
    item = spans.Tagged("  nice cold soup", truth, ("POS", "NEG"), "dev")
    found = [Span(0, 4, "POS"), Span(5, 14, "NEG"), Span(10, 14, "POS")]
    monkeypatch.setattr(spans, "load", lambda *_: [item])
    monkeypatch.setattr(parts.tagger, "spans", lambda *_: [found])
    row = next(checks.tags(Engine(parts, "structure"), Shelf(tmp_path), "dev"))
    assert (row["POS"], row["NEG"], row["macro"]) == pytest.approx((2 / 3, 0, 1 / 3))


def test_corrections_are_scored_on_the_other_half_and_elsewhere(parts, tmp_path):
    never_flags = constant(parts, "neural", -1.0, paraphrase=2.0)
    missed = [(PLAIN, 1)] * 4
    library = Shelf(tmp_path, [(PLAIN, 0), (OTHER, 0)], written=missed, sarcasm_v2=missed)
    rows = list(checks.corrections(never_flags, library, "dev"))
    assert column(rows, "accuracy on the rest") == [0, 1, 1, 1] * 2
    assert column(rows, "changed elsewhere") == [0, 0.5, 0.5, 0.5] * 2


def test_lookup_reports_milliseconds_for_each_search(parts, tmp_path, monkeypatch):
    clock = itertools.accumulate([0, 0.001, 5, 0.003])
    monkeypatch.setattr(corrections, "time", SimpleNamespace(perf_counter=lambda: next(clock)))
    monkeypatch.setattr(corrections, "_STORED", 50)
    (row,) = checks.lookup(Engine(parts, "neural"), Shelf(tmp_path, FOUR), "dev")
    assert row == pytest.approx({"corrections": 50, "mean_ms": 2, "p99_ms": 2.98})


def test_sentiment_counts_three_classes_and_the_sarcasm_that_hides_a_complaint(parts, tmp_path, monkeypatch):
    # Our head finds every text positive in its words, and negative in sarcasm. VADER reads the words.
    rows = [("I love this, it is wonderful /s", 1, 1), ("This is awful and I hate it.", 1, 2)]
    rows += [("I love it, this is great.", 0, 5), (OTHER, 0, 3)]
    for number, (text, label, stars) in enumerate(rows):
        folder = tmp_path / "amazon-reviews" / ("Regular", "Ironic")[label]
        folder.mkdir(parents=True, exist_ok=True)
        page = f"<STARS>{stars}.0</STARS><TITLE></TITLE><PRODUCT>p</PRODUCT><REVIEW>{text}</REVIEW>"
        (folder / f"{number}.txt").write_text(page)
    library = Shelf(tmp_path)
    tweets = [Example(text, label, "dev", sentiment=np.sign(stars - 3)) for text, label, stars in rows]
    reviews = [replace(item, sentiment=None) for item in tweets]
    monkeypatch.setattr(library, "load", lambda name, _: tweets if name == "airline-tweets" else reviews)
    engine = constant(parts, "cascade", -1.0, exits={})
    monkeypatch.setattr(engine.scorer, "sentiment_encoder", lambda: "encoder")
    monkeypatch.setattr(
        parts.encoder,
        "sentiment",
        lambda item: (0.9, -0.9 if "/" in "".join(item.encoding.tokens[1:-1]) else 0.9),
    )
    found = list(checks.sentiment(engine, library, "dev"))
    assert column(found, "method") == ["intended", "literal", "VADER"] * 2
    assert [cell[:4] for cell in column(found, "accuracy")] == ["0.50", "0.25", "0.75"] * 2
    assert [cell[:4] for cell in column(found, "found negative")] == ["0.50", "0.00", "0.50"] * 2


def test_review_draws_from_development_text_and_scores_on_the_test(small_copy, tmp_path, monkeypatch):
    # The bundle flags everything. By the sheet, only marked texts are sarcastic; too few of them to train on.
    def rows(count, split):
        sincere = [Example(f"{OTHER} Room {number}.", 0, split) for number in range(3 * count)]
        return sincere + [Example(f"The meeting is in room {n}. /s", 1, split) for n in range(count)]

    manifest = json.loads((small_copy / "manifest.json").read_text())
    manifest |= {"threshold": 0.5, "exits": {}, "scales": manifest["scales"] | {"neural": [0.1, 0, 0]}}
    (small_copy / "manifest.json").write_text(json.dumps(manifest))
    library, splits = Shelf(tmp_path), {"train": [], "dev": rows(12, "dev"), "test": rows(5, "test")}
    monkeypatch.setattr(library, "load", lambda _, split: splits[split])
    engine = Engine(Parts(open_bundle(small_copy)), "cascade")
    calibrated, trained = itertools.islice(checks.review(engine, library, "test"), 2)
    names = "reviewed", "sarcastic", "tested", "result", "F1 before", "F1 after"
    assert [calibrated[name] for name in names] == [48, 12, 20, "better", 0.4, 1]
    assert trained["result"].startswith("refused: the sheet has 12 distinct sarcastic texts")
