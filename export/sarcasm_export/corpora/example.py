"""One text of a corpus, and the rules that clean it and fix its split."""

import hashlib
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from sarcasm_runtime.text.normalise import normalise

Split = Literal["train", "dev", "test"]
LONGEST = 500  # characters of a training text

LABEL_TAGS = re.compile(
    r"#(?:sarcas\w*|iron(?:y|ic)\w*|not|yeahright)\b|(?<!\S)/s(?:arcasm)?\b", re.IGNORECASE
)
_NOT_CONTENT = re.compile(r"@user|\bhttp\b|[\W_]+")
_LOOSE_PUNCTUATION = re.compile(r" (?=[.,!?;:%)]|n't\b|'(?:s|m|d|t|re|ve|ll)\b)|(?<=[($]) ")


@dataclass(frozen=True, slots=True)
class Example:
    text: str
    label: int | None  # 1 sarcastic, 0 sincere, None not labelled
    split: Split
    group: str = ""  # shared by texts that belong together: a triple, a pair, a product
    context: str = ""  # the turn that the text answers
    key: str = ""  # of its model label, where the reader changed the corpus's own text
    probability: float | None = None  # what training aims at, where that is not the bare label
    sentiment: float | None = None  # what the writer means, from -1 to 1
    literal: float | None = None  # what the words say, where that differs


def strip_label_tags(text: str) -> str:
    return " ".join(LABEL_TAGS.sub(" ", text).split())


def detokenise(text: str) -> str:
    """Undo the spaces that a corpus's tokeniser left, so that they cannot identify it."""
    return _LOOSE_PUNCTUATION.sub("", re.sub(r" ['’] (?=(?:s|m|d|t|re|ve|ll)\b)", "'", text))


@lru_cache(maxsize=1 << 20)  # every text is asked for its split, and again for its copies
def identity(text: str) -> str:
    """Equal for texts that differ only in case, spacing, punctuation, mentions or label tags."""
    plain = strip_label_tags(normalise(text, version=1)).lower()  # the splits hang on it, and never move
    return _NOT_CONTENT.sub("", plain) or plain


def share(key: str) -> float:
    """A fixed number in [0, 1) for each key."""
    return int.from_bytes(hashlib.sha256(key.encode()).digest()[:6]) / 2**48


def hashed_split(text: str, dev: float = 0.1, test: float = 0.1) -> Split:
    position = share(identity(text))
    return "dev" if position < dev else "test" if position < dev + test else "train"
