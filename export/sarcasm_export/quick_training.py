"""Teach a bundle a user's labels, with its encoders frozen."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from sarcasm_edge.detector import open_bundle
from sarcasm_export import held_out, own_data, readings, thresholds
from sarcasm_export.draft import Draft, revising
from sarcasm_export.fitting import scales, vectors
from sarcasm_export.head_correction import Head
from sarcasm_export.own_data import MAX_FALSE_ALARMS, NAME, Weighted
from sarcasm_export.progress import say
from sarcasm_export.recipe import Calibration
from sarcasm_runtime.bundle.calibration import logit

MANY_ROWS = 2_000  # from which 15% are enough to calibrate on, and another 15% to test on


def train(
    examples: Sequence[Weighted], base: Path | None, output: Path, threads: int | None = None
) -> tuple[held_out.Truth, dict[str, np.ndarray]]:
    """Write the new bundle. Returns held-out rows, and each strategy's flags on them."""
    bundle, is_large = open_bundle(base), len(examples) >= MANY_ROWS
    with revising(bundle, output, output.name) as draft:
        draft.credit(NAME, "the builder's own file", "the builder's")
        rows = examples if is_large else [replace(item, split="train") for item in examples]
        trainer = _Trainer(draft, rows, base if "head" in bundle.parts else None, threads)
        return trainer.on_splits() if is_large else trainer.on_folds()


class _Trainer:
    def __init__(
        self, draft: Draft, rows: Sequence[Weighted], judge: Path | None, threads: int | None
    ) -> None:
        """`judge` is the bundle that picks the sarcastic passage of a long text."""
        self.draft, self.threads = draft, threads
        self.truth, self.splits = own_data.truth(rows), np.array([item.split for item in rows])
        numbered = [replace(item, group=str(n)) for n, item in enumerate(rows) if item.split != "test"]
        self.passages = list(own_data.shortened(numbered, judge, threads))
        self.owners = np.array([int(item.group) for item in self.passages])
        labels, shares = self.truth.labels[self.owners], 1 / np.bincount(self.owners)[self.owners]
        say(f"reading {len(numbered):,} texts")
        with draft.running(threads) as parts:
            parts.require(["encoder", "topic"], "quick training")
            texts = [parts.bundle.normalised(item.text).text for item in self.passages]
            encoders = [part for part in ("encoder", "small") if part in draft.parts]
            self.heads = {part: Head(parts, part, texts, labels, shares) for part in encoders}

    def on_folds(self) -> tuple[held_out.Truth, dict[str, np.ndarray]]:
        """Few rows: each fold is scored by heads fitted to the others, and then all are trained on."""
        draft, truth, folds = self.draft, self.truth, self.truth.folds()
        # These would speak for the old labels, and there are too few rows to fit them again.
        draft.drop("neighbours")
        draft.calibration = replace(draft.calibration, exits={}, quick_exits={})
        masks = [folds == fold for fold in np.unique(folds)]
        scores = {strategy: np.zeros(len(folds)) for strategy in thresholds.strategies(draft.parts)}
        for number, fold in enumerate(masks, 1):
            say(f"holding out part {number} of {len(masks)}")
            self._fit(~fold, [other for other in masks if other is not fold])
            for strategy, found in self._scores(fold).items():
                scores[strategy][fold] = found
        self._fit(np.ones(len(folds), bool), masks)
        self._set_thresholds(truth, scores)

        def flags(found: np.ndarray) -> np.ndarray:
            def judge(fold: np.ndarray) -> np.ndarray:
                return found[fold] >= thresholds.best(truth.only(~fold), found[~fold], MAX_FALSE_ALARMS)

            return held_out.in_turn(folds, judge) > 0

        return truth, {strategy: flags(found) for strategy, found in scores.items()}

    def on_splits(self) -> tuple[held_out.Truth, dict[str, np.ndarray]]:
        """Many rows: the neighbours, the scales and the early exits are fitted again too."""
        draft, (train, dev, test) = self.draft, (self.splits == name for name in ("train", "dev", "test"))
        self._fit(train, [dev])
        read, trained = self.heads["encoder"].readings, train[self.owners]
        known = readings.Readings(*(getattr(read, name)[trained] for name in vars(read)))
        with draft.running(self.threads) as parts:
            topic = parts.bundle.arrays("topic.npz")
        vectors.add_neighbours(
            draft, known, self.truth.labels[self.owners][trained].astype(int), topic, 2_000
        )
        say("calibration")
        with draft.running(self.threads) as parts:
            development = {NAME: [item for item in self.passages if item.split == "dev"]}
            draft.calibration = scales.fit(
                parts, development, {NAME: MAX_FALSE_ALARMS}, Calibration.recall_kept
            )
        self._set_thresholds(self.truth.only(dev), self._scores(dev))
        tests = self.truth.only(test)
        with draft.running(self.threads) as parts:
            names = thresholds.strategies(draft.parts)
            return tests, {
                name: thresholds.flags(parts, name, draft.calibration, tests.texts) for name in names
            }

    def _fit(self, chosen: np.ndarray, trials: Sequence[np.ndarray]) -> None:
        prior = logit(float(np.average(self.truth.labels[chosen], weights=self.truth.weights[chosen])))
        for head in self.heads.values():
            head.fit(self.draft, chosen[self.owners], [held[self.owners] for held in trials], prior)

    def _scores(self, chosen: np.ndarray) -> dict[str, np.ndarray]:
        texts, names = self.truth.only(chosen).texts, thresholds.strategies(self.draft.parts)
        with self.draft.running(self.threads) as parts:
            return {name: thresholds.reach(parts, name, self.draft.calibration, texts) for name in names}

    def _set_thresholds(self, truth: held_out.Truth, scores: dict[str, np.ndarray]) -> None:
        for strategy, found in scores.items():
            threshold = thresholds.best(truth, found, MAX_FALSE_ALARMS)
            self.draft.calibration = thresholds.moved(self.draft.calibration, strategy, threshold)
