from collections import Counter

import pytest

from hostile import samples
from sarcasm_edge import Detector, InputError
from sarcasm_edge.lexicon import read_lexicon
from sarcasm_export.fitting import lexicons, pos
from sarcasm_export.fitting.semigraph import Features
from sarcasm_runtime.symbolic.polarity import PolaritySpan
from sarcasm_runtime.symbolic.pos import PosTagger
from sarcasm_runtime.symbolic.semigraph import KINDS, Semigraph
from sarcasm_runtime.text.normalise import normalise
from sarcasm_runtime.text.words import words


def graph(**weights):
    tagger = PosTagger({"lexicon": {"ADJ": "great"}, "shapes": {}, "contexts": {}})
    stored = {"tones": {"+": "great", "-": ""}, "weights": {kind: weights.get(kind, {}) for kind in KINDS}}
    return Semigraph(lambda: stored, tagger)


def test_matches_whole_words_and_overlapping_patterns():
    found = graph(hyperbole={"sure": 1.0, "great": 2.0}, word_trigram={"oh great job": -4.0})
    assert found.tally(words("measure surely")) == (0, 0)
    assert found.tally(words("Oh great")) == (2, 0)
    tally = found.tally(words("sure sure, oh great job"))
    assert tally == (4, 4)
    assert tally.gamma == 0


def test_a_tag_pattern_points_at_its_words():
    (cue,) = graph(pos_bigram={"ADJ+ NOUN": 1.5}).cues(words("a great idea today"))
    assert cue == (1, 2, "pos_bigram", 1.5)


def test_an_empty_semigraph_finds_nothing():
    assert graph().tally(["word"]) == (0, 0)


def test_the_automaton_finds_what_training_counted(detector, texts):
    parts = detector._engine.parts
    weights = parts.bundle.json("semigraph.json")["weights"]
    assert all(weights[kind] for kind in KINDS)
    features = Features(parts.pos, lexicons.sentiment())
    features._tones = parts.semigraph._tones
    for text in map(normalise, texts + samples(50)):
        named = (feature.split(" ", 1) for feature in features(text))
        counted = Counter(weights[kind][p] for kind, p in named if "gram" in kind and p in weights[kind])
        assert Counter(c.weight for c in parts.semigraph.cues(words(text)) if "gram" in c.kind) == counted


def test_context_settles_an_ambiguous_word():
    sentences = [(["the", "run"], ["DET", "NOUN"])] * 9 + [(["we", "run"], ["PRON", "VERB"])] * 8
    tagger = PosTagger(pos.fit(sentences, {}))
    assert tagger.tag(["we", "run"]) == ["PRON", "VERB"]
    assert tagger.tag(["the", "run"]) == ["DET", "NOUN"]


def test_reads_sentiwordnet():
    lines = ["# comment", "a\t1\t0.75\t0\tlovely#1 fine#3\tgloss", "n\t2\t0\t0.5\tmess#1\tgloss"]
    assert lexicons.sentiwordnet(lines) == {"lovely": 0.75, "mess": -0.5}


@pytest.mark.parametrize(
    "text", ["The meeting is at ten. /s", "I enjoyed the lecture #sarcasm", "Nice work #NOT"]
)
def test_an_authors_marker_decides(detector, text):
    verdict = detector.classify(text)
    assert (verdict.label, verdict.stage, verdict.signals[0].name) == ("sarcastic", "symbolic", "marker")


@pytest.mark.parametrize(
    "text",
    ["What does /s mean?", "We are #not open on Sundays", "The link runs at 40 MB/s", "I study sarcasm"],
)
def test_a_mention_is_no_marker(detector, text):
    assert not any(signal.details.get("strong") for signal in detector.classify(text).signals)


@pytest.mark.parametrize(
    "text",
    [
        "El paquete llegó ayer y nadie me avisó de nada.",
        "Ich habe die Rechnung schon letzte Woche bezahlt.",
        "荷物がまだ届いていません。",
        "Спасибо за быстрый ответ",
    ],
)
def test_other_languages_are_unsure(detector, text):
    assert detector.classify(text).reason == "unsupported_language"


@pytest.mark.parametrize(
    "text", ["k", "lol nah u good bruv", "gr8 m8", "¯\\_(ツ)_/¯", "😂😂", "12345", "déjà vu again"]
)
def test_short_or_slangy_english_is_judged(detector, text):
    assert detector.classify(text).reason is None


@pytest.mark.parametrize(
    "content",
    [
        "word,polarity\nlovely,0.5\nfell apart,-1\n",
        "Word;Score\r\nlovely;0,5\r\nfell apart;-1,0\r\n",
        "lovely\t2.0\t0.5\t[2, 2]\nfell apart\t-4.0\t0.1\t[-4, -4]\n",
        "senticnet = {}\nraise SystemExit\n"
        "senticnet['lovely'] = ['0.9', '0', '0', '0', '#joy', None, 'positive', '0.5', 'a', 'b']\n"
        "senticnet[':'('] = ['0', '0', '0', '0', '#sad', None, 'negative', '-0.2', ':'(', 'b']\n"
        "senticnet['fell_apart'] = [0, 0, 0, 0, '#sad', None, 'negative', -1, 'a', 'b']\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_reads_a_users_lexicon(tmp_path, content, encoding):
    (tmp_path / "lexicon").write_text(content, encoding=encoding, newline="")
    witness = PolaritySpan(read_lexicon(tmp_path / "lexicon"))
    assert witness.span(words("Lovely, it fell apart")) == 1.5
    assert witness.span(words("it fell")) == 0


def test_a_users_lexicon_reaches_the_witness(tmp_path):
    (tmp_path / "own.csv").write_text("kettle,1\nlid,-0.25\n")
    verdict = Detector(strategy="witnesses", lexicon=tmp_path / "own.csv").classify("The kettle has a lid.")
    assert [s.details for s in verdict.signals if s.name == "polarity_span"] == [{"span": 1.25}]


@pytest.mark.parametrize(("content", "cause"), [("", "no entries"), ("good,1\nbad,awful\n", "line 2")])
def test_a_bad_lexicon_names_its_fault(tmp_path, content, cause):
    (tmp_path / "own.csv").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_lexicon(tmp_path / "own.csv")
