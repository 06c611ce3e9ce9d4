"""A small language model's opinion of one passage. Its folder has a bundle's layout."""

import threading
import time
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from sarcasm_runtime import forks
from sarcasm_runtime.bundle.calibration import sigmoid
from sarcasm_runtime.bundle.manifest import MANIFEST, Bundle
from sarcasm_runtime.bundle.settings import NetworkPart, ReasonerPart
from sarcasm_runtime.errors import BundleError
from sarcasm_runtime.execution import sessions
from sarcasm_runtime.neural.encoder import open_tokenizer
from sarcasm_runtime.reasoner import score_reader
from sarcasm_runtime.reasoner.compression import compress
from sarcasm_runtime.reasoner.decoder import Decoder, Turn
from sarcasm_runtime.reasoner.fusion import Fusion
from sarcasm_runtime.reasoner.probe import Probe, pooled
from sarcasm_runtime.reasoner.score_reader import UNDECIDED, Reading
from sarcasm_runtime.verdict import Signal

_FORCED_TOKENS = 10
_REMEMBERED = 512  # so that explaining a text just classified generates nothing


class Thought(NamedTuple):
    reasoning: str
    reading: Reading
    entropy: float
    tokens: int
    probed: float | None  # the probe's log-odds, in a folder that has one

    def reading_of(self, shortened: str) -> Reading:
        """What the compressed reasoning says. Where that is undecided, the whole one's reading stands."""
        reading = score_reader.read(shortened)
        return self.reading if reading.score == UNDECIDED else reading


class Opinion(NamedTuple):
    signal: Signal
    push: float | None = None  # the log-odds that it adds; None when the generation failed


def _failure(**details: object) -> Opinion:
    return Opinion(Signal("reasoner", UNDECIDED, details))


class Reasoner:
    def __init__(self, folder: Bundle, threads: int) -> None:
        path = folder.folder / MANIFEST
        if "reasoner" not in folder.parts:
            raise BundleError(f"{path} lists no reasoner; make one with `sarcasm-export reasoner MODEL`")
        self._settings = folder.part("reasoner", ReasonerPart)
        self._longest = folder.part("gradient", NetworkPart).max_tokens
        try:
            constants: dict[str, Any] = self._settings.fusion
            self.fusion = Fusion(**constants)
            self.probe = Probe(**folder.arrays("probe.npz")) if "probe" in folder.parts else None
            self._tokenizer = open_tokenizer(folder.folder / "reasoner.tokenizer.json")
            self._classifier_tokenizer = open_tokenizer(folder.folder / "gradient.tokenizer.json")
        except (ValueError, TypeError, OSError) as error:
            raise BundleError(f"{path} is damaged: {error!r}") from error
        self._folder = folder
        self._threads = threads
        self.think = lru_cache(_REMEMBERED)(self._think)
        self._start()
        self.load()
        forks.watch(self)

    def _start(self) -> None:
        self._lock = threading.Lock()  # two generations at once would each take twice as long
        self._decoder: Decoder | None = None

    def after_fork(self) -> None:
        forks.abandon((self._decoder, self._gradient))
        self._start()

    def load(self) -> Decoder:
        with self._lock:
            if not self._decoder:
                folder = self._folder.folder
                self._gradient = sessions.cpu_session(folder / "gradient.onnx", 1)
                session = sessions.cpu_session(folder / "reasoner.onnx", self._threads)
                with np.load(folder / "reasoner.prompt.npz", allow_pickle=False) as stored:
                    shared = [stored[f"arr_{number}"].astype(np.float32) for number in range(len(stored))]
                self._decoder = Decoder(session, shared, self._settings.stops)
            return self._decoder

    def opinion(self, text: str) -> Opinion:
        """Never raises for a failed generation: the signal says so."""
        try:
            thought = self.think(text)
            shortened = self.shorten(thought)
        except TimeoutError:
            return _failure(timeout=True, seconds=self._settings.seconds)
        except Exception as error:  # ONNX Runtime's errors have no base class of their own
            return _failure(timeout=False, error=str(error) or repr(error))
        fusion = self.fusion
        after = thought.reading_of(shortened)
        reading = after if fusion.reads_compressed else thought.reading
        push = fusion.push(reading.score, thought.entropy)
        probed = {}
        if thought.probed is not None:
            probed = {"probe": sigmoid(thought.probed), "probe_push": fusion.probe_push(thought.probed)}
            push += probed["probe_push"]
        details = {
            "H": thought.entropy,
            "alpha": fusion.trust(thought.entropy),
            "push": push,
            "reasoning": shortened,
            "budget": fusion.budget(thought.entropy),
            "before_compression": thought.reading.score,
            "after_compression": after.score,
            "read_from": reading.source,
            "tokens": thought.tokens,
            "timeout": False,
            **probed,
        }
        return Opinion(Signal("reasoner", reading.score, details), push)

    def shorten(self, thought: Thought) -> str:
        encoding = self._classifier_tokenizer.encode(thought.reasoning)
        ids = np.array(encoding.ids[: self._longest], np.int64)
        (norms,) = self._gradient.run(["norms"], {"tokens": ids})
        pairs = zip(encoding.offsets, norms.tolist(), strict=False)
        placed = [(end - 1, norm) for (start, end), norm in pairs if start < end]
        return compress(thought.reasoning, placed, self.fusion.budget(thought.entropy))

    def prompt(self, text: str) -> list[int]:
        """What follows the stored prompt. The text is encoded by itself, so it yields no control token."""
        return [*self._tokenizer.encode(text, add_special_tokens=False).ids, *self._settings.answer]

    def features(self, text: str) -> np.ndarray:
        """What the probe reads. Nothing is generated."""
        decoder, prompt = self.load(), self.prompt(text)
        decoder.read(turn := decoder.begin(), prompt)
        return self._pooled(turn, prompt)

    def _pooled(self, turn: Turn, prompt: list[int]) -> np.ndarray:
        return pooled(np.vstack(turn.states)[: len(prompt)], len(prompt) - len(self._settings.answer))

    def _think(self, text: str) -> Thought:
        decoder, spell, prompt = self.load(), self._tokenizer.decode, self.prompt(text)
        with self._lock:
            turn, deadline = decoder.begin(), time.monotonic() + self._settings.seconds
            written, entropy = decoder.generate(
                turn,
                prompt,
                max(1, self._settings.new_tokens),
                deadline,
                lambda ids: score_reader.is_finished(spell(ids)),
            )
            reasoning = spell(written).strip()
            reading = score_reader.read(reasoning)
            if reading.score == UNDECIDED:
                answer, _ = decoder.generate(turn, self._settings.insist, _FORCED_TOKENS, deadline)
                reading, written = (
                    Reading(score_reader.read_forced(spell(answer)), "forced"),
                    written + answer,
                )
        probed = self.probe.log_odds(self._pooled(turn, prompt)) if self.probe else None
        return Thought(reasoning, reading, entropy, len(written), probed)
