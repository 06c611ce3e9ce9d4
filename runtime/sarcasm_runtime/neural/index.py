"""Nearest unit vectors by cosine: hnswlib where it is installed, and an exact search otherwise."""

import importlib.util
import sys
from pathlib import Path
from typing import Protocol

import numpy as np

_SEARCH_WIDTH = 64


class Index(Protocol):
    def add(self, vectors: np.ndarray, keys: list[int]) -> None: ...
    def remove(self, key: int) -> None: ...
    def nearest(self, vector: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Keys and cosines, nearest first; fewer than `count` if the index is that small."""
        ...


def hnsw_reads(path: Path) -> bool:
    # hnswlib opens files through a narrow string, which Windows does not take as UTF-8.
    readable = sys.platform != "win32" or str(path).isascii()
    return readable and importlib.util.find_spec("hnswlib") is not None


class Exact:
    def __init__(self, width: int) -> None:
        self._vectors = np.zeros((0, width), np.float32)
        self._keys = np.zeros(0, np.int64)

    def add(self, vectors: np.ndarray, keys: list[int]) -> None:
        self._vectors = np.concatenate([self._vectors, vectors])
        self._keys = np.concatenate([self._keys, np.array(keys, np.int64)])

    def remove(self, key: int) -> None:
        kept = self._keys != key
        self._vectors, self._keys = self._vectors[kept], self._keys[kept]

    def nearest(self, vector: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        cosines = np.einsum("nd,d->n", self._vectors, vector)
        best = np.arange(len(cosines))
        if len(cosines) > count:
            best = np.argpartition(-cosines, count)[:count]
        best = best[np.argsort(-cosines[best])]
        return self._keys[best], cosines[best]


class Hnsw:
    """Searches may overlap one another, but the caller must keep changes apart from everything."""

    def __init__(self, width: int, path: Path | None = None) -> None:
        """`path` must have passed a checksum: hnswlib crashes on a damaged file."""
        import hnswlib

        self._index = hnswlib.Index("ip", width)
        if path:
            self._index.load_index(str(path))
        else:
            self._index.init_index(16, M=16, ef_construction=128, random_seed=0)
        self._index.set_ef(_SEARCH_WIDTH)
        self._removed = 0

    @property
    def stored(self) -> int:
        """How many vectors a saved file would hold, the removed ones included."""
        return int(self._index.element_count)

    def add(self, vectors: np.ndarray, keys: list[int]) -> None:
        if self.stored + len(keys) > self._index.max_elements:
            self._index.resize_index((self.stored + len(keys)) * 5 // 4)
        # One thread, so that the same vectors always give the same index.
        self._index.add_items(vectors, keys, num_threads=1)

    def remove(self, key: int) -> None:
        self._index.mark_deleted(key)
        self._removed += 1

    def nearest(self, vector: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        count = min(count, self.stored - self._removed)
        if not count:
            return np.zeros(0, np.int64), np.zeros(0, np.float32)
        keys, distances = self._index.knn_query(vector, count, num_threads=1)
        return keys[0], 1 - distances[0]

    def save(self, path: Path) -> None:
        self._index.save_index(str(path))
        # hnswlib reports neither a missing folder nor a full disk.
        if path.stat().st_size != self._index.index_file_size():
            raise OSError(f"{path} was not written whole")


def recall(index: Index, vectors: np.ndarray, queries: list[np.ndarray], count: int) -> float:
    """The share of the true nearest vectors that the index finds."""
    exact = Exact(vectors.shape[1])
    exact.add(vectors.astype(np.float32), list(range(len(vectors))))
    # By cosine and not by key, so that a tie between equal vectors is no miss.
    hits = [index.nearest(q, count)[1] >= exact.nearest(q, count)[1][-1] - 1e-5 for q in queries]
    return float(np.mean(hits))
