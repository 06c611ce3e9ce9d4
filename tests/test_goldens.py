import json

import pytest

import goldens
from sarcasm_edge import Detector


@pytest.mark.parametrize("strategy", goldens.STANDALONE)
def test_every_branch_gives_its_golden_verdict(strategy):
    expected = [g for g in json.loads(goldens.PATH.read_text(encoding="utf-8")) if g["strategy"] == strategy]
    verdicts = list(Detector(strategy=strategy).classify_many(golden["text"] for golden in expected))
    assert len(expected) >= 4
    assert [goldens.branch(verdict) for verdict in verdicts] == [golden["branch"] for golden in expected]
    assert [verdict.score for verdict in verdicts] == pytest.approx([g["score"] for g in expected], abs=0.04)
