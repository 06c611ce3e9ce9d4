"""Fit a linear probe to a reasoner's hidden states on labelled training text."""

import random
from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from sarcasm_export.corpora.example import Example
from sarcasm_export.progress import say
from sarcasm_runtime.reasoner.probe import Probe
from sarcasm_runtime.reasoner.reasoner import Reasoner
from sarcasm_runtime.text.normalise import normalise

_LONGEST = 200  # characters; a longer text costs more to read, and teaches no more
_PENALTY = 500


def features(reasoner: Reasoner, texts: Sequence[str]) -> np.ndarray:
    rows = []
    for number, text in enumerate(texts):
        if number % 100 == 0:
            say(f"  {number} of {len(texts)} texts")
        rows.append(reasoner.features(text))
    return np.array(rows)


def fit(reasoner: Reasoner, corpora: Sequence[Sequence[Example]], count: int, normaliser: int) -> Probe:
    """On as many texts of each corpus and class, so that no corpus's style predicts the label."""
    each, chosen = -(-count // (2 * len(corpora))), []
    for examples in corpora:
        short = [item for item in examples if len(item.text) <= _LONGEST]
        classes = [[item for item in short if item.label == label] for label in (0, 1)]
        for pool in classes:
            chosen += random.Random(0).sample(pool, min(each, *map(len, classes)))
    table = features(reasoner, [normalise(item.text, normaliser) for item in chosen])
    mean, spread = table.mean(0), table.std(0) + 1e-6
    labels = [item.label for item in chosen]
    model = LogisticRegression(C=1 / _PENALTY, max_iter=300).fit((table - mean) / spread, labels)
    weights = model.coef_[0] / spread
    return Probe(weights, np.array(model.intercept_[0] - weights @ mean))
