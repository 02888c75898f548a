"""Tell which runs repeat one design, since a replicate is no new evidence about other designs."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from funcclust.arrays import Floats, Integers
from funcclust.inputs.join import ID_HEADER

N_FOLDS = 5
FEWEST_DESIGNS = 3 * N_FOLDS  # Fewer leave too little in a fold to test a prediction for a new design.
SEED_HEADER = re.compile(
    r"(.*seed|random.?state|rep(licat(e|ion)|lica|eat|etition)?|trial)[ _.-]?(id|no|num(ber)?|\d+)?",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Designs:
    """The distinct rows of inputs among some runs.

    Attributes
    ----------
    of_run
        The number of each run's design.
    seeds
        The columns that only tell replicates apart.
    varying
        The inputs that differ within a design, because they may be seeds under another name.
    repeats_only
        Whether the designs are a few combinations of the same settings, or the levels of one text input.
        Then they cannot be held out, and the findings are about repeats of these designs.
    """

    of_run: Integers
    seeds: list[str]
    varying: list[str]
    repeats_only: bool

    @classmethod
    def find(cls, table: pd.DataFrame) -> Self:
        """Group the rows of a table that holds usable inputs only."""
        n_runs = len(table)
        columns = {name: pd.factorize(table[name], use_na_sentinel=False)[0] for name in table}
        seeds = [name for name in table if SEED_HEADER.fullmatch(name) or ID_HEADER.fullmatch(name)]
        seeds = [name for name in seeds if _is_whole(table[name])]
        rows = _combined([codes for name, codes in columns.items() if name not in seeds], n_runs)
        if _count(rows) in (1, n_runs):  # Nothing else varies, or nothing repeats.
            seeds, rows = [], _combined(list(columns.values()), n_runs)
        columns = {name: codes for name, codes in columns.items() if name not in seeds}

        # A seed under any other name stays an input, but does not make a design. It shows as a whole
        # number that never repeats, or by other inputs that always repeat together. Among few designs,
        # it takes both signs.
        unnumbered = [c for name, c in columns.items() if _count(c) < n_runs or not _is_whole(table[name])]
        patterns = Counter(codes.tobytes() for codes in columns.values())
        rest, tied = _combined(unnumbered, n_runs), [c for c in columns.values() if patterns[c.tobytes()] > 1]
        coarser = [codes for codes in (rest, *tied) if _count(codes) >= FEWEST_DESIGNS]
        coarser += [codes for codes in tied if _count(codes) == _count(rest) >= N_FOLDS]
        rows = min([rows, *coarser], key=_count)
        n_designs, examples = _count(rows), np.unique(rows, return_index=True)[1][rows]
        varying = [name for name, codes in columns.items() if (codes != codes[examples]).any()]
        # Designs that were drawn at random share no setting, so that any one input tells them apart.
        is_grid = len(columns) < 2 or all(_count(codes) < n_designs for codes in columns.values())
        is_list = len(columns) == 1 and table[next(iter(columns))].dtype.kind not in "iuf"
        repeats_only = is_grid and n_designs < n_runs and (is_list or n_designs < FEWEST_DESIGNS)
        return cls(rows, seeds, varying, repeats_only)

    @property
    def count(self) -> int:
        return _count(self.of_run)

    @property
    def units(self) -> Integers:
        """For each run, the number of what is held out and counted as one."""
        return np.arange(len(self.of_run)) if self.repeats_only else self.of_run


def deal_folds(units: Integers, sample: Integers, rng: np.random.Generator) -> Integers:
    """Give each run the fold of its unit. A `sample` that is grouped by class is dealt out evenly."""
    order = pd.unique(np.concatenate([units[sample], rng.permutation(_count(units))]))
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


def _count(codes: Integers) -> int:
    return int(codes.max()) + 1


def _is_whole(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf" and bool((column.dropna() % 1 == 0).all())


def _combined(columns: list[Integers], n_runs: int) -> Integers:
    rows = np.zeros(n_runs, dtype=np.intp)
    for codes in columns:
        if _count(rows) < n_runs:
            rows = pd.factorize(rows * _count(codes) + codes)[0]
    return rows
