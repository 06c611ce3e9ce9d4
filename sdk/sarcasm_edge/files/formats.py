"""Which suffix means which format."""

import os

StrPath = str | os.PathLike[str]

FORMATS = ("jsonl", "json", "csv", "tsv", "xlsx")


def format_for(path: StrPath) -> str | None:
    """The format that the suffix of `path` stands for, if any."""
    suffix = os.path.splitext(path)[1][1:].lower()
    if suffix == "ndjson":
        return "jsonl"
    return suffix if suffix in FORMATS else None
