"""Calibrate a bundle on development texts: its scales, threshold, exits and length penalty."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from sarcasm_export import readings
from sarcasm_export.corpora.example import Example
from sarcasm_export.fitting import exits, vectors
from sarcasm_export.fitting.regression import balanced, logistic
from sarcasm_export.mixture import sincere_message
from sarcasm_runtime.bundle.calibration import Calibration, logit, sigmoid
from sarcasm_runtime.errors import InputError
from sarcasm_runtime.judging import witnesses
from sarcasm_runtime.judging.engine import Engine
from sarcasm_runtime.judging.parts import Parts
from sarcasm_runtime.judging.strategies import STRATEGIES, best_for
from sarcasm_runtime.judging.witnesses import Passage
from sarcasm_runtime.text.normalise import normalise
from sarcasm_runtime.text.passages import WINDOW

_UNRELATED_MATCHES = 5e-5  # the share of pairs of unrelated texts that may pass for paraphrases
_SAME_TOPIC = 0.75  # on the development paraphrases, few texts that only share a topic reach this cosine
_LONG_MESSAGES = 240
_ANSWERED = 2 / 3  # the share of hard development texts on which the two witnesses should agree


def least_threshold(sincere_scores: Sequence[float] | np.ndarray, max_false_alarms: float) -> float:
    """The lowest threshold that flags at most that share of the scores."""
    ranked = np.sort(sincere_scores)[::-1]
    allowed = int(max_false_alarms * len(ranked) + 1e-9)
    limit = float(ranked[allowed]) + 1e-4 if allowed < len(ranked) else 0
    return min(max(round(limit, 6), 1e-6), 1 - 1e-6)


def fit(
    parts: Parts,
    corpora: Mapping[str, Sequence[Example]],
    max_false_alarms: Mapping[str, float],
    recall_kept: float,
) -> Calibration:
    rows = [
        (name, readings.clipped(parts, text), item.label)
        for name, examples in corpora.items()
        for item in examples
        if 0 < len(text := normalise(item.text)) <= WINDOW and item.label is not None
    ]
    if {label for _, _, label in rows} != {0, 1}:
        raise InputError("calibration needs development texts of both classes")
    sources, labels = (np.array([row[column] for row in rows]) for column in (0, 2))
    passages = [Passage(text) for _, text, _ in rows]
    read = readings.read(parts, [passage.text for passage in passages])
    weights, scales = balanced(labels, sources), {}

    def scaled(
        name: str, *columns: Sequence[float] | np.ndarray, among: np.ndarray | None = None
    ) -> np.ndarray:
        table = np.column_stack(columns)
        chosen = slice(None) if among is None else among
        values = logistic(table[chosen], labels[chosen], weights[chosen], penalty=0.1)
        scales[name] = values.round(5).tolist()
        return np.asarray(scales[name][0] + table @ scales[name][1:])

    depths, has = parts.encoder.depths, parts.bundle.parts
    heads = [scaled(f"head{depth}", read.logits[:, i]) for i, depth in enumerate(depths)]
    final = heads.pop()
    topics = vectors.topics(read.early, parts.bundle.arrays("topic.npz"))
    if parts.neighbours:
        near = np.array(
            [parts.neighbours.similarities(*pair) for pair in zip(topics, read.features, strict=True)]
        )
        final = scaled("neural", final, scaled("neighbours", near[:, 1] - near[:, 0]))
    if "witness" in has:
        spans = [parts.polarity.span(passage.words) for passage in passages]
        scaled("polarity_span", spans)
        second = scaled("witness", [parts.witness.tally(passage.words).margin for passage in passages], spans)
    if "structure" in has:
        tags = tags_of(parts, [passage.text for passage in passages])
        scaled(
            "structure",
            [parts.structure.decision(t) for t in tags],
            among=np.array([bool(t) for t in tags]),
        )

    scores = 1 / (1 + np.exp(-final))
    if "semigraph" in has:
        tallies = [parts.semigraph.tally(passage.words) for passage in passages]
        symbols = scaled("semigraph", [tally.margin for tally in tallies])
        # The cascade looks again at a near miss, and the threshold must allow for that.
        near_misses = np.flatnonzero((final > 0) & (labels == 0))
        again = _highest_scores(parts, scales, [passages[i].text for i in near_misses])
        scores[near_misses] = np.maximum(scores[near_misses], again)
    limits = [
        least_threshold(scores[(sources == name) & (labels == 0)], share)
        for name, share in max_false_alarms.items()
    ]
    threshold = max([0.5, *limits])
    cut, rules = logit(threshold), {}
    if "semigraph" in has:
        stages = {"semigraph": symbols - cut}
        for depth, head in zip(depths, heads, strict=False):
            stages[f"head{depth}"] = scaled(f"exit{depth}", head, symbols) - cut
        shares = has["encoder"].get("shares", [depth / depths[-1] for depth in depths])
        priors = [parts.markers and parts.markers.prior(p.text, p.words) for p in passages]
        trial = exits.Trial(
            stages,
            [0, *shares[:-1]],
            final - cut,
            np.array([tally.gamma for tally in tallies]),
            np.array([bool(prior and prior.hints_at_sarcasm) for prior in priors]),
            labels,
            sources,
        )
        rules = exits.fit(trial, recall_kept)
    fitted = Calibration(threshold, scales, rules, 0.0, _paraphrase(topics, sources, parts.calibration))
    everyday = ~np.isin(sources, sources[labels == 1])
    if "witness" in has:
        fitted = replace(fitted, witness_cut=_witness_cut(second[~everyday], final[~everyday] >= cut))
    everyday = everyday if everyday.any() else labels == 0
    pool = [passage.text for passage, chosen in zip(passages, everyday, strict=True) if chosen]
    penalty = _length_penalty(parts, fitted, pool, float((final[everyday] >= cut).mean()))
    return replace(fitted, length_penalty=penalty)


def tags_of(parts: Parts, texts: Sequence[str]) -> list[list[str]]:
    chunks = ([Passage(text) for text in texts[i : i + 64]] for i in range(0, len(texts), 64))
    return [[s.tag for s in spans] for chunk in chunks for spans in witnesses.spans(parts, chunk)]


def _highest_scores(parts: Parts, scales: dict[str, list[float]], texts: Sequence[str]) -> list[float]:
    """With no exit, no penalty, and a threshold out of reach, so that every core is read."""
    parts.calibration = replace(parts.bundle.calibration, scales=scales, exits={}, length_penalty=0.0)
    engine = Engine(parts, STRATEGIES[best_for(parts.bundle.parts)], 1.0)
    return [verdict.score for verdict in engine.classify(texts)]


def _witness_cut(second: np.ndarray, flags: np.ndarray) -> float:
    """The encoder's threshold is strict, so the witness is made as strict as agreeing often enough takes."""
    cuts = np.arange(0, 1, 0.02)
    agreed = ((second >= cuts[:, None]) == flags).mean(1)
    return round(float(cuts[np.minimum(agreed, _ANSWERED).argmax()]), 2)


def _paraphrase(topics: np.ndarray, sources: np.ndarray, before: Calibration) -> float:
    """Texts from different corpora stand for unrelated ones."""
    chosen = np.random.default_rng(0).permutation(len(topics))[:4000]
    cosines = (topics[chosen] @ topics[chosen].T)[sources[chosen, None] != sources[chosen]]
    if not len(cosines):
        return before.paraphrase
    return max(_SAME_TOPIC, round(float(np.quantile(cosines, 1 - _UNRELATED_MATCHES)), 3))


def _length_penalty(parts: Parts, fitted: Calibration, pool: list[str], short_rate: float) -> float:
    """The least penalty at which long sincere messages are flagged no more often than their parts."""
    chance = random.Random(0)
    messages = [sincere_message(pool, chance) for _ in range(min(_LONG_MESSAGES, len(pool)))]
    scores = _highest_scores(parts, fitted.scales, messages)
    unit = replace(fitted, length_penalty=1.0)
    needed = [
        (logit(min(score, sigmoid(20))) - logit(fitted.threshold)) / unit.penalty(len(text))
        for text, score in zip(messages, scores, strict=True)
        if len(text) > 2 * WINDOW
    ]
    return round(max(0.0, float(np.quantile(needed, 1 - short_rate))), 3) if needed else 0.0
