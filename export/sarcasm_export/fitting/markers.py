"""Fit the marker prior on the written examples."""

from collections import Counter
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_predict

from sarcasm_export.corpora import written
from sarcasm_export.corpora.public import read_lines
from sarcasm_runtime.symbolic.markers import candidates, hints, matcher, surroundings
from sarcasm_runtime.symbolic.pos import PosTagger
from sarcasm_runtime.text.normalise import Normalised
from sarcasm_runtime.text.words import words


def _examples(name: str) -> list[tuple[Normalised, int]]:
    rows = (line.split("\t", 1) for line in read_lines(written.FOLDER / "markers" / name))
    return [(Normalised(text), int(label)) for label, text in rows]


def fit(tagger: PosTagger) -> dict[str, Any]:
    return _strong(tagger) | _weak()


def _strong(tagger: PosTagger) -> dict[str, Any]:
    found = [
        (list(surroundings(plain, matches[-1], tagger)), label)
        for plain, label in _examples("examples.tsv")
        if (matches := list(candidates(plain.text)))
    ]
    counter = CountVectorizer(analyzer=list, min_df=2)
    table = counter.fit_transform([features for features, _ in found])
    labels = np.array([label for _, label in found])
    model = LogisticRegression(C=3, fit_intercept=False, solver="liblinear", random_state=0)
    fired = labels[cross_val_predict(model, table, labels, cv=10) == 1]
    weights = model.fit(table, labels).coef_[0].round(3).tolist()
    return {
        "context": dict(zip(counter.get_feature_names_out(), weights, strict=True)),
        # How often a marker that is taken for a tag is one, on examples left out of the fit.
        "strong": round(float(fired.sum() + 1) / (len(fired) + 2), 3),
    }


def _weak() -> dict[str, Any]:
    examples = [(plain.text, label) for plain, label in _examples("weak.tsv")]
    lean: Counter[str] = Counter()
    for text, label in examples:
        lean.update(dict.fromkeys(words(text), 1 if label else -1))
    telling = sorted(token for token, count in lean.items() if count > 0)
    lists = {
        "hashtags": [token for token in telling if token[0] == "#" and len(token) > 1],
        "emoji": [token for token in telling if not token.isascii() and not token.isalnum()],
    }
    find = matcher(lists).find
    table = np.array([hints(text, [tier for _, tier in find(words(text))]) for text, _ in examples], float)
    labels = np.array([label for _, label in examples])
    weights = LinearRegression(fit_intercept=False, positive=True).fit(table, labels).coef_
    cap = labels[table.any(1)].mean()
    return {**lists, "weak": weights.round(3).tolist(), "cap": round(float(cap), 3)}
