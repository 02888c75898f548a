"""What each figure of the distortion counts and assumes, in plain words."""

from collections.abc import Iterator

from funcclust.analysis.bounds.intervals import unseen_share
from funcclust.analysis.distortion.accuracy import Accuracy
from funcclust.curves.grid import is_dates
from funcclust.model.clustering import Clustering
from funcclust.report.facts import Facts
from funcclust.words import counted, percent


def accuracy_notes(facts: Facts) -> Iterator[str]:
    """Say how the distortion was measured, and why a figure is missing."""
    if (accuracy := facts.accuracy) is None:
        return
    clustering, n_runs = facts.clustering, facts.totals["n_curves"] - facts.totals["skipped"]
    distortion, coreset, table = accuracy.distortion, accuracy.coreset, accuracy.table
    if distortion is None or table is None:
        why = accuracy.error or "It is measured on complete runs, and there are none."
        yield f"The distortion is not given. {why}"
        return
    sampled = f", from a sample of {accuracy.n_sampled:,} of the {n_runs:,}" * (n_runs > accuracy.n_sampled)
    measured = counted(distortion.n_curves, "complete run")
    if (facts.table["ending"] == "event").any():
        measured = f"only {counted(distortion.n_curves, 'run')}, since the others end at an earlier time"
    yield f"The distortion is measured on {measured}{sampled}."
    yield _unit(clustering)
    if accuracy.n_wild and accuracy.without_wild is not None:
        yield (
            f"Every figure counts {counted(accuracy.n_wild, 'wild run')} of the kind that the fit keeps out "
            f"of the centres. The mean over the other runs is {accuracy.without_wild:.4g}."
        )
    if coreset is not None and "coreset" not in table.index:
        error = max(coreset.sq_high - coreset.sq_value, coreset.sq_value - coreset.sq_low)
        runs = counted(coreset.n_curves, "fitted run") + ("" if coreset.guaranteed else ", partial ones too")
        yield (
            f"The coreset has no row, since it stands for other runs than these: all {runs}. On those, "
            f"its error is {'at most' if coreset.guaranteed else 'about'} {error:.3g}."
        )
    yield from _sampling(accuracy, distortion.n_curves, clustering)


def _sampling(accuracy: Accuracy, n_complete: int, clustering: Clustering) -> Iterator[str]:
    missing = "The sampling error is not given"
    if accuracy.error:
        yield f"{missing}. {accuracy.error}"
    elif not clustering.n_seen:
        yield f"{missing}: the centres were given, not fitted. expected_distortion measures them."
    elif accuracy.expected is None:
        yield f"{missing}: these runs are too few to hold some out and fit the clusters again."
    else:
        fresh = accuracy.expected.W_inf
        yield (
            f"For the sampling error, {fresh.n_curves:,} of these runs were held out of a second fit. "
            "The interval is not guaranteed. It assumes independent runs, which replicates and sweeps are "
            "not, and it counts only new runs that lie no farther from their centre than the farthest one "
            f"measured. Up to {percent(unseen_share(1 - fresh.confidence, n_complete))} of new runs may lie "
            "farther, and would raise the mean."
        )


def _unit(clustering: Clustering) -> str:
    layout, view = clustering.layout, clustering.view
    units = ", ".join(filter(None, dict.fromkeys(layout.units)))
    values = f"the values, in {units}" if units else "the values"
    if not view.identity or set(clustering.scales.values()) != {1}:
        values = view.of_what("the curves") + ", after any scale"
    told, grid = f"It is a squared difference of {values}, integrated over", layout.grid
    if not grid.given:
        return f"{told} equal steps from 0 to 1."
    units = "days" if is_dates(grid.values) else "seconds" if grid.values.dtype.kind == "m" else grid.units
    return f"{told} {grid.name} in {units or 'its own unit'}."
