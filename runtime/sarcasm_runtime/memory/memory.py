"""Store corrections, and find the one that is a given text or lies nearest to a given vector."""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sarcasm_runtime import forks
from sarcasm_runtime.errors import StoreError
from sarcasm_runtime.memory.store import Store
from sarcasm_runtime.text.normalise import normalise

if TYPE_CHECKING:
    import numpy as np

    from sarcasm_runtime.memory.index import MemoryIndex, Nearest


class Embedder(NamedTuple):
    model: str  # names the vectors' space; a text stored under another name is embedded again
    width: int
    embed: Callable[[Sequence[str]], np.ndarray]


def _key(text: str) -> bytes:
    # Always by the first normaliser, so that a file outlives its bundle.
    return hashlib.sha256(normalise(text, version=1).casefold().encode()).digest()


class Memory:
    def __init__(self, path: Path, embedder: Embedder | None = None) -> None:
        """Without an embedder, only exact texts are found."""
        self._path = path
        self._embedder = embedder
        self._lock = threading.RLock()
        self._opened: Store | None = Store(path)
        self._index: MemoryIndex | None = None
        forks.watch(self)
        try:
            if index := self._current_index():
                index.save()
        except BaseException:
            self.close()
            raise

    def after_fork(self) -> None:
        forks.abandon(self._opened)  # SQLite connections must not cross a fork
        self._lock = threading.RLock()
        self._opened = self._index = None

    def close(self) -> None:
        with self._lock:
            if self._opened:
                self._opened.close()
            self._opened = self._index = None

    @property
    def _store(self) -> Store:
        self._opened = self._opened or Store(self._path)
        return self._opened

    def _current_index(self, changed_here: bool = False) -> MemoryIndex | None:
        if self._embedder and not self._index:
            from sarcasm_runtime.memory.index import MemoryIndex

            self._index = MemoryIndex(self._store, *self._embedder)
        if self._index:
            self._index.catch_up(changed_here)
        return self._index

    def add(self, corrections: Sequence[tuple[str, bool]]) -> None:
        """All of them, or after an error, none."""
        model: str | None = None
        vectors: Sequence[bytes | None] = [None] * len(corrections)
        if self._embedder:
            from sarcasm_runtime.memory.index import packed

            model = self._embedder.model
            vectors = [packed(vector) for vector in self._embedder.embed([text for text, _ in corrections])]
        rows = [
            (_key(text), text.encode(errors="replace").decode(), label, model, vector)
            for (text, label), vector in zip(corrections, vectors, strict=True)
        ]
        with self._lock:
            self._store.write_all(
                "INSERT INTO corrections (key, text, sarcastic, model, vector) VALUES (?, ?, ?, ?, ?)"
                " ON CONFLICT (key) DO UPDATE SET sarcastic = excluded.sarcastic",
                rows,
            )
            if index := self._current_index(changed_here=True):
                index.save()

    def forget(self, texts: Sequence[str]) -> int:
        """Erase the texts, and the cache that holds their vectors. Returns how many were known."""
        with self._lock, self._store.writing():
            store, erased = self._store, 0
            for text in texts:
                store.query("DELETE FROM corrections WHERE key = ?", _key(text))
                erased += store.value("SELECT changes()")
            if erased:
                store.query("DELETE FROM index_cache")
                try:
                    store.index_path.unlink(missing_ok=True)
                except OSError as error:
                    raise StoreError(f"cannot remove {store.index_path}: {error.strerror}") from error
        return erased

    def label(self, text: str) -> bool | None:
        """Whether this very text was learned as sarcastic, or None if it was not learned."""
        with self._lock:
            label = self._store.value("SELECT sarcastic FROM corrections WHERE key = ?", _key(text))
        return None if label is None else bool(label)

    def corrections(self) -> list[tuple[str, bool]]:
        with self._lock:
            rows = self._store.query("SELECT text, sarcastic FROM corrections ORDER BY id")
        return [(text, bool(sarcastic)) for text, sarcastic in rows]

    def has_vectors(self) -> bool:
        with self._lock:
            index = self._current_index()
            return bool(index and index.last_id)

    def nearest(self, vector: np.ndarray, least: float) -> Nearest | None:
        """The nearest correction, if its cosine is at least `least`."""
        with self._lock:
            index = self._current_index()
            return index.nearest(vector, least) if index else None
