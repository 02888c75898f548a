"""Search the embedded curves for a partition: on the coreset first, then on all of them."""

from dataclasses import dataclass

import numpy as np

from funcclust.arrays import Floats, Integers, Mask
from funcclust.compiled.groups import group_totals
from funcclust.compiled.threads import Threads
from funcclust.compiled.tiles import take
from funcclust.coreset.plsplus import facility_budget, group
from funcclust.curves.sample import stratified
from funcclust.curves.source import cut
from funcclust.curves.status import PARTIAL
from funcclust.fitting.condense import OWN_CORESET, Grouping, count_curves
from funcclust.fitting.embed import EmbeddedCurves
from funcclust.model.choice import Choice
from funcclust.model.coreset import CurveCoreset
from funcclust.model.options import FitOptions
from funcclust.selection.isolation import isolated, wild_squares
from funcclust.selection.separation import RealCurves
from funcclust.selection.sweep import MOST_AUTOMATIC, choose
from funcclust.solvers.polish import polish, split_and_merge, step_work
from funcclust.solvers.search import Problem, Solution

_MOST_SEARCHED = 4096  # A larger coreset is reduced once more for the search.
_ASSUMED_CLUSTERS = 4  # For trimming, which comes before k is chosen.
_WITNESSES = 3000  # Real curves on which the separation of clusters is judged.
_WITNESS_VALUES = 200  # Values of each, where gaps rule out the coordinates.
_COMPARED = 2048  # Curves whose labels are compared before and after polishing.
_TOUCHING = 0.03  # Clusters touch if polishing moves more than this share of them.
_SMALL_WORK = 3e7  # Up to this many products a step, a search on every curve is affordable.
_PATIENCE = 6  # Failed moves in a row that end such a search.


@dataclass(frozen=True, eq=False)
class Partition:
    """The search's answer."""

    solution: Solution
    trimmed: Mask
    choice: Choice | None


def search(
    embedded: EmbeddedCurves,
    grouping: Grouping,
    coreset: CurveCoreset,
    options: FitOptions,
    rng: np.random.Generator,
    threads: Threads,
) -> Partition:
    """Trim, choose k if asked, solve on the coreset and polish on every curve."""
    n_windows = embedded.space.geometry.n_windows
    problem, owners = _problem(embedded, grouping, coreset, options, rng)
    suspects = np.zeros(len(problem.weights), bool)
    if options.trim or options.n_clusters is None:
        counts = count_curves(
            embedded.curves, slice(None), embedded.status == PARTIAL, owners, len(suspects)
        )[:, 0]
    if options.trim:
        hidden = _hidden_squares(embedded, problem, owners)
        suspects = isolated(problem, counts, hidden, options.n_clusters or _ASSUMED_CLUSTERS, rng)
        problem = problem.reweighted(problem.weights * ~suspects)
    choice = None
    if options.n_clusters is None:
        real_curves = _real_curves(embedded, owners, counts, suspects, rng)
        choice, found = _choose_and_solve(problem, counts * ~suspects, real_curves, options, rng, threads)
    if options.n_clusters is not None or len(found.centers) < n_windows:
        found = problem.solve(max(options.n_clusters or 1, n_windows), rng, threads)
    trimmed, weights = np.zeros(len(embedded.weights), bool), embedded.weights
    if suspects.any():
        squares = found.squares + hidden
        limits = wild_squares(squares, found.labels, counts * ~suspects, len(found.centers))
        trimmed = np.append(suspects & (squares > limits[found.labels]), False)[owners]
        weights = weights * ~trimmed
    # In order of weight from here on, so that the curves seldom need renumbering.
    order = np.argsort(-group_totals(found.labels, problem.weights, len(found.centers)), kind="stable")
    tiles = embedded.points.tiles
    polished = polish(tiles, weights, found.centers[order], options.squared, threads)
    if options.n_clusters and len(weights) > len(problem.weights):
        some = slice(None, None, len(weights) // _COMPARED + 1)
        touching = np.mean(order[polished.labels[some]] != found.labels[owners[some]]) > _TOUCHING
        if touching and step_work(len(weights), found.centers) <= _SMALL_WORK:
            polished = _search_every_curve(tiles, weights, polished.centers, options.squared, rng, threads)
        elif options.squared:
            polished = split_and_merge(tiles, weights, polished, rng, threads)
    return Partition(polished, trimmed, choice)


def _hidden_squares(embedded: EmbeddedCurves, problem: Problem, owners: Integers) -> Floats:
    """Return the mean squared distance from each point of the problem to the whole curves it stands for."""
    size, space = len(problem.weights), embedded.space
    rows, weights = stratified(owners, embedded.weights, size, 8, np.random.default_rng(0))
    offsets = take(embedded.points.tiles, rows).astype(np.float64) - problem.points[owners[rows]]
    squares = np.square(offsets).sum(axis=1)
    if space.embedding.orthonormal:
        # Less the allowance for rounding, which would dwarf tight clusters that lie far apart.
        allowance = 4 * space.embedding.rounding * np.square(embedded.points.norms[rows])
        squares += np.maximum(np.square(embedded.points.residuals[rows], dtype=float) - allowance, 0)
    if (scatter := embedded.curves.scatter(rows)) is not None:
        unit = np.square(space.embedding.root).sum() / space.geometry.weights.sum()
        squares += unit * (scatter @ np.square(space.geometry.scales)) / embedded.curves.weights[rows]
    totals = group_totals(owners[rows], weights, size)
    return group_totals(owners[rows], weights * squares, size) / np.where(totals > 0, totals, 1)


def _choose_and_solve(
    problem: Problem,
    counts: Floats,
    real_curves: RealCurves,
    options: FitOptions,
    rng: np.random.Generator,
    threads: Threads,
) -> tuple[Choice, Solution]:
    """Choose k. With trimming the clear partition stands; without, a cheaper one of that k replaces it."""
    limits = (options.planned_clusters, options.max_clusters or MOST_AUTOMATIC)
    choice, centers = choose(problem, counts, real_curves, limits, options.trim, rng, threads)
    found = problem.improve(centers, rng, patience=0)
    if not options.trim:
        found = min(found, problem.solve(len(centers), rng, threads), key=lambda solution: solution.cost)
    return choice, found


def _search_every_curve(
    tiles: Floats, weights: Floats, centers: Floats, squared: bool, rng: np.random.Generator, threads: Threads
) -> Solution:
    """Search on without the coreset, which can favour the wrong minimum where clusters touch."""
    everything = Problem(take(tiles, np.arange(len(weights))), weights, squared)
    rivals = threads.map(lambda stream: everything.improve(centers, stream, _PATIENCE), rng.spawn(2))
    return min(rivals, key=lambda solution: solution.cost)


def _problem(
    embedded: EmbeddedCurves,
    grouping: Grouping,
    coreset: CurveCoreset,
    options: FitOptions,
    rng: np.random.Generator,
) -> tuple[Problem, Integers]:
    """Return the weighted points to search, and the one that stands for each curve."""
    if len(embedded.weights) <= OWN_CORESET:
        rows = np.flatnonzero(embedded.weights)
        problem = Problem(take(embedded.points.tiles, rows), embedded.weights[rows], options.squared)
        return problem, Grouping.singly(embedded.weights).owners
    means = coreset.means if coreset.observed is None else embedded.space.filler().complete(coreset.means)
    problem = Problem(embedded.space.embedding.coordinates(means), coreset.weights, options.squared)
    budget = max(_MOST_SEARCHED // 2, facility_budget(options.planned_clusters))
    if len(coreset) <= 2 * budget:
        return problem, grouping.owners
    owners, size = group(problem.tiles, problem.weights, options.objective, budget, rng)
    weights = group_totals(owners, problem.weights, size)
    sums = [group_totals(owners, column * problem.weights, size) for column in problem.points.T]
    points = (np.column_stack(sums) / weights[:, None]).astype(problem.points.dtype)
    return Problem(points, weights, options.squared), np.append(owners, np.int32(-1))[grouping.owners]


def _real_curves(
    embedded: EmbeddedCurves, owners: Integers, counts: Floats, suspects: Mask, rng: np.random.Generator
) -> RealCurves:
    """Draw a few real curves from each point of the coreset that is not suspect."""
    rows, weights = stratified(owners, embedded.weights, len(counts), max(1, _WITNESSES // len(counts)), rng)
    rows, weights = rows[~suspects[owners[rows]]], weights[~suspects[owners[rows]]]
    curves, embedding, groups = embedded.curves, embedded.space.embedding, owners[rows]
    points = take(embedded.points.tiles, rows).astype(np.float64)
    several_windows = embedded.space.geometry.n_windows > 1
    if (
        several_windows
        or count_curves(embedded.curves, slice(None), embedded.status == PARTIAL, owners, len(counts))[
            :, 1
        ].any()
    ):
        # Stand-ins for gaps can make up a cluster, so gaps stay gaps. A share of the values will do.
        columns = np.flatnonzero(embedding.root)
        columns = columns[:: len(columns) // _WITNESS_VALUES + 1]
        blocks = (curves.real_features(rows[slice(*span)]) for span in cut(len(rows), curves.block_rows))
        points = np.concatenate([embedding.centered(block)[:, columns] for block in blocks])
    elif curves.counts(rows) is not None:
        points = embedding.coordinates(np.nan_to_num(curves.real_features(rows))).astype(np.float64)
    stands_for = counts[groups] * weights / np.bincount(groups, weights)[groups]
    return RealCurves(points, weights, stands_for, groups)
