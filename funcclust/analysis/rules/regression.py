"""Predict a number from coded inputs, and measure on held-out runs how well that works."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from funcclust.analysis.drivers import effect_terms, significant_blocks
from funcclust.analysis.rules.forest import LEAST_Z_SCORE, TREES_PER_FOLD, Importance, shuffled_results
from funcclust.arrays import Floats, Integers
from funcclust.io.inputs.columns import Input
from funcclust.io.inputs.designs import N_FOLDS

_DESIGNS_IN_LEAF = 3
_TAIL = 0.01  # If this share of the runs holds most of the variance, the variance says little of the rest.


class CrossFittedRegression:
    """Models of a number, each fitted without one fold: the inputs' separate effects, then trees on the rest.

    The arguments are those of `CrossFittedForest`, with `values` in place of the classes.

    Attributes
    ----------
    on_ranks
        Whether the number has such heavy tails that its ranks were modelled in its place.
    r2
        The share of the variance that is predicted in held-out runs; NaN if the runs allow no test.
    importance
        The share of the variance that shuffling each input loses, halved as in a total Sobol index.
    """

    def __init__(
        self,
        inputs: Sequence[Input],
        codes: Floats,
        values: Floats,
        units: Integers,
        folds: Integers,
        rng: np.random.Generator,
    ) -> None:
        self.inputs, self.values = inputs, np.sort(values)
        self.unit = float(abs(values).max()) or 1.0  # Squares of the values themselves could overflow.
        squares = np.sort(np.square(values / self.unit - np.mean(values / self.unit)))
        self.on_ranks = bool(squares[-int(np.ceil(_TAIL * len(values))) :].sum() > squares.sum() / 2)
        self.models: list[Callable[[Floats], Floats]] = []
        self.r2, self.informative = np.nan, False
        self.importance = Importance.untested(len(inputs))
        if inputs and squares.any() and len(np.unique(units)) >= N_FOLDS:
            self._fit(codes, self.scaled(values), units, folds, rng)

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

    def _fit(
        self, codes: Floats, values: Floats, units: Integers, folds: Integers, rng: np.random.Generator
    ) -> None:
        widths, counted = [each.width for each in self.inputs], 1 / np.bincount(units)[units]
        parts = counted / counted.sum()
        values = values.astype(float)
        predicted, shuffled = np.empty(len(values)), np.empty((len(values), len(widths)))
        for fold in np.unique(folds):
            held = folds == fold
            model = self._model(codes[~held], values[~held], len(units) / len(np.unique(units)), rng)
            self.models.append(model)
            predicted[held] = model(codes[held])

            def loss(trials: Floats, rows: Integers) -> Floats:
                return np.square(self.models[-1](trials) - values[rows])

            shuffled[held] = shuffled_results(loss, codes, held, widths, rng)
        errors, variance = np.square(predicted - values), parts @ np.square(values - parts @ values)
        self.r2 = float(1 - parts @ errors / variance)
        drops = (shuffled - errors[:, None]) / (2 * variance)
        self.importance = Importance.of(drops, parts, units)
        # Unrelated ranks correlate with a standard error of one over the root of their number.
        ranks = pd.DataFrame({"predicted": predicted, "seen": values}).groupby(units).mean()
        z_score = ranks.corr("spearman").iloc[0, 1] * np.sqrt(len(ranks) - 1)
        self.informative = bool(self.r2 > 0 and z_score > LEAST_Z_SCORE)

    def _model(
        self, codes: Floats, values: Floats, repeats: float, rng: np.random.Generator
    ) -> Callable[[Floats], Floats]:
        from sklearn.ensemble import ExtraTreesRegressor

        chosen = significant_blocks(effect_terms(self.inputs, codes, len(codes)), values)

        def terms(rows: Floats) -> Floats:
            blocks = effect_terms(self.inputs, rows, len(codes))
            return np.hstack([np.ones((len(rows), 1)), *(blocks[i] for i in chosen)])

        factors = np.linalg.lstsq(terms(codes), values, rcond=1e-6)[0]
        # Trees do not split a tiny spread, so they learn the rest in units of the whole spread.
        spread = values.std() or 1.0
        trees = ExtraTreesRegressor(
            2 * TREES_PER_FOLD,
            min_samples_leaf=round(_DESIGNS_IN_LEAF * repeats),
            random_state=int(rng.integers(2**31)),
        ).fit(codes, (values - terms(codes) @ factors) / spread)
        return lambda rows: np.clip(
            terms(rows) @ factors + spread * trees.predict(rows), values.min(), values.max()
        )
