"""Whole messages through the detector: the same verdict as their author's words, and evidence that fits."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from conftest import FIXTURES
from sarcasm_edge import Detector
from sarcasm_edge.cli import main
from sarcasm_edge.files import Labelled
from sarcasm_export import own_data, thresholds
from sarcasm_export.corpora.example import Example
from sarcasm_export.held_out import Truth
from test_own_words import LEGAL, STAMP, messages

SMALL = FIXTURES / "bundle-v1"
PLAIN, BARBED = (
    "The meeting has moved to Tuesday at ten.",
    "Wow, I just love waiting three hours for nothing.",
)
ALSO_BARBED = "Thanks so much for losing my bag, truly wonderful."
GERMAN = "Ich habe die Rechnung schon letzte Woche bezahlt und warte noch auf eine Antwort."


def kinds(verdict, prefix):
    return [(item.kind, item.text) for item in verdict.evidence if item.kind.startswith(prefix)]


def is_marked(verdict):
    return any(signal.details.get("strong") for signal in verdict.signals)


@pytest.mark.parametrize(
    "frame",
    [
        '<p class="MsoNormal"><span lang="EN-GB">{}<o:p></o:p></span></p>',
        "<@U123> **{}**",
        f"{{}}\n\n-- \nKim\n{ALSO_BARBED}",
        f"{{}}\n\n```\n{ALSO_BARBED}\n```\n\n{LEGAL}",
        f"{GERMAN}\n\n{{}}\n\n{GERMAN}",
    ],
)
def test_a_message_gets_the_verdict_of_its_own_words(detector, frame):
    for text in (PLAIN, BARBED):
        assert detector.classify(frame.format(text)) == detector.classify(text)
    assert detector.compare(frame.format(PLAIN), frame.format(BARBED)).choice == 1


def test_entities_are_read_by_a_bundle_whose_normaliser_does_not():
    small = Detector(bundle=SMALL)
    assert small.classify("It&rsquo;s late &#x2F; lost") == small.classify("It's late / lost")


def test_verbatim_reads_everything():
    text = f"{PLAIN}\n\n> That went well. /s"
    verdict = Detector(verbatim=True).explain(text)
    assert not kinds(verdict, "skipped")
    assert is_marked(verdict)
    assert not is_marked(Detector().classify(text))


def test_a_quote_alone_is_judged_and_markup_alone_is_empty(detector):
    assert detector.classify(f"> {BARBED}").is_sarcastic
    assert detector.classify("<p>&nbsp;</p>").reason == "empty"
    assert detector.classify("<b>" * 400_000).reason == "too_long"


def test_a_quote_is_the_context_where_one_can_be_read(tiny):
    text, reader = f"{PLAIN}\n\n{STAMP}\n> {BARBED}\n>\n> -- \n> Kim\n>> Older.", Detector(bundle=tiny)
    assert reader.classify(text) == reader.classify(PLAIN, context=BARBED) != reader.classify(PLAIN)
    assert reader.classify(text, context="Hello") == reader.classify(PLAIN, context="Hello")
    turns = ["<p>Hello</p>\n-- \nKim", f"**{BARBED}**"]
    assert reader.classify(PLAIN, context=turns) == reader.classify(PLAIN, context=["Hello", BARBED])
    for blind in (Detector(bundle=SMALL), Detector(bundle=tiny, strategy="symbolic")):
        assert blind.classify(text) == blind.classify(PLAIN)


@pytest.mark.parametrize(
    "text", [f"Hallo,\n\n{GERMAN}\n\nAnna", f"<p>{GERMAN}</p><p>Спасибо за ответ</p>", GERMAN.upper()]
)
def test_a_text_with_no_english_left_is_unsupported(detector, text):
    assert detector.classify(text).reason == "unsupported_language"


@pytest.mark.parametrize("text", ["@airline AA45 ... JFK to LAS.", "@desk UA1549 DEN LAS MIA, seat 14C"])
def test_codes_are_not_a_foreign_language(detector, text):
    assert detector.classify(text).reason is None


@pytest.mark.parametrize(
    "text",
    [
        "To clear it out, run rmdir /s",
        "Then try shutdown /s",
        "It worked. xcopy c:\\a d:\\b /s",
        "That is all. mytool /q /s",
        "Type `halt /s` when done.",
        "Please post it in #not-for-sale",
        "I liked this play. #theatre #irony #london",
        "I liked this play. #sarcasm #satire #comedy",
    ],
)
def test_switches_channels_and_topics_are_not_markers(detector, text):
    assert not is_marked(detector.classify(text))


@pytest.mark.parametrize(
    "text",
    [
        "<p>That went well /s</p>",
        "That went well &#x2F;s",
        "That went well /s\n\nsee you at ten",
        "Good thing we had a shutdown. /s",
        "That went well. #trains #sarcasm #london",
    ],
)
def test_a_marker_decides_at_any_threshold(text):
    for threshold in (0.5, 0.99, 1.0):
        verdict = Detector(strategy="symbolic", threshold=threshold).classify(text)
        assert is_marked(verdict)
        assert verdict.is_sarcastic
        assert verdict.score >= threshold


def test_a_threshold_is_not_raised_against_markers():
    truth = Truth.of([Labelled(str(number), False) for number in range(4)])
    assert thresholds.within(truth, np.array([1.0, 1.0, 0.6, 0.2]), 0.25) == pytest.approx(0.6001)


def test_explain_marks_every_sarcastic_sentence_and_what_was_skipped(detector):
    text = f"<p>{BARBED}</p><p>{PLAIN}</p><p>{ALSO_BARBED}</p><p>{GERMAN}</p><pre>x = 1</pre>\n\n-- \nKim"
    verdict = detector.explain(text)
    assert sorted(kinds(verdict, "sentence")) == [("sentence", ALSO_BARBED), ("sentence", BARBED)]
    skipped = kinds(verdict, "skipped")
    assert skipped == [
        ("skipped_language", GERMAN),
        ("skipped_code", "x = 1"),
        ("skipped_signature", "-- \nKim"),
    ]


def test_explain_marks_the_sentence_of_each_marker(detector):
    verdict = detector.explain(f"It is on Monday. /s\n\n{PLAIN}\n\nIt is on Friday. /s")
    assert [text for _, text in kinds(verdict, "sentence")] == ["It is on Monday.", "It is on Friday."]


@pytest.mark.parametrize("bundle", [SMALL, None])
def test_evidence_indexes_a_string_full_of_markup(bundle):
    judge = Detector(bundle=bundle, strategy="symbolic", threshold=0.3)
    for text in messages(300, seed=2):
        verdict = judge.explain(text)
        assert replace(verdict, evidence=()) == judge.classify(text)
        assert all(item.text and text[item.start : item.end] == item.text for item in verdict.evidence)


def test_corrections_are_of_own_words_and_kept_as_given(tmp_path):
    message = f"<p>{PLAIN}</p><blockquote>{BARBED}</blockquote>"
    with Detector(bundle=SMALL, memory=tmp_path / "m.db") as learner:
        learner.learn(message)
        assert learner.classify(message).score == 1
        assert learner.classify(PLAIN).signals[0].details["similarity"] == pytest.approx(1, abs=0.01)
        assert learner.forget(message)
        learner.learn(PLAIN)
        assert learner.classify(message).score == 1


@pytest.mark.parametrize("text", [f"{PLAIN}\n\n> {BARBED}", f"<b>{PLAIN}</b>", "<br>"])
def test_a_correction_that_was_read_verbatim_is_recalled_and_forgotten(tmp_path, text):
    """The first release stored every text so."""
    with Detector(bundle=SMALL, memory=tmp_path / "m.db", verbatim=True) as earlier:
        earlier.learn(text)
    with Detector(bundle=SMALL, memory=tmp_path / "m.db") as later:
        assert (later.classify(text).stage, later.classify(text).score) == ("memory", 1)
        assert later.forget(text)
    with closing(sqlite3.connect(tmp_path / "m.db")) as file:
        assert not file.execute("SELECT * FROM corrections").fetchall()


def test_training_reads_own_words():
    examples = [Example(f"<p>{PLAIN}</p>\n\n> {BARBED * 9}", 0, split) for split in ("train", "test")]
    assert [item.text.strip() for item in own_data.shortened(examples, SMALL)] == [PLAIN, examples[1].text]


def test_a_plain_line_loads_no_parser():
    code = (
        "import sys, sarcasm_edge; sarcasm_edge.Detector(strategy='symbolic').classify('A plain line.');"
        "assert not {'html.parser', 'sarcasm_runtime.text.mail'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def scores(result):
    return [json.loads(line)["score"] for line in result.stdout.splitlines()]


def test_the_terminal_shows_what_was_skipped(run):
    text = f"{PLAIN}\n\n> Bell \x07"
    assert "Skipped   quoted message: > Bell \\x07" in run(main, "explain", text, "--bundle", SMALL).stdout
    assert "Skipped" not in run(main, "explain", text, "--bundle", SMALL, "--verbatim").stdout


def test_the_context_flags(run, tiny, tmp_path):
    reader, options = Detector(bundle=tiny), ("--bundle", tiny, "--format", "jsonl")
    expected = [reader.classify(PLAIN, context=turns).score for turns in (BARBED, None, ["Hello", BARBED])]
    for command in ("classify", "explain"):
        assert (
            scores(run(main, command, PLAIN, "--context", "Hello", "--context", BARBED, *options))
            == expected[2:]
        )
    rows = [{"text": PLAIN, "parent": turns} for turns in (BARBED, None, ["Hello", BARBED])]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "in.csv").write_text(f'text,parent\n{PLAIN},"{BARBED}"\n{PLAIN},\n')
    for name, count in (("in.jsonl", 3), ("in.csv", 2)):
        source = ("classify", "--input", tmp_path / name, "--context-column")
        for more in ((), ("--sentiment",)):
            assert scores(run(main, *source, "parent", *options, *more)) == pytest.approx(
                expected[:count], abs=1e-4
            )
        assert "cannot be both" in run(main, *source, "text", *options, status=1).stderr
        assert "no column 'earlier'" in run(main, *source, "earlier", *options, status=1).stderr
        refused = run(main, *source, "parent", "--bundle", SMALL, status=1)
        assert "not trained to read context" in refused.stderr
        assert not refused.stdout
    run(main, *source, "parent", "--context", "Hello", status=2)
    run(main, "classify", PLAIN, "--context-column", "parent", status=2)
