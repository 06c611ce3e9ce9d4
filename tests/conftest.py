import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from sarcasm_edge import Detector
from sarcasm_export.corpora import written
from sarcasm_export.corpora.catalogue import Corpus, Library

FIXTURES = Path(__file__).parent / "fixtures"
TINY_RECIPE = """
name = "tiny"

[teacher]
model = '{model}'
phases = [{{ corpora = {{ written = 0.02 }} }}]

[student]
model = "teacher"
exits = [1]
vocabulary = 900
phases = [
    {{ corpora = {{ written = 0.1, written-sincere = 0.1 }}, rate = 2e-3, wrap = 0.1, tags.written = 0.1 }},
    {{ corpora = {{ written = 0.1, written-turns = 0.04 }}, rate = 2e-3, millions = 0.045, imitation = 1 }},
]

[small]
model = '{model}'
layers = [1, 2]
vocabulary = 800
averaged = 2

[[small.phases]]
corpora = {{ written = 0.15, written-turns = 0.04 }}
rank = 0
rate = 2e-3
sentiment = 1
embeddings = true
unrelated_context = 0.1

[[small.phases]]
corpora = {{ written = 0.02 }}

[symbolic]
corpora = {{ written = 0.1, written-sincere = 0.2 }}
witness = {{ written = 0.1 }}
features = 1500

[neighbours]
corpora = {{ written = 0.05 }}
paraphrase_model = '{model}'
per_class = 100

[tagger]
model = '{model}'
layers = 1
width = 64
rate = 4e-3
corpora = {{ written = 2 }}
structure = {{ written = 0.05 }}

[calibration]
corpora = ["written", "written-sincere"]
max_false_alarms = {{ written = 0.2 }}
"""


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("SARCASM_BUNDLE", raising=False)
        patch.setenv("SARCASM_DATA", str(tmp_path_factory.mktemp("no-corpora")))
        patch.setenv("HF_HUB_OFFLINE", "1")
        yield


@pytest.fixture(scope="session")
def detector():
    with Detector() as shipped:
        yield shipped


@pytest.fixture(scope="session")
def triples():
    """Development texts of the written corpus: sarcastic, twin, literal, and so on."""
    return [item for item in written.triples(written.FOLDER / "triples") if item.split == "dev"]


@pytest.fixture(scope="session")
def texts(triples):
    return [item.text for item in triples[::7]]


@pytest.fixture(scope="session")
def stand_ins(tmp_path_factory, triples):
    """A library in which a few written triples stand in for every public corpus."""

    def read(_):
        for number, item in enumerate(triples[:270]):
            if number % 3 < 2:
                yield replace(item, split=("train", "dev", "test")[number // 90])

    folder = tmp_path_factory.mktemp("stand-ins")
    library = Library(folder)
    public = [name for name in library.corpora if not name.startswith("written")]
    library.corpora |= dict.fromkeys(public, Corpus(folder, read, "", ""))
    return library


@pytest.fixture(scope="session")
def run():
    """Run a command in this process, and check its exit status."""

    def invoke(program, *arguments, status=0, **options):
        result = CliRunner().invoke(program, [str(a) for a in arguments], catch_exceptions=False, **options)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory, triples):
    """Make a two-layer random RoBERTa checkpoint with the given head."""
    import tokenizers
    import torch
    import transformers

    def make(kind="RobertaModel", corpus=None, spread=0.05, **settings):
        folder = tmp_path_factory.mktemp(kind)
        trainer = tokenizers.ByteLevelBPETokenizer()
        special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
        corpus = corpus or [item.text for item in triples]
        trainer.train_from_iterator(corpus, 1200, show_progress=False, special_tokens=special)
        tokenizer = transformers.RobertaTokenizerFast(*trainer.save_model(str(folder)))
        torch.manual_seed(0)
        model_class = getattr(transformers, kind)
        config = model_class.config_class(
            vocab_size=len(tokenizer),
            hidden_size=64,
            num_hidden_layers=2,
            num_attention_heads=4,
            intermediate_size=96,
            max_position_embeddings=514,
            initializer_range=spread,
            **settings,
        )
        model = model_class(config)
        with torch.no_grad():  # a table that four bits can hold, as pretrained ones nearly are
            table = model.get_input_embeddings().weight
            table.copy_(torch.randint(-8, 8, table.shape) / 8)[:, ::32] = -1
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return folder

    return make


@pytest.fixture(scope="session")
def tiny_recipe(tmp_path_factory, checkpoint):
    path = tmp_path_factory.mktemp("recipe") / "tiny.toml"
    path.write_text(TINY_RECIPE.format(model=checkpoint()), encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def tiny(tiny_recipe, run):
    """A bundle with every part, built by the real command."""
    from sarcasm_export.cli import main

    output = tiny_recipe.with_name("tiny")
    run(main, "build", tiny_recipe, "--output", output)
    return output


@pytest.fixture
def small_copy(tmp_path):
    """A small bundle that a test may damage."""
    return Path(shutil.copytree(FIXTURES / "bundle-v1", tmp_path / "bundle"))
