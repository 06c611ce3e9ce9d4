"""The span tagger: layers that branch off the encoder, or a converted model with its own."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sarcasm_runtime.bundle import Bundle
from sarcasm_runtime.devices import Device
from sarcasm_runtime.encoder import Encoder, Pass, open_tokenizer
from sarcasm_runtime.graphs import Graphs

TAGS = ("OBJ", "POS", "NEG", "MOD", "HNF", "COL")


class Span(NamedTuple):
    start: int
    end: int
    tag: str


class Tagger:
    def __init__(self, bundle: Bundle, encoder: Encoder, device: Device, threads: int) -> None:
        settings = bundle.parts["tagger"]
        self.graphs = Graphs(bundle, "tagger", device, threads)
        self._encoder = encoder
        self._labels: list[list[str]] = settings["labels"]
        self._after: int | None = settings.get("after")
        if self._after is None:
            self._tokenizer = open_tokenizer(bundle.folder / "tagger.tokenizer.json")

    def spans(self, texts: Sequence[str], passes: Sequence[Pass]) -> list[list[Span]]:
        if self._after is None:
            passes = [Pass(self._tokenizer, text) for text in texts]
            inputs = [item.ids for item in passes]
        else:
            self._encoder.advance(passes, self._after + 1)
            inputs = [item.states[self._after] for item in passes]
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
    units = list(_units(text, offsets))
    column = 0
    for labels in groups:
        chosen = logits[:, column : column + len(labels)].argmax(1)
        column += len(labels)
        open_tag = None
        for token, start, end in units:
            label = labels[chosen[token]]
            tag = None if label == "O" else label[2:] if label[1:2] == "-" else label
            if tag and tag == open_tag and not label.startswith("B-"):
                spans[-1] = spans[-1]._replace(end=end)
            elif tag:
                spans.append(Span(start, end, tag))
            open_tag = tag
    return sorted(spans)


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
