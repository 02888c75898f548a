"""Recognise a campaign that has one file for each variable, with all runs in each."""

import re
from collections.abc import Sequence

import numpy as np

from funcclust.io.finding.preview import Preview, SimilarFiles
from funcclust.io.layouts.keys import run_names
from funcclust.io.options import ReadOptions
from funcclust.io.vocabulary import is_anonymous

_MOST_FILES = 100
_NAMES_PROBED = 1000


def variable_files(families: Sequence[SimilarFiles], main: Preview, options: ReadOptions) -> list[Preview]:
    """The files that hold other variables of the same runs. Empty unless there are several."""
    previews = [
        preview for group in families for preview in group.previews if preview.holds_many and preview.evident
    ]
    all_seen = all(len(group.previews) == len(group.members) for group in families if main in group.previews)
    if not (all_seen and main in previews and 1 < len(previews) <= _MOST_FILES):
        return []
    named = [name for preview in previews for name in preview.variables if not is_anonymous(name)]
    if len(set(named)) < len(named):
        return []
    # Unnamed values may be shares of one variable, as those of "job1.csv" and "job2.csv" are.
    unnamed = [
        re.sub(r"\d+", "", preview.path.name)
        for preview in previews
        if all(map(is_anonymous, preview.variables))
    ]
    if len(unnamed) > 1 and (options.layout or len(set(unnamed)) < len(unnamed)):
        return []
    if len(unnamed) > 1 and not options.like and _of_one_size(previews):
        return []
    runs = _run_names(main, numbered=not unnamed)
    same = [preview for preview in previews if 2 * len(runs & _run_names(preview, not unnamed)) > len(runs)]
    return same if len(same) > 1 else []


def _of_one_size(previews: Sequence[Preview]) -> bool:
    """Whether tables cover about the same range of values, as two sets of runs of one variable do."""
    ranges = []
    for preview in previews:
        if preview.table is None or preview.roles is None:
            return False
        values = preview.table.numbers[list(preview.roles.values)]
        if not np.isfinite(values).any():
            return False
        ranges.append(np.quantile(values[np.isfinite(values)], [0.02, 0.98]))
    lows, highs = np.transpose(ranges)
    return bool(highs.min() - lows.max() > 0.5 * (highs.max() - lows.min()))


def _run_names(preview: Preview, numbered: bool) -> set[str]:
    """Some names of a file's runs. Mere row numbers count only if ``numbered``."""
    if preview.array:
        names = next(preview.array.load(0, min(preview.array.n_curves, _NAMES_PROBED))).names
        return {str(name) for name in names if numbered or not str(name).isdigit()}
    if preview.table is None or preview.roles is None or not preview.table.header.named:
        return set()
    return set(run_names(preview.table, preview.roles)[1] if preview.roles.keys else preview.roles.runs)
