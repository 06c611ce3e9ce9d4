"""Which suffix means which format."""

import os

StrPath = str | os.PathLike[str]

FORMATS = ("jsonl", "json", "csv", "tsv", "xlsx")
_FOREIGN = "xls xlsb xlsm ods numbers pdf doc docx odt rtf pptx parquet feather sqlite zip gz png".split()


def format_for(path: StrPath) -> str | None:
    """The format that the suffix of `path` stands for, if any."""
    suffix = os.path.splitext(path)[1][1:].lower()
    if suffix == "ndjson":
        return "jsonl"
    return suffix if suffix in FORMATS else None


def is_foreign(path: StrPath) -> bool:
    """Whether the suffix of `path` stands for a format that is neither read nor written."""
    return os.path.splitext(path)[1][1:].lower() in _FOREIGN
