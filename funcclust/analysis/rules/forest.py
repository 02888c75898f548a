"""Predict a class from coded inputs, and measure on held-out runs how well that works."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtrit

from funcclust.arrays import Floats, Integers, Mask
from funcclust.io.inputs.designs import N_FOLDS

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


def deal_folds(units: Integers, sample: Integers, rng: np.random.Generator) -> Integers:
    """Give each run the fold of its unit. A `sample` that is grouped by class is dealt out evenly."""
    order = pd.unique(np.concatenate([units[sample], rng.permutation(int(units.max()) + 1)]))
    return np.asarray((np.argsort(order) % N_FOLDS)[units])


def evidence_weights(units: Integers, classes: Integers) -> Floats:
    """How many independent runs each run is worth: one over the design effect ``1 + (m - 1) rho``.

    The m replicates of a design are together worth one run if they always share a class, and m runs
    if they agree by chance only. The correlation rho is that of the class in which they agree most.
    """
    sizes = np.bincount(units)[units]
    cells = pd.factorize(units * (classes.max() + 1) + classes)[0]
    agreeing = np.bincount(classes, np.bincount(cells)[cells] - 1)
    pairs = np.bincount(classes, sizes - 1)
    if np.count_nonzero(pairs) < 2:
        return np.asarray(1 / sizes)
    chance = pairs[pairs > 0] / pairs.sum()
    correlation = ((agreeing[pairs > 0] / pairs[pairs > 0] - chance) / (1 - chance)).max()
    return np.asarray(1 / (1 + (sizes - 1) * max(correlation, 0)))


class CrossFittedForest:
    """Random forests, each fitted without one fold of the runs.

    Each is scored on its own fold, and together they predict new runs, so no tree is grown twice.

    Parameters
    ----------
    codes, classes
        A `stratified_sample`.
    units, folds, weights
        For each of its runs: what it is held out with, its fold, and its `evidence_weights`.
    shares
        The share of each class among all runs.
    widths
        The number of columns of `codes` that belong to each input.

    Attributes
    ----------
    balanced_accuracy, chance, importance
        NaN if the runs allow no test.
    """

    def __init__(
        self,
        codes: Floats,
        classes: Integers,
        units: Integers,
        folds: Integers,
        weights: Floats,
        shares: Floats,
        widths: Sequence[int],
        rng: np.random.Generator,
    ) -> None:
        self.shares, self.counts = shares, np.bincount(classes, weights)
        self.models: list[Any] = []
        # A class within one fold is never held out and learnt from at once.
        self.scored = np.array([np.ptp(folds[classes == each]) > 0 for each in range(len(shares))])
        self.balanced_accuracy = self.chance = np.nan
        self.importance = Importance.untested(len(widths))
        self.informative = False
        if widths and self.scored.sum() > 1:
            self._score(*self._fit(codes, classes, folds, weights, widths, rng), classes, units, weights)

    def predict_proba(self, codes: Floats) -> Floats:
        """Return ``(n_runs, n_classes)`` probabilities: the plain shares, if the inputs explain nothing."""
        if not self.informative:
            return np.tile(self.shares, (len(codes), 1))
        votes = sum(self._votes(forest, codes) for forest in self.models)
        return _normalized(votes / self.counts * self.shares)

    def decide(self, probabilities: Floats, balanced: bool) -> Integers:
        """Return the likeliest class of each row or, if `balanced`, the one that most exceeds its share."""
        baseline = self.shares if balanced and self.informative else 1
        return np.asarray((probabilities / baseline).argmax(axis=1))

    def _fit(
        self,
        codes: Floats,
        classes: Integers,
        folds: Integers,
        weights: Floats,
        widths: Sequence[int],
        rng: np.random.Generator,
    ) -> tuple[Integers, Floats]:
        """Return each run's held-out, balanced prediction, and what shuffling each input costs it."""
        from sklearn.ensemble import RandomForestClassifier

        # Probabilities as they would be if all classes were equally common.
        balanced = np.empty((len(classes), len(self.counts)))
        drops = np.empty((len(classes), len(widths)))
        for fold in np.unique(folds):
            held = folds == fold
            forest = RandomForestClassifier(
                TREES_PER_FOLD,
                criterion="entropy",
                # Few inputs matter in most studies, so a split should see many of them.
                max_features=min(codes.shape[1], int(np.ceil(2 * np.sqrt(codes.shape[1])))),
                min_samples_leaf=int(np.clip(self.counts[self.scored].min() // 8, 1, 5)),
                random_state=int(rng.integers(2**31)),
            ).fit(codes[~held], classes[~held], weights[~held] if np.ptp(weights) else None)
            self.models.append(forest)
            balanced[held] = self._balanced(forest, codes[held])

            def chances(trials: Floats, rows: Integers) -> Floats:
                return self._balanced(self.models[-1], trials)[np.arange(len(rows)), classes[rows]]

            shuffled = shuffled_results(chances, codes, held, widths, rng)
            drops[held] = balanced[held, classes[held]][:, None] - shuffled
        return balanced.argmax(axis=1), drops

    def _score(
        self, predicted: Integers, drops: Floats, classes: Integers, units: Integers, weights: Floats
    ) -> None:
        """Average over the runs so that each scored class counts equally."""
        self.chance = 1 / int(self.scored.sum())
        parts = weights * (self.scored / self.counts)[classes] * self.chance
        self.balanced_accuracy = float(np.average(predicted == classes, weights=parts))
        # The error is that of the same predictions dealt out at random. One run's worth of extra
        # variance keeps a lucky hit in a tiny class from counting as proof.
        rates = (np.bincount(predicted, weights, len(self.counts)) / weights.sum())[self.scored]
        sizes = self.counts[self.scored]
        error = np.sqrt(((rates * (1 - rates) + 1 / (4 * sizes)) / sizes).sum()) * self.chance
        self.informative = bool(self.balanced_accuracy - self.chance > LEAST_Z_SCORE * error)
        self.importance = Importance.of(drops, parts, units)

    def _votes(self, forest: Any, codes: Floats) -> Floats:
        votes = np.zeros((len(codes), len(self.counts)))
        votes[:, forest.classes_] = forest.predict_proba(codes)
        return votes

    def _balanced(self, forest: Any, codes: Floats) -> Floats:
        return _normalized(self._votes(forest, codes) / self.counts)


def shuffled_results(
    measure: Callable[[Floats, Integers], Floats],
    codes: Floats,
    held: Mask,
    widths: Sequence[int],
    rng: np.random.Generator,
) -> Floats:
    """Return the mean `measure` of each held-out run when one input at a time comes from another run.

    `measure` takes rows of codes, and the run that each stands for. scikit-learn's `permutation_importance`
    predicts once for each column and repeat, which takes several times longer than fitting, and shuffles
    the levels of a text input apart.
    """
    repeats = -(-SHUFFLED_RUNS // len(codes))
    rows = np.tile(np.flatnonzero(held), repeats)
    donors = codes[rng.integers(len(codes), size=len(rows))]
    spans = list(pairwise(np.cumsum([0, *widths])))
    step = max(1, VALUES_PER_BATCH // donors.size)
    results = []
    for batch in (spans[start : start + step] for start in range(0, len(spans), step)):
        trials = np.tile(codes[rows], (len(batch), 1, 1))
        for trial, (start, stop) in zip(trials, batch, strict=True):
            trial[:, start:stop] = donors[:, start:stop]
        results.append(measure(np.concatenate(trials), np.tile(rows, len(batch))))
    return np.asarray(np.concatenate(results).reshape(len(widths), repeats, -1).mean(axis=1).T)


@dataclass(frozen=True, eq=False)
class Importance:
    """What shuffling each input costs: the mean, its standard error, and that error's degrees of freedom."""

    mean: Floats
    error: Floats
    freedom: Floats

    @classmethod
    def untested(cls, n_inputs: int) -> Self:
        return cls(*np.full((3, n_inputs), np.nan))

    @classmethod
    def of(cls, drops: Floats, parts: Floats, units: Integers) -> Self:
        """Average the (n_runs, n_inputs) `drops`, in which each run counts for its share of `parts`."""
        mean = parts @ drops
        squares = np.square([np.bincount(units, column) for column in parts * (drops - mean).T])
        variance = squares.sum(axis=1)
        # Satterthwaite's approximation: an error that a few runs make up is itself uncertain.
        freedom = 3 * variance**2 / np.maximum(np.square(squares).sum(axis=1), 1e-300)
        return cls(np.maximum(mean, 0), np.sqrt(variance), np.maximum(freedom, 1))

    @property
    def beyond_luck(self) -> Mask:
        """Which inputs clearly matter. Each could be lucky, so the bar rises with their number."""
        bar = -stdtrit(self.freedom, ndtr(-LEAST_Z_SCORE) / len(self.mean))
        return np.asarray(self.mean > bar * self.error)


def _normalized(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
