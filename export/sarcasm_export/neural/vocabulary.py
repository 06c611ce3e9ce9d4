"""Shrink the embedding table: fewer tokens, and four bits for each weight."""

import json
from collections import Counter
from collections.abc import Sequence

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from sarcasm_export.neural.checkpoints import Model
from sarcasm_runtime.errors import InputError

BLOCK = 32


def four_bits(table: Tensor) -> tuple[Tensor, Tensor]:
    """Integers from -8 to 7 in blocks, and each block's scale. Exact on a table that it made."""
    block = next(size for size in range(BLOCK, 0, -1) if table.shape[1] % size == 0)
    blocks = table.view(len(table), -1, block)
    # The largest weight of a block, of either sign, becomes -8.
    scales = (blocks.gather(2, blocks.abs().argmax(2, keepdim=True)) / -8).half()
    integers = (blocks / scales.float().masked_fill(scales == 0, 1)).round().clamp(-8, 7)
    return integers.to(torch.int8), scales


def shrink(model: Model, size: int, texts: Sequence[str]) -> None:
    """Keep `size` tokens (0 keeps all), and round the table as the bundle will store it."""
    table = model.network.words.weight.data
    if 0 < size < model.tokenizer.get_vocab_size():
        model.tokenizer, kept = _prune(model.tokenizer, size, texts)
        table = table[kept]
        model.network.shape.separator = kept.index(model.network.shape.separator)
    model.network.words = nn.Embedding.from_pretrained(table)
    model.network.shape.vocabulary = len(table)
    round_embeddings(model)


def round_embeddings(model: Model) -> None:
    """As the bundle will store them, so that the layers learn to read those."""
    integers, scales = four_bits(model.network.words.weight.data)
    model.network.words.weight.data = (integers * scales.float()).flatten(1)


def _prune(tokenizer: Tokenizer, size: int, texts: Sequence[str]) -> tuple[Tokenizer, list[int]]:
    """Drop merges, never a byte or a special token, so that any text still encodes."""
    stored = json.loads(tokenizer.to_str())
    if stored["model"]["type"] != "BPE" or stored["post_processor"]["type"] != "RobertaProcessing":
        raise InputError("only RoBERTa's byte-level vocabulary can be pruned; set vocabulary = 0")
    old: dict[str, int] = stored["model"]["vocab"]
    merges = stored["model"]["merges"]
    sources = {left + right: (left, right) for left, right in merges}
    kept = {token for token in old if token not in sources}

    def keep(token: str) -> None:
        if token not in kept:
            kept.add(token)
            for part in sources[token]:
                keep(part)

    # First what the training texts use, then the earliest merges, which are the commonest.
    counts = Counter(token for found in tokenizer.encode_batch(list(texts)) for token in found.tokens)
    for token in (*(token for token, count in counts.most_common() if count > 1), *sources):
        if len(kept) >= size:
            break
        keep(token)
    order = sorted(kept, key=old.__getitem__)
    new = {token: number for number, token in enumerate(order)}
    stored["model"]["vocab"] = new
    stored["model"]["merges"] = [pair for pair in merges if {*pair, "".join(pair)} <= kept]
    for added in stored["added_tokens"]:
        added["id"] = new[added["content"]]
    for role in ("cls", "sep"):
        stored["post_processor"][role][1] = new[stored["post_processor"][role][0]]
    return Tokenizer.from_str(json.dumps(stored)), [old[token] for token in order]
