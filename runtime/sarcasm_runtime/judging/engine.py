"""From whole texts to verdicts: the checks that come first, and then a strategy."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from sarcasm_runtime.bundle.calibration import Calibration
from sarcasm_runtime.errors import BundleError, InputError, StoreError
from sarcasm_runtime.judging import corrections
from sarcasm_runtime.judging.case import MAX_CHARACTERS, Case, Passage
from sarcasm_runtime.judging.parts import Parts
from sarcasm_runtime.judging.reading import read
from sarcasm_runtime.judging.signals import Scorer
from sarcasm_runtime.judging.strategies import STRATEGIES
from sarcasm_runtime.memory.memory import Memory
from sarcasm_runtime.text.own_words import OwnWords
from sarcasm_runtime.verdict import Label, Reason, Stage, Verdict

BATCH_TEXTS = 256
_CONTEXT_CHARACTERS = 1_000  # the newest; more than an encoder reads
_GREETING = 16  # characters

Turns = str | Sequence[str]  # what a text answers: one string, or several turns, oldest first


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
        verbatim: bool = False,
    ) -> None:
        """`calibration` stands in for the bundle's, and `threshold` for the calibration's."""
        calibration = STRATEGIES[strategy].calibrated(calibration or parts.bundle.calibration)
        self.parts = parts
        self.name = strategy
        self.verbatim = verbatim
        self.calibration = calibration if threshold is None else replace(calibration, threshold=threshold)
        self.scorer = Scorer(parts, self.calibration)
        self.strategy = STRATEGIES[strategy](self.scorer)
        parts.require(self.strategy.needs, f"the {strategy} strategy")
        encoders = self.strategy.encoders
        for part in encoders if parts.device.kind in ("cuda", "tensorrt") else ():
            parts.encoder_of(part)  # a device that does not start should fail now
        self._memory = None
        if memory:
            self._memory = Memory(memory, corrections.embedder(self.scorer, verbatim) if encoders else None)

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
        if encoders := self.strategy.encoders:
            # One text and a batch may run in different sessions.
            for count in (1, self.scorer.batch_size):
                batch = [Passage("Warming up.") for _ in range(count)]
                self.scorer.heads(batch, -1, encoders[0])
                self.strategy.deepest(batch)

    def close(self) -> None:
        """Close the memory file. The parts are closed by whoever opened them."""
        if self._memory:
            self._memory.close()

    def learn(self, pairs: Sequence[tuple[str, bool]]) -> None:
        memory, normalised = self.memory, self.parts.bundle.normalised
        if any(len(text) > MAX_CHARACTERS or not normalised(text).text for text, _ in pairs):
            raise InputError(f"a text to learn must have 1 to {MAX_CHARACTERS:,} characters, not all blank")
        memory.add(pairs)

    def classify(self, texts: Sequence[str], contexts: Sequence[Turns] = ()) -> list[Verdict]:
        batches = (slice(start, start + BATCH_TEXTS) for start in range(0, len(texts), BATCH_TEXTS))
        cases = (case for batch in batches for case in self.decide(texts[batch], contexts[batch]))
        return [case.verdict for case in cases if case.verdict]

    def decide(
        self,
        texts: Sequence[str],
        contexts: Sequence[Turns] = (),
        tags: bool = False,
        sentiment: bool = False,
    ) -> list[Case]:
        """Cases with their verdicts. `tags` and `sentiment` are read from the pass that judges a passage."""
        if any(contexts):
            self.require_context()
        cases = [self._prepare(*pair, tags) for pair in zip_longest(texts, contexts, fillvalue="")]
        for passage in (passage for case in cases for passage in case.passages) if sentiment else ():
            passage.needs_sentiment = True
        if self._memory:
            corrections.follow(
                self._memory, self.strategy, [case for case in cases if not case.verdict], self.verbatim
            )
        self.strategy.decide([case for case in cases if not case.verdict])
        return cases

    @property
    def reads_context(self) -> bool:
        return bool(self.strategy.encoders) and self.parts.bundle.reads_context

    def require_context(self) -> None:
        if not self.strategy.encoders:
            raise InputError(f"the {self.name} strategy cannot read context; use cascade or quick")
        if not self.reads_context:
            raise BundleError(
                f"the bundle {self.parts.bundle.folder} was not trained to read context; leave the context "
                "out, or build one with `sarcasm-export build default`"
            )

    def _prepare(self, source: str, turns: Turns, tags: bool) -> Case:
        """Settle what needs no passage judged; otherwise cut the text into passages."""
        if len(source) > MAX_CHARACTERS:
            return Case(self.parts.bundle.normalised(""), verdict=_unsure(Reason.TOO_LONG))
        own, normalised, words, foreign = read(self.parts, source, self.verbatim)
        case, text = Case(normalised, words, skipped=own.skipped), normalised.text
        if self._memory and (text or own.passes):
            case.verdict = corrections.recall(self._memory, own)
        if not case.verdict and (foreign or not text):
            case.verdict = _unsure(Reason.UNSUPPORTED_LANGUAGE if foreign else Reason.EMPTY)
        if case.verdict:
            return case
        if quotes := bool(not turns and own.quoted and self.reads_context):
            turns = own.quoted
        case.penalty, case.passages = self.calibration.penalty(len(text)), self.scorer.split(text)
        for passage in case.passages:
            passage.needs_tags = tags
            passage.known_words = case.words if len(passage.text) == len(text) else None
        if context := self._context(turns) if turns else "":
            # What answers the earlier turn is the opening, not a greeting before it or the thanks at the end.
            opening = next((p for p in case.passages if len(p.text) > _GREETING), case.passages[0])
            opening.context, opening.quotes = context, quotes
        if len(text) > self.calibration.window and self.calibration.whole and self.strategy.reads_whole:
            start = text[: self.calibration.whole]
            case.whole = Passage(
                start, 0, self.calibration.threshold_logit, context, is_whole=True, quotes=quotes
            )
        return case

    def _context(self, turns: Turns) -> str:
        """The newest of the turns' own words, normalised, on one line."""
        text = ""
        for turn in [turns] if isinstance(turns, str) else reversed(turns):
            text = f"{OwnWords(turn[-MAX_CHARACTERS:], self.verbatim).text.strip()}\n{text}"
            if len(text) >= _CONTEXT_CHARACTERS:
                break
        return self.parts.bundle.normalised(text[-_CONTEXT_CHARACTERS:]).text.replace("\n", " ")


def _unsure(reason: Reason) -> Verdict:
    return Verdict(Label.UNSURE, 0.5, Stage.NONE, reason)
