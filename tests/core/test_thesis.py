"""PLS+ as Galligioni's thesis runs it, and the paper's clustering by random projection."""

import itertools

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from examples.thesis_tables import PUBLISHED, calibrated_points, run_pls_plus
from funcclust import CurveClustering, PLSPlus, bounds, datasets
from funcclust.core.coreset.facilities import OnlineFacilityLocation
from funcclust.solvers import solve

TRUE_METRICS = "canberra chebyshev cityblock euclidean jensenshannon mahalanobis minkowski seuclidean"
TRUE_BOOLEAN_METRICS = "hamming jaccard rogerstanimoto russellrao sokalsneath"
DISSIMILARITIES = "braycurtis correlation cosine sqeuclidean dice yule"


def cost(points, centers, metric="euclidean", **params):
    return cdist(centers, points, metric, **params).min(axis=0).sum()


@pytest.fixture(scope="module")
def calibrated():
    return calibrated_points()


@pytest.mark.parametrize(("beta", "gamma", "phases", "size", "last_cost", "final_cost"), PUBLISHED)
def test_the_published_rows_hold(calibrated, beta, gamma, phases, size, last_cost, final_cost):
    found = run_pls_plus(calibrated, beta, gamma)
    if (beta, gamma) == (5, 50):  # On the boundary between two phases.
        assert found[0] in (6, 7)
    else:
        assert found[0] == phases
        assert found[1] == pytest.approx(size, rel=0.2 if gamma >= 8 else 0.4)
        assert found[2] == pytest.approx(last_cost, rel=0.35)
    assert found[3] == pytest.approx(final_cost, rel=0.2)


def test_the_theoretical_preset_keeps_its_promise():
    points, centers, _ = datasets.gaussian_blobs(50_000)
    coreset = PLSPlus.theoretical(4, len(points), random_state=0).update(points)
    promise = coreset.guarantee
    assert coreset.n_phases > 1
    assert 16 * 213 / 15 < promise.cost_ratio < 229
    assert promise.probability == 1 - 1 / len(points)
    assert len(coreset) <= promise.max_facilities == int(212 * 4 * (1 + np.log2(len(points))))
    # The analysis stops the phases while the bound is still under the best cost.
    assert coreset.lower_bound <= cost(points, centers)
    assert cost(points[:2000], coreset.points) <= sum(coreset.phase_costs)
    assert sum(coreset.phase_costs) <= promise.cost_ratio * coreset.lower_bound


def test_there_is_no_guarantee_outside_its_conditions():
    points = np.random.default_rng(0).random((100, 2))
    outside = [
        PLSPlus(4, "kmedian", 5, 130, n_expected=100, log_base=2),
        PLSPlus(4, "kmedian", 14.33, 164.3, n_expected=100, log_base=2),
        PLSPlus(4, "kmeans", 16, 213, n_expected=100, log_base=2),
        PLSPlus(4, "kmedian", 16, 213, n_expected=100),
        PLSPlus(4, "kmedian", 16, 213, log_base=2),
        PLSPlus.theoretical(4, 99),
        PLSPlus.theoretical(4, 100, metric="cosine"),
        PLSPlus.theoretical(4, 200).merge(PLSPlus.theoretical(4, 200).update(points)),
    ]
    assert [coreset.update(points).guarantee for coreset in outside] == [None] * len(outside)


@pytest.mark.parametrize(("objective", "weight", "chance"), [("kmedian", 1, 0.2), ("kmeans", 2, 0.8)])
def test_a_point_opens_a_facility_in_proportion_to_its_cost(objective, weight, chance):
    runs = [
        OnlineFacilityLocation(10, objective, random_state=seed).update([[0], [2]], [1, weight])
        for seed in range(1000)
    ]
    assert np.mean([len(run) == 2 for run in runs]) == pytest.approx(chance, abs=4 * (0.16 / 1000) ** 0.5)
    assert {(len(run), run.service_cost) for run in runs} == {(2, 0), (1, 10 * chance)}


def test_online_facility_location_meets_the_quoted_bounds():
    points, centers, _ = datasets.gaussian_blobs(20_000)
    best, m = cost(points, centers), 4 * (1 + np.log2(len(points)))
    run = OnlineFacilityLocation(best / 2 / m, "kmedian", random_state=0).update(points)
    assert cost(points, run.points) <= run.service_cost <= 6.164 * best
    assert 4 < len(run) <= 7 * m * 2
    assert run.weights.sum() == len(points)
    assert not cdist(run.points, points).min(axis=1).any()


def test_seeding_draws_by_weight_and_then_by_weighted_distance():
    points, weights = np.array([0.0, 1, 4]), np.array([1.0, 2, 3])
    draws = [
        tuple(solve(points[:, None], 2, weights, "kmedian", refine=False, random_state=seed).centers[:, 0])
        for seed in range(1500)
    ]
    for first, second in itertools.permutations(range(3), 2):
        odds = weights * abs(points - points[first])
        chance = weights[first] / weights.sum() * odds[second] / odds.sum()
        found = draws.count((points[first], points[second])) / len(draws)
        assert found == pytest.approx(chance, abs=4 * (chance / len(draws)) ** 0.5)


def three_groups(boolean):
    rng = np.random.default_rng(1)
    labels = rng.integers(3, size=600)
    if boolean:
        return (np.arange(60) % 3 == labels[:, None]) ^ (rng.random((600, 60)) < 0.03), labels
    return 1 + 5 * np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1]])[labels] + 0.1 * rng.random((600, 3)), labels


@pytest.mark.parametrize("metric", f"{TRUE_METRICS} {TRUE_BOOLEAN_METRICS} {DISSIMILARITIES}".split())
def test_every_metric_finds_three_groups(metric):
    points, labels = three_groups(metric in f"{TRUE_BOOLEAN_METRICS} dice yule".split())
    coreset = PLSPlus(3, "kmedian", gamma=3, n_expected=len(points), metric=metric, random_state=0)
    params = coreset.update(points).metric_params
    centers = solve(
        coreset.points, 3, coreset.weights, "kmedian", metric=metric, metric_params=params, random_state=0
    ).centers
    assert 1 < coreset.n_phases < 35  # Doubling up from a bound at rounding level would take 50.
    assert len(coreset) <= 2 * coreset.m
    assert coreset.weights.sum() == len(points)
    assert adjusted_rand_score(labels, cdist(points, centers, metric, **params).argmin(axis=1)) == 1
    if metric in DISSIMILARITIES.split():
        with pytest.raises(ValueError, match="triangle inequality"):
            coreset.cost_bounds(centers)
    else:
        low, high = coreset.cost_bounds(centers)
        assert low <= cost(points, centers, metric, **params) <= high


@pytest.mark.parametrize(
    ("metric", "same"),
    [
        ("euclidean", {"metric": "minkowski", "metric_params": {"p": 2}}),
        ("cityblock", {"metric": lambda a, b: np.abs(a - b).sum()}),
        ("mahalanobis", {"metric": "mah"}),
        ("seuclidean", {"metric": "SE"}),
    ],
)
def test_one_metric_under_two_names_gives_one_result(metric, same):
    points = datasets.gaussian_blobs(500).points
    first, second = (
        PLSPlus(3, "kmedian", gamma=3, n_expected=500, random_state=0, **options).update(points)
        for options in ({"metric": metric}, same)
    )
    np.testing.assert_array_equal(first.points, second.points)
    np.testing.assert_allclose(first.phase_costs, second.phase_costs)


@pytest.mark.parametrize("metric", ["mahalanobis", "seuclidean"])
def test_scaled_metrics_ignore_the_unit_of_each_axis(metric):
    points = datasets.gaussian_blobs(300).points
    plain, scaled = (solve(points * unit, 4, metric=metric, random_state=0) for unit in (1, [1e-9, 1e9]))
    np.testing.assert_array_equal(plain.labels, scaled.labels)


def test_seeding_never_repeats_a_point_that_is_far_from_itself():
    points = np.eye(5)
    centers = solve(points, 5, objective="kmedian", refine=False, metric="russellrao", random_state=0).centers
    assert len(np.unique(centers, axis=0)) == 5


def test_the_point_at_which_a_metric_fails_is_named():
    with pytest.raises(ValueError, match=r"undefined at \[0\. 0\.\]"):
        PLSPlus(2, metric="cosine").update([[0, 0], [1, 2], [3, 1]][::-1])


@pytest.mark.parametrize("seed", range(3))
def test_random_projection_finds_the_groups_and_averages_the_whole_curves(seed):
    curves, grid, labels = datasets.six_groups(1500, 1024, seed)
    # The three trends win by a wide margin. The six groups may win by 1%, which a projection can undo.
    bound = bounds.RandomProjection(datasets.six_group_law(grid).centered_sq_norm_bound, 3, eps=0.5)
    n_basis = bound.dimension(len(curves), 0.05)
    model = CurveClustering(3, basis="random", n_basis=n_basis, random_state=seed).fit(curves, grid=grid)
    assert (model.basis_, model.n_basis_) == ("random", n_basis)
    assert adjusted_rand_score(labels // 2, model.labels_) == 1
    means = [curves[model.labels_ == cluster].mean(axis=0) for cluster in range(3)]
    np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-8)


@pytest.mark.filterwarnings("ignore:Found")
def test_one_random_direction_is_too_few():
    curves, grid, labels = datasets.many_regimes(2000, 64)
    scores = [
        adjusted_rand_score(
            labels,
            CurveClustering(50, basis="random", n_basis=d, random_state=0).fit_predict(curves, grid=grid),
        )
        for d in (1, 60)
    ]
    assert scores[0] < 0.9 < scores[1]
