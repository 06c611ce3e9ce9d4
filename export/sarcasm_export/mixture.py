"""Draw one phase's training texts from the corpora, so that no corpus's habits predict a label."""

import math
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from sarcasm_export.corpora.catalogue import Library
from sarcasm_export.corpora.example import Example, share
from sarcasm_runtime.bundle.calibration import sigmoid
from sarcasm_runtime.errors import InputError
from sarcasm_runtime.text.passages import WINDOW

# The teacher assumes equal classes, but little unlabelled text is sarcastic. In log-odds.
_MOSTLY_SINCERE = -1.0


@dataclass(frozen=True, slots=True)
class Lesson:
    text: str
    label: int | None
    offset: float = 0.0  # added to the logit in training alone; it absorbs a corpus's class balance

    def target(self, teacher: float | None) -> float:
        """The probability to learn. The teacher's logit counts as much as a label."""
        targets = [] if self.label is None else [0.02 + 0.96 * self.label]
        if teacher is not None:
            targets.append(sigmoid(teacher + (_MOSTLY_SINCERE if self.label is None else self.offset)))
        return sum(targets) / len(targets)


def groups_of(library: Library, name: str, amount: float) -> list[list[Example]]:
    """`amount` passes over a corpus's training groups. A fraction is always the same subset."""
    groups: dict[str, list[Example]] = {}
    for item in library.load(name, "train"):
        if len(item.text) <= WINDOW:
            groups.setdefault(item.group or item.text, []).append(item)
    if not groups:
        raise InputError(
            f"corpus {name} has no training text: each is over {WINDOW} characters, or is a "
            "development or test text of some corpus"
        )
    whole, part = divmod(amount, 1)
    subset = [group for key, group in groups.items() if share(f"{name}/{key}") < part]
    return list(groups.values()) * int(whole) + subset


def examples_of(library: Library, amounts: Mapping[str, float]) -> list[Example]:
    """The distinct examples among the given shares of the corpora."""
    groups = (group for name in amounts for group in groups_of(library, name, amounts[name]))
    return list({item.text: item for group in groups for item in group}.values())


def texts_of(library: Library, amounts: Mapping[str, float]) -> list[str]:
    return [item.text for item in examples_of(library, amounts)]


def class_offset(examples: Sequence[Example]) -> float:
    """The corpus's log-odds of sarcasm; zero when it has one class only."""
    sarcastic = sum(item.label == 1 for item in examples)
    sincere = sum(item.label == 0 for item in examples)
    return math.log(sarcastic / sincere) if sarcastic and sincere else 0.0


def draw(library: Library, amounts: Mapping[str, float], wrap: float, seed: str) -> list[list[Lesson]]:
    """Groups of lessons. Under one seed, a group's first pass always takes the same style."""
    filler = [item.text for item in library.load("written-sincere", "train")] if wrap else []
    drawn, passes = [], Counter[str]()
    for name, amount in amounts.items():
        offset = class_offset(library.load(name, "train"))
        for group in groups_of(library, name, amount):
            passes[key := group[0].text] += 1
            chance = random.Random(f"{seed}/{passes[key]}/{key}")
            lessons = [Lesson(item.text, item.label, offset) for item in group]
            if name.startswith("written") and chance.random() < wrap:
                lessons = _wrapped(lessons, filler, chance)
            drawn.append(_restyled(lessons, chance))
    return drawn


def _wrapped(lessons: list[Lesson], filler: Sequence[str], chance: random.Random) -> list[Lesson]:
    """Set the texts among sincere sentences, the same ones for the whole group."""
    before, after = (
        " ".join(closed(text) for text in chance.sample(filler, count))
        for count in chance.choice([(1, 0), (0, 1), (1, 1), (1, 1), (1, 2)])
    )
    wrapped = [replace(x, text=f"{before} {closed(x.text)} {after}".strip()) for x in lessons]
    return wrapped if all(len(lesson.text) <= WINDOW for lesson in wrapped) else lessons


def closed(text: str) -> str:
    return f"{text}." if text[-1].isalnum() else text


def _restyled(lessons: list[Lesson], chance: random.Random) -> list[Lesson]:
    """Vary case, the closing full stop and a leading mention, alike for the whole group."""
    case, stop, mention = chance.random(), chance.random(), chance.random()

    def restyle(text: str) -> str:
        if mention < 0.5:
            text = text.removeprefix("@user ")
        if case < 0.2:
            text = text.lower()
        elif case < 0.4:
            text = text[0].upper() + text[1:]
        elif case < 0.405:
            text = text.upper()
        if stop < 0.3 and not text.endswith(".."):
            text = text.removesuffix(".") or text
        elif stop < 0.5:
            text = closed(text)
        return f"@user {text}" if mention < 0.04 else text

    return [replace(lesson, text=restyle(lesson.text)) for lesson in lessons]


def sincere_message(pool: Sequence[str], chance: random.Random) -> str:
    """Three to eight paragraphs of sincere texts."""

    def paragraph() -> str:
        return " ".join(map(closed, chance.choices(pool, k=chance.randint(2, 5))))

    return "\n\n".join(paragraph() for _ in range(chance.randint(3, 8)))
