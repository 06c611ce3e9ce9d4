"""A RoBERTa-family encoder whose layers can be narrowed, with heads at chosen depths."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional

from sarcasm_runtime.errors import InputError


def has_bf16() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx512_bf16", False))


def mixed_precision(enabled: bool = True) -> torch.autocast:
    """Matrix products in bf16, which is five times as fast on a CPU that has it, and slower on any other."""
    return torch.autocast("cpu", torch.bfloat16, enabled and has_bf16())


class Layout(Protocol):
    """How a batch's tokens are arranged, and the operators that suit that arrangement."""

    def attend(self, qkv: Tensor, heads: int, first_only: bool) -> Tensor: ...
    def first(self, states: Tensor) -> Tensor: ...
    def mean(self, states: Tensor) -> Tensor: ...
    def gelu(self, values: Tensor) -> Tensor: ...

    def add_norm(self, norm: nn.LayerNorm, left: Tensor, right: Tensor) -> Tensor:
        # In ONNX Runtime this is faster than SkipLayerNormalization on a short text.
        return norm(left + right)


class Packed(Layout):
    """Texts laid end to end, so that no matrix product is spent on padding."""

    def __init__(self, texts: Sequence[Sequence[int]]) -> None:
        self.ids = torch.tensor([token for text in texts for token in text])
        self.lengths = torch.tensor([len(text) for text in texts])
        self._starts = self.lengths.cumsum(0) - self.lengths
        steps = torch.arange(max(map(len, texts)))
        self._real = steps < self.lengths[:, None]
        self._grid = ((self._starts[:, None] + steps) * self._real).flatten()
        self._ungrid = self._real.flatten().nonzero()[:, 0]
        self._owner = self._ungrid // len(steps)
        self.positions = self._ungrid % len(steps)

    def count_before(self, marks: Tensor) -> Tensor:
        """For each token, how many earlier ones of its text are marked."""
        counts = marks.cumsum(0) - marks.long()
        return counts - counts[self._starts][self._owner]

    def attend(self, qkv: Tensor, heads: int, first_only: bool) -> Tensor:
        grid = qkv.index_select(0, self._grid).view(*self._real.shape, 3, heads, -1)
        query, key, value = (part.transpose(1, 2) for part in grid.unbind(2))
        context = functional.scaled_dot_product_attention(
            query[:, :, :1] if first_only else query, key, value, self._real[:, None, None]
        )
        context = context.transpose(1, 2).flatten(2).flatten(0, 1)
        return context if first_only else context.index_select(0, self._ungrid)

    def first(self, states: Tensor) -> Tensor:
        return states.index_select(0, self._starts)

    def mean(self, states: Tensor) -> Tensor:
        total = states.new_zeros(len(self.lengths), states.shape[1])
        return total.index_add(0, self._owner, states) / self.lengths[:, None]

    def gelu(self, values: Tensor) -> Tensor:
        return functional.gelu(values)


@dataclass
class Shape:
    """Everything but the weights."""

    vocabulary: int
    positions: int
    hidden: int
    head_size: int
    epsilon: float
    layers: list[tuple[int, int]]  # attention heads and feed-forward width of each
    exits: list[int]  # depths that have a head; the last is the full depth
    features: int
    separator: int = -1  # the token that ends a text; what follows it is context


class Layer(nn.Module):
    def __init__(self, shape: Shape, heads: int, width: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Linear(shape.hidden, 3 * heads * shape.head_size)
        self.out = nn.Linear(heads * shape.head_size, shape.hidden)
        self.attention_norm = nn.LayerNorm(shape.hidden, shape.epsilon)
        self.up = nn.Linear(shape.hidden, width)
        self.down = nn.Linear(width, shape.hidden)
        self.output_norm = nn.LayerNorm(shape.hidden, shape.epsilon)

    def forward(self, states: Tensor, layout: Layout, first_only: bool = False) -> Tensor:
        context = layout.attend(self.qkv(states), self.heads, first_only)
        if first_only:
            states = layout.first(states)
        states = layout.add_norm(self.attention_norm, states, self.out(context))
        return layout.add_norm(self.output_norm, states, self.down(layout.gelu(self.up(states))))


class Head(nn.Module):
    def __init__(self, inputs: int, features: int) -> None:
        super().__init__()
        self.dense = nn.Linear(inputs, features)
        self.logit = nn.Linear(features, 1)


class Network(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.words = nn.Embedding(shape.vocabulary, shape.hidden)
        self.positions = nn.Embedding(shape.positions, shape.hidden)
        self.norm = nn.LayerNorm(shape.hidden, shape.epsilon)
        self.layers = nn.ModuleList(Layer(shape, *sizes) for sizes in shape.layers)
        self.heads = nn.ModuleList(Head(shape.hidden, shape.features) for _ in shape.exits)
        self.context = nn.Parameter(torch.zeros(shape.hidden))  # added to the tokens of an earlier turn
        self.sentiment = nn.Linear(shape.features, 6)

    def keep_layers(self, numbers: Sequence[int]) -> None:
        """Keep these layers alone, counted from 1, of a network that has only its last head."""
        if list(numbers) != sorted({number for number in numbers if 0 < number <= len(self.layers)}):
            raise InputError(f"layers must rise, between 1 and {len(self.layers)}; got {list(numbers)}")
        self.layers = nn.ModuleList(self.layers[number - 1] for number in numbers)
        self.shape.layers = [self.shape.layers[number - 1] for number in numbers]
        self.shape.exits = [len(numbers)]

    def add_exits(self, depths: Sequence[int]) -> None:
        """Give a network that has only its last head new ones at these depths."""
        if list(depths) != sorted({depth for depth in depths if 0 < depth < len(self.layers)}):
            raise InputError(f"exits must rise, between 1 and {len(self.layers) - 1}; got {list(depths)}")
        self.shape.exits = [*depths, len(self.layers)]
        torch.manual_seed(0)
        for _ in depths:
            self.heads.insert(0, Head(self.shape.hidden, self.shape.features))

    def embed(self, batch: Packed) -> Tensor:
        is_context = batch.count_before(batch.ids == self.shape.separator) > 0
        states = self.norm(self.words(batch.ids) + self.positions(batch.positions))
        return states + is_context[:, None] * self.context

    def segment(self, index: int, states: Tensor, layout: Layout) -> tuple[Tensor, Tensor]:
        """Run the layers up to one exit. Returns token states, and the features for its head.

        An early head reads the mean token. The last reads the first token, so the last layer computes
        that token alone, and the states returned are then its input.
        """
        start, stop = [0, *self.shape.exits][index : index + 2]
        last = stop == len(self.layers)
        for depth in range(start, stop - last):
            states = self.layers[depth](states, layout)
        pooled = self.layers[-1](states, layout, first_only=True) if last else layout.mean(states)
        return states, torch.tanh(self.head(index).dense(pooled))

    def head(self, index: int) -> Head:
        head = self.heads[index]
        assert isinstance(head, Head)
        return head

    def read(self, batch: Packed) -> tuple[Tensor, list[Tensor], Tensor]:
        """A logit for each text and exit, token states at the lower half's exits, and the last features.

        The upper layers are pruned to what the verdict needs, so no student could copy their states.
        """
        states = self.embed(batch)
        logits, found = [], []
        for index, depth in enumerate(self.shape.exits):
            states, features = self.segment(index, states, batch)
            with mixed_precision(enabled=False):
                logits.append(self.head(index).logit(features.float()))
            if 2 * depth <= len(self.layers):
                found.append(states)
        return torch.cat(logits, 1), found, features

    def forward(self, batch: Packed) -> Tensor:
        return self.read(batch)[0]


def layers_of(model: nn.Module) -> list[Layer]:
    return [module for module in model.modules() if isinstance(module, Layer)]
