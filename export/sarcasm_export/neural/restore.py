"""Rebuild a bundle's encoder in PyTorch from its quantized graphs, which are all that a bundle keeps."""

from collections.abc import Iterator
from typing import Any

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from sarcasm_export.neural.checkpoints import Model
from sarcasm_export.neural.network import Network, Shape, layers_of
from sarcasm_export.neural.operators import Int4Embedding
from sarcasm_runtime.bundle.manifest import Bundle
from sarcasm_runtime.bundle.settings import EncoderPart
from sarcasm_runtime.neural.encoder import open_tokenizer


def restore(bundle: Bundle) -> Model:
    """The encoder with its last head. That head has a row for each class but sarcasm."""
    depths = bundle.part("encoder", EncoderPart).depths
    matrices: list[tuple[Tensor, ...]] = []
    norms, heads, tables = [], [], []
    centre, gain = torch.zeros(()), torch.ones(())
    for index in range(len(depths)):
        for node, constants in _nodes(bundle, index):
            smooths = len(constants) == 1 and constants[0].dim() == 1
            if node.op_type == "Sub" and smooths:
                centre = constants[0]
            elif node.op_type == "Mul" and smooths:
                gain = constants[0]
            elif node.op_type == "DynamicQuantizeMatMul":
                integers, scale, _, bias = constants
                weight = (integers * scale).T * gain
                matrices.append((weight, bias - (weight * centre).sum(1)))
                centre, gain = torch.zeros(()), torch.ones(())
            elif node.op_type in ("LayerNormalization", "SkipLayerNormalization"):
                norms.append(constants)
                epsilon = next(attribute.f for attribute in node.attribute if attribute.name == "epsilon")
            elif node.op_type == "MultiHeadAttention":
                heads.append(node.attribute[0].i)
            tables += [table for table in constants if table.dim() > 1 and not matrices]
        if index < len(depths) - 1:
            matrices.pop()  # an early head's
    pairs, scales, positions = tables[:3]
    words = Int4Embedding.unpack(pairs, scales).flatten(1)
    stored = bundle.arrays("head.npz")
    matrices.append(
        tuple(torch.from_numpy(stored[f"{k}{len(depths) - 1}"]).float() for k in ("weight", "bias"))
    )
    shape = Shape(
        vocabulary=len(words),
        positions=len(positions),
        hidden=words.shape[1],
        head_size=len(matrices[0][0]) // (3 * heads[0]),
        epsilon=epsilon,
        layers=[(count, len(matrices[4 * depth + 2][0])) for depth, count in enumerate(heads)],
        exits=depths[-1:],
        features=len(matrices[-2][0]),
    )
    network = Network(shape)
    network.words.weight.data, network.positions.weight.data = words, positions.float()
    layers, head = layers_of(network), network.head(0)
    linears = [matrix for each in layers for matrix in (each.qkv, each.out, each.up, each.down)]
    modules = [*linears, head.dense, head.logit, network.norm]
    modules += [norm for each in layers for norm in (each.attention_norm, each.output_norm)]
    for module, values in zip(modules, matrices + norms, strict=True):
        module.weight, module.bias = (nn.Parameter(value.contiguous()) for value in values)
    return Model(network, open_tokenizer(bundle.folder / "encoder.tokenizer.json"))


def _nodes(bundle: Bundle, index: int) -> Iterator[tuple[Any, Any]]:
    """One segment's operators in the order that they run, each with its constant inputs."""
    graph = onnx.load(bundle.folder / f"encoder-{index}.cpu.onnx", load_external_data=False).graph
    stored = (bundle.folder / "encoder.weights").read_bytes()
    constants: dict[str, Tensor] = {}
    for tensor in graph.initializer:
        if place := {entry.key: entry.value for entry in tensor.external_data}:
            tensor.raw_data = stored[int(place["offset"]) : int(place["offset"]) + int(place["length"])]
            tensor.data_location = onnx.TensorProto.DEFAULT
        constants[tensor.name] = torch.tensor(numpy_helper.to_array(tensor))
    return ((node, [constants[name] for name in node.input if name in constants]) for node in graph.node)
