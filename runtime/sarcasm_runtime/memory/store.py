"""The memory file: users' corrections in SQLite.

The journal is SQLite's default kind and deletion overwrites, so at rest there is one file, and a
forgotten text is in none of its pages.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sarcasm_runtime import forks
from sarcasm_runtime.errors import StoreError

FORMAT_VERSION = 1
_APPLICATION_ID = 0x53415243
_BUSY_SECONDS = 60
_SCHEMA = (
    # AUTOINCREMENT never reuses an id, so a larger one always means a row that is new to a reader.
    """CREATE TABLE corrections (
        id INTEGER PRIMARY KEY AUTOINCREMENT, key BLOB NOT NULL UNIQUE, text TEXT NOT NULL,
        sarcastic INTEGER NOT NULL, model TEXT, vector BLOB)""",
    "CREATE TABLE index_cache (model TEXT NOT NULL, last_id INTEGER NOT NULL, sha256 TEXT NOT NULL)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


class Store:
    """Not thread-safe: its owner holds a lock."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.index_path = path.with_name(f"{path.name}.index")
        # A child forked while a thread is inside SQLite would inherit its locks, and never get the file.
        self._in_sqlite = forks.barrier()
        with self._using("open"):
            self._db = sqlite3.connect(path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            self._prepare()
        except StoreError:
            self.close()
            raise

    def _prepare(self) -> None:
        self.query("PRAGMA secure_delete = ON")
        self.query("PRAGMA synchronous = EXTRA")
        self.query("PRAGMA fullfsync = ON")  # on macOS, a plain fsync leaves the data in the drive's cache
        if self._blank():
            with self.writing():
                for statement in _SCHEMA if self._blank() else ():  # another process may have won
                    self.query(statement)
        if self.value("PRAGMA application_id") != _APPLICATION_ID:
            raise StoreError(f"{self.path} is a database, but not a sarcasm-edge memory file")
        if (version := self.value("PRAGMA user_version")) > FORMAT_VERSION:
            raise StoreError(
                f"{self.path} has format version {version}, newer than the {FORMAT_VERSION} that "
                "this release reads; upgrade sarcasm-edge"
            )

    def _blank(self) -> bool:
        return not (self.value("SELECT count(*) FROM sqlite_master") or self.value("PRAGMA application_id"))

    def close(self) -> None:
        with self._in_sqlite:
            self._db.close()

    def query(self, statement: str, *values: object) -> list[Any]:
        try:
            with self._in_sqlite:
                return self._db.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise StoreError(f"cannot use the memory file {self.path}: {error}") from error

    def value(self, statement: str, *values: object) -> Any:
        rows = self.query(statement, *values)
        return rows[0][0] if rows else None

    def write_all(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        with self.writing():
            self._db.executemany(statement, rows)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction: it is on disk when this ends, or none of it happened."""
        with self._using("write"), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def _using(self, action: str) -> Iterator[None]:
        try:
            with self._in_sqlite:
                yield
        except sqlite3.Error as error:
            raise StoreError(f"cannot {action} the memory file {self.path}: {error}") from error
