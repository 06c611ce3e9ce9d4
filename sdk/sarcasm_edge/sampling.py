"""Draw the rows that are most worth a person's time, each with the number of rows that it stands for."""

import random
from collections import Counter
from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

from sarcasm_edge.summary import Outcome, outcome
from sarcasm_runtime.verdict import Stage, Verdict

Item = TypeVar("Item")
ROWS = 300
KINDS = ("flagged", "near miss", "random")


class Drawn(NamedTuple, Generic[Item]):
    item: Item
    kind: str
    weight: float


def draw(results: Iterable[tuple[Item, Verdict]], threshold: float, size: int) -> list[Drawn[Item]]:
    """A third each of the flags, the near misses and the rest, at random, in one pass.

    What a small kind leaves over goes to the others. The rows come shuffled, so that a sheet which is
    filled in from the top, and left unfinished, is still a random sample of each kind.
    """
    chance = random.Random(0)
    kept: dict[str, list[Item]] = {kind: [] for kind in KINDS}
    seen: Counter[str] = Counter()
    for item, verdict in results:
        if verdict.stage is Stage.NONE:
            continue
        found = outcome(verdict, threshold)
        kind = found.value if found in (Outcome.FLAGGED, Outcome.NEAR_MISS) else "random"
        seen[kind] += 1
        if len(kept[kind]) < size:
            kept[kind].append(item)
        elif (place := chance.randrange(seen[kind])) < size:
            kept[kind][place] = item
    drawn: list[Drawn[Item]] = []
    for number, kind in enumerate(sorted(KINDS, key=seen.__getitem__)):
        count = min(seen[kind], (size - len(drawn)) // (len(KINDS) - number))
        drawn += [Drawn(item, kind, seen[kind] / count) for item in chance.sample(kept[kind], count)]
    chance.shuffle(drawn)
    return drawn
