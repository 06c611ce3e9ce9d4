"""Fine-tune an encoder on a user's labelled file, with no recipe, and score bundles on its rows."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sarcasm_edge import Detector
from sarcasm_export import own_data
from sarcasm_export.corpora.catalogue import Library
from sarcasm_export.corpora.example import Example
from sarcasm_export.own_data import MAX_FALSE_ALARMS, NAME
from sarcasm_export.recipe import Calibration, Neighbours, Phase, Recipe, Student, Symbolic
from sarcasm_export.workspace import Workspace

_LEAST_EXAMPLES = 3_000


def full(
    path: Path,
    examples: Sequence[Example],
    model: str,
    language: str,
    alone: bool,
    output: Path,
    work: Path,
    threads: int | None,
) -> None:
    """Fine-tune an encoder. English text is joined by the written corpus, unless `alone`."""
    import torch

    from sarcasm_export.build import build

    if threads:
        torch.set_num_threads(threads)
    count = sum(item.split == "train" for item in examples)
    phases = [Phase({NAME: min(10, max(2, _LEAST_EXAMPLES // count))}, rate=8e-4)]
    everything = {NAME: 1.0}
    if language == "en" and not alone:
        ours = {"written": 1.0, "written-sincere": 1.0}
        phases = [Phase({**ours, **phases[0].corpora}, rate=8e-4, wrap=0.1)]
        everything |= ours
    recipe = Recipe(
        output.name,
        Student(model, phases),
        Symbolic(everything, witness=everything),
        Neighbours(everything),
        Calibration([NAME], {NAME: MAX_FALSE_ALARMS}),
        language=language,
    )
    library = Library(work / "no-public-corpora", {NAME: own_data.corpus(path, examples)})
    build(recipe, library, Workspace(work), output)


def flags(texts: Sequence[str], bundle: Path | None, strategy: str, threads: int | None) -> np.ndarray:
    with Detector(bundle=bundle, strategy=strategy, threads=threads) as detector:
        return np.array([verdict.is_sarcastic for verdict in detector.classify_many(texts)])
