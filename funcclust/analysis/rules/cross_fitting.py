"""Predict a class or a number from coded inputs, and measure on held-out runs how well that works."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from funcclust.analysis.drivers import effect_terms, significant_blocks
from funcclust.analysis.rules.importance import LEAST_Z_SCORE, Importance
from funcclust.arrays import Array, Floats, Integers, Mask, cut
from funcclust.io.inputs.columns import Input, owners_of
from funcclust.io.inputs.designs import N_FOLDS

Model = Callable[[Floats], Floats]  # It takes rows of codes, and returns a prediction for each.
Merit = Callable[[Floats, Integers], Floats]  # It says how good predictions are for the runs at these rows.

TREES_PER_FOLD = 12
MOST_RUNS = 4000
RUNS_KEPT_PER_CLASS = 200
SHUFFLED_RUNS = 2000
VALUES_PER_BATCH = 2**22
_DESIGNS_IN_LEAF = 3
_TAIL = 0.01  # If this share of the runs holds most of the variance, the variance says little of the rest.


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


@dataclass(frozen=True, eq=False)
class CodedRuns:
    """The runs from which models are learnt, which are a `stratified_sample`."""

    inputs: Sequence[Input]
    codes: Floats
    outcomes: Array  # Each is a number, or a class that is numbered from 0.
    units: Integers  # The runs of a unit are held out together.
    folds: Integers

    @cached_property
    def weights(self) -> Floats:
        """How many independent runs each run is worth: one over the design effect ``1 + (m - 1) rho``.

        The m replicates of a design are together worth one run if they always share a class, and m runs
        if they agree by chance only. The correlation rho is that of the class in which they agree most.
        """
        units, classes = self.units, self.outcomes
        sizes = np.bincount(units)[units]
        cells = pd.factorize(units * (classes.max() + 1) + classes)[0]
        agreeing = np.bincount(classes, np.bincount(cells)[cells] - 1)
        pairs = np.bincount(classes, sizes - 1)
        if np.count_nonzero(pairs) < 2:
            return np.asarray(1 / sizes)
        chance = pairs[pairs > 0] / pairs.sum()
        correlation = ((agreeing[pairs > 0] / pairs[pairs > 0] - chance) / (1 - chance)).max()
        return np.asarray(1 / (1 + (sizes - 1) * max(correlation, 0)))

    def cross_fit(
        self, fit: Callable[[Mask], Model], merit: Merit, rng: np.random.Generator
    ) -> tuple[list[Model], Floats, Floats]:
        """Fit a model without each fold, and test it on that fold.

        Return the models, each run's held-out prediction, and the (n_runs, n_inputs) merit that it loses
        when one input at a time is shuffled.
        """
        models, predictions, drops = [], [], []
        for fold in np.unique(self.folds):
            models.append(model := fit(self.folds != fold))
            rows = np.flatnonzero(self.folds == fold)
            predictions.append(predicted := model(self.codes[rows]))
            drops.append(merit(predicted, rows)[:, None] - self._shuffled(model, merit, rows, rng))
        places = np.argsort(np.argsort(self.folds, kind="stable"))
        return models, np.concatenate(predictions)[places], np.concatenate(drops)[places]

    def _shuffled(self, model: Model, merit: Merit, rows: Integers, rng: np.random.Generator) -> Floats:
        """Return the mean merit of each of these runs when one input at a time comes from another run.

        scikit-learn's `permutation_importance` predicts once for each column and repeat, which takes several
        times longer than fitting, and shuffles the levels of a text input apart.
        """
        repeats, owners, results = -(-SHUFFLED_RUNS // len(self.codes)), owners_of(self.inputs), []
        rows = np.tile(rows, repeats)
        donors = self.codes[rng.integers(len(self.codes), size=len(rows))]
        for batch in cut(len(self.inputs), max(1, VALUES_PER_BATCH // donors.size)):
            trials = [np.where(owners == i, donors, self.codes[rows]) for i in range(*batch)]
            results.append(merit(model(np.concatenate(trials)), np.tile(rows, len(trials))))
        return np.asarray(np.concatenate(results).reshape(len(self.inputs), repeats, -1).mean(axis=1).T)


class CrossFittedForest:
    """Random forests, each fitted without one fold of the runs, and scored as if all classes were as common.

    Each is scored on its own fold, and together they predict new runs, so no tree is grown twice.
    `shares` is the share of each class among all runs. The scores are None if the runs allow no test.
    """

    balanced_accuracy: float | None = None
    chance: float | None = None
    importance: Importance | None = None
    informative = False

    def __init__(self, runs: CodedRuns, shares: Floats, rng: np.random.Generator) -> None:
        classes, weights = runs.outcomes, runs.weights
        self.shares, self.counts = shares, np.bincount(classes, weights)
        # A class that lies within one fold is never both learnt and tested.
        self.scored = np.array([np.ptp(runs.folds[classes == each]) > 0 for each in range(len(shares))])
        if not runs.inputs or self.scored.sum() < 2:
            return

        def chance_of_own_class(votes: Floats, rows: Integers) -> Floats:
            return _normalized(votes / self.counts)[np.arange(len(rows)), classes[rows]]

        self.models, votes, drops = runs.cross_fit(partial(self._model, runs, rng), chance_of_own_class, rng)
        predicted, self.chance = _normalized(votes / self.counts).argmax(axis=1), 1 / int(self.scored.sum())
        parts = weights * (self.scored / self.counts)[classes] * self.chance
        self.balanced_accuracy = float(np.average(predicted == classes, weights=parts))
        # The error is that of the same predictions dealt out at random. One run's worth of extra
        # variance keeps a lucky hit in a tiny class from counting as proof.
        rates = (np.bincount(predicted, weights, len(self.counts)) / weights.sum())[self.scored]
        sizes = self.counts[self.scored]
        error = np.sqrt(((rates * (1 - rates) + 1 / (4 * sizes)) / sizes).sum()) * self.chance
        self.informative = bool(self.balanced_accuracy - self.chance > LEAST_Z_SCORE * error)
        self.importance = Importance.of(drops, parts, runs.units)

    def predict_proba(self, codes: Floats) -> Floats:
        """Return ``(n_runs, n_classes)`` probabilities: the plain shares, if the inputs explain nothing."""
        if not self.informative:
            return np.tile(self.shares, (len(codes), 1))
        return _normalized(sum(model(codes) for model in self.models) / self.counts * self.shares)

    def predict(self, codes: Floats, balanced: bool) -> Integers:
        """Return the likeliest class of each row or, if `balanced`, the one that most exceeds its share."""
        baseline = self.shares if balanced and self.informative else 1
        return np.asarray((self.predict_proba(codes) / baseline).argmax(axis=1))

    def _model(self, runs: CodedRuns, rng: np.random.Generator, rows: Mask) -> Model:
        from sklearn.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(
            TREES_PER_FOLD,
            criterion="entropy",
            # Few inputs matter in most studies, so a split should see many of them.
            max_features=min(runs.codes.shape[1], int(np.ceil(2 * np.sqrt(runs.codes.shape[1])))),
            min_samples_leaf=int(np.clip(self.counts[self.scored].min() // 8, 1, 5)),
            random_state=int(rng.integers(2**31)),
        ).fit(runs.codes[rows], runs.outcomes[rows], runs.weights[rows] if np.ptp(runs.weights) else None)
        columns = np.eye(len(self.counts))[forest.classes_]  # A fold may lack some classes.
        return lambda codes: forest.predict_proba(codes) @ columns


def _normalized(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


class CrossFittedRegression:
    """Models of a number, each fitted without one fold: the inputs' separate effects, then trees on the rest.

    A number with very heavy tails is modelled `on_ranks`. An input's importance is the share of the variance
    that shuffling it loses, halved as in a total Sobol index. `r2` is None if the runs allow no test.
    """

    r2: float | None = None
    importance: Importance | None = None
    informative = False

    def __init__(self, runs: CodedRuns, rng: np.random.Generator) -> None:
        self.values = np.sort(runs.outcomes)
        self.unit = float(abs(self.values).max()) or 1.0  # Squares of the values themselves could overflow.
        squares = np.sort(np.square(self.values / self.unit - np.mean(self.values / self.unit)))
        self.on_ranks = bool(squares[-int(np.ceil(_TAIL * len(squares))) :].sum() > squares.sum() / 2)
        if not (runs.inputs and squares.any() and len(np.unique(runs.units)) >= N_FOLDS):
            return
        values, units = self.scaled(runs.outcomes), runs.units
        counted = 1 / np.bincount(units)[units]
        parts, fit = counted / counted.sum(), partial(self._model, runs, rng)
        self.models, predicted, drops = runs.cross_fit(
            fit, lambda guesses, rows: -np.square(guesses - values[rows]), rng
        )
        errors, variance = np.square(predicted - values), parts @ np.square(values - parts @ values)
        self.r2 = float(1 - parts @ errors / variance)
        self.importance = Importance.of(drops / (2 * variance), parts, units)
        # Unrelated ranks correlate with a standard error of one over the root of their number.
        ranks = pd.DataFrame({"predicted": predicted, "seen": values}).groupby(units).mean()
        z_score = ranks.corr("spearman").iloc[0, 1] * np.sqrt(len(ranks) - 1)
        self.informative = bool(self.r2 > 0 and z_score > LEAST_Z_SCORE)

    def scaled(self, values: Floats) -> Floats:
        """Return numbers on the scale on which they are modelled."""
        if not self.on_ranks:
            return values / self.unit
        return np.asarray(sum(np.searchsorted(self.values, values, side) for side in ("left", "right")) / 2)

    def predict(self, codes: Floats) -> Floats:
        """Return each row's number, within the range of the runs; their mean if nothing is explained."""
        if not self.informative:
            return np.full(len(codes), self.values.mean())
        predicted = np.mean([model(codes) for model in self.models], axis=0)
        return np.asarray(np.interp(predicted, self.scaled(self.values), self.values))

    def _model(self, runs: CodedRuns, rng: np.random.Generator, rows: Mask) -> Model:
        from sklearn.ensemble import ExtraTreesRegressor

        inputs, codes, values = runs.inputs, runs.codes[rows], self.scaled(runs.outcomes[rows])
        repeats = len(runs.units) / len(np.unique(runs.units))
        chosen = significant_blocks(effect_terms(inputs, codes, len(codes)), values)

        def terms(new: Floats) -> Floats:
            blocks = effect_terms(inputs, new, len(codes))
            return np.hstack([np.ones((len(new), 1)), *(blocks[i] for i in chosen)])

        factors = np.linalg.lstsq(terms(codes), values, rcond=1e-6)[0]
        # Trees do not split a tiny spread, so they learn the rest in units of the whole spread.
        spread = values.std() or 1.0
        trees = ExtraTreesRegressor(
            2 * TREES_PER_FOLD,
            min_samples_leaf=round(_DESIGNS_IN_LEAF * repeats),
            random_state=int(rng.integers(2**31)),
        ).fit(codes, (values - terms(codes) @ factors) / spread)
        return lambda new: np.clip(
            terms(new) @ factors + spread * trees.predict(new), values.min(), values.max()
        )
