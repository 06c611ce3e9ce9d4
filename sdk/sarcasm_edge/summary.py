"""What a run's verdicts add up to: counts, scores, and rates by group."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from sarcasm_edge import terminal
from sarcasm_edge.files.table import Row, as_text
from sarcasm_edge.judged import Judged
from sarcasm_runtime.bundle.calibration import logit
from sarcasm_runtime.verdict import Label, Stage, Verdict

BINS = 20
MOST_GROUPS = 30
_NEAR = 1.0  # log-odds under the threshold
_Z = 1.96


class Outcome(StrEnum):
    FLAGGED = "flagged"
    NEAR_MISS = "near miss"
    SINCERE = "sincere"
    UNSURE = "unsure"


def outcome(verdict: Verdict, threshold: float) -> Outcome:
    if verdict.label is not Label.SINCERE:
        return Outcome.FLAGGED if verdict.is_sarcastic else Outcome.UNSURE
    is_near = verdict.stage is not Stage.MEMORY and logit(verdict.score) >= logit(threshold) - _NEAR
    return Outcome.NEAR_MISS if is_near else Outcome.SINCERE


class Rate(NamedTuple):
    """The flagged share of the texts that were judged."""

    name: str
    flagged: int
    judged: int

    @property
    def share(self) -> float:
        return self.flagged / max(self.judged, 1)

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%. scipy has it, but is not in the base install."""
        count, square = self.judged, _Z * _Z
        centre = (self.flagged + square / 2) / (count + square)
        half = _Z * math.sqrt(count * self.share * (1 - self.share) + square / 4) / (count + square)
        return max(0.0, centre - half), min(1.0, centre + half)


@dataclass
class Summary:
    threshold: float
    group_by: str | None = None
    counts: Counter[Outcome] = field(default_factory=Counter)
    histogram: Counter[tuple[int, Outcome]] = field(default_factory=Counter)
    _groups: dict[str, Counter[Outcome]] = field(default_factory=lambda: defaultdict(Counter))

    def counting(self, results: Iterable[Judged]) -> Iterator[Judged]:
        for result in results:
            self._add(result.row, result.verdict)
            yield result

    def _add(self, row: Row, verdict: Verdict) -> None:
        found = outcome(verdict, self.threshold)
        self.counts[found] += 1
        if found is not Outcome.UNSURE:
            self.histogram[min(int(verdict.score * BINS), BINS - 1), found] += 1
        if self.group_by:
            self._groups[self.group_of(row)][found] += 1

    def group_of(self, row: Row) -> str:
        return (as_text((row.cells or {}).get(self.group_by)) or "(blank)") if self.group_by else ""

    @property
    def overall(self) -> Rate:
        return _rate("All", self.counts)

    def rates(self) -> tuple[list[Rate], Rate | None]:
        """The largest groups, the highest rate first, and the smaller ones pooled."""
        by_size = sorted(self._groups.items(), key=lambda group: -group[1].total())
        largest, rest = by_size[:MOST_GROUPS], by_size[MOST_GROUPS:]
        pooled = _rate(f"({len(rest):,} more)", sum((counts for _, counts in rest), Counter()))
        ranked = sorted((_rate(*group) for group in largest), key=lambda rate: (-rate.share, rate.name))
        return ranked, pooled if rest else None

    def table(self) -> str:
        ranked, pooled = self.rates()
        return terminal.table(
            [
                {
                    "group": rate.name[:60],
                    "judged": rate.judged,
                    "sarcastic": rate.flagged,
                    "rate": f"{rate.share:.1%}" if rate.judged else None,
                    "95% interval": "{:.1%} to {:.1%}".format(*rate.interval) if rate.judged else None,
                }
                for rate in filter(None, [*ranked, pooled, self.overall])
            ]
        )

    def line(self) -> str:
        total, rate = self.counts.total(), self.overall
        return (
            f"{total:,} {'text' if total == 1 else 'texts'}, {rate.flagged:,} sarcastic "
            f"({rate.share:.1%} of those judged), {rate.judged - rate.flagged:,} sincere, "
            f"{self.counts[Outcome.UNSURE]:,} unsure"
        )


def _rate(name: str, counts: Counter[Outcome]) -> Rate:
    return Rate(name, counts[Outcome.FLAGGED], counts.total() - counts[Outcome.UNSURE])
