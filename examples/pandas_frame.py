"""Add verdicts to a DataFrame: python examples/pandas_frame.py examples/tickets.csv"""

import sys

import pandas as pd

from sarcasm_edge import Detector


def with_verdicts(frame: pd.DataFrame, column: str, detector: Detector) -> pd.DataFrame:
    # A missing value is not a text. As an empty one it is `unsure`, and its row is kept.
    verdicts = list(detector.classify_many(frame[column].fillna("")))
    return frame.assign(
        label=[verdict.label.value for verdict in verdicts],
        score=[verdict.score for verdict in verdicts],
    )


if __name__ == "__main__":
    with Detector() as detector:
        tickets = with_verdicts(pd.read_csv(sys.argv[1], dtype=str), "message", detector)
    print(pd.crosstab(tickets["team"], tickets["label"]))
