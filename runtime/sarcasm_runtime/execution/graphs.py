"""Run a bundle's ONNX graphs over texts of different lengths.

On the CPU every text is its own unpadded run. Dynamic int8 takes its scales from the whole input,
so that is what keeps a score independent of the texts around it. On a GPU, texts are padded to a
few lengths and batched.
"""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from sarcasm_runtime import forks
from sarcasm_runtime.bundle.manifest import Bundle
from sarcasm_runtime.bundle.settings import GraphsPart
from sarcasm_runtime.errors import DeviceError
from sarcasm_runtime.execution import sessions
from sarcasm_runtime.execution.devices import BUCKETS, GPU_BATCH, Device

# With fewer texts for each thread, sharing out each text's work is the faster way.
_TEXTS_FOR_A_THREAD = 2
# Giving each thread its own texts takes a second set of sessions, each with its own copy of the weights.
_MOST_COPIED = 16 << 20


class Graphs:
    """The graphs of one part. Each maps token ids or token states to (token values, features)."""

    def __init__(self, bundle: Bundle, part: str, device: Device, threads: int) -> None:
        self.device = device
        self._bundle = bundle
        self._part = part
        self._settings = bundle.part(part, GraphsPart)
        self._threads = threads
        self._spreads = threads > 1 and (bundle.folder / f"{part}.weights").stat().st_size <= _MOST_COPIED
        self._start()
        forks.watch(self)

    def _start(self) -> None:
        self._lock = threading.Lock()
        self._sessions: dict[tuple[int, int], Any] = {}
        self._pool = ThreadPoolExecutor(self._threads, thread_name_prefix="sarcasm-edge")

    def after_fork(self) -> None:
        forks.abandon((self._sessions, self._pool))
        self._start()

    def close(self) -> None:
        self._pool.shutdown()
        self._sessions.clear()

    def run(self, index: int, texts: Sequence[np.ndarray]) -> list[list[np.ndarray]]:
        if self.device.graph == "gpu":
            return self._run_padded(index, texts)
        spread = self._spreads and len(texts) >= _TEXTS_FOR_A_THREAD * self._threads
        session = self.session(index, 1 if spread else self._threads)

        def run_one(text: np.ndarray) -> list[np.ndarray]:
            return [output[0] for output in session.run(None, {"tokens": text[None]})]

        return list((self._pool.map if spread else map)(run_one, texts))

    def session(self, index: int, threads: int = 1) -> Any:
        with self._lock:
            if (index, threads) not in self._sessions:
                self._sessions[index, threads] = self._open(index, threads)
            return self._sessions[index, threads]

    def _open(self, index: int, threads: int) -> Any:
        name = f"{self._part}-{index}.{self.device.graph}.onnx"
        path = self._bundle.folder / name
        if self.device.graph == "cpu":
            return sessions.cpu_session(path, threads)
        reads_ids = index == 0 and self._settings.after is None
        inputs = {"tokens": [] if reads_ids else [self._settings.hidden], "mask": []}
        digest = self._bundle.checksums[f"{self._part}.weights"] + self._bundle.checksums[name]
        return sessions.gpu_session(path, self.device, inputs, self._settings.max_tokens, digest)

    def _run_padded(self, index: int, texts: Sequence[np.ndarray]) -> list[list[np.ndarray]]:
        longest = self._settings.max_tokens
        buckets: dict[int, list[int]] = {}
        for number, text in enumerate(texts):
            length = min(longest, *(size for size in BUCKETS if size >= len(text)))
            buckets.setdefault(length, []).append(number)
        results: list[list[np.ndarray]] = [[] for _ in texts]
        for length, members in buckets.items():
            for start in range(0, len(members), GPU_BATCH):
                batch = members[start : start + GPU_BATCH]
                tokens = np.zeros((len(batch), length, *texts[0].shape[1:]), texts[0].dtype)
                mask = np.zeros((len(batch), length), np.float32)
                for row, number in enumerate(batch):
                    tokens[row, : len(texts[number])] = texts[number]
                    mask[row, : len(texts[number])] = 1
                session = self.session(index)
                try:
                    values, features = session.run(None, {"tokens": tokens, "mask": mask})
                except Exception as error:  # ONNX Runtime's errors have no base class of their own
                    raise DeviceError(
                        f"{self.device.kind} failed to run the {self._part}: {error}"
                    ) from error
                for row, number in enumerate(batch):
                    results[number] = [values[row, : len(texts[number])], features[row]]
        return results
