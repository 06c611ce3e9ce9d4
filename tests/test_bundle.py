import json
import re

import pytest

from conftest import FIXTURES
from goldens import STANDALONE
from sarcasm_edge import BundleError, Detector
from sarcasm_edge.detector import open_bundle
from sarcasm_export.corpora import written
from sarcasm_runtime.neural import neighbours
from sarcasm_runtime.neural.index import Exact, Hnsw, recall


def edit_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def test_a_missing_bundle_names_its_manifest(tmp_path, monkeypatch):
    monkeypatch.setenv("SARCASM_BUNDLE", str(tmp_path / "gone"))
    with pytest.raises(BundleError, match=r"gone.manifest\.json"):
        Detector()


@pytest.mark.parametrize("harm", ["flip", "truncate", "delete"])
def test_harm_to_any_file_is_named(small_copy, harm):
    for path in sorted(small_copy.iterdir()):
        whole = path.read_bytes()
        if harm == "delete":
            path.unlink()
        else:
            path.write_bytes(whole[:-9] if harm == "truncate" else whole[:-9] + b"\xff" + whole[-8:])
        with pytest.raises(BundleError, match=re.escape(path.name)):
            Detector(bundle=small_copy)
        path.write_bytes(whole)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: m.update(format_version=99), "upgrade sarcasm-edge"),
        (lambda m: m.update(normaliser_version=99), "upgrade sarcasm-edge"),
        (lambda m: m.update(threshold="high"), "damaged"),
        (lambda m: m.update(window=0), "window"),
        (lambda m: m["parts"]["encoder"].update(depths=[1, "two"]), "'depths' cannot be"),
        (lambda m: m["parts"]["tagger"].pop("labels"), "'labels'"),
        (lambda m: m.pop("scales"), "lacks 'scales'"),
        (lambda m: m["checksums"].update({"../outside": "0"}), "outside"),
        (lambda m: m["checksums"].pop("neighbours-sincere.hnsw"), "not a checksummed file"),
    ],
)
def test_a_bad_manifest_is_named(small_copy, change, cause):
    edit_manifest(small_copy, change)
    with pytest.raises(BundleError, match=rf"manifest\.json.*{cause}"):
        Detector(bundle=small_copy)


def test_window_k_and_reach_come_from_the_manifest(small_copy):
    def change(manifest):
        manifest.update(window=30, reach=2.5)
        manifest["parts"]["neighbours"]["k"] = 1

    before = Detector(bundle=small_copy, strategy="neural")._engine
    edit_manifest(small_copy, change)
    after = Detector(bundle=small_copy, strategy="neural")._engine
    found = [(e.calibration.window, e.parts.neighbours.k, e.calibration.reach) for e in (before, after)]
    assert found == [(240, 5, 4.0), (30, 1, 2.5)]
    sentences = ["The lift is broken.", "Nobody has called me."]
    assert [passage.text for passage in after.scorer.split(" ".join(sentences))] == sentences
    five, one = (e.classify(sentences[:1])[0].signals[-1].details["sincere"] for e in (before, after))
    assert one > five


def test_a_part_keeps_the_keys_that_the_runtime_does_not_read():
    for folder in (FIXTURES / "bundle-v1", FIXTURES / "reasoner-v1"):
        stored = json.loads((folder / "manifest.json").read_text())["parts"]
        for name, part in open_bundle(folder).parts.items():
            assert {key: part.to_dict()[key] for key in stored[name]} == stored[name]


def test_a_missing_part_names_the_command_that_adds_it(small_copy):
    edit_manifest(small_copy, lambda manifest: manifest["parts"].pop("tagger"))
    with pytest.raises(BundleError, match=r"'tagger'.*sarcasm-export convert"):
        Detector(bundle=small_copy, strategy="structure")


@pytest.mark.parametrize("strategy", [name for name in STANDALONE if name != "quick"])
def test_format_1_still_opens_and_scores_alike(strategy):
    expected = json.loads((FIXTURES / "bundle-v1.json").read_text())[strategy]
    verdicts = Detector(bundle=FIXTURES / "bundle-v1", strategy=strategy).classify_many(expected)
    assert [verdict.score for verdict in verdicts] == pytest.approx(list(expected.values()), abs=0.02)


def test_the_shipped_bundle_is_small_and_holds_no_training_sentence():
    bundle = open_bundle(None)
    assert bundle.size() <= 60e6
    assert {path.name for path in bundle.folder.iterdir()} == {"manifest.json", *bundle.checksums}
    readable = "".join(path.read_text(encoding="utf-8").lower() for path in bundle.folder.glob("*.json"))
    sentences = [x.text.lower() for x in written.triples(written.FOLDER / "triples") if x.text.count(" ") > 4]
    assert not [sentence for sentence in sentences[::10] if sentence in readable]


def test_hnsw_finds_what_the_exact_search_finds(detector, texts, monkeypatch):
    parts = detector._engine.parts
    queries = [
        parts.neighbours.vector(parts.encoder.topic(x), x.features[-1]) for x in parts.encoder.read(texts)
    ]
    stored = parts.bundle.arrays("neighbours.npz")
    for name, index in zip(neighbours.CLASSES, parts.neighbours.indexes, strict=True):
        assert isinstance(index, Hnsw)
        assert recall(index, stored[name], queries, 5) >= 0.99
    monkeypatch.setattr(neighbours, "hnsw_reads", lambda path: False)
    plain = Detector()
    scores = [[verdict.score for verdict in each.classify_many(texts)] for each in (plain, detector)]
    assert isinstance(plain._engine.parts.neighbours.indexes[0], Exact)
    assert scores[0] == pytest.approx(scores[1], abs=0.01)
