"""From whole texts to verdicts: the checks that come first, and then a strategy."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sarcasm_runtime.bundle.calibration import Calibration
from sarcasm_runtime.errors import InputError, StoreError
from sarcasm_runtime.judging import corrections
from sarcasm_runtime.judging.case import MAX_CHARACTERS, Case
from sarcasm_runtime.judging.parts import Parts
from sarcasm_runtime.judging.signals import Scorer
from sarcasm_runtime.judging.strategies import STRATEGIES
from sarcasm_runtime.memory.memory import Memory
from sarcasm_runtime.text.words import words
from sarcasm_runtime.verdict import Label, Reason, Stage, Verdict

BATCH_TEXTS = 256


class Engine:
    """Engines may share one `Parts`, and then cost nothing to build."""

    def __init__(
        self,
        parts: Parts,
        strategy: str,
        *,
        calibration: Calibration | None = None,
        threshold: float | None = None,
        memory: Path | None = None,
    ) -> None:
        """`calibration` stands in for the bundle's, and `threshold` for the calibration's."""
        calibration = calibration or parts.bundle.calibration
        self.parts = parts
        self.name = strategy
        self.calibration = calibration if threshold is None else replace(calibration, threshold=threshold)
        self.scorer = Scorer(parts, self.calibration)
        self.strategy = STRATEGIES[strategy](self.scorer)
        parts.require(self.strategy.needs, f"the {strategy} strategy")
        self.has_encoder = "encoder" in self.strategy.needs
        if self.has_encoder and parts.device.kind in ("cuda", "tensorrt"):
            _ = parts.encoder  # a device that does not start should fail now
        self._memory = None
        if memory:
            self._memory = Memory(memory, corrections.embedder(self.scorer) if self.has_encoder else None)

    @property
    def threshold(self) -> float:
        return self.calibration.threshold

    @property
    def memory(self) -> Memory:
        if not self._memory:
            raise StoreError("learn and forget need a memory file: Detector(memory=PATH)")
        return self._memory

    def warmup(self) -> None:
        self.classify(["Warming up."])
        if self.has_encoder:
            self.scorer.full_depth(self.scorer.split("Warming up."))

    def close(self) -> None:
        """Close the memory file. The parts are closed by whoever opened them."""
        if self._memory:
            self._memory.close()

    def learn(self, pairs: Sequence[tuple[str, bool]]) -> None:
        memory, normalised = self.memory, self.parts.bundle.normalised
        if any(len(text) > MAX_CHARACTERS or not normalised(text).text for text, _ in pairs):
            raise InputError(f"a text to learn must have 1 to {MAX_CHARACTERS:,} characters, not all blank")
        memory.add(pairs)

    def classify(self, texts: Sequence[str]) -> list[Verdict]:
        batches = (texts[start : start + BATCH_TEXTS] for start in range(0, len(texts), BATCH_TEXTS))
        return [case.verdict for batch in batches for case in self.decide(batch) if case.verdict]

    def decide(self, texts: Sequence[str], tags: bool = False) -> list[Case]:
        """Cases with their verdicts. With `tags`, a passage that is judged is tagged from the same pass."""
        cases = [self._prepare(text, tags) for text in texts]
        if self._memory:
            corrections.follow(self._memory, self.scorer, [case for case in cases if not case.verdict])
        self.strategy.decide([case for case in cases if not case.verdict])
        return cases

    def _prepare(self, source: str, tags: bool) -> Case:
        """Settle what needs no passage judged; otherwise cut the text into passages."""
        too_long = len(source) > MAX_CHARACTERS
        case = Case(self.parts.bundle.normalised("" if too_long else source))
        if not (text := case.normalised.text):
            case.verdict = _unsure(Reason.TOO_LONG if too_long else Reason.EMPTY)
        elif self._memory:
            case.verdict = corrections.recall(self._memory, source)
        if case.verdict:
            return case
        case.words = words(text)
        if self.parts.language and not self.parts.language.accepts(text, case.words):
            case.verdict = _unsure(Reason.UNSUPPORTED_LANGUAGE)
            return case
        case.penalty, case.passages = self.calibration.penalty(len(text)), self.scorer.split(text)
        for passage in case.passages:
            passage.needs_tags = tags
            passage.known_words = case.words if len(passage.text) == len(text) else None
        return case


def _unsure(reason: Reason) -> Verdict:
    return Verdict(Label.UNSURE, 0.5, Stage.NONE, reason)
