"""The three steps of a format-2 bundle, and long texts that are read whole."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from conftest import FIXTURES
from sarcasm_edge import BundleError, Detector, InputError
from sarcasm_edge.detector import open_bundle
from sarcasm_export.corpora.example import Example
from sarcasm_export.fitting import exits, long_texts
from sarcasm_runtime.bundle.calibration import Exit, logit, sigmoid
from sarcasm_runtime.judging.engine import Engine
from sarcasm_runtime.judging.parts import Parts

V2 = FIXTURES / "bundle-v2"
TEXT = "The parcel came on the third try."
LETTER = (
    "The order came on Monday in a brown box.\n\n" + "It held the wrong cable, and no receipt at all. " * 6
)


@pytest.fixture(scope="module")
def parts():
    opened = Parts(open_bundle(V2))
    yield opened
    opened.close()


def engine(parts, strategy, scales, **constants):
    """Each scale in `scales` is replaced, so that a model can be made to give a known score."""
    stored = parts.bundle.calibration
    fixed = {"threshold": 0.5, "exits": {}, "length_penalty": 0.0, "whole": 0, **constants}
    return Engine(parts, strategy, calibration=replace(stored, scales=stored.scales | scales, **fixed))


def route(verdict):
    return [signal.name for signal in verdict.signals]


@pytest.mark.parametrize(
    ("symbols", "small", "last", "log_odds"),
    [
        (-3, 0, "semigraph", -3),
        (3, 0, "semigraph", 3),
        (1, -2, "small", -2),
        (-1, 2, "small", 2),
        (1, 0.5, "neighbours", -7),
    ],
)
def test_each_step_settles_what_it_is_sure_of_in_either_direction(parts, symbols, small, last, log_odds):
    scales = {"semigraph": [symbols, 0.0], "small": [small, 0.0], "neural": [-7.0, 0.0, 0.0]}
    rules = {"semigraph": Exit(2, 2), "small": Exit(1, 1)}
    (verdict,) = engine(parts, "cascade", scales, exits=rules).classify([TEXT])
    assert (route(verdict)[-1], verdict.score) == (last, pytest.approx(sigmoid(log_odds)))


def test_quick_has_its_own_threshold_and_exits(parts):
    scales = {"semigraph": [-3.0, 0.0], "small": [1.0, 0.0]}
    strict = engine(parts, "quick", scales, exits={"semigraph": Exit(1)}, quick_exits={}, quick_threshold=0.8)
    (verdict,) = strict.classify([TEXT])
    assert (strict.threshold, route(verdict), verdict.label) == (0.8, ["semigraph", "small"], "sincere")


def test_quick_never_loads_the_main_encoder(tmp_path):
    with Detector(bundle=V2, strategy="quick", memory=tmp_path / "memory.db") as quick:
        quick.warmup()
        quick.learn(TEXT)
        assert quick.classify(TEXT).stage == "memory"
        assert quick.explain(LETTER, context="Did it come?").evidence
        assert {"small", "encoder", "tagger"} & set(vars(quick._engine.parts)) == {"small"}


def test_a_correction_does_not_send_other_texts_to_the_main_encoder(tmp_path):
    fresh = Parts(open_bundle(V2))
    calibration = replace(fresh.bundle.calibration, exits={"small": Exit(0, 0)}, paraphrase=0.999)
    cascade = Engine(fresh, "cascade", calibration=calibration, memory=tmp_path / "memory.db")
    cascade.learn([(TEXT, True)])
    assert route(cascade.classify(["We meet at noon."])[0])[-1] == "small"
    assert "encoder" not in vars(fresh)
    cascade.close()
    fresh.close()


def test_quick_needs_a_small_encoder():
    with pytest.raises(BundleError, match=r"'small'.*sarcasm-export build"):
        Detector(bundle=FIXTURES / "bundle-v1", strategy="quick")


@pytest.mark.parametrize("strategy", ["cascade", "quick", "neural"])
def test_warmup_leaves_no_session_to_open(strategy, texts, monkeypatch):
    from sarcasm_runtime.execution import sessions

    with Detector(strategy=strategy, threads=2) as detector:
        detector.warmup()
        monkeypatch.delattr(sessions, "cpu_session")
        assert len(list(detector.classify_many([*texts[:60], " ".join(texts[:40])]))) == 61


@pytest.mark.parametrize(("passage", "joined", "expected"), [(-1, 2, 2), (-1, -4, -4), (1, -4, 1), (1, 2, 2)])
def test_the_whole_may_raise_a_flag_but_never_take_a_passages_back(parts, passage, joined, expected):
    scales = {"neural": [passage, 0.0, 0.0], "whole": [joined, 0.0, 0.0, 0.0]}
    (verdict,) = engine(parts, "neural", scales, whole=1400).classify([LETTER])
    assert (route(verdict)[0], logit(verdict.score)) == ("whole", pytest.approx(expected))


def test_a_short_text_of_two_paragraphs_is_not_read_again(parts):
    (verdict,) = engine(parts, "neural", {}, whole=1400).classify([LETTER[:90]])
    assert "whole" not in route(verdict)


@pytest.mark.parametrize(
    ("every_score", "kept"),
    [(-2.0, True), (-0.7, False), (-0.2, True), (1.0, False)],
    ids=["not flagged", "plain alone", "could turn", "sarcastic turn"],
)
def test_context_flags_only_a_reply_that_could_turn_after_a_plain_turn(parts, every_score, kept):
    judge = engine(parts, "neural", {"neural": [every_score, 0.0, 0.0]}, threshold=0.3)
    quoting, given = judge.decide([f"{TEXT}\n\n> Did it come?", TEXT], ["", "Did it come?"])
    assert quoting.best.context == ("did it come?" if kept else "")
    assert given.best.context == ("did it come?" if every_score < 0 else "")


def test_passages_do_not_overlap_when_the_whole_is_read(parts, texts):
    long = " ".join(texts[:40]).lower()
    apart, overlapping = (engine(parts, "neural", {}, whole=n).scorer.split(long) for n in (1400, 0))
    assert "".join(p.text for p in apart).replace(" ", "") == long.replace(" ", "")
    assert sum(len(p.text) for p in overlapping) > len(long)


def test_a_whole_text_past_the_encoders_reach_is_cut_and_its_context_dropped(parts):
    item = parts.small.begin("😀 " * 700, "an earlier turn")
    assert (len(item.ids), item.own, item.ids[-1]) == (512, 512, parts.small.begin("").ids[-1])


def test_the_rule_for_whole_texts_is_fitted_on_long_ones(tiny, triples, tmp_path):
    folder = shutil.copytree(tiny, tmp_path / "bundle")
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps(manifest | {"whole": 1400}))
    built = Parts(open_bundle(folder))
    long = [
        Example(" ".join(x.text for x in triples[n : n + 24 : 3]), int(n % 3 == 0), "dev")
        for n in range(0, 400, 8)
    ]
    # Labels against the model's own order: only a fitted rule can rank these rightly.
    raw = np.array([v.score for v in Engine(built, "neural").classify([item.text for item in long])])
    labels = raw < np.median(raw)
    long = [replace(item, label=int(label)) for item, label in zip(long, labels, strict=True)]
    fitted = long_texts.with_whole_rule(
        built, replace(built.bundle.calibration, threshold=0.999), {"a": long}
    )
    scores = np.array(
        [v.score for v in Engine(built, "neural", calibration=fitted).classify([x.text for x in long])]
    )
    assert scores[labels].mean() > scores[~labels].mean()
    with pytest.raises(InputError, match="10 development texts of each class"):
        long_texts.with_whole_rule(built, fitted, {"a": long[:12]})
    built.close()


def test_early_flags_add_few_false_alarms_to_any_corpus():
    chance = np.random.default_rng(0)
    final = np.r_[chance.normal(2, 3, 6000), chance.normal(-4, 1, 2000)]
    early = final + np.r_[chance.normal(0, 0.5, 6000), chance.normal(0, 2.5, 2000)]
    sources = np.repeat(["rich", "plain"], [6000, 2000])
    step = exits.Recorded(0.2, early, np.ones(8000), np.zeros(8000, bool))
    above = exits.fit(exits.Trial({"small": step}, final, final > 0, sources), 0.97)["small"].above
    assert 1 <= ((early >= above) & (final < 0))[6000:].sum() <= 3


@pytest.mark.parametrize(("hidden", "below"), [(1, 1.01), (3, 4.01)])
def test_corpora_with_few_catches_share_one_allowance(hidden, below):
    """Four corpora have 20 catches each, so 97% lets them lose two in all, and none by itself."""
    sources = np.repeat([*"abcd", "rich"], [400] * 4 + [800])
    final = np.where((np.arange(2400) % 400 < 20) | (sources == "rich"), 1.0, -1.0)
    early = np.where(final > 0, 2.0, np.tile([-2.0, -5.0], 1200))
    early[sources == "rich"] = np.repeat([-1.0, 2.0], [100, 700])
    early[: 400 * hidden : 400] = -4.0
    step = exits.Recorded(0.2, early, np.ones(2400), np.zeros(2400, bool))
    assert exits.fit(exits.Trial({"small": step}, final, final > 0, sources), 0.97)["small"].below == below


@pytest.mark.parametrize("strategy", ["cascade", "quick", "neural", "symbolic", "structure", "witnesses"])
def test_format_2_still_opens_and_scores_alike(strategy):
    expected = json.loads((FIXTURES / "bundle-v2.json").read_text())[strategy]
    verdicts = Detector(bundle=V2, strategy=strategy).classify_many(expected)
    assert [verdict.score for verdict in verdicts] == pytest.approx(list(expected.values()), abs=0.02)
