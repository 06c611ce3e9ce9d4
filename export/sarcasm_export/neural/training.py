"""Fine-tune a network on training examples, and read its logits."""

import operator
import random
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sarcasm_export.corpora.spans import Tagged
from sarcasm_export.mixture import TrainingExample
from sarcasm_export.neural import span_task
from sarcasm_export.neural.adapters import adapted
from sarcasm_export.neural.checkpoints import Model
from sarcasm_export.neural.loop import optimise
from sarcasm_export.neural.network import Packed, mixed_precision
from sarcasm_export.neural.rows import Rows
from sarcasm_export.neural.teacher_outputs import TeacherOutput
from sarcasm_export.progress import say
from sarcasm_export.recipe import Phase

Item = TypeVar("Item")
Row = tuple[list[int], TrainingExample]
EARLY_EXIT_WEIGHT = 0.15
_IGNORED = -100


def batched(
    groups: Sequence[Sequence[tuple[list[int], Item]]], seed: int, size: int = 512
) -> list[list[tuple[list[int], Item]]]:
    """Shuffled batches of about `size` tokens. A group stays whole, since its contrast is what teaches."""
    order = list(groups)
    random.Random(seed).shuffle(order)
    batches: list[list[tuple[list[int], Item]]] = []
    tokens = size
    for group in order:
        if tokens >= size:
            batches.append([])
            tokens = 0
        batches[-1].extend(group)
        tokens += sum(len(ids) for ids, _ in group)
    return batches


def fine_tune(
    model: Model,
    groups: Sequence[Sequence[TrainingExample]],
    teacher: Mapping[tuple[str, str], TeacherOutput],
    phase: Phase,
    seed: int,
    checkpoint: Path,
    tagged: Sequence[Tagged] = (),
) -> None:
    torch.manual_seed(seed)
    network = model.network
    encoded = [[(model.ids(item.text, item.context), item) for item in group] for group in groups]
    batches = batched(encoded, seed, phase.batch_tokens)
    spans = batched([[span_task.encode(model, item)] for item in tagged], seed, phase.batch_tokens)
    span_head = span_task.new_head(network.shape.hidden)
    say(f"  {sum(map(len, groups)) + len(tagged):,} texts in {len(batches) + len(spans):,} steps")

    def states_of(batch: Sequence[Row]) -> Tensor:
        return torch.cat([teacher[item.text, item.context].states for _, item in batch]).float()

    # Errors count against each channel's spread, or RoBERTa's few outsized channels would be all.
    variance = torch.cat([*map(states_of, batches[:8])]).var(0) + 1e-6 if phase.imitation else 1.0

    def loss_of(batch: list[Row]) -> Tensor:
        rows = Rows([ids for ids, _ in batch])
        with mixed_precision(enabled=not phase.rank):
            logits, states, features = network.read(rows)
        items = [item for _, item in batch]
        logits = logits.float() + torch.tensor([[item.offset] for item in items])
        targets = torch.tensor(
            [x.target(teacher[x.text, x.context].logit if teacher else None) for x in items]
        )
        loss = functional.binary_cross_entropy_with_logits(logits[:, -1], targets)
        # An early exit stands in for the full depth, so it learns that verdict too.
        softened = (targets + logits[:, -1].detach().sigmoid()) / 2
        for early in logits[:, :-1].unbind(1):
            loss += EARLY_EXIT_WEIGHT * functional.binary_cross_entropy_with_logits(early, softened)
        if phase.imitation and states:
            errors = rows.unpadded(torch.stack(states, 1)) - states_of(batch)
            loss += phase.imitation * (errors.square() / variance).mean()
        if phase.sentiment:
            loss += phase.sentiment * _sentiment_loss(network.sentiment(features.float()), items)
        return loss

    def span_loss_of(batch: list[span_task.TaggedRow]) -> Tensor:
        with mixed_precision(enabled=not phase.rank):
            return span_task.loss(network, span_head, batch)

    steps = [partial(loss_of, batch) for batch in batches] + [partial(span_loss_of, batch) for batch in spans]
    if spans:
        random.Random(seed).shuffle(steps)
    sample = Packed([ids for batch in batches[:4] for ids, _ in batch])
    with adapted(network, lambda: network(sample), phase.rank):
        network.requires_grad_(True)
        for embedding in (network.words, network.positions, network.norm):
            embedding.requires_grad_(phase.embeddings)
        network.layers[: phase.frozen_layers].requires_grad_(False)
        if phase.frozen_layers:
            network.context.requires_grad_(False)  # or the backward pass would go through them all the same
        trained = nn.ModuleList([network, span_head]) if spans else network
        optimise(trained, steps, operator.call, phase.rate, checkpoint, phase.final_rate)


def _sentiment_loss(logits: Tensor, items: Sequence[TrainingExample]) -> Tensor:
    """Negative, neutral or positive: for what the words say, and for what the writer means."""
    values = (value for item in items for value in (item.literal, item.intended))
    classes = torch.tensor([_IGNORED if value is None else int(np.sign(value)) + 1 for value in values])
    return functional.cross_entropy(logits.view(-1, 3), classes, reduction="sum") / len(classes)


def in_batches(encoded: Sequence[list[int]], size: int = 32) -> Iterator[Packed]:
    return (Packed(encoded[start : start + size]) for start in range(0, len(encoded), size))


@torch.no_grad()
def predict(model: Model, encoded: Sequence[list[int]], exact: bool = False) -> np.ndarray:
    """Logits, a column for each exit. `exact` keeps full precision, and is slower."""
    order = np.argsort([len(ids) for ids in encoded])
    with mixed_precision(enabled=not exact):
        logits = [model.network(batch) for batch in in_batches([encoded[place] for place in order], 64)]
    return torch.cat(logits).float().numpy()[np.argsort(order)]
