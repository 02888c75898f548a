"""The ``predict`` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from funcclust.cli.arguments import Force, Reading, Resources, UserPath
from funcclust.cli.progress import progress

if TYPE_CHECKING:
    from funcclust.model.clustering import Clustering

_SHOWN = 10  # This many odd runs are printed.
_LISTED = 1000  # This many are listed in summary.json.


def predict(
    model: UserPath,
    /,
    *source: str,
    out: UserPath = Path("funcclust-predictions"),
    force: Force = False,
    reading: Reading = Reading(),
    resources: Resources = Resources(),
) -> None:
    """Assign new runs to the clusters of a saved model, and flag those unlike anything in it.

    Parameters
    ----------
    model
        The model.nc that cluster or merge wrote.
    source
        The new runs: files, folders or patterns. They are read in the same way as the model's own runs.
    out
        The folder for labels.csv and summary.json.
    """
    import numpy as np

    from funcclust.analysis.assignment import RunDescriber
    from funcclust.analysis.drift import measure_drift
    from funcclust.analysis.tables import count_runs, summary_counts
    from funcclust.cli.blockwise import curves_of, label_blocks
    from funcclust.cli.checkpoint import Checkpoint
    from funcclust.cli.outputs import Results, label_bytes
    from funcclust.core.compiled.threads import Threads
    from funcclust.curves.prepared import sample_of

    with Results(out, "predict", ["labels.csv", "summary.json"], [model], force) as folder:
        fitted = _clustering_of(model)
        blocks = reading.open(source, fitted.layout.recipe or None)
        folder.spare(blocks.files)
        notes, in_blocks = blocks.notes, not resources.holds(blocks)
        checkpoint = Checkpoint(folder, [model, *blocks.files], vars(reading), resources, saves=in_blocks)
        if not in_blocks:
            with progress("Labelling"), Threads(resources.jobs) as threads:
                curves: Any = blocks.whole()
                runs = RunDescriber(fitted).table(curves, None, threads)
            totals, notes = count_runs(runs), curves.attrs["notes"]
            folder.discard_checkpoint()  # Its draft of the labels is about to be replaced.
            folder.write("labels.csv", label_bytes(runs))
        else:
            totals, kept = label_blocks(fitted, blocks, folder, checkpoint, resources)
            runs, curves = kept["listed"], curves_of(kept["even"], fitted.layout)
        if totals["skipped"] == totals["n_curves"]:
            raise ValueError(
                f"No run could be compared with the model. {runs['curve'][0]}: {runs['reason'][0]}"
            )
        kinds = ", ".join(f"{totals[kind]:,} {kind}" for kind in ("complete", "partial", "skipped"))
        drift = measure_drift(fitted, sample_of(curves, None, fitted.layout, 2048)[0])
        summary = [
            f"Runs: {kinds}. Outliers, each unlike the fitted runs: {totals['outliers']:,}.",
            str(drift),
        ]
        if not in_blocks:
            sizes = np.bincount(runs["cluster"] + 1)[1:]
            summary += [
                f"Cluster {fitted.title(label)}: {sizes[label]:,}" for label in np.flatnonzero(sizes).tolist()
            ]
        odd = np.flatnonzero(runs["outlier"].astype(bool) | (runs["cluster"] < 0))[:_LISTED]
        reasons = {str(runs["curve"][i]): runs["outlier"][i] or f"skipped: {runs['reason'][i]}" for i in odd}
        summary += [f"{name}: {reason}" for name, reason in list(reasons.items())[:_SHOWN]]
        facts = {"n_clusters": fitted.n_clusters, **summary_counts(totals), "odd_runs": reasons}
        folder.write_json("summary.json", facts | {"reading": notes.splitlines(), "drift": drift.to_dict()})
        folder.finish(summary)


def _clustering_of(path: Path) -> "Clustering":
    """Load a result without its estimator, since importing scikit-learn takes longer than labelling."""
    from funcclust.model import storage

    if (saved := storage.read(path)).params is not None and saved.clustering is not None:
        return saved.clustering
    from funcclust.estimators.loading import load_clusterer

    return cast("Clustering", load_clusterer(path).clustering_)
