"""Account for every file of a source: as curves, as settings, as something known, or by a question."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from funcclust.io.campaign.kinds import FileKind, by_content, is_copy, joined_kinds, similar_files
from funcclust.io.campaign.paths import name_pattern, relative_names
from funcclust.io.campaign.preview import NO_AXIS, TIME_AXIS, Preview, preview_file
from funcclust.io.failures import NotATable, choice, naming_file, reason
from funcclust.io.formats.registry import formats
from funcclust.io.gridding.plan import match_variables
from funcclust.io.notes import Notes, Remark, Topic
from funcclust.io.options import ReadOptions
from funcclust.io.vocabulary import says_inputs
from funcclust.words import counted, listing

_PROSE = re.compile(r"(?i)readme|licen[cs]e|notes?\b|changelog")


def survey(paths: list[Path], options: ReadOptions, notes: Notes) -> tuple[list[FileKind], list[Path]]:
    """Return the kinds of file that make up the runs, and the files of settings. Note what else there is."""
    if len(paths) == 1:
        return [_alone(paths[0], options)], []
    groups, shown = similar_files(paths, options), dict(zip(paths, relative_names(paths), strict=True))
    settings = [path for group in groups if group.typical.is_settings for path in group.paths]
    if masters := _masters(groups, options):
        for path in sorted(set(paths).difference(_listed(masters), settings, (m.path for m in masters))):
            notes.add("Set aside, not listed in the master table", shown[path])
        return [FileKind([preview.path for preview in masters], masters)], settings
    originals: list[FileKind] = []
    for group in (group for group in groups if group.typical.may_hold_curves):
        if any(is_copy(group, earlier, options) for earlier in originals):
            told = "Set aside, the same run in another format"
            notes.add_remarks(Remark(told, shown[path]) for path in group.paths)
        else:
            originals.append(group)
    kinds = by_content(originals, options)
    if not kinds:
        _fail(min(groups, key=lambda group: group.typical.is_settings).typical)
    # Bare numbers in a file that is named as inputs are no curve, if anything else may be one.
    rivals = [kind for kind in kinds if kind.typical.axis or not says_inputs(kind.typical.path.name)] or kinds
    main = max(rivals, key=lambda kind: _merit(kind, rivals, options))
    if not main.typical.variables:
        _fail(main.typical)
    chosen = joined_kinds(rivals, main, options)
    others = [kind for kind in kinds if kind not in chosen]
    others += [each for each in groups if not (each.typical.may_hold_curves or each.typical.is_settings)]
    for kind in others:
        if len(chosen) == 1 and _are_broken_runs(kind, main):
            main.paths += kind.paths
        else:
            remark = _why_not_runs(kind, main, kinds, options)
            notes.add_remarks(remark._replace(detail=shown[path]) for path in kind.paths)
    if len(chosen) == len(main.paths) == 1:
        return [_alone(main.paths[0], options)], settings
    kept = set(main.paths)
    main.paths = [path for path in paths if path in kept]
    patterns = [each for each, n in Counter(name_pattern(path.name) for path in kept).items() if n > 2]
    if len(patterns) > 1:
        told = "Files with different names were all taken for runs; a glob selects one kind"
        notes.add(told, listing(sorted(patterns)), Topic.WARNING)
    return chosen, settings


def _alone(path: Path, options: ReadOptions) -> FileKind:
    if (preview := preview_file(path, replace(options, alone=True))).error:
        _fail(preview)
    return FileKind([path], [preview])


def _fail(preview: Preview) -> NoReturn:
    with naming_file(preview.path):
        if isinstance(preview.error, NotATable):
            names = ", ".join(known.name for known in formats())
            raise ValueError(
                f"{preview.error}. Tables of text are read, IAMC's among them, and so are {names}. "
                "For any other format, pass a function as reader="
            )
        raise preview.error or ValueError("it holds no curves, and nor do the files beside it")


def _listed(masters: Sequence[Preview]) -> set[Path]:
    return {path for preview in masters if preview.listed is not None for path in preview.listed.index}


def _masters(groups: Sequence[FileKind], options: ReadOptions) -> list[Preview]:
    """Return the master tables, if they list most runs. A list of the failed runs is no master."""
    seen = [group for group in groups if any(preview.master for preview in group.previews)]
    known = _listed([preview for group in seen for preview in group.previews])
    previews = (preview_file(path, options) for group in seen for path in group.paths if path not in known)
    masters = [preview for preview in previews if preview.master]
    listed = _listed(masters)
    own = [group for group in groups if not listed.isdisjoint(group.paths)]
    # A list of the runs' input decks is no master either.
    is_timed = [group.typical.axis == TIME_AXIS for group in own]
    if not any(is_timed) and any(group.typical.axis == TIME_AXIS for group in groups if group not in seen):
        return []
    return masters if 2 * len(listed) >= sum(len(group.paths) for group in own) > 0 else []


def _merit(kind: FileKind, kinds: Sequence[FileKind], options: ReadOptions) -> tuple[int, ...]:
    """Rank the kinds: that which is asked for, then by their axis unless they are few, then by their size."""
    preview = kind.typical
    usual = 2 * _weight(kind) > max(map(_weight, kinds))
    return _has_any(preview, options.wanted), preview.axis * usual, _weight(kind), preview.path.stat().st_size


def _weight(kind: FileKind) -> int:
    """Count a file of many curves as three, so that it wins against a stray run or two."""
    return len(kind.paths) + 2 * (kind.typical.holds_many and kind.typical.axis != NO_AXIS)


def _has_any(preview: Preview, variables: Sequence[str]) -> bool:
    return any(column is not None for column in match_variables(variables, preview.variables))


def _are_broken_runs(kind: FileKind, main: FileKind) -> bool:
    """Tell whether files that cannot be read are like the runs: in their columns, or else in their type."""
    preview = kind.typical
    if preview.variables or preview.master or _PROSE.match(preview.path.name):
        return False
    if preview.table is not None and preview.table.header.named and preview.table.number_columns():
        shared = set(main.typical.variables).intersection(preview.table.header.names)
        return preview.axis == main.typical.axis and bool(shared)
    tables = [each.table for each in (preview, main.typical) if each.table is not None]
    widths = {len(table.numbers) for table in tables if len(table) > 2}
    if preview.may_hold_curves and len(widths) > 1:
        return False
    return len(kind.paths) < 3 and preview.path.suffix.lower() == main.typical.path.suffix.lower()


def _why_not_runs(kind: FileKind, main: FileKind, kinds: Sequence[FileKind], options: ReadOptions) -> Remark:
    """Say what these files are. If they could hold the curves as well as the main kind, ask."""
    preview, usual = kind.typical, main.typical
    if preview.master:
        return Remark("Set aside, a list of some of the files")
    if not preview.may_hold_curves:
        if says_inputs(preview.path.name):
            return Remark("Set aside, perhaps inputs, but in a syntax that is not read", topic=Topic.WARNING)
        fault = None if isinstance(preview.error, NotATable) else preview.error
        return Remark(f"Set aside, {reason(fault) if fault else 'not a table of curves'}")
    is_design = len(kind.paths) == 1 and preview.table is not None and len(preview.table) == len(main.paths)
    if preview.axis == NO_AXIS or (is_design and preview.axis != TIME_AXIS):
        return Remark("Set aside, a table that is not a run", topic=Topic.OTHER_TABLE)
    if preview.axis < usual.axis:
        return Remark("Set aside, not along the time; --variables would select it", topic=Topic.WARNING)
    if _has_any(usual, options.wanted) and not _has_any(preview, options.wanted):
        return Remark("Set aside, without the variables that were asked for")
    answers = {}
    for each in (each for each in kinds if each.typical.variables and each.typical.axis):
        variables, example = each.typical.variables, each.typical.path.name
        option = f"--variables {shlex.join(variables[:4])}" + " ..." * (len(variables) > 4)
        answers[option] = f"{counted(len(each.paths), 'file')}, such as {example}"
    names = " and ".join("/".join(each.path.parts[-2:]) for each in (usual, preview))
    doubt = f"{names} may both hold curves, but not of the same runs. A pattern of paths selects one kind."
    raise choice(doubt, answers)
