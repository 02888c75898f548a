"""Group the files of a campaign into kinds, and find the kinds that hold variables of the same runs."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from funcclust.io.campaign.paths import name_pattern, relative_names
from funcclust.io.campaign.preview import Preview, preview_file, preview_some
from funcclust.io.campaign.restarts import join_restarts
from funcclust.io.failures import choice
from funcclust.io.layouts.keys import run_names
from funcclust.io.options import ReadOptions
from funcclust.io.output import as_text
from funcclust.io.vocabulary import is_run_key, made_unique, qualified, words
from funcclust.words import listing

_TOKEN = re.compile(r"[/_ -]|\.(?!\d)|(?:[^/_ .-]|\.(?=\d))+")
_SEPARATORS = "/_ .-"
_MOST_NAMES = 100  # More names than this are those of runs, and not of the files that each run writes.
_MOST_PATTERNS = 300
_NAMES_PROBED = 1000


@dataclass(eq=False)
class FileKind:
    """Files that are kept or set aside together, and previews of some."""

    paths: list[Path]
    previews: list[Preview]
    label: str = ""
    runs: dict[str, tuple[Path, ...]] = field(default_factory=dict)  # The files of each run, by its name.

    @cached_property
    def typical(self) -> Preview:
        """The preview that is like most others, among those that hold curves or settings if any do."""
        shapes = [(p.may_hold_curves, p.is_settings, p.holds_many, p.axis) for p in self.previews]
        pairs = zip(self.previews, shapes, strict=True)
        ranks = [(bool(each.variables), any(shape[:2]), shapes.count(shape), shape) for each, shape in pairs]
        return self.previews[ranks.index(max(ranks))]


def similar_files(paths: Sequence[Path], options: ReadOptions) -> list[FileKind]:
    """Group the files whose paths differ only in their numbers, the commonest first."""
    patterns: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for path, name in zip(paths, relative_names(paths), strict=True):
        patterns[name_pattern(name)][_letters(path.name)].append(path)
    # T1.csv is not of a kind with P1.csv, but files that are named by a hash are.
    groups: list[list[Path]] = []
    for named in patterns.values():
        groups += named.values() if len(named) < 20 else [list(chain(*named.values()))]
    groups.sort(key=len, reverse=True)
    kinds: list[FileKind] = []
    for group in groups:
        if len(kinds) == _MOST_PATTERNS:
            usual = kinds[len(kinds) // 2]
            if 10 * sum(_alike(kind.typical, usual.typical) for kind in kinds) > 9 * len(kinds):
                usual.paths += chain(*groups[_MOST_PATTERNS:])  # They need no look.
                break
        kinds.append(FileKind(group, preview_some(group, options, kinds[0].typical if kinds else None)))
    return kinds


def by_content(groups: Iterable[FileKind], options: ReadOptions) -> list[FileKind]:
    """Merge the groups that hold the same variables, unless the names of their files tell variables apart."""
    kinds: list[FileKind] = []
    for group in groups:
        # Bare columns in files such as node1.dsp and node1.vel are told apart by their extensions.
        by_suffix = group.typical.anonymous and len(group.paths) > 1
        alike = (kind for kind in kinds if _alike(kind.typical, group.typical))
        alike = (kind for kind in alike if not (by_suffix and _namesake(kind, group)))
        if kind := next(alike, None):
            kind.paths += group.paths
            kind.previews += group.previews
        else:
            kinds.append(group)
    # Beside files that run along an axis, the others will be set aside, and are worth no question.
    aside = [kind for kind in kinds if not kind.typical.axis] * any(kind.typical.axis for kind in kinds)
    return [part for kind in kinds if kind not in aside for part in _by_file_name(kind, options)] + aside


def _namesake(kind: FileKind, other: FileKind) -> Path | None:
    """Return the file whose path differs only in its extension from that of the other kind's typical one."""
    if (suffix := kind.typical.path.suffix) == other.typical.path.suffix:
        return None
    return path if (path := other.typical.path.with_suffix(suffix)) in kind.paths else None


def is_copy(kind: FileKind, of: FileKind, options: ReadOptions) -> bool:
    """Tell whether files only repeat the runs of their namesakes, as a code that writes two formats does."""
    if not (path := _namesake(of, kind)):
        return False
    if not {own.with_suffix(path.suffix) for own in kind.paths}.issubset(of.paths):
        return False
    pairs = ((each, preview_file(each.path.with_suffix(path.suffix), options)) for each in kind.previews)
    return all(_are_equal(*pair) for pair in pairs)


def _are_equal(one: Preview, other: Preview) -> bool:
    """Tell whether two runs agree, but for the order of their columns and the digits that they keep."""
    if not _alike(one, other):
        return False
    first, second = one.run(), other.run()
    if not (first and second and np.shape(first.values) == np.shape(second.values)):
        return False
    return np.allclose(np.sort(first.values, 0), np.sort(second.values, 0), 1e-4, 0, equal_nan=True)


def _letters(name: str) -> str:
    return re.sub(r"\d+", "", name).casefold()


def _alike(first: Preview, second: Preview) -> bool:
    if (first.holds_many, first.axis, first.anonymous) != (second.holds_many, second.axis, second.anonymous):
        return False
    if first.anonymous:
        return len(first.variables) == len(second.variables)
    one, other = (set(map(_letters, preview.variables)) for preview in (first, second))
    return 2 * len(one & other) > min(len(one), len(other))


def _by_file_name(kind: FileKind, options: ReadOptions) -> list[FileKind]:
    """Split files with the same columns by their names, if those stand for variables and not for runs."""
    if options.by_folder is False or not 1 < len({path.name for path in kind.paths}) <= _MOST_NAMES:
        return [kind]
    parts: dict[str, list[Path]] = defaultdict(list)
    runs = join_restarts(kind.paths, options)
    by_stem = len({run.stem for run in runs}) > 1
    names = [run.stem if by_stem else run.suffix[1:] for run in runs]
    for name, files in zip(names, runs.values(), strict=True):
        parts[name] += files
    counts = Counter(names)
    if len(parts) > 1 and (options.by_folder or _name_variables(counts, kind, options)):
        return [FileKind(paths, preview_some(paths, options)) for paths in parts.values()]
    return [kind]


def _name_variables(parts: Counter[str], kind: FileKind, options: ReadOptions) -> bool:
    """Tell whether these names of files are those of variables, as p and T are and cold and hot are not."""
    typical, n_cases = kind.typical, min(parts.values())
    if not typical.variables or not all(words(stem) and not is_run_key(stem) for stem in parts):
        return False
    labelled = {qualified(stem, typical.variables[0], typical.variables) for stem in parts}
    if options.like or labelled.intersection(options.variables):
        return not labelled.union(parts if typical.anonymous else ()).isdisjoint(options.wanted)
    if typical.holds_many:
        named = typical.anonymous and len(set(map(_letters, parts))) == len(kind.paths)
        return named and _same_runs(*kind.previews[:2]) and not _of_one_size(kind.previews)
    if typical.anonymous:
        return n_cases >= len(parts) or "probe" in typical.variables[0].lower()
    if n_cases >= len(parts) or (n_cases > 1 and all(is_run_key(path.parent.name) for path in kind.paths)):
        answers = {
            "--layout folders": "each folder is one run, and its files are its variables",
            "--layout run": "each file is one run",
        }
        raise choice(f"{n_cases:,} folders hold {listing(sorted(parts))}, with the same columns.", answers)
    return False


def _of_one_size(previews: Sequence[Preview]) -> bool:
    """Tell whether tables cover about the same range of values, as two sets of runs of one variable do."""
    held = [p.table.numbers[list(p.roles.values)] for p in previews if p.table is not None and p.roles]
    lows, highs = np.transpose([np.nanquantile(values, [0.02, 0.98]) for values in held or [np.zeros(1)]])
    return bool(highs.min() - lows.max() > 0.5 * (highs.max() - lows.min()))


def _same_runs(first: Preview, second: Preview) -> bool:
    """Tell whether two files name the same runs. Mere row numbers count only beside named variables."""
    names: list[set[str]] = []
    for each in (first, second):
        if each.source:
            found = next(each.source.load(0, min(each.source.n_curves, _NAMES_PROBED))).names
            names.append({str(name) for name in found if not (each.anonymous and str(name).isdigit())})
        elif each.table is not None and each.roles and each.table.header.named:
            names.append(set(run_names(each.table, each.roles)[1] if each.roles.keys else each.roles.runs))
    return len(names) == 2 and 2 * len(names[0] & names[1]) > len(names[0])


def joined_kinds(kinds: Sequence[FileKind], main: FileKind, options: ReadOptions) -> list[FileKind]:
    """Return the main kind and those with other variables of its runs, with their runs named and a label."""
    first = main.typical
    kinds = [kind for kind in kinds if kind.typical.variables and kind.typical.holds_many == first.holds_many]
    # Bare columns cannot say that their axis is the time.
    bare = [kind for kind in kinds if kind.typical.anonymous != first.anonymous and kind.typical.axis]
    kinds = [kind for kind in kinds if kind.typical.axis == first.axis or kind in bare]
    if first.holds_many:
        same = [k for k in kinds if len(k.paths) == len(main.paths) == 1 and _same_runs(first, k.typical)]
        return same if main in same else [main]
    if len(kinds) < 2:
        return [main]
    affixes = {kind: _key_runs(kind, options) for kind in kinds}
    kinds = [kind for kind in kinds if kind is main or _belongs_with(kind, main)]
    # A run is named by its key, with the words on either side that all its files have.
    before = "".join(_shared_end([affixes[kind][0] for kind in kinds])).rpartition("/")[2].lstrip(_SEPARATORS)
    after = "".join(_shared_start([affixes[kind][1] for kind in kinds])).partition("/")[0].rstrip(_SEPARATORS)
    if len(main.runs) == 1:
        shared = "".join(_shared_start([affixes[kind][0] for kind in kinds])).rstrip(_SEPARATORS)
        before, after = [part for part in shared.split("/") if part != "postProcessing"][-1], ""
    for kind, label in zip(kinds, _labels(kinds), strict=True):
        kind.label, kind.runs = label, {before + key + after: files for key, files in kind.runs.items()}
    return kinds


def _key_runs(kind: FileKind, options: ReadOptions) -> tuple[list[str], list[str]]:
    """Key each run by what differs among the paths of its kind. Return what stands before and after that."""
    runs = join_restarts(kind.paths, options)
    in_folders = len({run.parent for run in runs}) == len(runs) > 1
    tokens = [[*_tokens(run.parent / "_")[:-1]] if in_folders else _tokens(run) for run in runs]
    before = _shared_start(tokens)
    after = _shared_end([path[len(before) :] for path in tokens])
    keys = ["".join(path[len(before) : len(path) - len(after)]) for path in tokens]
    kind.runs = dict(zip(made_unique(keys), runs.values(), strict=True))
    return before, after


def _tokens(path: Path) -> list[str]:
    return _TOKEN.findall(as_text((path if path.suffix[1:].isdigit() else path.with_suffix("")).as_posix()))


def _shared_start(paths: Sequence[list[str]]) -> list[str]:
    return list(os.path.commonprefix(paths))  # noqa: RUF071


def _shared_end(paths: Sequence[list[str]]) -> list[str]:
    return _shared_start([path[::-1] for path in paths])[::-1]


def _belongs_with(kind: FileKind, main: FileKind) -> bool:
    """Tell whether most runs write this kind too, over the same times."""
    if 2 * len(kind.runs.keys() & main.runs.keys()) <= len(main.runs):
        return False
    times = [np.concatenate([preview.times() for preview in each.previews]) for each in (kind, main)]
    if not all(map(len, times)):
        return True
    starts, ends = [part.min() for part in times], [part.max() for part in times]
    return bool(min(ends) - max(starts) > 0.5 * (max(ends) - min(starts)))


def _labels(kinds: Sequence[FileKind]) -> list[str]:
    """Call each kind by the words of its paths that the others lack, in the file's name if there are any."""
    for part in (lambda path: Path(path.name), Path):
        spelled = [[_tokens(part(path)) for path in kind.paths] for kind in kinds]
        fixed = [[w for w in dict.fromkeys(own[0]) if all(w in path for path in own)] for own in spelled]
        shared = set(fixed[0]).intersection(*fixed).union(_SEPARATORS)
        labels = ["_".join(word for word in own if word not in shared) for own in fixed]
        if all(labels) and len(set(labels)) == len(labels):
            break
    paths = [kind.paths[0] for kind in kinds]
    plain = [path.stem if any(labels) else path.suffix[1:] or path.stem for path in paths]
    return made_unique([label or name for label, name in zip(labels, plain, strict=True)])
