"""The comparison of starts, on random two-layer models."""

from dataclasses import replace

from sarcasm_bench import trials
from sarcasm_export import recipe
from sarcasm_export.recipe import Phase, Student


def unlabelled_too(load):
    def loaded(name, split):
        if (name, split) == ("sarc", "train"):
            return [replace(item, label=None) for item in load("written", split)]
        return load(name, split)

    return loaded


def test_every_start_is_trained_and_scored(checkpoint, stand_ins, run, tmp_path, monkeypatch):
    model = str(checkpoint())
    student = Student(model, [Phase({"written": 0.02}, rank=0)])
    plan = replace(recipe.load("default"), student=student, small=student)
    monkeypatch.setattr(recipe, "load", lambda _: plan)
    monkeypatch.setattr(trials, "Library", lambda _: stand_ins)
    monkeypatch.setattr(trials, "_DISTILLED", model)
    monkeypatch.setattr(stand_ins, "load", unlabelled_too(stand_ins.load))
    lines = run(trials.main, "starts", "--data", tmp_path, "--work", tmp_path).stdout.splitlines()
    assert len(lines) == len(list(tmp_path.glob("*.pt"))) == 5
    assert all(0 < float(line.rpartition("mean ")[2]) < 1 for line in lines)
