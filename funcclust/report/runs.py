"""What is known of each run: counts, a selection to list, and labels that came with the data."""

import numpy as np
import pandas as pd

from funcclust.arrays import Array, Integers

MOST_LISTED = 20_000
_MOST_LEVELS, _MOST_LABELS = 12, 4


def listed_runs(runs: pd.DataFrame, named: list[str]) -> tuple[Integers, Integers]:
    """Return the rows that the page lists, and the rank of each for the room in its plots.

    Runs that the page names come first. Then outliers, skipped and partial runs and each cluster take turns,
    so that no kind crowds out another.
    """
    kinds = np.select([runs["outlier"] != "", runs["status"] == "partial"], [-3, -2], runs["cluster"])
    shuffled = np.random.default_rng(0).permutation(len(runs))
    turns = np.empty(len(runs))
    turns[shuffled] = pd.Series(kinds[shuffled]).groupby(kinds[shuffled]).cumcount().to_numpy(float)
    # Outliers are what a reader looks up, so they get as many turns as all other kinds together.
    turns[kinds == -3] /= len(np.unique(kinds))
    names = runs["curve"]
    whole = [int(name) for name in named if name.removeprefix("-").isdecimal()]
    turns[names.isin(whole) if names.dtype.kind in "iu" else names.astype(str).isin(named)] = -1
    rows = np.arange(len(runs))
    if len(runs) > MOST_LISTED:
        rows = np.sort(np.argpartition(turns, MOST_LISTED)[:MOST_LISTED])
    return rows, np.argsort(np.argsort(turns[rows], kind="stable"))


def shared_labels(labels: pd.DataFrame, names: Array) -> pd.DataFrame:
    """Return, by run, the labels that are neither constant nor just another name for it."""
    if len(labels) != len(names):
        return pd.DataFrame()
    shared = labels[[name for name in labels if 1 < labels[name].nunique() < len(labels)]].set_axis(names)
    return shared[~shared.index.duplicated()]


def label_tables(labels: pd.DataFrame, clusters: Integers, k: int) -> dict[str, dict[str, list[int]]]:
    """Count the labels that have a few values, each shared by several runs, in each cluster."""
    tables, clustered = dict[str, dict[str, list[int]]](), clusters >= 0
    for name in labels if len(labels) == len(clusters) and k > 1 else []:
        codes, values = pd.factorize(labels[name][clustered], sort=True, use_na_sentinel=False)
        if 1 < len(values) <= min(_MOST_LEVELS, clustered.sum() / 2) and len(tables) < _MOST_LABELS:
            counts = np.bincount(codes * k + clusters[clustered], minlength=len(values) * k).reshape(-1, k)
            tables[name] = dict(zip(map(str, values), counts.tolist(), strict=True))
    return tables
