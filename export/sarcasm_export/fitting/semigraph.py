"""Fit the semigraph's weights: w = pol · idf, with a lexicon's strength as the prior on pol."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge

from sarcasm_export.fitting.lexicons import Lexicons
from sarcasm_runtime.symbolic.pos import PosTagger
from sarcasm_runtime.symbolic.semigraph import KINDS, PLAIN_WORD, rows
from sarcasm_runtime.text.words import words

_TONE = 0.2  # the least polarity that colours a word's tag
_HYPERBOLE = 0.4
_INTERJECTIONS = set(
    """oh ah aw ha haha hahaha hey hm hmm huh lol lmao oops ooh ugh um uh wow woo whoa yay yeah yep yup
    gee gosh geez jeez duh meh bravo hooray hurray omg sure well right okay ok thanks""".split()
)
_EXTREMES = set(
    """absolutely totally completely utterly literally definitely obviously clearly exactly truly
    always never ever forever everyone everything nobody nothing whole entire only just so such
    really very most least""".split()
)
Solver = Callable[[sparse.csr_matrix], np.ndarray]


class Features:
    """The seven types of feature, and plain words if wanted, in the notation that the runtime matches."""

    def __init__(self, tagger: PosTagger, lexicons: Lexicons, plain_words: bool = False) -> None:
        self._plain_words = plain_words
        self._tagger = tagger
        self._polarity = lexicons.polarity
        self._tones = {
            word: "+" if value > 0 else "-"
            for word, value in lexicons.polarity.items()
            if abs(value) >= _TONE and " " not in word
        }
        strong = {word for word, value in lexicons.polarity.items() if abs(value) >= _HYPERBOLE}
        self._hyperbole = strong | lexicons.intensifiers | _EXTREMES

    def __call__(self, text: str) -> Iterator[str]:
        """Each instance as "kind pattern"."""
        tokens = words(text)
        marked, tags = rows(tokens, self._tagger, self._tones)
        for row, family in ((marked, "word"), (tags, "pos")):
            for size, name in ((2, "bigram"), (3, "trigram")):
                for start in range(len(row) - size + 1):
                    yield f"{family}_{name} {' '.join(row[start : start + size])}"
        for word, tag in zip(tokens, tags[1:], strict=False):
            if word in _INTERJECTIONS or tag.startswith("INTJ"):
                yield f"interjection {word}"
            elif not word[-1].isalnum():
                yield f"punctuation {word}"
            elif word in self._hyperbole:
                yield f"hyperbole {word}"
            elif self._plain_words:
                yield f"{PLAIN_WORD} {word}"

    def strength(self, feature: str) -> float:
        return max(abs(self._polarity.get(word, 0.0)) for word in feature.split()[1:])

    def table(self, texts: Sequence[str]) -> tuple[sparse.csr_matrix, np.ndarray, np.ndarray]:
        """Counts of each feature in each text, the features' names, and their idf."""
        counter = CountVectorizer(analyzer=self, min_df=2, dtype=np.float32)
        counts, names = counter.fit_transform(texts), counter.get_feature_names_out()
        # The automaton knows a word by its spelling alone, so each pattern may have one kind only.
        patterns = [name.partition(" ")[2] for name in names]
        unique = np.sort(np.unique(patterns, return_index=True)[1])
        counts = counts[:, unique]
        return counts, names[unique], np.log((1 + len(texts)) / counts.getnnz(axis=0))

    def stored(self, names: Sequence[str], weights: np.ndarray) -> dict[str, Any]:
        by_kind: dict[str, dict[str, float]] = {kind: {} for kind in KINDS}
        for name, weight in zip(names, weights.tolist(), strict=True):
            kind, _, pattern = name.partition(" ")
            if round(weight, 4):
                by_kind.setdefault(kind, {})[pattern] = round(weight, 4)
        tones = {sign: " ".join(w for w, tone in self._tones.items() if tone == sign) for sign in "+-"}
        return {"tones": tones, "weights": by_kind}


def distil(features: Features, texts: Sequence[str], logits: np.ndarray, size: int) -> dict[str, Any]:
    """Regress on the encoder's logits, which say more than its verdicts do."""

    def solve(table: sparse.csr_matrix) -> np.ndarray:
        # The intercept is dropped, since the calibration has its own. Without one, length would stand in.
        return Ridge(alpha=25, tol=1e-3).fit(table, logits).coef_

    return _fit(features, texts, solve, size)


def from_labels(
    features: Features, texts: Sequence[str], labels: np.ndarray, weights: np.ndarray, size: int
) -> dict[str, Any]:
    def solve(table: sparse.csr_matrix) -> np.ndarray:
        model = LogisticRegression(C=0.1, solver="liblinear", random_state=0)
        return model.fit(table, labels, weights / weights.mean()).coef_[0]

    return _fit(features, texts, solve, size)


def _fit(features: Features, texts: Sequence[str], solve: Solver, size: int) -> dict[str, Any]:
    counts, names, idf = features.table(texts)
    # A larger scale is a weaker penalty: rare features and strong words may take larger weights.
    scale = idf / idf.mean() * (1 + np.array([features.strength(name) for name in names]))
    table = (counts @ sparse.diags(scale)).tocsr()
    usefulness = np.abs(solve(table) * scale) * np.sqrt(counts.getnnz(axis=0))
    kept = np.sort(np.argsort(-usefulness)[:size])
    return features.stored(list(names[kept]), solve(table[:, kept]) * scale[kept])
