"""The mechanics of judging, on the small bundle that never changes."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from conftest import FIXTURES
from sarcasm_edge.detector import open_bundle
from sarcasm_runtime.bundle.calibration import Exit, logit
from sarcasm_runtime.judging.engine import Engine
from sarcasm_runtime.judging.explanation import explain
from sarcasm_runtime.judging.parts import Parts

PLAIN, BARBED = "It is broken again.", "Thanks so much for losing my bag, truly wonderful."
ALWAYS = Exit(0.0, 0.0)


@pytest.fixture
def parts():
    return Parts(open_bundle(FIXTURES / "bundle-v1"))


def engine(parts, strategy="cascade", memory=None, **constants):
    return Engine(parts, strategy, calibration=replace(parts.bundle.calibration, **constants), memory=memory)


def count_passes(parts, monkeypatch):
    begun, begin = Counter(), parts.encoder.begin
    monkeypatch.setattr(
        parts.encoder, "begin", lambda text, *rest: begun.update([text]) or begin(text, *rest)
    )
    return begun


@pytest.mark.parametrize(
    ("margin", "gamma", "hinted", "settles"),
    [
        (-1.0, 0.5, False, True),
        (-0.9, 0.5, False, False),
        (2.0, 0.5, False, True),
        (1.9, 0.5, False, False),
        (-9.0, 0.2, False, False),
        (-9.0, 0.5, True, False),
        (2.0, 0.5, True, True),
    ],
)
def test_an_exit_settles_numbers_and_arrays_alike(margin, gamma, hinted, settles):
    rule = Exit(below=1.0, above=2.0, tau=0.3)
    assert rule.settles(margin, gamma, hinted) is settles
    assert rule.settles(*(np.array([x]) for x in (margin, gamma, hinted))).tolist() == [settles]
    assert not Exit().settles(margin, gamma, hinted)


@pytest.mark.parametrize(
    ("exits", "stage", "route"),
    [
        ({"semigraph": ALWAYS, "head1": ALWAYS}, "symbolic", ["semigraph"]),
        ({"head1": ALWAYS}, "neural", ["semigraph", "head"]),
        ({}, "neural", ["semigraph", "head", "head", "neighbours"]),
    ],
)
def test_the_first_step_that_is_sure_decides(parts, exits, stage, route):
    (verdict,) = engine(parts, exits=exits).classify([BARBED])
    assert (verdict.stage, [signal.name for signal in verdict.signals]) == (stage, route)


def test_a_near_miss_is_read_again_without_its_plain_sentences(parts):
    message = f"{PLAIN} {BARBED}"
    whole, core = (verdict.score for verdict in engine(parts, "neural").classify([message, BARBED]))
    assert 0.5 < whole < core
    again = explain(engine(parts, exits={}, threshold=(whole + core) / 2), message)
    assert (again.label, again.score, again.evidence[0].text) == ("sarcastic", core, BARBED)
    assert engine(parts, exits={}, threshold=0.5).classify([message])[0].score == whole


@pytest.mark.parametrize("strategy", ["neural", "structure"])
def test_explaining_encodes_a_passage_once(parts, strategy, monkeypatch):
    begun, text = count_passes(parts, monkeypatch), f"{PLAIN} {BARBED}"
    explain(engine(parts, strategy), text)
    assert begun[text] == 1


@pytest.mark.parametrize(("reach", "stage"), [(4.0, "memory"), (-4.0, "neural")])
def test_a_near_correction_encodes_a_passage_once(parts, reach, stage, tmp_path, monkeypatch):
    learner = engine(parts, "neural", tmp_path / "memory.db", paraphrase=-1.0, reach=reach, threshold=0.99)
    learner.learn([(PLAIN, True)])
    begun = count_passes(parts, monkeypatch)
    paragraphs = [f"{PLAIN} {BARBED}", f"{BARBED} {PLAIN}"]
    assert learner.classify(["\n\n".join(paragraphs)])[0].stage == stage
    assert [begun[text] for text in paragraphs] == [1, 1]
    learner.close()


def test_a_paraphrase_moves_as_far_as_its_correction_did(parts, tmp_path):
    own, theirs = (logit(verdict.score) for verdict in engine(parts, "neural").classify([BARBED, PLAIN]))
    learner = engine(parts, "neural", tmp_path / "memory.db", paraphrase=-1.0, reach=3.0, threshold=0.5)
    learner.learn([(PLAIN, True)])
    assert logit(learner.classify([BARBED])[0].score) == pytest.approx(own + 3 - theirs)
    learner.close()
