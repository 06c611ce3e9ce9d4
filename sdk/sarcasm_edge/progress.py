"""Show on standard error how far a long run has come."""

import sys
from collections.abc import Callable, Iterable, Iterator
from time import monotonic
from typing import TypeVar

import click

from sarcasm_edge import terminal

Item = TypeVar("Item")
_STEPS = 1000
_SECONDS_BETWEEN_LINES = 20


def shown(items: Iterable[Item], label: str, share: Callable[[int], float | None]) -> Iterator[Item]:
    """A bar on a terminal. In a log, or where the size is unknown, a line now and then.

    `share` tells how much is done once that many items are.
    """
    if terminal.is_terminal(sys.stderr) and share(0) is not None:
        with click.progressbar(length=_STEPS, label=label, file=sys.stderr) as bar:
            for count, item in enumerate(items, 1):
                yield item
                if step := int(_STEPS * (share(count) or 0)) - bar.pos:
                    bar.update(step)
            bar.update(_STEPS - bar.pos)
        return
    due = monotonic() + _SECONDS_BETWEEN_LINES
    for count, item in enumerate(items, 1):
        yield item
        if (now := monotonic()) >= due:
            due, done = now + _SECONDS_BETWEEN_LINES, share(count)
            terminal.note(f"{label}: {count:,} so far" + ("" if done is None else f", {done:.0%}"))
