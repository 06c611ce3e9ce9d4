"""Fit the topic projection and the neighbour index."""

import numpy as np

from sarcasm_export.draft import Draft
from sarcasm_export.progress import say
from sarcasm_export.readings import Readings
from sarcasm_runtime.bundle.settings import NeighboursPart
from sarcasm_runtime.errors import BundleError
from sarcasm_runtime.neural.encoder import project
from sarcasm_runtime.neural.index import Hnsw, hnsw_reads, recall
from sarcasm_runtime.neural.neighbours import CLASSES, joined

TOPIC_WIDTH = 112
STANCE_WIDTH = 16
K = NeighboursPart.k
LEAST_RECALL = 0.99


def _components(rows: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading principal axes of centred rows, and the spread along each."""
    variances, axes = np.linalg.eigh(rows.T.astype(np.float64) @ rows / len(rows))
    return axes.T[::-1][:width], np.sqrt(np.maximum(variances[::-1][:width], 1e-12))


def _projection(centre: np.ndarray, matrix: np.ndarray) -> dict[str, np.ndarray]:
    return {"centre": centre.astype(np.float32), "matrix": np.ascontiguousarray(matrix, np.float32)}


def topic(states: np.ndarray, paraphrase_vectors: np.ndarray | None = None) -> dict[str, np.ndarray]:
    """Map mean token states onto a paraphrase model's vectors, or without one, half whiten them."""
    centre = states.mean(0)
    rows = (states - centre).astype(np.float64)
    if paraphrase_vectors is None:
        axes, spread = _components(rows, TOPIC_WIDTH)
        return _projection(centre, axes / np.sqrt(spread + spread.mean() / 10)[:, None])
    gram = rows.T @ rows
    ridge = 0.01 * np.median(gram.diagonal()) * np.eye(len(gram))
    mapping = np.linalg.solve(gram + ridge, rows.T @ (paraphrase_vectors - paraphrase_vectors.mean(0)))
    axes, spread = _components(rows @ mapping, TOPIC_WIDTH)
    return _projection(centre, axes @ mapping.T / np.sqrt(spread)[:, None])


def topics(states: np.ndarray, stored: dict[str, np.ndarray]) -> np.ndarray:
    return np.array([project(row, stored["centre"], stored["matrix"]) for row in states])


def add_neighbours(
    draft: Draft,
    readings: Readings,
    labels: np.ndarray,
    projection: dict[str, np.ndarray],
    per_class: int,
) -> None:
    centre = readings.features.mean(0)
    axes, spread = _components(readings.features - centre, STANCE_WIDTH)
    stored = _projection(centre, axes / np.sqrt(spread + spread.mean() / 10)[:, None])
    pairs = zip(topics(readings.early, projection), readings.features, strict=True)
    vectors = np.array([joined(about, features, stored) for about, features in pairs])
    order = np.random.default_rng(0).permutation(len(labels))
    size = min(per_class, *np.bincount(labels, minlength=2))
    draft.drop("neighbours")
    files = []
    for label, name in enumerate(CLASSES):
        stored[name] = vectors[order[labels[order] == label][:size]].astype(np.float16)
        if hnsw_reads(draft.folder):
            files.append(f"neighbours-{name}.hnsw")
            _index(stored[name].astype(np.float32), vectors[order[-500:]]).save(draft.folder / files[-1])
    draft.add_arrays("neighbours", stored, files, k=K)


def _index(vectors: np.ndarray, queries: np.ndarray) -> Hnsw:
    index = Hnsw(vectors.shape[1])
    index.add(vectors, list(range(len(vectors))))
    found = recall(index, vectors, list(queries), K)
    say(f"  recall@{K} is {found:.4f} against the exact search")
    if found < LEAST_RECALL:
        raise BundleError(f"the HNSW index finds {found:.3f} of the true neighbours; lower per_class")
    return index
