"""Greedy decoding with an exported language model, after a prompt whose cache is stored with it."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

_TOKENS_AT_ONCE = 64  # the deadline is checked between runs


@dataclass
class Turn:
    """One conversation: its own keys and values, after the shared ones, and what it has yet to read."""

    cache: list[np.ndarray]
    unread: list[int] = field(default_factory=list)
    states: list[np.ndarray] = field(default_factory=list)  # a middle layer's, where the graph gives them


def empty_cache(layers: int, heads: int, size: int) -> list[np.ndarray]:
    """Each layer's keys, with tokens on the last axis, and then its values."""
    return [np.zeros(shape, np.float32) for shape in [(heads, 1, size, 0), (heads, 1, 0, size)] * layers]


def entropy(logits: np.ndarray) -> float:
    """Of the next token, as a share of the most that the vocabulary allows."""
    shifted = logits - logits.max()
    odds = np.exp(shifted)
    total = odds.sum(dtype=np.float64)
    return float((np.log(total) - (odds * shifted).sum(dtype=np.float64) / total) / np.log(len(logits)))


class Decoder:
    def __init__(self, session: Any, shared: Sequence[np.ndarray], stops: Sequence[int]) -> None:
        self._session = session
        self._shared = {f"shared{number}": array for number, array in enumerate(shared)}
        self._stops = set(stops)
        heads, _, size, self._offset = shared[0].shape
        self._empty = empty_cache(len(shared) // 2, heads, size)

    def begin(self) -> Turn:
        return Turn(self._empty)

    def read(self, turn: Turn, ids: Sequence[int], deadline: float = np.inf) -> np.ndarray:
        """The logits of the token after `ids`. Raises `TimeoutError` past the monotonic deadline."""
        waiting, turn.unread = [*turn.unread, *ids], []
        for start in range(0, len(waiting), _TOKENS_AT_ONCE):
            if time.monotonic() > deadline:
                raise TimeoutError
            chunk, before = waiting[start : start + _TOKENS_AT_ONCE], turn.cache[0].shape[-1]
            own = np.arange(before, before + len(chunk))
            inputs = {
                "tokens": np.array(chunk, np.int64),
                "positions": (own + self._offset).astype(np.float32)[:, None],
                "mask": np.where(np.arange(own[-1] + 1) > own[:, None], -np.inf, 0).astype(np.float32),
                **{f"own{number}": array for number, array in enumerate(turn.cache)},
            }
            logits, *rest = self._session.run(None, inputs | self._shared)
            turn.cache = rest[: len(self._shared)]
            turn.states += rest[len(self._shared) :]
        if not np.isfinite(logits).all():
            raise FloatingPointError("the model's logits are not finite")
        return np.asarray(logits[0])

    def generate(
        self,
        turn: Turn,
        ids: Sequence[int],
        most: int,
        deadline: float = np.inf,
        finished: Callable[[list[int]], bool] = lambda written: False,
    ) -> tuple[list[int], float]:
        """The tokens that follow `ids`, and their mean entropy."""
        written: list[int] = []
        entropies = []
        while len(written) < most and not finished(written):
            logits = self.read(turn, () if written else ids, deadline)
            entropies.append(entropy(logits))
            if (token := int(logits.argmax())) in self._stops:
                break
            written.append(token)
            turn.unread = [token]
        return written, sum(entropies) / len(entropies)
