"""Build a bundle from a recipe. Each slow step keeps its result in the workspace."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from torch import nn

from sarcasm_export import mixture, parity, readings
from sarcasm_export.corpora import spans, treebanks
from sarcasm_export.corpora.catalogue import Library, missing
from sarcasm_export.corpora.example import Example, identity, share
from sarcasm_export.draft import Draft, check_output, drafting
from sarcasm_export.fitting import (
    language,
    lexicons,
    long_texts,
    markers,
    pos,
    scales,
    semigraph,
    structure,
    vectors,
)
from sarcasm_export.fitting.regression import balanced
from sarcasm_export.neural import checkpoints, graphs, paraphrases, phases, preflight, tagging, training
from sarcasm_export.progress import say
from sarcasm_export.recipe import Recipe
from sarcasm_export.workspace import Workspace
from sarcasm_runtime.bundle.calibration import Calibration
from sarcasm_runtime.bundle.settings import companion
from sarcasm_runtime.errors import InputError
from sarcasm_runtime.symbolic.pos import PosTagger
from sarcasm_runtime.text.normalise import normalise
from sarcasm_runtime.text.passages import WINDOW
from sarcasm_runtime.text.words import words

_PARITY_TEXTS = 2_400  # shared among the development sets


def build(recipe: Recipe, library: Library, work: Workspace, output: Path) -> None:
    check_output(output)
    preflight.check(recipe)
    say("corpora")
    for name in recipe.corpora:
        library.load(name, "train")  # a missing corpus should fail now, not in an hour
    settings = recipe.calibration
    development, long = (
        {n: library.load(n, "dev") for n in ns} for ns in (settings.corpora, settings.long_texts)
    )
    trainer = phases.Trainer(library, work)
    trained = {"encoder": trainer.student(recipe)}
    if recipe.small:
        trained["small"] = trainer.small(recipe.small, trained["encoder"])
    with drafting(output, recipe.name, recipe.language) as draft:
        for name in recipe.corpora:
            draft.credit(name, library.corpora[name].credit, library.corpora[name].licence)
        if long:
            draft.calibration = Calibration(window=long_texts.WINDOW, whole=long_texts.WHOLE)
        builder = _Builder(recipe, library, work, draft, trained)
        builder.encoders(development)
        builder.neighbours()
        builder.symbolic()
        builder.tagger()
        say("calibration")
        with draft.running() as parts:
            fitted = scales.fit(parts, development, settings.max_false_alarms, settings.recall_kept)
            draft.calibration = long_texts.with_whole_rule(parts, fitted, long) if long else fitted
    say(f"wrote {output}")


class _Builder:
    def __init__(
        self, recipe: Recipe, library: Library, work: Workspace, draft: Draft, trained: Mapping[str, Path]
    ) -> None:
        self.recipe = recipe
        self.library = library
        self.work = work
        self.draft = draft
        self.trained = trained  # each encoder's checkpoint, by its part

    def encoders(self, development: Mapping[str, list[Example]]) -> None:
        typical = mixture.texts_of(self.library, self.recipe.neighbours.corpora)
        short = ([x for x in examples if len(x.text) <= WINDOW] for examples in development.values())
        checked = [item for examples in short for item in examples[: _PARITY_TEXTS // len(development)]]
        weights = {}
        for part, plan in (("encoder", self.recipe.student), ("small", self.recipe.small)):
            if plan:
                say(f"{part}: ONNX export, fusion, int8")
                model = checkpoints.load(self.trained[part])
                weights[part] = sum(value.numel() for value in model.network.layers.parameters())
                graphs.write_encoder(self.draft, model, typical, part)
                self._heads(part, model, any(phase.sentiment for phase in plan.phases))
                self._parity(part, model, checked)
        if "small" in weights:
            self.draft.parts["small"]["shares"] = [round(weights["small"] / weights["encoder"], 3)]

    def _heads(self, part: str, model: checkpoints.Model, sentiment: bool) -> None:
        def arrays(linear: nn.Linear, suffix: object = "") -> dict[str, np.ndarray]:
            return {f"{kind}{suffix}": value.numpy() for kind, value in linear.state_dict().items()}

        network = model.network
        heads = (arrays(network.head(index).logit, index) for index in range(len(network.heads)))
        self.draft.add_arrays(companion(part, "head"), {k: v for head in heads for k, v in head.items()})
        if sentiment:
            self.draft.add_arrays(companion(part, "sentiment"), arrays(network.sentiment))

    def _parity(self, part: str, model: checkpoints.Model, checked: list[Example]) -> None:
        with self.draft.running() as parts:
            texts = [readings.clipped(parts, normalise(item.text)) for item in checked]
            exported = readings.read(parts, texts, part).logits
        reference = self._cached(
            "reference", texts, lambda: training.predict(model, model.encode(texts, 512), exact=True), part
        )
        report = parity.check("logits", reference, exported)
        labels = [bool(item.label) for item in checked]
        for name, logits in (("pytorch", reference), ("onnx", exported)):
            report[f"auroc_{name}"] = round(float(roc_auc_score(labels, logits[:, -1])), 4)
        self.draft.parts[part]["parity"] = report

    def neighbours(self) -> None:
        say("neighbours")
        settings = self.recipe.neighbours
        texts, labels, _ = self._labelled(settings.corpora)
        with self.draft.running() as parts:
            read = {part: readings.read(parts, texts, part) for part in self.trained}
        wanted = None
        if name := settings.paraphrase_model:
            wanted = self.work.array("paraphrases", (name, texts), lambda: paraphrases.embed(name, texts))
        projections = {part: vectors.topic(found.early, wanted) for part, found in read.items()}
        for part, projection in projections.items():
            self.draft.add_arrays(companion(part, "topic"), projection)
        vectors.add_neighbours(
            self.draft, read["encoder"], labels, projections["encoder"], settings.per_class
        )

    def symbolic(self) -> None:
        say("semigraph")
        draft, settings = self.draft, self.recipe.symbolic
        texts = mixture.texts_of(self.library, settings.corpora)
        tagger = self._pos(texts)
        sentiment = lexicons.sentiment()
        for credit in sentiment.credits:
            draft.credit(*credit)
        features = semigraph.Features(tagger, sentiment)
        with draft.running() as parts:
            logits = self._cached("logits", texts, lambda: readings.read(parts, texts).logits[:, -1])
        draft.add_json("semigraph", semigraph.distil(features, texts, logits, settings.features))
        draft.add_json("language", language.fit(texts, self.recipe.language))
        draft.add_json("markers", markers.fit(tagger))
        if settings.witness:
            # Without plain words, it could not tell apart two texts that differ in one.
            features = semigraph.Features(tagger, sentiment, plain_words=True)
            labelled = self._labelled(settings.witness)
            draft.add_json("witness", semigraph.from_labels(features, *labelled, settings.features))
            draft.add_json("polarity", sentiment.polarity)

    def _pos(self, texts: list[str]) -> PosTagger:
        sentences: list[treebanks.Sentence] = []
        for name in self.recipe.symbolic.treebanks:
            if name not in treebanks.TREEBANKS:
                raise InputError(f"unknown treebank {name!r}; use {', '.join(treebanks.TREEBANKS)}")
            bank = treebanks.TREEBANKS[name]
            self.draft.credit(name, bank.credit, bank.licence)
            try:
                sentences += treebanks.sentences(self.library.data / name / bank.train)
            except FileNotFoundError as error:
                raise missing(name, error, self.library.data) from error
        used = Counter(word for text in texts for word in words(text))
        lexicon = {word: tag for word, tag in lexicons.parts_of_speech().items() if used[word]}
        stored = pos.fit(sentences, lexicon)
        self.draft.add_json("pos", stored)
        return PosTagger(stored)

    def tagger(self) -> None:
        if not (settings := self.recipe.tagger):
            return
        say("tagger")
        drawn = spans.draw(self.library, settings.corpora)
        examples = [item for item in drawn if share(f"unseen/{item.text}") >= settings.unseen]
        for name in settings.corpora:
            self.draft.credit(name, spans.SPAN_CORPORA[name].credit, spans.SPAN_CORPORA[name].licence)
        path = self.work.path("tagger.pt", self.trained["encoder"], replace(settings, structure={}))
        with self.draft.running() as parts:
            tagging.add_tagger(self.draft, parts, settings, examples, path)
        if not settings.structure:
            return
        say("structure")
        # Tags on text that the tagger knows by heart would be cleaner than any that users get.
        seen = {identity(example.text) for example in examples}
        texts, labels, weights = self._labelled(settings.structure)
        unseen = np.flatnonzero([identity(text) not in seen for text in texts])
        with self.draft.running() as parts:
            tags = scales.tags_of(parts, [readings.clipped(parts, texts[i]) for i in unseen])
        chosen = unseen[[bool(found) for found in tags]]
        if np.bincount(labels[chosen], minlength=2).min() < 10:
            raise InputError(
                "`tagger.structure` needs 10 tagged texts of each class that the tagger did not see"
            )
        stored = structure.fit([found for found in tags if found], labels[chosen], weights[chosen])
        say(f"  weighted F1 by classifier: {stored['comparison']}")
        self.draft.add_json("structure", stored)

    def _labelled(self, amounts: Mapping[str, float]) -> tuple[list[str], np.ndarray, np.ndarray]:
        """Texts, labels, and weights that even out each corpus's classes."""
        texts, labels, weights = [], [], []
        for name, amount in amounts.items():
            examples = mixture.examples_of(self.library, {name: amount}, lambda x: x.label is not None)
            texts += [item.text for item in examples]
            labels.append(np.array([item.label for item in examples], int))
            weights.append(balanced(labels[-1], [name] * len(examples)))
        return texts, np.concatenate(labels), np.concatenate(weights)

    def _cached(
        self, name: str, texts: list[str], compute: Callable[[], np.ndarray], part: str = "encoder"
    ) -> np.ndarray:
        return self.work.array(name, (self.trained[part].name, texts), compute)
