"""Cut a long text into passages of the size that the models were trained on."""

import re
from collections.abc import Callable, Iterator
from itertools import accumulate, combinations

WINDOW = 240  # characters: the window of a manifest that names none
_HEADING = 40  # a paragraph this short may be a title, so it is also read with the next
_SENTENCE_END = re.compile(r"""[.!?؟]+["')\]]*(?=\s)|[。]|\n""")

Span = tuple[int, int]


def passages(text: str, window: int, max_bytes: int, overlap: bool = True) -> list[Span]:
    """Spans that together cover a normalised text, none longer in UTF-8 than `max_bytes`.

    No token is shorter than a byte, so that limit is what keeps a passage within a model's reach.
    With `overlap`, neighbouring passages share a sentence where it fits, since sarcasm often takes two:
    the praise, and the fact that refutes it.
    """
    if len(text) <= window and "\n\n" not in text and len(text.encode()) <= max_bytes:
        return [(0, len(text))]
    return [half for span in _windows(text, window, overlap) for half in _halves(text, *span, max_bytes)]


def _windows(text: str, window: int, overlap: bool) -> list[Span]:
    found = []
    for paragraph in _paragraphs(text, overlap):
        units = [piece for span in sentences(text, *paragraph) for piece in _pieces(text, *span, window)]
        first = 0
        for index, (_, end) in enumerate(units):
            if end - units[first][0] > window:
                found.append((units[first][0], units[index - 1][1]))
                first = index - 1 if overlap and end - units[index - 1][0] <= window else index
        if units:
            found.append((units[first][0], units[-1][1]))
    return found


def sentences(text: str, start: int, end: int) -> Iterator[Span]:
    for stop in [*(match.end() for match in _SENTENCE_END.finditer(text, start, end)), end]:
        sentence = text[start:stop]
        if sentence.strip():
            yield stop - len(sentence.lstrip()), start + len(sentence.rstrip())
        start = stop


def core(text: str, start: int, end: int, weigh: Callable[[str], float]) -> Span | None:
    """The heaviest run of a passage's sentences, short of all of them. One sentence has no core."""
    spans = list(sentences(text, start, end))
    if len(spans) < 2:
        return None
    totals = [0.0, *accumulate(weigh(text[first:last]) for first, last in spans)]
    runs = (run for run in combinations(range(len(totals)), 2) if run != (0, len(spans)))
    first, stop = max(runs, key=lambda run: totals[run[1]] - totals[run[0]])
    return spans[first][0], spans[stop - 1][1]


def _paragraphs(text: str, overlap: bool) -> Iterator[Span]:
    start, heading = 0, None
    for end in [*(match.start() for match in re.finditer("\n\n", text)), len(text)]:
        yield start, end
        if overlap and heading is not None:
            yield heading, next(sentences(text, start, end), (start, end))[1]
        start, heading = end + 2, start if end - start <= _HEADING else None


def _pieces(text: str, start: int, end: int, window: int) -> Iterator[Span]:
    """Split an overlong sentence into half windows, at a space where there is one."""
    if end - start > window:
        while end - start > window // 2:
            space = text.rfind(" ", start + window // 4, start + window // 2)
            yield start, space if space > 0 else start + window // 2
            start = space + 1 if space > 0 else start + window // 2
    yield start, end


def _halves(text: str, start: int, end: int, max_bytes: int) -> list[Span]:
    if len(text[start:end].encode()) <= max_bytes:
        return [(start, end)]
    middle = (start + end) // 2
    return _halves(text, start, middle, max_bytes) + _halves(text, middle, end, max_bytes)
