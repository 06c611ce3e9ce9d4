"""Reading texts with their labels."""

from collections.abc import Iterator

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


def read_labelled(
    source: StrPath,
    *,
    column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
) -> list[tuple[str, bool]]:
    """Each text and whether it is sarcastic. Rows with no text or labelled unsure are left out."""
    examples = []
    with open_rows(source, column=column, encoding=encoding, guarded=True) as table:
        with naming(table.name):
            chosen = _label_column(table.columns, label_column)
        for row, value in _decided(table, chosen):
            if not row.text:
                continue
            if value.casefold() not in _LABELS:
                found = f"the unknown label {listing([value])}" if value else "no label"
                raise InputError(
                    f"{table.name}: row {row.number} has {found} in column {chosen!r}. Use 1/0, "
                    "yes/no, true/false or sarcastic/sincere, or pass another --label-column."
                )
            examples.append((row.text, _LABELS[value.casefold()]))
    return examples


def read_texts(source: StrPath, *, column: str | None = None, encoding: str | None = None) -> list[str]:
    """The texts that `read_labelled` would give, from a file that need not have labels."""
    with open_rows(source, column=column, encoding=encoding, guarded=True) as table:
        chosen = next((name for name in table.columns if fold(name) == "label"), "")
        return [row.text for row, _ in _decided(table, chosen)]


def _decided(table: Table, label_column: str) -> Iterator[tuple[Row, str]]:
    unsure = 0
    for row in table:
        value = as_text((row.cells or {}).get(label_column))
        if value.casefold() == "unsure":
            unsure += 1
        else:
            yield row, value
    if unsure:
        terminal.note(f"Skipped {unsure:,} {'row' if unsure == 1 else 'rows'} labelled unsure.")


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
