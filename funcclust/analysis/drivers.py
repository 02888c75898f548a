"""The inputs that move a number, from a model that adds up their separate effects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from funcclust.arrays import Floats
from funcclust.io.inputs.columns import MISSING, Category, Input, as_levels, describe, encode
from funcclust.io.inputs.designs import SEED_HEADER, acts_as_category
from funcclust.words import percent

_MOST_DRIVERS, _LEAST_SHARE, _FALSE_ALARMS = 5, 0.02, 0.01
_RUNS_FOR_CUBICS = 60


@dataclass(frozen=True)
class Driver:
    """An input that moves a number. `share` is the part of the number's variance that it accounts for."""

    input: str
    share: float
    direction: str  # Such as "higher", "lower", "extreme" or "= steel": the values that raise the number.

    @property
    def setting(self) -> str:
        """The input with its direction, such as "higher power"."""
        is_level = self.direction[0] == "="
        return f"{self.input} {self.direction}" if is_level else f"{self.direction} {self.input}"

    def __str__(self) -> str:
        return f"{self.setting} ({percent(self.share)})"


def drivers_of(values: pd.Series, inputs: pd.DataFrame, designs: pd.Series) -> tuple[Driver, ...]:
    """Return the inputs that move `values`, the strongest first. All three arguments are indexed by run."""
    values = values[values.index.isin(inputs.index) & ~values.index.duplicated()]
    runs, units = inputs.loc[values.index], pd.factorize(designs.reindex(values.index))[0]
    # A seed that does the same in every design is a cause like any other, and its runs are no replicates.
    seeds = [name for name in runs if SEED_HEADER.fullmatch(name)]
    shared = [name for name in seeds if acts_as_category(runs[name], units, values.to_numpy())]
    groups = values.groupby([units, *(as_levels(runs[name]).to_numpy() for name in shared)])
    means = groups.transform("mean")[groups.cumcount() == 0]  # Replicates are one piece of evidence.
    table, offsets = inputs.loc[means.index], means.to_numpy() - means.mean()
    usable = describe(table.drop(columns=seeds))[0]
    usable += [Category(name, tuple(as_levels(table[name]).unique()), False) for name in shared]
    blocks = effect_terms(usable, encode(usable, table), len(table))
    if not (chosen := significant_blocks(blocks, offsets)):
        return ()
    # Fitted together, each input's effect no longer holds a chance part of another's.
    together = np.hstack([blocks[i] - blocks[i].mean(axis=0) for i in chosen])
    parts = together * np.linalg.lstsq(together, offsets, rcond=1e-6)[0]
    edges = np.cumsum([blocks[i].shape[1] for i in chosen])[:-1]
    effects = [part.sum(axis=1) for part in np.hsplit(parts, edges)]
    sizes = np.square(effects).sum(axis=1)
    # The scatter among replicates is variance too, and no input accounts for it.
    sizes *= parts.sum(axis=1).var() / max(means.var(ddof=0), values.var(ddof=0)) / sizes.sum()
    found = [
        Driver(usable[i].name, float(size), _direction(usable[i], table[usable[i].name], effect))
        for i, size, effect in zip(chosen, sizes, effects, strict=True)
        if size >= _LEAST_SHARE
    ]
    return tuple(sorted(found, key=lambda each: -each.share)[:_MOST_DRIVERS])


def effect_terms(inputs: Sequence[Input], codes: Floats, n_runs: int) -> list[Floats]:
    """Return each input's block of terms: its levels, or polynomials of its rank, cubic if runs are many."""
    blocks = np.hsplit(codes.astype(float), np.cumsum([each.width for each in inputs]))[:-1]
    for i, each in enumerate(inputs):
        if not isinstance(each, Category):
            known = blocks[i] > MISSING
            ranks = np.where(known, 2 * blocks[i] / max(len(each.values) - 1, 1) - 1, 0)[:, 0]
            polynomials = np.polynomial.legendre.legvander(ranks, 3 if n_runs >= _RUNS_FOR_CUBICS else 2)
            blocks[i] = np.hstack([polynomials[:, 1:], ~known])
    return blocks


def significant_blocks(blocks: Sequence[Floats], values: Floats) -> list[int]:
    """Add blocks of terms to a linear model of `values`, the most per term first, while an F test holds."""
    used = np.ones((len(values), 1)) / np.sqrt(max(len(values), 1))
    left = values - used @ (values @ used)
    total, chosen = left @ left, list[int]()
    ranks = [np.linalg.matrix_rank(block - block.mean(axis=0), 1e-6) for block in blocks]
    while total > 0:
        trials = []
        for i in (i for i in range(len(blocks)) if i not in chosen):
            axes, sizes, _ = np.linalg.svd(blocks[i] - used @ (used.T @ blocks[i]), full_matrices=False)
            axes = axes[:, sizes > 1e-6]
            # A block that holds part of a chosen one, as the name of a case does, would take its credit.
            if 0 < axes.shape[1] == ranks[i] and (n_free := len(left) - used.shape[1] - ranks[i]) > 2:
                gain = np.square(left @ axes).sum()
                ratio = gain / ranks[i] / max((left @ left - gain) / n_free, 1e-12 * total)
                if fdtrc(ranks[i], n_free, ratio) * len(blocks) <= _FALSE_ALARMS and gain >= 1e-3 * total:
                    trials.append((gain / ranks[i], i, axes))
        if not trials:
            break
        _, best, axes = max(trials, key=lambda trial: trial[0])
        chosen.append(best)
        left, used = left - axes @ (left @ axes), np.hstack([used, axes])
    return chosen


def _direction(each: Input, column: pd.Series, effect: Floats) -> str:
    if isinstance(each, Category):
        return f"= {as_levels(column).iloc[effect.argmax()]}"
    codes = each.encode(column)[:, 0]
    if codes[effect.argmax()] == MISSING:
        return "= missing"
    ranks = pd.Series(codes).where(codes > MISSING).rank(pct=True).fillna(0.5).to_numpy()
    if (trend := np.corrcoef(ranks, effect)[0, 1]) ** 2 > 0.5:
        return "higher" if trend > 0 else "lower"
    return "middling" if 0.2 < ranks[effect.argmax()] < 0.8 else "extreme"
