"""Calibrating and quick training on a user's rows."""

import json

import numpy as np
import pytest

from conftest import FIXTURES
from sarcasm_edge import Detector
from sarcasm_edge.detector import open_bundle
from sarcasm_edge.files import Labelled
from sarcasm_export import held_out, own_data, quick_training, thresholds
from sarcasm_export.cli import main
from sarcasm_export.corpora import written
from sarcasm_export.held_out import Truth

OLD = FIXTURES / "bundle-v1"


def truth(labels, weights=None):
    return Truth.of(
        [Labelled(f"text {n}", bool(x), weights[n] if weights else 1) for n, x in enumerate(labels)]
    )


def saved(path, rows):
    path.write_text(
        json.dumps([dict(zip(("text", "label", "sampling_weight"), row, strict=False)) for row in rows])
    )
    return path


@pytest.fixture(scope="module")
def plain():
    return [item.text for item in written.sincere(written.FOLDER / "sincere") if item.split == "train"][::3]


def test_a_threshold_counts_each_row_by_its_weight():
    scores, labels = np.array([0.9, 0.8, 0.7, 0.6, 0.1]), [1, 0, 0, 0, 0]
    assert thresholds.within(truth(labels), scores, 0.03) == pytest.approx(0.8001)
    assert thresholds.within(truth(labels, [1, 1, 2, 7, 90]), scores, 0.03) == pytest.approx(0.6001)


def test_training_takes_the_best_f1_that_the_limit_allows():
    scores, labels = np.array([0.9, 0.8, 0.7, 0.1]), [1, 0, 1, 0]
    assert thresholds.best(truth(labels, [1, 1, 1, 99]), scores, 0.05) == pytest.approx(0.4)
    assert thresholds.best(truth(labels, [1, 4, 1, 99]), scores, 0.05) == pytest.approx(0.85)
    assert thresholds.best(truth(labels, [1, 1, 1, 9]), scores, 0.05) == pytest.approx(0.85)


def test_a_change_is_better_worse_or_too_close():
    rows, number = truth(np.arange(100) < 40), np.arange(100)
    half, most, slightly = number < 20, number < 36, number < 25
    assert held_out.change(rows, half, most)[:3] == pytest.approx((100, 2 / 3, 18 / 19))
    pairs = [(half, most), (most, half), (half, slightly), (half, (number >= 20) & (number < 40))]
    verdicts = [held_out.change(rows, *pair).verdict for pair in pairs]
    assert verdicts == ["better", "worse", "too close to tell", "too close to tell"]
    # The same gain in recall is not worth ten false alarms that each stand for twenty.
    weighted = truth(number < 40, [1] * 40 + [20] * 60)
    assert held_out.change(weighted, half, number < 50).verdict == "worse"


def test_copies_of_a_text_share_a_fold_and_each_fold_has_both_classes():
    rows = Truth.of([Labelled(text, n < 10) for n in range(50) for text in (f"text {n}", f"TEXT {n}!")])
    folds = rows.folds()
    assert (folds[::2] == folds[1::2]).all()
    assert np.bincount(folds, rows.labels).tolist() == [4] * 5


def test_calibrate_meets_a_weighted_limit_with_both_thresholds(run, tiny, plain, tmp_path):
    rows = [(text, n % 4 == 0, 1 + 9 * (n % 3 == 0)) for n, text in enumerate(plain[:120])]
    arguments = ["--bundle", tiny, "--max-false-alarms", 0.2, "--threads", 1, "--exit-margins", 99]
    said = run(main, "calibrate", saved(tmp_path / "in.json", rows), *arguments, "--output", tmp_path / "out")
    sincere, weights = zip(*((text, weight) for text, label, weight in rows if not label), strict=True)
    for strategy in ("cascade", "quick"):
        with Detector(bundle=tmp_path / "out", strategy=strategy) as detector:
            flags = [verdict.is_sarcastic for verdict in detector.classify_many(sincere)]
        assert 0.2 - 10 / sum(weights) < np.average(flags, weights=weights) <= 0.2
    assert said.stderr.count("on 120 held-out rows") == 2
    assert said.stderr.endswith(f"wrote {tmp_path / 'out'}; use it with --bundle\n")


def test_calibrate_warns_of_rows_picked_by_score(run, plain, tmp_path):
    with Detector(bundle=OLD, strategy="neural") as detector:
        ranked = sorted(plain[:300], key=lambda text: -detector.classify(text).score)
    for name, texts, warns in (("top", ranked[:25], True), ("fair", plain[:25], False)):
        source = saved(tmp_path / f"{name}.json", [(text, False) for text in texts])
        said = run(main, "calibrate", source, "--bundle", OLD, "--output", tmp_path / name).stderr
        assert ("look picked by score" in said, "No row is sarcastic" in said) == (warns, True)


def test_a_memory_file_is_read_as_labelled_rows_and_left_as_it_was(run, tmp_path):
    pairs = [(f"Room {n} is free.", n % 2 == 0) for n in range(40)]
    with Detector(strategy="symbolic", memory=tmp_path / "fixes") as detector:
        detector.learn_many(pairs)
    stored = (tmp_path / "fixes").read_bytes()
    assert {(item.text, item.label) for item in own_data.read(tmp_path / "fixes")} == set(pairs)
    said = run(main, "calibrate", tmp_path / "fixes", "--bundle", OLD, "--output", tmp_path / "out").stderr
    assert "40 corrections" in said and "picked by score" in said
    assert (tmp_path / "fixes").read_bytes() == stored


@pytest.mark.parametrize(("many", "held"), [(2000, 400), (400, 60)])
def test_both_encoders_follow_the_users_labels(run, tiny, plain, tmp_path, monkeypatch, many, held):
    """The user's rule: a text is sarcastic if it ends in a run of questions."""
    monkeypatch.setattr(quick_training, "MANY_ROWS", many)
    rows = [(text[:40] + " why? why? why? why?" * (n % 2), n % 2) for n, text in enumerate(plain[:500])]
    arguments = ["--quick", "--bundle", tiny, "--threads", 1, "--output", tmp_path / "out"]
    said = run(main, "train", saved(tmp_path / "in.json", rows[:400]), *arguments).stderr
    assert f"Result: better on {held} held-out rows" in said
    assert f"With --strategy quick: better on {held} held-out rows" in said
    assert ("neighbours" in open_bundle(tmp_path / "out").parts) == (many == 400)
    texts, labels = zip(*rows[400:], strict=True)
    for strategy in ("cascade", "quick"):
        with Detector(bundle=tmp_path / "out", strategy=strategy) as detector:
            flags = [verdict.is_sarcastic for verdict in detector.classify_many(texts)]
        assert np.mean(np.equal(flags, labels)) > 0.85


def test_labels_that_mean_nothing_never_look_learned(run, plain, tmp_path):
    labels = np.random.default_rng(0).random(120) < 0.5
    source = saved(tmp_path / "in.json", zip(plain, labels.tolist(), strict=False))
    table = run(main, "train", source, "--quick", "--bundle", OLD, "--output", tmp_path / "out").stdout
    assert float(table.split()[-1]) < 0.65  # accuracy
    assert open_bundle(tmp_path / "out").normaliser_version == 1
