"""Predict a class from coded inputs, and measure on held-out runs how well that works."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from funcclust.arrays import Floats, Integers

N_FOLDS = 5
TREES_PER_FOLD = 12
MOST_RUNS = 4000
RUNS_KEPT_PER_CLASS = 200
SHUFFLED_RUNS = 2000
VALUES_PER_BATCH = 2**22
LEAST_Z_SCORE = 2.5  # Unrelated inputs pass about once in a hundred times.


def stratified_sample(classes: Integers, rng: np.random.Generator) -> Integers:
    """Choose about `MOST_RUNS` runs in proportion to the classes, but keep rare classes whole."""
    counts = np.bincount(classes)
    least = min(RUNS_KEPT_PER_CLASS, max(N_FOLDS, MOST_RUNS // len(counts)))
    quotas = np.clip(counts * MOST_RUNS // len(classes), np.minimum(least, counts), counts)
    members = np.split(np.argsort(classes, kind="stable"), np.cumsum(counts)[:-1])
    return np.concatenate(
        [rng.choice(rows, n, replace=False) for rows, n in zip(members, quotas, strict=True)]
    )


class CrossFittedForest:
    """Random forests, each fitted without one fold of the runs.

    Each is scored on its own fold, and together they predict new runs, so no tree is grown twice.

    Parameters
    ----------
    codes, classes
        A `stratified_sample`: grouped by class, and shuffled within each.
    shares
        The share of each class among all runs.
    widths
        The number of columns of `codes` that belong to each input.
    favor_rare
        Predict the class whose probability most exceeds its share, not the most probable one.
        This suits an event that is never the likelier outcome.
    """

    def __init__(
        self,
        codes: Floats,
        classes: Integers,
        shares: Floats,
        widths: Sequence[int],
        favor_rare: bool,
        rng: np.random.Generator,
    ) -> None:
        self.shares, self.favor_rare = shares, favor_rare
        self.counts = np.bincount(classes)
        self.forests: list[Any] = []
        # A class of one run is never in a fold and in its training set at once.
        self.scored = self.counts > 1
        self.balanced_accuracy = self.chance = 1 / max(int(self.scored.sum()), 1)
        self.importance: Floats = np.zeros(len(widths))
        self.informative = False
        if widths and self.scored.sum() > 1:
            self._fit(codes, classes, widths, rng)

    def predict_proba(self, codes: Floats) -> Floats:
        """Return ``(n_runs, n_classes)`` probabilities: the plain shares, if the inputs explain nothing."""
        if not self.informative:
            return np.tile(self.shares, (len(codes), 1))
        votes = sum(self._votes(forest, codes) for forest in self.forests)
        return _normalized(votes / self.counts * self.shares)

    def decide(self, probabilities: Floats) -> Integers:
        """Return the class predicted from each row of probabilities."""
        baseline = self.shares if self.favor_rare and self.informative else 1
        return np.asarray((probabilities / baseline).argmax(axis=1))

    def _fit(self, codes: Floats, classes: Integers, widths: Sequence[int], rng: np.random.Generator) -> None:
        from sklearn.ensemble import RandomForestClassifier

        # Probabilities as they would be if all classes were equally common.
        balanced = np.empty((len(classes), len(self.counts)))
        drops = np.empty((len(classes), len(widths)))
        for fold in range(min(N_FOLDS, len(classes))):
            held = np.arange(len(classes)) % N_FOLDS == fold
            forest = RandomForestClassifier(
                TREES_PER_FOLD,
                criterion="entropy",
                # Few inputs matter in most studies, so a split should see many of them.
                max_features=min(codes.shape[1], int(np.ceil(2 * np.sqrt(codes.shape[1])))),
                min_samples_leaf=int(np.clip(self.counts[self.scored].min() // 8, 1, 5)),
                random_state=int(rng.integers(2**31)),
            ).fit(codes[~held], classes[~held])
            self.forests.append(forest)
            balanced[held] = self._balanced(forest, codes[held])
            shuffled = self._shuffled_chances(forest, codes, held, classes[held], widths, rng)
            drops[held] = balanced[held, classes[held]][:, None] - shuffled

        self.informative = self._z_score(balanced.argmax(axis=1), classes) > LEAST_Z_SCORE
        predicted = balanced.argmax(axis=1) if self.favor_rare else (balanced * self.shares).argmax(axis=1)
        self.balanced_accuracy = float(self._class_average(predicted == classes, classes))
        self.importance = np.maximum(self._class_average(drops, classes), 0)

    def _votes(self, forest: Any, codes: Floats) -> Floats:
        votes = np.zeros((len(codes), len(self.counts)))
        votes[:, forest.classes_] = forest.predict_proba(codes)
        return votes

    def _balanced(self, forest: Any, codes: Floats) -> Floats:
        return _normalized(self._votes(forest, codes) / self.counts)

    def _shuffled_chances(
        self,
        forest: Any,
        codes: Floats,
        held: Any,
        truth: Integers,
        widths: Sequence[int],
        rng: np.random.Generator,
    ) -> Floats:
        """The probability of each held-out run's class when one input at a time comes from another run.

        scikit-learn's `permutation_importance` predicts once for each column and repeat, which
        takes several times longer than fitting, and shuffles the levels of a text input apart.
        """
        repeats = -(-SHUFFLED_RUNS // len(codes))
        copies, truths = np.tile(codes[held], (repeats, 1)), np.tile(truth, repeats)
        donors = codes[rng.integers(len(codes), size=len(copies))]
        spans = list(pairwise(np.cumsum([0, *widths])))
        step = max(1, VALUES_PER_BATCH // copies.size)
        chances = []
        for batch in (spans[start : start + step] for start in range(0, len(spans), step)):
            trials = np.tile(copies, (len(batch), 1, 1))
            for trial, (start, stop) in zip(trials, batch, strict=True):
                trial[:, start:stop] = donors[:, start:stop]
            balanced = self._balanced(forest, np.concatenate(trials)).reshape(len(batch), len(copies), -1)
            chances.append(balanced[:, np.arange(len(copies)), truths])
        return np.asarray(np.concatenate(chances).reshape(len(widths), repeats, -1).mean(axis=1).T)

    def _class_average(self, values: Any, classes: Integers) -> Floats:
        return np.asarray(np.average(values, axis=0, weights=(self.scored / self.counts)[classes]))

    def _z_score(self, predicted: Integers, classes: Integers) -> float:
        """By how many standard errors the predictions beat the same ones dealt out at random."""
        rates = (np.bincount(predicted, minlength=len(self.counts)) / len(predicted))[self.scored]
        # One run's worth of extra variance keeps a lucky hit in a tiny class from counting as proof.
        sizes = self.counts[self.scored]
        error = np.sqrt(((rates * (1 - rates) + 1 / (4 * sizes)) / sizes).sum()) / len(sizes)
        return float((self._class_average(predicted == classes, classes) - rates.mean()) / error)


def _normalized(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
