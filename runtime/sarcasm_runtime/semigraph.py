"""The semigraph: seven types of feature, each instance linked to one of the two classes.

A pattern is a run of words, or of part-of-speech tags. Patterns and texts are both written with a
space around every item, so the automaton matches on word boundaries alone.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import ahocorasick

from sarcasm_runtime.pos import PosTagger

KINDS = (
    "word_bigram",
    "word_trigram",
    "pos_bigram",
    "pos_trigram",
    "interjection",
    "punctuation",
    "hyperbole",
)


class Tally(NamedTuple):
    s_plus: float
    s_minus: float

    @property
    def margin(self) -> float:
        return self.s_plus - self.s_minus

    @property
    def gamma(self) -> float:
        return abs(self.s_plus - self.s_minus) / (self.s_plus + self.s_minus + 1e-8)


class Cue(NamedTuple):
    first: int  # word indices, both inclusive
    last: int
    kind: str
    weight: float


def rows(words: list[str], tagger: PosTagger, tones: dict[str, str]) -> tuple[list[str], list[str]]:
    """A text's words and tags between end marks. A tag carries its word's sentiment: "ADJ+"."""
    tagged = zip(words, tagger.tag(words), strict=True)
    tags = [tag + tones[word] if word in tones else tag for word, tag in tagged]
    return ["<s>", *words, "</s>"], ["<S>", *tags, "</S>"]


class Semigraph:
    """Weights are signed: a positive one adds to S+, and a negative one to S−."""

    def __init__(self, stored: dict[str, Any], tagger: PosTagger) -> None:
        self._tagger = tagger
        self._tones = {word: tone for tone in "+-" for word in stored["tones"][tone].split()}
        self._automaton = ahocorasick.Automaton()
        for kind in KINDS:
            for pattern, weight in stored["weights"][kind].items():
                self._automaton.add_word(f" {pattern} ", (weight, kind, pattern.count(" ")))
        self._automaton.make_automaton()

    def tally(self, words: list[str]) -> Tally:
        s_plus = s_minus = 0.0
        for _, (weight, _, _) in self._matches(self._line(words)):
            if weight > 0:
                s_plus += weight
            else:
                s_minus -= weight
        return Tally(s_plus, s_minus)

    def cues(self, words: list[str]) -> Iterator[Cue]:
        line = self._line(words)
        for end, (weight, kind, spaces) in self._matches(line):
            last = (line.count(" ", 0, end) - 1) % (len(words) + 2) - 1
            yield Cue(max(last - spaces, 0), min(last, len(words) - 1), kind, weight)

    def _line(self, words: list[str]) -> str:
        marked, tags = rows(words, self._tagger, self._tones)
        return f" {' '.join(marked)} {' '.join(tags)} "

    def _matches(self, line: str) -> Iterator[tuple[int, tuple[float, str, int]]]:
        # Never iter_long, which loses matches. An empty automaton cannot be searched at all.
        return self._automaton.iter(line) if len(self._automaton) else iter(())
