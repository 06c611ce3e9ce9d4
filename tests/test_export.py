import csv
import json
import re
from collections import Counter

import numpy as np
import onnx
import pytest
import torch
import transformers
from sklearn.metrics import f1_score

from goldens import STANDALONE
from hostile import samples
from sarcasm_edge import BundleError, Detector, InputError
from sarcasm_edge.detector import open_bundle
from sarcasm_export import parity, recipe
from sarcasm_export.cli import main
from sarcasm_export.convert import sarcastic_class
from sarcasm_export.corpora import written
from sarcasm_export.corpora.catalogue import CORPORA
from sarcasm_export.fitting import exits, structure
from sarcasm_export.neural import adapters, checkpoints, loop, operators, pruning, training, vocabulary
from sarcasm_export.neural.network import Packed
from sarcasm_runtime.neural.structure import Structure
from sarcasm_runtime.neural.tagger import TAGS
from sarcasm_runtime.text.normalise import normalise


@pytest.fixture
def labelled(tmp_path):
    """A user's file whose rule the shipped model does not know: only literal complaints count."""
    triples = [item for item in written.triples(written.FOLDER / "triples") if item.split == "train"]
    with (tmp_path / "reviews.csv").open("w", encoding="utf-8", newline="") as file:
        rows = ((item.text, "yes" if number % 3 == 2 else "no") for number, item in enumerate(triples[:450]))
        csv.writer(file).writerows([("Review", "Label"), *rows])
    return tmp_path / "reviews.csv"


@pytest.mark.parametrize("strategy", STANDALONE)
def test_a_built_bundle_serves_every_strategy(tiny, strategy, texts):
    verdicts = list(Detector(bundle=tiny, strategy=strategy).classify_many(texts))
    assert len({verdict.score for verdict in verdicts}) > 10


@pytest.mark.parametrize("which", ["tiny", "shipped"])
def test_cpu_graphs_are_fused_and_cannot_saturate(which, tiny):
    bundle = open_bundle(tiny if which == "tiny" else None)
    for path in bundle.folder.glob("*.onnx"):
        onnx.checker.check_model(path)
    graphs = [onnx.load(path).graph for path in bundle.folder.glob("encoder-*.cpu.onnx")]
    counts = Counter(node.op_type for graph in graphs for node in graph.node)
    layers = bundle.parts["encoder"].depths[-1]
    assert [counts[name] for name in ("MultiHeadAttention", "Gelu", "MatMul")] == [layers, layers, 0]
    for graph in graphs:
        tensors = {tensor.name: tensor for tensor in graph.initializer}
        products = [node for node in graph.node if node.op_type == "DynamicQuantizeMatMul"]
        # Two products of 255 and 63 fit the 16 bits that AVX2 adds them in.
        assert max(np.abs(onnx.numpy_helper.to_array(tensors[n.input[1]])).max() for n in products) == 63


def test_a_second_build_resumes_and_refuses_a_model_that_disagrees(
    tiny, tiny_recipe, run, monkeypatch, tmp_path
):
    real = operators.seven_bits
    monkeypatch.setattr(operators, "seven_bits", lambda weight: real(weight.roll(1, 0)))
    work = ["--work", tiny.with_name("tiny.work")]
    result = run(main, "build", tiny_recipe, "--output", tmp_path / "broken", *work, status=1)
    assert result.stderr.count("done before") == 5
    assert "disagree with PyTorch" in result.stderr
    assert list(tmp_path.iterdir()) == []
    assert "already exists" in run(main, "build", tiny_recipe, "--output", tiny, status=1).stderr


def test_parity_refuses_nan():
    with pytest.raises(BundleError):
        parity.check("logits", np.arange(4.0), np.full(4, np.nan))


def test_interrupted_training_ends_where_unbroken_training_does(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SAVE_SECONDS", -1)

    def train(name, stop_at=None):
        torch.manual_seed(0)
        model, seen = torch.nn.Linear(1, 1), []

        def loss_of(batch):
            if batch == stop_at:
                raise KeyboardInterrupt
            seen.append(batch)
            return (model(torch.ones(1)) - batch).square().sum()

        loop.optimise(model, range(10), loss_of, 0.1, tmp_path / name)
        return model.weight.item(), seen[0]

    with pytest.raises(KeyboardInterrupt):
        train("broken", stop_at=6)
    assert train("broken") == (train("whole")[0], 6)


def test_int8_adapters_give_the_true_gradients():
    torch.manual_seed(0)
    base, rows = torch.nn.Linear(64, 32), torch.randn(20, 64, requires_grad=True)
    adapter = adapters.Adapted(base, 4, (torch.randn(64) / 9, torch.rand(64) + 0.5))
    adapter.up.data.normal_(std=0.1)
    wanted = [rows, adapter.down, adapter.up]
    exact = base(rows) + rows @ adapter.down @ adapter.up
    pairs = (torch.autograd.grad(output.square().sum(), wanted) for output in (adapter(rows), exact))
    assert all((ours - true).norm() < 0.04 * true.norm() for ours, true in zip(*pairs, strict=True))


def test_rounding_keeps_the_mean_output_when_some_tokens_have_an_outsized_channel():
    torch.manual_seed(0)
    linear, rows = torch.nn.Linear(64, 32), torch.randn(400, 64)
    linear.weight.data[:, 0] *= 0.01  # so small that it rounds badly
    rows[::4, 0] = 400
    centre = rows.mean(0)
    rounded = operators.Int8Linear(linear, (centre, (rows - centre).abs().amax(0)))
    assert (rounded(rows.half()).float() - linear(rows)).mean(0).abs().max() < 0.002


def test_pruning_removes_what_does_nothing(checkpoint, texts):
    model = checkpoints.pretrained(str(checkpoint()))
    for layer in model.network.layers:
        layer.out.weight.data[:, 16:32] = 0
        layer.down.weight.data[:, ::2] = 0
    before = training.predict(model, model.encode(texts), exact=True)
    pruning.narrow(model, [(text, "") for text in texts], 2 * 64 * (4 * 48 + 2 * 48))
    assert model.network.shape.layers == [(3, 48)] * 2
    assert training.predict(model, model.encode(texts), exact=True) == pytest.approx(before, abs=1e-4)


def test_a_pruned_vocabulary_still_encodes_any_text(checkpoint, texts):
    model = checkpoints.pretrained(str(checkpoint()))
    vocabulary.shrink(model, 400, texts)
    assert model.tokenizer.get_vocab_size() == len(model.network.words.weight) < 410
    awkward = [normalise(text) for text in samples(100)]
    assert [model.tokenizer.decode(ids[1:-1], False) for ids in model.encode(awkward, 512)] == awkward


def test_the_exported_teacher_matches_its_checkpoint(tiny, texts):
    (path,) = tiny.with_name("tiny.work").glob("teacher1-*.pt")
    model = checkpoints.load(path)
    (ids,) = model.encode(texts[:1])
    theirs = transformers.AutoModelForSequenceClassification.from_pretrained(path.with_suffix(""))
    lead = theirs(torch.tensor([ids])).logits.diff().item()
    assert lead == pytest.approx(model.network(Packed([ids])).item(), abs=1e-4)


@pytest.mark.parametrize(
    ("kind", "labels", "options", "index"),
    [
        ("RobertaForSequenceClassification", ["LABEL_0", "LABEL_1"], [], 1),
        ("BertForSequenceClassification", ["a", "b", "c"], ["--positive", "a"], 0),
    ],
)
def test_a_converted_classifier_scores_like_transformers(
    checkpoint, run, tmp_path, texts, kind, labels, options, index
):
    source = checkpoint(kind, spread=0.12, id2label=dict(enumerate(labels)))
    run(main, "convert", source, "--output", tmp_path / "out", *options)
    model = getattr(transformers, kind).from_pretrained(source)
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    plain = [normalise(text) for text in texts[:30]]
    wanted = [
        model(**tokenizer(text, return_tensors="pt")).logits.softmax(1)[0, index].item() for text in plain
    ]
    scores = [verdict.score for verdict in Detector(bundle=tmp_path / "out").classify_many(plain)]
    assert scores == pytest.approx(wanted, abs=0.02)
    assert np.corrcoef(scores, wanted)[0, 1] > 0.98


def test_the_sarcastic_label_is_found_or_asked_for():
    assert sarcastic_class(["non_irony", "irony"], None) == 1
    assert sarcastic_class(["SARCASM", "NOT_SARCASM"], None) == 0
    with pytest.raises(InputError, match="--positive"):
        sarcastic_class(["negative", "positive"], None)


def test_a_converted_encoder_gets_its_head_from_quick_training(checkpoint, run, tmp_path, labelled):
    run(main, "convert", checkpoint(), "--output", tmp_path / "bare")
    with pytest.raises(BundleError, match="--quick"):
        Detector(bundle=tmp_path / "bare")
    run(main, "train", labelled, "--quick", "--bundle", tmp_path / "bare", "--output", tmp_path / "whole")
    assert Detector(bundle=tmp_path / "whole").classify("It broke.").stage == "neural"


def test_a_converted_tagger_joins_a_bundle(checkpoint, tiny, run, tmp_path):
    source = checkpoint("RobertaForTokenClassification", id2label={0: "O", 1: "B-THING", 2: "I-THING"})
    run(main, "convert", source, "--into", tiny, "--output", tmp_path / "out")
    text = "The clutch went on the motorway and nobody came to help us."
    before, after = (Detector(bundle=path).explain(text) for path in (tiny, tmp_path / "out"))
    assert after.score == before.score
    assert {item.kind for item in after.evidence} & {"THING", *TAGS} == {"THING"}


def test_an_unknown_model_is_named(run, tmp_path):
    assert (
        "nowhere" in run(main, "convert", tmp_path / "nowhere", "--output", tmp_path / "out", status=1).stderr
    )


def test_quick_training_learns_a_users_own_rule(run, labelled, tmp_path):
    table = run(main, "train", labelled, "--quick", "--output", tmp_path / "own").stdout
    accuracy = {line.split()[0]: float(line.split()[-1]) for line in table.splitlines()[2:]}
    assert accuracy["yours"] > max(0.75, accuracy["default"] + 0.2)


def test_full_training_needs_no_recipe(run, labelled, checkpoint, tmp_path):
    result = run(main, "train", labelled, "--model", checkpoint(), "--own-only", "--output", tmp_path / "own")
    assert [line.split()[0] for line in result.stdout.splitlines()[2:]] == ["default", "yours"]
    assert [corpus["name"] for corpus in open_bundle(tmp_path / "own").corpora][:1] == ["own"]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [(["1"] * 60, "0 distinct sincere"), (["0", "1"] * 5, "at least 20"), (["0", "maybe"] * 30, "maybe")],
)
def test_unusable_training_data_fails_before_any_work(run, tmp_path, labels, cause):
    (tmp_path / "in.csv").write_text(
        "text,label\n" + "".join(f"text {n},{x}\n" for n, x in enumerate(labels))
    )
    assert cause in run(main, "train", tmp_path / "in.csv", "--output", tmp_path / "out", status=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_calibrate_meets_the_users_limit(run, triples, tmp_path):
    rows = [{"text": item.text, "label": item.label} for item in triples[:450]]
    (tmp_path / "in.json").write_text(json.dumps(rows))
    run(main, "calibrate", tmp_path / "in.json", "--max-false-alarms", "0.01", "--output", tmp_path / "out")
    flags = [
        v.is_sarcastic for v in Detector(bundle=tmp_path / "out").classify_many(row["text"] for row in rows)
    ]
    assert 1 <= sum(flags[1::3]) + sum(flags[2::3]) <= 3
    assert sum(flags[0::3]) > 3


def test_packaged_recipes_load_and_a_typo_is_named(tmp_path, tiny_recipe):
    assert "snarks" not in recipe.load("default").corpora
    permissive = recipe.load("permissive")
    assert {CORPORA[name].licence for name in permissive.corpora} <= {"MIT", "Apache 2.0", "CC BY 4.0"}
    assert not permissive.symbolic.treebanks
    (tmp_path / "typo.toml").write_text(tiny_recipe.read_text().replace("exits", "exists"))
    with pytest.raises(InputError, match=r"recipe\.student has no setting 'exists'"):
        recipe.load(str(tmp_path / "typo.toml"))


def head_step(cost, margins):
    return exits.Recorded(cost, margins, np.ones(len(margins)), np.zeros(len(margins), bool))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("max_false_alarms = { written", "max_false_alarms = { writen", "'writen'.*not among"),
        ("[tagger]\nmodel = '", "[tagger]\nmodel = 'WIDE' # '", "is 32 wide"),
        ("[teacher]\nmodel = '", "[teacher]\nmodel = 'BERT' # '", "must be of RoBERTa's family"),
        ("[small]\nmodel = '", "[small]\nmodel = 'SLOW' # '", "no fast tokenizer"),
        ("averaged = 2", "averaged = 0", "must be 1 or more"),
    ],
)
def test_a_recipe_that_cannot_work_fails_before_any_training(
    tiny_recipe, checkpoint, run, tmp_path, old, new, cause
):
    other = checkpoint("BertModel" if "BERT" in new else "RobertaModel")
    if "WIDE" in new:
        transformers.AutoConfig.from_pretrained(other, hidden_size=32).save_pretrained(other)
    if "SLOW" in new:
        (other / "tokenizer.json").unlink()
        (other / "tokenizer_config.json").write_text('{"tokenizer_class": "ByT5Tokenizer"}')
    text = tiny_recipe.read_text().replace(old, re.sub("WIDE|BERT|SLOW", other.as_posix(), new))
    (tmp_path / "bad.toml").write_text(text)
    result = run(main, "build", tmp_path / "bad.toml", "--output", tmp_path / "out", status=1)
    assert re.search(cause, result.stderr)
    assert "phase" not in result.stderr


def test_exits_keep_the_recall_that_was_asked_for():
    chance = np.random.default_rng(0)
    final = chance.normal(-1, 3, 4000)
    early = final + chance.normal(0, 2, 4000)
    sources = np.array(["a", "b"] * 2000)
    trial = exits.Trial({"head2": head_step(0.3, early)}, final, final > 0, sources)
    settled = early <= -exits.fit(trial, 0.98)["head2"].below
    assert settled.mean() > 0.2
    assert all(settled[(final > 0) & (sources == name)].mean() <= 0.02 for name in "ab")


def test_exits_keep_macro_f1_whatever_recall_may_go():
    chance = np.random.default_rng(0)
    final = chance.normal(0, 3, 4000)
    stages = {name: final + chance.normal(0, 4, 4000) for name in ("head2", "head4")}
    steps = {"head2": head_step(0.3, stages["head2"]), "head4": head_step(0.6, stages["head4"])}
    trial = exits.Trial(steps, final, final > 0, np.zeros(4000))
    rules = exits.fit(trial, 0.5)
    settled = np.any([stages[name] <= -rule.below for name, rule in rules.items() if rule.below], 0)
    assert settled.mean() > 0.05
    assert f1_score(final > 0, (final > 0) & ~settled, average="macro") >= 0.995


def test_stage_two_matches_scikit_learn():
    chance = np.random.default_rng(0)
    tags = [list(chance.choice(TAGS, chance.integers(1, 7))) for _ in range(500)]
    labels = np.array([("POS" in row and "NEG" in row) != (chance.random() < 0.2) for row in tags])
    grams = structure.vectoriser()
    model = structure.adaboost().fit(grams.fit_transform(tags[:300]), labels[:300])
    ours = Structure(json.loads(json.dumps(structure.stored(grams, model))))
    assert [ours.decision(row) for row in tags] == pytest.approx(
        model.decision_function(grams.transform(tags))
    )


def test_smaller_exit_margins_settle_more_texts_early(run, detector, labelled, texts, tmp_path):
    run(main, "calibrate", labelled, "--exit-margins", "0", "--output", tmp_path / "out")
    hasty = Detector(bundle=tmp_path / "out", threshold=detector.threshold)
    asked = [sum(len(v.signals) for v in each.classify_many(texts)) for each in (hasty, detector)]
    assert asked[0] < asked[1]
