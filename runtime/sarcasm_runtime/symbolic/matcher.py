"""The Aho-Corasick automaton that finds runs of words or tags, for the semigraphs and the markers."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import repeat
from typing import Generic, TypeVar

import ahocorasick

Value = TypeVar("Value")
_LOW_CODES = 100
_UNKNOWN = "\0\0"


class Matcher(Generic[Value]):
    """Each item is spelled as two characters from two separate alphabets, so only whole items match."""

    def __init__(self, patterns: Mapping[str, Value]) -> None:
        """A pattern's items are separated by spaces. Those named first are the quickest to find."""
        items = dict.fromkeys(" ".join(patterns).split())
        self._codes = {
            item: chr(128 + n // _LOW_CODES) + chr(1 + n % _LOW_CODES) for n, item in enumerate(items)
        }
        self._automaton = ahocorasick.Automaton()
        for pattern, value in patterns.items():
            self._automaton.add_word("".join(map(self._codes.__getitem__, pattern.split())), value)
        self._automaton.make_automaton()

    def find(self, items: Iterable[str]) -> Iterator[tuple[int, Value]]:
        """Each match's end and value. Half the end, rounded down, is the index of its last item."""
        line = "".join(map(self._codes.get, items, repeat(_UNKNOWN)))
        # Never iter_long, which loses matches. An empty automaton cannot be searched at all.
        return self._automaton.iter(line) if self._codes else iter(())
