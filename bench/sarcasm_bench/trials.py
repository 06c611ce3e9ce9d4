"""Compare designs for the encoders after a few minutes of training each, on real development text.

python -m sarcasm_bench.trials starts --data data --work work
python -m sarcasm_bench.trials shapes --data data --work work --chart docs/shapes.png
"""

import tempfile
import timeit
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np
from sklearn.metrics import roc_auc_score

from sarcasm_bench import charts
from sarcasm_export import recipe
from sarcasm_export.corpora.catalogue import Library
from sarcasm_export.draft import drafting
from sarcasm_export.neural import checkpoints, graphs, training
from sarcasm_export.neural.phases import Trainer
from sarcasm_export.recipe import Phase, Student
from sarcasm_export.workspace import Workspace
from sarcasm_runtime.text.normalise import normalise

_CORPORA = ("airline-tweets", "sarc", "tweeteval", "isarcasm")
_MOST_OF_A_CLASS = 500
_TIMED = 500
_DISTILLED = "distilbert/distilroberta-base"


def _scaled(phase: Phase, factor: float, **changes: Any) -> Phase:
    return replace(phase, corpora={name: n * factor for name, n in phase.corpora.items()}, **changes)


def _starts(main: Student, small: Student) -> dict[str, Student]:
    """Each gets about as much processor time as `main`'s one phase, so the cheap ones read more."""
    first = main.phases[0]

    def start(model: str, factor: float, **changes: Any) -> Student:
        return Student(model, [_scaled(first, factor, **changes)], vocabulary=main.vocabulary)

    distilled = {"frozen_layers": 1, "rate": 6e-5}
    return {
        "distilroberta": start(_DISTILLED, 1.5, **distilled),
        "distilroberta, taught by the first": start(_DISTILLED, 0.8, unlabelled={"sarc": 0.01}, **distilled),
        "RoBERTa-base, adapters": start(main.model, 0.7, rank=16, rate=6e-4, final_rate=2e-4),
        "granite-30m": start(small.model, 4, frozen_layers=0, rate=1.5e-4, final_rate=5e-5),
    }


def _shapes(small: Student) -> dict[str, Student]:
    """Each reads the same texts twice."""
    phase = _scaled(small.phases[0], 0.025)
    last = replace(phase, final_rate=0.0)
    depths = ([1, 6], [1, 2, 6], [1, 2, 3, 6], [1, 2, 3, 4, 5, 6])
    shapes = {
        f"{len(kept)} layers": replace(small, layers=kept, phases=[phase, last], averaged=1)
        for kept in depths
    }
    for millions in (3.9, 2.5):
        narrowed = replace(shapes["3 layers"], phases=[phase, replace(last, millions=millions)])
        shapes[f"3 layers, narrowed to {millions}M"] = narrowed
    return shapes


def _aurocs(model: checkpoints.Model, library: Library) -> dict[str, float]:
    found = {}
    for name in _CORPORA:
        classes = [[item.text for item in library.load(name, "dev") if item.label == n] for n in (0, 1)]
        sincere, sarcastic = (texts[:: len(texts) // _MOST_OF_A_CLASS + 1] for texts in classes)
        logits = training.predict(model, model.encode([normalise(t) for t in sincere + sarcastic]))[:, -1]
        found[name] = float(roc_auc_score([0] * len(sincere) + [1] * len(sarcastic), logits))
    return found | {"mean": float(np.mean(list(found.values())))}


def _milliseconds(model: checkpoints.Model, library: Library) -> float:
    """In int8 on two threads, tokenising included. The best pass counts, since one takes about a second."""
    texts = [normalise(item.text) for item in library.load(_CORPORA[0], "dev")[:_TIMED]]
    with tempfile.TemporaryDirectory() as folder, drafting(Path(folder, "trial"), "trial", "en") as draft:
        graphs.write_encoder(draft, model, texts)
        with draft.running(threads=2) as parts:
            passes = timeit.repeat(lambda: [parts.encoder.read([text]) for text in texts], number=1, repeat=7)
            return 1000 * min(passes) / len(texts)


@click.command(help=__doc__)
@click.argument("kind", type=click.Choice(["starts", "shapes"]))
@click.option("--data", type=Path, required=True, help="The folder of corpora.")
@click.option("--work", type=Path, required=True, help="Keeps the trained models for the next run.")
@click.option("--chart", type=Path, help="Time each model too, and draw accuracy against latency.")
def main(kind: str, data: Path, work: Path, chart: Path | None) -> None:
    default, library = recipe.load("default"), Library(data)
    assert default.small
    trainer = Trainer(library, Workspace(work))
    opening = replace(default.student, phases=[_scaled(default.student.phases[0], 0.25)], averaged=1)
    first = trainer.student(replace(default, student=opening)) if kind == "starts" else Path()
    plans = _starts(opening, default.small) if kind == "starts" else _shapes(default.small)
    trained = {"RoBERTa-base": first} if kind == "starts" else {}
    trained |= {name: trainer.small(plan, first) for name, plan in plans.items()}
    points = {}
    for name, path in trained.items():
        figures = _aurocs(model := checkpoints.load(path), library)
        if chart:
            figures["ms"] = _milliseconds(model, library)
            points[name] = figures["ms"], figures["mean"]
        click.echo(f"{name}: " + ", ".join(f"{key} {value:.3f}" for key, value in figures.items()))
    if chart:
        charts.trade(points, chart)


if __name__ == "__main__":
    main()
