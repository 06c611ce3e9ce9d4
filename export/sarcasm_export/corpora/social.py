"""Readers for forum comments and tweets. Where they have a label, it is the writer's own hashtag or "/s"."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from sarcasm_export.corpora.example import Example, Split, hashed_split
from sarcasm_export.corpora.labels import label_key, reply_key
from sarcasm_export.corpora.public import read_csv, read_lines, unescaped

# They give the label away: the real speakers have two letters, and the model-written ones have one.
_SPEAKER = re.compile(r"^[A-Z]+: |<?[A-Z]{1,2}>?(?=さん)")


def _split(text: str) -> Split:
    return hashed_split(text, dev=0.04, test=0.04)


def _threads(folder: Path) -> Iterator[tuple[str, str, int]]:
    """Parent, reply and tag from the three copies of the corpus, whose folders lie side by side."""
    for row in read_csv(folder / "stage_7.0/labeled_test.csv"):
        yield row["parent_comment"], row["comment"], int(row["label"])
    for row in read_csv(folder.parent / "sarc-b/data/test.csv", "\t"):
        yield row["post"], row["reply"], int(row["sarcasm"])
    for row in read_csv(folder.parent / "sarc-c/train-balanced-sarcasm-small.csv"):
        yield row["parent_comment"], row["comment"], int(row["label"])


def sarc(folder: Path) -> Iterator[Example]:
    for _, text, tag in _threads(folder):
        yield Example(text, tag, _split(text))
    for name in ("train", "validation"):
        texts, tags = (read_lines(folder / f"stage_7.0/split_data/{side}_{name}.txt") for side in "Xy")
        for text, digit in zip(texts, tags, strict=True):
            yield Example(text, int(digit), _split(text))


def sarc_replies(folder: Path) -> Iterator[Example]:
    for parent, text, tag in _threads(folder):
        yield Example(text, tag, _split(text), context=parent, key=reply_key(parent, text))


def bamman_smith(folder: Path) -> Iterator[Example]:
    for line in read_lines(folder / "BnSData/SarcasmDataset_Final.txt")[1:]:
        text, tag = line.split("\t\t")
        yield Example(text, int(tag), _split(text))


def cliche(folder: Path) -> Iterator[Example]:
    for tag, (kind, files) in enumerate((("neg", 40), ("pos", 10))):
        for number in range(files):
            for raw in read_lines(folder / f"baseline/{kind}_data/{kind}{number}.txt"):
                text = unescaped(raw)
                yield Example(text, tag, hashed_split(text, dev=0.02, test=0.02), key=label_key(raw))


def goemotions(folder: Path) -> Iterator[Example]:
    """Comments without a mask, which no user's text has."""
    splits: tuple[Split, ...] = ("train", "dev", "test")
    for split in splits:
        for line in read_lines(folder / f"data/original/{split}.tsv"):
            raw = line.partition("\t")[0]
            if "[NAME]" not in raw and "[RELIGION]" not in raw:
                text = raw[1:-1].replace('""', '"') if raw.startswith('"') else raw
                yield Example(text, None, split, key=label_key(raw))


def flute(folder: Path) -> Iterator[Example]:
    """Sarcastic and literal rewrites of one sentence. They are partly model-written, so none is a test."""
    for name in ("SarcasmNLI/sarcasm_train.jsonl", "testgolddata/sarcasm_test.jsonl"):
        for row in map(json.loads, read_lines(folder / name)):
            yield Example(row["hypothesis"], int(row["label"] == "Contradiction"), "train", row["premise"])


def ja_sarcasm(folder: Path) -> Iterator[Example]:
    """Japanese dialogues' last turns. Sarcastic training turns are model-written; people judged the test."""
    for row in map(json.loads, read_lines(folder / "large_train.jsonl")):
        text = _unnamed(row["input"].partition("発言:\n")[2])
        yield Example(text, int(row["output"] == "はい"), hashed_split(text, dev=0.1, test=0))
    for row in map(json.loads, read_lines(folder / "labeled_test_dataset.jsonl")):
        yield Example(_unnamed(row["output"]), int(row["label"] == "皮肉"), "test")


def _unnamed(turn: str) -> str:
    return _SPEAKER.sub("", turn).replace("\n", "")
