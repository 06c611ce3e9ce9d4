"""Read a user's polarity lexicon: CSV, VADER's format, or SenticNet's file."""

import csv
import math
import re
from collections.abc import Iterator
from pathlib import Path

from sarcasm_edge.files.decoding import open_text, read_lines
from sarcasm_edge.files.table import naming
from sarcasm_runtime.errors import InputError
from sarcasm_runtime.text.normalise import normalise

# SenticNet's file looks like Python, but is not valid Python. It is never imported or evaluated.
_SENTIC_ENTRY = re.compile(r"""senticnet\[['"](.+?)['"]\]\s*=\s*\[(.*)\]""")
_NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|\.\d+)(?:[eE][-+]?\d+)?")


def read_lexicon(path: Path) -> dict[str, float]:
    """Concepts and their polarities, scaled into [-1, 1]."""
    with naming(f"the lexicon {path}"), path.open("rb") as file, open_text(file) as text:
        lines = list(read_lines(text))
    is_sentic = any(_SENTIC_ENTRY.match(line) for line in lines)
    found = {normalise(name): value for name, value in (_sentic(lines) if is_sentic else _table(lines, path))}
    if not any(found.values()):
        raise InputError(f"the lexicon {path} has no entries; each line needs a word, then a number")
    scale = max(1.0, *map(abs, found.values()))
    return {concept: value / scale for concept, value in found.items() if concept}


def _number(cell: str) -> float | None:
    cell = cell.strip(" '\"")
    value = float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else math.inf
    return value if math.isfinite(value) else None


def _sentic(lines: list[str]) -> Iterator[tuple[str, float]]:
    for match in filter(None, map(_SENTIC_ENTRY.match, lines)):
        # Four emotion values, two moods and a label come before the polarity.
        values = [_number(cell) for cell in match[2].split(",")[:8]]
        if numbers := [value for value in values if value is not None]:
            yield match[1].replace("_", " "), numbers[-1]


def _table(lines: list[str], path: Path) -> Iterator[tuple[str, float]]:
    delimiter = max("\t;,", key=lambda mark: sum(mark in line for line in lines))
    # VADER's file has emoticons that begin with a quote.
    rows = csv.reader(lines, delimiter=delimiter, quotechar=None if delimiter == "\t" else '"')
    begun = False
    try:
        for number, row in enumerate(rows, 1):
            if len(row) > 1 and (value := _number(row[1])) is not None:
                begun = True
                yield row[0], value
            elif begun and "".join(row).strip():
                raise InputError(f"{path}, line {number}: expected a word, then a number")
    except csv.Error as error:
        raise InputError(f"cannot read the lexicon {path}: {error}") from error
