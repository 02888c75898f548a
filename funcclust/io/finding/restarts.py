"""Join the files of a run that wrote each restart to a folder named after its start time."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from funcclust.io.batch import spread
from funcclust.io.finding.look import look_at
from funcclust.io.options import Options

_START_TIME = re.compile(r"\d+(\.\d+)?(e[-+]?\d+)?")
_RUNS_PROBED = 5
_SEGMENTS_PROBED = 4


def join_restarts(paths: Sequence[Path], options: Options) -> dict[Path, tuple[Path, ...]]:
    """Map a path that stands for each run to its files, in order of time.

    Numbered folders may just as well be separate runs, so their times decide: restarts take over from
    one another, whereas runs all start together.
    """
    groups: dict[Path, list[Path]] = defaultdict(list)
    for path in paths:
        groups[path.parent.parent / path.name if _START_TIME.fullmatch(path.parent.name) else path].append(
            path
        )
    restarted = [
        sorted(files, key=lambda path: float(path.parent.name)) for files in groups.values() if len(files) > 1
    ]
    votes = [_take_over(restarted[i], options) for i in spread(len(restarted), _RUNS_PROBED)]
    if 2 * sum(votes) <= len(votes):
        return {path: (path,) for path in paths}
    ordered = {files[0]: files for files in restarted}
    return {
        run: tuple(next((ordered[file] for file in files if file in ordered), files))
        for run, files in groups.items()
    }


def _take_over(segments: Sequence[Path], options: Options) -> bool:
    found = [(look_at(path, options, alone=False).times(), path) for path in segments[:_SEGMENTS_PROBED]]
    found = [(times, path) for times, path in found if len(times) > 1]
    return len(found) > 1 and all(
        later[0] > earlier[0] + 0.25 * (earlier[-1] - earlier[0])
        or (
            later[0] > earlier[1]
            and 0 <= later[0] - float(path.parent.name) < 0.5 * later[0] - earlier[0] / 2
        )
        for (earlier, _), (later, path) in pairwise(found)
    )
