"""A linear probe on a language model's middle layer, which knows more than the model writes."""

from dataclasses import dataclass

import numpy as np


def pooled(states: np.ndarray, text_tokens: int) -> np.ndarray:
    """The mean state of the text's tokens, and the state from which the model starts its reply."""
    return np.concatenate([states[: max(text_tokens, 1)].mean(0), states[-1]])


@dataclass(frozen=True)
class Probe:
    weights: np.ndarray
    bias: np.ndarray

    def log_odds(self, features: np.ndarray) -> float:
        return float(features @ self.weights + self.bias)
