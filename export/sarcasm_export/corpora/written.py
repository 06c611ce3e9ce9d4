"""Readers for the project's own model-written text. `docs/written-corpus.md` has the formats."""

import lzma
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from sarcasm_export.corpora import labels
from sarcasm_export.corpora.example import Example, Split, hashed_split
from sarcasm_export.corpora.public import read_lines

FOLDER = Path(__file__).parent.parent / "data" / "written"
HELD_OUT: dict[str, Split] = {
    "cars": "dev",
    "cooking": "dev",
    "gardening": "test",
    "pets": "test",
    "weddings": "test",
}
SPAN = re.compile(r"\{(OBJ|POS|NEG|MOD|HNF|COL)\|([^{}]*)\}")


def marked_triples(folder: Path) -> Iterator[Example]:
    """Every text of every triple or pair, with its span marks still in."""
    for path in sorted(folder.glob("*.tsv")):
        domain = path.name.partition(".")[0]
        for number, line in enumerate(read_lines(path), 1):
            # The Japanese file has no domains to hold out.
            split = hashed_split(line, 0.2, 0.2) if domain == "japanese" else HELD_OUT.get(domain, "train")
            for column, text in enumerate(line.split("\t")):
                yield Example(text, int(column == 0), split, f"{path.name}:{number}")


def triples(folder: Path) -> Iterator[Example]:
    for item in marked_triples(folder):
        text, tags = SPAN.sub(r"\2", item.text), {tag for tag, _ in SPAN.findall(item.text)}
        # Marked spans tell what the words say. Sarcastic praise means the opposite.
        literal = {"POS": 1.0, "NEG": -1.0}.get("".join(tags & {"POS", "NEG"}))
        if item.label and "POS" in tags:
            yield replace(item, text=text, literal=1.0, sentiment=-1.0)
        else:
            yield replace(item, text=text, sentiment=None if item.label else literal)


def customers(folder: Path) -> Iterator[Example]:
    """Here sarcasm is always a grievance. So is a triple's third text, and its twin is praise."""
    for _, group in groupby(triples(folder), key=lambda item: item.group):
        items = list(group)
        meant = (-1.0, 1.0, -1.0) if len(items) == 3 else (-1.0, None)
        yield from (replace(item, sentiment=value) for item, value in zip(items, meant, strict=True))


def sincere(folder: Path) -> Iterator[Example]:
    for path in sorted(folder.glob("*.txt")):
        for text in read_lines(path):
            yield Example(text, 0, hashed_split(text, dev=0.1, test=0.05))


def hard_cases(folder: Path) -> Iterator[Example]:
    """Text aimed at a model's errors on development text. All of it is for training."""
    yield from triples(folder)
    for path in sorted(folder.glob("*.txt")):
        yield from (Example(text, 0, "train") for text in read_lines(path))


def stock_phrases(folder: Path) -> Iterator[Example]:
    """Short expressions and their look-alikes. A family of phrase is held out whole."""
    for path in sorted(folder.glob("*.tsv")):
        for line in read_lines(path):
            family, digit, text = line.split("\t")
            yield _graded(text, digit, hashed_split(family, dev=0.1, test=0.15))


def posts(folder: Path) -> Iterator[Example]:
    """Unpaired, so that a wording is about as often sarcastic as in life. All are for training."""
    for path in sorted(folder.glob("*.tsv.xz")):
        for line in lzma.decompress(path.read_bytes()).decode().rstrip("\n").split("\n"):
            digit, text = line.split("\t")
            yield _graded(text, digit, "train")


def _graded(text: str, digit: str, split: Split) -> Example:
    return Example(text, labels.CLASS[int(digit)], split, probability=labels.PROBABILITY[int(digit)])


def turns(folder: Path) -> Iterator[Example]:
    """Each reply twice: after the turn that makes it sarcastic, and after the one that makes it sincere."""
    for path in sorted(folder.glob("*.tsv")):
        for number, line in enumerate(read_lines(path), 1):
            reply, *earlier = line.split("\t")
            for label, turn in zip((1, 0), earlier, strict=True):
                yield Example(reply, label, hashed_split(reply, 0.08, 0.1), f"{path.name}:{number}", turn)


def answers(folder: Path) -> Iterator[Example]:
    """A sarcastic and a plain answer to one turn, which is often a complaint. All are for training."""
    for path in sorted(folder.glob("*.tsv")):
        for number, line in enumerate(read_lines(path), 1):
            turn, *replies = line.split("\t")
            for label, reply in zip((1, 0), replies, strict=True):
                yield Example(reply, label, "train", f"{path.name}:{number}", turn)
