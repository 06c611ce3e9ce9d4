"""Judge a text by its sequence of tags alone: TF-IDF over tag n-grams, then boosted stumps."""

import math
import struct
from collections import Counter
from collections.abc import Sequence
from typing import Any


def tag_grams(tags: Sequence[str]) -> list[str]:
    """Unigrams, bigrams, trigrams, and pairs that skip one tag."""
    grams = [
        "→".join(tags[start : start + size]) for size in (1, 2, 3) for start in range(len(tags) - size + 1)
    ]
    return grams + [f"{first}→_→{last}" for first, last in zip(tags, tags[2:], strict=False)]


class Structure:
    def __init__(self, stored: dict[str, Any]) -> None:
        self._idf: dict[str, float] = stored["idf"]
        self._stumps: list[tuple[str, float, float, float]] = stored["stumps"]

    def decision(self, tags: Sequence[str]) -> float:
        """What scikit-learn's `AdaBoostClassifier.decision_function` gives."""
        counts = Counter(gram for gram in tag_grams(tags) if gram in self._idf)
        weights = {gram: count * self._idf[gram] for gram, count in counts.items()}
        norm = math.hypot(*weights.values())
        # scikit-learn's trees compare in single precision.
        values = {
            gram: struct.unpack("f", struct.pack("f", weight / norm))[0] for gram, weight in weights.items()
        }
        return sum(low if values.get(gram, 0.0) <= limit else high for gram, limit, low, high in self._stumps)
