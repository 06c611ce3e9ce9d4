"""Fold letter case, so that a text means the same in capitals, Title Case or lower case."""

import re
from itertools import groupby, pairwise

# Stands after a text typed in aLtErNaTiNg case, which mocks what it says. It is the irony mark.
MOCKING = "⸮"
_SHOUT = 3  # words in a row
_WORD = re.compile(r"(?<![@\w])(?!http\b)[^\W\d_]+(?:'[^\W\d_]+)*")
_CAPITALS = re.compile(r"[A-Z]{2}")
_RISE = re.compile(r"[a-z][A-Z]")


def lower(text: str) -> str:
    # U+0130 is the one character that grows when lower-cased, which would shift the offsets.
    return text.replace("İ", "i").lower()


def folded(text: str) -> str:
    """Lower case of the same length. A word or two in capitals, among others, is stress and stays."""
    plain = lower(text)
    if not _CAPITALS.search(text):
        return plain
    words = (word for word in _WORD.finditer(text) if len(word[0]) > 1)
    runs = [(capitals, list(run)) for capitals, run in groupby(words, lambda word: word[0].isupper())]
    pieces, position = [], 0
    for capitals, run in runs:
        if capitals and len(run) < _SHOUT and len(runs) > 1:
            for word in (word for word in run if _CAPITALS.search(word[0])):
                pieces += [plain[position : word.start()], word[0]]
                position = word.end()
    return "".join([*pieces, plain[position:]])


def mocking_word(text: str) -> re.Match[str] | None:
    """The last word in alternating case, if there is more of it than names such as WiFi and LaTeX have."""
    if not _RISE.search(text):
        return None
    found = [word for word in _WORD.finditer(text) if _alternates(word[0])]
    runs: list[list[re.Match[str]]] = []
    for word in found:
        # A word of a letter or two may stand between them.
        if not runs or word.start() - runs[-1][-1].end() > 5:
            runs.append([])
        runs[-1].append(word)
    for run in reversed(runs):
        if sum(len(_RISE.findall(word)) for word in {word[0] for word in run}) >= 3:
            return run[-1]
    return None


def _alternates(word: str) -> bool:
    flips = [left.isupper() != right.isupper() for left, right in pairwise(word.replace("'", ""))]
    return bool(_RISE.search(word)) and sum(flips) > 0.6 * len(flips)
