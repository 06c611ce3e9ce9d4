"""pandas and spaCy."""

import configparser
import runpy
import sys
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FLAGGED = "The meeting is at ten. What a wonderful surprise /s"


@pytest.fixture
def pandas():
    return pytest.importorskip("pandas")


@pytest.fixture(scope="module")
def spacy():
    """With the entry point that `setup.cfg` declares, however old the project's install is."""
    module = pytest.importorskip("spacy")
    settings = configparser.ConfigParser()
    settings.read(ROOT / "setup.cfg", encoding="utf-8")
    name, _, value = map(str.strip, settings["options.entry_points"]["spacy_factories"].partition("="))
    EntryPoint(name, value, "spacy_factories").load()
    return module


def test_the_pandas_example_keeps_every_row_and_its_index(pandas, detector, capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["", str(ROOT / "examples" / "tickets.csv")])
    example = runpy.run_path(str(ROOT / "examples" / "pandas_frame.py"), run_name="__main__")
    assert capsys.readouterr().out.split()[:4] == ["label", "sarcastic", "sincere", "unsure"]
    frame = pandas.DataFrame({"note": [FLAGGED, None, "See you at five."]}, index=[7, 7, 2])
    found = example["with_verdicts"](frame, "note", detector)
    assert list(found["label"].items()) == [(7, "sarcastic"), (7, "unsure"), (2, "sincere")]


@pytest.mark.parametrize("kind", [object, "str", "string"])
def test_a_missing_value_is_named_by_its_position(pandas, detector, kind):
    column = pandas.Series(["One.", "Two.", float("nan")], index=[9, 8, 7], dtype=object)
    with pytest.raises(TypeError, match=r"position 2: a text must be a str.*fillna"):
        list(detector.classify_many(column.astype(kind).where(column.notna())))


def test_a_whole_frame_is_refused_at_once(pandas, detector):
    frame = pandas.DataFrame({"text": ["One."]})
    for texts, contexts in ((frame, None), (frame["text"], frame)):
        with pytest.raises(TypeError, match="not a whole DataFrame"):
            detector.classify_many(texts, contexts=contexts)


def test_spacy_gives_verdicts_and_spans_that_survive_saving(spacy, detector):
    nlp = spacy.blank("en")
    nlp.add_pipe("sarcasm")
    texts = [FLAGGED, "See you at five.", ""]
    docs = list(nlp.pipe(texts, batch_size=2))
    saved = spacy.tokens.DocBin(docs=docs, store_user_data=True).to_bytes()
    expected = [detector.explain(FLAGGED), *detector.classify_many(texts[1:])]
    for found in (
        docs,
        list(map(nlp, texts)),
        list(spacy.tokens.DocBin().from_bytes(saved).get_docs(nlp.vocab)),
    ):
        assert [doc._.sarcasm for doc in found] == expected
        spans = [{span.label_: span.text for span in doc.spans["sarcasm"]} for doc in found]
        assert (spans[0]["sentence"], spans[0]["marker"]) == ("What a wonderful surprise", "/s")
        assert spans[1:] == [{}, {}]
    assert nlp.make_doc(FLAGGED)._.sarcasm is None


def test_spacy_gives_no_span_to_a_quoted_reply(spacy):
    nlp = spacy.blank("en")
    nlp.add_pipe("sarcasm")
    doc = nlp(f"> We have received your message.\n\n{FLAGGED}")
    assert "skipped_quote" in {item.kind for item in doc._.sarcasm.evidence}
    assert min(span.start_char for span in doc.spans["sarcasm"]) >= doc.text.index(FLAGGED)


def test_spacy_saves_the_components_settings(spacy, tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("sarcasm", config={"spans": False, "detector": {"strategy": "symbolic", "threshold": 0.25}})
    nlp.to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    assert loaded.get_pipe("sarcasm").detector.threshold == 0.25
    doc = loaded(FLAGGED)
    assert (doc._.sarcasm.is_sarcastic, len(doc.spans["sarcasm"])) == (True, 0)
