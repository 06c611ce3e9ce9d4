"""A user's labelled file as a corpus."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from sarcasm_edge.detector import open_bundle
from sarcasm_edge.files import Labelled, read_weighted
from sarcasm_export.corpora.catalogue import Corpus
from sarcasm_export.corpora.example import Example, Split, identity, share
from sarcasm_export.held_out import Truth
from sarcasm_export.progress import say
from sarcasm_runtime.errors import InputError
from sarcasm_runtime.judging.engine import Engine
from sarcasm_runtime.judging.parts import Parts
from sarcasm_runtime.memory.memory import Memory
from sarcasm_runtime.text.own_words import OwnWords

NAME = "own"  # of the corpus
MAX_FALSE_ALARMS = 0.05  # of a bundle that is trained on it
LEAST_PER_CLASS = 20
_HELD_OUT = 0.15  # for development, and as much again for the test
_SQLITE = b"SQLite format 3\0"


@dataclass(frozen=True, slots=True)
class Weighted(Example):
    weight: float = 1.0  # how many texts the row stands for


def rows(
    path: Path, column: str | None = None, label_column: str | None = None, encoding: str | None = None
) -> list[Labelled]:
    """From a labelled file, a review sheet or a memory file."""
    if not _is_database(path):
        return read_weighted(path, column=column, label_column=label_column, encoding=encoding)
    with closing(Memory(path)) as memory:
        found = [Labelled(*pair) for pair in memory.corrections()]
    say(
        f"warning: the {len(found):,} corrections in {path} were probably picked by score, as the model's "
        "mistakes. A threshold and figures from them may not hold for other texts; a sheet from "
        "`sarcasm review` is a fair sample."
    )
    return found


def _is_database(path: Path) -> bool:
    with suppress(OSError):  # the reader names the cause
        if path.is_file():  # and a pipe can be read only once
            with path.open("rb") as file:
                return file.read(len(_SQLITE)) == _SQLITE
    return False


def read(
    path: Path, column: str | None = None, label_column: str | None = None, encoding: str | None = None
) -> list[Weighted]:
    return divided(rows(path, column, label_column, encoding), str(path))


def divided(labelled: Sequence[Labelled], source: str) -> list[Weighted]:
    """Every row, with both classes in every split, and copies of one text in the same split."""
    groups: dict[str, list[Labelled]] = defaultdict(list)
    for row in labelled:
        groups[identity(OwnWords(row.text).text)].append(row)
    examples = []
    for label, name in enumerate(("sincere", "sarcastic")):
        keys = sorted(
            (key for key, group in groups.items() if key and group[0].sarcastic == label), key=share
        )
        if len(keys) < LEAST_PER_CLASS:
            raise InputError(
                f"{source} has {len(keys)} distinct {name} texts; training needs both classes, "
                f"with at least {LEAST_PER_CLASS} texts of each"
            )
        held = round(_HELD_OUT * len(keys))
        for rank, key in enumerate(keys):
            split: Split = "test" if rank < held else "dev" if rank < 2 * held else "train"
            examples += [Weighted(text, int(own), split, weight=weight) for text, own, weight in groups[key]]
    return examples


def truth(examples: Sequence[Weighted]) -> Truth:
    return Truth.of([Labelled(item.text, item.label == 1, item.weight) for item in examples])


def shortened(
    examples: Sequence[Example], bundle: Path | None = None, threads: int | None = None
) -> Iterator[Example]:
    """Texts as a model sees them: the author's own words, and a long one in passages. Test texts stay whole.

    Every passage of a sincere text is sincere. Of a sarcastic text, the one that the bundle finds
    most sarcastic is kept, since that is the passage that would have to carry the verdict.
    """
    parts = Parts(open_bundle(bundle), threads=threads)
    for item in examples:
        own = OwnWords(item.text).text
        text = parts.bundle.normalised(own).text
        if item.split == "test" or len(text) <= parts.bundle.calibration.window:
            yield item if item.split == "test" else replace(item, text=own)
            continue
        engine = Engine(parts, "neural")
        passages = engine.scorer.split(text)
        if item.label:
            engine.strategy.judge(passages)
            passages = [max(passages, key=lambda passage: passage.log_odds)]
        yield from (replace(item, text=passage.text) for passage in passages)


def corpus(path: Path, examples: Sequence[Example]) -> Corpus:
    return Corpus(path.absolute(), partial(_replay, examples), "the builder's own file", "the builder's")


def _replay(examples: Sequence[Example], _: Path) -> Iterator[Example]:
    return shortened(examples)
