"""Apply corrections: a learned text gets its label, and its close paraphrases follow."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from sarcasm_runtime.bundle.calibration import sigmoid
from sarcasm_runtime.bundle.settings import companion
from sarcasm_runtime.judging.case import Case, Passage
from sarcasm_runtime.judging.reading import read
from sarcasm_runtime.judging.signals import Scorer
from sarcasm_runtime.judging.strategies.strategy import Strategy
from sarcasm_runtime.memory.memory import Embedder, Memory
from sarcasm_runtime.text.own_words import OwnWords
from sarcasm_runtime.verdict import Label, Signal, Stage, Verdict

if TYPE_CHECKING:
    import numpy as np


def embedder(scorer: Scorer, verbatim: bool) -> Embedder:
    parts, part = scorer.parts, embedding_part(scorer)
    parts.require([topic := companion(part, "topic")], "a memory")
    digests = parts.bundle.checksums[f"{part}.weights"] + parts.bundle.checksums[f"{topic}.npz"]
    # A text's own words have another vector than the whole of it, which is what older files hold.
    digests += "" if verbatim else "own words"
    model = hashlib.sha256(digests.encode()).hexdigest()[:16]
    return Embedder(model, parts.encoder_of(part).topic_width, partial(_embed, scorer, verbatim))


def embedding_part(scorer: Scorer) -> str:
    """The encoder that gives the vectors: the cheapest, whatever the strategy, so that all share a file."""
    return "small" if "small" in scorer.parts.bundle.parts else "encoder"


def recall(memory: Memory, own: OwnWords) -> Verdict | None:
    """A text is stored as it was given. A message whose own words were learned is recalled too."""
    sarcastic = memory.label(own.source)
    if sarcastic is None and own.passes:
        sarcastic = memory.label(own.text)
    if sarcastic is None:
        return None
    label, score = (Label.SARCASTIC, 1.0) if sarcastic else (Label.SINCERE, 0.0)
    return Verdict(label, score, Stage.MEMORY, signals=(Signal("memory", score, {"similarity": 1.0}),))


def follow(memory: Memory, strategy: Strategy, cases: Sequence[Case], verbatim: bool) -> None:
    """Give a verdict to each case that paraphrases a correction."""
    if not (cases and memory.has_vectors()):
        return
    scorer, calibration = strategy.scorer, strategy.scorer.calibration
    vectors = _vectors(scorer, [case.passages for case in cases], keep=True)
    for case, vector in zip(cases, vectors, strict=True):
        if not (found := memory.nearest(vector, calibration.paraphrase)):
            continue
        learned = read(scorer.parts, found.text, verbatim).normalised.text
        theirs = _highest(strategy, scorer.split(learned)) - calibration.penalty(len(learned))
        if found.sarcastic:
            shift = max(0, calibration.threshold_logit + calibration.reach - theirs)
        else:
            shift = min(0, calibration.threshold_logit - calibration.reach - theirs)
        log_odds = _highest(strategy, case.passages) - case.penalty + shift
        signal = Signal("memory", sigmoid(log_odds), {"similarity": found.similarity})
        verdict = scorer.verdict(log_odds, Stage.MEMORY, [signal])
        if verdict.is_sarcastic == found.sarcastic:
            case.verdict = verdict


def _highest(strategy: Strategy, passages: Sequence[Passage]) -> float:
    """At full depth. Copies take the signals, and share the encoder's passes with the originals."""
    copies = [Passage(passage.text, context=passage.context, passes=passage.passes) for passage in passages]
    return max(max(strategy.deepest(batch)) for batch in strategy.scorer.batches(copies))


def _embed(scorer: Scorer, verbatim: bool, sources: Sequence[str]) -> np.ndarray:
    texts = [scorer.split(read(scorer.parts, source, verbatim).normalised.text) for source in sources]
    return _vectors(scorer, texts, keep=False)


def _vectors(scorer: Scorer, texts: Sequence[Sequence[Passage]], keep: bool) -> np.ndarray:
    """Each text's mean topic. With `keep`, a text that fits one batch keeps its passes, to be continued."""
    import numpy as np

    part, size = embedding_part(scorer), scorer.batch_size
    encoder = scorer.parts.encoder_of(part)
    sums = np.zeros((len(texts), encoder.topic_width), np.float32)
    owned = [(row, passage) for row, passages in enumerate(texts) for passage in passages]
    for start in range(0, len(owned), size):
        batch = owned[start : start + size]
        for (row, passage), item in zip(batch, scorer.encode([p for _, p in batch], 1, part), strict=True):
            sums[row] += encoder.topic(item)
            if not keep or len(texts[row]) > size:
                passage.passes = {}
    return sums / (np.sqrt((sums * sums).sum(1, keepdims=True)) + np.float32(1e-12))
