"""Corpora with tagged spans. Each supervises only the tags that it marks."""

import ast
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from sarcasm_export.corpora import written
from sarcasm_export.corpora.catalogue import OURS, UNSTATED, Library, missing
from sarcasm_export.corpora.example import Split, hashed_split, identity, share
from sarcasm_export.corpora.public import read_csv, read_lines
from sarcasm_runtime.errors import InputError
from sarcasm_runtime.neural.tagger import TAGS, Span
from sarcasm_runtime.text.passages import WINDOW

_SPLITS: tuple[Split, ...] = ("train", "dev", "test")
_OPINION = ("OBJ", "POS", "NEG")
_TIGHT = re.compile(r"[.,!?;:%)]+|n't|'\w{1,2}")


@dataclass(frozen=True)
class Tagged:
    text: str
    spans: frozenset[Span]
    marks: tuple[str, ...]
    split: Split


@dataclass(frozen=True)
class SpanCorpus:
    folder: str | Path
    read: Callable[[Path], Iterator[Tagged]]
    credit: str
    licence: str


def parse_marked(marked: str) -> tuple[str, frozenset[Span]]:
    text, spans, position = "", [], 0
    for match in written.SPAN.finditer(marked):
        text += marked[position : match.start()]
        spans.append(Span(len(text), len(text) + len(match[2]), match[1]))
        text, position = text + match[2], match.end()
    return text + marked[position:], frozenset(spans)


def marked(folder: Path) -> Iterator[Tagged]:
    for item in written.marked_triples(folder):
        if ".marked." in item.group:
            yield Tagged(*parse_marked(item.text), TAGS, item.split)


def _from_tokens(
    tokens: Sequence[str],
    ranges: Iterable[tuple[int, int, str]],
    marks: tuple[str, ...],
    split: Split,
) -> Tagged:
    """Join tokens as a person would type them. Ranges are of tokens, and inclusive."""
    text, starts = "", []
    for token in tokens:
        if text and not _TIGHT.fullmatch(token) and text[-1] not in "($":
            text += " "
        starts.append(len(text))
        text += token
    spans = (Span(starts[a], starts[b] + len(tokens[b]), tag) for a, b, tag in ranges if tag in marks)
    return Tagged(text, frozenset(spans), marks, split)


def aste(folder: Path) -> Iterator[Tagged]:
    for domain in ("14lap", "14res"):
        for split in _SPLITS:
            for line in read_lines(folder / f"ASTE-Data-V2-EMNLP2020/{domain}/{split}_triplets.txt"):
                text, _, triplets = line.partition("####")
                ranges = []
                for target, opinion, polarity in ast.literal_eval(triplets):
                    ranges += [(target[0], target[-1], "OBJ"), (opinion[0], opinion[-1], polarity)]
                yield _from_tokens(text.split(), ranges, _OPINION, split)


def opener(folder: Path) -> Iterator[Tagged]:
    for split in _SPLITS:
        for row in json.loads((folder / f"data/opener_en/{split}.json").read_text(encoding="utf-8")):
            text, ranges = row["text"], []
            for opinion in row["opinions"]:
                polar = opinion["Polarity"][:3].upper()
                for role, tag in (("Target", "OBJ"), ("Polar_expression", polar)):
                    for start, end in (map(int, pair.split(":")) for pair in opinion[role][1]):
                        ranges.append((len(text[:start].split()), len(text[:end].split()) - 1, tag))
            yield _from_tokens(text.split(), ranges, _OPINION, split)


def msti(folder: Path) -> Iterator[Tagged]:
    stand_ins = {"<user>": "@user", "<num>": "5", "<url>": "http"}
    for name, split in zip(("train", "val", "test"), _SPLITS, strict=True):
        lines = read_lines(folder / "datasets/Textual target labels" / name)
        for is_token, block in groupby(lines, key=lambda line: "\t" in line):
            tokens: list[str] = []
            ranges: list[tuple[int, int, str]] = []
            for token, label in (line.split("\t")[:2] for line in block if is_token):
                if token.startswith("emoji_"):
                    continue
                if label != "O":
                    continues = label.startswith("I") and ranges
                    ranges.append((ranges.pop()[0] if continues else len(tokens), len(tokens), "OBJ"))
                tokens.append(stand_ins.get(token, token))
            # With no span, the target was in a picture that we do not have.
            if ranges:
                yield _from_tokens(tokens, ranges, ("OBJ",), split)


def tweet_sentiment(folder: Path) -> Iterator[Tagged]:
    """Only the short selections: the long ones are often the whole tweet."""
    for row in read_csv(folder / "train.csv"):
        text, tag = row["text"], row["sentiment"][:3].upper()
        phrase = re.sub(r"^\W+|\W+$", "", row["selected_text"])
        usable = tag != "NEU" and 0 < len(phrase.split()) <= 3
        if usable and (match := re.search(rf"\b{re.escape(phrase)}\b", text)):
            split = hashed_split(text, dev=0.03, test=0.03)
            yield Tagged(text, frozenset([Span(*match.span(), tag)]), (tag,), split)


SPAN_CORPORA = {
    "written": SpanCorpus(written.FOLDER / "triples", marked, OURS, "MIT"),
    "written-japanese": SpanCorpus(written.FOLDER / "japanese", marked, OURS, "MIT"),
    "opener": SpanCorpus("opener", opener, "Agerri et al. 2013; Barnes et al. 2022", UNSTATED),
    "aste": SpanCorpus("aste", aste, "Xu et al. 2020", UNSTATED),
    "msti": SpanCorpus("msti", msti, "Wang et al. 2022", UNSTATED),
    "everyday-tweets": SpanCorpus(
        "tweet-sentiment-spans", tweet_sentiment, "Figure Eight; Kaggle 2020", "not checked"
    ),
}


def load(library: Library, name: str, split: Split) -> list[Tagged]:
    if name not in SPAN_CORPORA:
        raise InputError(f"unknown span corpus {name!r}; the known ones: {', '.join(SPAN_CORPORA)}")
    corpus = SPAN_CORPORA[name]
    try:
        everything = list(corpus.read(library.data / corpus.folder))
    except FileNotFoundError as error:
        raise missing(name, error, library.data) from error
    chosen = [item for item in everything if item.split == split and item.text.strip()]
    if split != "train":
        return chosen
    banned = library.held_out | {identity(item.text) for item in everything if item.split != "train"}
    return [x for x in chosen if len(x.text) <= WINDOW and identity(x.text) not in banned]


def draw(library: Library, amounts: Mapping[str, float]) -> list[Tagged]:
    """That many passes over each corpus's training split."""
    examples = []
    for name, amount in amounts.items():
        tagged, (whole, part) = load(library, name, "train"), divmod(amount, 1)
        examples += tagged * int(whole) + [item for item in tagged if share(item.text) < part]
    return examples
