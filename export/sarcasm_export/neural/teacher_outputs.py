"""What the teacher makes of each training text: its logit, and its token states for a student to copy."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from sarcasm_export.neural import checkpoints
from sarcasm_export.neural.adapters import adapted
from sarcasm_export.neural.checkpoints import Model
from sarcasm_export.neural.network import Packed, has_bf16, mixed_precision
from sarcasm_export.progress import say

_CHUNK = 8_192
_BATCH = 64
Input = tuple[str, str]  # a text and its context


class TeacherOutput(NamedTuple):
    logit: float
    states: Tensor  # [token, exit in the lower half, channel], in fp16


def read(
    teacher: Model, inputs: Iterable[Input], folder: Path, with_states: bool
) -> dict[Input, TeacherOutput]:
    """The outputs stay in `folder`, so the teacher reads no text twice."""
    folder.mkdir(exist_ok=True)
    known: dict[Input, TeacherOutput] = {}
    for path in folder.glob("*.pt"):
        known |= _load(path)
    missing = sorted(set(inputs) - known.keys(), key=lambda pair: (len(teacher.ids(*pair)), pair))
    for start in range(0, len(missing), _CHUNK):
        say(f"  the teacher has read {start:,} of {len(missing):,} texts")
        path = folder / f"{len(known)}.pt"
        _write(teacher, missing[start : start + _CHUNK], path, with_states)
        known |= _load(path)
    return known


@torch.no_grad()
def _write(teacher: Model, inputs: list[Input], path: Path, with_states: bool) -> None:
    encoded, logits, states = [teacher.ids(*pair) for pair in inputs], [], []
    sample = Packed(encoded[:: len(encoded) // _BATCH + 1])
    # Without bf16, untrained adapters serve for their int8 products.
    with mixed_precision(), adapted(teacher.network, lambda: teacher.network(sample), int(not has_bf16())):
        for start in range(0, len(encoded), _BATCH):
            found, early, _ = teacher.network.read(batch := Packed(encoded[start : start + _BATCH]))
            logits += found[:, -1].tolist()
            kept = early and with_states
            states.append(torch.stack(early, 1).half() if kept else torch.zeros(len(batch.ids), 0, 0))
    lengths = [len(ids) for ids in encoded]
    checkpoints.save_state(
        {"inputs": inputs, "logits": logits, "lengths": lengths, "states": torch.cat(states)}, path
    )


def _load(path: Path) -> dict[Input, TeacherOutput]:
    stored = torch.load(path, weights_only=True, mmap=True)
    outputs = map(TeacherOutput, stored["logits"], stored["states"].split(stored["lengths"]))
    return dict(zip(stored["inputs"], outputs, strict=True))
