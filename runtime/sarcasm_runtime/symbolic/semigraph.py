"""The semigraph: seven types of feature, each instance linked to one of the two classes.

A pattern is a run of words, or of part-of-speech tags.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import repeat
from operator import add, itemgetter
from typing import Any, NamedTuple

from sarcasm_runtime.symbolic.matcher import Matcher
from sarcasm_runtime.symbolic.pos import PosTagger

KINDS = (
    "word_bigram",
    "word_trigram",
    "pos_bigram",
    "pos_trigram",
    "interjection",
    "punctuation",
    "hyperbole",
)
PLAIN_WORD = "word_unigram"  # an eighth type, which only the independent witness has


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
    tags = map(add, tagger.tag(words), map(tones.get, words, repeat("")))
    return ["<s>", *words, "</s>"], ["<S>", *tags, "</S>"]


class Semigraph:
    """Weights are signed: a positive one adds to S+, and a negative one to S−."""

    def __init__(self, load: Callable[[], dict[str, Any]], tagger: PosTagger) -> None:
        """`load` gives the stored form. Only cues need it again, so it is not kept for verdicts."""
        self._load, self._tagger, stored = load, tagger, load()
        self._tones = {word: tone for tone in "+-" for word in stored["tones"][tone].split()}
        # Tags first: they are half of every line, and a node's children are searched in order.
        kinds = sorted(stored["weights"], key=lambda kind: not kind.startswith("pos"))
        # As complex numbers, so that one sum gives both S+ and S−.
        self._matches = Matcher(
            {
                pattern: complex(weight, 0) if weight > 0 else complex(0, -weight)
                for kind in kinds
                for pattern, weight in stored["weights"][kind].items()
            }
        ).find

    @cached_property
    def _weights(self) -> dict[str, dict[str, float]]:
        return dict(self._load()["weights"])

    def tally(self, words: list[str]) -> Tally:
        total = sum(map(itemgetter(1), self._matches(self._items(words))), 0j)
        return Tally(total.real, total.imag)

    def cues(self, words: list[str]) -> Iterator[Cue]:
        items = self._items(words)
        for stop in sorted({end // 2 + 1 for end, _ in self._matches(items)}):
            last = (stop - 1) % (len(words) + 2) - 1
            for size in range(1, min(3, stop) + 1):
                pattern = " ".join(items[stop - size : stop])
                for kind, weights in self._weights.items():
                    if pattern in weights:
                        yield Cue(max(last - size + 1, 0), min(last, len(words) - 1), kind, weights[pattern])

    def _items(self, words: list[str]) -> list[str]:
        marked, tags = rows(words, self._tagger, self._tones)
        return marked + tags
