"""Corrections: a learned text gets its label, and its close paraphrases follow."""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sarcasm_runtime import forks
from sarcasm_runtime.bundle.calibration import sigmoid
from sarcasm_runtime.errors import InputError, StoreError
from sarcasm_runtime.judging import witnesses
from sarcasm_runtime.judging.engine import MAX_CHARACTERS, Case, Engine
from sarcasm_runtime.judging.strategies import STRATEGIES
from sarcasm_runtime.judging.witnesses import Passage
from sarcasm_runtime.memory.store import Store
from sarcasm_runtime.text.normalise import Normalised, normalise
from sarcasm_runtime.verdict import Label, Signal, Stage, Verdict

if TYPE_CHECKING:
    import numpy as np

    from sarcasm_runtime.memory.index import MemoryIndex

# A correction moves its text this far past the threshold, in log-odds, and its paraphrases by the
# same amount. A near twin that the model reads very differently therefore keeps its own verdict.
_REACH = 4.0
_LEARNED_AT_ONCE = 512


def _key(text: str) -> bytes:
    return hashlib.sha256(normalise(text).casefold().encode()).digest()


class Memory:
    def __init__(self, path: Path, engine: Engine) -> None:
        self._path = path
        self._engine = engine
        self._model: str | None = None  # without the encoder, only exact texts are recalled
        if "encoder" in engine.strategy.needs:
            bundle = engine.parts.bundle
            engine.parts.require(["topic"], "a memory")
            digests = bundle.checksums["encoder.weights"] + bundle.checksums["topic.npz"]
            self._model = hashlib.sha256(digests.encode()).hexdigest()[:16]
        self._lock = threading.RLock()
        self._opened: Store | None = Store(path)
        self._index: MemoryIndex | None = None
        forks.watch(self)
        if index := self._current_index():
            index.save()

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
        if self._model and not self._index:
            from sarcasm_runtime.memory.index import MemoryIndex

            width = self._engine.parts.encoder.topic_width
            self._index = MemoryIndex(self._store, self._model, width, self._embed)
        if self._index:
            self._index.catch_up(changed_here)
        return self._index

    def learn(self, corrections: Sequence[tuple[str, bool]]) -> None:
        for text, _ in corrections:
            if len(text) > MAX_CHARACTERS or not normalise(text):
                raise InputError(
                    f"a text to learn must have 1 to {MAX_CHARACTERS:,} characters, not all blank"
                )
        rows = []
        for start in range(0, len(corrections), _LEARNED_AT_ONCE):
            texts, labels = zip(*corrections[start : start + _LEARNED_AT_ONCE], strict=True)
            vectors: Sequence[bytes | None] = [None] * len(texts)
            if self._model:
                from sarcasm_runtime.memory.index import packed

                vectors = [packed(vector) for vector in self._embed(texts)]
            rows += [
                (_key(text), text.encode(errors="replace").decode(), label, self._model, vector)
                for text, label, vector in zip(texts, labels, vectors, strict=True)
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

    def recall(self, text: str) -> Verdict | None:
        with self._lock:
            label = self._store.value("SELECT sarcastic FROM corrections WHERE key = ?", _key(text))
        if label is None:
            return None
        signals = (Signal("memory", float(label), {"similarity": 1.0}),)
        return Verdict(
            Label.SARCASTIC if label else Label.SINCERE, float(label), Stage.MEMORY, signals=signals
        )

    def match(self, cases: Sequence[Case]) -> None:
        """Give a verdict to each case that paraphrases a correction."""
        with self._lock:
            index = self._current_index()
        if not (cases and index and index.last_id):
            return
        engine = self._engine
        for case, vector in zip(cases, self._vectors([case.passages for case in cases]), strict=True):
            with self._lock:
                found = index.nearest(vector, engine.parts.calibration.paraphrase)
            if not found:
                continue
            learned, sarcastic, similarity = found
            own, theirs = map(self._unaided, (case.normalised.text, Normalised(learned).text))
            shift = (
                max(0, engine.cut + _REACH - theirs) if sarcastic else min(0, engine.cut - _REACH - theirs)
            )
            signal = Signal("memory", sigmoid(own + shift), {"similarity": similarity})
            verdict = engine.verdict(own + shift, Stage.MEMORY, [signal])
            if verdict.is_sarcastic == sarcastic:
                case.verdict, case.marker = verdict, None

    def _unaided(self, text: str) -> float:
        engine = self._engine
        passages = engine.split(text)
        engine.judge(passages, STRATEGIES["neural"])
        return max(passage.log_odds for passage in passages) - engine.parts.calibration.penalty(len(text))

    def _embed(self, texts: Sequence[str]) -> np.ndarray:
        return self._vectors([self._engine.split(Normalised(text).text) for text in texts], keep=False)

    def _vectors(self, texts: Sequence[Sequence[Passage]], keep: bool = True) -> np.ndarray:
        """Each text's mean topic. A short text may keep its pass, for the strategy to continue."""
        import numpy as np

        parts = self._engine.parts
        sums = np.zeros((len(texts), parts.encoder.topic_width), np.float32)
        owned = [(row, passage) for row, passages in enumerate(texts) for passage in passages]
        for start in range(0, len(owned), self._engine.batch_size):
            batch = owned[start : start + self._engine.batch_size]
            passes = witnesses.encode(parts, [passage for _, passage in batch], 1)
            for (row, passage), item in zip(batch, passes, strict=True):
                sums[row] += parts.encoder.topic(item)
                passage.encoded = item if keep and len(texts[row]) == 1 else None
        return sums / (np.sqrt((sums * sums).sum(1, keepdims=True)) + np.float32(1e-12))
