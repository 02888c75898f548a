"""Fit a surrogate to files, and write its results."""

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
from funcclust.cli.cluster import command_line, read_names
from funcclust.cli.outputs import Results
from funcclust.cli.progress import progress
from funcclust.estimators.surrogate import Surrogate
from funcclust.io import read_inputs
from funcclust.io.inputs.join import ID_HEADER
from funcclust.report import Findings, figures
from funcclust.report.facts import Sensitivity
from funcclust.surrogate.fitting import Fitting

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
    if outputs and (given := table_of_numbers(source, outputs, table)):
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
            numbers, inputs, key = traits_and_inputs(curves, outputs + extremes, table, run)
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


def table_of_numbers(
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


def traits_and_inputs(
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
