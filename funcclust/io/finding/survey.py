"""Sort the files of a source into those that hold the curves and those that do not."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from funcclust.cautions import AmbiguityError
from funcclust.io.failures import blaming
from funcclust.io.finding.cases import Output, find_outputs
from funcclust.io.finding.paths import family, relative_names
from funcclust.io.finding.preview import Family, Preview, preview_file, preview_some
from funcclust.io.finding.split_variables import variable_files
from funcclust.io.formats import is_text_file
from funcclust.io.gridding.plan import match_variables
from funcclust.io.notes import Notes
from funcclust.io.options import ReadOptions
from funcclust.words import listing

# Files with more kinds of name than this are not all looked at first. The rest are taken for runs.
_MOST_FAMILIES = 300
_PROSE = re.compile(r"(?i)readme|licen[cs]e|notes?\b|changelog")


@dataclass(frozen=True)
class Found:
    """The files to read, and looks at some, the most typical first."""

    looks: list[Preview]
    paths: list[Path]
    outputs: Sequence[Output] = ()  # If each run has several files.
    by_variable: bool = False  # Whether each file holds other variables of all runs.


def survey(paths: list[Path], options: ReadOptions, notes: Notes) -> Found:
    """Choose the files to read, and note why the others are not."""
    if len(paths) == 1:
        look = preview_file(paths[0], options, alone=True)
        if look.error:
            _fail(look)
        return Found([look], paths)
    shown = dict(zip(paths, relative_names(paths), strict=True))
    groups: dict[str, list[Path]] = defaultdict(list)
    for path, name in shown.items():
        groups[family(name)].append(path)
    by_size = sorted(groups.values(), key=lambda members: -len(members))
    families = [Family(members, preview_some(members, options)) for members in by_size[:_MOST_FAMILIES]]

    if masters := _masters(families, list(groups.values()), options):
        listed = _listed(masters).union(look.path for look in masters)
        for path in paths:
            if path not in listed:
                notes.add("Set aside, not listed in the master table", shown[path])
        return Found(masters, [look.path for look in masters])

    main = _typical(families, options)
    outputs = [] if main.holds_many else find_outputs(families, options)
    if outputs and len(by_size) > len(families):  # Here no file can be taken for a run unseen.
        rest = [Family(members, preview_some(members, options)) for members in by_size[len(families) :]]
        outputs = find_outputs([*families, *rest], options)
    split = variable_files(families, main, options)
    if used := {path for output in outputs for path in output.paths} or {look.path for look in split}:
        for path in paths:
            if path not in used:
                notes.add("Set aside, not among the curves that most runs have", shown[path])
        looks = split or [look for output in outputs for look in output.looks]
        return Found(looks, [path for path in paths if path in used], outputs, bool(split))

    kept, strays = [], set()
    for group in families:
        if why := _why_not_runs(group, main):
            strays.update(group.members)
            for path in group.members:
                notes.add(f"Set aside, {why}", shown[path])
        else:
            kept.append(group)
    paths = [path for path in paths if path not in strays]
    if len(paths) == 1:
        return survey(paths, options, notes)
    patterns = sorted({family(group.members[0].name) for group in kept if len(group.members) > 2})
    if len(patterns) > 1:
        notes.add(
            "Files with different names were all taken for runs; a glob selects one kind", listing(patterns)
        )
    return Found([main, *(look for group in kept for look in group.looks if look is not main)], paths)


def _fail(look: Preview) -> None:
    with blaming(look.path):
        raise look.error or ValueError("it lists too few of the files")


def _listed(masters: Sequence[Preview]) -> set[Path]:
    return {path for look in masters if look.master for path in look.master.files}


def _masters(families: Sequence[Family], groups: Sequence[list[Path]], options: ReadOptions) -> list[Preview]:
    """The master tables, if they list most runs. A list of the failed runs is no master."""
    seen = [group for group in families if any(look.master for look in group.looks)]
    known = _listed([look for group in seen for look in group.looks])
    looks = [
        preview_file(path, options, alone=False)
        for group in seen
        for path in group.members
        if path not in known
    ]
    masters = [look for look in looks if look.master]
    listed = _listed(masters)
    n_runs = sum(len(members) for members in groups if not listed.isdisjoint(members))
    return masters if 2 * len(listed) >= n_runs > 0 else []


def _typical(families: Sequence[Family], options: ReadOptions) -> Preview:
    """A file of the kind that holds most of the curves."""
    counts: Counter[tuple[object, ...]] = Counter()
    examples: dict[tuple[object, ...], Preview] = {}
    for group in families:
        for look in group.looks:
            if look.variables or isinstance(look.error, AmbiguityError):
                kind = (look.holds_many, *sorted(name.casefold() for name in look.variables))
                examples.setdefault(kind, look)
                counts[kind] += -(-len(group.members) // len(group.looks))

    def merit(kind: tuple[object, ...]) -> tuple[bool, bool, int, int]:
        look = examples[kind]
        # A table of many curves outweighs a stray run or two, and a doubtful table any doubtful file.
        weight = counts[kind] + 2 * look.holds_many
        asked = _shared(options.wanted, look.variables)
        return asked, look.evident or counts[kind] > 2, weight, look.path.stat().st_size

    best = examples[max(counts, key=merit)] if counts else families[0].looks[0]
    if not best.variables:
        _fail(best)
    return best


def _shared(wanted: Sequence[str], present: Sequence[str]) -> bool:
    return any(column is not None for column in match_variables(wanted, present))


def _why_not_runs(group: Family, main: Preview) -> str:
    """Why the files of a family are not runs; "" if they are, even broken ones."""
    sound = [look for look in group.looks if look.variables]
    for look in sound:
        alike = look.holds_many == main.holds_many and (look.evident or not main.evident)
        named_after_run = len(look.variables) == 1 and look.variables[0].lower() in look.path.stem.lower()
        if alike and (
            _shared(main.variables, look.variables) or (named_after_run and len(main.variables) == 1)
        ):
            return ""
    first = (sound or group.looks)[0]
    if first.master:
        return "a list of some of the files"
    if sound and first.evident:
        examples = listing(first.variables[:3], len(first.variables))
        return f"other variables than the runs have ({examples}), which --variables would select"
    names = first.table.header.names if first.table is not None and first.table.header.named else ()
    if sound or (names and not _shared(main.variables, names)):
        return "a table that is not a run"
    same_type = first.path.suffix.lower() == main.path.suffix.lower()
    converted = not is_text_file(first.path) and family(first.path.stem) == family(main.path.stem)
    if (
        not (same_type or converted)
        or _PROSE.match(first.path.name)
        or (len(group.members) > 2 and not names)
    ):
        return "not a table of curves"
    return ""
