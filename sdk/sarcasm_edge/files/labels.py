"""Reading texts with their labels."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from sarcasm_edge import terminal
from sarcasm_edge.files.columns import find_column, fold, listing
from sarcasm_edge.files.formats import StrPath
from sarcasm_edge.files.reader import open_rows
from sarcasm_edge.files.table import Row, Table, as_text, naming
from sarcasm_runtime.errors import InputError

_LABELS = {
    **dict.fromkeys(("1", "1.0", "yes", "true", "sarcastic"), True),
    **dict.fromkeys(("0", "0.0", "no", "false", "sincere"), False),
}
_LABEL_NAMES = ("labels", "sarcastic", "is sarcastic", "sarcasm", "is sarcasm", "class", "target")
# A review sheet's columns: how each row was drawn, and how many rows of the whole input it stands for.
KIND_COLUMN = "picked_as"
WEIGHT_COLUMN = "sampling_weight"


class Labelled(NamedTuple):
    text: str
    sarcastic: bool
    weight: float = 1.0


def read_labelled(
    source: StrPath,
    *,
    column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
) -> list[tuple[str, bool]]:
    """The same as `read_weighted`, for those who need no weights."""
    rows = read_weighted(source, column=column, label_column=label_column, encoding=encoding)
    return [(row.text, row.sarcastic) for row in rows]


def read_weighted(
    source: StrPath,
    *,
    column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
) -> list[Labelled]:
    """Each text and whether it is sarcastic. Rows with no text or labelled unsure are left out.

    So are the rows of a review sheet that are not filled in. Their weight goes to the others of their kind.
    """
    rows: list[tuple[str, Labelled]] = []
    drawn: dict[str, float] = defaultdict(float)
    marked: dict[str, float] = defaultdict(float)
    with open_rows(source, column=column, encoding=encoding, guarded=True) as table:
        with naming(table.name):
            chosen = _label_column(table.columns, label_column)
        kinds, weights = (_named(table, name) for name in (KIND_COLUMN, WEIGHT_COLUMN))
        if kinds and not weights:
            raise InputError(
                f"{table.name}: is a review sheet that has lost its column {WEIGHT_COLUMN!r}. Put it back."
            )
        for row, value in _decided(table, chosen):
            if not row.text:
                continue
            kind, weight = _cell(row, kinds), _weight(table, row, weights) if weights else 1.0
            drawn[kind] += weight
            if value is None:
                continue
            if value.casefold() not in _LABELS:
                found = f"the unknown label {listing([value])}" if value else "no label"
                raise InputError(
                    f"{table.name}: row {row.number} has {found} in column {chosen!r}. Use 1/0, "
                    "yes/no, true/false or sarcastic/sincere, or pass another --label-column."
                )
            marked[kind] += weight
            rows.append((kind, Labelled(row.text, _LABELS[value.casefold()], weight)))
    if weights and not rows:
        raise InputError(f"{table.name}: no row is filled in. Put yes or no in column {chosen!r}.")
    if kinds and (absent := drawn.keys() - marked.keys()):
        terminal.note(
            f"Warning: no row picked as {listing(sorted(absent))} is filled in, so the others do not stand "
            "for the whole input. Fill in the sheet from the top, in its own order."
        )
    return [
        row._replace(weight=row.weight * drawn[kind] / marked[kind]) if weights else row for kind, row in rows
    ]


def read_texts(source: StrPath, *, column: str | None = None, encoding: str | None = None) -> list[str]:
    """The texts that `read_labelled` would give, from a file that need not have labels."""
    with open_rows(source, column=column, encoding=encoding, guarded=True) as table:
        return [row.text for row, value in _decided(table, _named(table, "label")) if value is not None]


def _decided(table: Table, label_column: str) -> Iterator[tuple[Row, str | None]]:
    """Each row with its label, which is None if the row is to be skipped."""
    is_sheet = label_column and _named(table, WEIGHT_COLUMN)
    skipped = {"labelled unsure": 0, "not filled in": 0}
    for row in table:
        value = _cell(row, label_column)
        if is_skipped := value.casefold() == "unsure" or (is_sheet and not value):
            skipped["labelled unsure" if value else "not filled in"] += 1
        yield row, None if is_skipped else value
    for cause, count in skipped.items():
        if count:
            terminal.note(f"Skipped {count:,} {'row' if count == 1 else 'rows'} {cause}.")


def _named(table: Table, name: str) -> str:
    return next((column for column in table.columns if fold(column) == fold(name)), "")


def _cell(row: Row, column: str) -> str:
    return as_text((row.cells or {}).get(column)) if column else ""


def _weight(table: Table, row: Row, column: str) -> float:
    try:
        # A spreadsheet may have saved it with a decimal comma.
        weight = float(_cell(row, column).replace(",", "."))
    except ValueError:
        weight = math.nan
    if not 0 < weight <= 1e12:
        raise InputError(
            f"{table.name}: row {row.number} has {listing([_cell(row, column)])} in column {column!r}, which "
            "must hold a number above 0. For a row that you added, put 1."
        )
    return weight


def _label_column(columns: list[str], name: str | None) -> str:
    if len(columns) < 2:
        raise InputError(
            "has no labels. Use a .csv, .tsv, .json, .jsonl or .xlsx file with a text column and "
            "a label column (--column, --label-column)."
        )
    if name is not None:
        return find_column(columns, name, "--label-column")
    # Only the heading counts: a column of yes and no could as well mean "resolved".
    candidates = [column for column in columns if fold(column) == "label"] or [
        column for column in columns if fold(column) in _LABEL_NAMES
    ]
    if len(candidates) != 1:
        raise InputError(
            "cannot tell which column holds the labels. "
            f"Pass --label-column with one of: {listing(candidates or columns)}."
        )
    return candidates[0]
