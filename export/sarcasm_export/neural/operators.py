"""The quantized modules and the two layouts that are traced into ONNX.

`Fused` emits ONNX Runtime's own operators for one unpadded text, so no pattern matcher can miss a
fusion. `Padded` emits standard operators in fp16, for GPUs. Both read the same int8 tensors.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from sarcasm_export.neural.adapters import seven_bits
from sarcasm_export.neural.network import Layout
from sarcasm_export.neural.vocabulary import four_bits

_OUTSIZED = 4  # times the typical channel's reach
_MOVED = 0.5  # the share of a channel's excess, in logarithms, that moves into the weights


def _microsoft(name: str, like: Callable[..., Tensor], *inputs: Any, **attributes: Any) -> Tensor:
    """Trace as one com.microsoft operator, whose result has the shape that `like` gives."""

    class Operator(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, *values: Any) -> Tensor:
            return like(*values)

        @staticmethod
        def symbolic(graph: Any, *values: Any) -> Any:
            result = graph.op(f"com.microsoft::{name}", *values, **attributes)
            return result.setType(values[0].type().with_dtype(torch.float32).with_sizes([None] * 3))

    return Operator.apply(*inputs)


class Fused(Layout):
    def attend(self, qkv: Tensor, heads: int, first_only: bool) -> Tensor:
        query, key, value = _thirds(qkv)
        query = self.first(query) if first_only else query
        return _microsoft(
            "MultiHeadAttention", lambda q, k, v: q.clone(), query, key, value, num_heads_i=heads
        )

    def first(self, states: Tensor) -> Tensor:
        return states[:, :1]

    def mean(self, states: Tensor) -> Tensor:
        return states.mean(1, keepdim=True)

    def gelu(self, values: Tensor) -> Tensor:
        return _microsoft("Gelu", torch.clone, values)


class Padded(Layout):
    def __init__(self, mask: Tensor) -> None:
        self._shares = (mask / mask.sum(1, keepdim=True)).half()[:, None]
        self._bias = ((mask - 1) * 10_000).half()[:, None, None]

    def attend(self, qkv: Tensor, heads: int, first_only: bool) -> Tensor:
        size = int(qkv.shape[-1]) // (3 * heads)
        query, key, value = (
            part.reshape(part.shape[0], -1, heads, size).transpose(1, 2) for part in _thirds(qkv)
        )
        query = query[:, :, :1] if first_only else query
        weights = ((query * size**-0.5) @ key.transpose(2, 3) + self._bias).softmax(-1)
        return (weights @ value).transpose(1, 2).reshape(qkv.shape[0], -1, heads * size)

    def first(self, states: Tensor) -> Tensor:
        return states[:, :1]

    def mean(self, states: Tensor) -> Tensor:
        return self._shares @ states

    def add_norm(self, norm: nn.LayerNorm, left: Tensor, right: Tensor) -> Tensor:
        # RoBERTa's outsized channels overflow fp16 when squared.
        return norm(left.float() + right.float()).half()

    def gelu(self, values: Tensor) -> Tensor:
        return functional.gelu(values)


def _thirds(qkv: Tensor) -> list[Tensor]:
    return list(qkv.split([int(qkv.shape[-1]) // 3] * 3, -1))


def _smoothing(centre: Tensor, reach: Tensor) -> tuple[Tensor | None, Tensor | None]:
    """What to take from each input channel and to divide it by. Each costs an operator, so only if needed."""
    shifted = centre.abs().max() > reach.max() / 2
    reach = reach if shifted else reach + centre.abs()
    typical = reach.median() + 1e-6
    outsized = reach.max() > _OUTSIZED * typical
    return centre if shifted else None, (reach / typical).clamp(min=1) ** _MOVED if outsized else None


class Int8Linear(nn.Module):
    """Takes its form from its input: int8 products for fp32, and widened weights for fp16."""

    weight: Tensor
    scale: Tensor
    zero: Tensor
    bias: Tensor
    gain: Tensor | None
    centre: Tensor | None

    def __init__(self, linear: nn.Linear, inputs: tuple[Tensor, Tensor] | None = None) -> None:
        super().__init__()
        weight, bias = linear.weight.detach(), linear.bias.detach()
        centre, spread = _smoothing(*inputs) if inputs else (None, None)
        self.register_buffer("centre", centre)
        self.register_buffer("gain", None if spread is None else 1 / spread)
        bias = bias if centre is None else bias + weight @ centre
        weight = weight if spread is None else weight * spread
        integers, scale = seven_bits(weight)
        if inputs and centre is None:
            # Rounding moves the mean output: far, where a channel is as outsized as some of XLM-RoBERTa's.
            mean = inputs[0] if spread is None else inputs[0] / spread
            bias = bias + (weight - integers * scale[:, None]) @ mean
        self.register_buffer("weight", integers.T.contiguous())
        self.register_buffer("scale", scale)
        self.register_buffer("zero", torch.zeros((), dtype=torch.int8))
        self.register_buffer("bias", bias)

    def forward(self, rows: Tensor) -> Tensor:
        half = rows.dtype == torch.float16
        if self.centre is not None:
            rows = rows - (self.centre.half() if half else self.centre)
        if self.gain is not None:
            rows = rows * (self.gain.half() if half else self.gain)
        if half:
            return rows @ (self.weight.float() * self.scale).half() + self.bias.half()
        inputs = rows, self.weight, self.scale, self.zero, self.bias
        return _microsoft("DynamicQuantizeMatMul", lambda x, w, *_: x @ w.float(), *inputs)


class Int4Embedding(nn.Module):
    """Two weights to a byte, unpacked with standard operators."""

    pairs: Tensor
    scales: Tensor

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        integers, scales = four_bits(table)
        high, low = integers.chunk(2, 2)
        self.register_buffer("pairs", high * 16 + (low + 8))
        self.register_buffer("scales", scales)
        self.hidden = table.shape[1]

    def forward(self, ids: Tensor) -> Tensor:
        """The rows of one text, unpacked as they are needed."""
        rows = self.unpack(self.pairs[ids], self.scales[ids])
        return rows.reshape(1, -1, self.hidden)

    def widened(self) -> Tensor:
        """The whole table in fp16. It depends on constants alone, so it folds at load."""
        return self.unpack(self.pairs, self.scales).reshape(-1, self.hidden).half()

    @staticmethod
    def unpack(pairs: Tensor, scales: Tensor) -> Tensor:
        both = pairs.float()
        high = (both * 0.0625).floor()
        return torch.cat([high, both - high * 16 - 8], -1) * scales.float()
