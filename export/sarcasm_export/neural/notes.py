"""What the teacher makes of each training text: its logit, and its token states for a student to copy."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from sarcasm_export.neural import checkpoints
from sarcasm_export.neural.adapters import adapted
from sarcasm_export.neural.checkpoints import Model
from sarcasm_export.neural.network import Packed
from sarcasm_export.progress import say

_CHUNK = 2_048
_BATCH = 32


class Note(NamedTuple):
    logit: float
    states: Tensor  # [token, exit in the lower half, channel], in fp16


def take(teacher: Model, texts: Sequence[str], folder: Path) -> dict[str, Note]:
    """Notes on the texts. They stay in `folder`, so the teacher reads no text twice."""
    folder.mkdir(exist_ok=True)
    known: dict[str, Note] = {}
    for path in folder.glob("*.pt"):
        known |= _load(path)
    missing = sorted(set(texts) - known.keys(), key=lambda text: (len(text), text))
    if not missing:
        return known
    network, sample = teacher.network, Packed(teacher.encode(missing[:: len(missing) // 64 + 1]))
    # Through int8 products: twice as fast, and close enough to teach with.
    with torch.no_grad(), adapted(network, lambda: network(sample), rank=1):
        for start in range(0, len(missing), _CHUNK):
            say(f"  the teacher has read {start:,} of {len(missing):,} texts")
            path = folder / f"{len(known)}.pt"
            _write(teacher, missing[start : start + _CHUNK], path)
            known |= _load(path)
    return known


def _write(teacher: Model, texts: list[str], path: Path) -> None:
    encoded, logits, states = teacher.encode(texts), [], []
    for start in range(0, len(encoded), _BATCH):
        found, early = teacher.network.read(batch := Packed(encoded[start : start + _BATCH]))
        logits += found[:, -1].tolist()
        states.append(torch.stack(early, 1).half() if early else torch.zeros(len(batch.ids), 0, 0))
    lengths = [len(ids) for ids in encoded]
    checkpoints.save_state(
        {"texts": texts, "logits": logits, "lengths": lengths, "states": torch.cat(states)}, path
    )


def _load(path: Path) -> dict[str, Note]:
    stored = torch.load(path, weights_only=True, mmap=True)
    notes = map(Note, stored["logits"], stored["states"].split(stored["lengths"]))
    return dict(zip(stored["texts"], notes, strict=True))
