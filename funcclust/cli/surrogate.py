"""The ``surrogate`` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from funcclust.cli.arguments import Force, Limits, OptionalPath, Reading, parse_limits
from funcclust.cli.progress import progress

if TYPE_CHECKING:
    from funcclust.cli.outputs import Results
    from funcclust.estimators.surrogate import Surrogate

_FITTED = ["model.nc", "summary.json", "report.html", "validation.png", "sensitivity.png", "sensitivity.csv"]


def surrogate(
    *source: str,
    inputs: OptionalPath = None,
    predict: OptionalPath = None,
    suggest: int | None = None,
    coverage: float = 0.9,
    limit: Limits = None,
    out: OptionalPath = None,
    seed: int = 0,
    jobs: int | None = None,
    force: Force = False,
    reading: Reading = Reading(),
) -> None:
    """Learn the curves from the inputs, say which inputs matter, and predict or propose new runs.

    Parameters
    ----------
    source
        The runs to learn from, as files, folders or patterns. Or give the model.nc of an earlier surrogate,
        to use it without fitting again.
    inputs
        A table with one row of input parameters for each run. Not needed if the runs' files hold them.
    predict
        A table of new inputs. Their predicted curves are written to predictions.csv.
    suggest
        Propose this many new runs that would improve the surrogate most, and write their inputs to
        suggested.csv.
    coverage
        The share of new runs that should stay inside their predicted band from start to end.
    out
        The folder for the results. By default funcclust-surrogate, or funcclust-forecast if the source is a
        saved model.
    seed
        The random seed. The same seed gives the same result.
    jobs
        The number of threads. All cores by default.
    """
    with progress("Starting"):
        from funcclust.analysis.bounds.arguments import fraction
        from funcclust.cli.outputs import Results
        from funcclust.estimators import load
        from funcclust.estimators.surrogate import Surrogate
        from funcclust.io import read_inputs
        from funcclust.model import storage
        from funcclust.surrogate.next_runs import check_count

    fraction("--coverage", coverage)
    check_count("--suggest", 1 if suggest is None else suggest)
    limits, new = parse_limits(limit), None if predict is None else read_inputs(predict)
    asked = ["predictions.csv"] * (new is not None) + ["suggested.csv"] * (suggest is not None)
    saved = Path(source[0]).expanduser() if len(source) == 1 and storage.is_model(source[0]) else None
    command, names = ("surrogate", _FITTED + asked) if saved is None else ("forecast", asked)
    if saved is not None and (inputs or limits or not asked):
        raise ValueError(
            f"{saved} is a saved model. Give it --predict or --suggest, and neither --inputs nor --limit."
        )
    with Results(
        out or Path(f"funcclust-{command}"), command, names, [inputs, predict, saved], force
    ) as folder:
        if saved is None:
            model = Surrogate(n_jobs=jobs, random_state=seed)
            told = _fit(model, folder, source, inputs, limits, reading)
        elif isinstance(model := load(saved), Surrogate):
            told = model.set_params(n_jobs=jobs).notes_[:1]
        else:
            raise ValueError(f"{saved} holds a clustering. Use: funcclust predict {saved} RUNS")
        try:
            if new is not None:
                told += _predict(model, folder, new, coverage)
            if suggest is not None:
                table = model.suggest(suggest)
                folder.write_table("suggested.csv", table)
                told.append(table.attrs["notes"])
        except ValueError:
            if saved is None:  # The fit is sound, and may have taken minutes.
                folder.names = [name for name in folder.names if name not in asked]
                folder.finish(told)
            raise
        folder.finish(told)


def _fit(
    model: "Surrogate",
    folder: "Results",
    source: tuple[str, ...],
    inputs: Path | None,
    limits: dict[str, Any],
    reading: Reading,
) -> list[str]:
    from funcclust import plot
    from funcclust.analysis.limits import exceedance
    from funcclust.arrays import check_memory
    from funcclust.cli.cluster import command_line
    from funcclust.io import read_inputs
    from funcclust.report import Findings, figures

    with progress("Reading"):
        table, blocks = None if inputs is None else read_inputs(inputs), reading.open(source)
        folder.spare(blocks.files)
        check_memory(
            12 * blocks.n_bytes, f"A surrogate of {blocks.n_curves:,} runs", "Pass fewer --variables."
        )
        curves, run = blocks.whole(), reading.id_columns(table)
        fitting, clusters = model.prepare(table, curves, None, run, None, None)
        # The limits come before the slow part, so that a mistake in them is reported early.
        passing = exceedance(curves, **limits, by=clusters, inputs=table, run=run) if limits else None
    with progress("Learning", len(clusters.scales_)) as show:
        model.learn(fitting, show)
    with progress("Writing the report"):
        details: dict[str, Any] = {"inputs": table, "run": run, "limits": passing, "command": command_line()}
        accuracy = clusters.measure_accuracy(curves, None, cast(int, model.random_state))
        findings = Findings.gather(clusters, curves, surrogate=model, accuracy=accuracy, **details)
        model.save(folder.draft("model.nc"))
        folder.write_json("summary.json", findings.to_dict())
        findings.write_html(folder.draft("report.html"))
        folder.write("validation.png", figures.picture(lambda axes: plot.validation(model, ax=axes[0])))
        if (indices := findings.indices) is None:
            folder.names = [name for name in folder.names if not name.startswith("sensitivity")]
        else:
            folder.write(
                "sensitivity.png", figures.picture(lambda axes: plot.sensitivity(indices, ax=axes), 2)
            )
            folder.write_table(
                "sensitivity.csv", indices.drop_dims(["variable", "time"]).to_dataframe().reset_index()
            )
    return findings.surrogate_notes + (passing.sentences() if passing else [])


def _predict(model: "Surrogate", folder: "Results", table: Any, coverage: float) -> list[str]:
    import numpy as np

    from funcclust.cli.outputs import csv_bytes
    from funcclust.curves.accepted import as_source
    from funcclust.io.inputs.join import ID_HEADER
    from funcclust.words import counted, percent, some

    ids = [name for name in table if ID_HEADER.fullmatch(name) and table[name].is_unique]
    names, outside = table[ids[0]].to_numpy() if ids else np.arange(len(table)), model.extrapolates(table)
    forecasts = {"": model.predict(table)}
    try:
        forecasts["_low"], forecasts["_high"] = model.predict_band(table, coverage)
        told = [
            f"Predicted {counted(len(table), 'run')}, with bands that hold "
            f"{percent(coverage)} of whole curves."
        ]
    except ValueError as too_few:
        told = [f"Predicted {counted(len(table), 'run')}, without bands. {too_few}"]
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
