"""The span tagger: layers that branch off the encoder, or a converted model with its own."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sarcasm_runtime.bundle.manifest import Bundle
from sarcasm_runtime.bundle.settings import TaggerPart
from sarcasm_runtime.execution.devices import Device
from sarcasm_runtime.execution.graphs import Graphs
from sarcasm_runtime.neural.encoder import Encoder, Pass, open_tokenizer

TAGS = ("OBJ", "POS", "NEG", "MOD", "HNF", "COL")
_STEPS = np.array([[0, 0, -np.inf], [0, 0, 0], [0, 0, 0]])  # from O, B or I, to each of them


class Span(NamedTuple):
    start: int
    end: int
    tag: str


class Tagger:
    def __init__(self, bundle: Bundle, encoder: Encoder, device: Device, threads: int) -> None:
        settings = bundle.part("tagger", TaggerPart)
        self.graphs = Graphs(bundle, "tagger", device, threads)
        self._encoder = encoder
        self._labels, self._after = settings.labels, settings.after
        if self._after is None:
            self._tokenizer = open_tokenizer(bundle.folder / "tagger.tokenizer.json")

    def spans(self, texts: Sequence[str], passes: Sequence[Pass]) -> list[list[Span]]:
        if self._after is None:
            passes = [Pass(self._tokenizer, text) for text in texts]
            inputs = [item.ids for item in passes]
        else:
            self._encoder.advance(passes, self._after + 1)
            inputs = [item.states[self._after][: item.own] for item in passes]
        outputs = self.graphs.run(0, inputs)
        return [
            decode(text, item.encoding.offsets, logits, self._labels)
            for text, item, (logits, _) in zip(texts, passes, outputs, strict=True)
        ]


def decode(
    text: str, offsets: Sequence[tuple[int, int]], logits: np.ndarray, groups: list[list[str]]
) -> list[Span]:
    """Spans in reading order. Each group of BIO labels is its own choice, so groups may overlap."""
    spans: list[Span] = []
    if not (units := list(_units(text, offsets))):
        return spans
    for labels, chosen in zip(groups, _choose(logits[[unit[0] for unit in units]], groups), strict=True):
        open_tag = None
        for (_, start, end), choice in zip(units, chosen, strict=True):
            label = labels[choice]
            tag = None if label == "O" else label[2:] if label[1:2] == "-" else label
            if tag and tag == open_tag and not label.startswith("B-"):
                spans[-1] = spans[-1]._replace(end=end)
            elif tag:
                spans.append(Span(start, end, tag))
            open_tag = tag
    return sorted(spans)


def _choose(logits: np.ndarray, groups: list[list[str]]) -> Sequence[np.ndarray]:
    """Each group's labels, by number, for the rows of `logits`."""
    if all([label[:2] for label in labels] == ["O", "B-", "I-"] for labels in groups):
        return list(_viterbi(logits.reshape(len(logits), -1, 3)).T)
    # A converted model may follow another scheme, in which I can open a span.
    edges = np.cumsum([len(labels) for labels in groups])[:-1]
    return [scores.argmax(1) for scores in np.split(logits, edges, axis=1)]


def _viterbi(scores: np.ndarray) -> np.ndarray:
    """For [unit, group, label], the best paths on which I follows B or I, so that no span has a hole."""
    total, origins = np.tile(_STEPS[0], (scores.shape[1], 1)) + scores[0], []
    for row in scores[1:]:
        ways = total[:, :, None] + _STEPS
        origins.append(ways.argmax(1))
        total = ways.max(1) + row
    path, groups = [total.argmax(1)], np.arange(scores.shape[1])
    for origin in reversed(origins):
        path.append(origin[groups, path[-1]])
    return np.array(path[::-1])


def _units(text: str, offsets: Sequence[tuple[int, int]]) -> Iterator[tuple[int, int, int]]:
    """The smallest stretches that take a label, each with its first token.

    Pieces of one character join, and so do pieces of a word in a script that has letter case.
    Nothing else does, since other scripts may have no spaces.
    """
    unit: tuple[int, int, int] | None = None
    for token, (start, end) in enumerate(offsets):
        start = end - len(text[start:end].lstrip())
        if start == end:
            continue
        if unit and (start < unit[2] or (start == unit[2] and _cased(text[start - 1 : start + 1]))):
            unit = (unit[0], unit[1], end)
            continue
        if unit:
            yield unit
        unit = (token, start, end)
    if unit:
        yield unit


def _cased(letters: str) -> bool:
    return all(letter.lower() != letter.upper() for letter in letters)
