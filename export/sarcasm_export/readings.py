"""Run many texts through a bundle's encoder, keeping what the fitting steps need."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sarcasm_export.progress import say
from sarcasm_runtime.bundle.settings import companion
from sarcasm_runtime.judging.parts import Parts

_CHUNK = 128


@dataclass(frozen=True)
class Readings:
    logits: np.ndarray  # raw, a column for each exit; no columns without a head
    features: np.ndarray  # of the last exit
    early: np.ndarray  # the mean token state after the first segment
    late: np.ndarray  # and after the last


def clipped(parts: Parts, text: str) -> str:
    """As much of a training text as fits in one pass."""
    return text.encode()[: parts.bundle.max_bytes].decode(errors="ignore")


def read(parts: Parts, texts: Sequence[str], part: str = "encoder") -> Readings:
    encoder = parts.encoder_of(part)
    exits = range(len(encoder.depths) if companion(part, "head") in parts.bundle.parts else 0)
    rows = []
    for start in range(0, len(texts), _CHUNK):
        if start and start % (80 * _CHUNK) == 0:
            say(f"  {start:,} of {len(texts):,} texts")
        for item in encoder.read([clipped(parts, text) for text in texts[start : start + _CHUNK]]):
            logits = [encoder.logit(item, index) for index in exits]
            rows.append((logits, item.features[-1], item.states[0].mean(0), item.states[-1].mean(0)))
    return Readings(*(np.array(column, np.float32) for column in zip(*rows, strict=True)))
