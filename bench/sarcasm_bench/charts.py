"""The benchmarks' charts."""

import io
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from sarcasm_bench import statistics
from sarcasm_bench.accuracy import Trial

_TAUS = (0.0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0)
_OURS, _THEIRS = "#1f6fb4", "#9a9a9a"


def latency(report: Mapping[str, Any], path: Path) -> None:
    contenders = report["contenders"]
    kinds = list(next(iter(contenders.values()))["workloads"])
    figure = Figure((3.6 * len(kinds) + 1, 0.42 * len(contenders) + 1.1), layout="constrained")
    for kind, axes in zip(kinds, figure.subplots(1, len(kinds), sharey=True, squeeze=False)[0], strict=True):
        rows = [result["workloads"][kind] for result in contenders.values()]
        means = [row["mean_ms"] for row in rows]
        bars = axes.barh(list(contenders), means, color=[_OURS if row["stages"] else _THEIRS for row in rows])
        axes.bar_label(bars, [_caption(row) for row in rows], padding=3, fontsize=8)
        axes.set(title=f"{kind} text", xlabel="mean ms, less is better", xlim=(0, 2.1 * max(means)))
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].invert_yaxis()
    figure.savefig(path, dpi=110)


def _caption(row: Mapping[str, Any]) -> str:
    time = f"{row['mean_ms']:.{2 if row['mean_ms'] < 10 else 0}f}"
    if row["auroc"] is not None:
        return f"{time} (AUROC {row['auroc']:.2f})"
    return time if row["false_alarms"] is None else f"{time} ({row['false_alarms']:.1%} false alarms)"


def trade(points: Mapping[str, tuple[float, float]], path: Path) -> None:
    """Each model's latency and AUROC."""
    axes = _axes("mean ms, less is better", "mean AUROC")
    for (name, point), marker in zip(points.items(), cycle("osD^vP")):
        axes.plot(*point, marker, label=name)
    axes.legend(loc="lower right")
    axes.margins(0.15)
    axes.figure.savefig(path, dpi=110)


def accuracy(trials: Sequence[Trial]) -> Iterator[tuple[str, str]]:
    """Titles and SVG drawings, over the pooled corpora that have both classes."""
    if not (trials := [trial for trial in trials if 0 < trial.labels.mean() < 1]):
        return
    labels = np.concatenate([trial.labels for trial in trials])
    weights = np.concatenate([_balanced(trial) for trial in trials])

    def pooled(strategy: str, field: str) -> np.ndarray:
        return np.concatenate([getattr(trial.runs[strategy], field) for trial in trials])

    def by_bin(values: np.ndarray, bins: np.ndarray) -> list[float]:
        return [np.average(values[bins == b], weights=weights[bins == b]) for b in np.unique(bins)]

    names = list(trials[0].runs)
    axes = _axes("mean score", "share sarcastic, with equal classes")
    axes.plot([0, 1], [0, 1], ":", color=_THEIRS)
    for name in names:
        scores = pooled(name, "scores")
        bins = statistics.bins(scores)
        axes.plot(by_bin(scores, bins), by_bin(labels, bins), "o-", label=name)
    yield "Reliability", _svg(axes)
    if not {"symbolic", "neural"} <= set(names):
        return

    signals = (verdict.signals for trial in trials for verdict in trial.runs["symbolic"].verdicts)
    gamma = np.array([found[-1].details.get("gamma", 1.0) if found else 0.0 for found in signals])
    bins = np.digitize(gamma, np.quantile(gamma, np.linspace(0, 1, 9)[1:-1]))
    right = {name: (pooled(name, "scores") >= 0.5) == labels for name in names}
    axes = _axes("γ", "balanced accuracy at 0.5")
    for name in ("symbolic", "neural"):
        axes.plot(by_bin(gamma, bins), by_bin(right[name], bins), "o-", label=name)
    yield "Accuracy against γ", _svg(axes)

    axes = _axes("mean ms", "balanced accuracy at 0.5")
    points = []
    for tau in _TAUS:
        early = gamma >= tau
        cost = pooled("symbolic", "milliseconds") + ~early * pooled("neural", "milliseconds")
        points.append(
            (
                cost.mean(),
                np.average(np.where(early, right["symbolic"], right["neural"]), weights=weights),
            )
        )
        if tau in (0.0, 0.1, 0.2, 0.3, 0.5):
            axes.annotate(f"τ={tau:g}", points[-1], (5, -11), textcoords="offset points", fontsize=8)
    axes.plot(*zip(*points, strict=True), "o-", label="semigraph where γ ≥ τ, else full depth")
    if "cascade" in names:
        point = (
            pooled("cascade", "milliseconds").mean(),
            np.average(right["cascade"], weights=weights),
        )
        axes.plot(*point, "*", markersize=14, label="cascade, with the bundle's exits")
    yield "Accuracy against latency as τ moves", _svg(axes)


def _balanced(trial: Trial) -> np.ndarray:
    """Weights that give each class half of the corpus."""
    classes = trial.labels.astype(int)
    weights = np.ones(len(classes)) if trial.weights is None else trial.weights
    return len(classes) / 2 * weights / np.bincount(classes, weights)[classes]


def _axes(across: str, up: str) -> Any:
    return Figure((6.4, 3.8), layout="constrained").add_subplot(xlabel=across, ylabel=up)


def _svg(axes: Any) -> str:
    axes.legend()
    drawing = io.StringIO()
    axes.figure.savefig(drawing, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return drawing.getvalue()[drawing.getvalue().index("<svg") :]
