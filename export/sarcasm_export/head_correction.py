"""Fit a linear correction to the last head of a frozen encoder."""

from collections.abc import Sequence

import numpy as np

from sarcasm_export import readings
from sarcasm_export.draft import Draft
from sarcasm_export.fitting.regression import log_loss, logistic
from sarcasm_runtime.bundle.settings import companion
from sarcasm_runtime.judging.parts import Parts

_PENALTIES = (10_000, 2_000, 400, 80, 16)
_COMPONENTS = 256  # the penalty would leave little weight on the rest


class Head:
    """An encoder reads the passages once. Its head can then be fitted to any choice of them."""

    def __init__(
        self, parts: Parts, part: str, texts: Sequence[str], labels: np.ndarray, shares: np.ndarray
    ) -> None:
        """`shares` tells how much of its row each passage is."""
        depths, bundle = parts.encoder_of(part).depths, parts.bundle
        self.readings = read = readings.read(parts, texts, part)
        self._labels, self._shares = labels, shares
        self._name, self._last = companion(part, "head"), len(depths) - 1
        self._arrays = bundle.arrays(f"{self._name}.npz") if self._name in bundle.parts else {}
        scale = f"head{depths[-1]}" if part == "encoder" else part
        intercept, self._slope = bundle.calibration.scales.get(scale, (0.0, 1.0))
        self._before = intercept + self._slope * (
            read.logits[:, -1] if self._arrays else np.zeros(len(texts))
        )
        table = np.hstack([read.features, read.late]).astype(np.float64)
        self._centre, spread = table.mean(0), table.std(0) + 1e-3
        table = (table - self._centre) / spread
        axes = np.linalg.eigh(table.T @ table)[1][:, -min(_COMPONENTS, len(table)) :]
        self._table, self._axes = table @ axes, axes / spread[:, None]

    def fit(self, draft: Draft, chosen: np.ndarray, trials: Sequence[np.ndarray], prior: float) -> None:
        """Put the head that fits the chosen passages in the draft.

        Each of `trials` is held out in turn to choose the penalty. `prior` is the log-odds of sarcasm among
        the user's texts, which a score leaves out. Sampling weights enter only there: picking rows by
        their score does not bias the chance of a label given a text, and would-be false alarms, whose
        weights are the smallest, have the most to teach.
        """
        table, labels, shares, offset = self._table, self._labels, self._shares, self._before + prior

        def solve(rows: np.ndarray, penalty: float) -> np.ndarray:
            return logistic(table[rows], labels[rows], shares[rows], penalty, offset[rows])

        def loss(held: np.ndarray, penalty: float) -> float:
            values = solve(chosen & ~held, penalty)
            return log_loss(offset[held] + values[0] + table[held] @ values[1:], labels[held], shares[held])

        penalty = min(_PENALTIES, key=lambda penalty: sum(loss(held, penalty) for held in trials))
        values = solve(chosen, penalty) / self._slope  # the head's scale will multiply it again
        slopes, width = self._axes @ values[1:], self.readings.features.shape[1]
        changes = {
            "weight": slopes[None, :width],
            "states": slopes[width:],
            "bias": values[:1] - self._centre @ slopes,
        }
        arrays = dict(self._arrays)
        for kind, change in changes.items():
            arrays[f"{kind}{self._last}"] = (arrays.get(f"{kind}{self._last}", 0) + change).astype(np.float32)
        draft.add_arrays(self._name, arrays)
