"""Choose when a stage may decide early: the least work that keeps the full model's recall."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from sarcasm_runtime.bundle.calibration import Exit

TAUS = (0.02, 0.1, 0.2, 0.3, 0.4, 0.5)
_LEAST_FLAGGED = 100  # with fewer, a margin is a guess, and no stage exits
_LOST_SHARES = (0, 0.001, 0.002, 0.004, 0.006, 0.008, 0.011, 0.015, 0.02)
_MACRO_F1_LOST = 0.005  # on any one corpus
_LEAST_MARGIN = 0.25
_WRONG_FLAGS = 0.005  # of the texts that a stage flags early, the share that full depth would not


@dataclass(frozen=True)
class Trial:
    """Development texts as the cascade would see them. Margins are log-odds from the threshold."""

    stages: dict[str, np.ndarray]  # margins, in the order that the stages run
    costs: Sequence[float]  # the share of the encoder's work done once each stage has spoken
    final: np.ndarray
    gamma: np.ndarray
    hinted: np.ndarray
    labels: np.ndarray
    sources: np.ndarray


def fit(trial: Trial, recall_kept: float) -> dict[str, Exit]:
    found = (trial.final >= 0) & (trial.labels == 1)
    if found.sum() < _LEAST_FLAGGED:
        return {}
    _, source, sizes = np.unique(trial.sources, return_inverse=True, return_counts=True)
    weights = 1 / sizes[source]
    allowed = (1 - recall_kept) * np.bincount(source, found)
    choices = [_choices(trial, name, found) for name in trial.stages]
    full = _macro_f1(trial.final >= 0, trial.labels, source)
    best, least = {}, float(weights.sum())
    for choice in product(*choices):
        waiting, flags, cost = np.ones(len(found), bool), np.zeros(len(found), bool), 0.0
        for (_, below, above), price in zip(choice, trial.costs, strict=True):
            flags |= waiting & above
            cost += price * weights[waiting & (below | above)].sum()
            waiting &= ~(below | above)
        cost += weights[waiting].sum()
        flags |= waiting & (trial.final >= 0)
        if (
            cost < least
            and (np.bincount(source, found & ~flags) <= allowed).all()
            and (full - _macro_f1(flags, trial.labels, source) <= _MACRO_F1_LOST).all()
        ):
            best, least = {name: c[0] for name, c in zip(trial.stages, choice, strict=True)}, cost
    return best


def _macro_f1(flags: np.ndarray, labels: np.ndarray, source: np.ndarray) -> np.ndarray:
    """For each source."""
    wrong = np.bincount(source, flags != labels)
    right = (2 * np.bincount(source, (flags == label) & (labels == label)) for label in (0, 1))
    return np.asarray(sum(hits / np.maximum(hits + wrong, 1) for hits in right) / 2)


def _choices(trial: Trial, name: str, found: np.ndarray) -> list[tuple[Exit, np.ndarray, np.ndarray]]:
    """Candidate rules for one stage, each with the texts that it would settle on either side."""
    margins, symbolic = trial.stages[name], name == "semigraph"
    options = []
    for tau in TAUS if symbolic else (0.0,):
        sure = trial.gamma >= tau
        above = _above(margins[sure], trial.final[sure])
        flagged = sure & (margins >= (np.inf if above is None else above))
        free = sure & ~trial.hinted if symbolic else sure
        at_risk = np.sort(np.where(free, margins, 0)[found])
        limits = {-at_risk[int(share * len(at_risk))] + 0.01 for share in _LOST_SHARES}
        options.append((Exit(None, above, tau), np.zeros_like(sure), flagged))
        for below in sorted(round(max(float(limit), _LEAST_MARGIN), 3) for limit in limits):
            options.append((Exit(below, above, tau), free & (margins <= -below), flagged))
    return options


def _above(margins: np.ndarray, final: np.ndarray) -> float | None:
    order = np.argsort(-margins)
    counts = np.arange(1, len(order) + 1)
    safe = np.cumsum(final[order] < 0) <= _WRONG_FLAGS * counts
    usable = margins[order][safe & (counts >= _LEAST_FLAGGED // 2) & (margins[order] >= _LEAST_MARGIN)]
    return round(float(usable[-1]) + 0.001, 3) if len(usable) else None
