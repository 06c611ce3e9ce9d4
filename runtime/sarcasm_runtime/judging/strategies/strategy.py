"""The `neural` strategy, which the others vary: full depth on every passage, and the highest decides."""

from collections.abc import Sequence

from sarcasm_runtime.bundle.calibration import Calibration
from sarcasm_runtime.judging.case import Case, Passage
from sarcasm_runtime.judging.signals import Scorer
from sarcasm_runtime.symbolic.semigraph import Cue
from sarcasm_runtime.verdict import Label, Reason, Stage, Verdict


class Strategy:
    needs: tuple[str, ...] = ("encoder", "head")
    takes_reasoner = False
    reads_whole = True  # where the bundle has a rule for it

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer

    @staticmethod
    def calibrated(calibration: Calibration) -> Calibration:
        """The bundle's constants as they hold for this strategy."""
        return calibration

    @classmethod
    def is_neural(cls) -> bool:
        return "encoder" in cls.needs or "small" in cls.needs

    @property
    def encoders(self) -> list[str]:
        """The encoders that it may run, the cheapest first."""
        return ["encoder"] if "encoder" in self.needs else []

    def decide(self, cases: Sequence[Case]) -> None:
        """Give each case its verdict."""
        self.judge([passage for case in cases for passage in (*case.passages, case.whole) if passage])
        for case, best in zip(cases, self.highest(cases), strict=True):
            if best.stage is Stage.NONE:
                signals = (*case.signals, *best.signals)
                case.verdict = Verdict(Label.UNSURE, 0.5, Stage.NONE, Reason.NO_EVIDENCE, (), signals)
            else:
                case.best, log_odds = best, best.log_odds - case.penalty
                if case.whole:
                    log_odds = self.scorer.whole_text(case, log_odds)
                case.verdict = self.conclude(case, best, log_odds)

    def judge(self, passages: Sequence[Passage]) -> None:
        for batch in self.scorer.batches(passages):
            self.settle(batch)
            for passage in batch:
                if passage.context and passage.log_odds >= passage.threshold_logit:
                    self._doubt_context(passage)

    def _doubt_context(self, passage: Passage) -> None:
        """The encoders carry some of an earlier turn's own tone over to the reply.

        So a flag needs a plain turn, or the reply is judged alone. Under a quotation, which is often a
        complaint that gets a polite answer, it also needs a reply that could be meant either way.
        """
        alone = Passage(passage.text, passage.start, passage.threshold_logit, "", passage.is_whole)
        turn = Passage(
            passage.context[-self.scorer.parts.bundle.max_bytes // 2 :], 0, passage.threshold_logit
        )
        self.settle([turn])
        if turn.log_odds <= 0 and not passage.quotes:
            return
        self.settle([alone])
        if turn.log_odds > 0 or alone.log_odds < self.scorer.calibration.context_floor:
            passage.context, passage.signals, passage.head = "", alone.signals, alone.head
            passage.settle(alone.stage, alone.log_odds)
            passage.passes = alone.passes

    def settle(self, batch: Sequence[Passage]) -> None:
        for passage, log_odds in zip(batch, self.deepest(batch), strict=True):
            passage.settle(Stage.NEURAL, log_odds)

    def deepest(self, batch: Sequence[Passage]) -> list[float]:
        """The log-odds from the best model that this strategy runs."""
        return self.scorer.full_depth(batch)

    def highest(self, cases: Sequence[Case]) -> list[Passage]:
        """The passage that speaks for each case: a settled one, if it has any."""
        return [max(case.passages, key=lambda p: (p.stage is not Stage.NONE, p.log_odds)) for case in cases]

    def conclude(self, case: Case, best: Passage, log_odds: float) -> Verdict:
        return self.scorer.verdict(log_odds, best.stage, case.signals + best.signals)

    def cues(self, passage: Passage) -> list[Cue]:
        """The symbolic evidence that this strategy weighed in a passage that decided."""
        return []

    def choose(self, first: Verdict, second: Verdict) -> int | None:
        """The more sarcastic of two."""
        if Stage.NONE in (first.stage, second.stage) or first.score == second.score:
            return None
        return int(second.score > first.score)
