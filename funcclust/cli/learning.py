"""Fit a surrogate to files, check it and ask it, and write the results."""

from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
import xarray as xr

from funcclust import plot
from funcclust.analysis.explaining import table_of_inputs
from funcclust.analysis.limits import exceedance
from funcclust.analysis.measuring import traits
from funcclust.arrays import check_memory
from funcclust.cli.arguments import Reading
from funcclust.cli.clustering import command_line, read_names
from funcclust.cli.outputs import Results, csv_bytes
from funcclust.cli.progress import progress
from funcclust.curves.accepted import as_source
from funcclust.estimators.surrogate import Surrogate
from funcclust.io import read_inputs
from funcclust.io.inputs.join import ID_HEADER
from funcclust.report import Findings, figures
from funcclust.report.facts import Sensitivity
from funcclust.surrogate.fitting import Fitting
from funcclust.words import counted, percent, some

_EXTREMES = {"above": "peak", "below": "trough"}


def fit_into(
    model: Surrogate,
    folder: Results,
    source: tuple[str, ...],
    table: pd.DataFrame | None,
    outputs: list[str] | None,
    names: Path | None,
    limits: dict[str, Any],
    reading: Reading,
) -> tuple[list[str], Findings | None]:
    """Fit the model and write the drafts of its files. Return what to print, and what the page will show."""
    named = None if names is None else read_names(names)
    if outputs and (given := _table_of_numbers(source, outputs, table)):
        folder.spare(map(Path, source))
        folder.names = [name for name in folder.names if name not in ("report.html", "summary.json")]
        fitting = model.prepare(*given, None, reading.run, None, named)[0]
        return _learn(model, fitting, limits, folder)[0], None
    with progress("Reading"):
        blocks = reading.open(source)
        folder.spare(blocks.files)
        check_memory(
            12 * blocks.n_bytes, f"A surrogate of {blocks.n_curves:,} runs", "Pass fewer --variables."
        )
        curves, run = blocks.whole(), reading.id_columns(table)
        fitting, clusters = model.prepare(table, curves, None, run, None, named)
        # The limits come before the slow part, so that a mistake in them is reported early.
        on_curves: dict[str, Any] = {
            side: {name: level for name, level in levels.items() if name not in (outputs or ())}
            for side, levels in limits.items()
        }
        passing = None
        if any(on_curves.values()):
            passing = exceedance(curves, **on_curves, by=clusters, inputs=table, run=run)
        if outputs:
            extremes = [f"{_EXTREMES[side]}({name})" for side in on_curves for name in on_curves[side]]
            numbers, inputs, key = _traits_and_inputs(curves, outputs + extremes, table, run)
            # The traits of a run that was cut short are not those that it would have had.
            cut_short = fitting.fates.failed | np.isnan(fitting.campaign.ends)
            numbers[numbers.index.isin(fitting.fates.names[cut_short])] = np.nan
            fitting = model.prepare(inputs, numbers, None, key, clusters, None)[0]
    told, details = _learn(model, fitting, limits, folder)
    with progress("Writing the report"):
        details |= {"inputs": table, "run": run, "limits": passing, "command": command_line()}
        accuracy = clusters.measure_accuracy(curves, None, cast(int, model.random_state))
        findings = Findings.gather(clusters, curves, surrogate=model, accuracy=accuracy, **details)
        folder.write_json("summary.json", findings.to_dict())
    return told + (passing.sentences() if passing else []), findings


def _table_of_numbers(
    source: tuple[str, ...], outputs: list[str], inputs: pd.DataFrame | None
) -> tuple[pd.DataFrame, pd.DataFrame] | None:
    """Return the inputs and the outputs, if the source is one table with these columns; otherwise None."""
    if len(source) != 1 or not Path(source[0]).expanduser().is_file():
        return None
    try:
        table = read_inputs(source[0])
    except ValueError:  # It may still be a file of curves.
        return None
    if not set(outputs) <= set(table):
        return None
    ids = [name for name in table if ID_HEADER.fullmatch(name)][:1]
    return table.drop(columns=outputs) if inputs is None else inputs, table[ids + outputs]


def _traits_and_inputs(
    curves: xr.Dataset, outputs: list[str], inputs: pd.DataFrame | None, run: list[str] | None
) -> tuple[pd.DataFrame, pd.DataFrame, Any]:
    """Return the traits, the table of inputs, and its id column. Traits do not carry their runs' inputs."""
    return traits(curves, outputs), *table_of_inputs(inputs, curves, curves["curve"].values, run)


def _learn(
    model: Surrogate, fitting: Fitting, limits: dict[str, Any], folder: Results
) -> tuple[list[str], dict[str, Any]]:
    """Return what to print, and the answers that the page shows too."""
    with progress("Learning", len(fitting.layout.variables)) as show:
        model.learn(fitting, show)
    model.save(folder.draft("model.nc"))
    folder.write("validation.png", figures.picture(lambda axes: plot.validation(model, ax=axes[0])))
    indices, told = sensitivity = Sensitivity.of(model)
    if indices is None:
        folder.names = [name for name in folder.names if "sensitivity" not in name]
    else:
        folder.write("sensitivity.png", figures.picture(lambda axes: plot.sensitivity(indices, ax=axes), 2))
        folder.write_table("sensitivity.csv", sensitivity.overall.reset_index())
    try:
        chance = str(model.probability(**limits)) if limits else ""
    except ValueError as refusal:
        chance = str(refusal)
    end = 2 if indices is None else 3
    return [*told[:end], *filter(None, [chance]), *told[end:]], {"sensitivity": sensitivity, "chance": chance}


def finish(folder: Results, told: list[str], findings: Findings | None, runs: pd.DataFrame | None) -> None:
    """The page comes last, since it lists the suggested runs."""
    if findings is not None:
        with progress("Writing the report"):
            findings.suggested = runs
            findings.write_html(folder.draft("report.html"))
    folder.finish(told)


def checked(
    model: Surrogate, source: list[str], table: pd.DataFrame | None, coverage: float, reading: Reading
) -> str:
    validation = model.validation_
    outputs = validation["variable"].values.tolist() if validation.sizes["time"] == 1 else None
    if outputs and (given := _table_of_numbers(tuple(source), outputs, table)):
        (table, fresh), run = given, reading.run
    else:
        fresh, run = reading.open(tuple(source)).whole(), reading.id_columns(table)
        if outputs:
            fresh, table, run = _traits_and_inputs(fresh, outputs, table, run)
    return str(model.check(table, fresh, run=run, coverage=coverage).attrs["verdict"])


def predict_into(model: Surrogate, folder: Results, table: Any, coverage: float) -> list[str]:
    ids = [name for name in table if ID_HEADER.fullmatch(name) and table[name].is_unique]
    names, outside = table[ids[0]].to_numpy() if ids else np.arange(len(table)), model.extrapolates(table)
    forecasts = {"": model.predict(table)}
    try:
        forecasts["_low"], forecasts["_high"] = model.predict_band(table, coverage)
        told = [
            f"Predicted {counted(len(table), 'run')}, with bands that hold "
            f"{percent(coverage)} of {'whole curves' if model.grid_.size > 1 else 'the values'}."
        ]
    except ValueError as too_few:
        told = [f"Predicted {counted(len(table), 'run')}, without bands. {too_few}"]
    if model.grid_.size == 1:
        parts = [pd.DataFrame(each).add_suffix(end) for end, each in forecasts.items()]
        numbers = pd.concat(parts, axis=1).assign(extrapolates=outside)
        folder.write_table("predictions.csv", numbers.set_axis(pd.Index(names, name="run")).reset_index())
    else:
        layout = as_source(forecasts[""]).layout
        headings = ["curve", "time", *(name + end for end in forecasts for name in layout.variables)]
        columns = [names.repeat(len(layout.grid)), np.tile(layout.grid.written, len(table))]
        for curves in forecasts.values():
            columns += map(np.ravel, as_source(curves).values(slice(None)).swapaxes(0, 1))
        columns.append(outside.repeat(len(layout.grid)))
        folder.write("predictions.csv", csv_bytes([*headings, "extrapolates"], columns))
    if outside.any():
        told.append(f"Outside the inputs of the runs, and so not to be trusted: {some(names[outside])}.")
    return told
