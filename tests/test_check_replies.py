"""The `markup` and `context` checks, on texts whose verdicts are certain."""

from dataclasses import replace

import pytest

from conftest import FIXTURES
from sarcasm_bench import checks
from sarcasm_edge import BundleError
from sarcasm_edge.detector import open_bundle
from sarcasm_export.corpora.catalogue import Library
from sarcasm_export.corpora.example import Example
from sarcasm_runtime.judging.engine import Engine
from sarcasm_runtime.judging.parts import Parts

PLAIN, MARKED = "We will be in the office until five.", "The meeting is at ten. /s"


class Shelf(Library):
    def __init__(self, folder, examples):
        super().__init__(folder)
        self.examples = examples

    def load(self, name, split):
        return self.examples


def markers_only(bundle, **settings):
    """At this threshold, a marker is flagged and nothing else."""
    return Engine(Parts(open_bundle(bundle)), "cascade", threshold=1.0, **settings)


def test_markup_counts_each_class_apart(tmp_path):
    library = Shelf(tmp_path, [Example(MARKED, 1, "dev"), Example(PLAIN, 0, "dev")])
    rows = list(checks.markup(markers_only(FIXTURES / "bundle-v1"), library, "dev"))
    assert {(row["sarcastic unchanged"], row["sincere unchanged"]) for row in rows} == {(1, 1)}
    rows = checks.markup(markers_only(FIXTURES / "bundle-v1", verbatim=True), library, "dev")
    quoted = next(row for row in rows if row["inside"] == "quoted reply")
    assert (quoted["sarcastic unchanged"], quoted["sincere unchanged"]) == (1, 0)


def test_context_counts_pairs_ranks_and_false_alarms(tiny, tmp_path):
    right = [Example(MARKED, 1, "dev", "a", PLAIN), Example(PLAIN, 0, "dev", "a", PLAIN)]
    half_right = [replace(right[0], group="b"), replace(right[0], label=0, group="b")]
    library = Shelf(tmp_path, right + half_right)
    rows = [tuple(row.values()) for row in checks.context(markers_only(tiny), library, "dev")]
    assert rows[0] == ("written-turns, both right", 2, 0.5, 0.5)
    assert [row[1:] for row in rows[1:4]] == [(4, 0.75, 0.75)] * 3
    assert rows[4] == ("plain replies to sarcasm, flagged", 2, 0.5, 0.5)
    assert [row[:2] for row in rows[5:]] == [("written-turns, mean ms", 4), ("plain replies, mean ms", 2)]
    with pytest.raises(BundleError, match="read context"):
        next(checks.context(markers_only(FIXTURES / "bundle-v1"), library, "dev"))
