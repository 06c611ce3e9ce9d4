"""The guard that keeps a spreadsheet from running a CSV cell as a formula, and its undoing."""

import re
from typing import Any

# Apostrophes before the sign count too, so that a cell which had its own gets it back.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NUMBER = re.compile(r"'*\s*[+-][\d.,\s]*([eE][+-]?\d+)?%?")


def guard(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _runs(value) else value


def unguard(value: str) -> str:
    return value[1:] if value.startswith("'") and _runs(value) else value


def _runs(value: str) -> bool:
    return bool(_FORMULA.match(value)) and not _NUMBER.fullmatch(value)
