"""Reading texts with their labels."""

from sarcasm_edge.files.columns import find_column, fold, listing
from sarcasm_edge.files.formats import StrPath
from sarcasm_edge.files.reader import open_rows
from sarcasm_edge.files.table import as_text, naming
from sarcasm_runtime.errors import InputError

_LABELS = {
    **dict.fromkeys(("1", "1.0", "yes", "true", "sarcastic"), True),
    **dict.fromkeys(("0", "0.0", "no", "false", "sincere"), False),
}
_LABEL_NAMES = ("labels", "sarcastic", "is sarcastic", "sarcasm", "is sarcasm", "class", "target")


def read_labelled(
    source: StrPath, *, column: str | None = None, label_column: str | None = None
) -> list[tuple[str, bool]]:
    """Each text and whether it is sarcastic. Rows with no text are left out."""
    examples = []
    with open_rows(source, column=column) as table:
        with naming(table.name):
            chosen = _label_column(table.columns, label_column)
        for row in table:
            if not row.text:
                continue
            value = as_text((row.cells or {}).get(chosen))
            if value.casefold() not in _LABELS:
                found = f"the unknown label {listing([value])}" if value else "no label"
                raise InputError(
                    f"{table.name}: row {row.number} has {found} in column {chosen!r}. Use 1/0, "
                    "yes/no, true/false or sarcastic/sincere, or pass another --label-column."
                )
            examples.append((row.text, _LABELS[value.casefold()]))
    return examples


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
