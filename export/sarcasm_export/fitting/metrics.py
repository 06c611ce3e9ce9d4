"""F1, for the fitting steps and the benchmark alike."""

from typing import Any

import numpy as np


def f1(hits: Any, errors: Any) -> Any:
    """From counts, or arrays of them. `errors` are false alarms and misses together. Nothing scores 0."""
    return 2 * hits / np.maximum(2 * hits + errors, 1)


def f1_of(labels: np.ndarray, flags: np.ndarray) -> float:
    return float(f1((flags & (labels == 1)).sum(), (flags != labels).sum()))
