"""One measurement in a fresh process: a JSON job on stdin, and its JSON result on stdout."""

import contextlib
import json
import sys
import time
from itertools import cycle, islice
from typing import Any

from sarcasm_bench import contenders, footprint


def cold(job: dict[str, Any]) -> dict[str, Any]:
    contender = contenders.start(job["name"], job["settings"])
    contender.one(contender.prepare(job["text"]))
    return {"seconds": time.time() - job["spawned"]}


def timing(job: dict[str, Any]) -> dict[str, Any]:
    contender = contenders.start(job["name"], job["settings"])
    contender.warmup()
    results = {}
    for kind, texts in job["workloads"].items():
        inputs = [contender.prepare(text) for text in texts]
        for item in inputs[: len(inputs) // 20 + 1]:
            contender.one(item)
        rows = []
        for item in inputs:
            began = time.perf_counter()
            score, flag, verdict = contender.one(item)
            rows.append((1000 * (time.perf_counter() - began), score, flag, _decider(verdict)))
        if job["name"] != contenders.PIPELINE:  # its first batch is no slower than the next
            contender.many(inputs[:64])
        began = time.perf_counter()
        contender.many(inputs)
        results[kind] = {"rows": rows, "batch_seconds": time.perf_counter() - began}
    return {"workloads": results, "peak_mb": footprint.peak(), "provider": contender.provider()}


def _decider(verdict: Any) -> str:
    if verdict is None:
        return ""
    depths = [signal.details["layers"] for signal in verdict.signals if signal.name == "head"]
    if verdict.stage != "neural":
        return str(verdict.stage)
    return f"neural, layer {depths[-1]}" if depths else "neural, small encoder"


def soak(job: dict[str, Any]) -> dict[str, Any]:
    """Memory over many calls and after a long text, CPU while idle, and time against size."""
    contender = contenders.start(job["name"], job["settings"])
    contender.warmup()
    # Distinct sentences, or the repeats in a long text would be judged once.
    texts = [f"{text} ({number})" for number, text in enumerate(islice(cycle(job["texts"]), 10_000))]

    def seconds(call: Any, argument: Any) -> float:
        began = time.perf_counter()
        call(argument)
        return time.perf_counter() - began

    found: dict[str, Any] = {}
    for number, text in enumerate(islice(cycle(job["texts"]), job["calls"]), 1):
        contender.one(text)
        if number in (job["calls"] // 10, job["calls"]):
            found[f"MB after {number:,} calls"] = footprint.current()
    long = "\n".join(texts)
    for size in (10_000, 100_000):
        found[f"seconds for {size:,} characters"] = seconds(contender.one, long[:size])
    found["MB after the long text"] = footprint.current()
    for size in (1_000, 10_000):
        found[f"seconds for {size:,} texts"] = seconds(contender.many, texts[:size])
    found["peak MB"] = footprint.peak()
    used = time.process_time()
    time.sleep(2)
    return found | {"CPU ms in 2 idle seconds": 1000 * (time.process_time() - used)}


def generate(job: dict[str, Any]) -> dict[str, Any]:
    from sarcasm_bench import generation

    side = generation.ours if job["name"] == "reasoner" else generation.theirs
    return {**side(job["settings"], job["text"]), "peak MB": footprint.peak()}


def export_int8(job: dict[str, Any]) -> dict[str, Any]:
    contenders.export_int8(job["settings"]["peer_model"], job["settings"]["int8_folder"])
    return {}


if __name__ == "__main__":
    request = json.load(sys.stdin)
    tasks = {task.__name__: task for task in (cold, timing, soak, generate, export_int8)}
    with contextlib.redirect_stdout(sys.stderr):
        answer = tasks[request["task"]](request)
    print(json.dumps(answer))
