"""Fit stage 2 of the structure method, and store AdaBoost as plain numbers."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn import ensemble, linear_model, naive_bayes, neighbors, svm, tree
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import cross_val_score

from sarcasm_runtime.neural.structure import tag_grams

Tags = Sequence[Sequence[str]]


def vectoriser() -> TfidfVectorizer:
    return TfidfVectorizer(analyzer=tag_grams, min_df=2)


def adaboost() -> ensemble.AdaBoostClassifier:
    return ensemble.AdaBoostClassifier(n_estimators=150, random_state=0)


def stored(grams: TfidfVectorizer, model: ensemble.AdaBoostClassifier) -> dict[str, Any]:
    names = grams.get_feature_names_out()
    stumps = []
    for stump, weight in zip(model.estimators_, model.estimator_weights_, strict=False):
        nodes = stump.tree_
        vote = 2 * weight / model.estimator_weights_.sum()
        # A tree that never split has one node, which serves for both sides.
        low, high = (
            vote if nodes.value[node, 0].argmax() else -vote for node in (min(1, nodes.node_count - 1), -1)
        )
        stumps.append([names[max(nodes.feature[0], 0)], float(nodes.threshold[0]), low, high])
    return {"idf": dict(zip(names, grams.idf_.tolist(), strict=True)), "stumps": stumps}


def compare(table: Any, labels: np.ndarray) -> dict[str, float]:
    """Three-fold weighted F1 of scikit-learn's usual classifiers, best first."""
    candidates = [
        adaboost(),
        naive_bayes.BernoulliNB(),
        naive_bayes.MultinomialNB(),
        linear_model.LogisticRegression(),
        linear_model.RidgeClassifier(),
        svm.LinearSVC(),
        neighbors.KNeighborsClassifier(),
        tree.DecisionTreeClassifier(max_depth=8, random_state=0),
        ensemble.RandomForestClassifier(40, max_depth=12, random_state=0),
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a weak candidate may never predict one of the classes
        scores = {
            type(model).__name__: cross_val_score(model, table, labels, cv=3, scoring="f1_weighted").mean()
            for model in candidates
        }
    return {name: round(float(scores[name]), 3) for name in sorted(scores, key=lambda n: -scores[n])}


def fit(tags: Tags, labels: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
    grams = vectoriser()
    table = grams.fit_transform(tags)
    model = adaboost().fit(table, labels, weights)
    # Equal classes for the comparison, since not every candidate takes weights.
    order = np.random.default_rng(0).permutation(len(labels))
    even = np.concatenate([order[labels[order] == c][: np.bincount(labels).min()] for c in (0, 1)])
    return {**stored(grams, model), "comparison": compare(table[even], labels[even])}
