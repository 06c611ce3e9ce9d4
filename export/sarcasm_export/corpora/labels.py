"""Model labels: one digit for each real text, stored under a hash. `docs/labels.md` has the method."""

import hashlib
import html
import lzma
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from sarcasm_export.corpora.example import Example

FOLDER = Path(__file__).parent.parent / "data" / "labels"
# By digit: the probability that training aims at, and the class that it is measured as.
PROBABILITY = (0.01, 0.06, 0.15, 0.3, 0.42, 0.58, 0.7, 0.85, 0.94, 0.99)
CLASS = (0, 0, 0, 0, None, None, None, 1, 1, 1)


def label_key(text: str) -> str:
    """Of a corpus's own field, before any cleaning. It holds none of the text."""
    return hashlib.sha256(" ".join(html.unescape(text).split()).encode()).hexdigest()[:12]


def reply_key(parent: str, reply: str) -> str:
    return label_key(f"{parent} || {reply}")


def digits(name: str, folder: Path = FOLDER) -> dict[str, int]:
    path = folder / f"{name}.tsv.xz"
    lines = lzma.decompress(path.read_bytes()).decode().splitlines() if path.exists() else []
    return {key: int(digit) for key, digit in map(str.split, lines)}


def store(name: str, new: Mapping[str, int], folder: Path = FOLDER) -> None:
    """Add labels to a file. One that is there already stays."""
    lines = (f"{key}\t{digit}\n" for key, digit in sorted({**new, **digits(name, folder)}.items()))
    (folder / f"{name}.tsv.xz").write_bytes(lzma.compress("".join(lines).encode()))


def attach(
    examples: Iterable[Example], known: Mapping[str, int], trust: float, by_model: bool
) -> list[Example]:
    """Give each example its key and, if it has a digit, a probability that `trust` draws toward its label.

    With `by_model` the digit's class then replaces that label, which may be a tag that no reader could guess.
    For the same reason, a label that is trusted less than a digit is not trained on without one.
    """
    attached = []
    for item in examples:
        key = item.key or label_key(item.text)
        doubtful = by_model or (item.split == "train" and trust < 0.5)
        label, probability = None if doubtful else item.label, None
        if (digit := known.get(key)) is not None:
            probability = PROBABILITY[digit]
            if item.label is not None:
                probability += trust * (item.label - probability)
            label = CLASS[digit] if by_model else item.label
        attached.append(replace(item, key=key, label=label, probability=probability))
    return attached
