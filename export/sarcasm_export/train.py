"""Train a bundle on a user's labelled file, with no recipe."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sarcasm_edge import Detector
from sarcasm_edge.detector import open_bundle
from sarcasm_export import own_data, readings
from sarcasm_export.corpora.catalogue import Library
from sarcasm_export.corpora.example import Example
from sarcasm_export.draft import revising
from sarcasm_export.fitting import scales, vectors
from sarcasm_export.fitting.metrics import f1_of
from sarcasm_export.fitting.regression import balanced, log_loss, logistic
from sarcasm_export.progress import say
from sarcasm_export.recipe import Calibration, Neighbours, Phase, Recipe, Student, Symbolic
from sarcasm_export.workspace import Workspace
from sarcasm_runtime.text.normalise import normalise

_OWN = "own"
_PENALTIES = (10_000, 3_000, 1_000, 300, 100, 30, 10)
_MAX_FALSE_ALARMS = {_OWN: 0.05}
_LEAST_EXAMPLES = 3_000


def quick(examples: Sequence[Example], base: Path | None, output: Path) -> None:
    """Keep the encoder, and fit a correction to its last head."""
    bundle = open_bundle(base)
    has_head = "head" in bundle.parts
    usable = [x for x in own_data.shortened(examples, base if has_head else None) if x.split != "test"]
    labels = np.array([item.label for item in usable])
    train = np.array([item.split == "train" for item in usable])
    with revising(bundle, output, output.name) as draft:
        say(f"reading {len(usable):,} texts")
        with draft.running() as parts:
            parts.require(["encoder", "topic"], "quick training")
            read = readings.read(parts, [normalise(item.text, bundle.normaliser_version) for item in usable])
            last = len(parts.encoder.depths) - 1
        table = np.hstack([read.features, read.late]).astype(np.float64)
        centre, spread = table[train].mean(0), table[train].std(0) + 1e-3
        table = (table - centre) / spread
        before = read.logits[:, -1] if has_head else np.zeros(len(labels))
        weights = balanced(labels, train)
        fits = [logistic(table[train], labels[train], weights[train], p, before[train]) for p in _PENALTIES]
        best = min(
            fits,
            key=lambda v: log_loss((before + v[0] + table @ v[1:])[~train], labels[~train], weights[~train]),
        )

        slopes, width = best[1:] / spread, read.features.shape[1]
        heads = bundle.arrays("head.npz") if has_head else {}
        changes = {
            "weight": slopes[None, :width],
            "states": slopes[width:],
            "bias": best[:1] - centre @ slopes,
        }
        for kind, change in changes.items():
            heads[f"{kind}{last}"] = (heads.get(f"{kind}{last}", 0) + change).astype(np.float32)
        draft.add_arrays("head", heads)
        # The stored neighbours would vote for the old labels.
        known = readings.Readings(*(getattr(read, name)[train] for name in vars(read)))
        vectors.add_neighbours(draft, known, labels[train], bundle.arrays("topic.npz"), 2_000)
        draft.credit(_OWN, "the builder's own file", "the builder's")
        say("calibration")
        with draft.running() as parts:
            development = {_OWN: [item for item in usable if item.split == "dev"]}
            draft.calibration = scales.fit(parts, development, _MAX_FALSE_ALARMS, Calibration.recall_kept)


def full(
    path: Path,
    examples: Sequence[Example],
    model: str,
    language: str,
    alone: bool,
    output: Path,
    work: Path,
) -> None:
    """Fine-tune an encoder. English text is joined by the written corpus, unless `alone`."""
    from sarcasm_export.build import build

    count = sum(item.split == "train" for item in examples)
    phases = [Phase({_OWN: min(10, max(2, _LEAST_EXAMPLES // count))}, rate=8e-4)]
    everything = {_OWN: 1.0}
    if language == "en" and not alone:
        ours = {"written": 1.0, "written-sincere": 1.0}
        phases = [Phase({**ours, **phases[0].corpora}, rate=8e-4, wrap=0.1)]
        everything |= ours
    recipe = Recipe(
        output.name,
        Student(model, phases),
        Symbolic(everything, witness=everything),
        Neighbours(everything),
        Calibration([_OWN], _MAX_FALSE_ALARMS),
        language=language,
    )
    library = Library(work / "no-public-corpora", {_OWN: own_data.corpus(path, examples)})
    build(recipe, library, Workspace(work), output)


def figures(examples: Sequence[Example], bundle: Path | None, strategy: str) -> dict[str, float]:
    """How a bundle does on the held-out rows, at its own threshold."""
    tests = [item for item in examples if item.split == "test"]
    with Detector(bundle=bundle, strategy=strategy) as detector:
        flags = np.array([v.is_sarcastic for v in detector.classify_many(x.text for x in tests)])
    labels = np.array([item.label == 1 for item in tests])
    hits = (flags & labels).sum()
    return {
        "precision": hits / max(flags.sum(), 1),
        "recall": hits / labels.sum(),
        "F1": f1_of(labels, flags),
        "false alarms": flags[~labels].mean(),
        "accuracy": (flags == labels).mean(),
    }
