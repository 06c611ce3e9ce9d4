"""A passage under judgement, and the witnesses that can be asked about it.

Each witness records its signal on the passage and returns calibrated log-odds of sarcasm.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sarcasm_runtime.bundle.calibration import sigmoid
from sarcasm_runtime.judging.parts import Parts
from sarcasm_runtime.symbolic.semigraph import Tally
from sarcasm_runtime.text.words import words
from sarcasm_runtime.verdict import Signal, Stage

if TYPE_CHECKING:
    from sarcasm_runtime.neural.encoder import Pass
    from sarcasm_runtime.neural.tagger import Span


class Passage:
    __slots__ = (
        "_words",
        "cut",
        "encoded",
        "hinted",
        "log_odds",
        "signals",
        "stage",
        "start",
        "text",
    )

    def __init__(self, text: str, start: int = 0, cut: float = 0.0) -> None:
        self.text = text.replace("\n", " ")
        self.start = start
        self.cut = cut  # the log-odds at which this passage makes its text sarcastic
        self.hinted = False  # a weak marker: the semigraph may not call it sincere
        self.encoded: Pass | None = None
        self.signals: list[Signal] = []
        self.stage = Stage.NONE
        self.log_odds = 0.0
        self._words: list[str] | None = None

    @property
    def words(self) -> list[str]:
        if self._words is None:
            self._words = words(self.text)
        return self._words

    @words.setter
    def words(self, tokens: list[str]) -> None:
        self._words = tokens

    def settle(self, stage: Stage, log_odds: float) -> None:
        self.stage, self.log_odds = stage, log_odds

    def record(self, name: str, log_odds: float, details: dict[str, Any]) -> float:
        self.signals.append(Signal(name, sigmoid(log_odds), details))
        return log_odds


def encode(parts: Parts, passages: Sequence[Passage], segments: int) -> list[Pass]:
    """Bring the passages through that many of the encoder's segments, from where each stands."""
    passes = []
    for passage in passages:
        passage.encoded = passage.encoded or parts.encoder.begin(passage.text)
        passes.append(passage.encoded)
    parts.encoder.advance(passes, segments)
    return passes


def semigraph(parts: Parts, passage: Passage) -> tuple[float, Tally]:
    tally = parts.semigraph.tally(passage.words)
    log_odds = parts.calibration.scaled("semigraph", tally.margin)
    return passage.record("semigraph", log_odds, _details(tally)), tally


def independent(parts: Parts, passage: Passage) -> float | None:
    """The symbolic witness that never learned from the encoder. None when it found nothing."""
    tally, span = parts.witness.tally(passage.words), parts.polarity.span(passage.words)
    if not (any(tally) or span):
        return None
    passage.record("polarity_span", parts.calibration.scaled("polarity_span", span), {"span": span})
    log_odds = parts.calibration.scaled("witness", tally.margin, span)
    return passage.record("symbolic_witness", log_odds, _details(tally))


def heads(parts: Parts, passages: Sequence[Passage], index: int) -> list[float]:
    """The head at one of the encoder's exits."""
    encoder, depth = parts.encoder, parts.encoder.depths[index]
    return [
        passage.record(
            "head",
            parts.calibration.scaled(f"head{depth}", encoder.logit(item, index)),
            {"layers": depth},
        )
        for passage, item in zip(passages, encode(parts, passages, index + 1), strict=True)
    ]


def full_depth(parts: Parts, passages: Sequence[Passage]) -> list[float]:
    """The last head, supported by the neighbours where the bundle has them."""
    encoder = parts.encoder
    results = heads(parts, passages, len(encoder.depths) - 1)
    if parts.neighbours:
        for number, (passage, item) in enumerate(zip(passages, encode(parts, passages, 0), strict=True)):
            sincere, sarcastic = parts.neighbours.similarities(encoder.topic(item), item.features[-1])
            vote = parts.calibration.scaled("neighbours", sarcastic - sincere)
            passage.record("neighbours", vote, {"sarcastic": sarcastic, "sincere": sincere})
            results[number] = parts.calibration.scaled("neural", results[number], vote)
    return results


def spans(parts: Parts, passages: Sequence[Passage]) -> list[list[Span]]:
    return parts.tagger.spans([passage.text for passage in passages], encode(parts, passages, 0))


def _details(tally: Tally) -> dict[str, Any]:
    return {"s_plus": tally.s_plus, "s_minus": tally.s_minus, "gamma": tally.gamma}
