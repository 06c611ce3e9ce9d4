"""Rows of an input with what a detector says of them."""

from collections.abc import Iterable, Iterator
from itertools import tee
from typing import Any, NamedTuple

from sarcasm_edge.detector import Detector
from sarcasm_edge.files import Row
from sarcasm_runtime.judging.sentiment import class_of
from sarcasm_runtime.verdict import Verdict

SENTIMENT_COLUMNS = ("literal", "intended", "sentiment")


class Judged(NamedTuple):
    row: Row
    verdict: Verdict
    added: dict[str, Any]  # further columns that were asked for


def classified(detector: Detector, rows: Iterable[Row], one_by_one: bool = False) -> Iterator[Judged]:
    if one_by_one:  # the writer may be waiting for each answer before it sends the next line
        return (Judged(row, detector.classify(row.text), {}) for row in rows)
    ahead, behind = tee(rows)
    verdicts = detector.classify_many(row.text for row in ahead)
    return (Judged(next(behind), verdict, {}) for verdict in verdicts)


def with_sentiment(detector: Detector, rows: Iterable[Row]) -> Iterator[Judged]:
    def judge(row: Row) -> Judged:
        found = detector.sentiment(row.text)
        values: list[Any] = [found.literal, found.intended, class_of(found.intended)]
        if found.verdict.reason and not (found.literal or found.intended):
            values = [None] * len(values)  # a text that was not read is not a neutral one
        return Judged(row, found.verdict, dict(zip(SENTIMENT_COLUMNS, values, strict=True)))

    detector.sentiment("")  # a bundle that cannot tell fails before anything is written
    return map(judge, rows)
