"""Structure tagging: the end-to-end classifier, the tags alone, and the hybrid of the two."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from sarcasm_bench import accuracy, statistics
from sarcasm_bench.reproduce.settings import Settings
from sarcasm_edge import InputError, Stage
from sarcasm_export.corpora import spans
from sarcasm_export.fitting.structure import vectoriser
from sarcasm_runtime.judging.engine import Engine

# For each language, the corpus with model-labelled tags comes first.
CORPORA = {"en": ("written", "tweeteval", "isarcasm"), "ja": ("written-japanese", "ja-sarcasm")}


def run(settings: Settings) -> dict[str, Any]:
    library, parts = settings.library, settings.parts()
    if not (corpora := CORPORA.get(parts.bundle.language)):
        raise InputError(f"there are tagged texts in {' and '.join(CORPORA)}, not in {parts.bundle.language}")
    engines = [Engine(parts, name, threshold=0.5) for name in ("neural", "structure")]
    rows: list[dict[str, Any]] = [
        {"corpus": "published", "end to end": 0.739, "hybrid": 0.783, "McNemar p": 0.267}
    ]
    predicted: list[tuple[list[str], int]] = []
    for name in corpora:
        examples = library.load(name, "test")
        labels = accuracy.labels_of(examples)
        whole, hybrid = (accuracy.classify(engine, examples) for engine in engines)
        tagged = np.array([verdict.stage is Stage.STRUCTURE for verdict in hybrid.verdicts])
        # With no tags and no fallback, the answer is "sincere".
        flags = {"end to end": whole.flags, "tags only": hybrid.flags & tagged, "hybrid": hybrid.flags}
        scores = {
            key: accuracy.shown(statistics.with_intervals(labels, found * 1.0, found)["macro_f1"])
            for key, found in flags.items()
        }
        test = statistics.mcnemar(whole.flags == labels, hybrid.flags == labels)
        rows.append(
            {"corpus": name, **scores, "McNemar p": test["p"], "texts": len(labels), "tagged": tagged.mean()}
        )
        predicted += [(hybrid.verdicts[i].signals[0].details["tags"], labels[i]) for i in tagged.nonzero()[0]]

    truth = {item.text: item.label for item in library.load(corpora[0], "train")}
    marked = [item for item in spans.load(library, corpora[0], "train") if item.text in truth]
    gold = [([span.tag for span in sorted(item.spans)], truth[item.text] or 0) for item in marked]
    compared = parts.bundle.json("structure.json")["comparison"]
    return {
        "Macro-F1 at 0.5": rows,
        "Most predictive tag n-grams": [_ranked("model-labelled", gold), _ranked("predicted", predicted)],
        "Stage 2 candidates": [{"classifier": name, "weighted F1": f1} for name, f1 in compared.items()],
    }


def _ranked(kind: str, examples: Sequence[tuple[list[str], int]]) -> dict[str, Any]:
    grams = vectoriser()
    table = grams.fit_transform([tags for tags, _ in examples])
    weights = LogisticRegression(class_weight="balanced").fit(table, [y for _, y in examples]).coef_[0]
    order = list(grams.get_feature_names_out()[np.argsort(-weights)])
    ranks = {f"rank of {g}": order.index(g) + 1 if g in order else None for g in ("NEG→POS", "POS→NEG")}
    return {"tags": kind, "first five": "  ".join(order[:5]), **ranks, "of": len(order)}
