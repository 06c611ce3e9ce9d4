"""Dual-signal fusion: a marker adds to the encoder's log-odds, and so does the reasoner when asked."""

from sarcasm_runtime.bundle.calibration import logit
from sarcasm_runtime.errors import BundleError
from sarcasm_runtime.judging.case import Case, Passage
from sarcasm_runtime.judging.signals import Scorer
from sarcasm_runtime.judging.strategies.strategy import Strategy
from sarcasm_runtime.verdict import Stage, Verdict


class Fusion(Strategy):
    takes_reasoner = True

    def __init__(self, scorer: Scorer) -> None:
        super().__init__(scorer)
        if not scorer.parts.reasoner:
            raise BundleError(
                "the fusion strategy needs a reasoner; make one with `sarcasm-export reasoner MODEL "
                "--output DIR`, and pass that folder as `reasoner`"
            )
        self._band = scorer.parts.reasoner.fusion.band

    def conclude(self, case: Case, best: Passage, log_odds: float) -> Verdict:
        """Ask the reasoner when a marker fired, the two witnesses split, or the verdict is close."""
        scorer = self.scorer
        case.marker = scorer.marker(case)
        second = scorer.witness(best) if "witness" in scorer.parts.bundle.parts else None
        margin = log_odds - scorer.calibration.threshold_logit
        if case.marker and case.marker.probability:
            return escalate(scorer, case, best, log_odds + logit(case.marker.probability))
        if second == (margin < 0) or abs(margin) < self._band:
            return escalate(scorer, case, best, log_odds)
        return scorer.verdict(log_odds, best.stage, best.signals)


def escalate(scorer: Scorer, case: Case, best: Passage, log_odds: float) -> Verdict:
    """Add the reasoner's opinion. If its generation fails, the stage stays that of `best`."""
    assert scorer.parts.reasoner
    # The reasoner should see the marker that it may have to take back.
    span = case.marker.span if case.marker else None
    marked = (p for p in case.passages if span and 0 <= span[0] - p.start < len(p.text))
    signal, push = scorer.parts.reasoner.opinion(next(marked, best).text)
    stage = best.stage if push is None else Stage.REASONER
    return scorer.verdict(log_odds + (push or 0), stage, [*case.signals, *best.signals, signal])
