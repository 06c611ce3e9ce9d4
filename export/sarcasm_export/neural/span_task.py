"""Span tagging as an encoder's second task, so that its lower layers keep what the tagger will need."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sarcasm_export.corpora.spans import Tagged
from sarcasm_export.neural.checkpoints import Model
from sarcasm_export.neural.network import Network
from sarcasm_export.neural.rows import Rows
from sarcasm_runtime.neural.tagger import TAGS
from sarcasm_runtime.text.normalise import Normalised

_IGNORED = -100
_WEIGHT = 3.0  # most tokens have no tag, so the mean loss is small beside the verdict's
TaggedRow = tuple[list[int], np.ndarray]  # tokens, and O, B or I for each token and tag


def branch_segment(exits: Sequence[int]) -> int:
    """The segment after which the tagger branches off. The upper ones have lost most about single words."""
    return max(0, len(exits) // 2 - 1)


def new_head(hidden: int) -> nn.Linear:
    """It starts at the usual odds of O, or the layers learn them by making every token alike."""
    head = nn.Linear(hidden, 3 * len(TAGS))
    head.bias.data = torch.tensor([3.0, 0.0, 0.0] * len(TAGS))
    head.weight.data.zero_()
    return head


def targets(item: Tagged, plain: Normalised, offsets: Sequence[tuple[int, int]]) -> np.ndarray:
    labels = np.full((len(offsets), len(TAGS)), _IGNORED)
    sources = {i: plain.source_span(*span) for i, span in enumerate(offsets) if span[0] < span[1]}
    labels[np.ix_(list(sources), [TAGS.index(tag) for tag in item.marks])] = 0
    for span in sorted(item.spans):
        inside = [i for i, (start, end) in sources.items() if start < span.end and end > span.start]
        labels[inside, TAGS.index(span.tag)] = 2
        labels[inside[:1], TAGS.index(span.tag)] = 1
    return labels


def encode(model: Model, item: Tagged) -> TaggedRow:
    plain, most = Normalised(item.text), model.network.shape.positions
    encoding = model.tokenizer.encode(plain.text.replace("\n", " "))
    return encoding.ids[:most], targets(item, plain, encoding.offsets)[:most]


def tag_loss(logits: Tensor, labels: Sequence[np.ndarray]) -> Tensor:
    return functional.cross_entropy(
        logits.float().view(-1, 3), torch.from_numpy(np.concatenate(labels)).view(-1)
    )


def loss(network: Network, head: nn.Linear, batch: Sequence[TaggedRow]) -> Tensor:
    rows = Rows([ids for ids, _ in batch])
    states = network.embed(rows)
    for index in range(branch_segment(network.shape.exits) + 1):
        states, _ = network.segment(index, states, rows)
    return _WEIGHT * tag_loss(head(rows.unpadded(states)), [labels for _, labels in batch])
