"""Turn a RoBERTa-family checkpoint into a quantized bundle, or into a bundle's tagger."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from sarcasm_edge.detector import open_bundle
from sarcasm_export import parity, readings
from sarcasm_export.corpora import written
from sarcasm_export.draft import Draft, check_output, drafting, revising
from sarcasm_export.fitting import vectors
from sarcasm_export.neural import checkpoints, graphs
from sarcasm_export.neural.checkpoints import Model
from sarcasm_export.neural.network import Packed
from sarcasm_export.neural.tagging import Branch
from sarcasm_export.progress import say
from sarcasm_runtime.bundle.calibration import Calibration
from sarcasm_runtime.errors import InputError
from sarcasm_runtime.text.normalise import normalise

_SYMBOLIC_PARTS = ("pos", "semigraph", "language", "markers", "witness", "polarity")
_SYMBOLIC_SCALES = ("semigraph", "witness", "polarity_span")
_SAMPLE = 400
_CHECKED = 48
_FEATURE_GAIN = 0.5  # keeps a bare encoder's first-token state in the steep part of tanh


def convert(name: str, output: Path, into: Path | None, positive: str | None, language: str) -> None:
    check_output(output)
    source, tokenizer = checkpoints.open_pretrained(name)
    model = Model(checkpoints.adopt(source, features=source.config.hidden_size), tokenizer)
    development = [x.text for x in written.triples(written.FOLDER / "triples") if x.split == "dev"]
    texts = [normalise(text) for text in development[:: len(development) // _SAMPLE]]
    base, label = open_bundle(into), Path(name).name
    if type(source).__name__.endswith("ForTokenClassification"):
        with revising(base, output, label) as draft:
            _tagger(draft, source, model, texts[:_CHECKED])
            draft.credit(label, "converted tagger", "see its source")
    else:
        with drafting(output, label, language) as draft:
            _encoder(draft, source, model, texts, positive)
            draft.credit(label, "converted encoder", "see its source")
            if base.language == language:
                # Their exits were fitted to another encoder, so they are left behind.
                draft.copy(base, (part for part in _SYMBOLIC_PARTS if part in base.parts))
                scales = {k: v for k, v in base.calibration.scales.items() if k in _SYMBOLIC_SCALES}
                draft.calibration = Calibration(scales=scales)
                draft.corpora += base.corpora
    say(f"wrote {output}, with parts: {', '.join(draft.parts)}")


def sarcastic_class(labels: Sequence[str], positive: str | None) -> int:
    if positive is not None:
        found = [i for i, label in enumerate(labels) if positive in (label, str(i))]
    elif list(labels) == ["LABEL_0", "LABEL_1"]:
        say("the labels have no names; taking LABEL_1 as sarcastic (--positive LABEL_0 reverses it)")
        found = [1]
    else:
        pattern = re.compile(r"(is.?)?(sarcas|iron)", re.IGNORECASE)
        found = [i for i, label in enumerate(labels) if pattern.match(label) or len(labels) == 1]
    if len(found) != 1:
        raise InputError(f"name the sarcastic label with --positive; the model has {', '.join(labels)}")
    return found[0]


def _labels(source: Any) -> list[str]:
    return [source.config.id2label[index] for index in range(source.config.num_labels)]


@torch.no_grad()
def _reference(source: Any, model: Model, texts: Sequence[str]) -> list[np.ndarray]:
    """The transformers model's own first output: logits, or else its last hidden states."""
    return [source(torch.tensor([ids]))[0][0].numpy() for ids in model.encode(texts, 512)]


def _encoder(draft: Draft, source: Any, model: Model, texts: list[str], positive: str | None) -> None:
    dense = model.network.head(0).dense
    classifies = type(source).__name__.endswith("ForSequenceClassification")
    if classifies:
        labels = _labels(source)
        index = sarcastic_class(labels, positive)
        is_bert = source.config.model_type == "bert"
        inner = source.bert.pooler.dense if is_bert else source.classifier.dense
        outer = source.classifier if is_bert else source.classifier.out_proj
        dense.load_state_dict(inner.state_dict())

        def leads(values: np.ndarray) -> np.ndarray:
            return values if len(labels) == 1 else values[index] - np.delete(values, index, 0)

        weight, bias = (leads(part.detach().numpy()) for part in (outer.weight, outer.bias))
        draft.add_arrays("head", {"weight0": weight, "bias0": bias})
    else:
        size = dense.in_features
        dense.load_state_dict({"weight": _FEATURE_GAIN * torch.eye(size), "bias": torch.zeros(size)})
    graphs.write_encoder(draft, model, texts)
    with draft.running() as parts:
        texts = [readings.clipped(parts, text) for text in texts]
        read = readings.read(parts, texts)
    outputs = _reference(source, model, texts[:_CHECKED])
    if classifies:
        wanted = np.array([-np.logaddexp.reduce(-leads(logits)) for logits in outputs])
        report = parity.check("logits", wanted, read.logits[:_CHECKED, 0], parity.CONVERTED_DRIFT)
    else:
        wanted = np.tanh(_FEATURE_GAIN * np.array([states[0] for states in outputs]))
        report = parity.check("features", wanted, read.features[:_CHECKED], parity.CONVERTED_DRIFT)
    draft.parts["encoder"]["parity"] = report
    draft.add_arrays("topic", vectors.topic(read.early))


def _tagger(draft: Draft, source: Any, model: Model, texts: list[str]) -> None:
    network = model.network
    sample = Packed(model.encode(texts))
    branch = Branch(list(network.layers), source.classifier)
    network.layers = nn.ModuleList()

    def run(both: Any) -> object:
        return both[1](both[0].embed(sample), sample)

    both = graphs.quantized(nn.ModuleList([network, branch]), run)
    graphs.write_part(draft, "tagger", both, [both[1]], model, both[0], labels=[_labels(source)])
    # Stage 2 was fitted on the old tagger's tags.
    draft.drop("structure")
    scales = {name: scale for name, scale in draft.calibration.scales.items() if name != "structure"}
    draft.calibration = replace(draft.calibration, scales=scales)
    with draft.running() as parts:
        inputs = [np.array(ids, np.int32) for ids in model.encode(texts, 512)]
        exported = np.concatenate([logits for logits, _ in parts.tagger.graphs.run(0, inputs)])
    parity.check(
        "tag logits", np.concatenate(_reference(source, model, texts)), exported, parity.CONVERTED_DRIFT
    )
