"""The marker prior: an author's own #sarcasm or /s, and weaker hints."""

import re
from collections.abc import Container, Iterator
from typing import Any, NamedTuple

from sarcasm_runtime.symbolic.matcher import Matcher
from sarcasm_runtime.symbolic.pos import PosTagger
from sarcasm_runtime.text.words import words

# Each family of strong markers, under the pattern that says how one must stand in a text.
_FAMILIES = {
    r"(?:{})\b": ("#sarcasm", "#sarcastic", "#sarcastictweet", "#irony", "#ironic", "#not"),
    r"(?<![\w/<:])(?:{})(?![\w/]|\.\w)": ("/s", "/sarcasm"),
    r"(?:{})[)\]]": ("(sarcasm", "[sarcasm"),
    "{}": ("</sarcasm>",),
}
STRONG = re.compile(
    "|".join(frame.format("|".join(map(re.escape, family))) for frame, family in _FAMILIES.items()),
    re.IGNORECASE,
)
_STRETCHED = re.compile(r"([a-z])\1\1")
_CONTEXT = 60  # characters read on each side of a marker


class Prior(NamedTuple):
    probability: float
    span: tuple[int, int] | None  # where the strong marker stands, if there is one

    @property
    def hints_at_sarcasm(self) -> bool:
        return self.probability >= 0.5


def surroundings(text: str, match: re.Match[str], tagger: PosTagger) -> Iterator[str]:
    """Features that tell a tag ("Fine. #not") from a mention or a plain word ("I am #not going")."""
    before = words(text[max(0, match.start() - _CONTEXT) : match.start()])
    rest = text[match.end() : match.end() + _CONTEXT]
    after = words(rest)
    marker = "#not" if match[0].lower() == "#not" else match[0][0]
    prose = [word for word in after if word[0].isalnum() and word != "http"]
    left = tagger.classes(before[-1:])[0].partition("|")[0] if before else "start"
    if not prose:
        right = "question" if after[:1] == ["?"] else "end"
    elif after[0] != prose[0]:
        right = "mark"
    else:
        right = "capital" if rest.lstrip()[0].isupper() else "word"
    yield from (f"marker {marker}", f"left {left}", f"right {right}", f"{marker} right {right}")
    yield from (f"left {left} right {right}", f"{marker} left {left}")
    yield from (f"before {word}" for word in before[-1:])
    yield from (f"near {word}" for word in before[-3:])
    yield from (f"after {word}" for word in after[:1])


def matcher(stored: dict[str, Any]) -> Matcher[str]:
    """Finds which tiers of marker a text's words hold."""
    strong = [" ".join(words(marker)) for family in _FAMILIES.values() for marker in family]
    tiers = {"strong": strong, "hashtags": stored["hashtags"], "emoji": stored["emoji"]}
    return Matcher({pattern: tier for tier, patterns in tiers.items() for pattern in patterns})


def hints(text: str, tiers: Container[str]) -> tuple[bool, bool, bool]:
    """Whether the text has a weak hashtag, a contradictory emoji, and a stretched word."""
    return "hashtags" in tiers, "emoji" in tiers, _STRETCHED.search(text) is not None


class MarkerPrior:
    def __init__(self, stored: dict[str, Any], tagger: PosTagger) -> None:
        self._stored = stored
        self._tagger = tagger
        self._matcher = matcher(stored)

    def prior(self, text: str, tokens: list[str]) -> Prior | None:
        stored, tiers = self._stored, [tier for _, tier in self._matcher.find(tokens)]
        # Words have lost their spacing, which tells "/s" from "km/s".
        for match in STRONG.finditer(text) if "strong" in tiers else ():
            features = surroundings(text, match, self._tagger)
            if sum(stored["context"].get(feature, 0.0) for feature in features) > 0:
                return Prior(stored["strong"], match.span())
        found = hints(text, tiers)
        if not any(found):
            return None
        total = sum(weight * hit for weight, hit in zip(stored["weak"], found, strict=True))
        return Prior(min(total, stored["cap"]), None)
