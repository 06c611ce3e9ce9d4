"""Calibrate a bundle on development texts: its scales, threshold, exits and length penalty."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from sarcasm_export import readings
from sarcasm_export.corpora.example import Example
from sarcasm_export.fitting import exits, long_texts
from sarcasm_export.fitting.regression import balanced, logistic
from sarcasm_export.progress import say
from sarcasm_runtime.bundle.calibration import Calibration, Exit, logit
from sarcasm_runtime.errors import InputError
from sarcasm_runtime.judging import corrections
from sarcasm_runtime.judging.case import Case, Passage
from sarcasm_runtime.judging.parts import Parts
from sarcasm_runtime.judging.signals import Scorer
from sarcasm_runtime.judging.strategies.cascade import Cascade, Estimate, Quick, Step

_UNRELATED_MATCHES = 5e-5  # the share of pairs of unrelated texts that may pass for paraphrases
_SAME_TOPIC = 0.75  # on the development paraphrases, few texts that only share a topic reach this cosine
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
    passages, labels, sources = _passages(parts, corpora)
    scorer = Scorer(parts, before)
    steps = Cascade(scorer).steps if "semigraph" in has else []
    estimates, topics = _read(scorer, steps, passages)
    scales, log_odds = _scales(passages, labels, balanced(labels, sources))

    def threshold_and_exits(last: str, steps: Sequence[Step]) -> tuple[float, dict[str, Exit]]:
        """For a cascade of these steps that ends in the scale named `last`."""
        scores = 1 / (1 + np.exp(-log_odds[last]))
        if steps and not before.whole and last != "small":
            # The cascade looks again at a near miss, and the threshold must allow for that.
            near = np.flatnonzero((scores > 0.5) & (labels == 0))
            again = long_texts.highest_scores(parts, scales, [passages[i].text for i in near])
            scores[near] = np.maximum(scores[near], again)
        sincere = (
            (scores[(sources == name) & (labels == 0)], most) for name, most in max_false_alarms.items()
        )
        threshold = max([0.5, *(least_threshold(*pair) for pair in sincere)])
        recorded = {}
        for step in steps:
            _, gamma, hinted = map(np.array, zip(*estimates[step.name], strict=True))
            recorded[step.name] = exits.Recorded(
                step.cost, log_odds[step.scale] - logit(threshold), gamma, hinted
            )
        trial = exits.Trial(recorded, log_odds[last] - logit(threshold), labels, sources)
        return threshold, exits.fit(trial, recall_kept)

    threshold, rules = threshold_and_exits(scorer.full_depth_scale, steps)
    fitted = replace(before, threshold=threshold, scales=scales, exits=rules)
    if "small" in log_odds:
        threshold, rules = threshold_and_exits("small", Quick(scorer).steps)
        fitted = replace(fitted, quick_threshold=threshold, quick_exits=rules)
    flags = log_odds[scorer.full_depth_scale] >= fitted.threshold_logit
    everyday = ~np.isin(sources, sources[labels == 1])
    if "witness" in has:
        fitted = replace(
            fitted, witness_threshold=_witness_threshold(log_odds["witness"][~everyday], flags[~everyday])
        )
    everyday = everyday if everyday.any() else labels == 0
    pool = [passage.text for passage, chosen in zip(passages, everyday, strict=True) if chosen]
    penalty = long_texts.length_penalty(parts, fitted, pool, float(flags[everyday].mean()))
    # Refitting a finished bundle keeps its rule for whole texts, which reads the other scales' results.
    scales |= {name: before.scales[name] for name in before.scales.keys() & {"whole"}}
    return replace(fitted, length_penalty=penalty, paraphrase=_paraphrase(topics, sources, before))


def _passages(
    parts: Parts, corpora: Mapping[str, Sequence[Example]]
) -> tuple[list[Passage], np.ndarray, np.ndarray]:
    """The labelled texts that fit one passage, with their labels and their corpora's names."""
    bundle, rows = parts.bundle, []
    for name, examples in corpora.items():
        for item in (item for item in examples if item.label is not None):
            text, context = (bundle.normalised(each).text for each in (item.text, item.context))
            if 0 < len(text) <= bundle.calibration.window:
                passage = Passage(readings.clipped(parts, text), context=context * bundle.reads_context)
                rows.append((passage, item.label, name))
    if {label for _, label, _ in rows} != {0, 1}:
        raise InputError("calibration needs development texts of both classes")
    return [row[0] for row in rows], np.array([row[1] for row in rows]), np.array([row[2] for row in rows])


def _read(
    scorer: Scorer, steps: Sequence[Step], passages: Sequence[Passage]
) -> tuple[dict[str, list[Estimate]], np.ndarray]:
    """Run every step and every other model on every passage. Returns the steps' answers, and the topics."""
    parts, topics, cheapest = scorer.parts, [], corrections.embedding_part(scorer)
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
        topics += [parts.encoder_of(cheapest).topic(item) for item in scorer.encode(batch, 1, cheapest)]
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
