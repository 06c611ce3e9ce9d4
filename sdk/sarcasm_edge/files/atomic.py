"""Output files that appear whole or not at all."""

import errno
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sarcasm_edge.files.formats import StrPath
from sarcasm_runtime.errors import InputError

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def atomic_path(path: StrPath, *, protect: Iterable[StrPath] = ()) -> Iterator[Path]:
    """Give a temporary path that replaces `path` if the block ends without an error.

    `path` may not be one of the files in `protect`, where "-" stands for standard input.
    """
    with _reported(path):
        existing = _check(path, protect)
    if existing and not stat.S_ISREG(existing.st_mode):
        # A device or a named pipe, such as /dev/null, must be written to and never replaced.
        yield Path(path)
        return
    # Replacing a symbolic link would leave the file behind it stale.
    final = Path(os.path.realpath(path))
    temporary = final.with_name(f".partial-{os.urandom(6).hex()}{final.suffix}")
    try:
        with _reported(path):
            temporary.touch(exist_ok=False)
            if existing:
                # Some network and FAT drives have no permissions to set.
                with suppress(OSError):
                    temporary.chmod(stat.S_IMODE(existing.st_mode))
        # Any other error in the block is the caller's own, and may be about another file.
        with _reported(path, only=_DISK_FULL):
            yield temporary
        with _reported(path):
            with temporary.open("rb+") as written:
                os.fsync(written.fileno())
            temporary.replace(final)
    finally:
        with suppress(OSError):
            temporary.unlink()


def _check(path: StrPath, protect: Iterable[StrPath]) -> os.stat_result | None:
    try:
        existing = os.stat(path)
    except FileNotFoundError:
        return None
    if stat.S_ISDIR(existing.st_mode):
        raise InputError(f"{os.fspath(path)}: is a folder. Give the output a file name.")
    for source in protect:
        with suppress(OSError):
            other = os.fstat(0) if os.fspath(source) == "-" else os.stat(source)
            if stat.S_ISREG(other.st_mode) and os.path.samestat(existing, other):
                raise InputError(
                    f"{os.fspath(path)}: is the input file, and would be overwritten. "
                    "Give the output another name."
                )
    if not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only")
    return existing


@contextmanager
def _reported(path: StrPath, only: tuple[int, ...] = ()) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if only and error.errno not in only:
            raise
        raise InputError(
            f"{os.fspath(path)}: cannot be written ({error.strerror or error}). Check that its "
            "folder exists, is writable and has room, and that no other program has it open."
        ) from error
