"""Tokens per second of a reasoner, beside transformers on the same model and prompt."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from sarcasm_runtime.bundle.manifest import Bundle

TOKENS = 16


def _rate(step: Callable[[Sequence[int]], int], ids: Sequence[int]) -> dict[str, float]:
    """`step` reads tokens and gives the next. Stop tokens are ignored, so that both sides do alike."""
    began = time.perf_counter()
    token = step(ids)
    first = time.perf_counter()
    for _ in range(TOKENS):
        token = step([token])
    return {"first token, s": first - began, "tokens per second": TOKENS / (time.perf_counter() - first)}


def ours(settings: dict[str, Any], text: str) -> dict[str, float]:
    from sarcasm_runtime.reasoner.reasoner import Reasoner

    reasoner = Reasoner(Bundle.open(Path(settings["reasoner"])), settings["threads"])
    decoder = reasoner.load()
    decoder.read(decoder.begin(), reasoner.prompt(text))
    turn = decoder.begin()
    return _rate(lambda ids: int(decoder.read(turn, ids).argmax()), reasoner.prompt(text))


def theirs(settings: dict[str, Any], text: str) -> dict[str, float]:
    """In fp32, transformers' default. It too has the prompt's cache ready beforehand."""
    import torch
    import transformers

    from sarcasm_export.reasoner import decoder, prompt

    torch.set_num_threads(settings["threads"])
    model, tokenizer = decoder.open_decoder(settings["peer_decoder"])
    chat, cache = prompt.build(model.float(), tokenizer), transformers.DynamicCache()

    @torch.no_grad()
    def step(ids: Sequence[int]) -> int:
        return int(model(torch.tensor([ids]), past_key_values=cache, logits_to_keep=1).logits.argmax())

    step(chat.opening)
    return _rate(step, tokenizer.encode(text, add_special_tokens=False) + chat.answer)
