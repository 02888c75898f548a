"""Decide from a sample which variables are kept and on which grid."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from funcclust.arrays import Floats
from funcclust.curves.dates import change_calendar, show_time
from funcclust.curves.endings import EndRule
from funcclust.curves.precision import printed_resolution
from funcclust.curves.record import EVENT
from funcclust.curves.recorded import ENDING
from funcclust.io.batch import POINT, Batch, Schema
from funcclust.io.failures import choice
from funcclust.io.gridding.reference import reference_grid
from funcclust.io.gridding.status import sample_end_rule, sample_windows
from funcclust.io.notes import Notes, Remark, Topic
from funcclust.io.options import REMEMBERED, ReadingRecipe, ReadOptions
from funcclust.io.timeline import stretched
from funcclust.io.units import check_offset, conversion, convert, stated
from funcclust.io.vocabulary import find_name, is_placeholder, loosely, unnamed_variables
from funcclust.words import listing


@dataclass(frozen=True, eq=False)
class GridPlan:
    """A recipe, and for interpolated runs the precision of each variable as it was printed."""

    recipe: ReadingRecipe
    resolutions: tuple[float, ...]
    resampled: bool  # Whether the sampled runs have rows that the grid does not show.
    as_stored: bool  # Whether the runs are one array that keeps its grid.


def make_plan(
    sample: Sequence[Batch], options: ReadOptions, notes: Notes, as_stored: bool = False
) -> GridPlan:
    """Plan for runs like the sample. ``as_stored`` keeps the grid and variables of a single array file."""
    sound = [batch for batch in sample if not batch.problem]
    if not sound:
        problems = Counter(f"{batch.names[0]}: {batch.problem}" for batch in sample)
        raise ValueError(f"No run could be read. {listing(list(problems)[:3], len(problems))}")
    if options.like:
        recipe = options.like
        if options.stretch and not recipe.stretch:
            raise ValueError("The earlier runs were not stretched, so these cannot be. Leave out stretch.")
        notes.add("Variables and grid are those of the earlier runs")
    else:
        schema = _common_schema(sound, options, as_stored, notes)
        stretched_from = schema.time_units * options.stretch
        schema = replace(schema, time_units="", calendar="") if options.stretch else schema
        kept = {name: getattr(options, name) for name in ("stretch", "dayfirst", *REMEMBERED)}
        recipe = ReadingRecipe(schema, np.empty(0), resampled=False, stretched_from=stretched_from, **kept)
    _check_offsets(sound, recipe.schema)
    conformed = list(conform(sound, recipe, notes))
    # A few runs in a foreign unit are skipped. If there are more, it is not clear which are the foreign ones.
    foreign = [batch for batch in conformed if batch.foreign_unit]
    if 10 * sum(map(len, foreign)) > sum(map(len, conformed)):
        raise ValueError(f"The runs cannot be compared. {foreign[0].names[0]}: {foreign[0].problem}")
    usable = [batch for batch in conformed if not batch.problem and (as_stored or _has_curve(batch))]
    if not usable:
        faults = (batch.problem for batch in conformed if batch.problem)
        problem = next(faults, "it holds no values, or only one")
        raise ValueError(f"No run could be used. {conformed[0].names[0]}: {problem}")
    if not (options.like or as_stored):
        _check_overlap(usable)
    as_stored = as_stored and not recipe.stretch
    rule = recipe.end_rule
    if rule is None and options.like and not recipe.stretch:  # Earlier releases stored none.
        rule = EndRule.until(recipe.grid[0], recipe.grid[-1])
    elif rule is None:
        rule = sample_end_rule(usable, options.ends, float(usable[0].times[-1]) if as_stored else None)
    if options.ends != "auto":
        rule = replace(rule, cut_off=None, ends=options.ends)
    recipe = replace(recipe, end_rule=rule)
    if not options.like:
        by_event = rule.by_event or any(EVENT in batch.record.ending for batch in usable if batch.record)
        grid, own = (usable[0].times, True) if as_stored else reference_grid(usable, by_event)
        recipe = replace(recipe, grid=grid, resampled=not own)
        recipe = replace(recipe, windows=sample_windows(usable, recipe))
    grid = recipe.grid
    interpolated = recipe.resampled or any(batch.printed for batch in usable)
    off_grid = interpolated or any(
        not np.isin(grid[(grid >= batch.times[0]) & (grid <= batch.times[-1])], batch.times).all()
        or not np.isin(batch.times[(batch.times >= grid[0]) & (batch.times <= grid[-1])], grid).all()
        for batch in usable
    )
    notes.add(_describe(recipe))
    if cut_off := rule.cut_off:
        name, units = (each[cut_off.variable] for each in (recipe.schema.variables, recipe.schema.units))
        level = f"{name} reaches {cut_off.level:.4g} {units}".rstrip()
        advice = "That is taken as normal; if not, pass --ends early"
        notes.add(
            f"Runs end at their own times, once {level}, to within a step. {advice}", topic=Topic.WARNING
        )
    if recipe.schema.calendar:
        notes.add("The times are dates, so distances and costs integrate over days")
    windows = {window for window, _ in recipe.windows}
    if max(windows, default=0) > 0:
        notes.add(f"The runs cover {max(windows) + 1} spans that do not overlap; each is judged in its own")
    if -1 in windows:
        notes.add("Points that few runs reach do not count, and make no other run partial")
    resampled = off_grid or any(
        batch.times[0] < grid[0]
        or batch.times[-1] > grid[-1]
        or (batch.record and batch.record.resampled.any())
        for batch in usable
    )
    resolutions = tuple(_resolution(usable, *each) for each in enumerate(recipe.schema.variables) if off_grid)
    return GridPlan(recipe, resolutions, resampled, as_stored and not resampled)


def _check_overlap(sample: Sequence[Batch]) -> None:
    """Ask if most runs have a span to themselves. A history and its scenarios make only a few spans."""
    starts, ends = np.transpose(sorted((batch.times[0], batch.times[-1]) for batch in sample))
    n_spans = 1 + np.count_nonzero(starts[1:] >= np.maximum.accumulate(ends)[:-1])
    if n_spans > max(2, sum(map(len, sample)) / 2):
        doubt = f"The runs cover {n_spans:,} spans of time that do not overlap, so no grid can compare them."
        raise choice(doubt, {"--stretch": "each run from its own start to its own end"})


def _check_offsets(sample: Sequence[Batch], schema: Schema) -> None:
    """Make sure that the runs in another scale of temperature hold temperatures, and not differences."""
    examples = {batch.schema: batch for batch in sample}
    held: dict[str, dict[str, Floats]] = defaultdict(dict)
    for own, batch in examples.items():
        for name, unit, values in zip(own.variables, own.units, batch.values, strict=True):
            held[name][unit] = values
    for name, unit in zip(schema.variables, schema.units, strict=True):
        for other, values in held[name].items():
            check_offset(name, values, other, held[name].get(unit, np.empty(0)), unit)


def _has_curve(batch: Batch) -> bool:
    return bool((batch.observed().sum(axis=1) > 1).any())


def _resolution(sample: Sequence[Batch], variable: int, name: str) -> float:
    rows = [batch.printed.get(name, batch.values[variable][0]) for batch in sample]
    return printed_resolution(np.concatenate([row[:: len(row) // 32 + 1] for row in rows]))


def _describe(recipe: ReadingRecipe) -> str:
    start, end = (show_time(time, recipe.schema.calendar) for time in recipe.grid[[0, -1]])
    points = f"{len(recipe.grid):,} points from {start} to {end} {recipe.schema.time_units}".strip()
    opening = "Each run was stretched to [0, 1]. " * recipe.stretch
    if recipe.resampled:
        return f"{opening}Runs have their own time steps, and were interpolated onto {points}"
    return f"{opening}The runs' common grid is kept: {points}"


def _common_schema(sample: Sequence[Batch], options: ReadOptions, keep_empty: bool, notes: Notes) -> Schema:
    """Return the variables that most runs have values for, or those asked for."""
    kinds: Counter[Schema] = Counter()
    filled: Counter[tuple[Schema, int]] = Counter()
    for batch in sample:
        kinds[batch.schema] += len(batch)
        for i, variable in enumerate(batch.values):
            if keep_empty or not np.isnan(variable[0, 0]) or not np.isnan(variable).all():
                filled[batch.schema, i] += len(batch)
    names: list[str] = []
    units: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for schema, _ in kinds.most_common():
        matches = match_variables(names, schema.variables)
        known = {i: names[at] for at, i in enumerate(matches) if i is not None}
        for i, name in enumerate(schema.variables):
            if i not in known:
                names.append(name)
            name = known.get(i, name)
            units[name] = units.get(name) or stated(schema.units[i])
            counts[name] += filled[schema, i]
    main = kinds.most_common(1)[0][0]
    most = max(counts.values(), default=0)
    chosen = [name for name in names if 2 * counts[name] > most or not most]
    if options.variables and not (main.layout == "columns" and len(names) == 1):
        found = [find_name(name, names) for name in options.variables]
        if None in found:
            missing = options.variables[found.index(None)]
            raise ValueError(f"There is no variable {missing!r}. Choose from: {listing(names)}.")
        chosen = list(dict.fromkeys(names[i] for i in found if i is not None))
    elif 2 * most <= kinds.total() and len(kinds) > 1 and {len(kind.variables) for kind in kinds} == {1}:
        # Each file names its one column after its run.
        return replace(main, variables=unnamed_variables(1))
    elif 2 * sum(counts[name] for name in names if name not in chosen) > most:
        told = "Variables whose names differ from run to run cannot be compared, and were left out"
        notes.add_remarks(Remark(told, name, Topic.WARNING) for name in names if name not in chosen)
    if clash := {"curve", "time", "status", "reason", ENDING}.intersection(chosen):
        units |= {f"{name}_": units[name] for name in clash}
        chosen = [f"{name}_" if name in clash else name for name in chosen]
    return replace(main, variables=tuple(chosen), units=tuple(units[name] for name in chosen))


def match_variables(wanted: Sequence[str], present: Sequence[str]) -> list[int | None]:
    """Locate each wanted variable: by name, or by position if either side has no names."""
    if len(wanted) == len(present) and any(all(map(is_placeholder, side)) for side in (wanted, present)):
        return list(range(len(present)))
    exact = {name: i for i, name in enumerate(present)}
    taken = set(wanted)
    # Letter case is forgiven only among the names that have no exact match: t is not T.
    loose = {loosely(name): i for name, i in exact.items() if name not in taken}
    return [exact.get(name, loose.get(loosely(name))) for name in wanted]


def conform(batches: Iterable[Batch], recipe: ReadingRecipe, notes: Notes) -> Iterator[Batch]:
    """Give each batch the variables, the units and the calendar of a recipe, and record its remarks."""
    matches: dict[Schema, list[int | None]] = {}
    for raw in batches:
        notes.add_remarks(raw.remarks, raw.origin)
        if recipe.stretch:  # Durations are compared in one unit.
            with suppress(ValueError):  # Stretching makes any two times comparable.
                raw = raw.retimed(partial(convert, unit=raw.schema.time_units, target=recipe.stretched_from))
            raw = replace(raw, schema=replace(raw.schema, time_units=""))
        for batch in stretched(raw) if recipe.stretch else [raw]:
            if not batch.problem and batch.schema not in matches:
                matches[batch.schema] = match_variables(recipe.schema.variables, batch.schema.variables)
                _note_differences(batch, recipe.schema, matches[batch.schema], notes)
            yield batch if batch.problem else _conformed(batch, matches[batch.schema], recipe)


def _conformed(batch: Batch, columns: list[int | None], recipe: ReadingRecipe) -> Batch:
    own, schema = batch.schema, recipe.schema
    if own.time_name == POINT != schema.time_name and len(recipe.grid) and not recipe.stretch:
        if len(batch.times) != len(recipe.grid):
            problem = f"it has no times, and {len(batch.times)} points where the grid has {len(recipe.grid)}"
            return replace(batch, problem=problem)
        batch = replace(batch, times=recipe.grid)
    elif bool(own.calendar) != bool(schema.calendar):
        return replace(batch, problem=f"its times are {'not ' * (not own.calendar)}dates, unlike the others")
    elif own.calendar != schema.calendar:
        dates, moved = batch.times, change_calendar(batch.times, own.calendar, schema.calendar)
        batch = batch.retimed(lambda times: np.interp(times, dates, moved))
    same_units = own.units == schema.units and own.time_units == schema.time_units
    if same_units and columns == list(range(len(own.variables))):
        return batch
    if all(column is None for column in columns):
        return replace(batch, problem=f"it has {listing(own.variables)}, but not {listing(schema.variables)}")
    name, lines = schema.time_name, []
    try:
        if (factor := conversion(own.time_units, schema.time_units)[0]) != 1:
            # Rounded, so that 0.1 min is the 6 s of the other runs.
            batch = batch.retimed(np.vectorize(lambda time: float(f"{time * factor:.12g}"), [float]))
        for name, unit, column in zip(schema.variables, schema.units, columns, strict=True):  # noqa: B007
            lines.append(conversion("" if column is None else own.units[column], unit))
    except ValueError as error:
        return replace(batch, problem=f"{name} is in other units than elsewhere: {error}", foreign_unit=True)
    blank = np.broadcast_to(np.nan, batch.values[0].shape)
    values = [blank if column is None else batch.values[column] for column in columns]
    values = [
        held if line == (1, 0) else held * line[0] + line[1] for held, line in zip(values, lines, strict=True)
    ]
    record = batch.record and batch.record.of_variables(columns).rescaled(*np.transpose(lines))
    return replace(batch, values=values, record=record)


def _note_differences(batch: Batch, schema: Schema, columns: list[int | None], notes: Notes) -> None:
    own, first = batch.schema, batch.origin or str(batch.names[0])
    for i in sorted(set(range(len(own.variables))).difference(columns)):
        notes.add("Variables that were not asked for, or that few runs have, were left out", own.variables[i])
    pairs = [(schema.time_name, schema.time_units, own.time_units)]
    for name, unit, column in zip(schema.variables, schema.units, columns, strict=True):
        pairs.append((name, unit, "" if column is None else own.units[column]))
    for name, unit, other in pairs:
        if unit and stated(other) and unit != other:
            notes.add(f"Converted {name} from {other} to {unit} where needed, as in", first, Topic.WARNING)
    if own.calendar and schema.calendar and own.calendar != schema.calendar:
        notes.add(f"Dates in the calendar {own.calendar} were moved to {schema.calendar}, as in", first)
