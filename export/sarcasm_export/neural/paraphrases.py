"""Sentence vectors from a paraphrase model, which the topic projection learns to imitate."""

from collections.abc import Sequence

import numpy as np
import torch

from sarcasm_export.neural import checkpoints
from sarcasm_export.neural.training import in_batches


@torch.no_grad()
def embed(name: str, texts: Sequence[str]) -> np.ndarray:
    model = checkpoints.pretrained(name)
    rows = []
    for batch in in_batches(model.encode(texts), 64):
        states = model.network.embed(batch)
        for layer in model.network.layers:
            states = layer(states, batch)
        rows.append(torch.nn.functional.normalize(batch.mean(states)))
    return torch.cat(rows).numpy()
