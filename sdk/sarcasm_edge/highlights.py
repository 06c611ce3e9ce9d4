"""Sort a verdict's evidence, and put it in plain words, for a terminal or a page."""

from collections.abc import Container, Iterator
from itertools import groupby
from typing import NamedTuple

from sarcasm_runtime.symbolic.semigraph import KINDS, PLAIN_WORD
from sarcasm_runtime.verdict import Evidence, Reason, Signal, Stage, Verdict

_CUE_KINDS = {*KINDS, PLAIN_WORD, "word", "marker", "polarity"}
_CUES_MARKED = 3
_MUTE = " .,;:'‘’\"“”()[]-–—/@#"
TAG_NAMES = {
    "OBJ": "what it is about",
    "POS": "positive wording",
    "NEG": "negative wording",
    "MOD": "emphasis",
    "HNF": "politeness",
    "COL": "informal wording",
}
SKIPPED_NAMES = {
    "skipped_quote": "quoted message",
    "skipped_signature": "signature",
    "skipped_footer": "footer",
    "skipped_code": "code",
    "skipped_language": "another language",
}
_CUE_NAMES = {
    "word_unigram": "word",
    "word_bigram": "phrase",
    "word_trigram": "phrase",
    "pos_bigram": "word order",
    "pos_trigram": "word order",
    "interjection": "exclamation",
    "hyperbole": "exaggeration",
    "marker": "the writer's own tag",
    "polarity": "strong feeling",
}
_SIGNAL_NAMES = {
    "marker": "tags and hints such as /s",
    "semigraph": "word patterns",
    "small": "the small model",
    "head": "the main model",
    "neighbours": "similar training texts",
    "whole": "the text as a whole",
    "structure": "the order of the tags",
    "symbolic_witness": "word patterns, as a second opinion",
    "polarity_span": "the clash of positive and negative words",
    "reasoner": "the language model",
    "memory": "a stored correction",
}
_REASONS = {
    Reason.EMPTY: "There is no text to judge.",
    Reason.UNSUPPORTED_LANGUAGE: "It is not in the model's language.",
    Reason.TOO_LONG: "It is too long to judge.",
    Reason.NO_EVIDENCE: "It has no word pattern that the model knows.",
    Reason.WITNESSES_DISAGREE: "The two models disagree.",
}


class Piece(NamedTuple):
    text: str
    tag: str  # empty where there is none
    cue: bool  # among the heaviest cues for the verdict
    skipped: bool


def cues(verdict: Verdict) -> list[Evidence]:
    """Heaviest first."""
    return [item for item in verdict.evidence if item.kind in _CUE_KINDS]


def tags(verdict: Verdict) -> list[Evidence]:
    return [item for item in verdict.evidence if item.kind not in (*_CUE_KINDS, *SKIPPED_NAMES, "sentence")]


def skipped(verdict: Verdict) -> list[Evidence]:
    return [item for item in verdict.evidence if item.kind in SKIPPED_NAMES]


def cue_name(cue: Evidence) -> str:
    return _CUE_NAMES.get(cue.kind, cue.kind)


def _heaviest(verdict: Verdict, for_sarcasm: bool) -> list[Evidence]:
    """A full stop may weigh with the model, but it tells a reader nothing."""
    pushing = (cue for cue in cues(verdict) if (cue.weight > 0) == for_sarcasm)
    return [cue for cue in pushing if cue.text.strip(_MUTE)][:_CUES_MARKED]


def pieces(
    text: str, verdict: Verdict, for_sarcasm: bool, kinds: Container[str] | None = None
) -> Iterator[Piece]:
    """The whole text, cut wherever its highlighting changes. Of two tags, the shorter shows."""
    tagged, marked = [""] * len(text), [False] * len(text)
    for item in sorted(tags(verdict), key=lambda item: item.start - item.end):
        if kinds is None or item.kind in kinds:
            tagged[item.start : item.end] = [item.kind] * len(item.text)
    for item in _heaviest(verdict, for_sarcasm):
        marked[item.start : item.end] = [True] * len(item.text)
    unread = [False] * len(text)
    for item in skipped(verdict):
        unread[item.start : item.end] = [True] * len(item.text)
    for style, run in groupby(zip(text, tagged, marked, unread, strict=True), key=lambda each: each[1:]):
        yield Piece("".join(each[0] for each in run), *style)


def reasoning(verdict: Verdict) -> str:
    return "".join(signal.details.get("reasoning", "") for signal in verdict.signals)


def why(verdict: Verdict) -> str:
    """A sentence on why a text was not judged, or on what speaks for sarcasm in it. It may be empty."""
    if verdict.reason:
        return _REASONS.get(verdict.reason, "")
    if verdict.stage is Stage.MEMORY:
        return "It follows a stored correction."
    if marker := next((cue for cue in cues(verdict) if cue.kind == "marker" and cue.weight > 0), None):
        return f"The writer tagged it “{marker.text}”."
    words = dict.fromkeys(
        f"“{cue.text}”" for cue in sorted(_heaviest(verdict, True), key=lambda cue: cue.start)
    )
    said = f"Sounds sarcastic mostly because of {', '.join(words)}." if words else ""
    return f"{said} {reasoning(verdict)}".strip()


def step(signal: Signal) -> str:
    """One model's opinion."""
    name, details = _SIGNAL_NAMES.get(signal.name, signal.name), signal.details
    if "gamma" in details:
        name += f" (weight {details['s_plus']:.2f} for sarcasm, {details['s_minus']:.2f} against)"
    elif "alpha" in details:
        probed = f"; a probe of its inner state gives {details['probe']:.2f}" if "probe" in details else ""
        name += f" (its say in the score: {details['alpha']:.2f}{probed})"
    elif signal.name == "reasoner":
        return f"-     {name} " + ("timed out" if details["timeout"] else f"failed: {details['error']}")
    elif signal.name == "head":
        name += f", after {details['layers']} layers"
    return f"{signal.score:.2f}  {name}"
