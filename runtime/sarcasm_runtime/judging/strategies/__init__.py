"""The strategies by name. Each takes texts from their passages to their verdicts in its own way."""

from collections.abc import Container

from sarcasm_runtime.judging.strategies.cascade import Cascade, Quick, Symbolic
from sarcasm_runtime.judging.strategies.fusion import Fusion
from sarcasm_runtime.judging.strategies.strategy import Strategy
from sarcasm_runtime.judging.strategies.structure import Structure
from sarcasm_runtime.judging.strategies.witnesses import Witnesses

STRATEGIES: dict[str, type[Strategy]] = {
    "cascade": Cascade,
    "quick": Quick,
    "symbolic": Symbolic,
    "neural": Strategy,
    "structure": Structure,
    "fusion": Fusion,
    "witnesses": Witnesses,
}


def best_for(parts: Container[str]) -> str:
    """The default strategy, or the nearest to it that a bundle without a semigraph can run."""
    return "cascade" if "semigraph" in parts else "neural"
