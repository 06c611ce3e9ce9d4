"""Fit how a text of several passages is judged: the penalty for its length, and the rule for the whole."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from sarcasm_export.corpora import written
from sarcasm_export.corpora.example import Example
from sarcasm_export.fitting.regression import balanced, logistic
from sarcasm_export.mixture import sincere_message
from sarcasm_runtime.bundle.calibration import Calibration, logit, sigmoid
from sarcasm_runtime.errors import InputError
from sarcasm_runtime.judging.engine import Engine
from sarcasm_runtime.judging.parts import Parts
from sarcasm_runtime.judging.strategies import best_for

WINDOW = 280  # characters of a passage, in a bundle that also reads texts whole; a tweet fits
WHOLE = 1_400
_MESSAGES = 240
_LEAST_OF_A_CLASS = 10
_ALARMS = 0.02  # the share of long sincere texts that may be flagged by a passage, and again as a whole


def highest_scores(parts: Parts, scales: dict[str, list[float]], texts: Sequence[str]) -> list[float]:
    """With no exit, no penalty, and a threshold out of reach, so that every core is read."""
    bare = replace(parts.bundle.calibration, scales=scales, exits={}, length_penalty=0.0, threshold=1.0)
    engine = Engine(parts, best_for(parts.bundle.parts), calibration=bare)
    return [verdict.score for verdict in engine.classify(texts)]


def length_penalty(parts: Parts, fitted: Calibration, pool: Sequence[str], short_rate: float) -> float:
    """The least penalty at which long sincere messages are flagged seldom, or as seldom as their parts."""
    chance = random.Random(0)
    messages = [sincere_message(pool, chance) for _ in range(min(_MESSAGES, len(pool)))]
    scores = highest_scores(parts, fitted.scales, messages)
    unit = replace(fitted, length_penalty=1.0)
    needed = [
        (logit(min(score, sigmoid(20))) - fitted.threshold_logit) / unit.penalty(len(text))
        for text, score in zip(messages, scores, strict=True)
        if len(text) > 2 * fitted.window
    ]
    return round(max(0.0, float(np.quantile(needed, 1 - max(short_rate, _ALARMS)))), 3) if needed else 0.0


def with_whole_rule(
    parts: Parts, fitted: Calibration, corpora: Mapping[str, Sequence[Example]]
) -> Calibration:
    """Weigh the whole against the passages' mean, on long labelled texts. The highest adds only noise."""
    engine, rows = Engine(parts, "neural", calibration=fitted), []
    for name, examples in corpora.items():
        long = [item for item in examples if item.label is not None and len(item.text) > fitted.window]
        cases = zip(engine.decide([item.text for item in long]), long, strict=True)
        rows += [(case.whole.inputs["whole"], item.label, name) for case, item in cases if case.whole]
    if min(sum(row[1] == label for row in rows) for label in (0, 1)) < _LEAST_OF_A_CLASS:
        raise InputError(
            f"`long_texts` needs {_LEAST_OF_A_CLASS} development texts of each class that are longer "
            f"than {fitted.window} characters"
        )
    table, labels, sources = map(np.array, zip(*rows, strict=True))
    # The two say much the same, and the penalty shares the weight between them.
    intercept, *slopes = logistic(table[:, 1:], labels, balanced(labels, sources), penalty=0.1 * len(rows))
    sincere = [table[(sources == name) & (labels == 0)] for name in np.unique(sources[labels == 0])]
    chance, pool = (
        random.Random(0),
        [x.text for x in written.sincere(written.FOLDER / "sincere") if x.split == "dev"],
    )
    letters = engine.decide([sincere_message(pool, chance) for _ in range(_MESSAGES // 2)])
    if joined := [case.whole.inputs["whole"] for case in letters if case.whole]:
        sincere.append(np.array(joined))
    highest = max(np.quantile(found[:, 1:] @ slopes, 1 - _ALARMS) for found in sincere)
    rule = np.array([min(intercept, fitted.threshold_logit - highest), 0, *slopes])
    return replace(fitted, scales={**fitted.scales, "whole": rule.round(5).tolist()})
