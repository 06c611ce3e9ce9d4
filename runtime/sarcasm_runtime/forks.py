"""Let objects that hold threads, locks or connections start afresh in a forked child."""

import os
import threading
import weakref
from typing import Protocol


class Forkable(Protocol):
    def after_fork(self) -> None: ...


_watched: weakref.WeakSet[Forkable] = weakref.WeakSet()
_barriers: "weakref.WeakSet[threading.RLock]" = weakref.WeakSet()
_registry = threading.RLock()
_held: "list[threading.RLock]" = []


def watch(owner: Forkable) -> None:
    _watched.add(owner)


def barrier() -> "threading.RLock":
    """A lock that a fork waits for. Its holder must take no other lock, or the fork could deadlock."""
    lock = threading.RLock()
    with _registry:
        _barriers.add(lock)
    return lock


def abandon(inherited: object) -> None:
    """Never destroy it, even at exit: a session would wait for threads that the child lacks."""
    import ctypes

    ctypes.pythonapi.Py_IncRef(ctypes.py_object(inherited))


def _before() -> None:
    _registry.acquire()
    for lock in list(_barriers):
        lock.acquire()
        _held.append(lock)


def _release() -> None:
    while _held:
        _held.pop().release()
    _registry.release()


def _in_child() -> None:
    _release()
    for owner in list(_watched):
        owner.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_release, after_in_child=_in_child)
