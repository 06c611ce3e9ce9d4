"""Read a probability of sarcasm out of a language model's own words."""

import re
from typing import NamedTuple

UNDECIDED = 0.5
_NUMBER = r"(?<![\w.-])(\d{1,3}(?:\.\d+)?|\.\d+)(?!\d|\.\d)\s*(%|(?:/|out of)\s*(?:100|10|5|1)\b)?"
_LABELLED = re.compile(rf"(?:score|rating|probability)(?:\W|is|of|would be){{0,12}}{_NUMBER}")
_CLOSING = re.compile(r"(?<![\w.-])([01]?\.\d+)()\W*$")
_WORD = re.compile(r"[a-z]+(?:'t)?|[.,;:!?\n]")
_LEANS = {
    **dict.fromkeys(["sarcastic", "sarcasm", "sarcastically", "ironic", "irony", "ironically"], 1),
    **dict.fromkeys(["mocking", "mocks", "mockery", "insincere"], 1),
    **dict.fromkeys(["sincere", "sincerely", "literal", "literally", "genuine", "genuinely"], -1),
    **dict.fromkeys(["earnest", "straightforward"], -1),
}
_NEGATIONS = {"not", "no", "non", "never", "nothing", "neither", "nor", "without", "hardly", "cannot", "than"}
_REACH = 5  # words after a negation that it turns round, within its clause
_SENTENCE = re.compile(r"(?<=[.!?])\s+|\n+")
_CLAMP = 0.35


class Reading(NamedTuple):
    score: float
    source: str  # "number", "ending", "whole", "forced" or "none"


def read(reasoning: str) -> Reading:
    """An explicit number; else the last three sentences' lean; else the whole text's."""
    text = reasoning.lower().replace("’", "'").strip()
    for match in reversed([*_CLOSING.finditer(text), *_LABELLED.finditer(text)]):
        scale = 100 if match[2] == "%" else int(re.sub(r"\D", "", match[2] or "1"))
        if (score := float(match[1]) / scale) <= 1:
            return Reading(score, "number")
    for source, part in (("ending", "\n".join(_SENTENCE.split(text)[-3:])), ("whole", text)):
        if lean := _lean(part):
            return Reading(UNDECIDED + _CLAMP * lean, source)
    return Reading(UNDECIDED, "none")


def read_forced(answer: str) -> float:
    """The answer to "is it sarcastic?"."""
    text = answer.lower()
    opening = next((word for word in _WORD.findall(text) if word.isalpha()), "")
    return UNDECIDED + _CLAMP * {"yes": 1, "no": -1}.get(opening, _lean(text))


def is_finished(reasoning: str) -> bool:
    """Whether a score has been given in full, so that nothing more need be generated."""
    return re.search(r"(?:score|probability): *[01]\.\d+\n", reasoning, re.IGNORECASE) is not None


def _lean(text: str) -> float:
    """From -1, when every cue says sincere, to 1."""
    votes, negated = [], 0
    for word in _WORD.findall(text):
        if word in _LEANS:
            votes.append(-_LEANS[word] if negated > 0 else _LEANS[word])
        if word in _NEGATIONS or word.endswith("n't"):
            negated = _REACH
        else:
            negated = negated - 1 if word.isalpha() and word != "but" else 0
    return sum(votes) / len(votes) if votes else 0.0
