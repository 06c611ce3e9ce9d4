"""The report's texts, as the JSON that `report.js` shows."""

import json
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from sarcasm_edge import highlights, progress
from sarcasm_edge.files.table import Row, as_text
from sarcasm_edge.judged import Judged
from sarcasm_edge.page import showable
from sarcasm_edge.summary import Outcome, Summary, outcome
from sarcasm_runtime.verdict import Stage, Verdict

EXPLAINED = 300  # explaining a text costs some twenty verdicts
SHOWN_TAGS = ("POS", "NEG", "OBJ")
_MOST_CHARACTERS = 40_000_000  # of listed rows, past which only flags and near misses are added
_WORTH_READING = (Outcome.FLAGGED, Outcome.NEAR_MISS)


class _Entry(NamedTuple):
    row: Row
    outcome: Outcome
    score: float | None
    note: str
    added: dict[str, Any]


class Listing:
    def __init__(self, summary: Summary, results: Iterable[Judged]) -> None:
        self.left_out = 0
        self._summary = summary
        self._entries: list[_Entry] = []
        size = 0
        for row, verdict, added in results:
            found = outcome(verdict, summary.threshold)
            if found not in _WORTH_READING and size > _MOST_CHARACTERS:
                self.left_out += 1
                continue
            size += 40 + sum(len(as_text(value)) + 3 for value in (row.cells or {"": row.text}).values())
            score = None if verdict.stage is Stage.NONE else verdict.score
            self._entries.append(_Entry(row, found, score, highlights.why(verdict), added))
        order = list(Outcome)
        self._entries.sort(key=lambda entry: (order.index(entry.outcome), -(entry.score or 0)))

    def flagged(self, most: int) -> list[str]:
        return [entry.row.text for entry in self._entries[:most] if entry.outcome is Outcome.FLAGGED]

    def to_json(self, explain: Callable[[Row], Verdict]) -> str:
        """Safe inside a script element."""
        chosen = [entry.row for entry in self._entries[:EXPLAINED] if entry.outcome in _WORTH_READING]
        explained = progress.shown(chosen, "Explaining", lambda done: done / len(chosen)) if chosen else ()
        verdicts = dict(enumerate(map(explain, explained)))
        columns = self._columns()
        groups = [rate.name for rate in self._summary.rates()[0]]
        numbers = {name: number for number, name in enumerate(groups)}
        rows = [
            [
                row.number,
                found,
                score and round(score, 4),
                numbers.get(self._summary.group_of(row), -1),
                *_explained(row.text, note, verdicts.get(rank)),
                *(f"{value:+.2f}" if isinstance(value, float) else value or "" for value in added.values()),
                *(showable(as_text((row.cells or {}).get(name))) for name in columns),
            ]
            for rank, (row, found, score, note, added) in enumerate(self._entries)
        ]
        headings = [name.capitalize() for entry in self._entries[:1] for name in entry.added] + columns
        data = {"columns": list(map(showable, headings)), "groups": list(map(showable, groups)), "rows": rows}
        return json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")

    def _columns(self) -> list[str]:
        """The input's own, but for the one that holds the text. The grouping column comes first."""
        adds: dict[str, bool] = dict.fromkeys(filter(None, [self._summary.group_by]), True)
        for row, *_ in self._entries:
            for name, value in (row.cells or {}).items():
                adds[name] = adds.get(name) or as_text(value) != row.text
        return [name for name, differs in adds.items() if differs]


def _explained(text: str, note: str, verdict: Verdict | None) -> list[Any]:
    """The text, whole or as pieces with their classes, and the note that goes under it."""
    if not verdict:
        return [showable(text), showable(note)]
    pieces = [
        [showable(piece.text), "skipped" if piece.skipped else f"{piece.tag} {'cue' * piece.cue}".strip()]
        for piece in highlights.pieces(text, verdict, for_sarcasm=True, kinds=SHOWN_TAGS)
    ]
    return [pieces, showable(highlights.why(verdict))]
