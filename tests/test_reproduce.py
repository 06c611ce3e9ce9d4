import numpy as np
import pytest

from conftest import FIXTURES
from sarcasm_bench.reproduce import cascade, probe, structure, witnesses
from sarcasm_bench.reproduce.settings import Settings

SMALL = FIXTURES / "bundle-v1"


def test_the_probe_finds_the_layer_that_knows_and_ignores_position():
    states = np.random.default_rng(0).normal(size=(60, 2, 4, 8))
    states[:, :, 3] += 9  # alike in both orders, as a liking for option A would be
    blind, _ = probe.cross_validate(states)
    states[:, 0, 2, 0] += 6
    leads, layers = probe.cross_validate(states)
    assert 0.3 < (blind > 0).mean() < 0.7
    assert ((leads > 0).mean(), layers) == (1, [2] * 5)


def test_the_two_by_two_table_leaves_out_silence():
    row = witnesses._summary("", np.array([1, 1, -1, -1, 1, 1]), np.array([1, -1, 1, -1, 1, 0]))
    assert row["both/neural/symbolic/neither"] == "2/1/1/1"
    assert (row["silent"], row["coverage"]) == pytest.approx((1 / 6, 3 / 6))
    assert row["when agreed"].startswith("0.667")


def test_witnesses_runs_on_any_model(stand_ins, checkpoint, tmp_path):
    tables = witnesses.run(Settings(stand_ins, tmp_path, SMALL, str(checkpoint())))
    for row in tables["snarks"]:
        spoken = sum(map(int, row["both/neural/symbolic/neither"].split("/")))
        assert spoken == round(30 * (1 - row["silent"]))
    assert len(tables["Probe"][0]["layers chosen"]) == 5


def test_structure_sets_the_three_side_by_side(stand_ins, tmp_path):
    tables = structure.run(Settings(stand_ins, tmp_path, SMALL))
    assert all({"end to end", "tags only", "hybrid"} < row.keys() for row in tables["Macro-F1 at 0.5"][1:])


def test_the_tag_order_that_tells_the_classes_apart_ranks_first():
    row = structure._ranked("", [(["NEG", "POS"], 1), (["POS", "NEG"], 0)] * 10)
    assert (row["rank of NEG→POS"], row["rank of POS→NEG"]) == (1, row["of"])


def test_cascade_learns_a_cue_that_is_there_and_none_that_is_not(stand_ins, checkpoint, triples, tmp_path):
    model, found = str(checkpoint()), []
    for cue in ("what a triumph", ""):
        for number, item in enumerate(triples[2:360:3]):
            ironic = number % 2
            path = stand_ins.data / "amazon-reviews" / ("Regular", "Ironic")[ironic] / f"{number}.txt"
            path.parent.mkdir(parents=True, exist_ok=True)
            parts = {"STARS": 3, "TITLE": cue * ironic, "PRODUCT": number // 2, "REVIEW": item.text}
            path.write_text("".join(f"<{k}>{v}</{k}>" for k, v in parts.items()), encoding="utf-8")
        rows = cascade.run(Settings(stand_ins, tmp_path, SMALL, model))["F1 of the ironic class"]
        f1 = {row["method"]: row["3 stars"] for row in rows}
        assert f1["two stars or fewer"] == 0
        found.append(f1["semigraph alone"])
    assert found[0] > 0.8 > 0.65 > found[1]
