import itertools

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from funcclust.core.compiled.threads import SERIAL
from funcclust.core.compiled.tiles import to_tiles
from funcclust.core.solvers import kernels
from funcclust.core.solvers.medoids import swap_medoids
from funcclust.core.solvers.search import Problem, polish, split_and_merge, workspace
from funcclust.solvers import solve


@pytest.mark.parametrize("offset", [0.0, 1e8])
@pytest.mark.parametrize(("n_points", "n_axes"), [(1, 1), (64, 3), (150, 21)])
def test_nearest_two_match_brute_force_at_any_offset(offset, n_points, n_axes):
    points, centers = np.split(
        np.random.default_rng(7).normal(offset, size=(n_points + 9, n_axes)), [n_points]
    )
    tiles, squares = to_tiles(points), cdist(points, centers, "sqeuclidean")
    kernels.nearest_two(tiles, centers, found := workspace(tiles))
    assert np.array_equal(found[kernels.LABEL, :n_points], squares.argmin(axis=1))
    assert pytest.approx(np.sort(squares)[:, :2]) == found[1:, :n_points].T


@pytest.mark.parametrize("squared", [True, False])
def test_one_step_matches_lloyd_and_weiszfeld(squared):
    rng = np.random.default_rng(0)
    points, weights, centers = rng.normal(size=(100, 3)), rng.random(100), rng.normal(size=(4, 3))
    distances = cdist(points, centers)
    nearest, pulls = distances.argmin(axis=1), weights / (1 if squared else distances.min(axis=1))
    expected = [np.average(points[nearest == j], 0, pulls[nearest == j]) for j in range(4)]
    tiles, labels, sums = to_tiles(points), np.full(100, -1, np.int32), np.zeros((4, 5))
    cost = kernels.tally(tiles, weights, centers, squared, workspace(tiles), labels, sums)
    kernels.move(centers, sums)
    assert cost == pytest.approx(weights @ distances.min(axis=1) ** (2 if squared else 1))
    assert centers == pytest.approx(np.array(expected))


def test_descent_and_polish_reach_scikit_learns_fixed_point():
    rng = np.random.default_rng(0)
    points, weights = rng.normal(size=(400, 2)) + 4 * rng.integers(3, size=(400, 1)), rng.random(400)
    expected = KMeans(3, init=points[:3], n_init=1, tol=0).fit(points, sample_weight=weights).inertia_
    problem = Problem(points, weights, squared=True)
    assert problem.improve(points[:3], rng, patience=0).cost == pytest.approx(expected, rel=1e-3)
    assert polish(problem.tiles, weights, points[:3], True, SERIAL).cost == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("squared", "odds"), [(True, [2, 9]), (False, [2, 3])])
def test_seeds_are_drawn_in_proportion_to_weighted_cost(squared, odds):
    problem, rng = Problem(np.c_[[0.0, 1, 3]], np.array([1e9, 2, 1]), squared), np.random.default_rng(0)
    seconds = [problem.seed(2, rng, greedy=False)[1, 0] for _ in range(2000)]
    assert seconds.count(1) / 2000 == pytest.approx(odds[0] / sum(odds), abs=0.04)


def test_a_swap_moves_an_idle_centre_to_a_neglected_group():
    points = np.c_[np.repeat([0.0, 1, 50, 60], 10)]
    problem, stuck = Problem(points, np.ones(40), True), np.c_[[0.0, 1, 55]]
    assert problem.improve(stuck, np.random.default_rng(0), patience=0).cost == 500
    assert problem.improve(stuck, np.random.default_rng(0), patience=1).cost == 5


@pytest.mark.parametrize("seed", range(10))
def test_small_problems_are_solved_exactly(seed):
    rng = np.random.default_rng(seed)
    points, weights = rng.normal(size=(8, 2)), rng.random(8)
    partitions = np.array(list(itertools.product(range(3), repeat=8)))[:, :, None] == np.arange(3)
    mass, sums = (
        np.einsum("pij,i->pj", partitions, weights),
        np.einsum("pij,i,ia->pja", partitions, weights, points),
    )
    best = (
        weights @ np.square(points).sum(1) - (np.square(sums).sum(2) / np.maximum(mass, 1e-300)).sum(1).max()
    )
    assert solve(points, 3, weights, random_state=seed).cost == pytest.approx(best)


@pytest.mark.parametrize("k", [1, 2, 4])
def test_no_single_swap_improves_the_medoids(k):
    rng = np.random.default_rng(k)
    points, weights = rng.normal(size=(40, 2)), rng.random(40)
    distances = cdist(points[:25], points)
    medoids, cost = swap_medoids(distances, weights, np.arange(k))
    assert cost == pytest.approx(weights @ distances[medoids].min(axis=0))
    for leaving, joining in itertools.product(range(k), range(25)):
        assert weights @ distances[[*np.delete(medoids, leaving), joining]].min(axis=0) >= cost * (1 - 1e-6)


def test_a_large_cluster_is_halved_when_a_small_pair_can_spare_a_centre():
    rng = np.random.default_rng(0)
    points, weights = np.c_[np.r_[rng.uniform(-1, 1, 9000), [20] * 10, [21] * 10]], np.ones(9020)
    stuck = polish(to_tiles(points), weights, np.c_[[0.0, 20, 21]], True, SERIAL)
    freed = split_and_merge(to_tiles(points), weights, stuck, rng, SERIAL)
    assert np.sort(freed.centers[:, 0]) == pytest.approx([-0.5, 0.5, 20.5], abs=0.03)


def test_hundreds_of_clusters_are_searched_in_parts():
    rng = np.random.default_rng(0)
    centers, labels = rng.normal(size=(200, 6)), np.arange(4000) % 200
    points = centers[labels] + rng.normal(0, 0.08, (4000, 6))
    assert (
        solve(points, 200, random_state=0).cost
        < 1.005 * KMeans(200, init=centers, n_init=1).fit(points).inertia_
    )
