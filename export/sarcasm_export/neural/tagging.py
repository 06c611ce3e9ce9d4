"""Train the tagger: a few layers that branch off the finished encoder, which stays as it is."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from sarcasm_export.corpora.spans import Tagged
from sarcasm_export.draft import Draft
from sarcasm_export.neural import checkpoints, graphs, pruning
from sarcasm_export.neural.adapters import adapted
from sarcasm_export.neural.loop import optimise
from sarcasm_export.neural.network import Layout, Packed, mixed_precision
from sarcasm_export.neural.rows import Rows
from sarcasm_export.neural.span_task import branch_segment, new_head, tag_loss, targets
from sarcasm_export.neural.training import batched
from sarcasm_export.progress import say
from sarcasm_export.readings import clipped
from sarcasm_export.recipe import Tagger
from sarcasm_runtime.judging.parts import Parts
from sarcasm_runtime.neural.tagger import TAGS
from sarcasm_runtime.text.normalise import Normalised

Item = tuple[np.ndarray, np.ndarray]  # token states, and O, B or I for each token and tag


class Branch(nn.Module):
    def __init__(self, layers: Sequence[nn.Module], head: nn.Linear) -> None:
        super().__init__()
        self.layers = nn.ModuleList(layers)
        self.head = head

    def forward(self, states: Tensor, layout: Layout) -> tuple[Tensor, Tensor]:
        for layer in self.layers:
            states = layer(states, layout)
        logits = self.head(states)
        return logits, layout.first(logits)


def add_tagger(draft: Draft, parts: Parts, recipe: Tagger, examples: Sequence[Tagged], path: Path) -> None:
    torch.manual_seed(0)
    source = checkpoints.pretrained(recipe.model)
    head, after = new_head(source.network.shape.hidden), branch_segment(parts.encoder.depths)
    # Start from the pretrained layers that would have come next.
    layers = list(source.network.layers)
    first = max(0, min(parts.encoder.depths[after], len(layers) - recipe.layers))
    branch = Branch(layers[first : first + recipe.layers], head)
    distinct = list(dict.fromkeys(examples))
    sample = _items(parts, distinct[:: len(distinct) // 96 + 1], after)
    if recipe.width:
        typical = _items(parts, distinct[:: len(distinct) // 600 + 1], after)
        pruning.thin(branch, lambda: _logits(branch, typical), recipe.width)
    if path.exists():
        branch.load_state_dict(torch.load(path, weights_only=True))
    else:
        items = dict(zip(distinct, _items(parts, distinct, after), strict=True))
        groups = [[([0] * len(items[example][0]), items[example])] for example in examples]
        batches = [[item for _, item in batch] for batch in batched(groups, seed=0)]
        say(f"  {len(examples):,} texts in {len(batches):,} steps")

        def loss_of(batch: list[Item]) -> Tensor:
            rows = Rows([[0] * len(states) for states, _ in batch])
            with mixed_precision(enabled=not recipe.rank):
                logits = rows.unpadded(branch(rows.padded(_states(batch)), rows)[0])
            return tag_loss(logits, [labels for _, labels in batch])

        with adapted(branch, lambda: _logits(branch, sample), recipe.rank):
            optimise(branch, batches, loss_of, recipe.rate, path.with_suffix(".step"))
        checkpoints.save_state(branch.state_dict(), path)
    small = graphs.quantized(branch, lambda copied: _logits(copied, sample))
    labels = [["O", f"B-{tag}", f"I-{tag}"] for tag in TAGS]
    graphs.write_part(draft, "tagger", small, [small], source, None, labels=labels, after=after)


def _items(parts: Parts, examples: Sequence[Tagged], after: int) -> list[Item]:
    items = []
    for start in range(0, len(examples), 128):
        chunk = examples[start : start + 128]
        plains = [Normalised(example.text) for example in chunk]
        passes = [parts.encoder.begin(clipped(parts, plain.text.replace("\n", " "))) for plain in plains]
        parts.encoder.advance(passes, after + 1)
        for example, plain, item in zip(chunk, plains, passes, strict=True):
            items.append((item.states[after], targets(example, plain, item.encoding.offsets)))
    return items


def _states(batch: Sequence[Item]) -> Tensor:
    return torch.from_numpy(np.concatenate([states for states, _ in batch]))


def _logits(branch: nn.Module, batch: Sequence[Item]) -> Tensor:
    return branch(_states(batch), Packed([[0] * len(states) for states, _ in batch]))[0]
