"""Low-rank adapters over frozen int8 weights, which make fine-tuning affordable on a CPU without bf16.

A frozen matrix needs no weight gradient, and its forward and backward products can run in int8.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from sarcasm_export.neural.network import layers_of

MATRICES = ("qkv", "out", "up", "down")


def seven_bits(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Integers and a scale for each row. With eight bits, sums saturate on x86 without VNNI."""
    scale = weight.abs().amax(1).clamp(min=1e-8) / 63
    return (weight / scale[:, None]).round().to(torch.int8), scale


@torch.no_grad()
def matrix_inputs(model: nn.Module, run: Callable[[], object]) -> dict[nn.Module, tuple[Tensor, Tensor]]:
    """For each matrix that `run` reaches, the centre of each input channel and its reach from there.

    A few of RoBERTa's channels are twenty times the rest. Dividing them down, and
    multiplying the weights to match, leaves the others more of the eight bits.
    """
    found = {}

    def record(module: nn.Module, inputs: tuple[Tensor]) -> None:
        centre = inputs[0].mean(0)
        found[module] = centre, (inputs[0] - centre).abs().amax(0)

    hooks = [
        getattr(layer, name).register_forward_pre_hook(record)
        for layer in layers_of(model)
        for name in MATRICES
    ]
    run()
    for hook in hooks:
        hook.remove()
    return found


def _pack(weight: Tensor) -> Any:
    integers, scale = seven_bits(weight)
    if torch.backends.quantized.engine == "none":  # as on Apple silicon
        torch.backends.quantized.engine = "qnnpack"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch plans to move these kernels; its version is pinned
        zeros = torch.zeros(len(scale), dtype=torch.long)
        quantized = torch._make_per_channel_quantized_tensor(integers.contiguous(), scale.double(), zeros, 0)  # noqa: SLF001
        return torch.ops.quantized.linear_prepack(quantized, None)


def _multiply(rows: Tensor, packed: Any) -> Tensor:
    # The kernel has one scale for its whole input, so bring every row to the same range first.
    reach = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp_(min=1e-20)
    return torch.ops.quantized.linear_dynamic(rows / reach, packed, False).mul_(reach)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, down: Tensor, up: Tensor, owner: "Adapted") -> Tensor:
        centred = (rows - owner.inputs[0]).div_(owner.inputs[1]) if owner.inputs else rows
        low = rows @ down
        ctx.save_for_backward(rows, low, down, up)
        ctx.owner = owner
        return _multiply(centred, owner.forwards).add_(owner.bias).addmm_(low, up)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, Tensor, Tensor, None]:
        (gradient,), (rows, low, down, up) = gradients, ctx.saved_tensors
        through_up = gradient @ up.T
        to_rows = None
        if ctx.needs_input_grad[0]:
            to_rows = _multiply(gradient, ctx.owner.backwards).addmm_(through_up, down.T)
        return to_rows, (through_up.T @ rows).T, low.T @ gradient, None


class Adapted(nn.Module):
    def __init__(self, base: nn.Linear, rank: int, inputs: tuple[Tensor, Tensor] | None) -> None:
        super().__init__()
        weight, self.bias = base.weight.detach(), base.bias.detach()
        self.backwards = _pack(weight.T)
        self.inputs = inputs
        if inputs:
            self.bias, weight = self.bias + weight @ inputs[0], weight * inputs[1]
        self.forwards = _pack(weight)
        self.down = nn.Parameter(torch.randn(base.in_features, rank) / base.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(rank, base.out_features))

    def forward(self, rows: Tensor) -> Tensor:
        return _Product.apply(rows, self.down, self.up, self)


@contextmanager
def adapted(model: nn.Module, sample: Callable[[], object], rank: int) -> Iterator[None]:
    """Swap the layers' matrices for adapters, and merge what they learned on the way out.

    With a rank of 0 the matrices stay, and are trained themselves.
    """
    if not rank:
        yield
        return
    inputs = {
        matrix: (centre, reach.clamp(min=float(reach.median()) + 1e-6).sqrt())
        for matrix, (centre, reach) in matrix_inputs(model, sample).items()
    }
    swapped = []
    for layer in layers_of(model):
        for name in MATRICES:
            base = getattr(layer, name)
            # Only the matrices that read a layer norm meet the outsized channels.
            adapter = Adapted(base, rank, inputs.get(base) if name in ("qkv", "up") else None)
            setattr(layer, name, adapter)
            swapped.append((layer, name, base, adapter))
    try:
        yield
    finally:
        for layer, name, base, adapter in swapped:
            base.weight.data += (adapter.down @ adapter.up).detach().T
            setattr(layer, name, base)
