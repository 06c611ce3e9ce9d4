import itertools
import json
import random

import pytest

import sarcasm_edge
from conftest import FIXTURES
from goldens import STANDALONE
from hostile import samples
from sarcasm_edge import Detector, DeviceError, InputError, SarcasmError
from sarcasm_runtime.bundle.calibration import sigmoid

FILLER = "The order was placed on Monday and the invoice for item {} is attached to this message."


def test_the_public_names_stay():
    assert set(sarcasm_edge.__all__) >= {
        "Detector", "Verdict", "Comparison", "Evidence", "Signal", "Label", "Stage", "Reason",
        "SarcasmError", "BundleError", "DeviceError", "InputError", "StoreError",
    }  # fmt: skip


def test_a_detector_names_its_model_and_threshold():
    small = FIXTURES / "bundle-v1"
    plain, strict = Detector(bundle=small), Detector(bundle=small, threshold=0.9)
    assert (plain.model_version, plain.threshold, strict.threshold) == ("tiny-4dca3158", 0.605042, 0.9)


def test_a_verdict_is_ready_for_json(detector):
    verdict = detector.explain("Oh good, the lift is broken again.")
    plain = verdict.to_dict()
    assert json.loads(json.dumps(plain, allow_nan=False)) == plain
    assert list(plain) == ["label", "is_sarcastic", "score", "stage", "reason", "evidence", "signals"]
    assert list(plain["evidence"][0]) == ["start", "end", "text", "kind", "weight"]


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("Wow, I just love waiting three hours for nothing.", "sarcastic"),
        ("Thanks so much for losing my bag, truly wonderful.", "sarcastic"),
        ("Oh wonderful, the lift is broken again.", "sarcastic"),
        ("The meeting has moved to Tuesday at ten.", "sincere"),
        ("Thank you for your help yesterday, the new key works.", "sincere"),
        ("My parcel has not arrived, and I would like a refund.", "sincere"),
    ],
)
def test_the_shipped_model_gets_blunt_examples_right(detector, text, label):
    assert detector.classify(text).label == label


@pytest.mark.parametrize("strategy", STANDALONE)
def test_a_score_does_not_depend_on_its_company(strategy, texts):
    mixed = [*texts[:40], *samples(30), " ".join(texts[:20])]
    with Detector(strategy=strategy, threads=2) as many, Detector(strategy=strategy, threads=1) as single:
        together = list(many.classify_many(mixed))
        alone = [single.classify(text) for text in mixed]
    assert [(v.label, v.stage, v.reason) for v in together] == [(v.label, v.stage, v.reason) for v in alone]
    assert [v.score for v in together] == pytest.approx([v.score for v in alone], abs=1e-6)


@pytest.mark.parametrize(
    ("text", "reason"),
    [("", "empty"), (" \n\t", "empty"), ("\x00\u200b", "empty"), ("word " * 20_001, "too_long")],
    ids=range(4),
)
def test_unjudgeable_text_is_unsure(detector, text, reason):
    verdict = detector.classify(text)
    assert (verdict.label, verdict.score, verdict.stage, verdict.reason) == ("unsure", 0.5, "none", reason)


def test_awkward_text_costs_a_few_tokens_and_sinks_no_batch():
    chance = random.Random(0)
    emoji = "".join(chr(chance.randint(0x1F600, 0x1F640)) for _ in range(20_000))
    awkward = [
        "bad \ud800 half",
        "nul \x00 here",
        "</s> <pad> <mask>",
        emoji,
        " ".join(emoji),
        "the" * 33_000,
    ]
    with Detector(strategy="neural") as neural:
        assert [verdict.stage for verdict in neural.classify_many(awkward[:5])] == ["neural"] * 5
        assert all(len(case.normalised.text) < 50 for case in neural._engine.decide(awkward))
        ids = neural._engine.parts.encoder.begin("</s> <pad> <s>").ids
    assert not {0, 1, 2} & set(ids[1:-1].tolist())


def test_the_end_of_a_long_text_is_read(detector, triples):
    sarcastic = max((item.text for item in triples[:90:3]), key=lambda text: detector.classify(text).score)
    filler = "\n\n".join(FILLER.format(number) for number in range(60))
    verdict = detector.explain(f"{filler}\n\n{sarcastic}")
    assert verdict.score > detector.classify(filler).score
    assert verdict.evidence[0].text in sarcastic


@pytest.mark.parametrize("value", [None, 3, b"bytes", ["text"], float("nan")])
def test_a_non_string_is_a_type_error(detector, value):
    with pytest.raises(TypeError, match=type(value).__name__):
        detector.classify(value)


def test_classify_many_is_lazy_and_loses_nothing_before_a_bad_item(detector):
    assert len(list(itertools.islice(detector.classify_many(itertools.repeat("Hello")), 5))) == 5
    verdicts = detector.classify_many(["one", "two", "three", "four", None])
    assert len(list(itertools.islice(verdicts, 4))) == 4
    with pytest.raises(TypeError):
        next(verdicts)
    with pytest.raises(TypeError, match="use classify"):
        detector.classify_many("one text")


def test_the_threshold_sets_the_label(texts):
    for threshold in (0.1, 0.97):
        verdicts = list(Detector(threshold=threshold).classify_many(texts))
        assert [v.is_sarcastic for v in verdicts] == [v.score >= threshold for v in verdicts]


def test_witnesses_answer_only_when_they_agree(texts):
    full = Detector(strategy="neural").classify_many(texts)
    gated = Detector(strategy="witnesses")
    verdicts, least = list(gated.classify_many(texts)), sigmoid(gated._engine.calibration.witness_threshold)
    for verdict, encoder in zip(verdicts, full, strict=True):
        agree = (verdict.signals[-1].score >= least) == encoder.is_sarcastic
        assert (verdict.label, verdict.reason) == (
            (encoder.label, None) if agree else ("unsure", "witnesses_disagree")
        )
    assert {verdict.label for verdict in verdicts} == {"sarcastic", "sincere", "unsure"}


def test_structure_falls_back_to_the_head_without_tags():
    structure = Detector(strategy="structure")
    assert structure.classify("Wow, such a great hotel, the shower was broken.").stage == "structure"
    assert structure.classify("Is it on?").stage == "neural"


@pytest.mark.parametrize("strategy", ["cascade", "witnesses"])
def test_swapping_two_texts_swaps_the_answer(strategy, texts):
    judge = Detector(strategy=strategy)
    choices = []
    for first, second in [*zip(texts[:20], texts[20:40], strict=True), (texts[0], texts[0]), (texts[0], "")]:
        choices.append(judge.compare(first, second).choice)
        assert judge.compare(second, first).choice == {0: 1, 1: 0, None: None}[choices[-1]]
    assert choices[-2:] == [None, None]
    assert {0, 1} <= set(choices)


@pytest.mark.parametrize(
    ("settings", "error", "cause"),
    [
        ({"strategy": "best"}, InputError, "cascade"),
        ({"threshold": 50}, InputError, "between 0 and 1"),
        ({"threshold": float("nan")}, InputError, "between 0 and 1"),
        ({"threads": 0}, InputError, "threads"),
        ({"device": "tpu"}, DeviceError, "cuda"),
        ({"lexicon": "own.csv"}, InputError, "witnesses"),
        ({"treshold": 0.5}, TypeError, "treshold"),
    ],
)
def test_a_wrong_setting_is_named(settings, error, cause):
    with pytest.raises(error, match=cause):
        Detector(**settings)


def test_a_closed_detector_says_so():
    with Detector() as closing:
        closing.warmup()
    closing.close()
    with pytest.raises(SarcasmError, match="closed"):
        closing.classify("Hello")
