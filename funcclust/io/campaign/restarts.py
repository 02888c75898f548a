"""Join the files of a run that wrote each restart apart: to "9.5/p", "a_part2.csv" or "a_2001-2050.nc"."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from funcclust.io.batch import spread
from funcclust.io.campaign.preview import preview_file
from funcclust.io.options import ReadOptions

_START_TIME = re.compile(r"\d+(\.\d+)?(e[-+]?\d+)?")
_SEGMENT = re.compile(r"(?i)(?:^|[._-])(?:restart|rst|part|seg(?:ment)?|cont(?:inued)?)[._-]?(\d*)(?=\.|$)")
_PERIOD = re.compile(r"[._](\d{4,12})-\d{4,12}(?=\.)")
_RUNS_PROBED = 5
_SEGMENTS_PROBED = 4


def join_restarts(paths: Sequence[Path], options: ReadOptions) -> dict[Path, tuple[Path, ...]]:
    """Map a path that stands for each run to its files, in order of time.

    Numbered folders may just as well be separate runs, so their times decide: restarts take over from
    one another, whereas runs all start together.
    """
    groups: dict[Path, list[Path]] = defaultdict(list)
    for path in paths:
        groups[_segment(path)[0]].append(path)
    restarted = [files for files in groups.values() if len(files) > 1]
    for files in restarted:
        files.sort(key=lambda path: _segment(path)[1])
    votes = [_take_over(restarted[i], options) for i in spread(len(restarted), _RUNS_PROBED)]
    if 2 * sum(votes) <= len(votes):
        return {path: (path,) for path in paths}
    return {run: tuple(files) for run, files in groups.items()}


def _segment(path: Path) -> tuple[Path, float]:
    """Return the path of the run that a file would be a part of, and its place among the parts."""
    folder = path.parent.name
    if mark := _SEGMENT.search(path.name) or _PERIOD.search(path.name):
        return path.parent / (path.name.replace(mark[0], "", 1) or "run"), float(mark[1] or 0)
    if _START_TIME.fullmatch(folder):
        return path.parent.parent / path.name, float(folder)
    if mark := _SEGMENT.search(folder):
        return path.parent.parent / folder.replace(mark[0], "", 1) / path.name, float(mark[1] or 0)
    return path, -1


def _starts_as_named(path: Path, start: float, origin: float) -> bool:
    """Tell whether a path says that it is a restart, by a word or by the time at which it starts."""
    folder = path.parent.name
    return not _START_TIME.fullmatch(folder) or 0 <= start - float(folder) < (start - origin) / 2


def _take_over(segments: Sequence[Path], options: ReadOptions) -> bool:
    found = [(preview_file(path, options).times(), path) for path in segments[:_SEGMENTS_PROBED]]
    found = [(times, path) for times, path in found if len(times) > 1]
    return len(found) > 1 and all(
        later[0] > earlier[0] + 0.25 * (earlier[-1] - earlier[0])
        or (later[0] > earlier[1] and _starts_as_named(path, later[0], earlier[0]))
        for (earlier, _), (later, path) in pairwise(found)
    )
