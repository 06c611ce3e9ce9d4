"""What a text's words say, and what its writer means."""

from collections.abc import Sequence
from operator import mul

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
    found = [pair for batch in scorer.batches(passages) for pair in scorer.sentiments(batch)]
    sizes = [len(passage.text) for passage in passages]
    literal, intended = (_overall([pair[side] for pair in found], sizes) for side in (0, 1))
    # The words of a sincere text say what its writer means, and that is the better trained reading.
    return Sentiment(literal if verdict.is_sarcastic else intended, intended, verdict)


def _overall(values: Sequence[float], sizes: Sequence[int]) -> float:
    """A passage counts by its length and its strength, so that plain facts do not dilute an opinion."""
    weights = [size * abs(value) for value, size in zip(values, sizes, strict=True)]
    mean = sum(map(mul, values, weights)) / (sum(weights) or 1)
    return max(-1.0, min(mean, 1.0))  # rounding
