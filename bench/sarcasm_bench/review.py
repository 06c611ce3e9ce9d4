"""What a reviewed sheet gains on a domain that training never saw."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sarcasm_bench.accuracy import flags_of
from sarcasm_edge import InputError, sampling
from sarcasm_edge.files import Labelled
from sarcasm_export import held_out, own_data, quick_training, train
from sarcasm_export.calibrate import MAX_FALSE_ALARMS, calibrate
from sarcasm_export.corpora.catalogue import Library
from sarcasm_export.corpora.example import Example, Split, identity, share
from sarcasm_runtime.judging.engine import Engine

_CORPORA = ("amazon-reviews", "ubuntu-irc")


def review(engine: Engine, library: Library, split: Split) -> Iterator[dict[str, Any]]:
    """The corpus's labels fill in the sheet. Other texts than its pool score the new bundles."""
    for name in _CORPORA:
        pool, tests = _divided(library, name, split)
        verdicts = engine.classify([item.text for item in pool])
        drawn = sampling.draw(zip(pool, verdicts, strict=True), engine.threshold, sampling.ROWS)
        sheet = [Labelled(item.text, item.label == 1, weight) for item, _, weight in drawn]
        truth = held_out.Truth.of([Labelled(item.text, item.label == 1) for item in tests])
        before = flags_of(engine, truth.texts)
        for method in ("calibrate", "train --quick"):
            row = {"corpus": name, "method": method, "reviewed": len(sheet)}
            row |= {"sarcastic": sum(each.sarcastic for each in sheet), "tested": len(tests)}
            try:
                after = _flags_after(method, sheet, engine, truth.texts)
            except InputError as error:
                yield row | {"result": f"refused: {error}"}
                continue
            found = held_out.change(truth, before, after)
            yield row | {
                "result": found.verdict,
                "F1 before": found.before,
                "F1 after": found.after,
                "change": f"{found.after - found.before:+.3f} [{found.low:+.3f}, {found.high:+.3f}]",
                "false alarms before": truth.figures(before).get("false alarms"),
                "false alarms after": truth.figures(after).get("false alarms"),
            }


def _divided(library: Library, name: str, split: Split) -> tuple[list[Example], list[Example]]:
    """Texts to draw from, and texts to test on. A sheet is never drawn from a test split."""
    training, dev = (
        [x for x in library.load(name, part) if x.label is not None] for part in ("train", "dev")
    )
    if split == "test":
        return training + dev, [item for item in library.load(name, split) if item.label is not None]
    halves: tuple[list[Example], list[Example]] = [], []
    for item in training + dev:
        halves[share(f"review {item.group or identity(item.text)}") < 0.5].append(item)
    return halves


def _flags_after(method: str, sheet: Sequence[Labelled], engine: Engine, texts: Sequence[str]) -> np.ndarray:
    bundle, threads = engine.parts.bundle, engine.parts.threads
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "reviewed"
        if method == "calibrate":
            calibrate(held_out.Truth.of(sheet), bundle, MAX_FALSE_ALARMS, 1.0, output, threads)
        else:
            quick_training.train(own_data.divided(sheet, "the sheet"), bundle.folder, output, threads)
        return train.flags(texts, output, engine.name, threads)
