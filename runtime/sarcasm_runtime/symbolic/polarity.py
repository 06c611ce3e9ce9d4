"""The polarity span: how far a text's most positive concept lies from its most negative."""

from collections.abc import Mapping
from typing import NamedTuple

from sarcasm_runtime.symbolic.semigraph import Cue
from sarcasm_runtime.text.words import words

_LONGEST_CONCEPT = 4


class Extremes(NamedTuple):
    lowest: Cue
    highest: Cue

    @property
    def span(self) -> float:
        return self.highest.weight - self.lowest.weight


class PolaritySpan:
    def __init__(self, lexicon: Mapping[str, float]) -> None:
        """`lexicon` maps words and phrases to polarities in [-1, 1]."""
        self._concepts = {tuple(words(concept)): value for concept, value in lexicon.items()}

    def extremes(self, tokens: list[str]) -> Extremes | None:
        found = [
            Cue(first, stop - 1, "polarity", self._concepts[concept])
            for first in range(len(tokens))
            for stop in range(first + 1, min(first + _LONGEST_CONCEPT, len(tokens)) + 1)
            if (concept := tuple(tokens[first:stop])) in self._concepts
        ]
        if not found:
            return None
        return Extremes(min(found, key=lambda c: c.weight), max(found, key=lambda c: c.weight))

    def span(self, tokens: list[str]) -> float:
        extremes = self.extremes(tokens)
        return extremes.span if extremes else 0.0
