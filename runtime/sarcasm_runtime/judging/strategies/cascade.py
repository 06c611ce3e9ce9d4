"""The confidence cascade: markers, then steps that each settle what they are sure of."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

from sarcasm_runtime.bundle.calibration import Calibration, Exit
from sarcasm_runtime.bundle.settings import EncoderPart
from sarcasm_runtime.judging.case import Case, Passage, unsettled
from sarcasm_runtime.judging.strategies.strategy import Strategy
from sarcasm_runtime.symbolic.semigraph import Cue
from sarcasm_runtime.text.passages import core
from sarcasm_runtime.verdict import Label, Stage, Verdict

_NEVER = Exit()


class Estimate(NamedTuple):
    """A step's answer for one passage, with what `Exit.settles` weighs beside it."""

    log_odds: float
    gamma: float = 1.0
    hinted: bool = False


class Step(NamedTuple):
    name: str  # its key among the manifest's exits
    scale: str  # the scale that gives its log-odds
    stage: Stage
    cost: float  # the share of the encoder's work that is done once it has run
    run: Callable[[Sequence[Passage]], list[Estimate]]


class Symbolic(Strategy):
    """The cascade's start alone: an author's marker, or else the semigraph however unsure."""

    needs: tuple[str, ...] = ("semigraph",)
    reads_whole = False

    def decide(self, cases: Sequence[Case]) -> None:
        for case in cases:
            prior = self.scorer.marker(case)
            if prior and prior.span:
                case.marker = prior
                # The author's word holds at any threshold, and a flagged text never scores below it.
                score = max(prior.probability, self.scorer.calibration.threshold)
                case.verdict = Verdict(Label.SARCASTIC, score, Stage.SYMBOLIC, signals=tuple(case.signals))
        super().decide([case for case in cases if not case.verdict])

    def settle(self, batch: Sequence[Passage]) -> None:
        for passage in batch:
            log_odds, tally = self.scorer.semigraph(passage)
            if any(tally):
                passage.settle(Stage.SYMBOLIC, log_odds)

    def cues(self, passage: Passage) -> list[Cue]:
        decided = passage.stage is Stage.SYMBOLIC
        return list(self.scorer.parts.semigraph.cues(passage.words)) if decided else []


class Cascade(Symbolic):
    needs: tuple[str, ...] = ("encoder", "head", "semigraph")
    reads_whole = True

    @property
    def encoders(self) -> list[str]:
        return [part for part in ("small", "encoder") if part in self.scorer.parts.bundle.parts]

    @cached_property
    def steps(self) -> list[Step]:
        """What may settle a passage before the deepest model, in order. Calibration runs this list too.

        After the semigraph comes the small encoder or, in a bundle without one, the main encoder's exits.
        """
        bundle = self.scorer.parts.bundle
        first = Step("semigraph", "semigraph", Stage.SYMBOLIC, 0.0, self._semigraph)
        if "small" in bundle.parts:
            (share,) = bundle.part("small", EncoderPart).shares or [0.2]
            return [first, Step("small", "exit_small", Stage.NEURAL, share, self._small)]
        encoder = bundle.part("encoder", EncoderPart)
        shares = encoder.shares or [depth / encoder.depths[-1] for depth in encoder.depths]
        exits = (
            Step(f"head{depth}", f"exit{depth}", Stage.NEURAL, shares[i], partial(self._early_exit, i, depth))
            for i, depth in enumerate(encoder.depths[:-1])
        )
        return [first, *exits]

    def _semigraph(self, batch: Sequence[Passage]) -> list[Estimate]:
        """It cannot see an earlier turn, and its sums grow with length, so it is never sure of those."""
        found = zip(batch, map(self.scorer.semigraph, batch), strict=True)
        return [
            Estimate(log_odds, -1.0 if passage.context or passage.is_whole else tally.gamma, passage.hinted)
            for passage, (log_odds, tally) in found
        ]

    def _small(self, batch: Sequence[Passage]) -> list[Estimate]:
        self.scorer.heads(batch, -1, "small")
        return [Estimate(self.scorer.scaled(p, "exit_small", "small", "semigraph")) for p in batch]

    def _early_exit(self, index: int, depth: int, batch: Sequence[Passage]) -> list[Estimate]:
        self.scorer.heads(batch, index)
        return [Estimate(self.scorer.scaled(p, f"exit{depth}", f"head{depth}", "semigraph")) for p in batch]

    def settle(self, batch: Sequence[Passage]) -> None:
        for step in self.steps:
            rule = self.scorer.calibration.exits.get(step.name, _NEVER)
            for passage, (log_odds, gamma, hinted) in zip(batch, step.run(batch), strict=True):
                if rule.settles(log_odds - passage.threshold_logit, gamma, hinted):
                    passage.settle(step.stage, log_odds)
            if not (batch := unsettled(batch)):
                return
        Strategy.settle(self, batch)

    def highest(self, cases: Sequence[Case]) -> list[Passage]:
        """Plain sentences dilute a sarcastic one, so a near miss is read again without them."""
        if self.scorer.calibration.whole:
            return super().highest(cases)
        cores = [self._cores(case) for case in cases]
        self.judge([passage for found in cores for passage in found])
        pairs = zip(cases, cores, strict=True)
        return [max(case.passages + found, key=lambda p: p.log_odds) for case, found in pairs]

    def _cores(self, case: Case) -> list[Passage]:
        near = [passage for passage in case.passages if passage.log_odds > 0]
        if any(passage.log_odds >= passage.threshold_logit for passage in near):
            return []
        text = case.normalised.text
        spans = filter(None, (core(text, p.start, p.start + len(p.text), self._weigh) for p in near))
        return [Passage(text[a:b], a, near[0].threshold_logit, near[0].context) for a, b in spans]

    def _weigh(self, sentence: str) -> float:
        return self.scorer.semigraph(Passage(sentence))[0]


class Quick(Cascade):
    """The cascade without its last step: the small encoder decides, at a threshold of its own."""

    needs = ("small", "semigraph")

    @staticmethod
    def calibrated(calibration: Calibration) -> Calibration:
        return replace(calibration, threshold=calibration.quick_threshold, exits=calibration.quick_exits)

    @property
    def encoders(self) -> list[str]:
        return ["small"]

    @cached_property
    def steps(self) -> list[Step]:
        return super().steps[:1]

    def deepest(self, batch: Sequence[Passage]) -> list[float]:
        return self.scorer.heads(batch, -1, "small")
