"""Readers for sarcasm benchmarks and everyday text. Each takes a folder laid out as its source is."""

import csv
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sarcasm_export.corpora.example import Example, Split, detokenise, hashed_split
from sarcasm_export.corpora.labels import label_key, reply_key

POLARITY = {"negative": -1.0, "neutral": 0.0, "positive": 1.0}


def read_lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8-sig", errors="replace").rstrip("\n").split("\n")


def read_csv(path: Path, delimiter: str = ",") -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def unescaped(text: str) -> str:
    """Undo the JSON escapes that some tweet collections left in."""
    text = re.sub(r"\\u([0-9a-f]{4})", lambda match: chr(int(match[1], 16)), text)
    return text.replace('\\"', '"').replace("\\n", " ").replace("\\/", "/")


def tweeteval(folder: Path) -> Iterator[Example]:
    files: dict[str, Split] = {"train": "train", "val": "dev", "test": "test"}
    for name, split in files.items():
        texts = read_lines(folder / f"datasets/irony/{name}_text.txt")
        labels = read_lines(folder / f"datasets/irony/{name}_labels.txt")
        for text, label in zip(texts, labels, strict=True):
            yield Example(text, int(label), split)


def tweeteval_sentiment(folder: Path) -> Iterator[Example]:
    # These are the sentiment task's files; none is a test of anything here.
    for name in ("val", "test"):
        texts = read_lines(folder / f"datasets/sentiment/{name}_text.txt")
        classes = read_lines(folder / f"datasets/sentiment/{name}_labels.txt")
        for raw, number in zip(texts, classes, strict=True):
            text = unescaped(raw).strip().strip('"')
            yield Example(text, None, "train", key=label_key(raw), sentiment=int(number) - 1.0)


def isarcasm(folder: Path, language: str = "En") -> Iterator[Example]:
    for number, row in enumerate(read_csv(folder / f"train/train.{language}.csv")):
        text = row["tweet" if language == "En" else "text"]
        split = hashed_split(text, dev=0.15, test=0)
        yield Example(text, int(row["sarcastic"]), split, str(number))
        # The test set has no rewrites, so the development set has none either.
        if row["rephrase"] and split == "train":
            yield Example(row["rephrase"], 0, split, str(number))
    for row in read_csv(folder / f"test/task_A_{language}_test.csv"):
        yield Example(row["text"], int(row["sarcastic"]), "test")


def isarcasm_pairs(folder: Path) -> Iterator[Example]:
    for number, row in enumerate(read_csv(folder / "test/task_C_En_test.csv")):
        for side in "01":
            yield Example(row[f"text_{side}"], int(row["sarcastic_id"] == side), "test", str(number))


def snarks(folder: Path) -> Iterator[Example]:
    items = json.loads((folder / "bbh/snarks.json").read_text(encoding="utf-8"))["examples"]
    for number, item in enumerate(items):
        options = re.findall(r"^(\([AB]\)) (.+)$", item["input"], re.MULTILINE)
        if len(options) == 2:
            for letter, text in options:
                yield Example(text, int(letter == item["target"]), "test", str(number))


def sarcasm_v2(folder: Path) -> Iterator[Example]:
    for kind in ("GEN", "HYP", "RQ"):
        for row in read_csv(folder / f"sarcasm_v2/{kind}-sarc-notsarc.csv"):
            text = re.sub(r"emoticonX\w+", " ", row["text"])
            yield Example(text, int(row["class"] == "sarc"), hashed_split(text), key=label_key(row["text"]))


def figlang(folder: Path, site: str, replies: bool = False) -> Iterator[Example]:
    """With `replies`, each comes with the turn before it."""
    for line in read_lines(folder / f"{site}/sarcasm_detection_shared_task_{site}_training.jsonl"):
        row = json.loads(line)
        raw = row["context"][-1], row["response"]
        parent, text = (detokenise(turn.replace("<URL>", "http")) for turn in raw)
        context, key = (parent, reply_key(*raw)) if replies else ("", label_key(raw[1]))
        yield Example(text, int(row["label"] == "SARCASM"), hashed_split(text), context=context, key=key)


def ghosh_veale(folder: Path) -> Iterator[Example]:
    for line in read_lines(folder / "resource/train/Train_v1.txt"):
        _, label, raw = line.split("\t", 2)
        # The classes were collected in different ways, which shows in their mentions, links,
        # retweet marks and closing hashtags.
        text = re.sub(r"^RT\b|@\w+:?|https?:\S+|(?:#\w*\s*)+$", " ", raw)
        yield Example(text, int(label), hashed_split(text, dev=0.02, test=0.02), key=label_key(raw))


def sign(folder: Path) -> Iterator[Example]:
    splits: tuple[Split, ...] = ("train", "dev", "test")
    for split in splits:
        rewrites: dict[str, list[str]] = {}
        for line in read_lines(folder / f"corpus/{split}.csv"):
            original, _, rewrite = (detokenise(part.strip()) for part in line.partition(","))
            if rewrite != original:
                rewrites.setdefault(original, []).append(rewrite)
        for number, (original, options) in enumerate(rewrites.items()):
            # The rewrite nearest in length, or length alone would tell the two apart.
            rewrite = min(options, key=lambda option: abs(len(option) - len(original)))
            yield Example(original, 1, split, f"{split}{number}")
            yield Example(rewrite, 0, split, f"{split}{number}")


@dataclass(frozen=True)
class Review:
    text: str
    label: int
    stars: int
    product: str


def reviews(folder: Path) -> Iterator[Review]:
    for label, name in enumerate(("Regular", "Ironic")):
        paths = sorted((folder / name).glob("*.txt"))
        if not paths:
            raise FileNotFoundError(2, "no reviews", str(folder / name))
        for path in paths:
            page = path.read_text(encoding="utf-8", errors="replace")
            part = dict(re.findall(r"<(STARS|TITLE|PRODUCT|REVIEW)>(.*?)</\1>", page, re.DOTALL))
            text = f"{part['TITLE'].strip()}\n\n{part['REVIEW'].strip()}"
            yield Review(text, label, round(float(part["STARS"])), part["PRODUCT"].strip())


def amazon_reviews(folder: Path) -> Iterator[Example]:
    for review in reviews(folder):
        yield Example(review.text, review.label, hashed_split(review.product), review.product)


def banking77(folder: Path) -> Iterator[Example]:
    for row in read_csv(folder / "banking_data/train.csv"):
        yield Example(row["text"], 0, hashed_split(row["text"], dev=0.05, test=0))
    for row in read_csv(folder / "banking_data/test.csv"):
        yield Example(row["text"], 0, "test")


def clinc150(folder: Path) -> Iterator[Example]:
    parts = json.loads((folder / "data/data_full.json").read_text(encoding="utf-8"))
    files: dict[str, Split] = {"train": "train", "val": "dev", "test": "test"}
    for name, split in files.items():
        for text, _ in parts[name] + parts[f"oos_{name}"]:
            yield Example(text, 0, split)


def ud_ewt(folder: Path) -> Iterator[Example]:
    """Web sentences, taken as sincere although a few are not."""
    splits: tuple[Split, ...] = ("dev", "test")
    for split in splits:
        for line in read_lines(folder / f"en_ewt-ud-{split}.conllu"):
            if line.startswith("# text = "):
                yield Example(line.removeprefix("# text = "), 0, split)


def everyday_tweets(folder: Path) -> Iterator[Example]:
    for row in read_csv(folder / "train.csv"):
        split = hashed_split(row["text"], dev=0.03, test=0.03)
        yield Example(row["text"], None, split, sentiment=POLARITY[row["sentiment"]])
