"""Golden verdicts of the shipped bundle. After changing it, run `python tests/goldens.py`."""

import json
from pathlib import Path

from sarcasm_edge import Detector
from sarcasm_export.corpora import written
from sarcasm_runtime.judging.strategies import STRATEGIES

PATH = Path(__file__).parent / "fixtures" / "goldens.json"
STANDALONE = [name for name in STRATEGIES if name != "fusion"]  # these need no reasoner


def branch(verdict):
    """The label, and the route by which it was reached."""
    route = [f"{signal.name}{signal.details.get('layers', '')}" for signal in verdict.signals]
    return " ".join([verdict.reason or verdict.label, verdict.stage, *route])


def is_steady(detector, score, text, name):
    """Tags can flip far from any threshold, so small edits stand in for that rounding."""
    edited = detector.classify_many([text[:-1], f"{text}.", f"so {text}"])
    return all(branch(verdict) == name and abs(verdict.score - score) < 0.04 for verdict in edited)


def collect():
    texts = ["", "Dónde está mi pedido, por favor", "That went well /s"]
    texts += [x.text for x in written.sincere(written.FOLDER / "sincere") if x.split == "dev"]
    texts += [x.text for x in written.triples(written.FOLDER / "triples") if x.split == "dev"]
    for strategy in STANDALONE:
        branches, detector = {}, Detector(strategy=strategy)
        for text, verdict in zip(texts, detector.classify_many(texts), strict=True):
            branches.setdefault(branch(verdict), []).append((verdict.score, text))
        for name, found in branches.items():
            # The middle of a branch, so that another CPU's rounding cannot tip it into the next.
            middle = sorted(found)[len(found) // 2 :]
            score, text = next((each for each in middle if is_steady(detector, *each, name)), middle[0])
            yield {"strategy": strategy, "text": text, "branch": name, "score": round(score, 4)}


if __name__ == "__main__":
    lines = ",\n".join(json.dumps(golden, ensure_ascii=False) for golden in collect())
    PATH.write_text(f"[\n{lines}\n]\n", encoding="utf-8")
