"""A user's labelled file as a corpus."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from sarcasm_edge.detector import open_bundle
from sarcasm_edge.files import read_labelled
from sarcasm_export.corpora.catalogue import Corpus
from sarcasm_export.corpora.example import Example, Split, identity, share
from sarcasm_runtime.errors import InputError
from sarcasm_runtime.judging.engine import Engine
from sarcasm_runtime.judging.parts import Parts

LEAST_PER_CLASS = 20
_HELD_OUT = 0.15  # for development, and as much again for the test


def read(
    path: Path, column: str | None = None, label_column: str | None = None, encoding: str | None = None
) -> list[Example]:
    """Every row, with both classes in every split, and copies of one text in the same split."""
    rows = read_labelled(path, column=column, label_column=label_column, encoding=encoding)
    groups: dict[str, list[tuple[str, int]]] = defaultdict(list)
    for text, sarcastic in rows:
        groups[identity(text)].append((text, int(sarcastic)))
    examples = []
    for label, name in enumerate(("sincere", "sarcastic")):
        keys = sorted((key for key, group in groups.items() if key and group[0][1] == label), key=share)
        if len(keys) < LEAST_PER_CLASS:
            raise InputError(
                f"{path} has {len(keys)} distinct {name} texts; training needs both classes, "
                f"with at least {LEAST_PER_CLASS} texts of each"
            )
        held = round(_HELD_OUT * len(keys))
        for rank, key in enumerate(keys):
            split: Split = "test" if rank < held else "dev" if rank < 2 * held else "train"
            examples += [Example(text, own, split) for text, own in groups[key]]
    return examples


def shortened(examples: Sequence[Example], bundle: Path | None = None) -> Iterator[Example]:
    """Long texts as the passages that a model sees. Test texts stay whole.

    Every passage of a sincere text is sincere. Of a sarcastic text, the one that the bundle finds
    most sarcastic is kept, since that is the passage that would have to carry the verdict.
    """
    parts = Parts(open_bundle(bundle))
    for item in examples:
        text = parts.bundle.normalised(item.text).text
        if item.split == "test" or len(text) <= parts.bundle.calibration.window:
            yield item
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
