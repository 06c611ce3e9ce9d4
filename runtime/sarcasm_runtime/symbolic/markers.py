"""The marker prior: an author's own #sarcasm or /s, and weaker hints."""

import re
from collections.abc import Container, Iterator
from typing import Any, NamedTuple

from sarcasm_runtime.symbolic.matcher import Matcher
from sarcasm_runtime.symbolic.pos import PosTagger
from sarcasm_runtime.text.normalise import Normalised
from sarcasm_runtime.text.words import words

# Each family of strong markers, under the pattern that says how one must stand in a text.
_FAMILIES = {
    r"(?:{})\b(?!-\w)": ("#sarcasm", "#sarcastic", "#sarcastictweet", "#irony", "#ironic", "#not"),
    r"(?<![\w/<:])(?:{})(?![\w/]|\.\w)": ("/s", "/sarcasm"),
    r"(?:{})[)\]]": ("(sarcasm", "[sarcasm"),
    "{}": ("</sarcasm>",),
}
STRONG = re.compile(
    "|".join(frame.format("|".join(map(re.escape, family))) for frame, family in _FAMILIES.items()),
    re.IGNORECASE,
)
# What stands before "/s" when it is a command's switch: the command, a program's file, or another switch.
_COMMANDS = (
    "rmdir|rd|dir|del|xcopy|robocopy|findstr|attrib|regsvr32|regedit|msiexec|icacls|cacls|takeown|taskkill"
    "|tasklist|systeminfo|schtasks|chkdsk|chkntfs|cmd|sfc|gpresult|getmac|driverquery|forfiles|bcdboot|doskey"
)
_ALSO_WORDS = "shutdown|erase|compact|cipher|replace|format"
_COMMAND = re.compile(
    rf"(?:(?:\b(?:{_COMMANDS})|(?:^|[:>'\"(] ?|\b(?:run|type|use|try|enter|execute) )(?:{_ALSO_WORDS})"
    r"|\w\.(?:exe|msi|bat|cmd))(?: (?:-\w+|[^\s\\/*%]*[\\/*%]\S*))*|(?<!\S)/(?![sj] )[a-z]) \Z",
    re.IGNORECASE | re.MULTILINE,
)
_SWITCH = re.compile(r" /(?![sj]\b)[a-z](?![\w/])", re.IGNORECASE)
_HASHTAGS_BEFORE, _HASHTAGS_AFTER = re.compile(r"(?:#\w+,? ?)*\Z"), re.compile(r"(?:,? ?#\w+)*")
_GENRES = set(
    "satire humor humour comedy wit parody memes meme jokes quotes books literature writing poetry".split()
)
_STRETCHED = re.compile(r"([a-z])\1\1")
_CONTEXT = 60  # characters read on each side of a marker


class Prior(NamedTuple):
    probability: float
    span: tuple[int, int] | None  # where the strong marker stands, if there is one

    @property
    def hints_at_sarcasm(self) -> bool:
        return self.probability >= 0.5


def candidates(text: str) -> Iterator[re.Match[str]]:
    """What is written like a strong marker, and is neither a command's switch nor one topic in a list."""
    for match in STRONG.finditer(text):
        before = text[max(0, match.start() - 2 * _CONTEXT) : match.start()]
        after = text[match.end() : match.end() + 2 * _CONTEXT]
        marker = match[0].lower()
        is_switch = marker == "/s" and (_COMMAND.search(before) or _SWITCH.match(after))
        if not (is_switch or (marker[0] == "#" and _is_topic(marker, before, after))):
            yield match


def _is_topic(marker: str, before: str, after: str) -> bool:
    """Irony is a subject as often as a tone. Sarcasm is one beside other kinds of writing."""
    runs = _HASHTAGS_BEFORE.search(before), _HASHTAGS_AFTER.match(after)
    others = [tag for run in runs if run for tag in re.findall(r"\w+", run[0].lower())]
    if len(others) < 2 or marker == "#not":
        return False
    return marker.startswith("#iron") or not _GENRES.isdisjoint(others)


def surroundings(plain: Normalised, match: re.Match[str], tagger: PosTagger) -> Iterator[str]:
    """Features that tell a tag ("Fine. #not") from a mention or a plain word ("I am #not going")."""
    text = plain.text
    before = words(text[max(0, match.start() - _CONTEXT) : match.start()])
    rest = text[match.end() : match.end() + _CONTEXT].partition("\n")[0]
    after = words(rest)
    marker = "#not" if match[0].lower() == "#not" else match[0][0]
    prose = [word for word in after if word[0].isalnum() and word != "http"]
    left = tagger.classes(before[-1:])[0].partition("|")[0] if before else "start"
    if not prose:
        right = "question" if after[:1] == ["?"] else "end"
    elif after[0] != prose[0]:
        right = "mark"
    else:
        # The normaliser may have folded its case.
        at = match.end() + len(rest) - len(rest.lstrip())
        typed = plain.source[plain.source_span(at, at + 1)[0] :][:2]
        right = "capital" if typed[0].isupper() and not typed[1:].isupper() else "word"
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

    def tags(self, plain: Normalised) -> Iterator[tuple[int, int]]:
        """Where the author's own markers stand."""
        weights = self._stored["context"]
        for match in candidates(plain.text):
            if sum(weights.get(feature, 0.0) for feature in surroundings(plain, match, self._tagger)) > 0:
                yield match.span()

    def prior(self, plain: Normalised, tokens: list[str]) -> Prior | None:
        stored, tiers = self._stored, [tier for _, tier in self._matcher.find(tokens)]
        # Words have lost their spacing, which tells "/s" from "km/s".
        if "strong" in tiers and (span := next(self.tags(plain), None)):
            return Prior(stored["strong"], span)
        found = hints(plain.text, tiers)
        if not any(found):
            return None
        total = sum(weight * hit for weight, hit in zip(stored["weak"], found, strict=True))
        return Prior(min(total, stored["cap"]), None)
