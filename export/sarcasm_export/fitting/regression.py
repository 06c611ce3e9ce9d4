"""Logistic regression in numpy, because `calibrate` and quick training run without scikit-learn."""

from collections.abc import Sequence

import numpy as np


def balanced(labels: np.ndarray, sources: Sequence[str] | np.ndarray) -> np.ndarray:
    """Weights that give each class half, shared equally among the sources that have it."""
    names = np.asarray(sources)
    weights = np.zeros(len(labels))
    for label in (0, 1):
        present, which, sizes = np.unique(names[labels == label], return_inverse=True, return_counts=True)
        weights[labels == label] = len(labels) / 2 / max(len(present), 1) / sizes[which]
    return weights


def log_loss(log_odds: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    return float(weights @ (np.logaddexp(0, log_odds) - labels * log_odds))


def logistic(
    table: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    penalty: float = 1e-3,
    offset: np.ndarray | float = 0.0,
) -> np.ndarray:
    """An intercept and slopes, by Newton's method with an L2 penalty on the slopes."""
    design = np.column_stack([np.ones(len(table)), table]).astype(np.float64)
    ridge = np.r_[1e-6, np.full(design.shape[1] - 1, penalty)]

    def cost(values: np.ndarray) -> float:
        return log_loss(design @ values + offset, labels, weights) + float(ridge @ values**2) / 2

    values = np.zeros(design.shape[1])
    for _ in range(50):
        chance = np.exp(-np.logaddexp(0, -(design @ values + offset)))
        curvature = (design.T * (weights * chance * (1 - chance))) @ design + np.diag(ridge)
        step = np.linalg.solve(curvature, design.T @ (weights * (chance - labels)) + ridge * values)
        while cost(values - step) > cost(values) and np.abs(step).max() > 1e-9:
            step /= 2
        values -= step
        if np.abs(step).max() < 1e-5:
            break
    return values
