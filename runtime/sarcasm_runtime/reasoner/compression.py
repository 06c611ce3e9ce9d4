"""Shorten a reasoning to the words that matter most."""

import math
import re
from collections.abc import Sequence

PROTECTED = 5
_CONNECTORS = {"but", "however", "yet", "although", "though", "despite", "whereas", "instead"}
_STOP_WORDS = set(
    "a an the this that these those it its they their them he she his her we you i is are was were be been "
    "being has have had do does did of to in on at by for with from as and or so which who what there "
    "will would can could about into than then also very".split()
)
_GRADIENT, _CONNECTOR, _CONTENT, _STOP = 1000, 500, 10, 1


def compress(text: str, norms: Sequence[tuple[int, float]], share: float) -> str:
    """Keep `share` of the words, by tier and then by gradient. The two top tiers always stay.

    `norms` has the last character's index and the gradient norm of each of the classifier's tokens.
    """
    found = list(re.finditer(r"\S+", text))
    owner = {index: number for number, word in enumerate(found) for index in range(*word.span())}
    ranked = sorted(((norm, owner[index]) for index, norm in norms if index in owner), reverse=True)
    heaviest = {number for _, number in ranked[:PROTECTED]}
    weights = {number: norm for norm, number in reversed(ranked)}

    def tier(number: int) -> int:
        if number in heaviest:
            return _GRADIENT
        word = re.sub(r"^\W+|\W+$", "", found[number][0].lower())
        return _CONNECTOR if word in _CONNECTORS else _STOP if not word or word in _STOP_WORDS else _CONTENT

    order = sorted(range(len(found)), key=lambda number: (-tier(number), -weights.get(number, 0)))
    count = max(math.ceil(share * len(found)), sum(tier(number) >= _CONNECTOR for number in order))
    return " ".join(found[number][0] for number in sorted(order[:count]))
