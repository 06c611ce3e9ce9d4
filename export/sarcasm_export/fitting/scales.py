"""Calibrate a bundle on development texts: its scales, threshold, exits and length penalty."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from sarcasm_export import readings
from sarcasm_export.corpora.example import Example
from sarcasm_export.fitting import exits
from sarcasm_export.fitting.regression import balanced, logistic
from sarcasm_export.mixture import sincere_message
from sarcasm_export.progress import say
from sarcasm_runtime.bundle.calibration import Calibration, logit, sigmoid
from sarcasm_runtime.errors import InputError
from sarcasm_runtime.judging.case import Case, Passage
from sarcasm_runtime.judging.engine import Engine
from sarcasm_runtime.judging.parts import Parts
from sarcasm_runtime.judging.signals import Scorer
from sarcasm_runtime.judging.strategies import best_for
from sarcasm_runtime.judging.strategies.cascade import Cascade, Estimate, Step
from sarcasm_runtime.text.normalise import normalise

_UNRELATED_MATCHES = 5e-5  # the share of pairs of unrelated texts that may pass for paraphrases
_SAME_TOPIC = 0.75  # on the development paraphrases, few texts that only share a topic reach this cosine
_LONG_MESSAGES = 240
_SAY_EVERY = 10_000  # texts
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
    before, has = parts.bundle.calibration, parts.bundle.parts
    rows = [
        (name, readings.clipped(parts, text), item.label)
        for name, examples in corpora.items()
        for item in examples
        if 0 < len(text := normalise(item.text)) <= before.window and item.label is not None
    ]
    if {label for _, _, label in rows} != {0, 1}:
        raise InputError("calibration needs development texts of both classes")
    sources, labels = (np.array([row[column] for row in rows]) for column in (0, 2))
    passages = [Passage(text) for _, text, _ in rows]
    scorer = Scorer(parts, before)
    steps = Cascade(scorer).steps if "semigraph" in has else []
    estimates, topics = _read(scorer, steps, passages)
    scales, log_odds = _scales(passages, labels, balanced(labels, sources))
    final = log_odds[scorer.full_depth_scale]
    scores = 1 / (1 + np.exp(-final))
    if steps:
        # The cascade looks again at a near miss, and the threshold must allow for that.
        near_misses = np.flatnonzero((final > 0) & (labels == 0))
        again = _highest_scores(parts, scales, [passages[i].text for i in near_misses])
        scores[near_misses] = np.maximum(scores[near_misses], again)
    limits = [
        least_threshold(scores[(sources == name) & (labels == 0)], share)
        for name, share in max_false_alarms.items()
    ]
    fitted = replace(before, threshold=max([0.5, *limits]), scales=scales)
    margins, recorded = final - fitted.threshold_logit, {}
    for step in steps:
        _, gamma, hinted = map(np.array, zip(*estimates[step.name], strict=True))
        early = log_odds[step.scale] - fitted.threshold_logit
        recorded[step.name] = exits.Recorded(step.cost, early, gamma, hinted)
    rules = exits.fit(exits.Trial(recorded, margins, labels, sources), recall_kept)
    fitted = replace(fitted, exits=rules, paraphrase=_paraphrase(topics, sources, before))
    everyday = ~np.isin(sources, sources[labels == 1])
    if "witness" in has:
        least = _witness_threshold(log_odds["witness"][~everyday], margins[~everyday] >= 0)
        fitted = replace(fitted, witness_threshold=least)
    everyday = everyday if everyday.any() else labels == 0
    pool = [passage.text for passage, chosen in zip(passages, everyday, strict=True) if chosen]
    penalty = _length_penalty(parts, fitted, pool, float((margins[everyday] >= 0).mean()))
    return replace(fitted, length_penalty=penalty)


def _read(
    scorer: Scorer, steps: Sequence[Step], passages: Sequence[Passage]
) -> tuple[dict[str, list[Estimate]], np.ndarray]:
    """Run every step and every other model on every passage. Returns the steps' answers, and the topics."""
    parts, topics = scorer.parts, []
    estimates: dict[str, list[Estimate]] = {step.name: [] for step in steps}
    for batch in scorer.batches(passages):
        for passage in batch:
            scorer.marker(Case(parts.bundle.normalised(passage.text), passage.words, [passage]))
            if "witness" in parts.bundle.parts:
                scorer.witness(passage)
        for step in steps:
            estimates[step.name] += step.run(batch)
        scorer.full_depth(batch)
        if "structure" in parts.bundle.parts:
            scorer.structure(batch)
        topics += [parts.encoder.topic(item) for item in scorer.encode(batch, 1)]
        if len(topics) % _SAY_EVERY < len(batch) < len(topics):
            say(f"  {len(topics):,} of {len(passages):,} texts")
    return estimates, np.array(topics)


def _scales(
    passages: Sequence[Passage], labels: np.ndarray, weights: np.ndarray
) -> tuple[dict[str, list[float]], dict[str, np.ndarray]]:
    """Fit each scale that the runtime applied, to the inputs that it had. Returns them and their log-odds."""
    scales: dict[str, list[float]] = {}
    log_odds: dict[str, np.ndarray] = {}
    for name in dict.fromkeys(name for passage in passages for name in passage.inputs):
        rows = [row for row, passage in enumerate(passages) if name in passage.inputs]
        inputs = ((row, passages[row].inputs[name]) for row in rows)
        table = np.array([[log_odds[x][row] if isinstance(x, str) else x for x in xs] for row, xs in inputs])
        scales[name] = logistic(table, labels[rows], weights[rows], penalty=0.1).round(5).tolist()
        log_odds[name] = np.full(len(passages), np.nan)
        log_odds[name][rows] = scales[name][0] + table @ scales[name][1:]
    return scales, log_odds


def tags_of(parts: Parts, texts: Sequence[str]) -> list[list[str]]:
    scorer = Scorer(parts, parts.bundle.calibration)
    batches = scorer.batches([Passage(text) for text in texts])
    return [[span.tag for span in spans] for batch in batches for spans in scorer.spans(batch)]


def _highest_scores(parts: Parts, scales: dict[str, list[float]], texts: Sequence[str]) -> list[float]:
    """With no exit, no penalty, and a threshold out of reach, so that every core is read."""
    bare = replace(parts.bundle.calibration, scales=scales, exits={}, length_penalty=0.0, threshold=1.0)
    engine = Engine(parts, best_for(parts.bundle.parts), calibration=bare)
    return [verdict.score for verdict in engine.classify(texts)]


def _witness_threshold(second: np.ndarray, flags: np.ndarray) -> float:
    """The encoder's threshold is strict, so the witness is made as strict as agreeing often enough takes."""
    candidates = np.arange(0, 1, 0.02)
    agreed = ((second >= candidates[:, None]) == flags).mean(1)
    return round(float(candidates[np.minimum(agreed, _ANSWERED).argmax()]), 2)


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
        (logit(min(score, sigmoid(20))) - fitted.threshold_logit) / unit.penalty(len(text))
        for text, score in zip(messages, scores, strict=True)
        if len(text) > 2 * fitted.window
    ]
    return round(max(0.0, float(np.quantile(needed, 1 - short_rate))), 3) if needed else 0.0
