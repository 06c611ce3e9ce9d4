"""The strategies: which witnesses to ask about a batch of passages, and how to combine them."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass

from sarcasm_runtime.bundle.calibration import Exit
from sarcasm_runtime.judging import witnesses
from sarcasm_runtime.judging.parts import Parts
from sarcasm_runtime.judging.witnesses import Passage
from sarcasm_runtime.verdict import Stage

_NEVER = Exit()


def symbolic(parts: Parts, passages: Sequence[Passage]) -> None:
    for passage in passages:
        log_odds, tally = witnesses.semigraph(parts, passage)
        if any(tally):
            passage.settle(Stage.SYMBOLIC, log_odds)


def neural(parts: Parts, passages: Sequence[Passage]) -> None:
    for passage, log_odds in zip(passages, witnesses.full_depth(parts, passages), strict=True):
        passage.settle(Stage.NEURAL, log_odds)


def cascade(parts: Parts, passages: Sequence[Passage]) -> None:
    exits = parts.calibration.exits
    rule, symbols = exits.get("semigraph", _NEVER), {}
    for passage in passages:
        log_odds, tally = witnesses.semigraph(parts, passage)
        symbols[passage] = log_odds
        margin = log_odds - passage.cut
        if tally.gamma >= rule.tau and rule.clears(margin) and not (passage.hinted and margin < 0):
            passage.settle(Stage.SYMBOLIC, log_odds)
    if not (passages := _open(passages)):
        return
    for index, depth in enumerate(parts.encoder.depths[:-1]):
        rule = exits.get(f"head{depth}", _NEVER)
        for passage, head in zip(passages, witnesses.heads(parts, passages, index), strict=True):
            log_odds = parts.calibration.scaled(f"exit{depth}", head, symbols[passage])
            if rule.clears(log_odds - passage.cut):
                passage.settle(Stage.NEURAL, log_odds)
        if not (passages := _open(passages)):
            return
    neural(parts, passages)


def structure(parts: Parts, passages: Sequence[Passage]) -> None:
    for passage, spans in zip(passages, witnesses.spans(parts, passages), strict=True):
        if tags := [span.tag for span in spans]:
            log_odds = parts.calibration.scaled("structure", parts.structure.decision(tags))
            passage.settle(Stage.STRUCTURE, passage.record("structure", log_odds, {"tags": tags}))
    untagged = _open(passages)
    last = len(parts.encoder.depths) - 1
    for passage, log_odds in zip(untagged, witnesses.heads(parts, untagged, last), strict=True):
        passage.settle(Stage.NEURAL, log_odds)


def _open(passages: Sequence[Passage]) -> list[Passage]:
    return [passage for passage in passages if passage.stage is Stage.NONE]


@dataclass(frozen=True)
class Strategy:
    judge: Callable[[Parts, Sequence[Passage]], None]
    needs: tuple[str, ...]
    markers: bool = False  # an author's marker decides before any passage is judged, unless fused
    looks_again: bool = False  # a passage that falls just short is judged again, by its core
    seconded: bool = False  # the independent witness must agree with the verdict
    fused: bool = False  # a marker adds to the encoder's log-odds, and so does the reasoner when asked


STRATEGIES = {
    "cascade": Strategy(cascade, ("encoder", "head", "semigraph"), markers=True, looks_again=True),
    "symbolic": Strategy(symbolic, ("semigraph",), markers=True),
    "neural": Strategy(neural, ("encoder", "head")),
    "structure": Strategy(structure, ("encoder", "head", "tagger", "structure")),
    "fusion": Strategy(neural, ("encoder", "head"), markers=True, fused=True),
    "witnesses": Strategy(neural, ("encoder", "head", "witness", "polarity"), seconded=True),
}


def best_for(parts: Container[str]) -> str:
    """The default strategy, or the nearest to it that a bundle without a semigraph can run."""
    return "cascade" if "semigraph" in parts else "neural"
