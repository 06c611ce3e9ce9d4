"""Fill a verdict with the evidence that decided it, in the caller's own offsets."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from sarcasm_runtime.bundle.calibration import logit
from sarcasm_runtime.judging import witnesses
from sarcasm_runtime.judging.engine import Case, Engine
from sarcasm_runtime.judging.parts import Parts
from sarcasm_runtime.judging.witnesses import Passage
from sarcasm_runtime.symbolic.semigraph import Cue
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


def explain(engine: Engine, text: str) -> Verdict:
    (case,) = engine.hear([text])
    verdict, plain = case.verdict, case.normalised
    assert verdict
    if verdict.stage is Stage.NONE:
        return verdict
    tags = _tags(engine, case)
    cues = list(_cues(engine, case, verdict))
    items = [
        _responsible(
            engine.parts, case, cues or [tag._replace(weight=1) for tag in tags], verdict.is_sarcastic
        )
    ]
    items += sorted(cues, key=lambda cue: -abs(cue.weight)) + tags
    spans = (plain.source_span(item.start, item.end) for item in items)
    evidence = (
        Evidence(start, end, text[start:end], item.kind, item.weight)
        for item, (start, end) in zip(items, spans, strict=True)
    )
    return replace(verdict, evidence=tuple(evidence))


def _cues(engine: Engine, case: Case, verdict: Verdict) -> Iterator[_Item]:
    parts, passage = engine.parts, case.best
    if case.marker:
        yield _Item(*case.marker, "marker", logit(case.prior or verdict.score))
    if not passage:
        return
    cues: list[Cue] = []
    if verdict.stage is Stage.SYMBOLIC:
        cues += parts.semigraph.cues(passage.words)
    if passage.stage is Stage.NEURAL:
        cues += _word_weights(parts, passage)
    if engine.strategy.seconded:
        cues += parts.witness.cues(passage.words)
        cues += dict.fromkeys(parts.polarity.extremes(passage.words) or ())
    spans = word_spans(passage.text)
    for cue in cues:
        yield _Item(
            passage.start + spans[cue.first][0],
            passage.start + spans[cue.last][1],
            cue.kind,
            cue.weight,
        )


def _losses(parts: Parts, passage: Passage, spans: list[tuple[int, int]]) -> list[float]:
    """How far the head that decided would fall without each span of the passage."""
    depth = [signal.details["layers"] for signal in passage.signals if signal.name == "head"][-1]
    text = passage.text
    without = (f"{text[:start].rstrip()}{text[end:]}".strip() for start, end in spans)
    variants = [Passage(variant) for variant in (text, *without)]
    whole, *others = witnesses.heads(parts, variants, parts.encoder.depths.index(depth))
    return [whole - other for other in others]


def _word_weights(parts: Parts, passage: Passage) -> list[Cue]:
    losses = _losses(parts, passage, word_spans(passage.text))
    least = _NEGLIGIBLE * max(map(abs, losses), default=0)
    return [Cue(i, i, "word", loss) for i, loss in enumerate(losses) if abs(loss) >= least]


def _tags(engine: Engine, case: Case) -> list[_Item]:
    if "tagger" not in engine.parts.bundle.parts or "encoder" not in engine.strategy.needs:
        return []
    passages = case.passages or engine.split(case.normalised.text)
    found = set()
    for start in range(0, len(passages), engine.batch_size):
        batch = [Passage(each.text, each.start) for each in passages[start : start + engine.batch_size]]
        for passage, spans in zip(batch, witnesses.spans(engine.parts, batch), strict=True):
            found |= {_Item(passage.start + a, passage.start + b, tag) for a, b, tag in spans}
    return sorted(found)


def _responsible(parts: Parts, case: Case, cues: list[_Item], sarcastic: bool) -> _Item:
    """The sentence that pushes hardest toward the verdict."""
    text, best = case.normalised.text, case.best
    if not (best or case.marker):
        return _Item(0, len(text), "sentence")
    if case.marker:
        # A marker often stands after the full stop of the sentence that it flags.
        before = list(sentences(text, 0, case.marker[0])) or list(sentences(text, 0, len(text)))[:1]
        return _Item(*before[-1], "sentence")
    assert best
    whole = best.start, best.start + len(best.text)
    spans = list(sentences(text, *whole)) or [whole]
    if best.stage is Stage.NEURAL and len(spans) > 1:
        # Words' losses do not add up, so each sentence is left out whole.
        pushes = _losses(parts, best, [(start - best.start, end - best.start) for start, end in spans])
    else:
        pushes = [sum(cue.weight for cue in cues if start <= cue.start < end) for start, end in spans]
    strongest = max(pushes) if sarcastic else min(pushes)
    return _Item(*spans[pushes.index(strongest)], "sentence")
