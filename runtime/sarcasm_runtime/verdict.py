"""What a detector answers."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any


class Label(StrEnum):
    SARCASTIC = "sarcastic"
    SINCERE = "sincere"
    UNSURE = "unsure"


class Stage(StrEnum):
    SYMBOLIC = "symbolic"
    NEURAL = "neural"
    STRUCTURE = "structure"
    REASONER = "reasoner"
    MEMORY = "memory"
    NONE = "none"


class Reason(StrEnum):
    EMPTY = "empty"
    UNSUPPORTED_LANGUAGE = "unsupported_language"
    TOO_LONG = "too_long"
    NO_EVIDENCE = "no_evidence"
    WITNESSES_DISAGREE = "witnesses_disagree"


@dataclass(frozen=True, slots=True)
class Evidence:
    """A span of the caller's string. A positive weight speaks for sarcasm, a negative one against."""

    start: int
    end: int
    text: str
    kind: str
    weight: float


@dataclass(frozen=True, slots=True)
class Signal:
    """One model's opinion."""

    name: str
    score: float
    details: dict[str, Any]

    def __hash__(self) -> int:
        return hash((self.name, self.score))


@dataclass(frozen=True, slots=True)
class Verdict:
    """The answer for one text. `score` is the probability of sarcasm between equally common classes."""

    label: Label
    score: float
    stage: Stage
    reason: Reason | None = None
    evidence: tuple[Evidence, ...] = ()
    signals: tuple[Signal, ...] = ()

    @property
    def is_sarcastic(self) -> bool:
        return self.label is Label.SARCASTIC

    def to_dict(self) -> dict[str, Any]:
        """The same fields as plain values, ready for JSON."""
        return {
            "label": self.label.value,
            "is_sarcastic": self.is_sarcastic,
            "score": self.score,
            "stage": self.stage.value,
            "reason": self.reason and self.reason.value,
            "evidence": [asdict(item) for item in self.evidence],
            "signals": [
                {"name": signal.name, "score": signal.score, "details": dict(signal.details)}
                for signal in self.signals
            ],
        }


@dataclass(frozen=True, slots=True)
class Comparison:
    """Which of two texts is the more sarcastic: 0, 1, or None when the detector cannot say."""

    choice: int | None
    first: Verdict
    second: Verdict

    def to_dict(self) -> dict[str, Any]:
        return {
            "choice": self.choice,
            "first": self.first.to_dict(),
            "second": self.second.to_dict(),
        }


@dataclass(frozen=True, slots=True)
class Sentiment:
    """What the words say and what the writer means, from -1 to 1. They differ only in sarcasm."""

    literal: float
    intended: float
    verdict: Verdict

    def to_dict(self) -> dict[str, Any]:
        return {"literal": self.literal, "intended": self.intended, "verdict": self.verdict.to_dict()}
