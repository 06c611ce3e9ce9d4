"""Readers for what people wrote to companies and colleagues. None of it came labelled for sarcasm."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import openpyxl

from sarcasm_export.corpora.example import Example, Split, hashed_split
from sarcasm_export.corpora.public import POLARITY, read_csv, read_lines

_TRAINING_APPS = (
    "Facebook Messenger,Flipboard,Instagram,LINE,Microsoft Word,Skype,Snapchat,Spotify,Twitter".split(",")
)
_TEST_APPS = ("Dropbox", "Netflix", "Viber")
_STARS = {1: -1.0, 2: -0.5, 4: 0.5, 5: 1.0}  # three stars are mixed or negative, seldom neutral
_CHAT_LINE = re.compile(r"\[\d\d:\d\d\] <([^>]+)> (.+)")
_BOTS = re.compile(r"ubot|floodbot", re.IGNORECASE)


def airline_tweets(folder: Path) -> Iterator[Example]:
    for row in read_csv(folder / "Tweets.csv"):
        # One tweet in 25 is sarcastic, so it takes half of them to measure recall.
        split = hashed_split(row["text"], dev=0.2, test=0.3)
        yield Example(row["text"], None, split, sentiment=POLARITY[row["airline_sentiment"]])


def app_reviews(folder: Path) -> Iterator[Example]:
    """Each app's distinct reviews, with their stars as the sentiment. Three whole apps are the test."""
    for app in (*_TRAINING_APPS, *_TEST_APPS):
        for text, stars in {
            row["content"]: int(row["score"]) for row in read_csv(folder / f"{app}.csv")
        }.items():
            split = "test" if app in _TEST_APPS else hashed_split(text, dev=0.08, test=0)
            yield Example(text, None, split, sentiment=_STARS.get(stars))


def five_star_reviews(folder: Path) -> Iterator[Example]:
    """Taken as sincere, although a few are not."""
    return (replace(item, label=0) for item in app_reviews(folder) if item.sentiment == 1)


def code_reviews(folder: Path) -> Iterator[Example]:
    book = openpyxl.load_workbook(folder / "models/code-review-dataset-full.xlsx", read_only=True)
    comments = [str(row[0]) for row in book.worksheets[0].iter_rows(min_row=2, values_only=True) if row[0]]
    book.close()
    for text in comments:
        yield Example(text, None, hashed_split(text, dev=0.05, test=0.05))


def ubuntu_irc(folder: Path) -> Iterator[Example]:
    """People's lines, without times, nicknames, bots and commands to bots. None is for training."""
    splits: tuple[Split, ...] = ("dev", "test")
    for split in splits:
        if not (paths := sorted((folder / "data" / split).glob("*.ascii.txt"))):
            raise FileNotFoundError(2, "no logs", str(folder / "data" / split))
        for path in paths:
            lines = [match.groups() for line in read_lines(path) if (match := _CHAT_LINE.match(line))]
            nicknames = {nickname.lower() for nickname, _ in lines}
            for nickname, text in lines:
                if not _BOTS.match(nickname) and not text.startswith("!"):
                    first, _, rest = text.partition(" ")
                    yield Example(rest if first.rstrip(":,").lower() in nicknames else text, None, split)
