"""Search the embedded curves for a partition: on the coreset first, then on all of them."""

from dataclasses import dataclass

import numpy as np

from funcclust.analysis.choice import MOST_AUTOMATIC, Choice, choose
from funcclust.analysis.isolation import far_out, isolated
from funcclust.analysis.separation import Witnesses
from funcclust.arrays import Floats, Integers, Mask
from funcclust.compiled.threads import Threads
from funcclust.compiled.tiles import take, to_tiles
from funcclust.coreset.plsplus import facility_budget
from funcclust.curves.sample import stratified
from funcclust.pipeline.options import Options
from funcclust.pipeline.placement import Placement
from funcclust.pipeline.summary import Coreset, build_coreset, tally
from funcclust.solvers.search import Problem, Solution, polish

OWN_CORESET = 2048  # Up to this many curves are searched as they are.
_MOST_SEARCHED = 4096
_WITNESSES = 3000


@dataclass(frozen=True, eq=False)
class Partition:
    """The search's answer."""

    solution: Solution
    trimmed: Mask
    choice: Choice | None


def own_coreset(placement: Placement) -> Coreset:
    """Return the coreset in which every curve with a weight is a facility."""
    rows = np.flatnonzero(placement.weights)
    owners = np.full(len(placement.weights), -1, np.int32)
    owners[rows] = np.arange(len(rows))
    return Coreset(take(placement.points.tiles, rows), placement.weights[rows], owners, [(0, len(owners))])


def search(
    placement: Placement, coreset: Coreset, options: Options, rng: np.random.Generator, threads: Threads
) -> Partition:
    """Trim, choose k if asked, solve on the coreset and polish on every curve."""
    planned, n_windows = options.planned_clusters, placement.space.geometry.n_windows
    if len(placement.weights) <= OWN_CORESET:
        coreset = own_coreset(placement)
    elif len(coreset.weights) > max(_MOST_SEARCHED, 2 * facility_budget(planned)):
        coreset = _shrink(coreset, options, rng, threads)
    problem = Problem(coreset.points, coreset.weights, options.squared)
    suspects = np.zeros(len(coreset.weights), bool)
    if options.trim or options.n_clusters is None:
        counts = tally(placement, slice(None), coreset.owners, len(suspects))[:, 0]
    if options.trim:
        suspects = isolated(problem, counts, options.n_clusters or 4, rng)
        problem = problem.reweighted(coreset.weights * ~suspects)
    choice = None
    if options.n_clusters is None:
        limits = (planned, options.max_clusters or MOST_AUTOMATIC)
        witnesses = _witnesses(placement, coreset.owners, counts, suspects, rng)
        choice, centers = choose(problem, counts * ~suspects, witnesses, limits, options.trim, rng, threads)
        found = problem.improve(centers, rng, 0)
        if not options.trim:
            found = min(found, problem.solve(len(centers), rng, threads), key=lambda solution: solution.cost)
    if options.n_clusters is not None or len(found.centers) < n_windows:
        found = problem.solve(max(options.n_clusters or 1, n_windows), rng, threads)
    trimmed, weights = np.zeros(len(placement.weights), bool), placement.weights
    if suspects.any():
        trimmed = np.append(far_out(found.squares, found.labels, counts, suspects), False)[coreset.owners]
        weights = weights * ~trimmed
    return Partition(
        polish(placement.points.tiles, weights, found.centers, options.squared, threads), trimmed, choice
    )


def _shrink(coreset: Coreset, options: Options, rng: np.random.Generator, threads: Threads) -> Coreset:
    k = max(options.planned_clusters, _MOST_SEARCHED // 20)
    small = build_coreset(to_tiles(coreset.points), coreset.weights, options.objective, k, 0, rng, threads)
    return Coreset(small.points, small.weights, np.append(small.owners, np.int32(-1))[coreset.owners], [])


def _witnesses(
    placement: Placement, owners: Integers, counts: Floats, suspects: Mask, rng: np.random.Generator
) -> Witnesses:
    rows, weights = stratified(owners, placement.weights, len(counts), max(1, _WITNESSES // len(counts)), rng)
    rows, weights = rows[~suspects[owners[rows]]], weights[~suspects[owners[rows]]]
    curves, points, groups = placement.curves, take(placement.points.tiles, rows), owners[rows]
    if curves.counts(rows) is not None:
        members = curves.transform.apply(curves.sample(rows, weights).values, curves.layout)
        members = placement.space.filler().complete(members) if np.isnan(members).any() else members
        points = placement.space.embedding.coordinates(members)
    return Witnesses(points, weights, counts[groups] * weights / np.bincount(groups, weights)[groups], groups)
