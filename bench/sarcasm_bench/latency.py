"""Time our strategies and their peers, each in its own process, on the same texts and threads."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sarcasm_bench import statistics
from sarcasm_bench.contenders import BARE, INT8, PIPELINE
from sarcasm_bench.workloads import Workload
from sarcasm_export.progress import say
from sarcasm_runtime.errors import SarcasmError

PEERS = (BARE, INT8, PIPELINE)
_BEYOND = 5  # a percentile is given only if at least this many timings lie beyond it
_LEAST_OF_A_CLASS = 30  # texts, for an AUROC
_PEER_NAMES = {PIPELINE: "the transformers pipeline", INT8: "the same model in int8"}


def run(task: str, name: str, settings: Mapping[str, Any], **job: Any) -> dict[str, Any]:
    request = json.dumps({"task": task, "name": name, "settings": settings, "spawned": time.time(), **job})
    command = [sys.executable, "-P", "-m", "sarcasm_bench.worker"]
    done = subprocess.run(command, input=request, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        cause = (done.stderr.strip().splitlines() or [f"exit status {done.returncode}"])[-1]
        raise SarcasmError(f"timing {name} failed: {cause}")
    return dict(json.loads(done.stdout.splitlines()[-1]))


def measure(
    names: Sequence[str],
    settings: dict[str, Any],
    workloads: Mapping[str, Workload],
    rounds: int,
    scored: Sequence[str],
) -> dict[str, Any]:
    """Each round takes its own share of the texts through every contender in turn."""
    rounds = min(rounds, *map(len, workloads.values()))
    raw: dict[str, list[dict[str, Any]]] = {name: [] for name in names}
    with tempfile.TemporaryDirectory() as folder:
        settings = {**settings, "int8_folder": folder}
        if INT8 in names:
            say("exporting the int8 peer")
            run("export_int8", INT8, settings)
        for number in range(rounds):
            share = {kind: [text for text, _ in rows[number::rounds]] for kind, rows in workloads.items()}
            for name in names:
                say(f"round {number + 1} of {rounds}: {name}")
                result = run("timing", name, settings, workloads=share)
                result["cold"] = run("cold", name, settings, text=next(iter(share.values()))[0])["seconds"]
                raw[name].append(result)
    labels = {
        kind: [label for number in range(rounds) for _, label in rows[number::rounds]]
        for kind, rows in workloads.items()
    }
    ratios = [
        [{"strategy": name, **_ratios(raw[name], peer, raw[peer])} for peer in _PEER_NAMES if peer in raw]
        for name in names
        if name not in PEERS
    ]
    return {
        "contenders": {name: _summary(raw[name], labels, name in scored) for name in names},
        "ratios": ratios[0],
        "other_ratios": [entry for found in ratios[1:] for entry in found],
    }


def _times(milliseconds: np.ndarray) -> dict[str, float | None]:
    quantiles = {
        f"p{q}_ms": float(np.percentile(milliseconds, q))
        if len(milliseconds) * (100 - q) >= 100 * _BEYOND
        else None
        for q in (50, 95, 99)
    }
    return {"mean_ms": float(milliseconds.mean()), **quantiles}


def _summary(
    results: list[dict[str, Any]], labels: Mapping[str, list[int | None]], scored: bool
) -> dict[str, Any]:
    workloads = {}
    for kind, known in labels.items():
        parts = [result["workloads"][kind] for result in results]
        times, scores, flags, stages = map(
            np.array, zip(*(row for part in parts for row in part["rows"]), strict=True)
        )
        has_label = np.array([label is not None for label in known])
        truth = np.array([bool(label) for label in known])
        accuracy = (
            statistics.figures(truth[has_label], scores[has_label], flags[has_label])
            if scored and has_label.any()
            else {}
        )
        supported = min(known.count(0), known.count(1)) >= _LEAST_OF_A_CLASS
        workloads[kind] = {
            "texts": len(times),
            **_times(times),
            "texts_per_second": len(times) / sum(part["batch_seconds"] for part in parts),
            "auroc": accuracy.get("auroc") if supported else None,
            "false_alarms": accuracy.get("false_alarms"),
            "stages": {
                stage: {"share": float((stages == stage).mean()), **_times(times[stages == stage])}
                for stage in sorted(set(stages.tolist()) - {""})
            },
        }
    return {
        "provider": results[0]["provider"],
        "cold_start_s": float(np.median([result["cold"] for result in results])),
        "peak_mb": max((result["peak_mb"] for result in results if result["peak_mb"]), default=None),
        "workloads": workloads,
    }


def _ratios(ours: list[dict[str, Any]], peer: str, theirs: list[dict[str, Any]]) -> dict[str, Any]:
    """How many times faster a strategy is: over all rounds, and in the worst and best."""

    def costs(result: dict[str, Any]) -> dict[str, float]:
        found = {"cold start": result["cold"]}
        for kind, part in result["workloads"].items():
            found[f"latency, {kind}"] = sum(row[0] for row in part["rows"])
            found[f"throughput, {kind}"] = part["batch_seconds"]
        return found

    mine, others = (np.array([list(costs(r).values()) for r in side]) for side in (ours, theirs))
    each, overall = others / mine, others.sum(0) / mine.sum(0)
    columns = zip(costs(ours[0]), overall.tolist(), each.min(0).tolist(), each.max(0).tolist(), strict=True)
    return {
        "peer": peer,
        "measures": {name: {"ratio": r, "low": a, "high": b} for name, r, a, b in columns},
    }


def conclusion(report: Mapping[str, Any]) -> str:
    """One sentence on the first strategy and the first workload."""
    name, result = next(iter(report["contenders"].items()))
    kind, figures = next(iter(result["workloads"].items()))
    faster = " and ".join(
        f"{entry['measures'][f'latency, {kind}']['ratio']:.1f} times as fast as {_PEER_NAMES[entry['peer']]}"
        for entry in report["ratios"]
    )
    texts = "your texts" if kind == "yours" else f"{kind} text"
    return f"On {texts}, {name} takes {figures['mean_ms']:.2f} ms on average{faster and ': '}{faster}."


def tables(report: Mapping[str, Any], earlier: Mapping[str, Any] | None) -> dict[str, list[dict[str, Any]]]:
    found: dict[str, list[dict[str, Any]]] = {
        "Start-up": [],
        "Latency": [],
        "Stages": [],
        "Times faster": [],
    }
    for name, result in report["contenders"].items():
        found["Start-up"].append({"": name, **{k: v for k, v in result.items() if k != "workloads"}})
        for kind, figures in result["workloads"].items():
            row = {"": name, "text": kind, **{k: v for k, v in figures.items() if k != "stages"}}
            if earlier:
                old = earlier["contenders"].get(name, {}).get("workloads", {}).get(kind)
                row["mean_change"] = old and f"{figures['mean_ms'] / old['mean_ms'] - 1:+.0%}"
            found["Latency"].append(row)
            found["Stages"] += [
                {"": name, "text": kind, "decided by": s, **f} for s, f in figures["stages"].items()
            ]
    for entry in report["ratios"] + report["other_ratios"]:
        pair = {"": entry["strategy"], "than": entry["peer"]}
        found["Times faster"] += [{**pair, "in": name, **ratio} for name, ratio in entry["measures"].items()]
    found["Generation"] = report.get("generation", [])
    found["Soak"] = [{"": name, "value": value} for name, value in report.get("soak", {}).items()]
    return found
