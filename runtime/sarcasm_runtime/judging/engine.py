"""From whole texts to verdicts: the checks before a strategy, and the sum of its passages."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from sarcasm_runtime.bundle.calibration import logit, sigmoid
from sarcasm_runtime.execution.devices import GPU_BATCH
from sarcasm_runtime.judging import witnesses
from sarcasm_runtime.judging.parts import Parts
from sarcasm_runtime.judging.strategies import Strategy
from sarcasm_runtime.judging.witnesses import Passage
from sarcasm_runtime.text.normalise import Normalised
from sarcasm_runtime.text.passages import byte_limit, core, passages
from sarcasm_runtime.text.words import words
from sarcasm_runtime.verdict import Label, Reason, Signal, Stage, Verdict

if TYPE_CHECKING:
    from sarcasm_runtime.memory.corrections import Memory
    from sarcasm_runtime.reasoner.reasoner import Reasoner

MAX_CHARACTERS = 100_000
_PASSAGES_FOR_A_THREAD = 10


class Case:
    """One text on its way to a verdict."""

    def __init__(self, normalised: Normalised) -> None:
        self.normalised = normalised
        self.passages: list[Passage] = []
        self.cores: list[Passage] = []  # parts of the passages that fell just short
        self.best: Passage | None = None  # the passage that decided
        self.marker: tuple[int, int] | None = None  # where an author's strong marker stands
        self.prior = 0.0  # the marker prior's probability, if any marker fired
        self.penalty = 0.0
        self.signals: list[Signal] = []
        self.verdict: Verdict | None = None


def _unsure(reason: Reason) -> Verdict:
    return Verdict(Label.UNSURE, 0.5, Stage.NONE, reason)


class Engine:
    def __init__(self, parts: Parts, strategy: Strategy, threshold: float) -> None:
        self.parts = parts
        self.strategy = strategy
        self.threshold = threshold
        self.cut = logit(threshold)
        self.memory: Memory | None = None
        self.reasoner: Reasoner | None = None
        # Bounds the token states held in memory. Only a GPU gains from a large batch.
        self.batch_size = _PASSAGES_FOR_A_THREAD * parts.threads if parts.device.kind == "cpu" else GPU_BATCH
        self._max_bytes = byte_limit(parts.bundle.parts)

    def classify(self, texts: Sequence[str]) -> list[Verdict]:
        return [case.verdict for case in self.hear(texts) if case.verdict]

    def hear(self, texts: Sequence[str]) -> list[Case]:
        """Cases with their verdicts."""
        cases = [self._admit(text) for text in texts]
        if self.memory:
            self.memory.match([case for case in cases if case.passages])
        waiting = [case for case in cases if not case.verdict]
        self.judge([passage for case in waiting for passage in case.passages])
        if self.strategy.looks_again:
            self.judge([passage for case in waiting for passage in self._cores(case)])
        for case in cases:
            case.verdict = case.verdict or self._conclude(case)
        return cases

    def judge(self, waiting: Sequence[Passage], strategy: Strategy | None = None) -> None:
        for start in range(0, len(waiting), self.batch_size):
            batch = waiting[start : start + self.batch_size]
            (strategy or self.strategy).judge(self.parts, batch)
            for passage in batch:
                passage.encoded = None

    def split(self, text: str, cut: float = 0.0) -> list[Passage]:
        """A normalised text's distinct passages."""
        found: dict[str, Passage] = {}
        for start, end in passages(text, self._max_bytes):
            if text[start:end] not in found:
                found[text[start:end]] = Passage(text[start:end], start, cut)
        return list(found.values())

    def verdict(self, log_odds: float, stage: Stage, signals: Sequence[Signal]) -> Verdict:
        score = sigmoid(log_odds)
        label = Label.SARCASTIC if score >= self.threshold else Label.SINCERE
        return Verdict(label, score, stage, None, (), tuple(signals))

    def _admit(self, source: str) -> Case:
        """Settle what needs no passage judged; otherwise cut the text into passages."""
        too_long = len(source) > MAX_CHARACTERS
        case = Case(Normalised("" if too_long else source))
        text = case.normalised.text
        if not text:
            case.verdict = _unsure(Reason.TOO_LONG if too_long else Reason.EMPTY)
            return case
        if self.memory and (verdict := self.memory.recall(text)):
            case.verdict = verdict
            return case
        parts, tokens = self.parts, words(text)
        if parts.language and not parts.language.accepts(text, tokens):
            case.verdict = _unsure(Reason.UNSUPPORTED_LANGUAGE)
            return case
        case.penalty = parts.calibration.penalty(len(text))
        case.passages = self.split(text, self.cut + case.penalty)
        if len(case.passages[0].text) == len(text):
            case.passages[0].words = tokens
        if self.strategy.markers and parts.markers and (prior := parts.markers.prior(text, tokens)):
            case.signals.append(Signal("marker", prior.probability, {"strong": bool(prior.span)}))
            if self.strategy.fused:
                case.marker, case.prior = prior.span, prior.probability
            elif prior.span and prior.probability >= self.threshold:
                case.marker = prior.span
                case.verdict = self.verdict(logit(prior.probability), Stage.SYMBOLIC, case.signals)
            for passage in case.passages:
                passage.hinted = prior.hints_at_sarcasm
        return case

    def _cores(self, case: Case) -> list[Passage]:
        """Plain sentences dilute a sarcastic one, so a near miss is read again without them."""
        near = [passage for passage in case.passages if passage.log_odds > 0]
        if any(passage.log_odds >= passage.cut for passage in near):
            return []
        text = case.normalised.text
        for passage in near:
            if span := core(text, passage.start, passage.start + len(passage.text), self._weigh):
                case.cores.append(Passage(text[span[0] : span[1]], span[0], passage.cut))
        return case.cores

    def _weigh(self, sentence: str) -> float:
        return witnesses.semigraph(self.parts, Passage(sentence))[0]

    def _conclude(self, case: Case) -> Verdict:
        judged = [passage for passage in case.passages + case.cores if passage.stage is not Stage.NONE]
        if not judged:
            signals = (*case.signals, *case.passages[0].signals)
            return replace(_unsure(Reason.NO_EVIDENCE), signals=signals)
        best = case.best = max(judged, key=lambda passage: passage.log_odds)
        log_odds = best.log_odds - case.penalty
        if self.strategy.fused:
            return self._fuse(case, best, log_odds)
        second = self._second(best) if self.strategy.seconded else None
        verdict = self.verdict(log_odds, best.stage, case.signals + best.signals)
        if not self.strategy.seconded or second == verdict.is_sarcastic:
            return verdict
        if self.reasoner and (verdict := self._escalate(case, best, log_odds)).stage is Stage.REASONER:
            return verdict
        reason = Reason.NO_EVIDENCE if second is None else Reason.WITNESSES_DISAGREE
        return replace(verdict, label=Label.UNSURE, reason=reason)

    def _second(self, passage: Passage) -> bool | None:
        """Whether the independent witness finds the passage sarcastic. None is silence."""
        log_odds = witnesses.independent(self.parts, passage)
        return None if log_odds is None else log_odds >= self.parts.calibration.witness_cut

    def _fuse(self, case: Case, best: Passage, log_odds: float) -> Verdict:
        """Ask the reasoner when a marker fired, the witnesses split, or the verdict is close."""
        assert self.reasoner
        second = self._second(best) if "witness" in self.parts.bundle.parts else None
        split = second is not None and second != (log_odds >= self.cut)
        if case.prior or split or abs(log_odds - self.cut) < self.reasoner.fusion.band:
            return self._escalate(case, best, log_odds + (logit(case.prior) if case.prior else 0))
        return self.verdict(log_odds, best.stage, best.signals)

    def _escalate(self, case: Case, best: Passage, log_odds: float) -> Verdict:
        assert self.reasoner
        # The reasoner should see the marker that it may have to take back.
        marked = (p for p in case.passages if case.marker and 0 <= case.marker[0] - p.start < len(p.text))
        opinion = self.reasoner.opinion(next(marked, best).text)
        stage = Stage.REASONER if "push" in opinion.details else best.stage
        signals = [*case.signals, *best.signals, opinion]
        return self.verdict(log_odds + opinion.details.get("push", 0), stage, signals)

    def choose(self, first: Verdict, second: Verdict) -> int | None:
        """The more sarcastic of two. With a second witness, only when both order them alike."""
        if Stage.NONE in (first.stage, second.stage):
            return None
        leads = [second.score - first.score]
        if self.strategy.seconded and first.stage is second.stage is Stage.NEURAL:
            one, two = ([s.score for s in v.signals if s.name == "symbolic_witness"] for v in (first, second))
            leads.append(two[0] - one[0] if one and two else 0)
        return 1 if min(leads) > 0 else 0 if max(leads) < 0 else None
