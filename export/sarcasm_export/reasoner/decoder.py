"""Write a Llama-style decoder as one quantized graph.

It takes two caches. The shared one holds the prompt and is only read, so no step copies it, and one
copy serves every text. Only the last token's logits are computed. Its last output is every new token's
state in a middle layer, for the probe.
"""

from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from onnx import TensorProto
from torch.nn import functional

from sarcasm_export.progress import say
from sarcasm_export.reasoner.writer import Writer
from sarcasm_runtime.errors import InputError

FAMILY = ("llama", "mistral", "qwen2", "qwen3")
_BLOCK = 32
_PROBED = 0.6  # of the layers lie under the probe
_INT8_PRODUCTS = 4  # MatMulNBits' accuracy level


def open_decoder(name: str) -> tuple[Any, Any]:
    """The transformers model, in its checkpoint's own precision, and its tokenizer."""
    transformers.logging.set_verbosity_error()
    try:
        config = transformers.AutoConfig.from_pretrained(name)
        if config.model_type not in FAMILY or config.hidden_act != "silu":
            raise InputError(f"it is a {config.model_type} model; supported are {', '.join(FAMILY)}")
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        if not tokenizer.chat_template:
            raise InputError("it has no chat template; use an instruction-tuned model")
        return transformers.AutoModelForCausalLM.from_pretrained(name, dtype="auto").eval(), tokenizer
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot load the model {name}: {error}") from error


def cache_shape(model: Any) -> tuple[int, int, int]:
    """Layers, key-value heads, and a head's size."""
    layers = model.model.layers
    return len(layers), model.config.num_key_value_heads, layers[0].self_attn.head_dim


@torch.no_grad()
def write(model: Any, bits: int, folder: Path) -> list[str]:
    body, (depth, heads, size) = model.model, cache_shape(model)
    inputs: dict[str, tuple[type, list[str | int]]] = {
        "tokens": (np.int64, ["new"]),
        "positions": (np.float32, ["new", 1]),
        "mask": (np.float32, ["new", "own_and_new"]),
    }
    for kind in ("shared", "own"):
        for number in range(0, 2 * depth, 2):
            inputs[f"{kind}{number}"] = np.float32, [heads, 1, size, kind]
            inputs[f"{kind}{number + 1}"] = np.float32, [heads, 1, kind, size]
    with (folder / "reasoner.weights").open("wb") as weights:
        graph = _Graph(Writer(weights), model, bits)
        add, states = graph.add, graph.embed()
        for number, layer in enumerate(body.layers):
            if number == int(_PROBED * depth):
                middle = states
            if number % 8 == 0:
                say(f"  layer {number + 1} of {depth}")
            states = add(
                "Add", states, graph.attend(layer.self_attn, graph.norm(layer.input_layernorm, states))
            )
            if number == depth - 1:
                states = add("Gather", states, [-1])
            rows = graph.norm(layer.post_attention_layernorm, states)
            gate = add("com.microsoft::QuickGelu", graph.linear(layer.mlp.gate_proj, rows), alpha=1.0)
            inner = add("Mul", gate, graph.linear(layer.mlp.up_proj, rows))
            states = add("Add", states, graph.linear(layer.mlp.down_proj, inner))
        # Four bits here would blur the choice between tokens, and the entropy with it.
        logits = graph.linear(model.lm_head, graph.norm(body.norm, states), bits=8)
        outputs = {f"cache{number}": name for number, name in enumerate(graph.cache)}
        add.save(folder / "reasoner.onnx", inputs, {"logits": logits, **outputs, "states": middle})
    return ["reasoner.onnx", "reasoner.weights"]


def quantize(weight: torch.Tensor, bits: int) -> tuple[torch.Tensor, torch.Tensor]:
    """MatMulNBits' bytes and scales. The largest weight of a block, of either sign, is the lowest step."""
    half = 2 ** (bits - 1)
    blocks = functional.pad(weight.float(), (0, -weight.shape[1] % _BLOCK)).view(len(weight), -1, _BLOCK)
    scales = blocks.gather(2, blocks.abs().argmax(2, keepdim=True)) / -half
    steps = (blocks / scales.masked_fill(scales == 0, 1)).round_().clamp_(-half, half - 1)
    # Refit each scale to the steps that were chosen.
    scales = (blocks * steps).sum(2) / steps.square().sum(2).clamp(min=1)
    stored = steps.add_(half).to(torch.uint8)
    return stored if bits == 8 else stored[..., 0::2] + 16 * stored[..., 1::2], scales


class _Graph:
    def __init__(self, writer: Writer, model: Any, bits: int) -> None:
        self.add, self.cache = writer, list[str]()
        self._model, self._bits = model, bits
        rotary = model.model.rotary_emb
        angles = writer("Mul", "positions", rotary.inv_freq.float().repeat(2))
        signs = torch.tensor([-1.0, 1.0]).repeat_interleave(len(rotary.inv_freq))
        self._cos = writer("Mul", writer("Cos", angles), float(rotary.attention_scaling))
        self._sin = writer("Mul", writer("Sin", angles), signs * rotary.attention_scaling)
        self._lengths = writer(
            "Concat", writer("Shape", "shared0", start=3), writer("Shape", "mask", start=1), axis=0
        )

    def embed(self) -> str:
        add, table = self.add, self._model.model.embed_tokens.weight.float()
        scales = table.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
        rows = add("Gather", (table / scales).round().to(torch.int8), "tokens")
        return add("Mul", add("Cast", rows, to=TensorProto.FLOAT), add("Gather", scales, "tokens"))

    def norm(self, module: Any, rows: str) -> str:
        weight, epsilon = module.weight.float(), module.variance_epsilon
        return self.add("SimplifiedLayerNormalization", rows, weight, epsilon=epsilon, axis=-1)

    def linear(self, module: Any, rows: str, bits: int = 0) -> str:
        result = self.add(
            "com.microsoft::MatMulNBits",
            rows,
            *quantize(module.weight, bits or self._bits),
            K=module.in_features,
            N=module.out_features,
            bits=bits or self._bits,
            block_size=_BLOCK,
            accuracy_level=_INT8_PRODUCTS,
        )
        return result if module.bias is None else self.add("Add", result, module.bias.float())

    def attend(self, module: Any, rows: str) -> str:
        add, number = self.add, len(self.cache)
        _, heads, size = cache_shape(self._model)

        def split(name: str) -> str:
            """[key-value head, query head within it, token, channel]"""
            found = add("Reshape", self.linear(getattr(module, f"{name}_proj"), rows), [0, heads, -1, size])
            if norm := getattr(module, f"{name}_norm", None):
                found = self.norm(norm, found)
            return add("Transpose", found, perm=[1, 2, 0, 3])

        def rotated(found: str) -> str:
            first, second = add.several(2, "Split", found, axis=-1, num_outputs=2)
            turned = add("Mul", add("Concat", second, first, axis=-1), self._sin)
            return add("Add", add("Mul", found, self._cos), turned)

        query = add("Mul", rotated(split("q")), float(module.scaling))
        keys = add("Concat", f"own{number}", add("Transpose", rotated(split("k")), perm=[0, 1, 3, 2]), axis=3)
        values = add("Concat", f"own{number + 1}", split("v"), axis=2)
        self.cache += [keys, values]
        own = add("Add", add("MatMul", query, keys), "mask")
        scores = add("Concat", add("MatMul", query, f"shared{number}"), own, axis=-1)
        shared, own = add.several(2, "Split", add("Softmax", scores, axis=-1), self._lengths, axis=-1)
        context = add("Add", add("MatMul", shared, f"shared{number + 1}"), add("MatMul", own, values))
        return self.linear(
            module.o_proj, add("Reshape", add("Transpose", context, perm=[2, 0, 1, 3]), [0, -1])
        )
