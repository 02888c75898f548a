"""Recognise cases that each write several files, such as one for pressures and one for temperatures."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from funcclust.cautions import AmbiguityError
from funcclust.io.finding.preview import Preview, SimilarFiles, is_named_after
from funcclust.io.finding.restarts import join_restarts
from funcclust.io.options import ReadOptions
from funcclust.io.output import as_text
from funcclust.io.vocabulary import find_name, is_anonymous, is_run_key, made_unique, qualified, words
from funcclust.words import listing

_TOKEN = re.compile(r"[/_ -]|\.(?!\d)|(?:[^/_ .-]|\.(?=\d))+")
_SEPARATORS = "/_ .-"
_MOST_OUTPUTS = 100

Tokens = tuple[str, ...]


@dataclass(eq=False)
class FileKind:
    """One kind of file that the cases write. A case's path is ``before``, its key, then ``after``."""

    previews: list[Preview]
    paths: list[Path]
    label: str = ""
    cases: dict[str, tuple[Path, ...]] = field(default_factory=dict)
    before: Tokens = ()
    after: Tokens = ()

    @property
    def variables(self) -> tuple[str, ...]:
        return self.previews[0].variables

    @property
    def anonymous(self) -> bool:
        return self.previews[0].anonymous


def find_outputs(similar: Sequence[SimilarFiles], options: ReadOptions) -> list[FileKind]:
    """Return the kinds of file that together make up each run, by the run's name. Empty if a run has one."""
    by_name = _are_probes(similar, options)
    kinds = _by_content(similar, options, by_name)
    if not 1 < len(kinds) <= _MOST_OUTPUTS:
        return []
    for kind in kinds:
        _find_cases(kind, options)
    main = max(kinds, key=lambda kind: (len(kind.cases), len(kind.variables)))
    outputs = [kind for kind in kinds if kind is main or _belongs_with(kind, main)]
    if len(outputs) < 2:
        return []
    _label(outputs)
    if not by_name and not _are_variables(outputs, len(main.cases), options):
        return []
    _name_cases(outputs, main)
    return outputs


def _are_probes(similar: Sequence[SimilarFiles], options: ReadOptions) -> bool:
    """Tell whether files with the same columns, such as inlet.csv and outlet.csv, belong to one run."""
    if options.by_folder is not None:
        return options.by_folder
    runs = [group for group in similar if any(p.evident and p.is_one_run for p in group.previews)]
    variables = [preview.variables for group in runs for preview in group.previews if preview.variables]
    if not variables or all(map(is_anonymous, variables[0])):
        return False
    if not all(_alike(variables[0], names) for names in variables):
        return False
    if len(runs) == 1 and runs[0].members[0].parent == runs[0].members[-1].parent and not options.like:
        return False
    folders: dict[Path, set[str]] = defaultdict(set)
    for path in join_restarts([path for group in runs for path in group.members], options):
        folders[path.parent].add(path.stem)
    stems, count = Counter(map(frozenset, folders.values())).most_common(1)[0]
    if options.like:
        return any(f"{stem} {variables[0][0]}" in options.wanted for stem in stems)
    cases = len(folders) >= len(stems) or all(is_run_key(folder.name) for folder in folders)
    named = len(stems) > 1 and all(words(stem) and not is_run_key(stem) for stem in stems)
    if named and cases and count > max(1, len(folders) / 2):
        raise AmbiguityError(
            f"Each of {count:,} folders holds {listing(sorted(stems))}, with the same columns. Choose:\n"
            "    --layout folders   each folder is one run, and its files are its variables\n"
            "    --layout run       each file is one run"
        )
    return False


def _by_content(similar: Sequence[SimilarFiles], options: ReadOptions, named: bool) -> list[FileKind]:
    """Group single runs by their variables or, if those have no names, by the name of the file."""
    kinds: list[FileKind] = []
    by_name: dict[str, FileKind] = {}
    broken = []
    for group in similar:
        previews = [preview for preview in group.previews if preview.is_one_run]
        if not any(preview.evident for preview in previews):
            broken += group.members * all(preview.error for preview in group.previews)
        elif named or (previews[0].anonymous and options.layout is None):
            for path in group.members:
                name = path.name if named else re.sub(r"\d+", "", path.name)
                if name not in by_name:
                    kinds.append(by_name.setdefault(name, FileKind([], [])))
                by_name[name].paths.append(path)
                by_name[name].previews += [preview for preview in previews if preview.path == path]
                by_name[name].previews = by_name[name].previews or previews[:1]
        else:
            kind = next((kind for kind in kinds if _alike(kind.variables, previews[0].variables)), None)
            if kind is None:
                kinds.append(kind := FileKind([], []))
            kind.previews += previews
            kind.paths += group.members
        if len(kinds) > _MOST_OUTPUTS:
            break
    places = {_place(path): kind for kind in kinds for path in kind.paths} if broken else {}
    for path in broken:
        if _place(path) in places:
            places[_place(path)].paths.append(path)
    return kinds


def _place(path: Path) -> tuple[int, str]:
    """Return where a file lies within its case, as far as that shows without knowing the case."""
    return len(path.parts), path.name


def _alike(first: Sequence[str], second: Sequence[str]) -> bool:
    shared = {name.casefold() for name in first} & {name.casefold() for name in second}
    return 2 * len(shared) > min(len(first), len(second))


def _find_cases(kind: FileKind, options: ReadOptions) -> None:
    """Key each run by what differs among the paths of its kind: the folder, if each has its own."""
    runs = join_restarts(kind.paths, options)
    in_folders = len({run.parent for run in runs}) == len(runs) > 1
    paths = [as_text(run.parent.as_posix()) + "/" if in_folders else _stem(run) for run in runs]
    tokens = [tuple(_TOKEN.findall(path)) for path in paths]
    kind.before = _shared_start(tokens)
    kind.after = _shared_end([path[len(kind.before) :] for path in tokens])
    keys = ["".join(path[len(kind.before) : len(path) - len(kind.after)]) for path in tokens]
    kind.cases = dict(zip(made_unique(keys), runs.values(), strict=True))


def _stem(path: Path) -> str:
    return as_text((path if path.suffix[1:].isdigit() else path.with_suffix("")).as_posix())


def _shared_start(paths: Sequence[Tokens]) -> Tokens:
    return tuple(os.path.commonprefix(paths))  # noqa: RUF071


def _shared_end(paths: Sequence[Tokens]) -> Tokens:
    return _shared_start([path[::-1] for path in paths])[::-1]


def _belongs_with(kind: FileKind, main: FileKind) -> bool:
    """Tell whether most cases write this kind too, over the same times. A profile in space does not."""
    if 2 * len(kind.cases.keys() & main.cases.keys()) <= len(main.cases):
        return False
    first, second = (output.previews[0] for output in (kind, main))
    if first.has_named_time() != second.has_named_time() and not (first.anonymous or second.anonymous):
        return False
    times = [np.concatenate([preview.times() for preview in output.previews]) for output in (kind, main)]
    if not all(map(len, times)):
        return True
    starts, ends = [part.min() for part in times], [part.max() for part in times]
    return bool(min(ends) - max(starts) > 0.5 * (max(ends) - min(starts)))


def _label(outputs: Sequence[FileKind]) -> None:
    """Call each kind by the words of its path that the others lack, in the file's name if there are any."""
    examples = [_stem(next(iter(output.cases.values()))[0]) for output in outputs]
    for depth in (1, 0):
        words = [_fixed_words(output, depth) for output in outputs]
        counts = Counter(word for own in words for word in own)
        labels = ["_".join(word for word in own if counts[word] < len(outputs)) for own in words]
        if all(labels) and len(set(labels)) == len(labels):
            break
    labels = [label or os.path.basename(path) for label, path in zip(labels, examples, strict=True)]
    for output, label in zip(outputs, made_unique(labels), strict=True):
        output.label = label


def _fixed_words(output: FileKind, depth: int) -> list[str]:
    """Return the words that all paths of a kind have in their last ``depth`` parts; with 0, anywhere."""
    paths = [_TOKEN.findall("/".join(_stem(path).split("/")[-depth:])) for path in output.paths]
    shared = set(paths[0]).intersection(*paths)
    return [word for word in dict.fromkeys(paths[0]) if word in shared and word not in _SEPARATORS]


def _are_variables(outputs: Sequence[FileKind], n_cases: int, options: ReadOptions) -> bool:
    """Tell whether the kinds are variables of a run, and not runs, as "cold.dat" and "hot.dat" would be."""
    if options.wanted:
        labelled = [[qualified(o.label, name, o.variables) for name in o.variables] for o in outputs]
        offered = ({*output.variables, *names} for output, names in zip(outputs, labelled, strict=True))
        exact = sum(not names.isdisjoint(options.wanted) for names in offered)
        if exact > 1 and not all(map(is_anonymous, options.wanted)):
            return True
        if options.like and any(find_name(name, options.wanted) is not None for name in outputs[0].variables):
            return False
    if any(output.anonymous for output in outputs):
        probes = all("probe" in output.variables[0].lower() for output in outputs if output.anonymous)
        # Beside "cold_1.dat", "hot_1.dat" is another run. Fields have the same file name in every case.
        fields = all(len({path.name for path in o.paths}) == 1 for o in outputs if o.anonymous)
        return probes or (fields and n_cases >= len(outputs))
    return n_cases > 1 or not all(is_named_after(output.paths[0], output.variables) for output in outputs)


def _name_cases(outputs: Sequence[FileKind], main: FileKind) -> None:
    """Key the cases by their names: what the paths of all a case's files share, less the shared folders."""
    if len(main.cases) == 1:
        shared = "".join(_shared_start([output.before for output in outputs])).rstrip(_SEPARATORS)
        folders = [part for part in shared.split("/") if part != "postProcessing"]
        for output in outputs:
            output.cases = {folders[-1]: next(iter(output.cases.values()))}
        return
    before = "".join(_shared_end([output.before for output in outputs])).rpartition("/")[2]
    after = "".join(_shared_start([output.after for output in outputs])).partition("/")[0]
    before, after = before.lstrip(_SEPARATORS), after.rstrip(_SEPARATORS)
    for output in outputs:
        output.cases = {before + key + after: files for key, files in output.cases.items()}
