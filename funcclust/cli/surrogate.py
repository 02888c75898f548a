"""The ``surrogate`` command."""

from pathlib import Path
from typing import Literal

from funcclust.cli.arguments import Force, Limits, Names, OptionalPath, Reading, parse_limits
from funcclust.cli.progress import starting

_FITTED = ["model.nc", "summary.json", "report.html", "validation.png", "sensitivity.png", "sensitivity.csv"]


def surrogate(
    *source: str,
    inputs: OptionalPath = None,
    outputs: Names = None,
    names: OptionalPath = None,
    predict: OptionalPath = None,
    suggest: int | None = None,
    aim: Literal["accuracy", "limit", "borders"] = "accuracy",
    check: Names = None,
    coverage: float = 0.9,
    limit: Limits = None,
    out: OptionalPath = None,
    seed: int = 0,
    jobs: int | None = None,
    force: Force = False,
    reading: Reading = Reading(),
) -> None:
    """Learn curves or numbers from the inputs, say which inputs matter, and predict or propose new runs.

    Parameters
    ----------
    source
        The runs to learn from, as files, folders or patterns. Or give the model.nc of an earlier surrogate,
        to use it without fitting again.
    inputs
        A table with one row of input parameters for each run. Not needed if the runs' files hold them.
    outputs
        Numbers to predict in place of the curves: traits such as "peak(T)" and duration, or columns of the
        source, if that is a table with one row for each run.
    names
        A table with the columns run and name, which corrects the regimes as in funcclust cluster.
    predict
        A table of new inputs. Their predictions are written to predictions.csv.
    suggest
        Propose this many new runs, and write their inputs to suggested.csv.
    aim
        What those runs should improve: the predictions, the chance of passing the --limit, or the borders
        between the regimes.
    check
        Fresh runs on which to score a saved model. --inputs then gives their inputs.
    coverage
        The share of new runs that should stay inside their predicted band from start to end.
    limit
        Give the chance of passing a limit: T_K=1477 for a ceiling, or 'level<2' for a floor.
    out
        The folder for the results. By default funcclust-surrogate, or funcclust-forecast if the source is a
        saved model.
    seed
        The random seed. The same seed gives the same result.
    jobs
        The number of threads. All cores by default.
    """
    with starting():
        from funcclust.analysis.bounds.arguments import fraction
        from funcclust.cli.learning import checked, finish, fit_into, predict_into
        from funcclust.cli.outputs import Results
        from funcclust.estimators import load
        from funcclust.estimators.surrogate import Surrogate
        from funcclust.io import read_inputs
        from funcclust.model import storage
        from funcclust.surrogate.next_runs import check_count

    fraction("--coverage", coverage)
    check_count("--suggest", 1 if suggest is None else suggest)
    limits = parse_limits(limit)
    if aim != "accuracy" and (suggest is None or (aim == "limit" and not limits)):
        raise ValueError(f"--aim {aim} needs --suggest{' and --limit' * (aim == 'limit')}.")
    table, new = (None if path is None else read_inputs(path) for path in (inputs, predict))
    asked = ["predictions.csv"] * (new is not None) + ["suggested.csv"] * (suggest is not None)
    saved = Path(source[0]).expanduser() if len(source) == 1 and storage.is_model(source[0]) else None
    if saved is None:
        if check:
            raise ValueError("--check scores a saved surrogate. Give its model.nc as the source.")
        model, command, files = Surrogate(n_jobs=jobs, random_state=seed), "surrogate", _FITTED + asked
    else:
        if outputs or names or (inputs and not check) or not (asked or limits or check):
            raise ValueError(
                f"{saved} is a saved model. Give it --predict, --suggest, --limit or --check. It takes "
                "neither --outputs nor --names, and --inputs only with --check."
            )
        if not isinstance(loaded := load(saved), Surrogate):
            raise ValueError(f"{saved} holds a clustering. Use: funcclust predict {saved} RUNS")
        model, command, files = loaded.set_params(n_jobs=jobs), "forecast", asked
        told = [checked(model, check, table, coverage, reading)] if check else model.notes_[:1]
        told += [str(model.probability(**limits))] if limits else []
        if not files:
            return print(*told, sep="\n")
    read = [inputs, names, predict, saved]
    with Results(out or Path(f"funcclust-{command}"), command, files, read, force) as folder:
        findings = runs = None
        if saved is None:
            told, findings = fit_into(model, folder, source, table, outputs, names, limits, reading)
        try:
            if new is not None:
                told += predict_into(model, folder, new, coverage)
            if suggest is not None:
                runs = model.suggest(suggest, aim=aim, **limits if aim == "limit" else {})
                folder.write_table("suggested.csv", runs)
                told.append(runs.attrs["notes"])
        except ValueError:
            if saved is None:  # The fit is sound, and may have taken minutes.
                folder.names = [name for name in folder.names if name not in asked]
                finish(folder, told, findings, None)
            raise
        finish(folder, told, findings, runs)
