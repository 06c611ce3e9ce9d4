"""Remove attention heads and feed-forward neurons, refitting what is left in closed form.

This is the optimal brain surgeon, applied to groups of a matrix's inputs. An error counts by how much
the verdict depends on its token and its direction, so one budget can be shared out over all layers.
"""

import copy
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from sarcasm_export.neural.checkpoints import Model
from sarcasm_export.neural.network import Network, Packed, layers_of, mixed_precision
from sarcasm_export.neural.training import in_batches
from sarcasm_export.progress import say

_SAMPLE = 1_300
_DAMPING = 0.02
_NEURONS_AT_ONCE = 128  # at most; a width that is a multiple of this suits the int8 kernels
_LEAST_SHARE = 1 / 12  # of a matrix's inputs


@dataclass
class _Moments:
    """Of one matrix: its inputs, weighted by token, and the gradients at its output."""

    tokens: list[Tensor] = field(default_factory=list)  # each batch's weights
    first: Tensor | float = 0.0
    second: Tensor | float = 0.0
    gradients: Tensor | float = 0.0


@dataclass
class _Step:
    harm: float  # for each weight removed; it never falls from one step to the next
    saved: int
    alive: Tensor


def narrow(model: Model, inputs: Sequence[tuple[str, str]], weights: float) -> None:
    """Leave the layers' matrices about that many weights in all, where they matter most."""
    network, size = model.network, model.network.shape.head_size
    sample = random.Random(0).sample(inputs, min(_SAMPLE, len(inputs)))
    batches = list(in_batches(sorted((model.ids(*pair) for pair in sample), key=len), 48))
    say("  pruning: measuring")
    moments = _measure(network, batches)
    with torch.no_grad():
        say("  pruning: choosing")
        whole, plans = copy.deepcopy(network), {}
        for layer in layers_of(network):
            plans[layer.out] = _plan(layer.out, moments[layer.out], size, shared_by=4)
            plans[layer.down] = _plan(layer.down, moments[layer.down], 1, shared_by=2)
        excess = sum(value.numel() for value in network.layers.parameters() if value.dim() == 2) - weights
        kept: dict[nn.Linear, Tensor] = {}
        steps = ((step, matrix) for matrix, plan in plans.items() for step in plan)
        for step, matrix in sorted(steps, key=lambda pair: pair[0].harm):
            if excess > 0:
                kept[matrix], excess = step.alive, excess - step.saved
        for layer in layers_of(network):
            if (alive := kept.get(layer.out)) is not None:
                _keep(layer.qkv, torch.cat([alive + n * layer.heads * size for n in range(3)]), 0)
                _keep(layer.out, alive, 1)
                layer.heads = len(alive) // size
            if (alive := kept.get(layer.down)) is not None:
                _keep(layer.up, alive, 0)
                _keep(layer.down, alive, 1)
        network.shape.layers = [(layer.heads, layer.up.out_features) for layer in layers_of(network)]
        say(f"  pruning: refitting heads and widths {network.shape.layers}")
        _refit(network, whole, batches, moments)


@torch.no_grad()
def thin(model: nn.Module, run: Callable[[], object], width: int) -> None:
    """Narrow each feed-forward block of a model that has no task yet. `run` gives it typical input."""
    seen: dict[nn.Module, tuple[Tensor, Tensor]] = {}
    layers = [layer for layer in layers_of(model) if 0 < width < layer.up.out_features]
    hooks = [
        layer.down.register_forward_hook(lambda matrix, rows, out: seen.update({matrix: (rows[0], out)}))
        for layer in layers
    ]
    run()
    for layer, hook in zip(layers, hooks, strict=True):
        hook.remove()
        rows, wanted = seen[layer.down]
        alive = (rows.std(0) * layer.down.weight.norm(dim=0)).topk(width).indices
        _keep(layer.up, alive, 0)
        _keep(layer.down, alive, 1)
        _regress(layer.down, rows[:, alive], wanted, _Moments([torch.ones(len(rows))]))


def _measure(network: Network, batches: Sequence[Packed]) -> dict[nn.Module, _Moments]:
    network.requires_grad_(False).norm.requires_grad_(True)
    moments: dict[nn.Module, _Moments] = {
        matrix: _Moments() for layer in layers_of(network) for matrix in (layer.out, layer.down)
    }

    def watch(matrix: nn.Module, inputs: tuple[Tensor], output: Tensor) -> None:
        rows, moment = inputs[0].detach().float(), moments[matrix]

        def add(gradient: Tensor) -> None:
            # Not the square of the norm, or a few texts near the boundary would count for all.
            gradient = gradient.float()
            weights = gradient.norm(dim=1) + 1e-12
            moment.tokens.append(weights)
            moment.first += weights @ rows
            moment.second += (rows.T * weights) @ rows
            moment.gradients += (gradient.T / weights) @ gradient

        output.register_hook(add)

    hooks = [matrix.register_forward_hook(watch) for matrix in moments]
    for batch in batches:
        with mixed_precision():
            logits = network(batch)
        logits[:, -1].sum().backward()
    for hook in hooks:
        hook.remove()
    network.zero_grad()
    return moments


def _damped(matrix: Tensor, share: float) -> Tensor:
    return matrix + torch.eye(len(matrix)) * (share * matrix.diagonal().mean() + 1e-12)


def _plan(matrix: nn.Linear, moments: _Moments, group: int, shared_by: int) -> list[_Step]:
    """The order in which to drop groups of inputs. Each input has weights in `shared_by` matrices."""
    total = torch.cat(moments.tokens).sum()
    mean = moments.first / total
    covariance = _damped(moments.second / total - mean.outer(mean), _DAMPING)
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(covariance))
    # Half of the measure is blind to direction, which keeps what other tasks and texts need.
    metric = _damped(torch.as_tensor(moments.gradients), 1.0) * total / sum(map(len, moments.tokens))
    weight = torch.linalg.cholesky(metric).T @ matrix.weight
    alive, steps = torch.arange(matrix.in_features), list[_Step]()
    at_once = 1 if group > 1 else min(_NEURONS_AT_ONCE, max(1, matrix.in_features // 8))
    while (count := len(alive) // group) - at_once >= _LEAST_SHARE * matrix.in_features / group:
        blocks = inverse.view(count, group, count, group).diagonal(dim1=0, dim2=2).permute(2, 0, 1)
        columns = weight.T.reshape(count, group, -1)
        harms, least = (
            (torch.linalg.solve(blocks, columns) * columns).sum((1, 2)).topk(at_once, largest=False)
        )
        gone = torch.zeros(count, dtype=torch.bool).index_fill(0, least, True).repeat_interleave(group)
        shift = torch.linalg.solve(inverse[gone][:, gone], inverse[gone][:, ~gone])
        weight, rest = weight[:, ~gone] - weight[:, gone] @ shift, inverse[~gone]
        inverse, alive = rest[:, ~gone] - rest[:, gone] @ shift, alive[~gone]
        saved = at_once * group * shared_by * matrix.out_features
        steps.append(_Step(max(float(harms.sum()) / saved, steps[-1].harm if steps else 0), saved, alive))
    return steps


def _keep(matrix: nn.Linear, kept: Tensor, axis: int) -> None:
    matrix.weight = nn.Parameter(matrix.weight.index_select(axis, kept))
    matrix.bias = nn.Parameter(matrix.bias if axis else matrix.bias[kept])
    matrix.out_features, matrix.in_features = matrix.weight.shape


def _refit(
    network: Network, whole: Network, batches: Sequence[Packed], moments: dict[nn.Module, _Moments]
) -> None:
    """Layer by layer, make up for what is gone, and for the drift that it caused in the layers before."""
    ours = theirs = torch.cat([network.embed(batch) for batch in batches])
    for layer, model in zip(layers_of(network), layers_of(whole), strict=True):
        first_only = layer is network.layers[-1]
        contexts = []
        for each, states in ((layer, ours), (model, theirs)):
            pieces = list(zip(batches, states.split([len(batch.ids) for batch in batches]), strict=True))
            contexts.append(torch.cat([b.attend(each.qkv(s), each.heads, first_only) for b, s in pieces]))
        if first_only:
            firsts = torch.cat([batch.positions for batch in batches]) == 0
            ours, theirs = ours[firsts], theirs[firsts]
        wanted = theirs + model.out(contexts[1])
        _regress(layer.out, contexts[0], wanted - ours, moments[layer.out])
        ours, theirs = layer.attention_norm(ours + layer.out(contexts[0])), model.attention_norm(wanted)
        inner = nn.functional.gelu(layer.up(ours))
        wanted = theirs + model.down(nn.functional.gelu(model.up(theirs)))
        _regress(layer.down, inner, wanted - ours, moments[layer.down])
        ours, theirs = layer.output_norm(ours + layer.down(inner)), model.output_norm(wanted)


def _regress(matrix: nn.Linear, inputs: Tensor, wanted: Tensor, moments: _Moments) -> None:
    """Ridge regression, which pulls toward the weights as they are."""
    weights = torch.cat(moments.tokens)
    weights = weights / weights.sum()
    mean, error = weights @ inputs, wanted - matrix(inputs)
    centred = inputs - mean
    weighted = centred.T * weights
    change = torch.linalg.solve(_damped(weighted @ centred, _DAMPING), weighted @ error).T
    matrix.weight.add_(change)
    matrix.bias.add_(weights @ error - change @ mean)
