"""Part-of-speech corpora, aligned with the runtime's own words."""

from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sarcasm_export.corpora.public import read_lines
from sarcasm_runtime.text.normalise import Normalised
from sarcasm_runtime.text.words import word_spans, words


class Treebank(NamedTuple):
    train: str
    test: str
    credit: str
    licence: str


TREEBANKS = {
    # The data folder has no training file of this one.
    "ud-ewt": Treebank(
        "en_ewt-ud-dev.conllu", "en_ewt-ud-test.conllu", "Universal Dependencies", "CC BY-SA 4.0"
    ),
    "tweebank": Treebank(
        "converted/en-ud-tweet-train.fixed.conllu",
        "converted/en-ud-tweet-test.fixed.conllu",
        "Liu et al. 2018",
        "CC BY-NC-SA 4.0",
    ),
}
Sentence = tuple[list[str], list[str]]


def sentences(path: Path) -> Iterator[Sentence]:
    """Words and tags. A word such as "don't" takes the tag of the token at its first character."""
    text = ""
    starts: list[int] = []
    tags: list[str] = []
    joined_until = 0
    for line in [*read_lines(path), ""]:
        fields = line.split("\t")
        if len(fields) == 10 and "-" in fields[0]:
            joined_until = int(fields[0].partition("-")[2])
        elif len(fields) == 10 and fields[0].isdigit():
            starts.append(len(text))
            tags.append(fields[3])
            tight = "SpaceAfter=No" in fields[9] or int(fields[0]) < joined_until
            text += fields[1] if tight else f"{fields[1]} "
        elif not line and text:
            plain = Normalised(text)
            sources = (plain.source_span(*span)[0] for span in word_spans(plain.text))
            yield words(plain.text), [tags[bisect_right(starts, at) - 1] for at in sources]
            text, starts, tags, joined_until = "", [], [], 0
