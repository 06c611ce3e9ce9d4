import json
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn import metrics

from conftest import FIXTURES
from sarcasm_bench import generation, latency, statistics
from sarcasm_bench.cli import main

CPU = "CPUExecutionProvider"
SMALL = ["--bundle", FIXTURES / "bundle-v1"]


def test_figures_match_scikit_learn_on_a_resample():
    chance = np.random.default_rng(0)
    labels = chance.random(300) < 0.3
    scores = (0.3 * labels + 0.7 * chance.random(300)).round(1)
    counts = next(statistics.resamples(300))[:1]
    ours = statistics.measures(labels, scores, scores >= 0.5, counts)
    labels, scores = labels.repeat(counts[0]), scores.repeat(counts[0])
    assert [ours[name][0] for name in ("precision", "recall", "f1", "macro_f1", "auroc")] == pytest.approx(
        [
            *metrics.precision_recall_fscore_support(labels, scores >= 0.5, average="binary")[:3],
            metrics.f1_score(labels, scores >= 0.5, average="macro"),
            metrics.roc_auc_score(labels, scores),
        ]
    )


def test_calibration_error_assumes_equal_classes():
    labels = np.array([1] + [0] * 9)
    for score, error in ((0.5, 0), (0.1, 0.4)):
        scores = np.full(10, score)
        assert statistics.figures(labels, scores, scores > 0.5)["calibration_error"] == pytest.approx(error)


def test_intervals_and_tests_have_their_textbook_values():
    flags = np.arange(400) < 200
    found = statistics.with_intervals(np.zeros(400), flags * 1.0, flags)["false_alarms"]
    assert (found["low"], found["high"]) == pytest.approx((0.451, 0.549), abs=0.005)
    assert sum(len(block) for block in statistics.resamples(900)) == 10_000
    assert statistics.mcnemar(np.arange(10) < 9, np.arange(10) >= 9)["p"] == pytest.approx(22 / 1024)
    assert statistics.wilson(33, 42) == "0.786 [0.641, 0.883]"


def test_rounds_of_known_times_give_known_figures():
    rows = [
        (ms, 0.9 if ms > 90 else 0.1, ms > 90, "neural" if ms > 75 else "symbolic") for ms in range(1, 101)
    ]
    rounds = [
        {"workloads": {"hard": {"rows": half, "batch_seconds": 2}}, "provider": CPU, "cold": 1, "peak_mb": 9}
        for half in (rows[:50], rows[50:])
    ]
    hard = latency._summary(rounds, {"hard": [0] * 100}, True)["workloads"]["hard"]
    names = "mean_ms", "p50_ms", "p95_ms", "p99_ms", "texts_per_second", "false_alarms"
    assert [hard[name] for name in names] == pytest.approx([50.5, 50.5, 95.05, None, 25, 0.1])
    assert hard["stages"]["neural"]["p95_ms"] is None  # 25 timings cannot support it
    ratios = [{"peer": latency.INT8, "measures": {"latency, hard": {"ratio": 7.25}}}]
    assert latency.conclusion({"contenders": {"quick": {"workloads": {"hard": hard}}}, "ratios": ratios}) == (
        "On hard text, quick takes 50.50 ms on average: 7.2 times as fast as the same model in int8."
    )
    assert (hard["stages"]["neural"]["share"], hard["stages"]["neural"]["mean_ms"]) == (0.25, 88)


def test_the_generation_rate_leaves_out_the_prompt(monkeypatch):
    read = []  # the clock moves a quarter of a second for each token read
    monkeypatch.setattr(generation, "time", SimpleNamespace(perf_counter=lambda: len(read) / 4))
    found = generation._rate(lambda ids: read.extend(ids) or 7, [1] * 12)
    assert found == {"first token, s": 3, "tokens per second": 4}


def test_latency_reports_stages_and_compares_runs(run, tmp_path):
    quick = ["latency", *SMALL, "--texts", 30, "--rounds", 1]
    report = json.loads(run(main, *quick, "--format", "json", "--output", tmp_path / "run.json").stdout)
    assert list(report["contenders"]) == ["cascade", "neural", "symbolic"]
    hard = report["contenders"]["cascade"]["workloads"]["hard"]
    assert hard["texts"] == 30
    assert list(report["contenders"]["neural"]["workloads"]["hard"]["stages"]) == ["neural, layer 2"]
    assert [each["provider"] for each in report["contenders"].values()] == [CPU, CPU, "none"]
    again = run(
        main, *quick, "--strategy", "symbolic", "--compare", tmp_path / "run.json", "--soak", 20
    ).stdout
    assert "mean_change" in again
    assert "MB after 20 calls" in again


def test_latency_times_the_peers(run, checkpoint, tmp_path):
    peers = [
        "--peers",
        "--peer-model",
        checkpoint("RobertaForSequenceClassification"),
        "--strategy",
        "cascade",
    ]
    options = ["--texts", 15, "--rounds", 1, "--format", "json", "--chart", tmp_path / "chart.png"]
    report = json.loads(run(main, "latency", *SMALL, *peers, *options).stdout)
    ours, theirs = (
        report["contenders"][name]["workloads"]["hard"]["mean_ms"] for name in ("cascade", "pipeline")
    )
    assert [entry["peer"] for entry in report["ratios"]] == ["pipeline", "int8-base"]
    assert report["ratios"][0]["measures"]["latency, hard"]["ratio"] == pytest.approx(theirs / ours)
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")


def test_accuracy_on_a_users_file(run, detector, triples, tmp_path):
    rows = [{"text": item.text, "label": item.label} for item in triples[:90]]
    rows.append({"text": "<script>alert(1)</script> Lovely. /s", "label": 0})
    (tmp_path / "own.json").write_text(json.dumps(rows))
    result = run(
        main, "accuracy", tmp_path / "own.json", "--format", "json", "--html", tmp_path / "page.html"
    )
    (corpus,) = json.loads(result.stdout)["corpora"].values()
    flags = [detector.classify(row["text"]).is_sarcastic for row in rows]
    f1 = corpus["strategies"]["cascade"]["f1"]
    assert f1["low"] < f1["value"] == pytest.approx(metrics.f1_score([row["label"] for row in rows], flags))
    assert len(corpus["mcnemar"]) == 6  # every pair of four strategies
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert (page.count("<svg"), page.count("<script"), page.count("&lt;script")) == (3, 0, 1)


def test_checks_that_need_no_public_corpus(run):
    arguments = ["--split", "dev", "--check", "messages", "--check", "paraphrases", "--format", "json"]
    checks = json.loads(run(main, "accuracy", *SMALL, "--threshold", 0.5, *arguments).stdout)["checks"]
    assert [len(rows) for rows in checks.values()] == [5, 3]
    assert checks["paraphrases"][0]["followed"] > checks["paraphrases"][2]["followed"]


def test_accuracy_weighs_a_review_sheet(run, tmp_path):
    rows = [f"What a wonderful surprise /s,{label},flagged,2" for label in ("yes", "no", "")]
    rows += ["See you at five.,no,random,27", "Call me at six.,yes,random,9"]
    (tmp_path / "sheet.csv").write_text("\n".join(["text,label,picked_as,sampling_weight", *rows]))
    options = ["--strategy", "cascade", "--format", "json", "--html", tmp_path / "page.html"]
    (corpus,) = json.loads(run(main, "accuracy", tmp_path / "sheet.csv", *options).stdout)["corpora"].values()
    found = [
        corpus["strategies"]["cascade"][name]["value"] for name in ("false_alarms", "recall", "accuracy")
    ]
    assert (corpus["weighted"], found) == (True, pytest.approx([3 / 30, 3 / 12, 30 / 42]))
