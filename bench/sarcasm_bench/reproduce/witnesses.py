"""Two witnesses: on snarks, the published pair and ours; on the test sets, the strategy."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sarcasm_bench import accuracy, statistics
from sarcasm_bench.reproduce import probe
from sarcasm_bench.reproduce.settings import Settings
from sarcasm_edge import Verdict
from sarcasm_export.corpora.catalogue import Library
from sarcasm_export.neural import hidden_states
from sarcasm_export.workspace import Workspace
from sarcasm_runtime.judging.engine import Engine

POOLED = ("written", "tweeteval", "isarcasm", "sarcasm-v2", "figlang-reddit", "figlang-twitter")
_PROMPT = "Which statement is sarcastic?\n(A) {}\n(B) {}\nAnswer: ("


def run(settings: Settings) -> dict[str, Any]:
    library = settings.library
    engine = Engine(settings.parts(), "witnesses")
    examples = library.load("snarks", "test")
    pairs = [(examples[a].text, examples[b].text) for a, b in accuracy.pairs(examples)]
    verdicts = [engine.classify(pair) for pair in pairs]

    def leads(signal: str | None) -> np.ndarray:
        """How far a witness puts each pair's sarcastic text ahead. Zero is silence."""
        return np.array([_opinion(a, signal) - _opinion(b, signal) for a, b in verdicts])

    name = settings.model or "HuggingFaceTB/SmolLM2-1.7B-Instruct"
    prompts = [_PROMPT.format(*order) for pair in pairs for order in (pair, pair[::-1])]
    states = Workspace(settings.work).array(
        "snarks", (name, prompts), lambda: hidden_states.last_token(name, prompts, settings.work)
    )
    probed, layers = probe.cross_validate(states.reshape(len(pairs), 2, *states.shape[1:]))
    return {
        "snarks": [
            _summary("probe, polarity span", probed, leads("polarity_span")),
            _summary("encoder, symbolic witness", leads(None), leads("symbolic_witness")),
            _summary("probe, symbolic witness", probed, leads("symbolic_witness")),
        ],
        "Probe": [{"model": name, "layers chosen": layers}],
        "The witnesses strategy on the pooled test sets": [_pooled(engine, library)],
    }


def _opinion(verdict: Verdict, name: str | None) -> float:
    if name is None:
        return verdict.score
    found = [signal.details.get("span", signal.score) for signal in verdict.signals if signal.name == name]
    return float(found[0]) if found else 0.0


def _summary(name: str, neural: np.ndarray, symbolic: np.ndarray) -> dict[str, Any]:
    speaks = symbolic != 0
    first, second = neural[speaks] > 0, symbolic[speaks] > 0
    cells: Sequence[np.ndarray] = first & second, first & ~second, ~first & second, ~first & ~second
    both, neural_only, symbolic_only, neither = (int(cell.sum()) for cell in cells)
    return {
        "pair": name,
        "neural": statistics.wilson((neural > 0).sum(), len(neural)),
        "silent": float(1 - speaks.mean()),
        "symbolic": statistics.wilson(second.sum(), len(second)),
        "both/neural/symbolic/neither": f"{both}/{neural_only}/{symbolic_only}/{neither}",
        "φ": statistics.phi(first, second),
        "coverage": (both + neither) / len(neural),
        "when agreed": statistics.wilson(both, both + neither),
    }


def _pooled(engine: Engine, library: Library) -> dict[str, Any]:
    examples = [item for name in POOLED for item in library.load(name, "test")]
    found = accuracy.Run(engine.classify([item.text for item in examples]), np.zeros(0))
    # A verdict keeps the encoder's score even when it abstains.
    right = (found.scores >= engine.threshold) == accuracy.labels_of(examples)
    odds = np.log(np.clip(found.scores, 1e-9, 1) / np.clip(1 - found.scores, 1e-9, 1))
    surest = np.argsort(-np.abs(odds - engine.calibration.threshold_logit))[: found.answered.sum()]
    return {
        "texts": len(examples),
        "encoder on all": statistics.wilson(right.sum(), len(right)),
        "coverage": float(found.answered.mean()),
        "when answered": statistics.wilson(right[found.answered].sum(), found.answered.sum()),
        "confidence cut at that coverage": statistics.wilson(right[surest].sum(), len(surest)),
    }
