"""Remove attention heads and feed-forward neurons, refitting what is left in closed form.

This is the optimal brain surgeon, applied to groups of a matrix's inputs. Tokens count by how much
the verdict depends on them, so what survives is what this task needs.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from sarcasm_export.neural.checkpoints import Model
from sarcasm_export.neural.network import layers_of
from sarcasm_export.neural.training import in_batches

_SAMPLE = 1_400
_DAMPING = 0.02
_ROUNDS = 24


@dataclass
class _Moments:
    total: float = 0.0
    first: Tensor | float = 0.0
    second: Tensor | float = 0.0


def narrow(model: Model, texts: Sequence[str], heads: int, width: int) -> None:
    """Leave each layer that many heads and that feed-forward width; 0 leaves all."""
    network, size = model.network, model.network.shape.head_size
    moments = _measure(model, random.Random(0).sample(texts, min(_SAMPLE, len(texts))))
    with torch.no_grad():
        for layer in layers_of(network):
            if 0 < heads < layer.heads:
                kept = _drop_inputs(layer.out, moments[layer.out], size, heads)
                _keep_outputs(layer.qkv, torch.cat([kept + part * layer.heads * size for part in range(3)]))
                layer.heads = heads
            if 0 < width < layer.up.out_features:
                _keep_outputs(layer.up, _drop_inputs(layer.down, moments[layer.down], 1, width))
    network.shape.layers = [(layer.heads, layer.up.out_features) for layer in layers_of(network)]


def _measure(model: Model, texts: Sequence[str]) -> dict[nn.Module, _Moments]:
    network = model.network.requires_grad_(False)
    network.norm.requires_grad_(True)
    moments: dict[nn.Module, _Moments] = {
        matrix: _Moments() for layer in layers_of(network) for matrix in (layer.out, layer.down)
    }

    def watch(matrix: nn.Module, inputs: tuple[Tensor], output: Tensor) -> None:
        rows, moment = inputs[0].detach(), moments[matrix]

        def add(gradient: Tensor) -> None:
            weights = gradient.norm(dim=1)
            moment.total += float(weights.sum())
            moment.first += weights @ rows
            moment.second += (rows.T * weights) @ rows

        output.register_hook(add)

    hooks = [matrix.register_forward_hook(watch) for matrix in moments]
    for batch in in_batches(model.encode(texts), 48):
        network(batch).sum().backward()
    for hook in hooks:
        hook.remove()
    network.zero_grad()
    return moments


def _drop_inputs(matrix: nn.Linear, moments: _Moments, group: int, keep: int) -> Tensor:
    """Keep `keep` groups of inputs, and return the indices of their members."""
    mean = torch.as_tensor(moments.first / moments.total)
    covariance = moments.second / moments.total - mean.outer(mean)
    covariance.diagonal().add_(_DAMPING * float(covariance.diagonal().mean()))
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(covariance))
    weight, alive = matrix.weight.clone(), torch.arange(matrix.in_features)
    at_once = max(1, (matrix.in_features // group - keep) // _ROUNDS)
    while (count := len(alive) // group) > keep:
        blocks = inverse.view(count, group, count, group).diagonal(dim1=0, dim2=2).permute(2, 0, 1)
        columns = weight.T.reshape(count, group, -1)
        harm = (torch.linalg.solve(blocks, columns) * columns).sum((1, 2))
        gone = torch.zeros(count, dtype=torch.bool)
        gone[harm.argsort()[: min(at_once, count - keep)]] = True
        gone = gone.repeat_interleave(group)
        step = torch.linalg.solve(inverse[gone][:, gone], inverse[gone][:, ~gone])
        weight = weight[:, ~gone] - weight[:, gone] @ step
        inverse = inverse[~gone][:, ~gone] - inverse[~gone][:, gone] @ step
        alive = alive[~gone]
    matrix.bias.data += matrix.weight @ mean - weight @ mean[alive]
    matrix.weight, matrix.in_features = nn.Parameter(weight), len(alive)
    return alive


def _keep_outputs(matrix: nn.Linear, kept: Tensor) -> None:
    matrix.weight, matrix.bias = nn.Parameter(matrix.weight[kept]), nn.Parameter(matrix.bias[kept])
    matrix.out_features = len(kept)
