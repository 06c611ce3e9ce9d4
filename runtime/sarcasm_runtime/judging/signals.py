"""Ask a bundle's models about passages.

Each model records its signal on the passage, and gives calibrated log-odds of sarcasm.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from sarcasm_runtime.bundle.calibration import Calibration, sigmoid
from sarcasm_runtime.bundle.settings import companion
from sarcasm_runtime.errors import BundleError
from sarcasm_runtime.execution.devices import GPU_BATCH
from sarcasm_runtime.judging.case import Case, Passage
from sarcasm_runtime.judging.parts import Parts
from sarcasm_runtime.symbolic.markers import Prior
from sarcasm_runtime.symbolic.semigraph import Tally
from sarcasm_runtime.text.passages import passages as passage_spans
from sarcasm_runtime.verdict import Label, Signal, Stage, Verdict

if TYPE_CHECKING:
    from sarcasm_runtime.neural.encoder import Pass
    from sarcasm_runtime.neural.tagger import Span

_PASSAGES_FOR_A_THREAD = 10


class Scorer:
    """A bundle's parts under one calibration."""

    def __init__(self, parts: Parts, calibration: Calibration) -> None:
        self.parts = parts
        self.calibration = calibration
        # Bounds the token states held in memory. Only a GPU gains from a large batch.
        self.batch_size = _PASSAGES_FOR_A_THREAD * parts.threads if parts.device.kind == "cpu" else GPU_BATCH

    def split(self, text: str) -> list[Passage]:
        """A normalised text's distinct passages."""
        calibration = self.calibration
        threshold = calibration.threshold_logit + calibration.penalty(len(text))
        found: dict[str, Passage] = {}
        for start, end in passage_spans(
            text, calibration.window, self.parts.bundle.max_bytes, not calibration.whole
        ):
            if text[start:end] not in found:
                found[text[start:end]] = Passage(text[start:end], start, threshold)
        return list(found.values())

    def batches(self, passages: Sequence[Passage]) -> Iterator[Sequence[Passage]]:
        """Each batch's encoder passes are dropped when the caller moves on from it."""
        for start in range(0, len(passages), self.batch_size):
            batch = passages[start : start + self.batch_size]
            yield batch
            self.spans([passage for passage in batch if passage.needs_tags])
            self.sentiments([passage for passage in batch if passage.needs_sentiment])
            for passage in batch:
                passage.passes = {}

    def verdict(self, log_odds: float, stage: Stage, signals: Sequence[Signal]) -> Verdict:
        score = sigmoid(log_odds)
        label = Label.SARCASTIC if score >= self.calibration.threshold else Label.SINCERE
        return Verdict(label, score, stage, None, (), tuple(signals))

    def marker(self, case: Case) -> Prior | None:
        """Markers belong to a whole text, so the signal goes on the case."""
        markers = self.parts.markers
        if prior := markers.prior(case.normalised, case.words) if markers else None:
            case.signals.append(Signal("marker", prior.probability, {"strong": bool(prior.span)}))
            for passage in case.passages:
                passage.hinted = prior.hints_at_sarcasm
        return prior

    def semigraph(self, passage: Passage) -> tuple[float, Tally]:
        tally = self.parts.semigraph.tally(passage.words)
        log_odds = self.scaled(passage, "semigraph", tally.margin)
        return _record(passage, "semigraph", log_odds, _details(tally)), tally

    def witness(self, passage: Passage) -> bool | None:
        """Whether the semigraph that never learned from the encoder says sarcastic. None is silence."""
        tally, span = self.parts.witness.tally(passage.words), self.parts.polarity.span(passage.words)
        polarity = self.scaled(passage, "polarity_span", span)
        log_odds = self.scaled(passage, "witness", tally.margin, span)
        if not (any(tally) or span):
            return None
        _record(passage, "polarity_span", polarity, {"span": span})
        _record(passage, "symbolic_witness", log_odds, _details(tally))
        return log_odds >= self.calibration.witness_threshold

    def encode(self, passages: Sequence[Passage], segments: int, part: str = "encoder") -> list[Pass]:
        """Bring the passages through that many of an encoder's segments, from where each stands."""
        encoder = self.parts.encoder_of(part)
        for passage in passages:
            if part not in passage.passes:
                passage.passes[part] = encoder.begin(passage.text, passage.context)
        passes = [passage.passes[part] for passage in passages]
        encoder.advance(passes, segments)
        return passes

    def heads(self, passages: Sequence[Passage], index: int, part: str = "encoder") -> list[float]:
        """The head at one of an encoder's exits. The last is -1."""
        encoder = self.parts.encoder_of(part)
        index %= len(encoder.depths)
        depth, results = encoder.depths[index], []
        scale, signal = (f"head{depth}", "head") if part == "encoder" else (part, part)
        for passage, item in zip(passages, self.encode(passages, index + 1, part), strict=True):
            log_odds = self.scaled(passage, scale, encoder.logit(item, index))
            passage.head = part, index, log_odds
            results.append(_record(passage, signal, log_odds, {"layers": depth}))
        return results

    def whole_text(self, case: Case, highest: float) -> float:
        """Join a long text's highest passage, less its penalty, with what the text is as a whole.

        A passage that passes the threshold by itself flags the text, however plain the rest.
        """
        assert case.whole
        sizes = [len(passage.text) for passage in case.passages]
        mean = sum(size * p.log_odds for size, p in zip(sizes, case.passages, strict=True)) / sum(sizes)
        joined = self.scaled(case.whole, "whole", highest, case.whole.log_odds, mean)
        case.signals.append(Signal("whole", sigmoid(case.whole.log_odds), {"passages": len(sizes)}))
        return max(highest, joined) if highest >= self.calibration.threshold_logit else joined

    def full_depth(self, passages: Sequence[Passage]) -> list[float]:
        """The last head, supported by the neighbours where the bundle has them."""
        encoder, neighbours = self.parts.encoder, self.parts.neighbours
        self.heads(passages, -1)
        if neighbours:
            for passage, item in zip(passages, self.encode(passages, 0), strict=True):
                sincere, sarcastic = neighbours.similarities(encoder.topic(item), item.features[-1])
                vote = self.scaled(passage, "neighbours", sarcastic - sincere)
                _record(passage, "neighbours", vote, {"sarcastic": sarcastic, "sincere": sincere})
                self.scaled(passage, "neural", f"head{encoder.depths[-1]}", "neighbours")
        return [passage.scores[self.full_depth_scale] for passage in passages]

    @property
    def full_depth_scale(self) -> str:
        return "neural" if self.parts.neighbours else f"head{self.parts.encoder.depths[-1]}"

    def spans(self, passages: Sequence[Passage]) -> list[list[Span]]:
        if waiting := [passage for passage in passages if passage.spans is None]:
            found = self.parts.tagger.spans([passage.text for passage in waiting], self.encode(waiting, 0))
            for passage, spans in zip(waiting, found, strict=True):
                passage.spans = spans
        return [passage.spans or [] for passage in passages]

    def sentiment_encoder(self) -> str:
        """The cheapest encoder that has a sentiment head."""
        for part in ("small", "encoder"):
            if companion(part, "sentiment") in self.parts.bundle.parts:
                return part
        raise BundleError(
            f"the bundle {self.parts.bundle.folder} was not trained to tell sentiment; use another, or "
            "build one with `sarcasm-export build default`"
        )

    def sentiments(self, passages: Sequence[Passage]) -> list[tuple[float, float]]:
        if waiting := [passage for passage in passages if passage.sentiment is None]:
            encoder = self.parts.encoder_of(part := self.sentiment_encoder())
            for passage, item in zip(waiting, self.encode(waiting, len(encoder.depths), part), strict=True):
                passage.sentiment = encoder.sentiment(item)
        return [passage.sentiment for passage in passages if passage.sentiment]

    def structure(self, passages: Sequence[Passage]) -> list[float | None]:
        """From the order of the tags alone. None for a passage without tags."""
        results: list[float | None] = [None] * len(passages)
        for number, (passage, spans) in enumerate(zip(passages, self.spans(passages), strict=True)):
            if tags := [span.tag for span in spans]:
                log_odds = self.scaled(passage, "structure", self.parts.structure.decision(tags))
                results[number] = _record(passage, "structure", log_odds, {"tags": tags})
        return results

    def scaled(self, passage: Passage, name: str, *inputs: float | str) -> float:
        """Apply a scale to raw outputs, or to earlier scales by name. Fitting reads what this keeps."""
        scores, passage.inputs[name] = passage.scores, inputs
        values = [scores[x] if isinstance(x, str) else x for x in inputs]
        scores[name] = self.calibration.scaled(name, *values)
        return scores[name]


def _record(passage: Passage, name: str, log_odds: float, details: dict[str, Any]) -> float:
    passage.signals.append(Signal(name, sigmoid(log_odds), details))
    return log_odds


def _details(tally: Tally) -> dict[str, Any]:
    return {"s_plus": tally.s_plus, "s_minus": tally.s_minus, "gamma": tally.gamma}
