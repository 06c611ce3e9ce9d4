"""Whether a new bundle beats an old one, on rows that it was not fitted to."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sarcasm_edge.files import Labelled
from sarcasm_export.corpora.example import identity, share
from sarcasm_runtime.text.own_words import OwnWords

FOLDS = 5
_RESAMPLES = 4_000
_LEAST_CHANGED = 6  # with fewer, even verdicts that all moved one way could be chance


class Truth(NamedTuple):
    texts: list[str]
    labels: np.ndarray
    weights: np.ndarray  # how many texts each row stands for

    @classmethod
    def of(cls, rows: Sequence[Labelled]) -> "Truth":
        labels, weights = [row.sarcastic for row in rows], [row.weight for row in rows]
        return cls([row.text for row in rows], np.array(labels, bool), np.array(weights, float))

    def only(self, chosen: np.ndarray) -> "Truth":
        return Truth(
            [self.texts[i] for i in np.flatnonzero(chosen)], self.labels[chosen], self.weights[chosen]
        )

    def folds(self) -> np.ndarray:
        """Each row's fold. The classes are dealt out evenly, and copies of a text stay together."""
        keys = [identity(OwnWords(text).text) for text in self.texts]
        labels = dict(zip(keys, self.labels, strict=True))
        dealt = {key: n % FOLDS for n, key in enumerate(sorted(labels, key=lambda k: (labels[k], share(k))))}
        return np.array([dealt[key] for key in keys])

    def figures(self, flags: np.ndarray) -> dict[str, float]:
        """Those that the rows' classes allow."""
        hit, alarm, miss, quiet = (self.weights @ _cells(self.labels, flags)).tolist()
        found = {}
        if hit + miss:
            found["precision"] = hit / (hit + alarm) if hit else 0.0
            found |= {"recall": hit / (hit + miss), "F1": 2 * hit / (2 * hit + alarm + miss)}
        if alarm + quiet:
            found["false alarms"] = alarm / (alarm + quiet)
        return found | {"accuracy": (hit + quiet) / (hit + alarm + miss + quiet)}


def in_turn(folds: np.ndarray, judge: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Each row's value from when its own fold was held out. `judge` is given that fold's mask."""
    values = np.zeros(len(folds))
    for fold in np.unique(folds):
        values[folds == fold] = judge(folds == fold)
    return values


class Change(NamedTuple):
    """In F1, with the 95% interval of the difference."""

    rows: int
    before: float
    after: float
    low: float
    high: float
    verdict: str

    def sentence(self) -> str:
        return (
            f"{self.verdict} on {self.rows:,} held-out rows. F1 goes from {self.before:.2f} to "
            f"{self.after:.2f}; the change lies between {self.low:+.2f} and {self.high:+.2f} (95% interval)."
        )


def change(truth: Truth, before: np.ndarray, after: np.ndarray) -> Change:
    """A paired bootstrap. Rows that are alike are drawn together, so a large file costs no more."""
    table = np.column_stack([truth.labels, before, after, truth.weights])
    kinds, counts = np.unique(table, axis=0, return_counts=True)
    cells = [kinds[:, 3:] * _cells(kinds[:, 0] > 0, kinds[:, column] > 0) for column in (1, 2)]

    def f1s(drawn: np.ndarray) -> list[float]:
        sums = (drawn @ each for each in cells)
        return [float(2 * hit / (2 * hit + alarm + miss)) if hit else 0.0 for hit, alarm, miss, _ in sums]

    chance, size = np.random.default_rng(0), len(table)
    gains = np.diff([f1s(chance.multinomial(size, counts / size)) for _ in range(_RESAMPLES)])
    low, high = np.quantile(gains, [0.025, 0.975]).tolist()
    is_clear = (before != after).sum() >= _LEAST_CHANGED and (low > 0 or high < 0)
    verdict = ("better" if low > 0 else "worse") if is_clear else "too close to tell"
    old, new = f1s(counts)
    return Change(size, old, new, low, high, verdict)


def _cells(labels: np.ndarray, flags: np.ndarray) -> np.ndarray:
    """Hits, false alarms, misses and the rest."""
    return np.column_stack([labels & flags, ~labels & flags, labels & ~flags, ~labels & ~flags])
