"""Rows of an input with what a detector says of them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import tee
from typing import Any, NamedTuple

from sarcasm_edge.detector import Detector
from sarcasm_edge.files import Row
from sarcasm_edge.files.table import as_text
from sarcasm_runtime.judging.sentiment import class_of
from sarcasm_runtime.verdict import Verdict

SENTIMENT_COLUMNS = ("literal", "intended", "sentiment")


class Judged(NamedTuple):
    row: Row
    verdict: Verdict
    added: dict[str, Any]  # further columns that were asked for


def in_context(
    detector: Detector, rows: Iterable[Row], turns: tuple[str, ...], column: str | None
) -> Iterator[Row]:
    """Each row after the same turns, or after those in its own cell, which in JSON may be a list."""

    def turns_of(row: Row) -> tuple[str, ...]:
        if column is None:
            return turns
        cell = (row.cells or {}).get(column)
        return tuple(map(as_text, cell if isinstance(cell, list) else [cell]))

    detector.classify(
        "", context=column or turns
    )  # what cannot read context fails before anything is written
    return (replace(row, context=turns_of(row)) for row in rows)


def classified(detector: Detector, rows: Iterable[Row], one_by_one: bool = False) -> Iterator[Judged]:
    if one_by_one:  # the writer may be waiting for each answer before it sends the next line
        return (Judged(row, detector.classify(row.text, context=row.context), {}) for row in rows)
    texts, contexts, behind = tee(rows, 3)
    verdicts = detector.classify_many((row.text for row in texts), contexts=(row.context for row in contexts))
    return (Judged(next(behind), verdict, {}) for verdict in verdicts)


def with_sentiment(detector: Detector, rows: Iterable[Row]) -> Iterator[Judged]:
    def judge(row: Row) -> Judged:
        found = detector.sentiment(row.text, context=row.context)
        values: list[Any] = [found.literal, found.intended, class_of(found.intended)]
        if found.verdict.reason and not (found.literal or found.intended):
            values = [None] * len(values)  # a text that was not read is not a neutral one
        return Judged(row, found.verdict, dict(zip(SENTIMENT_COLUMNS, values, strict=True)))

    detector.sentiment("")  # a bundle that cannot tell fails before anything is written
    return map(judge, rows)
