"""Find the seeds among the inputs, and the runs that repeat a design and so are no new evidence."""

import re
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csgraph
from scipy.spatial import KDTree
from scipy.special import fdtrc

from funcclust.arrays import Floats, Integers
from funcclust.io.inputs.columns import MOST_LEVELS, is_whole
from funcclust.io.inputs.join import ID_HEADER
from funcclust.io.tables.table import group_codes

SEED_HEADER = re.compile(
    r"(.*seed|rng|random.?state|rep(licat(e|ion)|lica|eat|etition)?|trial)[ _.-]?(id|no|num(ber)?|\d+)?",
    re.IGNORECASE,
)
N_FOLDS = 5
FEWEST_DESIGNS = 3 * N_FOLDS  # Fewer leave too little in a fold to test a prediction for a new design.
JUMP = 5.0  # Near repeats are this many times closer to one another than to the next run.


@dataclass(frozen=True, eq=False)
class Designs:
    """The distinct rows of inputs among some runs."""

    of_run: Integers  # The number of each run's design.
    seeds: list[str]  # The columns that only tell replicates apart.
    varying: list[str]  # The inputs that differ within a design, which may be seeds under another name.
    # Whether the designs are a few combinations of the same settings, or the levels of one text input.
    # Then they cannot be held out, and the findings are about repeats of these designs.
    repeats_only: bool

    @classmethod
    def find(cls, table: pd.DataFrame) -> Self:
        """Group the rows of a table that holds usable inputs only."""
        n_runs = len(table)
        columns = {name: pd.factorize(table[name], use_na_sentinel=False)[0] for name in table}
        columns |= _near_repeats(table[[name for name in table if _count(columns[name]) > n_runs / 2]])
        seeds = [name for name in table if SEED_HEADER.fullmatch(name) or ID_HEADER.fullmatch(name)]
        seeds = [name for name in seeds if is_whole(table[name])]
        rows = group_codes([codes for name, codes in columns.items() if name not in seeds], n_runs)
        if _count(rows) in (1, n_runs):  # Nothing else varies, or nothing repeats.
            seeds, rows = [], group_codes(list(columns.values()), n_runs)
        columns = {name: codes for name, codes in columns.items() if name not in seeds}

        # A seed under any other name stays an input, but does not tell designs apart. It is recognised
        # as a whole number that never repeats, or because other inputs always repeat together.
        unnumbered = [c for name, c in columns.items() if _count(c) < n_runs or not is_whole(table[name])]
        coarser = [rest] if _count(rest := group_codes(unnumbered, n_runs)) >= FEWEST_DESIGNS else []
        repeating = [name for name, codes in columns.items() if N_FOLDS <= _count(codes) < n_runs]
        for one, other in combinations(repeating, 2):
            if np.array_equal(codes := columns[one], columns[other]):
                # A few levels that rise or fall together are one factor of a grid, and what follows from it.
                ranks = table[[one, other]].groupby(codes).first().apply(lambda c: c.factorize(sort=True)[0])
                if _count(codes) >= FEWEST_DESIGNS or abs(ranks[one].corr(ranks[other])) < 1 - 1e-9:
                    coarser.append(codes)
                    break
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

    def seeds_among(self, table: pd.DataFrame, curves: Floats) -> tuple[list[str], list[str]]:
        """Return the columns that only number the runs, and the seeds that shape the flat `curves`.

        The first list is wider than `seeds`: it also has the counters, and seeds under other names.
        """
        shared = [name for name in self.seeds if acts_as_category(table[name], self.of_run, curves)]
        suspects = self.seeds + self.varying
        seeds = [
            name
            for name in table
            if is_whole(table[name])
            and (SEED_HEADER.fullmatch(name) or name in suspects or _counts_rows(table[name]))
        ]
        return [name for name in seeds if name not in shared], shared


def _counts_rows(column: pd.Series) -> bool:
    """Tell whether a column counts from 0 or 1. A shuffled count, as in a Latin hypercube, is a quantity."""
    return column.min() in (0, 1) and bool((np.diff(column.to_numpy(float)) == 1).all())


def acts_as_category(seeds: pd.Series, designs: Integers, curves: Floats) -> bool:
    """Tell whether the runs with one seed depart in the same way from the means of their designs."""
    codes = pd.factorize(seeds, use_na_sentinel=False)[0]
    n_seeds, n_free = codes.max(), len(codes) - designs.max() - 1 - codes.max()
    if not (0 < n_seeds < MOST_LEVELS and n_free > 2):
        return False
    values = pd.DataFrame(curves.reshape(len(curves), -1)[:, :: curves[0].size // 512 + 1])
    offsets = (
        (values - values.groupby(designs).transform("mean")) / values.std().where(values.std() > 0)
    ).fillna(0)
    whole, alike = (
        np.square(each.to_numpy()).sum() for each in (offsets, offsets.groupby(codes).transform("mean"))
    )
    return bool(
        fdtrc(n_seeds, n_free, alike / n_seeds / (max(whole - alike, 1e-12 * whole) / n_free + 1e-300))
        < 0.001
    )


def _near_repeats(table: pd.DataFrame) -> dict[str, Integers]:
    """Number the tight clumps that the runs form in pairs of inputs, for each input that shows them."""
    numbers = table.select_dtypes("number").astype(float).replace([np.inf, -np.inf], np.nan)
    quartiles, n_runs = numbers.quantile([0.25, 0.75]), len(table)
    numbers = (numbers / (quartiles.max() - quartiles.min())).loc[:, quartiles.nunique() > 1].fillna(0)
    clumps = {}
    for pair in pairwise([*numbers, *numbers.columns[:1]] if n_runs >= 2 * N_FOLDS else []):
        tree = KDTree(numbers[list(pair)], balanced_tree=False)
        neighbours = range(2, min(n_runs // N_FOLDS, 256) + 2)
        reach = np.median(tree.query(tree.data[:: n_runs // 128 + 1], neighbours)[0], axis=0)
        for last in np.flatnonzero((reach[1:] > JUMP * reach[:-1]) & (reach[:-1] > 0))[-1:]:
            links = tree.query_pairs(np.sqrt(reach[last] * reach[last + 1]), output_type="ndarray")
            graph = coo_array((np.ones(len(links)), links.T), (n_runs, n_runs))
            clumps[pair] = csgraph.connected_components(graph)[1]
    names = (name for pair in clumps for name in pair)
    return dict.fromkeys(names, group_codes(list(clumps.values()), n_runs))


def _count(codes: Integers) -> int:
    return int(codes.max()) + 1
