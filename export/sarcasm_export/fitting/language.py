"""Fit the language gate: the bundle's training texts against written samples of other languages."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from sarcasm_export.corpora import written
from sarcasm_export.corpora.example import Split, hashed_split
from sarcasm_export.corpora.public import read_lines
from sarcasm_runtime.text.language import WORD_LIMIT, LanguageGate, grams, script
from sarcasm_runtime.text.normalise import normalise
from sarcasm_runtime.text.words import words

_REFUSED = 0.002  # the share of the bundle's own language that the gate may turn away
_FIRST_TEXTS = 5_000
_LEAST_LIMIT = WORD_LIMIT + 0.5  # one odd word is never enough
_MOST_LIMIT = 1.5 * WORD_LIMIT  # real corpora hold some foreign text, which would set the limit itself


def samples(split: Split) -> dict[str, list[str]]:
    """Written texts for each language code."""
    return {
        path.stem: [text for text in read_lines(path) if hashed_split(text, 0, 0.2) == split]
        for path in sorted((written.FOLDER / "languages").glob("*.txt"))
    }


def fit(texts: Sequence[str], language: str) -> dict[str, Any]:
    """Real corpora hold foreign texts. A gate fitted on too few to learn their words weeds them out."""
    texts = random.Random(0).sample(texts, len(texts))
    rough = LanguageGate(_fit(texts[:_FIRST_TEXTS], language))
    return _fit([text for text in texts if rough.foreignness(words(text)) < _LEAST_LIMIT], language)


def _fit(texts: Sequence[str], language: str) -> dict[str, Any]:
    unseen, seen = texts[: len(texts) // 10], texts[len(texts) // 10 :]
    letters = Counter(char for text in texts for char in text if char.isalpha())
    by_script: Counter[str] = Counter()
    for letter, count in letters.items():
        by_script[script(letter)] += count
    scripts = sorted(name for name, count in by_script.items() if count > 0.03 * letters.total())
    own = _counted(seen, scripts)
    others = [
        _counted(map(normalise, found), scripts)
        for code, found in samples("train").items()
        if code != language
    ]
    others = [counts for counts in others if counts.total() > 20]
    stored: dict[str, Any] = {"scripts": scripts, "words": {}, "grams": {}, "unknown": 0.0}
    if not others:
        return {**stored, "limit": _LEAST_LIMIT}
    stored |= _spelling(own, set().union(*others))
    spelling = LanguageGate({**stored, "limit": 0})
    totals, own_total = [counts.total() + 500 for counts in others], own.total()
    members = defaultdict(list)
    for word in sorted({word for word, count in own.items() if count > 1}.union(*others)):
        # The language in which the word is commonest speaks for it. One that no sample shows may
        # still be foreign, as rarely as its spelling suggests.
        guess = math.exp(spelling.foreignness([word])) / 100_000
        foreign = guess + max(counts[word] / total for counts, total in zip(others, totals, strict=True))
        odds = math.log(foreign * own_total / (own[word] + 0.5))
        members[str(round(2 * max(-WORD_LIMIT, min(WORD_LIMIT, odds))) / 2)].append(word)
    stored["words"] = {odds: " ".join(found) for odds, found in members.items()}
    gate = LanguageGate({**stored, "limit": 0})
    scores = [gate.foreignness(words(text)) for text in unseen]
    return {**stored, "limit": float(np.clip(np.quantile(scores, 1 - _REFUSED), _LEAST_LIMIT, _MOST_LIMIT))}


def _counted(texts: Any, scripts: list[str]) -> Counter[str]:
    counts = Counter(word for text in texts for word in words(text))
    return Counter({w: n for w, n in counts.items() if script(w[0]) in scripts and w != "http"})


def _spelling(own: Counter[str], foreign: set[str]) -> dict[str, Any]:
    foreign -= own.keys()
    if max(Counter(gram for word in (*own, *foreign) for gram in set(grams(word))).values()) < 2:
        return {}  # a script that is read one character at a time has no spelling to learn
    counter = CountVectorizer(analyzer=grams, min_df=2)
    table = counter.fit_transform([*own, *sorted(foreign)])
    model = LogisticRegression(C=0.5, class_weight="balanced", solver="liblinear", random_state=0)
    model.fit(table, [0] * len(own) + [1] * len(foreign))
    weights = zip(counter.get_feature_names_out(), model.coef_[0].round(2).tolist(), strict=True)
    # An unknown word is itself a little evidence, since the table holds most of the language.
    unknown = round(float(model.intercept_[0]) + 1, 2)
    return {
        "grams": {gram: weight for gram, weight in weights if abs(weight) > 0.05},
        "unknown": unknown,
    }
