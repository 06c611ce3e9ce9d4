"""Export any transformers model so that it gives every layer's state, and run it on ONNX Runtime."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
import transformers
from torch import Tensor, nn

from sarcasm_export.neural.graphs import export_module
from sarcasm_export.progress import say
from sarcasm_runtime.errors import InputError
from sarcasm_runtime.execution.devices import default_threads


class _Layers(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self.config = transformers.PretrainedConfig()

    def forward(self, tokens: Tensor, mask: Tensor) -> dict[str, Tensor]:
        output = self.model(input_ids=tokens, attention_mask=mask, output_hidden_states=True, use_cache=False)
        states = output.hidden_states
        return {"values": states[-1], "features": torch.stack([layer[:, -1] for layer in states], 1)}


def last_token(name: str, texts: Sequence[str], scratch: Path) -> np.ndarray:
    """[text, layer, width]: the states of each text's last token, in full precision."""
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        model = transformers.AutoModel.from_pretrained(name, dtype=torch.float32, attn_implementation="eager")
    except (OSError, ValueError) as error:
        raise InputError(f"cannot load the model {name}: {error}") from error
    encoded = tokenizer(list(texts))["input_ids"]
    found: dict[int, np.ndarray] = {}
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        say(f"exporting {name}")
        example = torch.ones(2, 5, dtype=torch.long)
        export_module(
            _Layers(model.eval()), {"tokens": example, "mask": example.clone()}, Path(folder) / "model.onnx"
        )
        del model
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = default_threads()
        session = onnxruntime.InferenceSession(f"{folder}/model.onnx", options, ["CPUExecutionProvider"])
        say(f"reading {len(texts):,} prompts")
        # Texts of one length share a run, so nothing is padded.
        for length in sorted(set(map(len, encoded))):
            members = [number for number, ids in enumerate(encoded) if len(ids) == length]
            tokens = np.array([encoded[number] for number in members], np.int64)
            (states,) = session.run(["features"], {"tokens": tokens, "mask": np.ones_like(tokens)})
            found.update(zip(members, states, strict=True))
        del session
    return np.array([found[number] for number in range(len(texts))])
