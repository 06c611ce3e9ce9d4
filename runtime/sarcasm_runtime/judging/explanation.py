"""Fill a verdict with the evidence that decided it, in the caller's own offsets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from sarcasm_runtime.bundle.calibration import logit
from sarcasm_runtime.judging.case import Case, Passage
from sarcasm_runtime.judging.engine import Engine, Turns
from sarcasm_runtime.judging.signals import Scorer
from sarcasm_runtime.symbolic.semigraph import Cue
from sarcasm_runtime.text.own_words import Skipped
from sarcasm_runtime.text.passages import sentences
from sarcasm_runtime.text.words import word_spans
from sarcasm_runtime.verdict import Evidence, Stage, Verdict

_NEGLIGIBLE = 0.1  # of the heaviest word's weight


class _Item(NamedTuple):
    """Evidence in the normalised text's offsets."""

    start: int
    end: int
    kind: str
    weight: float = 0.0


def explain(engine: Engine, text: str, context: Turns = "") -> Verdict:
    tagged = "encoder" in engine.strategy.encoders and "tagger" in engine.parts.bundle.parts
    (case,) = engine.decide([text], [context], tags=tagged)
    verdict, plain = case.verdict, case.normalised
    assert verdict
    if verdict.stage is Stage.NONE:
        return verdict
    tags = _tags(engine.scorer, case) if tagged else []
    cues = list(_cues(engine, case))
    pushes = cues or [tag._replace(weight=1) for tag in tags]
    items = [_responsible(engine.scorer, case, pushes, verdict.is_sarcastic)]
    if verdict.is_sarcastic and verdict.stage is not Stage.MEMORY:
        items += _other_sentences(engine, case, items[0])
    items += sorted(cues, key=lambda cue: -abs(cue.weight)) + tags
    spans = (plain.source_span(item.start, item.end) for item in items)
    evidence = (
        Evidence(start, end, text[start:end], item.kind, item.weight)
        for item, (start, end) in zip(items, spans, strict=True)
    )
    skipped = (
        Evidence(start, end, text[start:end], kind, 0.0) for start, end, kind in _outermost(case.skipped)
    )
    return replace(verdict, evidence=(*evidence, *skipped))


def _cues(engine: Engine, case: Case) -> Iterator[_Item]:
    if case.marker and case.marker.span:
        yield _Item(*case.marker.span, "marker", logit(case.marker.probability))
    if not (passage := case.best):
        return
    cues = _word_weights(engine.scorer, passage) if passage.stage is Stage.NEURAL else []
    spans = word_spans(passage.text)
    for cue in cues + engine.strategy.cues(passage):
        yield _Item(
            passage.start + spans[cue.first][0],
            passage.start + spans[cue.last][1],
            cue.kind,
            cue.weight,
        )


def _losses(scorer: Scorer, passage: Passage, spans: list[tuple[int, int]]) -> list[float]:
    """How far the head that decided would fall without each span of the passage."""
    assert passage.head
    (part, index, whole), text = passage.head, passage.text
    texts = (f"{text[:start].rstrip()}{text[end:]}".strip() for start, end in spans)
    variants = [Passage(variant, context=passage.context) for variant in texts]
    return [whole - other for other in scorer.heads(variants, index, part)]


def _word_weights(scorer: Scorer, passage: Passage) -> list[Cue]:
    losses = _losses(scorer, passage, word_spans(passage.text))
    least = _NEGLIGIBLE * max(map(abs, losses), default=0)
    return [Cue(i, i, "word", loss) for i, loss in enumerate(losses) if abs(loss) >= least]


def _tags(scorer: Scorer, case: Case) -> list[_Item]:
    found = set()
    for batch in scorer.batches(case.passages or scorer.split(case.normalised.text)):
        for passage, spans in zip(batch, scorer.spans(batch), strict=True):
            found |= {_Item(passage.start + a, passage.start + b, tag) for a, b, tag in spans}
    return sorted(found)


def _responsible(scorer: Scorer, case: Case, cues: list[_Item], sarcastic: bool) -> _Item:
    """The sentence that pushes hardest toward the verdict."""
    text, best = case.normalised.text, case.best
    if case.marker and case.marker.span:
        return _marked(text, 0, case.marker.span[0])
    if not best:
        return _Item(0, len(text), "sentence")
    whole = best.start, best.start + len(best.text)
    spans = list(sentences(text, *whole)) or [whole]
    if best.stage is Stage.NEURAL and len(spans) > 1:
        # Words' losses do not add up, so each sentence is left out whole.
        pushes = _losses(scorer, best, [(start - best.start, end - best.start) for start, end in spans])
    else:
        pushes = [sum(cue.weight for cue in cues if start <= cue.start < end) for start, end in spans]
    strongest = max(pushes) if sarcastic else min(pushes)
    return _Item(*spans[pushes.index(strongest)], "sentence")


def _marked(text: str, start: int, marker: int) -> _Item:
    """A marker often stands after the full stop of the sentence that it flags."""
    before = list(sentences(text, start, marker))
    return _Item(*(before[-1] if before else next(sentences(text, marker, len(text)))), "sentence")


def _other_sentences(engine: Engine, case: Case, first: _Item) -> list[_Item]:
    """In reading order: those that have a marker, and those that would be flagged by themselves."""
    text, markers = case.normalised.text, engine.parts.markers
    tags = list(markers.tags(case.normalised)) if markers and case.marker else []
    starts = [0, *(end for _, end in tags)]
    found = [_marked(text, start, tag[0]) for start, tag in zip(starts, tags, strict=False)]
    # 1 for each character that is already accounted for.
    taken = bytearray(len(text))
    for start, end in [first[:2], *(item[:2] for item in found), *tags]:
        taken[start:end] = b"\1" * (end - start)
    threshold = engine.calibration.threshold_logit
    reply = next((passage for passage in case.passages if passage.context), Passage(""))
    alone: dict[tuple[str, str], list[Passage]] = {}
    spans = {}
    for start, end in sentences(text, 0, len(text)):
        if 1 not in taken[start:end]:
            context = reply.context if 0 <= start - reply.start < len(reply.text) else ""
            if (key := (text[start:end], context)) not in alone:
                alone[key] = [Passage(p.text, 0, threshold, context) for p in engine.scorer.split(key[0])]
            spans[start, end] = alone[key]
    engine.strategy.judge([passage for passages in alone.values() for passage in passages])
    for span, passages in spans.items():
        if any(p.stage is not Stage.NONE and p.log_odds >= threshold for p in passages):
            found.append(_Item(*span, "sentence"))
    return sorted(item for item in set(found) if item.end <= first.start or item.start >= first.end)


def _outermost(skipped: Sequence[Skipped]) -> Iterator[Skipped]:
    """Code inside a quote is part of the quote."""
    reached = 0
    for span in sorted(skipped, key=lambda span: (span.start, -span.end)):
        if span.end > reached:
            yield span._replace(start=max(span.start, reached))
            reached = span.end
