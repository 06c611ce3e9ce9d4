"""What a text's words say, and what its writer means."""

from collections.abc import Sequence

from sarcasm_runtime.judging.case import Case
from sarcasm_runtime.judging.engine import Engine, Turns
from sarcasm_runtime.judging.signals import Scorer
from sarcasm_runtime.verdict import Sentiment, Stage

CUT = 1 / 3  # at or under its negative a value is negative, and at or over it positive


def class_of(value: float) -> str:
    return "negative" if value <= -CUT else "positive" if value >= CUT else "neutral"


def read(engine: Engine, texts: Sequence[str], contexts: Sequence[Turns] = ()) -> list[Sentiment]:
    """One batch of texts."""
    engine.scorer.sentiment_encoder()  # a bundle without one fails whatever the texts are
    return [_of(engine.scorer, case) for case in engine.decide(texts, contexts, sentiment=True)]


def _of(scorer: Scorer, case: Case) -> Sentiment:
    verdict = case.verdict
    assert verdict
    # A text that the memory recalled has no passages yet; one that cannot be read never has.
    passages = case.passages or (scorer.split(case.normalised.text) if verdict.stage is Stage.MEMORY else [])
    size = sum(len(passage.text) for passage in passages)
    literal = intended = 0.0
    for batch in scorer.batches(passages):
        for passage, (says, means) in zip(batch, scorer.sentiments(batch), strict=True):
            literal += says * len(passage.text) / size
            intended += means * len(passage.text) / size
    literal, intended = (max(-1.0, min(value, 1.0)) for value in (literal, intended))  # rounding
    return Sentiment(literal, intended if verdict.is_sarcastic else literal, verdict)
