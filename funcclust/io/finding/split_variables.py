"""Recognise a campaign that has one file for each variable, with all runs in each."""

import re
from collections.abc import Sequence

import numpy as np

from funcclust.io.finding.preview import Family, Preview
from funcclust.io.layouts.extract import run_names
from funcclust.io.options import ReadOptions
from funcclust.io.vocabulary import is_anonymous

_MOST_FILES = 100
_NAMES_PROBED = 1000


def variable_files(families: Sequence[Family], main: Preview, options: ReadOptions) -> list[Preview]:
    """The files that hold other variables of the same runs. Empty unless there are several."""
    looks = [look for group in families for look in group.looks if look.holds_many and look.evident]
    all_seen = all(len(group.looks) == len(group.members) for group in families if main in group.looks)
    if not (all_seen and main in looks and 1 < len(looks) <= _MOST_FILES):
        return []
    named = [name for look in looks for name in look.variables if not is_anonymous(name)]
    if len(set(named)) < len(named):
        return []
    # Unnamed values may be shares of one variable, as those of "job1.csv" and "job2.csv" are.
    unnamed = [re.sub(r"\d+", "", look.path.name) for look in looks if all(map(is_anonymous, look.variables))]
    if len(unnamed) > 1 and (options.layout or len(set(unnamed)) < len(unnamed)):
        return []
    if len(unnamed) > 1 and not options.like and _of_one_size(looks):
        return []
    runs = _run_names(main, numbered=not unnamed)
    same = [look for look in looks if 2 * len(runs & _run_names(look, not unnamed)) > len(runs)]
    return same if len(same) > 1 else []


def _of_one_size(looks: Sequence[Preview]) -> bool:
    """Whether tables cover about the same range of values, as two sets of runs of one variable do."""
    ranges = []
    for look in looks:
        if look.table is None or look.layout is None:
            return False
        values = look.table.numbers[list(look.layout.values)]
        if not np.isfinite(values).any():
            return False
        ranges.append(np.quantile(values[np.isfinite(values)], [0.02, 0.98]))
    lows, highs = np.transpose(ranges)
    return bool(highs.min() - lows.max() > 0.5 * (highs.max() - lows.min()))


def _run_names(look: Preview, numbered: bool) -> set[str]:
    """Some names of a file's runs. Mere row numbers count only if ``numbered``."""
    if look.array:
        names = next(look.array.load(0, min(look.array.n_curves, _NAMES_PROBED))).names
        return {str(name) for name in names if numbered or not str(name).isdigit()}
    if look.table is None or look.layout is None or not look.table.header.named:
        return set()
    return set(run_names(look.table, look.layout)[1] if look.layout.keys else look.layout.runs)
