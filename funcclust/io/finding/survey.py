"""Sort the files of a source into those that hold the curves and those that do not."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from funcclust.cautions import AmbiguityError
from funcclust.io.failures import NotATable, naming_file
from funcclust.io.finding.cases import FileKind, find_outputs
from funcclust.io.finding.paths import name_pattern, relative_names
from funcclust.io.finding.preview import Preview, SimilarFiles, is_named_after, preview_file, preview_some
from funcclust.io.formats.registry import FORMATS, is_text_file
from funcclust.io.gridding.plan import match_variables
from funcclust.io.layouts.keys import run_names
from funcclust.io.notes import Notes, Remark, Topic
from funcclust.io.options import ReadOptions
from funcclust.io.vocabulary import is_anonymous, is_counter, is_run_key, time_rank
from funcclust.words import listing

# Files with more kinds of name than this are not all looked at first. The rest are taken for runs.
_MOST_PATTERNS = 300
_PROSE = re.compile(r"(?i)readme|licen[cs]e|notes?\b|changelog")
_OTHER_TABLE = Remark("Set aside, a table that is not a run", topic=Topic.OTHER_TABLE)
_MOST_FILES = 100
_NAMES_PROBED = 1000


@dataclass(frozen=True)
class ChosenFiles:
    """The files to read, and previews of some, the most typical first."""

    previews: list[Preview]
    paths: list[Path]
    outputs: Sequence[FileKind] = ()  # These are given if each run has several files.
    by_variable: bool = False  # Whether each file holds other variables of all runs.


def survey(paths: list[Path], options: ReadOptions, notes: Notes) -> ChosenFiles:
    """Choose the files to read, and note why the others are not."""
    if len(paths) == 1:
        preview = preview_file(paths[0], options, alone=True)
        if preview.error:
            _fail(preview)
        return ChosenFiles([preview], paths)
    shown = dict(zip(paths, relative_names(paths), strict=True))
    groups: dict[str, list[Path]] = defaultdict(list)
    for path, name in shown.items():
        groups[name_pattern(name)].append(path)
    by_size = sorted(groups.values(), key=lambda members: -len(members))
    similar = [SimilarFiles(members, preview_some(members, options)) for members in by_size[:_MOST_PATTERNS]]

    if masters := _masters(similar, list(groups.values()), options):
        listed = _listed(masters).union(preview.path for preview in masters)
        for path in paths:
            if path not in listed:
                notes.add("Set aside, not listed in the master table", shown[path])
        return ChosenFiles(masters, [preview.path for preview in masters])

    main = _typical(similar, options)
    outputs = [] if main.holds_many else find_outputs(similar, options)
    if outputs and len(by_size) > len(similar):  # Here no file can be taken for a run unseen.
        rest = [SimilarFiles(members, preview_some(members, options)) for members in by_size[len(similar) :]]
        outputs = find_outputs([*similar, *rest], options)
    split = variable_files(similar, main, options)
    if used := {path for output in outputs for path in output.paths} or {preview.path for preview in split}:
        for path in paths:
            if path not in used:
                notes.add("Set aside, not among the curves that most runs have", shown[path])
        previews = split or [preview for output in outputs for preview in output.previews]
        return ChosenFiles(previews, [path for path in paths if path in used], outputs, bool(split))

    kept, strays = [], set()
    for group in similar:
        if remark := _why_not_runs(group, main):
            strays.update(group.members)
            notes.add_remarks(remark._replace(detail=shown[path]) for path in group.members)
        else:
            kept.append(group)
    paths = [path for path in paths if path not in strays]
    if len(paths) == 1:
        return survey(paths, options, notes)
    patterns = sorted({name_pattern(group.members[0].name) for group in kept if len(group.members) > 2})
    if len(patterns) > 1:
        told = "Files with different names were all taken for runs; a glob selects one kind"
        notes.add(told, listing(patterns), Topic.WARNING)
    others = [preview for group in kept for preview in group.previews if preview is not main]
    return ChosenFiles([main, *others], paths)


def _fail(preview: Preview) -> None:
    with naming_file(preview.path):
        if isinstance(preview.error, NotATable):
            names = ", ".join(known.name for known in FORMATS)
            raise ValueError(
                f"{preview.error}. Tables of text are read, IAMC's among them, and so are {names}. "
                "For any other format, pass a function as reader="
            )
        raise preview.error or ValueError("it lists too few of the files")


def _listed(masters: Sequence[Preview]) -> set[Path]:
    return {path for preview in masters if preview.master for path in preview.master.files}


def _masters(
    similar: Sequence[SimilarFiles], groups: Sequence[list[Path]], options: ReadOptions
) -> list[Preview]:
    """Return the master tables, if they list most runs. A list of the failed runs is no master."""
    seen = [group for group in similar if any(preview.master for preview in group.previews)]
    known = _listed([preview for group in seen for preview in group.previews])
    unlisted = [path for group in seen for path in group.members if path not in known]
    previews = [preview_file(path, options, alone=False) for path in unlisted]
    masters = [preview for preview in previews if preview.master]
    listed = _listed(masters)
    n_runs = sum(len(members) for members in groups if not listed.isdisjoint(members))
    return masters if 2 * len(listed) >= n_runs > 0 else []


def _typical(similar: Sequence[SimilarFiles], options: ReadOptions) -> Preview:
    """Return a file of the kind that holds most of the curves."""
    counts: Counter[tuple[object, ...]] = Counter()
    examples: dict[tuple[object, ...], Preview] = {}
    for group in similar:
        for preview in group.previews:
            if preview.variables or isinstance(preview.error, AmbiguityError):
                kind = (preview.holds_many, *sorted(name.casefold() for name in preview.variables))
                examples.setdefault(kind, preview)
                counts[kind] += -(-len(group.members) // len(group.previews))

    def merit(kind: tuple[object, ...]) -> tuple[bool, bool, bool, int, int]:
        preview = examples[kind]
        # A table of many curves counts as two more files, so that it wins against a stray run or two.
        weight = counts[kind] + 2 * preview.holds_many
        asked, likely = _shared(options.wanted, preview.variables), preview.evident or counts[kind] > 2
        usual = _is_timed(preview) and 2 * counts[kind] > max(counts.values()) > 2
        return asked, likely, usual, weight, preview.path.stat().st_size

    best = examples[max(counts, key=merit)] if counts else similar[0].previews[0]
    if not best.variables:
        _fail(best)
    return best


def _is_timed(preview: Preview) -> bool:
    """Tell whether a table names its time. A mesh, a profile or a summary beside the runs does not."""
    table = preview.table
    return table is None or any(time_rank(name) or is_counter(name) for name in table.header.names)


def _shared(wanted: Sequence[str], present: Sequence[str]) -> bool:
    return any(column is not None for column in match_variables(wanted, present))


def _why_not_runs(group: SimilarFiles, main: Preview) -> Remark | None:
    """Say why these files are set aside, or return None if they are runs, even broken ones."""
    sound = [preview for preview in group.previews if preview.variables]
    first = (sound or group.previews)[0]
    keyed = first.table is not None and is_run_key(first.table.header.names[0]) and not first.master
    if keyed and not first.holds_many and _is_timed(main) and not _is_timed(first):
        return _OTHER_TABLE
    for preview in sound:
        alike = preview.holds_many == main.holds_many and (preview.evident or not main.evident)
        named_after_run = is_named_after(preview.path, preview.variables) and len(main.variables) == 1
        if alike and (_shared(main.variables, preview.variables) or named_after_run):
            return None
    if first.master:
        return Remark("Set aside, a list of some of the files")
    if sound and first.evident:
        examples = listing(first.variables[:3], len(first.variables))
        told = f"Set aside, other variables than the runs have ({examples}), which --variables would select"
        return Remark(told, topic=Topic.WARNING)
    names = first.table.header.names if first.table is not None and first.table.header.named else ()
    if sound or (names and not _shared(main.variables, names)):
        return _OTHER_TABLE
    same_type = first.path.suffix.lower() == main.path.suffix.lower()
    converted = not is_text_file(first.path) and name_pattern(first.path.stem) == name_pattern(main.path.stem)
    is_prose = _PROSE.match(first.path.name)
    if not (same_type or converted) or is_prose or (len(group.members) > 2 and not names):
        return Remark("Set aside, not a table of curves")
    return None


def variable_files(similar: Sequence[SimilarFiles], main: Preview, options: ReadOptions) -> list[Preview]:
    """Return the files that hold other variables of the same runs. Empty unless there are several."""
    previews = [
        preview for group in similar for preview in group.previews if preview.holds_many and preview.evident
    ]
    all_seen = all(len(group.previews) == len(group.members) for group in similar if main in group.previews)
    if not (all_seen and main in previews and 1 < len(previews) <= _MOST_FILES):
        return []
    named = [name for preview in previews for name in preview.variables if not is_anonymous(name)]
    if len(set(named)) < len(named):
        return []
    # Unnamed values may be shares of one variable, as those of "job1.csv" and "job2.csv" are.
    unnamed = [re.sub(r"\d+", "", p.path.name) for p in previews if p.anonymous]
    if len(unnamed) > 1 and (options.layout or len(set(unnamed)) < len(unnamed)):
        return []
    if len(unnamed) > 1 and not options.like and _of_one_size(previews):
        return []
    runs = _run_names(main, numbered=not unnamed)
    same = [preview for preview in previews if 2 * len(runs & _run_names(preview, not unnamed)) > len(runs)]
    return same if len(same) > 1 else []


def _of_one_size(previews: Sequence[Preview]) -> bool:
    """Tell whether tables cover about the same range of values, as two sets of runs of one variable do."""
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
    """Return some names of a file's runs. Mere row numbers count only if ``numbered``."""
    if preview.array:
        names = next(preview.array.load(0, min(preview.array.n_curves, _NAMES_PROBED))).names
        return {str(name) for name in names if numbered or not str(name).isdigit()}
    if preview.table is None or preview.roles is None or not preview.table.header.named:
        return set()
    return set(run_names(preview.table, preview.roles)[1] if preview.roles.keys else preview.roles.runs)
