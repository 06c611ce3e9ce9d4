"""Fit how much a reasoner counts, on development texts of the kind that it will be asked about."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sarcasm_export.corpora.example import Example
from sarcasm_export.fitting import probe
from sarcasm_export.fitting.regression import balanced, log_loss, logistic
from sarcasm_export.progress import say
from sarcasm_runtime.bundle.calibration import logit
from sarcasm_runtime.errors import InputError
from sarcasm_runtime.judging.engine import Engine
from sarcasm_runtime.reasoner.fusion import Fusion
from sarcasm_runtime.reasoner.reasoner import Reasoner
from sarcasm_runtime.text.normalise import normalise

UNFITTED = Fusion(0.0, 0.0, least_trust=0.3, centre=0.5, gain=0.0, band=0.75, reads_compressed=False)
_PENALTY = 1.0  # toward no gain, so that a reasoner that knows nothing changes little


def with_probe(
    reasoner: Reasoner, neural: Engine, corpora: Sequence[Sequence[Example]], count: int
) -> Fusion:
    """The probe's constants. It generates nothing, so it can take more texts than the written score."""
    assert reasoner.probe
    texts, labels, before = _hard_cases(neural, corpora, count)
    scores = np.array([reasoner.probe.log_odds(row) for row in probe.features(reasoner, texts)])
    centre, gain = _centre_and_gain(scores, np.ones(len(scores)), labels, before)
    return replace(reasoner.fusion, probe_centre=centre, probe_gain=gain)


def fit(
    reasoner: Reasoner, neural: Engine, corpora: Sequence[Sequence[Example]], count: int
) -> tuple[Fusion, dict[str, Any]]:
    """The constants, and the development log loss of each way to read the score."""
    texts, labels, before = _hard_cases(neural, corpora, count)
    thoughts = []
    for number, text in enumerate(texts):
        if number % 20 == 0:
            say(f"  {number} of {len(texts)} texts")
        try:
            thoughts.append(reasoner.think(text))
        except TimeoutError:
            raise InputError("the model ran out of time on a short text; raise --seconds") from None
    entropies = np.array([thought.entropy for thought in thoughts])
    reasoner.fusion = fusion = replace(
        reasoner.fusion, mean_entropy=float(entropies.mean()), steepness=1 / max(float(entropies.std()), 1e-3)
    )
    trust = np.array([fusion.trust(entropy) for entropy in entropies])
    weights = balanced(labels, [""] * len(labels))
    readings = {
        "whole": np.array([thought.reading.score for thought in thoughts]),
        "compressed": np.array([thought.reading_of(reasoner.shorten(thought)).score for thought in thoughts]),
    }
    fits, losses = {}, {"without": log_loss(before, labels, weights)}
    if reasoner.probe:
        before = before + [fusion.probe_push(thought.probed or 0.0) for thought in thoughts]
        losses["probe"] = log_loss(before, labels, weights)
    for name, scores in readings.items():
        centre, gain = _centre_and_gain(scores, trust, labels, before)
        fits[name] = replace(fusion, centre=centre, gain=gain, reads_compressed=name == "compressed")
        losses[name] = log_loss(before + gain * trust * (scores - centre), labels, weights)
    report = {f"log_loss_{name}": round(loss / len(texts), 4) for name, loss in losses.items()}
    return fits[min(fits, key=losses.__getitem__)], {"texts": len(texts), **report}


def _centre_and_gain(
    scores: np.ndarray, trust: np.ndarray, labels: np.ndarray, before: np.ndarray
) -> tuple[float, float]:
    """The score that says nothing, and what each unit above it should add to the log-odds `before`."""
    weights = balanced(labels, [""] * len(labels))
    centre = float(np.average(scores, weights=weights * trust))
    return centre, max(0.0, float(logistic(trust * (scores - centre), labels, weights, _PENALTY, before)[1]))


def _hard_cases(
    neural: Engine, corpora: Sequence[Sequence[Example]], count: int
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Of each corpus and class, the texts nearest the threshold in a sample three times the size."""
    window, threshold = neural.calibration.window, neural.calibration.threshold_logit
    version = neural.parts.bundle.normaliser_version
    each, rows = -(-count // (2 * len(corpora))), []
    for examples in corpora:
        for label in (0, 1):
            pool = [
                normalise(x.text, version) for x in examples if x.label == label and len(x.text) <= window
            ]
            pool = random.Random(0).sample(pool, min(len(pool), 3 * each))
            odds = [logit(verdict.score) for verdict in neural.classify(pool)]
            nearest = sorted(
                zip(pool, odds, strict=True),
                key=lambda pair: abs(pair[1] - threshold),
            )
            rows += [(text, label, log_odds) for text, log_odds in nearest[:each]]
    texts, labels, before = zip(*rows, strict=True)
    return list(texts), np.array(labels), np.array(before)
