"""A text and its passages on their way to a verdict."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sarcasm_runtime.symbolic.markers import Prior
from sarcasm_runtime.text.normalise import Normalised
from sarcasm_runtime.text.own_words import Skipped
from sarcasm_runtime.text.words import words
from sarcasm_runtime.verdict import Signal, Stage, Verdict

if TYPE_CHECKING:
    from sarcasm_runtime.neural.encoder import Pass
    from sarcasm_runtime.neural.tagger import Span

MAX_CHARACTERS = 100_000


@dataclass(slots=True, eq=False)
class Passage:
    text: str
    start: int = 0
    threshold_logit: float = 0.0  # the log-odds at which this passage makes its text sarcastic
    context: str = ""  # the earlier turns that the encoders read with it, normalised
    is_whole: bool = False  # it is a long text's start, and longer than any passage
    quotes: bool = False  # its context is a message that it quotes, not one that the caller gave
    hinted: bool = False  # its text has a weak marker
    needs_tags: bool = False  # for an explanation, so it is tagged before its encoder pass is dropped
    needs_sentiment: bool = False  # likewise
    known_words: list[str] | None = None
    passes: dict[str, Pass] = field(default_factory=dict)  # by the encoder's part
    spans: list[Span] | None = None
    sentiment: tuple[float, float] | None = None  # literal and intended
    head: tuple[str, int, float] | None = (
        None  # the encoder, index and log-odds of the last head that read it
    )
    # By each scale's name: its inputs, which are numbers or earlier scales' names, and its log-odds.
    inputs: dict[str, tuple[float | str, ...]] = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)
    signals: list[Signal] = field(default_factory=list)
    stage: Stage = Stage.NONE
    log_odds: float = 0.0

    def __post_init__(self) -> None:
        self.text = self.text.replace("\n", " ")

    @property
    def words(self) -> list[str]:
        if self.known_words is None:
            self.known_words = words(self.text)
        return self.known_words

    def settle(self, stage: Stage, log_odds: float) -> None:
        self.stage, self.log_odds = stage, log_odds


def unsettled(passages: Sequence[Passage]) -> list[Passage]:
    return [passage for passage in passages if passage.stage is Stage.NONE]


@dataclass(slots=True, eq=False)
class Case:
    normalised: Normalised
    words: list[str] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)
    whole: Passage | None = None  # a text of several passages, read in one piece as well
    penalty: float = 0.0  # log-odds taken off for its length
    skipped: Sequence[Skipped] = ()
    marker: Prior | None = None  # the marker that counted toward the verdict
    best: Passage | None = None  # the passage that decided
    signals: list[Signal] = field(default_factory=list)
    verdict: Verdict | None = None
