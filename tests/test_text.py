from itertools import pairwise

import pytest

from hostile import samples
from sarcasm_runtime.text.normalise import Normalised, normalise
from sarcasm_runtime.text.passages import WINDOW, core, passages
from sarcasm_runtime.text.words import word_spans, words


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("@ann @bob  see https://example.org/a?b=1.", "@user see http."),
        ("write to ann@example.org", "write to ann@example.org"),
        ("“It’s ﬁne…”", '"It\'s fine..."'),
        ("Ｗｏｗ cafe\u0301", "Wow café"),
        ("a\x00b\u200bc\ud83d", "a bc\ufffd"),
        ("sooooooo 1000000", "soooo 1000000"),
        ("r&amp;d", "r&d"),
    ],
)
def test_normalises(source, expected):
    assert normalise(source, version=1) == expected
    assert normalise(source) == expected.lower()


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("It&rsquo;s &#x2F;s &amp;#39;ok&#39;&nbsp;&notanentity; Q&A", "it's /s 'ok' &notanentity; q&a"),
        ("@ANN I LOVE IT HTTPS://EXAMPLE.ORG/X", "@user i love it http"),
        ("GREAT.", "great."),
        ("I'M So Glad It Didn'T Work", "i'm so glad it didn't work"),
        ("I just LOVE queues. SO much.", "i just LOVE queues. SO much."),
        ("Hello. THIS IS JUST GREAT. Bye", "hello. this is just great. bye"),
        ("he said iT's JuSt A jOkE, ok", "he said it's just a joke ⸮, ok"),
        ("WiFi on my iPhone, LaTeX and getElementById", "wifi on my iphone, latex and getelementbyid"),
    ],
)
def test_version_2_decodes_entities_and_folds_case(source, expected):
    assert normalise(source) == expected


def test_version_1_keeps_case_and_other_entities():
    assert normalise("It&rsquo;s GREAT, sO gReAt", version=1) == "It&rsquo;s GREAT, sO gReAt"


def test_spans_lead_back_through_entities_and_the_mocking_mark():
    plain = Normalised("caf&eacute; sO gReAt ok")
    found = [plain.source[slice(*plain.source_span(*span))] for span in word_spans(plain.text)]
    assert found == ["caf&eacute;", "sO", "gReAt", "t", "ok"]


def test_spans_lead_back_to_what_was_replaced():
    plain = Normalised("  @someone\u200b ﬁne   😂 https://example.org/x ok")
    found = [plain.source[slice(*plain.source_span(*span))] for span in word_spans(plain.text)]
    assert found == ["@someone", "ﬁne", "😂", "https://example.org/x", "ok"]


def test_offsets_rise_and_untouched_words_come_back_whole():
    for source in samples(600):
        plain = Normalised(f"{source} zebra {source}")
        plain.text.encode()
        spans = [plain.source_span(i, i + 1) for i in range(len(plain.text))]
        assert spans == sorted(spans)
        assert all(0 <= start < end <= len(plain.source) for start, end in spans)
        at = plain.text.index("zebra")
        assert plain.source[slice(*plain.source_span(at, at + 5))] == "zebra"


def test_words_and_their_spans_agree():
    for text in map(normalise, samples(300)):
        assert [words(text[start:end]) for start, end in word_spans(text)] == [[w] for w in words(text)]


@pytest.mark.parametrize("max_bytes", [60, 508])
def test_passages_cover_every_character_within_the_limits(max_bytes):
    for source in [*samples(80, 400), "最高" * 900, "word " * 700]:
        text = Normalised(source).text
        spans = passages(text, WINDOW, max_bytes)
        covered = {i for start, end in spans for i in range(start, end)}
        assert all(i in covered or char.isspace() for i, char in enumerate(text))
        assert all(b - a <= WINDOW and len(text[a:b].encode()) <= max_bytes for a, b in spans)


def test_neighbouring_sentences_share_a_passage():
    sentences = [f"This is sentence number {number} of the message." for number in range(30)]
    text = " ".join(sentences)
    found = [text[start:end] for start, end in passages(text, WINDOW, 508)]
    for first, second in pairwise(sentences):
        assert any(f"{first} {second}" in passage for passage in found)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("No. Yes. No.", "Yes."),
        ("No. Yes! Yes.\nNo", "Yes! Yes."),
        ("Yes, yes. No. Yes, yes, yes. No.", "Yes, yes. No. Yes, yes, yes."),
        ("Yes. Yes, yes.", "Yes, yes."),
        ("Yes and no", None),
    ],
)
def test_the_core_is_the_heaviest_run_short_of_the_whole(text, expected):
    framed = f"Yes. {text} Yes."
    span = core(framed, 5, 5 + len(text), lambda sentence: sentence.lower().count("yes") or -1)
    assert (span and framed[slice(*span)]) == expected
