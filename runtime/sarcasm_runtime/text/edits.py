"""A text that is being rewritten, with the way back to the offsets that it began with."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from typing import NamedTuple

Change = tuple[int, int, str]  # a span, and what takes its place


class Edit(NamedTuple):
    start: int
    end: int
    source_start: int
    source_end: int


class Edited:
    __slots__ = ("passes", "source", "text")

    def __init__(self, source: "str | Edited") -> None:
        """From another edited text, it goes on where that one stands, and leads back to its source."""
        self.passes: list[list[Edit]]
        if isinstance(source, str):
            self.source, self.text, self.passes = source, source, []
        else:
            self.source, self.text, self.passes = source.source, source.text, [*source.passes]

    def source_span(self, start: int, end: int) -> tuple[int, int]:
        """The span of the original that became `text[start:end]`, which must not be empty."""
        for edits in reversed(self.passes):
            start, end = _origin(edits, start)[0], _origin(edits, end - 1)[1]
        return start, end

    def rewrite(self, pattern: re.Pattern[str], replace: Callable[[re.Match[str]], str]) -> None:
        if matches := list(pattern.finditer(self.text)):
            self.change([(*match.span(), replace(match)) for match in matches])

    def change(self, changes: Iterable[Change]) -> None:
        """The spans must be in order, and must not overlap."""
        text, position, shift = self.text, 0, 0
        pieces: list[str] = []
        edits: list[Edit] = []
        for start, end, new in changes:
            if new != text[start:end]:
                pieces += [text[position:start], new]
                edits.append(Edit(start + shift, start + shift + len(new), start, end))
                position, shift = end, shift + len(new) - (end - start)
        if edits:
            self.text = "".join([*pieces, text[position:]])
            self.passes.append(edits)


def _origin(edits: list[Edit], position: int) -> tuple[int, int]:
    index = bisect_right(edits, position, key=lambda edit: edit.start) - 1
    if index >= 0:
        edit = edits[index]
        if position < edit.end:
            return edit.source_start, edit.source_end
        position += edit.source_end - edit.end
    return position, position + 1
