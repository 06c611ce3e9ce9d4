"""The confidence cascade on Filatova's reviews, in ten folds that keep each product together."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.preprocessing import StandardScaler, normalize

from sarcasm_bench import statistics
from sarcasm_bench.accuracy import shown
from sarcasm_bench.reproduce.settings import Settings
from sarcasm_export.corpora import public
from sarcasm_export.corpora.catalogue import missing
from sarcasm_export.corpora.example import share
from sarcasm_export.fitting import lexicons
from sarcasm_export.fitting.metrics import f1_of
from sarcasm_export.fitting.semigraph import Features
from sarcasm_export.neural import checkpoints
from sarcasm_export.neural.adapters import adapted
from sarcasm_export.neural.network import Packed
from sarcasm_export.neural.training import in_batches
from sarcasm_export.progress import say
from sarcasm_export.workspace import Workspace
from sarcasm_runtime.judging.engine import Engine
from sarcasm_runtime.text.normalise import normalise

FOLDS = 10
K = 5  # the published method's neighbours of each class
TOKENS = 256
TAUS = np.arange(1, 21) / 100
PUBLISHED = {
    "cascade": 0.886,
    "neighbours alone": 0.821,
    "semigraph alone": None,
    "score fusion, tuned": 0.767,
    "score fusion, untuned": 0.753,
    "two stars or fewer": None,
    "ours": None,
}


def run(settings: Settings) -> dict[str, Any]:
    library = settings.library
    try:
        reviews = list(public.reviews(library.data / "amazon-reviews"))
    except FileNotFoundError as error:
        raise missing("amazon-reviews", error, library.data) from error
    texts, model = [normalise(review.text) for review in reviews], settings.model or "FacebookAI/roberta-base"
    labels, stars = (np.array([getattr(review, name) for review in reviews]) for name in ("label", "stars"))
    folds = np.array([int(FOLDS * share(review.product)) for review in reviews])
    frozen = Workspace(settings.work).array("reviews", (model, texts), lambda: _vectors(model, texts))
    engine = Engine(settings.parts(), "neural")
    features = Features(engine.parts.pos, lexicons.sentiment())
    counts, names, _ = features.table(texts)
    strength = 1 + np.array([features.strength(name) for name in names])
    cosines = normalize(frozen[:, 0]) @ normalize(frozen[:, 0]).T
    stamp = engine.parts.bundle.model_version
    scores = Workspace(settings.work).array(
        "passages", (stamp, texts), lambda: _passage_scores(engine, reviews)
    )

    flags = dict(zip(PUBLISHED, np.tile(stars <= 2, (len(PUBLISHED), 1)), strict=True))
    chosen, passed_on = [], np.zeros(len(labels), bool)
    for fold in np.unique(folds):
        say(f"fold {fold + 1} of {FOLDS}")
        test, train = folds == fold, folds != fold
        # Each training fold is scored by the other eight, and the settings are picked on that.
        lead, vote = np.zeros(len(labels)), np.zeros(len(labels))
        for inner in np.unique(folds):
            scored, known = folds == inner, train & (folds != inner)
            lead[scored] = _semigraph(counts, strength, labels, known, scored)
            vote[scored] = _neighbours(cosines[scored], labels, known)
        even = lead / lead[train].std(), vote / vote[train].std()

        def best(candidates: list[np.ndarray], train: np.ndarray = train) -> int:
            return int(np.argmax([f1_of(labels[train], each[train]) for each in candidates]))

        cascades = [np.where(np.abs(lead) >= tau, lead, vote) > 0 for tau in TAUS]
        fusions = [w * even[0] + (1 - w) * even[1] > 0 for w in np.linspace(0, 1, 11)]
        chosen.append(TAUS[best(cascades)])
        passed_on[test] = np.abs(lead[test]) < chosen[-1]
        for name, found in {
            "cascade": cascades[best(cascades)],
            "neighbours alone": vote > 0,
            "semigraph alone": lead > 0,
            "score fusion, tuned": fusions[best(fusions)],
            "score fusion, untuned": fusions[5],
        }.items():
            flags[name][test] = found[test]
        flags["ours"][test] = _ours(frozen, scores, labels, folds, train)
    return {
        "F1 of the ironic class": list(_rows(flags, labels, stars)),
        "Cascade": [{"median τ": float(np.median(chosen)), "passed to the neighbours": passed_on.mean()}],
    }


@torch.no_grad()
def _vectors(name: str, texts: Sequence[str]) -> np.ndarray:
    """For each text, the last layer's first token, and mean states at two thirds and full depth."""
    model = checkpoints.pretrained(name)
    network, encoded = model.network, model.encode(texts, TOKENS)
    sample, rows = Packed(encoded[:: len(encoded) // 6 + 1]), []
    say(f"encoding {len(texts):,} reviews")
    order = np.argsort([len(ids) for ids in encoded])
    with adapted(network, lambda: network(sample), rank=1):
        for batch in in_batches([encoded[i] for i in order], 4):
            states, means = network.embed(batch), []
            for layer in network.layers:
                states = layer(states, batch)
                means.append(batch.mean(states))
            rows.append(torch.stack([batch.first(states), means[2 * len(means) // 3 - 1], means[-1]], 1))
    return torch.cat(rows).numpy()[np.argsort(order)]


def _passage_scores(engine: Engine, reviews: Sequence[public.Review]) -> np.ndarray:
    """The bundle's highest, mean and first log-odds over a review's first passages."""
    rows = []
    for review in reviews:
        passages = engine.scorer.split(engine.parts.bundle.normalised(review.text).text)[:8]
        engine.strategy.judge(passages)
        found = [passage.log_odds for passage in passages]
        rows.append((max(found), np.mean(found), found[0]))
    return np.array(rows)


def _semigraph(
    counts: sparse.csr_matrix, strength: np.ndarray, labels: np.ndarray, known: np.ndarray, scored: np.ndarray
) -> np.ndarray:
    """γ, signed. A feature's polarity toward a class is that class's share of its use."""
    uses = np.array([counts[known & (labels == label)].getnnz(axis=0) for label in (0, 1)], float)
    idf = np.log(known.sum() / np.maximum(uses.sum(0), 1)) * (uses.sum(0) > 1)
    rates = uses / uses.sum(1, keepdims=True)
    minus, plus = (counts[scored] @ (rates / (rates.sum(0) + 1e-12) * strength * idf).T).T
    return np.asarray((plus - minus) / (plus + minus + 1e-8))


def _neighbours(cosines: np.ndarray, labels: np.ndarray, known: np.ndarray) -> np.ndarray:
    sincere, ironic = (np.sort(cosines[:, known & (labels == c)])[:, -K:].mean(1) for c in (0, 1))
    return np.asarray(ironic - sincere)


def _ours(
    frozen: np.ndarray, scores: np.ndarray, labels: np.ndarray, folds: np.ndarray, train: np.ndarray
) -> np.ndarray:
    """A probe on the frozen vectors and on the bundle's scores; the bundle never saw a review."""
    table = np.hstack([frozen.reshape(len(frozen), -1), scores])
    table = StandardScaler().fit(table[train]).transform(table)
    table[:, -scores.shape[1] :] *= 5  # three columns among thousands would be shrunk to nothing
    probe = LogisticRegression(class_weight="balanced", max_iter=500)
    search = GridSearchCV(probe, {"C": [0.001, 0.003, 0.01]}, scoring="neg_log_loss", cv=GroupKFold(3))
    return np.asarray(search.fit(table[train], labels[train], groups=folds[train]).predict(table[~train]))


def _rows(flags: dict[str, np.ndarray], labels: np.ndarray, stars: np.ndarray) -> Iterator[dict[str, Any]]:
    for name, found in flags.items():
        ours = shown(statistics.with_intervals(labels, found * 1.0, found)["f1"])
        within = {f"{n} stars": f1_of(labels[stars == n], found[stars == n]) for n in range(1, 6)}
        yield {"method": name, "published": PUBLISHED[name], "measured": ours, **within}
