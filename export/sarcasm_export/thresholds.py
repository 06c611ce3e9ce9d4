"""Choose thresholds on a user's weighted rows. A bundle has one for `quick`, and one for the rest."""

from collections.abc import Container, Sequence
from dataclasses import replace

import numpy as np

from sarcasm_edge import progress
from sarcasm_export.fitting.scales import least_threshold
from sarcasm_export.held_out import Truth
from sarcasm_runtime.bundle.calibration import Calibration, Exit
from sarcasm_runtime.judging.engine import BATCH_TEXTS, Engine
from sarcasm_runtime.judging.parts import Parts
from sarcasm_runtime.judging.strategies import STRATEGIES, best_for
from sarcasm_runtime.verdict import Verdict

_LOWEST = 1e-6


def strategies(parts: Container[str]) -> list[str]:
    """One for each threshold that the bundle uses, the default first."""
    return [best_for(parts), *["quick"] * all(part in parts for part in STRATEGIES["quick"].needs)]


def moved(
    calibration: Calibration, strategy: str, threshold: float, exits: dict[str, Exit] | None = None
) -> Calibration:
    """With that strategy's threshold, and its exits if given, replaced."""
    exits = STRATEGIES[strategy].calibrated(calibration).exits if exits is None else exits
    if strategy == "quick":
        return replace(calibration, quick_threshold=threshold, quick_exits=exits)
    return replace(calibration, threshold=threshold, exits=exits)


def flags(parts: Parts, strategy: str, calibration: Calibration, texts: Sequence[str]) -> np.ndarray:
    return np.array([each.is_sarcastic for each in _verdicts(parts, strategy, calibration, texts)], bool)


def reach(parts: Parts, strategy: str, calibration: Calibration, texts: Sequence[str]) -> np.ndarray:
    """The highest threshold at which each text is flagged, early exits aside.

    A score depends on the threshold. Only under one out of reach is every core read, and only under a low
    one does a long text's highest passage count by itself. An author's marker reaches 1.
    """
    verdicts = _verdicts(parts, strategy, moved(calibration, strategy, 1.0, {}), texts)
    again = [n for n, each in enumerate(verdicts) if any(s.name == "whole" for s in each.signals)]
    lenient = _verdicts(parts, strategy, moved(calibration, strategy, _LOWEST, {}), [texts[n] for n in again])
    scores = np.array([0.0 if each.reason else each.score for each in verdicts])
    scores[again] = np.maximum(scores[again], [each.score for each in lenient])
    return scores


def within(truth: Truth, scores: np.ndarray, max_false_alarms: float) -> float:
    """The lowest threshold that flags at most that share of the sincere rows' weight."""
    sincere, weights = scores[~truth.labels], truth.weights[~truth.labels]
    flagged = np.cumsum(weights[np.argsort(-sincere)])
    allowed = int((flagged <= max_false_alarms * weights.sum() + 1e-9).sum())
    allowed = max(allowed, int((sincere >= 1).sum()))  # no threshold stops a marker, so none is raised to try
    return least_threshold(sincere, allowed / max(len(sincere), 1))


def best(truth: Truth, scores: np.ndarray, max_false_alarms: float) -> float:
    """The best for F1 within that limit. Where sarcasm is rare, the limit alone would drown it in alarms."""
    floor, order = within(truth, scores, max_false_alarms), np.argsort(-scores)
    ranked, weights, labels = scores[order], truth.weights[order], truth.labels[order]
    f1 = np.cumsum(weights * labels) / (np.cumsum(weights) + weights @ labels)
    lower = np.r_[ranked[1:], 0]
    last = int(np.where((ranked >= floor) & (ranked > lower), f1, -1).argmax())
    return min(max(floor, round(float(ranked[last] + lower[last]) / 2, 6)), 1 - _LOWEST)


def _verdicts(parts: Parts, strategy: str, calibration: Calibration, texts: Sequence[str]) -> list[Verdict]:
    engine = Engine(parts, strategy, calibration=calibration)
    batches = (texts[start : start + BATCH_TEXTS] for start in range(0, len(texts), BATCH_TEXTS))
    verdicts = (verdict for batch in batches for verdict in engine.classify(batch))
    if len(texts) > 4 * BATCH_TEXTS:
        return list(progress.shown(verdicts, "Scoring", lambda done: done / len(texts)))
    return list(verdicts)
