"""Search the embedded curves for a partition: on the coreset first, then on all of them."""

import numpy as np

from funcclust.arrays import Floats, Integers, Mask
from funcclust.core.compiled.groups import group_totals
from funcclust.core.compiled.threads import Threads
from funcclust.core.compiled.tiles import take
from funcclust.core.solvers.search import Problem, Solution, polish, split_and_merge, step_work
from funcclust.core.wild import isolated, limits_by_radius
from funcclust.curves.sample import stratified
from funcclust.curves.status import PARTIAL
from funcclust.fit.steps.condense import OWN_CORESET, Condensed, count_curves, own_facilities
from funcclust.fit.steps.embed import EmbeddedCurves

_COMPARED = 2048  # The labels of this many curves are compared before and after polishing.
_TOUCHING = 0.03  # Clusters touch if polishing moves more than this share of them.
_SMALL_WORK = 3e7  # Up to this many products a step, a search on every curve is affordable.
_PATIENCE = 6  # This many failed moves in a row end such a search.


def search(
    condensed: Condensed, start: Floats | None, rng: np.random.Generator, threads: Threads
) -> tuple[Solution, Mask]:
    """Trim, solve on the coreset and polish on every curve. Return the clusters, and the wild curves.

    An automatic k has centres to `start` from.
    """
    embedded, options = condensed.embedded, condensed.embedded.options
    n_windows = embedded.space.geometry.n_windows
    problem, owners = _problem(condensed)
    suspects = np.zeros(len(problem.weights), bool)
    k = max(n_windows, (options.n_clusters or 1) if start is None else len(start))
    if options.trim:
        partial = embedded.status == PARTIAL
        counts = count_curves(embedded.curves, slice(None), partial, owners, len(suspects))[:, 0]
        hidden = _hidden_squares(embedded, problem, owners)
        suspects = isolated(problem, counts, hidden, k, rng)
        problem = Problem(problem.points, problem.weights * ~suspects, problem.squared)
    if start is None or len(start) < k:
        found = problem.solve(k, rng, threads)
    else:
        whole = embedded.space.completed(start)
        found = problem.improve(embedded.space.embedding.coordinates(whole), rng, patience=0)
    trimmed, weights = np.zeros(len(embedded.weights), bool), embedded.weights
    if suspects.any():
        squares = found.squares + hidden
        limits = limits_by_radius(squares, found.labels, counts * ~suspects, len(found.centers))
        trimmed = np.append(suspects & (squares > limits[found.labels]), False)[owners]
        weights = weights * ~trimmed
    # The clusters are put in order of weight now, so that the curves seldom need renumbering.
    order = np.argsort(-group_totals(found.labels, problem.weights, len(found.centers)), kind="stable")
    tiles = embedded.points.tiles
    polished = polish(tiles, weights, found.centers[order], options.squared, threads)
    if options.n_clusters and len(weights) > len(problem.weights):
        some = slice(None, None, len(weights) // _COMPARED + 1)
        touching = np.mean(order[polished.labels[some]] != found.labels[owners[some]]) > _TOUCHING
        if touching and step_work(len(weights), found.centers) <= _SMALL_WORK:
            # Where clusters touch, the coreset can favour the wrong minimum, so all curves are searched.
            every = Problem(take(tiles, np.arange(len(weights))), weights, options.squared)
            rivals = threads.map(lambda own: every.improve(polished.centers, own, _PATIENCE), rng.spawn(2))
            polished = min(rivals, key=lambda solution: solution.cost)
        elif options.squared:
            polished = split_and_merge(tiles, weights, polished, rng, threads)
    return polished, trimmed


def _hidden_squares(embedded: EmbeddedCurves, problem: Problem, owners: Integers) -> Floats:
    """Return the mean squared distance from each point of the problem to the whole curves it stands for."""
    size, space = len(problem.weights), embedded.space
    rows, weights = stratified(owners, embedded.weights, size, 8, np.random.default_rng(0))
    offsets = take(embedded.points.tiles, rows).astype(np.float64) - problem.points[owners[rows]]
    squares = np.square(offsets).sum(axis=1)
    if space.embedding.orthonormal:
        # The allowance for rounding is subtracted, as it would dwarf tight clusters that lie far apart.
        allowance = 4 * space.embedding.rounding * np.square(embedded.points.norms[rows])
        squares += np.maximum(np.square(embedded.points.residuals[rows], dtype=float) - allowance, 0)
    if (scatter := embedded.curves.scatter(rows)) is not None:
        unit = np.square(space.embedding.root).sum() / space.geometry.weights.sum()
        squares += unit * (scatter @ np.square(space.geometry.scales)) / embedded.curves.weights[rows]
    totals = group_totals(owners[rows], weights, size)
    return group_totals(owners[rows], weights * squares, size) / np.where(totals > 0, totals, 1)


def _problem(condensed: Condensed) -> tuple[Problem, Integers]:
    """Return the weighted points to search, and the one that stands for each curve."""
    embedded, coreset, options = condensed.embedded, condensed.coreset, condensed.embedded.options
    if len(embedded.weights) <= OWN_CORESET:
        rows = np.flatnonzero(embedded.weights)
        problem = Problem(take(embedded.points.tiles, rows), embedded.weights[rows], options.squared)
        return problem, own_facilities(embedded.weights)
    points = embedded.space.embedding.coordinates(embedded.space.completed(coreset.means))
    return Problem(points, coreset.weights, options.squared), condensed.owners
