"""Dual-signal fusion: the classifier, with the marker prior, and with the reasoner too."""

import json
import random
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from sarcasm_bench import accuracy, footprint, statistics
from sarcasm_bench.reproduce.settings import Settings
from sarcasm_edge import InputError
from sarcasm_export.progress import say
from sarcasm_export.workspace import Workspace
from sarcasm_runtime.bundle.calibration import logit
from sarcasm_runtime.bundle.manifest import Bundle
from sarcasm_runtime.judging.engine import Engine
from sarcasm_runtime.symbolic.markers import STRONG

CORPORA = ("tweeteval-tagged", "tweeteval", "isarcasm")
Record = dict[str, Any]


def run(settings: Settings) -> dict[str, Any]:
    if not settings.reasoner:
        raise InputError("fusion needs --reasoner; make one with `sarcasm-export reasoner MODEL`")
    samples = {}
    for name in CORPORA:
        examples = settings.library.load(name, "test")
        samples[name] = random.Random(0).sample(examples, min(settings.count, len(examples)))
    tables: dict[str, list[Record]] = {"Signals": [], "By marker": [], "By entropy": [], "Reasoner alone": []}
    with closing(settings.parts(settings.reasoner)) as parts:
        engine = Engine(parts, "fusion")
        versions = parts.bundle.model_version, Bundle.open(settings.reasoner).checksums
        assert parts.reasoner
        path = Workspace(settings.work).path("generations.jsonl", *versions, parts.reasoner.fusion)
        known = _records(engine, [item.text for sample in samples.values() for item in sample], path)
    threshold = engine.calibration.threshold_logit
    for name, sample in samples.items():
        found = _compare([known[item.text] for item in sample], accuracy.labels_of(sample), threshold)
        for title, rows in zip(tables, found, strict=True):
            tables[title] += [{"corpus": name, **row} for row in rows]
    asked = [record for record in known.values() if "reasoner" in record]
    cost = {
        "asked": f"{len(asked)} of {len(known)}",
        "failed": sum("push" not in record["reasoner"] for record in asked),
        "median seconds": float(np.median([record["seconds"] for record in asked] or [0])),
        "median tokens": float(np.median([record["reasoner"].get("tokens", 0) for record in asked] or [0])),
        "peak MB": max(record["peak"] or 0 for record in known.values()),
    }
    put = {
        name: [(known[x.text], x.label) for x in sample if "push" in known[x.text].get("reasoner", {})]
        for name, sample in samples.items()
        if name != CORPORA[0]  # its label hashtags would decide
    }
    put["both"] = [pair for pairs in put.values() for pair in pairs]
    gains = [{"corpus": name, **_gains(pairs)} for name, pairs in put.items()]
    return {**tables, "AUROC on the texts that it is asked about": gains, "Cost": [cost]}


def _gains(pairs: Sequence[tuple[Record, int | None]]) -> Record:
    """Of the other signals, and with each part of the reasoner's opinion. The interval is a paired one."""
    labels = np.array([label for _, label in pairs], bool)
    if labels.all() or not labels.any():
        return {"texts": len(pairs)}
    fused = np.array([logit(record["score"]) for record, _ in pairs])
    push, probed = (
        np.array([record["reasoner"].get(key, 0) for record, _ in pairs]) for key in ("push", "probe_push")
    )
    scores = {
        "without": fused - push,
        "with the written score": fused - probed,
        "with the probe": fused - push + probed,
        "with both": fused,
    }

    def auroc(name: str, counts: np.ndarray | None = None) -> np.ndarray:
        return np.asarray(statistics.measures(labels, expit(scores[name]), labels, counts)["auroc"])

    drawn = [auroc("with both", rows) - auroc("without", rows) for rows in statistics.resamples(len(labels))]
    low, high = np.quantile(np.concatenate(drawn), [0.025, 0.975])
    found = {name: float(auroc(name)[0]) for name in scores}
    gain = {"value": found["with both"] - found["without"], "low": low, "high": high}
    return {"texts": len(pairs), **found, "gain": accuracy.shown(gain)}


def _records(engine: Engine, texts: Sequence[str], path: Path) -> dict[str, Record]:
    """Each text's signals. They are appended to `path` one by one, so a run resumes."""
    known, reasoner = {}, engine.parts.reasoner
    assert reasoner
    lines = path.read_text(encoding="utf-8").split("\n")[:-1] if path.exists() else []
    for record in map(json.loads, lines):
        known[record["text"]] = record
    missing = [text for text in dict.fromkeys(texts) if text not in known]
    with path.open("a", encoding="utf-8") as file:
        file.truncate(sum(len(line) + 1 for line in lines))  # a line that an interruption cut short
        for number, text in enumerate(missing):
            if number % 25 == 0:
                say(f"{number} of {len(missing)} texts")
            reasoner.think.cache_clear()  # two texts can share a passage, and each is timed
            began = time.perf_counter()
            (verdict,) = engine.classify([text])
            known[text] = {
                "text": text,
                "seconds": time.perf_counter() - began,
                "peak": footprint.peak(),
                "score": verdict.score,
                **{signal.name: {"score": signal.score, **signal.details} for signal in verdict.signals},
            }
            file.write(json.dumps(known[text]) + "\n")
            file.flush()
    return {text: known[text] for text in texts}


def _compare(records: Sequence[Record], labels: np.ndarray, threshold: float) -> list[list[Record]]:
    fused = np.array([logit(record["score"]) for record in records])
    priors = np.array([logit(r["marker"]["score"]) if "marker" in r else 0 for r in records])
    pushes = np.array([record.get("reasoner", {}).get("push", 0) for record in records])
    flags = {
        "hashtag rule": np.array([STRONG.search(record["text"]) is not None for record in records]),
        "classifier": fused - pushes - priors >= threshold,
        "with the prior": fused - pushes >= threshold,
        "all three": fused >= threshold,
    }

    def scored(name: str, among: np.ndarray) -> Record:
        truth, guess = labels[among], flags[name][among]
        found = statistics.figures(truth, guess * 1.0, guess) if among.any() else {}
        return {
            "signals": name,
            "texts": int(among.sum()),
            "accuracy": float((truth == guess).mean()) if among.any() else None,
            **{key: found.get(key) for key in ("macro_f1", "f1", "recall")},
            "false positives": int((guess & ~truth).sum()),
        }

    everything, right = np.ones(len(labels), bool), flags["all three"] == labels
    signals = [
        scored(name, everything) | {"McNemar p": statistics.mcnemar(flags[name] == labels, right)["p"]}
        for name in flags
    ]
    fired = np.array(["marker" in record for record in records])
    by_marker = [
        {"marker": kind, **scored(name, among)}
        for kind, among in (("fired", fired), ("none", ~fired))
        for name in list(flags)[1:]
    ]
    opinions = {n: r["reasoner"] for n, r in enumerate(records) if "push" in r.get("reasoner", {})}
    by_entropy = [
        {
            "quartile": quartile,
            "texts": len(members),
            "mean H": float(np.mean([opinions[n]["H"] for n in members])),
            "reasoner": float(np.mean([(opinions[n]["score"] > 0.5) == labels[n] for n in members])),
            "all three": float(right[members].mean()),
        }
        for quartile, members in enumerate(
            np.array_split(sorted(opinions, key=lambda n: opinions[n]["H"]), 4), 1
        )
        if len(members)
    ]
    alone = []
    for name in ("before_compression", "after_compression") if opinions else ():
        scores = [opinion[name] for opinion in opinions.values()]
        found = statistics.figures(labels[list(opinions)], np.array(scores), np.array(scores) > 0.5)
        alone.append(
            {"score": name, "texts": len(scores), **{k: found.get(k) for k in ("accuracy", "auroc")}}
        )
    return [signals, by_marker, by_entropy, alone]
