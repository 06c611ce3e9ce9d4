"""Sort a verdict's evidence for display, in a terminal or on a page."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from sarcasm_runtime.symbolic.semigraph import KINDS, PLAIN_WORD
from sarcasm_runtime.verdict import Evidence, Verdict

_CUE_KINDS = {*KINDS, PLAIN_WORD, "word", "marker", "polarity"}
_CUES_MARKED = 3


class Piece(NamedTuple):
    text: str
    tag: str  # empty where there is none
    cue: bool  # among the heaviest cues for the verdict


def cues(verdict: Verdict) -> list[Evidence]:
    """Heaviest first."""
    return [item for item in verdict.evidence if item.kind in _CUE_KINDS]


def tags(verdict: Verdict) -> list[Evidence]:
    return [item for item in verdict.evidence if item.kind not in (*_CUE_KINDS, "sentence")]


def pieces(text: str, verdict: Verdict) -> Iterator[Piece]:
    """The whole text, cut wherever its highlighting changes. Of two tags, the shorter shows."""
    tagged, marked = [""] * len(text), [False] * len(text)
    for item in sorted(tags(verdict), key=lambda item: item.start - item.end):
        tagged[item.start : item.end] = [item.kind] * len(item.text)
    for item in [cue for cue in cues(verdict) if (cue.weight > 0) == verdict.is_sarcastic][:_CUES_MARKED]:
        marked[item.start : item.end] = [True] * len(item.text)
    for style, run in groupby(zip(text, tagged, marked, strict=True), key=lambda each: each[1:]):
        yield Piece("".join(each[0] for each in run), *style)


def reasoning(verdict: Verdict) -> str:
    return "".join(signal.details.get("reasoning", "") for signal in verdict.signals)


def route(verdict: Verdict) -> str:
    def step(name: str, score: float, details: dict) -> str:
        if "gamma" in details:
            sums = f"S+ {details['s_plus']:.2f}, S- {details['s_minus']:.2f}"
            return f"{name} {score:.2f} ({sums}, gamma {details['gamma']:.2f})"
        if "alpha" in details:
            return f"{name} {score:.2f} (H {details['H']:.2f}, alpha {details['alpha']:.2f})"
        if name == "reasoner":
            return f"{name} (timed out)" if details["timeout"] else f"{name} (failed: {details['error']})"
        return f"{name} {score:.2f}" + (f" (layer {details['layers']})" if "layers" in details else "")

    return " > ".join(step(signal.name, signal.score, signal.details) for signal in verdict.signals)
