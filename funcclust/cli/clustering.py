"""Cluster files, and write the results."""

import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from funcclust.analysis.explaining import explain_runs
from funcclust.analysis.limits import exceedance
from funcclust.analysis.tables import join_columns
from funcclust.cli.arguments import Modelling, Reading, Resources
from funcclust.cli.blockwise import curves_of, fit_files, label_blocks
from funcclust.cli.checkpoint import Checkpoint
from funcclust.cli.outputs import Results, label_bytes, read_labels
from funcclust.cli.progress import progress
from funcclust.compare.views.chain import unpacked
from funcclust.core.compiled.threads import Threads
from funcclust.curves.source import Source
from funcclust.estimators.loading import METHODS, load_clusterer
from funcclust.fit.methods.regimes import missed_regimes
from funcclust.io import Blocks, read_inputs
from funcclust.io.output import as_text
from funcclust.io.vocabulary import is_run_key
from funcclust.model.clustering import Clustering
from funcclust.model.options import FitOptions
from funcclust.report import Findings
from funcclust.report.runs import MOST_LISTED


def cluster_into(
    folder: Results,
    source: tuple[str, ...],
    inputs: Path | None,
    like: Path | None = None,
    modelling: Modelling = Modelling(),
    reading: Reading = Reading(),
    resources: Resources = Resources(),
    limits: dict[str, Any] | None = None,
    names: Path | None = None,
) -> None:
    """Do the work of `cluster` in a folder that is already locked and claimed."""
    with progress("Reading"):
        params, recipe = _params_and_recipe(modelling, like)
        model = METHODS[modelling.method](**params, n_jobs=resources.jobs)
        if names is not None and modelling.method != "centers":
            raise ValueError(
                "--names corrects the regimes that --method centers finds. Leave out one of them."
            )
        given = None if names is None else read_names(names)
        fitting = FitOptions.of(model.get_params()).naming(given)  # A mistake must not wait for a long read.
        method = model.method()
        table = None if inputs is None else read_inputs(inputs)
        if table is not None and table.attrs["notes"]:
            print(table.attrs["notes"], file=sys.stderr)
        blocks = reading.open(source, recipe)
        folder.spare(blocks.files)
        if limits:
            exceedance(blocks[0], **limits)  # A mistake must not wait for the fit.
        method.check_size(blocks.n_curves, blocks.n_bytes // (8 * blocks.n_curves))
        options = {**params, **vars(reading), "like": recipe, "method": modelling.method}
        options |= {"dask": resources.scheduler is not None}
        options |= {"names": sorted(fitting.names.items())} if fitting.names else {}
        in_blocks = not resources.holds(blocks)
        checkpoint = Checkpoint(folder, blocks.files, options, resources, saves=in_blocks)
        curves: Any = None if in_blocks else blocks.whole()
    run = reading.id_columns(table)
    found: dict[str, Any] = {"inputs": table, "run": run}
    if curves is not None:
        if curves.sizes["curve"] == 1:
            raise ValueError(
                f"{source[0]} was read as one run, too few to cluster. Name a folder of runs, or pass "
                "--layout columns if each column is a run; funcclust inspect shows how it was read."
            )
        with progress("Clustering"):
            model.fit_with(fitting, curves)
        folder.discard_checkpoint()  # Its draft of the labels is about to be replaced.
        found["limits"] = exceedance(curves, **limits, by=model, inputs=table, run=run) if limits else None
    else:
        fit_files(model, fitting, blocks, checkpoint, resources)
        curves, sampled = _sampled(model.clustering_, blocks, folder, checkpoint, resources)
        found |= sampled
        if table is not None or limits:  # These concern every run, and not only the sample.
            labels = read_labels(folder.draft("labels.csv"), sampled["runs"]["curve"].dtype.kind == "i")
            found["inputs"] = None if table is None else explain_runs(model.clustering_, table, labels, run)
        if limits:
            by = labels["cluster"].to_numpy()
            found["limits"] = exceedance(iter(blocks), **limits, by=by, inputs=table, run=run)
    with progress("Writing the report"):
        found["accuracy"] = model.measure_accuracy(curves, None, modelling.seed)
        found["remark"] = _other_regimes(model.clustering_, resources)
        findings = Findings.gather(model, curves, command=command_line(), seed=modelling.seed, **found)
        if not in_blocks:
            folder.write("labels.csv", label_bytes(findings.table))
        folder.write_model(model)
        folder.write_json("summary.json", findings.to_dict())
        findings.write_picture(folder.draft("clusters.png"))
        findings.write_html(folder.draft("report.html"))
    folder.finish([str(findings)])


def _sampled(
    clustering: Clustering, blocks: Blocks, folder: Results, checkpoint: Checkpoint, resources: Resources
) -> tuple[Source, dict[str, Any]]:
    """Label the blocks. Return a sample of their curves, and what the report must know of all the runs."""
    list_all = blocks.n_curves <= MOST_LISTED
    totals, kept = label_blocks(clustering, blocks, folder, checkpoint, resources, list_all)
    even, odd = (curves_of(kept[kind], clustering.layout) for kind in ("even", "odd"))
    runs = pd.DataFrame(join_columns([kept["listed"], kept["even"]])).drop_duplicates("curve")
    runs["candidates"] = [tuple(map(int, text.split())) for text in runs["candidates"]]
    more = iter(blocks) if list_all else odd if odd.n_curves else None
    attrs = blocks.opening_notes().attrs() | {"title": blocks.title}
    return even, {"runs": runs, "totals": totals, "more": more, "attrs": attrs}


def command_line() -> str:
    """Return the command that is running, as a shell would take it."""
    return as_text(shlex.join(["funcclust", *sys.argv[1:]]))


def read_names(path: Path) -> pd.Series:
    """Return the name of each run's regime, by the run's id."""
    table = read_inputs(path)
    titled = [column for column in table if column.lower() in ("name", "regime", "label")][-1:]
    others = [column for column in table if column not in titled]
    keys = [column for column in others if is_run_key(column) and not any(map(str.isdigit, column))]
    if not (titled and others) and not (keys and len(others) == 2):
        raise ValueError(
            f"{path} has no column of names. Begin it with the line run,name and give one run a line."
        )
    key = (keys or others)[0]
    names = table[titled[0]] if titled else table.drop(columns=key).iloc[:, 0]
    return names.convert_dtypes().set_axis(table[key].astype(str))


def _other_regimes(clustering: Clustering, resources: Resources) -> str:
    """With k or a basis given, say whether the kept runs show regimes that the clusters miss."""
    options = clustering.options
    searched = options.seeks_regimes and options.any_view
    if searched or not clustering.by_centers or not replace(options, basis=None, n_basis=None).any_view:
        return ""
    with Threads(resources.jobs) as threads:
        found = missed_regimes(clustering, threads)
    if found is None:
        return ""
    return (
        f"These clusters compare values at equal times, but the runs form {found.n_clusters} regimes "
        f"that are apart in {found.compared}. Leave out -k, --basis and --n-basis to get those."
    )


def _params_and_recipe(modelling: Modelling, like: Path | None) -> tuple[dict[str, Any], str | None]:
    """Return the estimator's parameters and how to read the files, following the model `like` if given."""
    params = modelling.params()
    if like is None:
        return params, None
    if modelling.method != "centers":
        raise ValueError(
            "--like prepares a merge, and only --method centers can be merged. Leave out --like or --method."
        )
    template, params = load_clusterer(like), unpacked(params)
    fitted = template.clustering_
    for name, value in fitted.options.asked.items():
        if params[name] not in (getattr(Modelling, name), value):
            raise ValueError(
                f"--{name} is {params[name]}, but {like} has {value}. Leave it out, or leave out --like."
            )
        params[name] = value
    # A view that was chosen automatically has scales of its own.
    if params["scale"] == "auto" and fitted.view == fitted.options.view:
        params["scale"] = template.scales_
    return params, template.recipe_
