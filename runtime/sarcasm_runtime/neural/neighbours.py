"""The neighbours: is a text nearer to sarcastic training texts, or to sincere ones?"""

import numpy as np

from sarcasm_runtime.bundle.manifest import Bundle
from sarcasm_runtime.bundle.settings import NeighboursPart
from sarcasm_runtime.neural.encoder import project
from sarcasm_runtime.neural.index import Exact, Hnsw, Index, hnsw_reads

CLASSES = ("sincere", "sarcastic")


def joined(topic: np.ndarray, features: np.ndarray, stored: dict[str, np.ndarray]) -> np.ndarray:
    """What a text is about, beside how the head reads it, as one unit vector."""
    stance = project(features, stored["centre"], stored["matrix"])
    return np.concatenate([topic, stance]) * np.float32(0.5**0.5)


class Neighbours:
    def __init__(self, bundle: Bundle) -> None:
        self.k = bundle.part("neighbours", NeighboursPart).k
        self._stored = bundle.arrays("neighbours.npz")
        self.indexes: list[Index] = []
        for name in CLASSES:
            vectors = self._stored.pop(name)
            file = f"neighbours-{name}.hnsw"
            if file in bundle.checksums and hnsw_reads(bundle.folder):
                self.indexes.append(Hnsw(vectors.shape[1], bundle.folder / file))
            else:
                self.indexes.append(Exact(vectors.shape[1]))
                self.indexes[-1].add(vectors.astype(np.float32), list(range(len(vectors))))

    def vector(self, topic: np.ndarray, features: np.ndarray) -> np.ndarray:
        return joined(topic, features, self._stored)

    def similarities(self, topic: np.ndarray, features: np.ndarray) -> list[float]:
        """The mean cosine of the k nearest texts in each of `CLASSES`."""
        vector = self.vector(topic, features)
        return [float(index.nearest(vector, self.k)[1].mean()) for index in self.indexes]
