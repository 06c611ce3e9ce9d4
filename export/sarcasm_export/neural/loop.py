"""The optimisation loop, which resumes from its checkpoint."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import torch
from torch import Tensor, nn

from sarcasm_export.neural.checkpoints import save_state
from sarcasm_export.progress import say

Batch = TypeVar("Batch")
SAVE_SECONDS = 60


def optimise(
    model: nn.Module,
    batches: Sequence[Batch],
    loss_of: Callable[[Batch], Tensor],
    rate: float,
    checkpoint: Path,
    final_rate: float = 0.0,
) -> None:
    """One pass over the batches, training the parameters that require a gradient."""
    trained = {name: value for name, value in model.named_parameters() if value.requires_grad}
    optimiser = torch.optim.AdamW(trained.values(), rate, (0.9, 0.98), weight_decay=0.01, fused=True)
    start, total = 0, len(batches)
    if checkpoint.exists():
        state = torch.load(checkpoint, weights_only=True)
        model.load_state_dict(state["weights"], strict=False)
        optimiser.load_state_dict(state["optimiser"])
        start = state["step"]
        say(f"  resuming at step {start} of {total}")
    began = saved = time.monotonic()
    losses = []
    for step in range(start, total):
        # Warm up, hold, then fall to the final rate over the second half.
        falling = final_rate + (rate - final_rate) * 2 * (total - step) / total
        optimiser.param_groups[0]["lr"] = min(rate * (step + 1) / (0.05 * total + 1), rate, falling)
        loss = loss_of(batches[step])
        loss.backward()
        nn.utils.clip_grad_norm_(trained.values(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        if (now := time.monotonic()) - saved > SAVE_SECONDS:
            weights = {name: value.detach() for name, value in trained.items()}
            state = {"weights": weights, "optimiser": optimiser.state_dict(), "step": step + 1}
            save_state(state, checkpoint)
            left = (now - began) / (step + 1 - start) * (total - step - 1) / 60
            mean = sum(losses) / len(losses)
            say(f"  step {step + 1} of {total}, loss {mean:.3f}, {left:.0f} min left")
            saved, losses = now, []
