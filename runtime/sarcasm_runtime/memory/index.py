"""The vectors of a store's corrections, kept in step with it, and their cache on disk."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from sarcasm_runtime.bundle.manifest import checksum
from sarcasm_runtime.errors import StoreError
from sarcasm_runtime.memory.store import Store
from sarcasm_runtime.neural.index import Exact, Hnsw, Index, hnsw_reads

_PAGE = 4096
_WORTH_CACHING = 2000  # rows; fewer are indexed faster than a file is checked


class Nearest(NamedTuple):
    text: str
    sarcastic: bool
    similarity: float


class MemoryIndex:
    """Not thread-safe: its owner holds a lock."""

    def __init__(
        self, store: Store, model: str, width: int, embed: Callable[[Sequence[str]], np.ndarray]
    ) -> None:
        self._store = store
        self._model = model
        self._width = width
        self._embed = embed
        self._path = store.index_path
        self._version: int | None = None
        self.last_id = self._uncached = 0
        self._index: Index = (self._cached(width) or Hnsw(width)) if hnsw_reads(self._path) else Exact(width)

    def _cached(self, width: int) -> Hnsw | None:
        for model, last_id, digest in self._store.query("SELECT * FROM index_cache"):
            with suppress(OSError, RuntimeError):
                if model == self._model and checksum(self._path) == digest:
                    index, self.last_id = Hnsw(width, self._path), last_id
                    return index
        return None

    def catch_up(self, changed_here: bool = False) -> None:
        """Take in the rows added since the last call, embedding those of another model again."""
        version = self._store.value("PRAGMA data_version")  # moves when another connection writes
        if version == self._version and not changed_here:
            return
        select = "SELECT id, text, model, vector FROM corrections WHERE id > ? ORDER BY id LIMIT ?"
        while rows := self._store.query(select, self.last_id, _PAGE):
            vectors = {key: vector for key, _, _, vector in rows}
            if stale := {key: text for key, text, model, _ in rows if model != self._model}:
                fresh = dict(zip(stale, map(packed, self._embed(list(stale.values()))), strict=True))
                vectors |= fresh
                with suppress(StoreError):  # a read-only file still works, and is embedded each time
                    self._store.write_all(
                        "UPDATE corrections SET model = ?, vector = ? WHERE id = ?",
                        ((self._model, vector, key) for key, vector in fresh.items()),
                    )
            table = np.array([self._unpacked(vectors[key], text) for key, text, _, _ in rows], np.float32)
            self._index.add(table, list(vectors))
            self.last_id = rows[-1][0]
            self._uncached += len(rows)
        self._version = version

    def _unpacked(self, stored: object, text: str) -> np.ndarray:
        if isinstance(stored, bytes) and len(stored) == 2 * self._width:
            vector = np.frombuffer(stored, "<f2")
            if np.abs(vector).max() <= 1:  # a unit vector, and no NaN
                return vector
        raise StoreError(
            f"the memory file {self._store.path} holds a damaged vector for {text[:80]!r}; "
            "erase that text with `sarcasm forget`, and learn it again"
        )

    def nearest(self, vector: np.ndarray, least: float) -> Nearest | None:
        while True:
            keys, cosines = self._index.nearest(vector, 1)
            if not len(keys) or cosines[0] < least:
                return None
            key = int(keys[0])
            for text, label in self._store.query("SELECT text, sarcastic FROM corrections WHERE id = ?", key):
                return Nearest(text, bool(label), float(cosines[0]))
            self._index.remove(key)  # forgotten since it was indexed

    def save(self) -> None:
        """Write the cache if that would spare the next reader real work. Failure costs only time."""
        if not isinstance(self._index, Hnsw) or self._uncached < _WORTH_CACHING:
            return
        partial = self._path.with_name(f"{self._path.name}.partial")
        # Inside a transaction, so that no `forget` can come between the count and the file.
        with suppress(OSError, StoreError), self._store.writing():
            try:
                count = self._store.value("SELECT count(*) FROM corrections WHERE id <= ?", self.last_id)
                if count == self._index.stored:  # or else it holds a forgotten text's vector
                    self._index.save(partial)
                    os.replace(partial, self._path)
                    self._store.query("DELETE FROM index_cache")
                    entry = self._model, self.last_id, checksum(self._path)
                    self._store.query("INSERT INTO index_cache VALUES (?, ?, ?)", *entry)
                    self._uncached = 0
            finally:
                partial.unlink(missing_ok=True)


def packed(vector: np.ndarray) -> bytes:
    return vector.astype("<f2").tobytes()
