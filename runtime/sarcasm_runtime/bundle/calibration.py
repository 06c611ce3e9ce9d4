"""A bundle's fitted constants: one scale for every signal, and when a step may decide early."""

import math
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from sarcasm_runtime.text.passages import WINDOW


def sigmoid(log_odds: float) -> float:
    return 1 / (1 + math.exp(-max(log_odds, -50.0)))


def logit(probability: float) -> float:
    return math.log(max(probability, 1e-22) / max(1 - probability, 1e-22))


@dataclass(frozen=True)
class Exit:
    """Margins, in log-odds from the threshold, past which a step decides. None is never."""

    below: float | None = None
    above: float | None = None
    tau: float = 0.0  # the least γ; for the semigraph only

    def settles(self, margin: Any, gamma: Any = 1.0, hinted: Any = False) -> Any:
        """Whether the step decides. It takes numbers or arrays, so that fitting tries this very rule.

        A text that hints at sarcasm is never settled as sincere.
        """
        below, above = (math.inf if limit is None else limit for limit in (self.below, self.above))
        sincere = (margin < 0) & (margin <= -below) & (hinted ^ True)
        return (gamma >= self.tau) & (sincere | (margin >= above))


@dataclass(frozen=True)
class Calibration:
    threshold: float = 0.5
    scales: dict[str, list[float]] = field(default_factory=dict)  # an intercept, then slopes
    exits: dict[str, Exit] = field(default_factory=dict)
    length_penalty: float = 0.0
    paraphrase: float = 0.9  # the least cosine at which a correction carries over
    witness_threshold: float = 0.0  # the log-odds from which the symbolic witness says sarcastic
    window: int = WINDOW  # the longest passage, in characters
    # A correction moves its text this far past the threshold, in log-odds, and its paraphrases by the
    # same amount. A near twin that the model reads very differently therefore keeps its own verdict.
    reach: float = 4.0
    # A text of several passages is also read whole, up to this many characters. With 0 it is not, and
    # instead its passages overlap and the cascade looks again at a near miss.
    whole: int = 0
    # The threshold and the semigraph's exit where the small encoder has the last word.
    quick_threshold: float = 0.5
    quick_exits: dict[str, Exit] = field(default_factory=dict)
    context_floor: float = -0.5  # the log-odds that a reply needs by itself, for a quote to turn it

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Calibration":
        scales = {name: [float(x) for x in scale] for name, scale in stored["scales"].items()}
        exits, quick_exits = (
            {name: Exit(**margins) for name, margins in rules.items()}
            for rules in (stored["exits"], stored.get("quick_exits", {}))
        )
        quick_threshold = stored.get("quick_threshold", cls.quick_threshold)
        if not (0 < stored["threshold"] < 1 and 0 < quick_threshold < 1):
            raise ValueError("the threshold must lie between 0 and 1")
        if (window := int(stored.get("window", cls.window))) < 2:
            raise ValueError("the window must hold at least 2 characters")
        return cls(
            stored["threshold"],
            scales,
            exits,
            float(stored["length_penalty"]),
            float(stored["paraphrase"]),
            float(stored.get("witness_cut", 0.0)),
            window,
            float(stored.get("reach", cls.reach)),
            int(stored.get("whole", cls.whole)),
            quick_threshold,
            quick_exits,
            float(stored.get("context_floor", cls.context_floor)),
        )

    def to_dict(self) -> dict[str, Any]:
        stored = asdict(self)
        stored["witness_cut"] = stored.pop("witness_threshold")
        return stored

    @property
    def threshold_logit(self) -> float:
        return logit(self.threshold)

    def scaled(self, name: str, *values: float) -> float:
        """A model's raw output as log-odds. With no fitted scale, its first value as it is."""
        scale = self.scales.get(name)
        if scale is None:
            return values[0]
        return scale[0] + sum(map(float.__mul__, scale[1:], values))

    def with_margins(self, factor: float) -> "Calibration":
        """Scale the margins past which a step calls a text sincere. Early flags stay as strict."""
        exits, quick_exits = (
            {name: replace(rule, below=rule.below and rule.below * factor) for name, rule in rules.items()}
            for rules in (self.exits, self.quick_exits)
        )
        return replace(self, exits=exits, quick_exits=quick_exits)

    def penalty(self, characters: int) -> float:
        """Log-odds taken from a long text, whose many passages are many chances of a false alarm."""
        return self.length_penalty * math.log(max(characters / self.window, 1))
