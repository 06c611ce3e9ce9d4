"""Structure tagging: the order of a passage's tags decides, or without tags, the encoder's head."""

from collections.abc import Sequence

from sarcasm_runtime.judging.case import Passage, unsettled
from sarcasm_runtime.judging.strategies.strategy import Strategy
from sarcasm_runtime.verdict import Stage


class Structure(Strategy):
    needs = ("encoder", "head", "tagger", "structure")
    reads_whole = False

    def settle(self, batch: Sequence[Passage]) -> None:
        for passage, log_odds in zip(batch, self.scorer.structure(batch), strict=True):
            if log_odds is not None:
                passage.settle(Stage.STRUCTURE, log_odds)
        untagged = unsettled(batch)
        for passage, log_odds in zip(untagged, self.scorer.heads(untagged, -1), strict=True):
            passage.settle(Stage.NEURAL, log_odds)
