"""Fine-tune a network on lessons, and read its logits."""

import random
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sarcasm_export.mixture import Lesson
from sarcasm_export.neural.adapters import adapted
from sarcasm_export.neural.checkpoints import Model
from sarcasm_export.neural.loop import optimise
from sarcasm_export.neural.network import Packed
from sarcasm_export.neural.notes import Note
from sarcasm_export.progress import say
from sarcasm_export.recipe import Phase
from sarcasm_runtime.errors import InputError

Item = TypeVar("Item")
BATCH_TOKENS = 512
EARLY_EXIT_WEIGHT = 0.15


def batched(
    groups: Sequence[Sequence[tuple[list[int], Item]]], seed: int
) -> list[list[tuple[list[int], Item]]]:
    """Shuffled batches of about equal token counts. A group stays whole: its contrast is the lesson."""
    order = list(groups)
    random.Random(seed).shuffle(order)
    batches: list[list[tuple[list[int], Item]]] = []
    tokens = BATCH_TOKENS
    for group in order:
        if tokens >= BATCH_TOKENS:
            batches.append([])
            tokens = 0
        batches[-1].extend(group)
        tokens += sum(len(ids) for ids, _ in group)
    return batches


def fine_tune(
    model: Model,
    groups: Sequence[Sequence[Lesson]],
    notes: Mapping[str, Note],
    phase: Phase,
    seed: int,
    checkpoint: Path,
) -> None:
    torch.manual_seed(seed)
    network = model.network
    encoded = [
        list(zip(model.encode([lesson.text for lesson in group]), group, strict=True)) for group in groups
    ]
    batches = batched(encoded, seed)
    if not notes and any(lesson.label is None for group in groups for lesson in group):
        raise InputError("a corpus without labels can only be used by a student that has a teacher")
    say(f"  {sum(map(len, groups)):,} texts in {len(batches):,} steps")

    def states_of(batch: Sequence[tuple[list[int], Lesson]]) -> Tensor:
        return torch.cat([notes[lesson.text].states for _, lesson in batch]).float()

    # Errors count against each channel's spread, or RoBERTa's few outsized channels would be all.
    variance = torch.cat([*map(states_of, batches[:8])]).var(0) + 1e-6 if phase.imitation else 1.0

    def loss_of(batch: list[tuple[list[int], Lesson]]) -> Tensor:
        logits, states = network.read(Packed([ids for ids, _ in batch]))
        logits = logits + torch.tensor([[lesson.offset] for _, lesson in batch])
        targets = torch.tensor([x.target(notes[x.text].logit if notes else None) for _, x in batch])
        loss = functional.binary_cross_entropy_with_logits(logits[:, -1], targets)
        # An early exit stands in for the full depth, so it learns that verdict too.
        softened = (targets + logits[:, -1].detach().sigmoid()) / 2
        for early in logits[:, :-1].unbind(1):
            loss += EARLY_EXIT_WEIGHT * functional.binary_cross_entropy_with_logits(early, softened)
        if phase.imitation and states:
            loss += phase.imitation * ((torch.stack(states, 1) - states_of(batch)).square() / variance).mean()
        return loss

    sample = Packed([ids for batch in batches[:4] for ids, _ in batch])
    with adapted(network, lambda: network(sample), phase.rank):
        network.requires_grad_(True)
        for frozen in (network.words, network.positions, network.norm):
            frozen.requires_grad_(False)
        network.layers[: phase.frozen_layers].requires_grad_(False)
        optimise(network, batches, loss_of, phase.rate, checkpoint)


def in_batches(encoded: Sequence[list[int]], size: int = 32) -> Iterator[Packed]:
    return (Packed(encoded[start : start + size]) for start in range(0, len(encoded), size))


@torch.no_grad()
def predict(model: Model, texts: Sequence[str], limit: int = 128) -> np.ndarray:
    """Logits in full precision, a column for each exit."""
    batches = in_batches(model.encode(texts, limit))
    return torch.cat([model.network(batch) for batch in batches]).numpy()
