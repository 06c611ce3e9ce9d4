"""What every reader gives back."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from sarcasm_runtime.errors import InputError

Record = tuple[int, list[Any]]  # a row of a CSV file or a worksheet, with its number
VERDICT_COLUMNS = ("label", "score", "stage", "reason")


@dataclass(frozen=True, slots=True)
class Row:
    """One text, the input's own columns (None for plain text) and its line or row number."""

    text: str
    cells: dict[str, Any] | None
    number: int
    context: tuple[str, ...] = ()  # the turns that it answers, oldest first


@dataclass
class Table:
    """Rows that are read as they are asked for, once."""

    columns: list[str]  # empty for plain text
    rows: Iterator[Row]
    choices: list[str] = field(default_factory=list)  # how the input was read, for the user
    name: str = ""
    progress: Callable[[], float | None] = lambda: None  # the share read, where the size is known

    def __iter__(self) -> Iterator[Row]:
        return self

    def __next__(self) -> Row:
        try:
            return next(self.rows)
        except (InputError, OSError):
            with naming(self.name):
                raise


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


def filled(values: list[Any]) -> int:
    return sum(bool(as_text(value)) for value in values)
