from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from conftest import FIXTURES
from goldens import STANDALONE
from hostile import samples
from sarcasm_edge import Detector
from sarcasm_runtime.neural.tagger import TAGS, Span, decode
from sarcasm_runtime.symbolic.semigraph import KINDS


@pytest.mark.parametrize("strategy", STANDALONE)
def test_evidence_indexes_the_callers_string(strategy, texts):
    detector = Detector(strategy=strategy)
    long = f"{texts[1]} 😂\r\n\r\n" + " ".join(texts[:8])
    for text in [*samples(40, 12, seed=3), long]:
        verdict = detector.explain(text)
        assert replace(verdict, evidence=()) == detector.classify(text)
        assert all(item.text and text[item.start : item.end] == item.text for item in verdict.evidence)
        assert [item.kind for item in verdict.evidence[:1]] == (
            [] if verdict.stage == "none" else ["sentence"]
        )


def test_symbolic_weights_add_up(texts):
    detector = Detector(strategy="symbolic")
    for text in [*texts, " ".join(texts[:9])]:
        verdict = detector.explain(text)
        weights = [item.weight for item in verdict.evidence if item.kind in KINDS]
        details = verdict.signals[-1].details
        assert sum(w for w in weights if w > 0) == pytest.approx(details["s_plus"])
        assert -sum(w for w in weights if w < 0) == pytest.approx(details["s_minus"])


def test_a_words_weight_is_what_the_head_loses_without_it():
    detector = Detector(strategy="neural")
    text = "I just love waiting three hours"

    def head(words):
        score = detector.classify(" ".join(words.split())).signals[0].score
        return np.log(score / (1 - score))

    heaviest = next(item for item in detector.explain(text).evidence if item.kind == "word")
    assert heaviest.weight == pytest.approx(head(text) - head(text[: heaviest.start] + text[heaviest.end :]))


def test_a_marker_points_at_the_sentence_before_it(detector):
    sentence, marker = detector.explain("I rang twice. That went well. /s").evidence[:2]
    assert (sentence.text, marker.kind, marker.text) == ("That went well.", "marker", "/s")


def test_the_shipped_tagger_marks_blunt_praise_and_complaint(detector):
    evidence = detector.explain("Wow, such a great hotel, the shower was broken.").evidence
    tagged = {(item.kind, word) for item in evidence if item.kind in TAGS for word in item.text.split()}
    assert {("POS", "great"), ("NEG", "broken")} <= tagged


def test_spans_join_word_pieces_but_need_no_spaces():
    labels = [["O", "B-POS", "I-POS"]]
    pieces = [(0, 0), (0, 4), (4, 6), (7, 9), (0, 0)]
    assert decode("Lovely ok", pieces, np.eye(3)[[1, 1, 0, 0, 1]], labels) == [Span(0, 6, "POS")]
    characters = [(0, 1), (1, 2), (1, 2), (2, 3), (3, 4)]
    assert decode("超最高だ", characters, np.eye(3)[[0, 1, 0, 2, 0]], labels) == [Span(1, 3, "POS")]


def test_one_doubtful_word_does_not_cut_a_span_in_two():
    words, scores = [(0, 3), (4, 6), (7, 11)], np.array([[0, 3, 0], [1, 0, 0.5], [0, 0, 3]])
    assert decode("not so good", words, scores, [["O", "B-NEG", "I-NEG"]]) == [Span(0, 11, "NEG")]
    other_scheme = [["O", "I-POS", "I-NEG"]]
    assert decode("not so good", words, scores, other_scheme) == [Span(0, 3, "POS"), Span(7, 11, "NEG")]


def test_the_sentence_blamed_is_the_one_whose_loss_costs_most():
    detector = Detector(bundle=FIXTURES / "bundle-v1", strategy="neural", threshold=0)
    sentences = ["The lift is broken.", "Brilliant, my favourite kind of Monday.", "I am sorry."]
    for order in permutations(sentences):
        without = {s: " ".join(other for other in order if other != s) for s in order}
        heaviest = min(order, key=lambda s: detector.classify(without[s]).signals[0].score)
        assert detector.explain(" ".join(order)).evidence[0].text == heaviest
