"""Two witnesses: the encoder's verdict stands only if an independent symbolic one agrees."""

from dataclasses import replace

from sarcasm_runtime.judging.case import Case, Passage
from sarcasm_runtime.judging.strategies.fusion import escalate
from sarcasm_runtime.judging.strategies.strategy import Strategy
from sarcasm_runtime.symbolic.semigraph import Cue
from sarcasm_runtime.verdict import Label, Reason, Stage, Verdict


class Witnesses(Strategy):
    needs = ("encoder", "head", "witness", "polarity")
    takes_reasoner = True

    def conclude(self, case: Case, best: Passage, log_odds: float) -> Verdict:
        second = self.scorer.witness(best)
        verdict = super().conclude(case, best, log_odds)
        if second == verdict.is_sarcastic:
            return verdict
        if self.scorer.parts.reasoner:
            verdict = escalate(self.scorer, case, best, log_odds)
            if verdict.stage is Stage.REASONER:
                return verdict
        reason = Reason.NO_EVIDENCE if second is None else Reason.WITNESSES_DISAGREE
        return replace(verdict, label=Label.UNSURE, reason=reason)

    def cues(self, passage: Passage) -> list[Cue]:
        parts = self.scorer.parts
        extremes = dict.fromkeys(parts.polarity.extremes(passage.words) or ())
        return [*parts.witness.cues(passage.words), *extremes]

    def choose(self, first: Verdict, second: Verdict) -> int | None:
        """Only when both witnesses order the two alike."""
        choice = super().choose(first, second)
        if not (first.stage is second.stage is Stage.NEURAL):
            return choice
        scores = [s.score for v in (first, second) for s in v.signals if s.name == "symbolic_witness"]
        return choice if len(set(scores)) == 2 and scores.index(max(scores)) == choice else None
