"""Score strategies on labelled texts."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from sarcasm_bench import statistics
from sarcasm_edge import Verdict
from sarcasm_export.corpora.example import Example
from sarcasm_export.progress import say
from sarcasm_runtime.judging.engine import Engine

PAIRED = ("isarcasm-pairs", "snarks")
_MISTAKES = 10


@dataclass(frozen=True)
class Run:
    verdicts: list[Verdict]
    milliseconds: np.ndarray

    @property
    def scores(self) -> np.ndarray:
        return np.array([verdict.score for verdict in self.verdicts])

    @property
    def flags(self) -> np.ndarray:
        return np.array([verdict.is_sarcastic for verdict in self.verdicts])

    @property
    def answered(self) -> np.ndarray:
        return np.array([verdict.reason is None for verdict in self.verdicts])


@dataclass(frozen=True)
class Trial:
    """One corpus under every strategy."""

    examples: Sequence[Example]
    runs: dict[str, Run]
    weights: np.ndarray | None = None  # a review sheet's

    @property
    def labels(self) -> np.ndarray:
        return labels_of(self.examples)


def labels_of(examples: Sequence[Example]) -> np.ndarray:
    return np.array([item.label == 1 for item in examples])


def flags_of(engine: Engine, texts: Sequence[str]) -> np.ndarray:
    return np.array([verdict.is_sarcastic for verdict in engine.classify(texts)])


def classify(engine: Engine, examples: Sequence[Example]) -> Run:
    verdicts: list[Verdict] = []
    times = []
    for item in examples:
        began = time.perf_counter()
        verdicts += engine.classify([item.text])
        times.append(1000 * (time.perf_counter() - began))
    return Run(verdicts, np.array(times))


def pairs(examples: Sequence[Example]) -> list[tuple[int, int]]:
    """The positions of each pair's sarcastic text and its sincere one."""
    groups: dict[str, dict[int | None, int]] = {}
    for number, item in enumerate(examples):
        groups.setdefault(item.group, {})[item.label] = number
    return [(group[1], group[0]) for group in groups.values() if len(group) == 2]


def assess(
    name: str,
    examples: Sequence[Example],
    development: Sequence[Example],
    engines: Mapping[str, Engine],
    sampling_weights: Sequence[float] | None = None,
) -> tuple[dict[str, Any], Trial]:
    """`development`, if it has both classes, picks a second threshold for F1."""
    say(f"{name}: {len(examples):,} texts")
    weights = None if sampling_weights is None else np.array(sampling_weights)
    trial = Trial(examples, {key: classify(engine, examples) for key, engine in engines.items()}, weights)
    labels, strategies = trial.labels, {}
    for key, run in trial.runs.items():
        result: dict[str, Any] = statistics.with_intervals(labels, run.scores, run.flags, weights)
        result |= {
            "unsure": float(1 - np.average(run.answered, weights=weights)),
            "mean_ms": float(run.milliseconds.mean()),
        }
        if name in PAIRED:
            choose = engines[key].strategy.choose
            right = [choose(run.verdicts[a], run.verdicts[b]) == 0 for a, b in pairs(examples)]
            ones = np.ones(len(right))
            result["pair_accuracy"] = statistics.with_intervals(ones, ones, np.array(right))["recall"]
        if len({item.label for item in development}) == 2:
            result["tuned"] = _tuned(engines[key], examples, development)
        result["worst_mistakes"] = _mistakes(examples, run)
        strategies[key] = result
    tests = [
        {
            "first": a,
            "second": b,
            **statistics.mcnemar(*(trial.runs[k].flags == labels for k in (a, b))),
        }
        for a, b in combinations(trial.runs, 2)
        if weights is None  # the test counts rows, and cannot weigh them
    ]
    report = {
        "texts": len(examples),
        "sarcastic": int(labels.sum()),
        "weighted": weights is not None,
        "strategies": strategies,
        "mcnemar": tests,
    }
    return report, trial


def _tuned(engine: Engine, examples: Sequence[Example], development: Sequence[Example]) -> dict[str, Any]:
    """Figures at the threshold that gives the best F1 on development text."""
    scores = np.array([v.score for v in engine.classify([item.text for item in development])])
    threshold = statistics.best_threshold(labels_of(development), scores)
    # A new engine, because the cascade's exits move with its threshold.
    tuned = Engine(engine.parts, engine.name, threshold=threshold)
    run = Run(tuned.classify([item.text for item in examples]), np.zeros(0))
    found = statistics.with_intervals(labels_of(examples), run.scores, run.flags)
    return {
        "threshold": threshold,
        **{name: found[name] for name in ("f1", "macro_f1") if name in found},
    }


def _mistakes(examples: Sequence[Example], run: Run) -> list[dict[str, Any]]:
    labels = labels_of(examples)
    wrong = np.flatnonzero((run.flags != labels) & run.answered)
    worst = wrong[np.argsort(-np.abs(run.scores - labels)[wrong], kind="stable")][:_MISTAKES]
    return [
        {
            "text": examples[i].text,
            "truth": "sarcastic" if labels[i] else "sincere",
            "score": run.verdicts[i].score,
        }
        for i in worst
    ]


def shown(figure: Mapping[str, float] | None) -> str | None:
    return f"{figure['value']:.3f} [{figure['low']:.3f}, {figure['high']:.3f}]" if figure else None


def tables(report: Mapping[str, Any]) -> dict[str, list[dict[str, Any]]]:
    columns = {
        "At the threshold": ("false_alarms", "precision", "recall", "f1", "macro_f1"),
        "Scores": ("auroc", "calibration_error", "pair_accuracy"),
    }
    found: dict[str, list[dict[str, Any]]] = {
        t: [] for t in (*columns, "At a development threshold", "McNemar")
    }
    for name, corpus in report["corpora"].items():
        for strategy, result in corpus["strategies"].items():
            row = {"corpus": name, "strategy": strategy}
            for title, keys in columns.items():
                if any(key in result for key in keys):
                    found[title].append(row | {key: shown(result.get(key)) for key in keys})
            found["At the threshold"][-1] |= {
                "unsure": result["unsure"],
                "mean_ms": result["mean_ms"],
            }
            if tuned := result.get("tuned"):
                figures = {key: value if key == "threshold" else shown(value) for key, value in tuned.items()}
                found["At a development threshold"].append(row | figures)
        found["McNemar"] += [{"corpus": name, **test} for test in corpus["mcnemar"]]
    return found | report.get("checks", {})
