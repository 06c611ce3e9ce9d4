"""What is judged of a caller's string: its author's words, normalised, in the bundle's language."""

import re
from typing import NamedTuple

from sarcasm_runtime.judging.parts import Parts
from sarcasm_runtime.text.language import LanguageGate
from sarcasm_runtime.text.normalise import Normalised
from sarcasm_runtime.text.own_words import OwnWords, Skipped
from sarcasm_runtime.text.words import words

_PARAGRAPH = re.compile(r"[^\n]+(?:\n[^\n]+)*")


class Reading(NamedTuple):
    own: OwnWords
    normalised: Normalised
    words: list[str]
    foreign: bool  # none of it is in the bundle's language, and so none was taken out


def read(parts: Parts, source: str, verbatim: bool) -> Reading:
    own = OwnWords(source, verbatim)
    plain, gate = parts.bundle.normalised(own), parts.language
    tokens = words(plain.text)
    if not (gate and tokens):
        return Reading(own, plain, tokens, False)
    foreign = not gate.accepts(plain.text, tokens, own.text)
    if verbatim or "\n\n" not in plain.text or (spans := _foreign_paragraphs(gate, plain, foreign)) is None:
        return Reading(own, plain, tokens, foreign)
    own.skipped += [Skipped(*plain.source_span(*span), "skipped_language") for span in spans]
    _remove(plain, spans)
    return Reading(own, plain, words(plain.text) if spans else tokens, False)


def _foreign_paragraphs(gate: LanguageGate, plain: Normalised, foreign: bool) -> list[tuple[int, int]] | None:
    """Their spans, or None if the rest would not be surely in the language, as a name or "Hallo," is not."""
    spans, kept = [], []
    for paragraph in _PARAGRAPH.finditer(plain.text):
        tokens = words(paragraph[0])
        typed = plain.source[slice(*plain.source_span(*paragraph.span()))]
        if gate.accepts(paragraph[0], tokens, typed):
            kept.append(tokens)
        else:
            spans.append(paragraph.span())
    return spans if not (spans or foreign) or any(map(gate.vouches_for, kept)) else None


def _remove(plain: Normalised, paragraphs: list[tuple[int, int]]) -> None:
    """Each goes with the blank line after it, so the last leaves one to be trimmed."""
    plain.change([(start, min(end + 2, len(plain.text)), "") for start, end in paragraphs])
    plain.change([(len(plain.text.rstrip("\n")), len(plain.text), "")])
