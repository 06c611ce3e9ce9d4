"""Export a network through optimum, as CPU and GPU graphs over one file of quantized weights."""

import copy
import hashlib
import json
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from optimum.exporters.onnx import OnnxConfig, export
from optimum.utils import NormalizedConfig
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import PretrainedConfig

from sarcasm_export.draft import Draft
from sarcasm_export.neural.adapters import MATRICES, matrix_inputs
from sarcasm_export.neural.checkpoints import CONTEXT_TOKENS, Model
from sarcasm_export.neural.network import Layout, Network, Packed, layers_of
from sarcasm_export.neural.operators import Fused, Int4Embedding, Int8Linear, Padded

OPSET = 18
_RANKS = {"values": 3, "features": 2}
Step = Callable[[Tensor, Layout], tuple[Tensor, Tensor]]


class _Config(OnnxConfig):
    NORMALIZED_CONFIG_CLASS = NormalizedConfig

    def __init__(self, example: dict[str, Tensor]) -> None:
        super().__init__(PretrainedConfig())
        self._example = example
        self._axes = {0: "batch", 1: "length"} if "mask" in example else {1: "length"}

    @property
    def inputs(self) -> dict[str, dict[int, str]]:
        return dict.fromkeys(self._example, self._axes)

    @property
    def outputs(self) -> dict[str, dict[int, str]]:
        return {"values": self._axes, "features": {0: "batch"} if "mask" in self._example else {}}

    def generate_dummy_inputs(self, framework: str = "pt", **shapes: int) -> dict[str, Tensor]:
        return self._example


class _Graph(nn.Module):
    def __init__(self, owner: nn.Module, step: Step, embedder: Network | None, reads_context: bool) -> None:
        super().__init__()
        self.config = PretrainedConfig()
        self.owner = owner
        self._step = step
        self._embedder = embedder
        self._reads_context = reads_context

    def forward(self, tokens: Tensor, mask: Tensor | None = None) -> dict[str, Tensor]:
        states = tokens
        if network := self._embedder:
            table = network.words
            assert isinstance(table, Int4Embedding)
            words = table(tokens) if mask is None else table.widened()[tokens].float()
            states = network.norm(words + network.positions.weight[: tokens.shape[1]].float())
            if self._reads_context:
                ends = (tokens == network.shape.separator).float()
                states = states + (ends.cumsum(1) - ends).clamp(max=1)[:, :, None] * network.context
        if mask is None:
            values, features = self._step(states, Fused())
            return {"values": values, "features": features[:, 0]}
        values, features = self._step(states.half(), Padded(mask))
        return {"values": values.float(), "features": features[:, 0].float()}


def quantized(module: nn.Module, sample: Callable[[nn.Module], object]) -> Any:
    """A copy in int8 and 4 bits. `sample` runs typical text through the module that it is given."""
    module = copy.deepcopy(module).requires_grad_(False)
    inputs = matrix_inputs(module, lambda: sample(module))
    for layer in layers_of(module):
        for name in MATRICES:
            matrix = getattr(layer, name)
            setattr(layer, name, Int8Linear(matrix, None if name == "out" else inputs.get(matrix)))
    for part in list(module.modules()):
        if isinstance(part, Network):
            part.add_module("words", Int4Embedding(part.words.weight))
            part.positions.half()
            part.context.data = part.context.view(1, 1, -1)  # so that `restore` cannot take it for a gain
        for name, child in part.named_children():
            if isinstance(child, nn.Linear):
                part.add_module(name, Int8Linear(child))
    return module


def write_part(
    draft: Draft,
    part: str,
    owner: nn.Module,
    steps: Sequence[Step],
    model: Model,
    embedder: Network | None,
    **settings: Any,
) -> None:
    """Add a part made of graphs. With an `embedder`, its first graph takes token ids."""
    shape = model.network.shape
    files = [f"{part}.weights"]
    stored: dict[bytes, int] = {}
    draft.drop(part)
    with (draft.folder / files[0]).open("wb") as weights:
        for index, step in enumerate(steps):
            first = embedder if index == 0 else None
            for kind, batch in (("cpu", 1), ("gpu", 2)):
                example = {"tokens": torch.zeros(batch, 5, shape.hidden)}
                if first:
                    example["tokens"] = torch.ones(batch, 5, dtype=torch.int32)
                if kind == "gpu":
                    example["mask"] = torch.ones(batch, 5)
                files.append(f"{part}-{index}.{kind}.onnx")
                graph = _trace(
                    _Graph(owner, step, first, model.reads_context), example, draft.folder / files[-1]
                )
                move_weights(graph.graph.initializer, weights, stored)
                (draft.folder / files[-1]).write_bytes(graph.SerializeToString())
    if embedder:
        files.append(f"{part}.tokenizer.json")
        (draft.folder / files[-1]).write_text(_compact(model.tokenizer), encoding="utf-8")
    draft.add(part, files, hidden=shape.hidden, max_tokens=min(shape.positions, 512), **settings)


def _compact(tokenizer: Tokenizer) -> str:
    """Merges written as "left right", and not as lists, take 6 MB less memory to load."""
    stored = json.loads(tokenizer.to_str())
    merges = [" ".join(pair) for pair in stored["model"].get("merges", ())]
    if merges and all(merge.count(" ") == 1 for merge in merges):
        stored["model"]["merges"] = merges
    return json.dumps(stored, ensure_ascii=False, separators=(",", ":"))


def write_encoder(draft: Draft, model: Model, texts: Sequence[str], part: str = "encoder") -> None:
    sample = Packed(model.encode(texts[:: len(texts) // 96 + 1]))
    network: Network = quantized(model.network, lambda copied: copied(sample))

    def segment(index: int) -> Step:
        return lambda states, layout: network.segment(index, states, layout)

    steps = [segment(index) for index in range(len(network.heads))]
    depths = network.shape.exits
    sizes = np.cumsum([sum(map(Tensor.numel, layer.parameters())) for layer in model.network.layers])
    shares = [round(float(sizes[depth - 1] / sizes[-1]), 3) for depth in depths]
    context = CONTEXT_TOKENS if model.reads_context else 0
    write_part(
        draft, part, network, steps, model, network, depths=depths, shares=shares, context_tokens=context
    )


def export_module(graph: nn.Module, example: dict[str, Tensor], path: Path) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracer's notes on shapes that are constant by design
        export(
            graph,
            _Config(example),
            path,
            OPSET,
            disable_dynamic_axes_fix=True,
            do_constant_folding=False,
        )


def _trace(graph: _Graph, example: dict[str, Tensor], path: Path) -> onnx.ModelProto:
    export_module(graph, example, path)
    model = onnx.load(path)
    # The tracer cannot see through fused operators, and its guesses at shapes would bind the run.
    del model.graph.value_info[:]
    for output in model.graph.output:
        sizes = output.type.tensor_type.shape.dim
        del sizes[:]
        sizes.extend([onnx.TensorShapeProto.Dimension()] * _RANKS[output.name])
    for node in model.graph.node:
        node.doc_string = ""  # stack traces, with the builder's paths
    _fold_trivia(model.graph)
    return model


def _fold_trivia(graph: onnx.GraphProto) -> None:
    """Turn the tracer's copies and one-number lists into constants; the CPU loads graphs as they are."""
    constants = {tensor.name: tensor for tensor in graph.initializer}
    outputs = {output.name for output in graph.output}
    kept = []
    for node in graph.node:
        known = all(name in constants for name in node.input) and node.output[0] not in outputs
        if node.op_type == "Constant":
            value = numpy_helper.to_array(node.attribute[0].t)
        elif known and node.op_type in ("Identity", "Unsqueeze"):
            value, *axes = (numpy_helper.to_array(constants[name]) for name in node.input)
            value = np.expand_dims(value, tuple(axes[0])) if axes else value
        else:
            kept.append(copy.deepcopy(node))
            continue
        constants[node.output[0]] = numpy_helper.from_array(value, node.output[0])
    used = {name for node in kept for name in node.input}
    tensors = [copy.deepcopy(tensor) for name, tensor in constants.items() if name in used]
    del graph.node[:], graph.initializer[:]
    graph.node.extend(kept)
    graph.initializer.extend(tensors)


def move_weights(tensors: Iterable[onnx.TensorProto], file: BinaryIO, stored: dict[bytes, int]) -> None:
    """Append each large tensor to the shared file, unless it is there already."""
    for tensor in tensors:
        data = tensor.raw_data
        if len(data) < 1024:
            continue
        key = hashlib.sha256(data).digest()
        if key not in stored:
            file.write(bytes(-file.tell() % 64))
            stored[key] = file.tell()
            file.write(data)
        onnx.external_data_helper.set_external_data(tensor, Path(file.name).name, stored[key], len(data))
        tensor.ClearField("raw_data")
