"""Write sheets of real text for a language model to label, and take its answers back.

For maintainers: `python -m sarcasm_export.labelling --help`. `docs/labels.md` has the method.
"""

import random
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np

from sarcasm_edge import commands
from sarcasm_export.corpora import labels
from sarcasm_export.corpora.catalogue import Library
from sarcasm_export.corpora.example import LONGEST, Example, Split, share
from sarcasm_export.progress import say
from sarcasm_runtime.errors import InputError
from sarcasm_runtime.text.normalise import normalise

SHEET = 350  # lines
_PARENT = 300  # characters shown of a parent
_FLAGGED, _DOUBTED = 0.55, 0.3  # shares of a pick; the rest is drawn at random


def unlabelled(library: Library, name: str, split: Split, taken: set[str]) -> list[Example]:
    """The distinct texts that are not labelled or `taken`, in a random order that never changes."""
    found = {
        item.key: item
        for item in library.load(name, split)
        if item.probability is None
        and item.key not in taken
        and (split != "train" or len(item.text) <= LONGEST)
    }
    return sorted(found.values(), key=lambda item: share(item.key))


def pick(logits: np.ndarray, count: int) -> list[int]:
    """The places of the texts that a model flags most, that it doubts most, and of the first others."""
    chosen: dict[int, None] = {}
    orders = np.argsort(-logits), np.argsort(np.abs(logits)), np.arange(len(logits))
    for order, reached in zip(orders, (_FLAGGED, _FLAGGED + _DOUBTED, 1), strict=True):
        fresh = [place for place in order.tolist() if place not in chosen]
        chosen |= dict.fromkeys(fresh[: round(reached * count) - len(chosen)])
    return list(chosen)


def write_sheets(rows: Sequence[tuple[str, Example]], folder: Path) -> None:
    """Each row is a label file's name and a text. A sheet shows neither its corpus nor any label."""
    folder.mkdir(parents=True)
    shuffled = random.Random(0).sample(rows, len(rows))
    for number, start in enumerate(range(0, len(rows), SHEET), 1):
        sheet = shuffled[start : start + SHEET]
        lines = (f"{line}|{_shown(item)}\n" for line, (_, item) in enumerate(sheet, 1))
        (folder / f"{number:03}.txt").write_text("".join(lines), encoding="utf-8")
        keys = (f"{name}\t{item.key}\n" for name, item in sheet)
        (folder / f"{number:03}.keys").write_text("".join(keys), encoding="utf-8")


def _shown(item: Example) -> str:
    # Version 1 keeps the writer's capitals.
    text, parent = normalise(item.text, 1)[: 2 * LONGEST], normalise(item.context, 1)[-_PARENT:]
    return f"EARLIER: {parent} || REPLY: {text}" if parent else text


def read_answers(folder: Path) -> dict[str, dict[str, int]]:
    """The digits of every answered sheet, by label file and key."""
    found: dict[str, dict[str, int]] = defaultdict(dict)
    for path in sorted(folder.glob("*.answers")):
        rows = path.with_suffix(".keys").read_text(encoding="utf-8").splitlines()
        given = re.findall(r"\b(\d+):(\d)\b", path.read_text(encoding="utf-8"))
        if sorted(int(line) for line, _ in given) != list(range(1, len(rows) + 1)):
            raise InputError(f"{path} must answer each of the lines 1 to {len(rows)} once, as number:digit")
        for line, digit in given:
            name, key = rows[int(line) - 1].split("\t")
            found[name][key] = int(digit)
    return found


@click.group(cls=commands.Program, extra="export")
def main() -> None:
    """Grow the model labels."""


@main.command()
@click.argument("folder", type=commands.PATH)
@click.argument("wanted", nargs=-1, metavar="CORPUS[:SPLIT]=COUNT...")
@click.option("--checkpoint", type=commands.PATH, help="A build's .pt file, to pick training texts by score.")
@commands.data
def draw(folder: Path, wanted: tuple[str, ...], checkpoint: Path | None, data: Path) -> None:
    """Write sheets into a new folder, without the texts of the sheets in the folders beside it."""
    library, rows = Library(data), list[tuple[str, Example]]()
    taken = {key for path in folder.parent.glob("*/*.keys") for key in path.read_text("utf-8").split()}
    for request in wanted:
        if not (match := re.fullmatch(r"([\w-]+)(?::(dev|test))?=(\d+)", request)):
            raise InputError(f"{request!r} is not of the form CORPUS[:dev|test]=COUNT")
        split: Split = "dev" if match[2] == "dev" else "test" if match[2] else "train"
        name, count = match[1], int(match[3])
        pool = unlabelled(library, name, split, taken)
        if checkpoint and split == "train":
            from sarcasm_export.neural import checkpoints, training

            pool = pool[: 6 * count]
            model = checkpoints.load(checkpoint)
            logits = training.predict(model, model.encode([normalise(item.text) for item in pool]))[:, -1]
            pool = [pool[place] for place in pick(logits, count)]
        taken |= {item.key for item in pool[:count]}
        rows += [(library.corpora[name].labels, item) for item in pool[:count]]
        say(f"{request}: {len(pool[:count]):,}")
    write_sheets(rows, folder)


@main.command()
@click.argument("folder", type=commands.PATH)
def merge(folder: Path) -> None:
    """Add a folder's answers to the project's label files."""
    for name, digits in read_answers(folder).items():
        labels.store(name, digits)
        say(f"{name}: {len(digits):,}")


if __name__ == "__main__":
    main()
