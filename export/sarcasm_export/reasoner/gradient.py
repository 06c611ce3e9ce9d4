"""Write the classifier's backward pass as a graph: for each token, the norm of the loss's gradient.

The loss is toward "sarcastic", and the gradient is taken at the token's embedding.
"""

import math
import shutil
from collections.abc import Callable, Sequence

import numpy as np
import torch
from onnx import TensorProto
from torch import nn

from sarcasm_export import parity, readings
from sarcasm_export.draft import Draft
from sarcasm_export.neural.network import Layer, Network, Packed, layers_of
from sarcasm_export.neural.restore import restore
from sarcasm_export.reasoner.writer import Writer
from sarcasm_runtime.bundle.settings import EncoderPart
from sarcasm_runtime.execution import sessions
from sarcasm_runtime.judging.parts import Parts

Backward = Callable[[str], str]  # from the gradient at a step's output to the one at its input
Step = tuple[str, Backward]
_MOST_ERROR = 0.01


def add_gradient(draft: Draft, parts: Parts, texts: Sequence[str]) -> None:
    bundle, model = parts.bundle, restore(parts.bundle)
    network, folder = model.network, draft.folder
    with torch.no_grad():
        batch = Packed(model.encode(texts))
        restored = network.segment(0, network.embed(batch), batch)[1].numpy()
    parity.check("features", restored, readings.read(parts, texts).features, parity.CONVERTED_DRIFT)
    with (folder / "gradient.weights").open("wb") as weights:
        writer = Writer(weights)
        norms = _Graph(writer).norms(network)
        writer.save(folder / "gradient.onnx", {"tokens": (np.int64, ["length"])}, {"norms": norms})
    shutil.copyfile(bundle.folder / "encoder.tokenizer.json", folder / "gradient.tokenizer.json")
    session, found, wanted = sessions.cpu_session(folder / "gradient.onnx", 1), [], []
    for ids in model.encode(texts):
        exact = autograd_norms(network, ids)
        wanted.append(exact / exact.mean())
        found.append(session.run(None, {"tokens": np.array(ids, np.int64)})[0] / exact.mean())
    report = parity.check("gradients", np.concatenate(wanted), np.concatenate(found), _MOST_ERROR)
    files = ["gradient.onnx", "gradient.weights", "gradient.tokenizer.json"]
    longest = bundle.part("encoder", EncoderPart).max_tokens
    draft.add("gradient", files, max_tokens=longest, classifier=bundle.model_version, parity=report)


def autograd_norms(network: Network, ids: list[int]) -> np.ndarray:
    batch = Packed([ids])
    embedded = network.words(batch.ids).detach().requires_grad_()
    _, features = network.segment(0, network.norm(embedded + network.positions(batch.positions)), batch)
    loss = torch.cat([torch.zeros(1), -network.head(0).logit(features)[0]]).double().logsumexp(0)
    return torch.autograd.grad(loss, embedded)[0].norm(dim=1).numpy()


class _Graph:
    def __init__(self, writer: Writer) -> None:
        self.add = writer

    def norms(self, network: Network) -> str:
        add, head = self.add, network.head(0)
        # Four-bit steps times an fp16 scale lose next to nothing in fp16.
        words = add("Cast", add("Gather", network.words.weight.half(), "tokens"), to=TensorProto.FLOAT)
        positions = add("Slice", network.positions.weight, [0], add("Shape", "tokens"))
        states, back = self.norm(network.norm, add("Add", words, positions))
        backs = [back]
        for layer in layers_of(network):
            for block, norm in ((self.attend, layer.attention_norm), (self.feed, layer.output_norm)):
                states, back = self.residual(block(layer, states), norm, states)
                backs.append(back)
        dense, through_dense = self.linear(head.dense, add("Gather", states, [0]))
        features = add("Tanh", dense)
        leads, through_logit = self.linear(head.logit, features)
        # The loss is log(1 + Σ exp(−lead)).
        chances = add("Softmax", add("Concat", [[0.0]], add("Neg", leads), axis=1), axis=1)
        gradient = through_logit(add("Neg", add("Slice", chances, [1], [2**31], [1])))
        gradient = through_dense(add("Mul", gradient, add("Sub", 1.0, add("Mul", features, features))))
        first = add("Slice", torch.eye(network.shape.positions, 1), [0], add("Shape", "tokens"))
        gradient = add("Mul", first, gradient)
        for back in reversed(backs):
            gradient = back(gradient)
        return add("ReduceL2", gradient, [1], keepdims=0)

    def linear(self, module: nn.Linear, rows: str) -> Step:
        add, weight = self.add, self.add.constant(module.weight)
        return add("Gemm", rows, weight, module.bias, transB=1), lambda found: add("MatMul", found, weight)

    def norm(self, module: nn.LayerNorm, rows: str) -> Step:
        add = self.add

        def mean(values: str) -> str:
            return add("ReduceMean", values, [-1])

        centred = add("Sub", rows, mean(rows))
        spread = add("Sqrt", add("Add", mean(add("Mul", centred, centred)), module.eps))
        unit = add("Div", centred, spread)

        def back(gradient: str) -> str:
            scaled = add("Mul", gradient, module.weight)
            along = add("Mul", unit, mean(add("Mul", scaled, unit)))
            return add("Div", add("Sub", add("Sub", scaled, mean(scaled)), along), spread)

        return add("Add", add("Mul", unit, module.weight), module.bias), back

    def residual(self, block: Step, norm: nn.LayerNorm, rows: str) -> Step:
        result, through_norm = self.norm(norm, self.add("Add", rows, block[0]))

        def back(gradient: str) -> str:
            inner = through_norm(gradient)
            return self.add("Add", inner, block[1](inner))

        return result, back

    def feed(self, layer: Layer, rows: str) -> Step:
        add = self.add
        inner, through_up = self.linear(layer.up, rows)
        below = add("Mul", add("Add", add("Erf", add("Mul", inner, 0.5**0.5)), 1.0), 0.5)
        density = add("Mul", add("Exp", add("Mul", add("Mul", inner, inner), -0.5)), math.tau**-0.5)
        slope = add("Add", below, add("Mul", inner, density))
        result, through_down = self.linear(layer.down, add("Mul", inner, below))
        return result, lambda gradient: through_up(add("Mul", through_down(gradient), slope))

    def attend(self, layer: Layer, rows: str) -> Step:
        add, size = self.add, layer.out.in_features // layer.heads

        def apart(values: str) -> str:
            return add("Transpose", add("Reshape", values, [0, -1, size]), perm=[1, 0, 2])

        def together(values: str) -> str:
            return add("Reshape", add("Transpose", values, perm=[1, 0, 2]), [0, -1])

        def flipped(values: str) -> str:
            return add("Transpose", values, perm=[0, 2, 1])

        qkv, through_qkv = self.linear(layer.qkv, rows)
        query, key, value = add.several(3, "Split", apart(qkv), axis=0, num_outputs=3)
        shares = add("Softmax", add("Mul", add("MatMul", query, flipped(key)), size**-0.5), axis=-1)
        result, through_out = self.linear(layer.out, together(add("MatMul", shares, value)))

        def back(gradient: str) -> str:
            context = apart(through_out(gradient))
            weighted = add("Mul", add("MatMul", context, flipped(value)), shares)
            scores = add("Sub", weighted, add("Mul", shares, add("ReduceSum", weighted, [-1])))
            scores = add("Mul", scores, size**-0.5)
            products = (scores, key), (flipped(scores), query), (flipped(shares), context)
            return through_qkv(together(add("Concat", *(add("MatMul", *pair) for pair in products), axis=0)))

        return result, back
