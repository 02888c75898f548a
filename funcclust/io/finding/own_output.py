"""Recognise the results of an earlier command, which may lie among the runs."""

import os
from collections.abc import Iterable
from pathlib import Path

from funcclust.io.output import (
    ANY_RESULTS,
    CHECKPOINT,
    LOCK,
    MANIFEST,
    RESULT_DRAFTS,
    RESULT_FILES,
    UNFINISHED,
)
from funcclust.io.output.manifest import read_manifest

BOOKKEEPING = (MANIFEST, LOCK)
_NAMES = {*ANY_RESULTS, CHECKPOINT, *BOOKKEEPING}
_SUMMARY = "summary.json"
_HEAD_BYTES = 1 << 16


def own_output(paths: Iterable[str]) -> set[str]:
    """The files that a command wrote. A simulation may use the same names, so the folder must prove it."""
    named = [os.path.split(path) for path in paths if os.path.basename(path) in _NAMES]
    ours = {folder: _own_names(Path(folder)) for folder in {folder for folder, _ in named}}
    return {os.path.join(folder, name) for folder, name in named if name in ours[folder]}


def result_names(folder: Path) -> list[str]:
    """The result files that are funcclust's: those in the manifest, or all if only a summary tells."""
    recorded = read_manifest(folder)
    if _SUMMARY not in recorded and _holds_summary(folder):
        return list(RESULT_FILES)
    return [name for name in ANY_RESULTS if name in recorded]


def _own_names(folder: Path) -> set[str]:
    unfinished = [CHECKPOINT] if os.path.isdir(folder / UNFINISHED / RESULT_DRAFTS) else []
    return {*result_names(folder), *unfinished, *BOOKKEEPING}


def _holds_summary(folder: Path) -> bool:
    try:
        with (folder / _SUMMARY).open("rb") as file:
            return b'"n_clusters":' in file.read(_HEAD_BYTES)
    except OSError:
        return False
