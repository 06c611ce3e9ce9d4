"""Load a Hugging Face checkpoint into a `Network`, and save and load our own."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer

from sarcasm_export.neural.network import Network, Shape
from sarcasm_runtime.errors import InputError

FAMILY = ("roberta", "xlm-roberta", "camembert", "bert")
CONTEXT_TOKENS = 40
_PROJECTIONS = ("query", "key", "value")
_RENAMED = {
    "out": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "up": "intermediate.dense",
    "down": "output.dense",
    "output_norm": "output.LayerNorm",
}


@dataclass
class Model:
    network: Network
    tokenizer: Tokenizer
    reads_context: bool = False

    def ids(self, text: str, context: str = "", limit: int = 160) -> list[int]:
        """A text's tokens, then its context's last ones and a second separator, as in the runtime."""
        self.tokenizer.encode_special_tokens = True
        ids = self.tokenizer.encode(text).ids
        earlier = self.tokenizer.encode(context).ids[1:][-CONTEXT_TOKENS:] if context else []
        room = min(limit, self.network.shape.positions) - len(earlier)
        return [*ids[:-1][: room - 1], ids[-1], *earlier]

    def encode(self, texts: Sequence[str], limit: int = 160) -> list[list[int]]:
        return [self.ids(text, limit=limit) for text in texts]


@contextmanager
def _loading(name: str) -> Iterator[None]:
    transformers.logging.set_verbosity_error()
    try:
        yield
    except (OSError, ValueError, TypeError, ImportError) as error:
        raise InputError(f"cannot load the model {name}: {error}") from error


def open_config(name: str) -> tuple[Any, Tokenizer]:
    """A supported model's configuration and tokenizer, without its weights."""
    with _loading(name):
        config = transformers.AutoConfig.from_pretrained(name)
        if config.model_type not in FAMILY or config.hidden_act != "gelu":
            raise InputError(
                f"it is a {config.model_type} model; supported are {', '.join(FAMILY)}, with GELU activations"
            )
        source = transformers.AutoTokenizer.from_pretrained(name)
        if not source.is_fast:
            raise InputError("it has no fast tokenizer (a tokenizer.json), which the runtime needs")
    tokenizer = Tokenizer.from_str(source.backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return config, tokenizer


def open_pretrained(name: str) -> tuple[Any, Tokenizer]:
    """The transformers model, with whichever head its checkpoint has, and its tokenizer."""
    config, tokenizer = open_config(name)
    architecture = (config.architectures or [""])[0]
    loader = transformers.AutoModel
    for task in ("ForSequenceClassification", "ForTokenClassification"):
        if architecture.endswith(task):
            loader = getattr(transformers, f"AutoModel{task}")
    with _loading(name):
        return loader.from_pretrained(name, dtype=torch.float32).eval(), tokenizer


def adopt(source: Any, features: int = 256) -> Network:
    """A `Network` with the encoder weights of a transformers model, and an untrained head."""
    config, weights = source.config, source.base_model.state_dict()
    depth = config.num_hidden_layers
    # RoBERTa counts positions from after its padding id.
    first = 0 if config.model_type == "bert" else config.pad_token_id + 1
    positions = weights["embeddings.position_embeddings.weight"][first:]
    words = weights["embeddings.word_embeddings.weight"]
    torch.manual_seed(0)  # for the head
    network = Network(
        Shape(
            vocabulary=len(words),
            positions=len(positions),
            hidden=config.hidden_size,
            head_size=config.hidden_size // config.num_attention_heads,
            epsilon=config.layer_norm_eps,
            layers=[(config.num_attention_heads, config.intermediate_size)] * depth,
            exits=[depth],
            features=min(features, config.hidden_size),
        )
    )
    state = network.state_dict()
    state["words.weight"] = words
    state["positions.weight"] = positions + weights["embeddings.token_type_embeddings.weight"][0]
    for kind in ("weight", "bias"):
        state[f"norm.{kind}"] = weights[f"embeddings.LayerNorm.{kind}"]
        for index in range(depth):
            old, new = f"encoder.layer.{index}", f"layers.{index}"
            state[f"{new}.qkv.{kind}"] = torch.cat(
                [weights[f"{old}.attention.self.{p}.{kind}"] for p in _PROJECTIONS]
            )
            for ours, theirs in _RENAMED.items():
                state[f"{new}.{ours}.{kind}"] = weights[f"{old}.{theirs}.{kind}"]
    network.load_state_dict(state)
    return network


def pretrained(name: str) -> Model:
    source, tokenizer = open_pretrained(name)
    network = adopt(source)
    network.shape.separator = tokenizer.encode("").ids[-1]
    # From zero, the mark of context would take most of a short run to become visible.
    network.context.data.normal_(std=0.25 * float(network.norm.weight.detach().median()))
    return Model(network, tokenizer)


def save_pretrained(model: Model, base: str, folder: Path) -> None:
    """Write an unpruned RoBERTa network with one head as a transformers sequence classifier."""
    transformers.logging.set_verbosity_error()
    labels = {0: "sincere", 1: "sarcastic"}
    target = transformers.AutoModelForSequenceClassification.from_pretrained(base, id2label=labels)
    ours, theirs = model.network.state_dict(), target.base_model.state_dict()
    head, width = model.network.head(0), model.network.shape.features
    with torch.no_grad():
        for kind in ("weight", "bias"):
            for index in range(len(model.network.layers)):
                old, new = f"encoder.layer.{index}", f"layers.{index}"
                for name, part in zip(_PROJECTIONS, ours[f"{new}.qkv.{kind}"].chunk(3), strict=True):
                    theirs[f"{old}.attention.self.{name}.{kind}"].copy_(part)
                for short, long in _RENAMED.items():
                    theirs[f"{old}.{long}.{kind}"].copy_(ours[f"{new}.{short}.{kind}"])
            getattr(target.classifier.dense, kind).zero_()[:width] = getattr(head.dense, kind)
        target.classifier.out_proj.weight.zero_()[1, :width] = head.logit.weight[0]
        target.classifier.out_proj.bias.zero_()[1] = head.logit.bias[0]
    target.save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(base).save_pretrained(folder)


def save_state(state: dict[str, Any], path: Path) -> None:
    partial = path.with_suffix(".partial")
    torch.save(state, partial)
    os.replace(partial, path)


def save(model: Model, path: Path) -> None:
    network = model.network
    state = {"shape": asdict(network.shape), "weights": network.state_dict(), "context": model.reads_context}
    save_state({**state, "tokenizer": model.tokenizer.to_str()}, path)


def load(path: Path) -> Model:
    state = torch.load(path, weights_only=True)
    network = Network(Shape(**state["shape"]))
    network.load_state_dict(state["weights"])
    return Model(network, Tokenizer.from_str(state["tokenizer"]), state["context"])
