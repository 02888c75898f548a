import numpy as np
import pytest
from helpers import constants, groups
from sklearn.metrics import adjusted_rand_score

import funcclust as fc
from benchmarks.regimes import counts_round_groups


@pytest.mark.parametrize("seed", range(15))
def test_k_is_right_from_one_round_group_to_fifteen(seed):
    assert counts_round_groups(seed)


@pytest.mark.parametrize("seed", range(10))
def test_three_groups(seed):
    curves, _ = groups([70, 50, 30], seed=seed)
    model = fc.CurveClustering(max_clusters=8, random_state=seed).fit(curves)
    costs = [fc.CurveClustering(k, random_state=seed).fit(curves).inertia_ for k in range(1, 9)]
    assert model.n_clusters_ == 3
    assert np.all(np.diff(model.choice_.cost) <= 0)
    assert np.all(np.diff(costs) <= 0)
    means = [np.array([curves[cut == j].mean(axis=0) for j in cut]) for cut in map(model.cut, range(1, 11))]
    scatters = np.array([np.trapezoid(np.square(curves - each)).sum() for each in means])
    assert model.choice_.cost == pytest.approx(scatters / scatters[0])
    assert model.choice_.cost[2] == pytest.approx(costs[2] / costs[0])


@pytest.mark.parametrize("n_curves", [500, 20_000])
def test_six_groups_offer_three_and_show_how_they_split(n_curves):
    curves, grid, _ = fc.datasets.six_groups(n_curves)
    choice = fc.CurveClustering(random_state=0).fit(curves, grid=grid).choice_
    assert (choice.n_clusters, choice.alternatives[0]) == (6, 3)
    assert choice.stability[2] > 0.95
    assert np.bincount(choice.parents[3, :4], choice.shares[3, :4]) == pytest.approx(choice.shares[2, :3])


@pytest.mark.parametrize("n_curves", [30, 300, 6000])
@pytest.mark.parametrize("law", ["normal", "uniform", "lognormal"])
@pytest.mark.parametrize("n_modes", [1, 3, 60])
def test_one_blob_has_no_clear_clusters(n_curves, law, n_modes):
    terms = getattr(np.random.default_rng(n_modes), law)(size=(n_curves, n_modes))
    model = fc.CurveClustering(random_state=0).fit(
        terms @ np.cos(np.outer(np.arange(n_modes), np.linspace(0, np.pi, 64)))
    )
    assert model.n_clusters_ == 1
    assert "No clear clusters" in model.notes_[0]


def test_the_sweep_goes_on_while_clusters_keep_parting():
    curves, _ = groups([30] * 33, seed=2)
    assert fc.CurveClustering(random_state=0).fit(curves).n_clusters_ == 33


def test_fifty_regimes_are_counted_although_a_few_touch():
    choice = fc.CurveClustering(random_state=0).fit(fc.datasets.many_regimes(20_000, 64)[0]).choice_
    assert 47 <= choice.n_clusters <= 51
    assert "is not stable" in str(choice)
    assert "clearly" not in str(choice)


def test_a_small_distant_group_is_a_regime_and_unrelated_runs_are_outliers():
    curves, labels = groups([2000, 1500, 5], gap=14, seed=1)
    wild = 60 * np.random.default_rng(0).normal(size=(4, 1)) + 30 * np.sin(
        np.outer([9, 14, 19, 24], np.linspace(0, 3, 40))
    )
    model = fc.CurveClustering(random_state=0).fit(np.vstack([curves, wild]))
    assert adjusted_rand_score(labels, model.labels_[:-4]) == 1
    assert model.clustering_.trimmed.tolist() == [3505, 3506, 3507, 3508]
    assert model.cluster_centers_[2] == pytest.approx(curves[labels == 2].mean(axis=0))
    assert all(model.assign(wild)["outlier"].values)
    assert np.all(model.labels_[-4:] >= 0)


def test_without_trimming_a_wild_curve_takes_a_cluster():
    curves = constants([*np.linspace(0, 1, 20), *np.linspace(10, 11, 20), 1e6])
    assert np.bincount(fc.CurveClustering(2).fit_predict(curves)).tolist() == [40, 1]
    assert np.bincount(fc.CurveClustering(2, trim=True).fit_predict(curves)).tolist() == [20, 21]


@pytest.mark.parametrize(
    ("levels", "k"), [([4], 1), ([4, 4, 4], 1), ([0, 0, 10, 10], 2), ([0, 1, 2, 3, 4, 5], 1)]
)
def test_tiny_sets(levels, k):
    assert fc.CurveClustering().fit(constants(levels)).n_clusters_ == k


@pytest.mark.parametrize(("n_curves", "n_wild"), [(12, 2), (39, 2), (100, 8), (2000, 30), (20_000, 40)])
def test_runs_that_diverge_by_any_amount_leave_the_regimes(n_curves, n_wild):
    curves, labels = groups([n_curves // 2, n_curves // 3, n_curves // 6], gap=20)
    curves[:n_wild, 20:] *= 10 ** np.random.default_rng(0).uniform(2, 12, (n_wild, 1))
    model = fc.CurveClustering(random_state=0).fit(curves)
    assert adjusted_rand_score(labels[n_wild:], model.labels_[n_wild:]) == 1
    assert model.clustering_.trimmed.tolist() == list(range(n_wild))


def test_a_diffuse_distant_group_and_a_heavy_curve_are_not_trimmed():
    curves, _ = groups([300, 200], gap=20)
    diffuse = 1000 + 20 * np.random.default_rng(0).normal(size=(20, 40))
    assert np.bincount(
        fc.CurveClustering(random_state=0).fit_predict(np.vstack([curves, diffuse]))
    ).tolist() == [300, 200, 20]
    heavy = fc.CurveClustering(2, trim=True).fit(
        np.vstack([curves, diffuse[:1]]), sample_weight=[1] * 500 + [5000]
    )
    assert heavy.to_xarray()["weight"].values.tolist() == [5000, 500]


@pytest.mark.parametrize("n_curves", [300, 2000])
@pytest.mark.parametrize("seed", range(4))
def test_the_times_at_which_runs_stop_make_no_cluster(n_curves, seed):
    rng, t = np.random.default_rng(seed), np.linspace(0, 1, 40)
    labels = rng.integers(3, size=n_curves)
    curves = np.array([np.sin(3 * t), 2 + t, -2 - 3 * t])[labels] + rng.normal(0, 0.03, (n_curves, 40))
    curves[np.arange(40) >= np.where(labels == 2, rng.integers(5, 30, n_curves), 40)[:, None]] = np.nan
    assert fc.CurveClustering(random_state=0).fit(curves).n_clusters_ == 3


def test_seventy_clusters():
    assert fc.CurveClustering(random_state=0).fit(groups([30] * 70, seed=3)[0]).n_clusters_ == 70


def test_round_clusters_in_eight_dimensions_do_not_collapse_where_two_are_close():
    rng, waves = np.random.default_rng(1), np.cos(np.pi * np.outer(range(8), np.linspace(0, 1, 40)))
    centers, labels = rng.normal(size=(14, 8)), rng.integers(14, size=600)
    found = fc.CurveClustering().fit_predict((centers[labels] + 0.3 * rng.normal(size=(600, 8))) @ waves)
    assert adjusted_rand_score(labels, found) > 0.95
