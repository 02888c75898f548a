import math

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import funcclust as fc
from funcclust.core.compiled.tiles import to_tiles


def splitmix(state):
    while True:
        state = bits = (state + 0x9E3779B97F4A7C15) % 2**64
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            bits = (bits ^ bits >> shift) * factor % 2**64
        yield ((bits ^ bits >> 31) >> 11) / 2**53


def naive_plsplus(points, weights, k, power, moving, beta, gamma, bound, uniforms):
    """The algorithm as the thesis states it, one list operation at a time."""
    m = k * (1 + math.log(weights.sum()))
    pending, facilities, costs = list(zip(points, weights, strict=True)), [], [0.0]
    while pending:
        x, w = pending.pop(0)
        distances = [np.linalg.norm(x - y) ** power for y, _ in facilities]
        if next(uniforms) < w * min(distances, default=np.inf) / (bound / m):
            facilities.append((x, w))
        else:
            y, v = facilities[j := int(np.argmin(distances))]
            costs[-1] += w * distances[j]
            facilities[j] = (y + w / (w + v) * (x - y) if moving else y, v + w)
        if costs[-1] > gamma * bound or len(facilities) > (gamma - 1) * m:
            pending, facilities, bound = facilities + pending, [], beta * bound
            costs.append(0.0)
    return np.array([y for y, _ in facilities]), [v for _, v in facilities], costs


def random_stream(seed, size=3000):
    rng = np.random.default_rng(seed)
    centers = rng.normal(0, 10, (5, int(rng.integers(1, 20))))
    points = centers[rng.integers(5, size=size)] + rng.standard_t(3, (size, centers.shape[1]))
    return points * 10.0 ** rng.integers(-3, 4), rng.uniform(0.5, 3, size)


@pytest.mark.parametrize(("objective", "moving"), [("kmeans", True), ("kmeans", False), ("kmedian", False)])
@pytest.mark.parametrize("seed", range(3))
def test_plsplus_matches_its_naive_twin(objective, moving, seed):
    points, weights = random_stream(seed, 500)
    coreset = fc.PLSPlus(
        4, objective, 3, 4, 1e-6, weights.sum() * (1 + 1e-12), random_state=seed, moving=moving
    )
    uniforms = splitmix(int(coreset._random[0]))
    expected = naive_plsplus(
        points, weights, 4, 2 if objective == "kmeans" else 1, moving, 3, 4, 1e-6, uniforms
    )
    coreset.update(points, weights)
    for found, wanted in zip((coreset.points, coreset.weights, coreset.phase_costs), expected, strict=True):
        assert np.array(found) == pytest.approx(np.array(wanted))


@pytest.mark.parametrize("objective", ["kmeans", "kmedian"])
@pytest.mark.parametrize("seed", range(8))
def test_invariants_of_fixed_facilities(objective, seed):
    points, weights = random_stream(seed)
    beta, gamma, power = 2 + seed, 2 + 3 * seed, 2 if objective == "kmeans" else 1
    known = weights.sum() * (1 + 1e-12)
    coreset = fc.PLSPlus(5, objective, beta, gamma, n_expected=known, random_state=seed, moving=False)
    coreset.update(points, weights)
    costs, m = np.array(coreset.phase_costs), 5 * (1 + math.log(known))
    bounds = coreset.lower_bound / float(beta) ** np.arange(len(costs))[::-1]
    assert coreset.weights.sum() == pytest.approx(weights.sum())
    assert len(coreset.points) <= (gamma - 1) * m
    assert cdist(coreset.points, points).min(axis=1).max() == 0
    assert np.all(costs < (gamma + 1 / m) * bounds)
    assert costs[-1] <= gamma * bounds[-1]
    for centers in (points[:5], coreset.points):
        true = weights @ cdist(points, centers).min(axis=1) ** power
        seen = coreset.weights @ cdist(coreset.points, centers).min(axis=1) ** power
        assert abs(true ** (1 / power) - seen ** (1 / power)) <= np.sum(costs ** (1 / power))


@pytest.mark.parametrize("seed", range(5))
def test_moving_facilities_are_the_exact_means_of_their_points(seed):
    points, weights = random_stream(seed)
    coreset = fc.PLSPlus(5, random_state=seed)
    owners = coreset.absorb(to_tiles(points), weights)
    means = np.array([np.average(points[owners == j], 0, weights[owners == j]) for j in range(len(coreset))])
    assert np.allclose(coreset.points, means, rtol=0, atol=1e-9 * np.abs(points).max())
    assert coreset.summary_cost == pytest.approx(weights @ np.square(points - means[owners]).sum(axis=1))


@pytest.mark.parametrize("objective", ["kmeans", "kmedian"])
def test_chunks_and_units_change_nothing(objective):
    points, weights = random_stream(0)
    whole = fc.PLSPlus(3, objective, random_state=0).update(points, weights)
    cut = fc.PLSPlus(3, objective, random_state=0)
    for rows in np.split(np.arange(len(points)), [1, 2, 2, 70, 1999]):
        cut.update(points[rows] * 2.0**-40, weights[rows])
    assert np.array_equal(cut.points, whole.points * 2.0**-40)
    assert np.array_equal(cut.weights, whole.weights)


@pytest.mark.parametrize("objective", ["kmeans", "kmedian"])
def test_merging_conserves_weight_and_carries_the_bounds(objective):
    points, weights = random_stream(1)
    merged = fc.PLSPlus(5, objective, random_state=0)
    for rows in np.array_split(np.argsort(points[:, 0]), 4):
        merged.merge(fc.PLSPlus(5, objective, random_state=1).update(points[rows], weights[rows]))
    low, high = merged.cost_bounds(points[:5])
    assert merged.weights.sum() == pytest.approx(weights.sum())
    assert (
        low <= weights @ cdist(points, points[:5]).min(axis=1) ** (2 if objective == "kmeans" else 1) <= high
    )


def test_few_distinct_points_are_returned_as_they_are():
    coreset = fc.PLSPlus(3).update([[1.0], [2.0]] * 500)
    assert (coreset.points.tolist(), coreset.weights.tolist()) == ([[1], [2]], [500, 500])


def test_a_rejected_block_changes_nothing():
    coreset = fc.PLSPlus(3).update([[1.0], [2.0]])
    for block, message in (([[3.0], [np.nan]], "Point 1 holds nan"), ([[3.0, 4.0]], "2 axes")):
        with pytest.raises(ValueError, match=message):
            coreset.update(block)
    assert coreset.weights.tolist() == [1, 1]
