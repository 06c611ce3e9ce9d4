"""Draw one phase's training texts from the corpora, so that no corpus's habits predict a label."""

import math
import random
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from sarcasm_export.corpora.catalogue import Library
from sarcasm_export.corpora.example import LONGEST, Example, share
from sarcasm_export.recipe import Phase
from sarcasm_runtime.bundle.calibration import sigmoid
from sarcasm_runtime.errors import InputError
from sarcasm_runtime.text.case import MOCKING, lower
from sarcasm_runtime.text.normalise import normalise

_WRAPPED = 300  # characters, at most, of a text set among other sentences
_SELF_CONTAINED = 45  # characters; an earlier turn could change the meaning of a shorter text
_PLAIN = 0.1  # a lower probability is that of the digits 0 and 1
_MOCKED = 0.004  # of the short texts get the mark of alternating case, which the corpora are too old to have


@dataclass(frozen=True, slots=True)
class TrainingExample:
    text: str  # normalised, as is the context
    probability: float | None
    context: str = ""
    offset: float = 0.0  # added to the logit in training alone; it absorbs a corpus's class balance
    literal: float | None = None
    intended: float | None = None

    def target(self, teacher: float | None) -> float:
        """The probability to learn. The teacher's logit counts as much as a label."""
        targets = [] if self.probability is None else [self.probability]
        if teacher is not None:
            targets.append(sigmoid(teacher + self.offset))
        return sum(targets) / len(targets)


def is_labelled(item: Example) -> bool:
    return item.probability is not None or item.label is not None


def groups_of(
    library: Library,
    name: str,
    amount: float,
    wanted: Callable[[Example], bool] = lambda item: True,
    from_end: bool = False,
) -> list[list[Example]]:
    """`amount` passes over a corpus's training groups, normalised.

    The groups have a fixed random order. A fraction is the start of that order, or else its end.
    """
    groups: dict[str, list[Example]] = {}
    for item in filter(wanted, library.load(name, "train")):
        if len(item.text) <= LONGEST:
            groups.setdefault(item.group or item.text, []).append(item)
    if not groups:
        raise InputError(
            f"corpus {name} has no training text: each is over {LONGEST} characters, is a development "
            "or test text of some corpus, or lacks the label that this step needs"
        )
    whole, part = divmod(amount, 1)
    chosen = []
    for key, group in groups.items():
        place = share(f"{name}/{key}")
        if passes := int(whole) + ((1 - place if from_end else place) < part):
            plain = [replace(x, text=normalise(x.text), context=normalise(x.context)) for x in group]
            chosen += [plain] * passes if all(item.text for item in plain) else []
    return chosen


def examples_of(
    library: Library, amounts: Mapping[str, float], wanted: Callable[[Example], bool] = lambda item: True
) -> list[Example]:
    """The distinct examples among the given shares of the corpora."""
    groups = (group for name in amounts for group in groups_of(library, name, amounts[name], wanted))
    return list({item.text: item for group in groups for item in group}.values())


def texts_of(library: Library, amounts: Mapping[str, float]) -> list[str]:
    return [item.text for item in examples_of(library, amounts)]


def class_offset(examples: Sequence[Example]) -> float:
    """The corpus's log-odds of sarcasm; zero when it has one class only."""
    sarcastic = sum(item.label == 1 for item in examples)
    sincere = sum(item.label == 0 for item in examples)
    return math.log(sarcastic / sincere) if sarcastic and sincere else 0.0


def draw(library: Library, phase: Phase, seed: str) -> list[list[TrainingExample]]:
    """Groups of examples. Under one seed, a group's first pass always takes the same style."""
    groups: list[list[TrainingExample]] = []
    for amounts, wanted in ((phase.corpora, is_labelled), (phase.unlabelled, lambda x: not is_labelled(x))):
        for name, amount in amounts.items():
            given = phase.offsets.get(name)
            offset = class_offset(library.load(name, "train")) if given is None else given
            found = groups_of(library, name, amount, wanted, phase.from_end)
            if name in phase.plain:
                found = [group for group in found if _is_kept(group, phase.plain[name], seed)]
            groups += ([_for_training(item, offset, given is not None) for item in group] for group in found)
    filler = texts_of(library, {"written-sincere": 1}) if phase.wrap else []
    turns = [item.text for group in groups for item in group]
    drawn, passes = [], Counter[str]()
    for group in groups:
        passes[key := group[0].text] += 1
        chance = random.Random(f"{seed}/{passes[key]}/{key}")
        if not group[0].context:
            if (roll := chance.random()) < phase.wrap:
                group = _wrapped(group, filler, chance)
            elif roll < phase.wrap + phase.unrelated_context:
                group = _after(group, chance.choice(turns))
            elif roll > 1 - _MOCKED and len(group) == 1 and 15 < len(key) < 90:
                group = [*group, TrainingExample(_mocked(key), 0.94)]
        drawn.append(_restyled(group, chance))
    return drawn


def _is_kept(group: Sequence[Example], kept: float, seed: str) -> bool:
    """Plainly literal texts are most of a real corpus and teach least, so only the share `kept` stays."""
    plain = all(item.probability is not None and item.probability < _PLAIN for item in group)
    return not plain or share(f"plain/{seed}/{group[0].text}") < kept


def _for_training(item: Example, offset: float, always: bool) -> TrainingExample:
    # A model label is the chance of sarcasm given the text alone, whatever its corpus's balance.
    bare = item.probability is None and item.label is not None
    probability = 0.02 + 0.96 * bool(item.label) if bare else item.probability
    literal = item.sentiment if item.literal is None and (probability or 0) < 0.5 else item.literal
    offset = offset if bare or always else 0.0
    return TrainingExample(item.text, probability, item.context, offset, literal, item.sentiment)


def _is_clear(group: Sequence[TrainingExample]) -> bool:
    return all(item.probability is not None and not 0.1 < item.probability < 0.85 for item in group)


def _wrapped(
    group: list[TrainingExample], filler: Sequence[str], chance: random.Random
) -> list[TrainingExample]:
    """Set the texts among sincere sentences, the same ones for the whole group."""
    before, after = (
        " ".join(closed(text) for text in chance.sample(filler, count))
        for count in chance.choice([(1, 0), (0, 1), (1, 1), (1, 1), (1, 2)])
    )
    texts = [f"{before} {closed(item.text.removeprefix('@user '))} {after}".strip() for item in group]
    if not _is_clear(group) or max(map(len, texts)) > _WRAPPED:
        return group
    return [TrainingExample(text, x.probability, "", x.offset) for text, x in zip(texts, group, strict=True)]


def _after(group: list[TrainingExample], turn: str) -> list[TrainingExample]:
    """Put any turn before texts that are clear by themselves, so that its own sarcasm counts for nothing."""
    # A turn makes a short text sarcastic by belying its praise, so one without praise is safe too.
    safe = (len(x.text) >= _SELF_CONTAINED or (x.literal is not None and x.literal <= 0) for x in group)
    if _is_clear(group) and all(safe):
        return [replace(item, context=turn) for item in group]
    return group


def _mocked(text: str) -> str:
    words = text.rstrip(".!?")
    return f"{words} {MOCKING}{text[len(words) :]}"


def closed(text: str) -> str:
    return f"{text}." if text[-1].isalnum() else text


def _restyled(group: list[TrainingExample], chance: random.Random) -> list[TrainingExample]:
    """Vary stressed capitals, the closing full stop and a leading mention, alike for the whole group."""
    case, stop, mention = chance.random(), chance.random(), chance.random()

    def restyle(text: str) -> str:
        if mention < 0.6:
            text = text.removeprefix("@user ")
        if case < 0.3:
            text = lower(text)
        # After a few words, a full stop changes the tone.
        if len(text) > 25 and stop < 0.25 and not text.endswith(".."):
            text = text.removesuffix(".")
        elif len(text) > 25 and stop < 0.5:
            text = closed(text)
        return f"@user {text}" if mention < 0.04 else text

    return [replace(x, text=restyle(x.text), context=x.context and restyle(x.context)) for x in group]


def sincere_message(pool: Sequence[str], chance: random.Random) -> str:
    """Three to eight paragraphs of sincere texts."""

    def paragraph() -> str:
        return " ".join(map(closed, chance.choices(pool, k=chance.randint(2, 5))))

    return "\n\n".join(paragraph() for _ in range(chance.randint(3, 8)))
