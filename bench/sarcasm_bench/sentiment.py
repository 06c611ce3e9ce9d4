"""Our sentiment beside VADER's, against people's labels and stars."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from sarcasm_bench.statistics import wilson
from sarcasm_export.corpora import public
from sarcasm_export.corpora.catalogue import Library
from sarcasm_export.corpora.example import Example, Split, identity
from sarcasm_runtime.judging.engine import BATCH_TEXTS, Engine
from sarcasm_runtime.judging.sentiment import class_of, read

_UNSEEN = "amazon-reviews"
_VADER_CUT = 0.05  # its authors' own


def sentiment(engine: Engine, library: Library, split: Split) -> Iterator[dict[str, Any]]:
    """Accuracy over three classes, and how many negative sarcastic texts come out negative."""
    corpora = {"airline-tweets": library.load("airline-tweets", split), _UNSEEN: _starred(library, split)}
    for name, loaded in corpora.items():
        examples = [item for item in loaded if item.sentiment is not None]
        truth = np.sign([item.sentiment or 0 for item in examples])
        is_sarcastic = np.array([item.label == 1 for item in examples], bool)
        for method, classes in _methods(engine, examples).items():
            right = np.array(classes) == truth
            hidden = right[is_sarcastic & (truth < 0)]
            yield {
                "corpus": name,
                "method": method,
                "texts": len(right),
                "accuracy": wilson(right.sum(), len(right)),
                "sarcastic and negative": len(hidden),
                "found negative": wilson(hidden.sum(), len(hidden)),
            }


def _starred(library: Library, split: Split) -> list[Example]:
    """Three stars are neutral. The corpus itself leaves the stars out, so that no recipe trains on them."""
    examples, folder = library.load(_UNSEEN, split), library.data / library.corpora[_UNSEEN].folder
    stars = {identity(review.text): review.stars for review in public.reviews(folder)}
    return [replace(item, sentiment=(stars[identity(item.text)] - 3) / 2) for item in examples]


def _methods(engine: Engine, examples: Sequence[Example]) -> dict[str, list[int]]:
    """Each one's classes, as -1, 0 and 1."""
    texts, signs = [item.text for item in examples], {"negative": -1, "neutral": 0, "positive": 1}
    ours = [x for n in range(0, len(texts), BATCH_TEXTS) for x in read(engine, texts[n : n + BATCH_TEXTS])]
    analyser = SentimentIntensityAnalyzer()
    compounds = [analyser.polarity_scores(text)["compound"] for text in texts]
    return {
        "intended": [signs[class_of(each.intended)] for each in ours],
        "literal": [signs[class_of(each.literal)] for each in ours],
        "VADER": [(value >= _VADER_CUT) - (value <= -_VADER_CUT) for value in compounds],
    }
