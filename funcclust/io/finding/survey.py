"""Sort the files of a source into those that hold the curves and those that do not."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from funcclust.cautions import AmbiguityError
from funcclust.io.failures import NotATable, naming_file
from funcclust.io.finding.cases import FileKind, find_outputs
from funcclust.io.finding.paths import family, relative_names
from funcclust.io.finding.preview import Preview, SimilarFiles, preview_file, preview_some
from funcclust.io.finding.split_variables import variable_files
from funcclust.io.formats.registry import FORMATS, is_text_file
from funcclust.io.gridding.plan import match_variables
from funcclust.io.notes import Notes, Remark, Topic
from funcclust.io.options import ReadOptions
from funcclust.io.vocabulary import is_counter, is_run_key, time_rank
from funcclust.words import listing

# Files with more kinds of name than this are not all looked at first. The rest are taken for runs.
_MOST_FAMILIES = 300
_PROSE = re.compile(r"(?i)readme|licen[cs]e|notes?\b|changelog")
_OTHER_TABLE = Remark("Set aside, a table that is not a run", topic=Topic.OTHER_TABLE)


@dataclass(frozen=True)
class ChosenFiles:
    """The files to read, and previews of some, the most typical first."""

    previews: list[Preview]
    paths: list[Path]
    outputs: Sequence[FileKind] = ()  # If each run has several files.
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
        groups[family(name)].append(path)
    by_size = sorted(groups.values(), key=lambda members: -len(members))
    families = [SimilarFiles(members, preview_some(members, options)) for members in by_size[:_MOST_FAMILIES]]

    if masters := _masters(families, list(groups.values()), options):
        listed = _listed(masters).union(preview.path for preview in masters)
        for path in paths:
            if path not in listed:
                notes.add("Set aside, not listed in the master table", shown[path])
        return ChosenFiles(masters, [preview.path for preview in masters])

    main = _typical(families, options)
    outputs = [] if main.holds_many else find_outputs(families, options)
    if outputs and len(by_size) > len(families):  # Here no file can be taken for a run unseen.
        rest = [SimilarFiles(members, preview_some(members, options)) for members in by_size[len(families) :]]
        outputs = find_outputs([*families, *rest], options)
    split = variable_files(families, main, options)
    if used := {path for output in outputs for path in output.paths} or {preview.path for preview in split}:
        for path in paths:
            if path not in used:
                notes.add("Set aside, not among the curves that most runs have", shown[path])
        previews = split or [preview for output in outputs for preview in output.previews]
        return ChosenFiles(previews, [path for path in paths if path in used], outputs, bool(split))

    kept, strays = [], set()
    for group in families:
        if remark := _why_not_runs(group, main):
            strays.update(group.members)
            notes.add_remarks(remark._replace(detail=shown[path]) for path in group.members)
        else:
            kept.append(group)
    paths = [path for path in paths if path not in strays]
    if len(paths) == 1:
        return survey(paths, options, notes)
    patterns = sorted({family(group.members[0].name) for group in kept if len(group.members) > 2})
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
    families: Sequence[SimilarFiles], groups: Sequence[list[Path]], options: ReadOptions
) -> list[Preview]:
    """The master tables, if they list most runs. A list of the failed runs is no master."""
    seen = [group for group in families if any(preview.master for preview in group.previews)]
    known = _listed([preview for group in seen for preview in group.previews])
    previews = [
        preview_file(path, options, alone=False)
        for group in seen
        for path in group.members
        if path not in known
    ]
    masters = [preview for preview in previews if preview.master]
    listed = _listed(masters)
    n_runs = sum(len(members) for members in groups if not listed.isdisjoint(members))
    return masters if 2 * len(listed) >= n_runs > 0 else []


def _typical(families: Sequence[SimilarFiles], options: ReadOptions) -> Preview:
    """A file of the kind that holds most of the curves."""
    counts: Counter[tuple[object, ...]] = Counter()
    examples: dict[tuple[object, ...], Preview] = {}
    for group in families:
        for preview in group.previews:
            if preview.variables or isinstance(preview.error, AmbiguityError):
                kind = (preview.holds_many, *sorted(name.casefold() for name in preview.variables))
                examples.setdefault(kind, preview)
                counts[kind] += -(-len(group.members) // len(group.previews))

    def merit(kind: tuple[object, ...]) -> tuple[bool, bool, bool, int, int]:
        preview = examples[kind]
        # A table of many curves outweighs a stray run or two, and a doubtful table any doubtful file.
        weight = counts[kind] + 2 * preview.holds_many
        asked = _shared(options.wanted, preview.variables)
        return (
            asked,
            preview.evident or counts[kind] > 2,
            _is_timed(preview) and 2 * counts[kind] > max(counts.values()) > 2,
            weight,
            preview.path.stat().st_size,
        )

    best = examples[max(counts, key=merit)] if counts else families[0].previews[0]
    if not best.variables:
        _fail(best)
    return best


def _is_timed(preview: Preview) -> bool:
    """Whether a table names its time. A mesh, a profile or a summary beside the runs does not."""
    return preview.table is None or any(
        time_rank(name) or is_counter(name) for name in preview.table.header.names
    )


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
        named_after_run = (
            len(preview.variables) == 1 and preview.variables[0].lower() in preview.path.stem.lower()
        )
        if alike and (
            _shared(main.variables, preview.variables) or (named_after_run and len(main.variables) == 1)
        ):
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
    converted = not is_text_file(first.path) and family(first.path.stem) == family(main.path.stem)
    is_prose = _PROSE.match(first.path.name)
    if not (same_type or converted) or is_prose or (len(group.members) > 2 and not names):
        return Remark("Set aside, not a table of curves")
    return None
