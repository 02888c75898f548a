"""Recognise the results of an earlier command, which may lie among the runs."""

import os
from collections.abc import Iterable

from funcclust.files import RESULT_FILES

_SUMMARY = "summary.json"
_HEAD_BYTES = 1 << 16


def own_output(paths: Iterable[str]) -> set[str]:
    """The files that a command wrote. A simulation may use the same names, so the summary must prove it."""
    named = [path for path in paths if os.path.basename(path) in RESULT_FILES]
    ours = set(filter(_holds_summary, {os.path.dirname(path) for path in named}))
    return {path for path in named if os.path.dirname(path) in ours}


def _holds_summary(folder: str) -> bool:
    try:
        with open(os.path.join(folder, _SUMMARY), "rb") as file:
            return b'"n_clusters":' in file.read(_HEAD_BYTES)
    except OSError:
        return False
