"""What every reader gives back."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sarcasm_runtime.errors import InputError


@dataclass(frozen=True, slots=True)
class Row:
    """One text, the input's own columns (None for plain text) and its line or row number."""

    text: str
    cells: dict[str, Any] | None
    number: int


class Table:
    """Rows that are read as they are asked for, once. `columns` is empty for plain text."""

    def __init__(
        self,
        name: str,
        columns: list[str],
        rows: Iterator[Row],
        progress: Callable[[], float | None],
    ) -> None:
        self.name = name
        self.columns = columns
        self._rows = rows
        self._progress = progress

    def __iter__(self) -> Iterator[Row]:
        return self

    def __next__(self) -> Row:
        try:
            return next(self._rows)
        except (InputError, OSError):
            with naming(self.name):
                raise

    def progress(self) -> float | None:
        """The share read so far, from 0 to 1; None for a pipe, whose size is unknown."""
        return self._progress()


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put the file's name on errors, so that the parsers need not carry it around."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except OSError as error:
        raise InputError(
            f"{name}: cannot be read ({error.strerror or error}). Check the path and its permissions."
        ) from error


def as_text(value: Any) -> str:
    return "" if value is None else str(value).strip()
