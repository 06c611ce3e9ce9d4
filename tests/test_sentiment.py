import csv
import json
import math

import numpy as np
import pytest

from conftest import FIXTURES
from sarcasm_edge import BundleError, Detector
from sarcasm_edge.cli import main
from sarcasm_edge.detector import open_bundle
from sarcasm_export.draft import revising
from sarcasm_runtime.judging.sentiment import CUT, class_of

FLAGGED, PLAIN = "What a wonderful surprise /s", "The invoice is attached to this message."


@pytest.fixture(scope="module")
def fixed(tiny, tmp_path_factory):
    """Its head always gives 0.1, 0.2, 0.7 for the words, and 0.8, 0.1, 0.1 for the meaning."""
    bundle, output = open_bundle(tiny), tmp_path_factory.mktemp("sentiment") / "fixed"
    with revising(bundle, output, "fixed") as draft:
        weight = 0 * bundle.arrays("small-sentiment.npz")["weight"]
        draft.add_arrays("small-sentiment", {"weight": weight, "bias": np.log([1, 2, 7, 8, 1, 1])})
    return output


@pytest.mark.parametrize("strategy", ["cascade", "quick", "symbolic", "neural"])
def test_the_meaning_departs_from_the_words_only_in_sarcasm(fixed, strategy, tmp_path):
    with Detector(
        bundle=fixed, strategy=strategy, threshold=0.999, memory=tmp_path / "memory.db"
    ) as detector:
        detector.learn("Right on time.")
        found = [
            detector.sentiment(text) for text in ("Right on time.", PLAIN, "", "Спасибо за быстрый ответ")
        ]
        assert found[1].verdict == detector.classify(PLAIN)
    values = [value for each in found for value in (each.literal, each.intended)]
    assert values == pytest.approx([0.6, -0.7, -0.7, -0.7, 0, 0, 0, 0])


def test_a_long_text_is_the_mean_of_its_passages_by_length_and_strength(tiny):
    parts = [
        " ".join([PLAIN] * 5),
        "I hate it, and the parcel arrived broken and late again last week too. " * 2,
    ]
    parts = [part.strip() for part in parts]
    with Detector(bundle=tiny) as detector:
        first, second, both = (detector.sentiment(text).intended for text in (*parts, "\n\n".join(parts)))
    assert not math.isclose(first, second, abs_tol=1e-4)
    weights = len(parts[0]) * abs(first), len(parts[1]) * abs(second)
    assert both == pytest.approx(np.average([first, second], weights=weights), abs=1e-6)


def test_the_verdicts_own_pass_is_used(tiny, monkeypatch):
    with Detector(bundle=tiny, strategy="quick") as detector:
        graphs, runs = detector._engine.parts.small.graphs, []
        real = graphs.run
        monkeypatch.setattr(graphs, "run", lambda *arguments: runs.append(1) or real(*arguments))
        found = detector.sentiment(PLAIN, context="Where is the invoice?")
        assert (len(runs), found.verdict.stage) == (1, "neural")
        assert found.literal != detector.sentiment(PLAIN).literal


def test_the_cuts():
    assert list(map(class_of, (-CUT, 0.01 - CUT, CUT - 0.01, CUT))) == [
        "negative",
        "neutral",
        "neutral",
        "positive",
    ]


def test_every_format_and_the_server_carry_it(run, fixed, tmp_path):
    (tmp_path / "in.csv").write_text(f"text,sentiment\n@{FLAGGED},mine\n,none\n")
    arguments = ["classify", "--input", tmp_path / "in.csv", "--sentiment", "--bundle", fixed, "--format"]
    header, first, empty = csv.reader(run(main, *arguments, "csv").stdout.splitlines())
    assert header[:6] == ["text", "sentiment", "literal", "intended", "sarcasm_sentiment", "label"]
    assert (round(float(first[3]), 3), first[4:6], empty[2:5]) == (-0.7, ["negative", "sarcastic"], [""] * 3)
    record = json.loads(run(main, *arguments, "json").stdout)[0]
    assert (round(record["literal"], 3), record["sentiment"], record["label"]) == (
        0.6,
        "negative",
        "sarcastic",
    )
    assert run(main, *arguments, "table").stdout.splitlines()[1].split()[3:6] == [
        "+0.60",
        "-0.70",
        "negative",
    ]
    assert '"+0.60","-0.70","negative"' in run(main, *arguments, "html").stdout
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "sentiment", "params": {"text": FLAGGED}})
    served = json.loads(run(main, "serve", "--bundle", fixed, input=request).stdout)["result"]
    assert (list(served), served["verdict"]["label"]) == (["literal", "intended", "verdict"], "sarcastic")


def test_a_bundle_without_the_head_says_so_before_any_output(run):
    with pytest.raises(BundleError, match=r"not trained to tell sentiment.*sarcasm-export build"):
        Detector(bundle=FIXTURES / "bundle-v1").sentiment("")
    assert (
        run(main, "classify", "Hi.", "--sentiment", "--bundle", FIXTURES / "bundle-v1", status=1).stdout == ""
    )
