"""The tag path on a language without spaces, from the written set to an explanation."""

from sarcasm_edge import Detector
from sarcasm_export.cli import main
from sarcasm_export.corpora import spans, written
from sarcasm_runtime.neural.tagger import TAGS

RECIPE = """
name = "japanese"
language = "ja"
student = {{ model = '{model}', phases = [{{ corpora = {{ written-japanese = 1 }} }}] }}
symbolic = {{ corpora = {{ written-japanese = 1 }} }}
neighbours = {{ corpora = {{ written-japanese = 1 }} }}
calibration = {{ corpora = ["written-japanese"] }}
tagger = {{ model = '{model}', rate = 4e-3, corpora = {{ written-japanese = 1 }} }}
"""


def test_tags_in_japanese(checkpoint, run, tmp_path, monkeypatch):
    examples = list(spans.marked(written.FOLDER / "japanese"))
    known = [item for item in examples if item.split == "train"][:150]
    # A two-layer random model can only memorise a few texts, so this checks offsets and not generalisation.
    monkeypatch.setattr(spans, "draw", lambda _, amounts: known * 130 if amounts else [])
    (tmp_path / "recipe.toml").write_text(RECIPE.format(model=checkpoint(corpus=[x.text for x in known])))
    run(main, "build", tmp_path / "recipe.toml", "--output", tmp_path / "bundle")
    detector = Detector(bundle=tmp_path / "bundle")
    right = total = 0
    for item in known:
        found = {(e.start, e.end, e.kind) for e in detector.explain(item.text).evidence if e.kind in TAGS}
        right, total = right + len(found & item.spans), total + len(item.spans)
    assert right > total / 3
    assert detector.classify("This sentence is in English.").reason == "unsupported_language"
