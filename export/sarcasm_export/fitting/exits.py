"""Choose when a step may decide early: the least work that keeps the full model's recall."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from sarcasm_export.fitting.metrics import f1
from sarcasm_runtime.bundle.calibration import Exit

TAUS = (0.02, 0.1, 0.2, 0.3, 0.4, 0.5)
_LEAST_FLAGGED = 100  # with fewer, a margin is a guess, and no step exits
_LOST_SHARES = (0, 0.001, 0.002, 0.004, 0.006, 0.008, 0.011, 0.015, 0.02, 0.03)
_MACRO_F1_LOST = 0.005  # on any one corpus
_LEAST_MARGIN = 0.25
_ADDED_ALARMS = 0.0015  # of any one corpus's sincere texts, shared among the steps
_WRONG_FLAGS = 0.02  # of the texts that a step flags early, the share that full depth would not


class Recorded(NamedTuple):
    """What one of the cascade's steps said of every text, as `Exit.settles` takes it."""

    cost: float  # the share of the encoder's work that is done once it has run
    margins: np.ndarray
    gamma: np.ndarray
    hinted: np.ndarray


@dataclass(frozen=True)
class Trial:
    """Development texts as the cascade saw them. Margins are log-odds from the threshold."""

    steps: dict[str, Recorded]  # in the order that they run
    final: np.ndarray  # the margins at full depth
    labels: np.ndarray
    sources: np.ndarray


def fit(trial: Trial, recall_kept: float) -> dict[str, Exit]:
    found = (trial.final >= 0) & (trial.labels == 1)
    if found.sum() < _LEAST_FLAGGED:
        return {}
    _, source, sizes = np.unique(trial.sources, return_inverse=True, return_counts=True)
    weights = 1 / sizes[source]
    # A corpus with too few catches to lose one would let a single text set the margin, so those count as one.
    few = (1 - recall_kept) * np.bincount(source, found) < 1
    pool = np.where(few[source], len(sizes), source)
    allowed = (1 - recall_kept) * np.bincount(pool, found)
    choices = [_choices(step, trial, found) for step in trial.steps.values()]
    full = _macro_f1(trial.final >= 0, trial.labels, pool)
    best, least = {}, float(weights.sum())
    for choice in product(*choices):
        waiting, flags, cost = np.ones(len(found), bool), np.zeros(len(found), bool), 0.0
        for (_, settled, flagged), step in zip(choice, trial.steps.values(), strict=True):
            flags |= waiting & flagged
            cost += step.cost * weights[waiting & settled].sum()
            waiting &= ~settled
        cost += weights[waiting].sum()
        flags |= waiting & (trial.final >= 0)
        if (
            cost < least
            and (np.bincount(pool, found & ~flags) <= allowed).all()
            and (full - _macro_f1(flags, trial.labels, pool) <= _MACRO_F1_LOST).all()
        ):
            best, least = {name: c[0] for name, c in zip(trial.steps, choice, strict=True)}, cost
    return best


def _macro_f1(flags: np.ndarray, labels: np.ndarray, source: np.ndarray) -> np.ndarray:
    """For each source."""
    wrong = np.bincount(source, flags != labels)
    right = (np.bincount(source, (flags == label) & (labels == label)) for label in (0, 1))
    return np.asarray(sum(f1(hits, wrong) for hits in right) / 2)


def _choices(step: Recorded, trial: Trial, found: np.ndarray) -> list[tuple[Exit, np.ndarray, np.ndarray]]:
    """Candidate rules for one step, each with the texts that it would settle, and those it would flag."""
    _, margins, gamma, hinted = step
    rules = []
    for tau in TAUS if gamma.min() < 1 else (0.0,):
        above = _above(np.where(gamma >= tau, margins, -np.inf), trial)
        at_risk = np.sort(np.where(Exit(0, None, tau).settles(margins, gamma, hinted), margins, 0)[found])
        limits = {-at_risk[int(share * len(at_risk))] + 0.01 for share in _LOST_SHARES}
        belows = sorted(round(max(float(limit), _LEAST_MARGIN), 3) for limit in limits)
        rules += [Exit(below, above, tau) for below in (None, *belows)]
    settled = [rule.settles(margins, gamma, hinted) for rule in rules]
    return [(rule, texts, texts & (margins >= 0)) for rule, texts in zip(rules, settled, strict=True)]


def _above(margins: np.ndarray, trial: Trial) -> float | None:
    """The least margin from which early flags seldom differ from full depth's, and add few false alarms."""
    order = np.argsort(-margins)
    counts, unflagged = np.arange(1, len(order) + 1), trial.final[order] < 0
    safe = np.cumsum(unflagged) <= _WRONG_FLAGS * counts
    for source in np.unique(trial.sources):
        sincere = ((trial.sources == source) & (trial.labels == 0))[order]
        safe &= np.cumsum(unflagged & sincere) <= _ADDED_ALARMS / len(trial.steps) * sincere.sum()
    usable = margins[order][safe & (counts >= _LEAST_FLAGGED // 2) & (margins[order] >= _LEAST_MARGIN)]
    return round(float(usable[-1]) + 0.001, 3) if len(usable) else None
