"""The cost against independent solvers."""

import kmedoids
import numpy as np
import pytest
from helpers import groups, lloyd_cost, squared_distances, trapezoid
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, pairwise_distances

import funcclust as fc
from funcclust.core.compiled.threads import Threads
from funcclust.curves.accepted import as_source
from funcclust.curves.prepared import SourceCurves
from funcclust.fit.steps.pilot import explore
from funcclust.model.options import FitOptions

WORKLOADS = {"six_groups": 6, "many_regimes": 50, "rare_regimes": 20}


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize(("name", "k"), WORKLOADS.items())
def test_cost_is_that_of_lloyd_from_the_true_groups(name, k, ordered):
    curves, grid, labels = getattr(fc.datasets, name)(40_000, 96, seed=3)
    order = np.argsort(labels) if ordered else slice(None)
    best = lloyd_cost(curves, labels, grid)
    for seed in range(3):
        assert fc.CurveClustering(k, random_state=seed).fit(curves[order], grid=grid).inertia_ < 1.005 * best


@pytest.mark.parametrize("name", ["BerkeleyGrowth", "ElNino", "GunPoint", "Phoneme", "Tecator", "Trace"])
@pytest.mark.parametrize("k", [2, 5, 9])
def test_cost_on_real_curves_is_that_of_many_starts(public_data, name, k):
    data = np.load(public_data / "labelled" / f"{name}.npz")
    curves, grid = data["values"].astype(float), data["grid"]
    best = KMeans(k, n_init=200, random_state=0).fit(curves * np.sqrt(trapezoid(grid))).inertia_
    for seed in range(10):
        assert fc.CurveClustering(k, random_state=seed).fit(curves, grid=grid).inertia_ < 1.005 * best


@pytest.mark.parametrize("objective", ["kmeans", "kmedian", "kmedoids"])
@pytest.mark.parametrize(
    ("basis", "n_basis"), [("fourier", 25), ("legendre", 40), ("db4", 32), ("cosine", 32), ("fpca", 4)]
)
def test_six_groups_are_found_in_every_basis(objective, basis, n_basis):
    curves, grid, labels = fc.datasets.six_groups(3000, 512)
    for terms in (n_basis, "auto"):
        model = fc.CurveClustering(6, objective, basis, terms, random_state=0).fit(curves, grid=grid)
        assert adjusted_rand_score(labels, model.labels_) == 1
        assert model.basis_ == basis


@pytest.mark.parametrize("options", [{"basis": "legendre", "n_basis": 64}, {}])
def test_no_seed_misses_the_six_groups(options):
    for seed in range(60):
        curves, grid, labels = fc.datasets.six_groups(1500, 128, seed)
        model = fc.CurveClustering(6, random_state=seed, **options).fit(curves, grid=grid)
        assert model.inertia_ < 1.001 * lloyd_cost(curves, labels, grid)


def test_too_few_terms_lose_the_amplitude():
    curves, grid, labels = fc.datasets.six_groups(2000)
    model = fc.CurveClustering(6, basis="legendre", n_basis=10, random_state=0).fit(curves, grid=grid)
    assert adjusted_rand_score(labels, model.labels_) < 0.7


@pytest.mark.parametrize("basis", ["auto", "fourier", "legendre", "db4"])
def test_the_automatic_number_of_terms_is_enough_and_ignores_noise(basis):
    curves, grid, _ = fc.datasets.six_groups(2000)
    curves += np.random.default_rng(0).normal(0, 60, curves.shape)
    model = fc.CurveClustering(6, basis=basis, random_state=0).fit(curves, grid=grid)
    truncated = fc.CurveClustering(6, basis=model.basis_, n_basis=model.n_basis_, random_state=0)
    assert truncated.fit(curves, grid=grid).inertia_ < 1.005 * model.inertia_
    assert basis != "auto" or model.n_basis_ < 48


def test_a_rare_shape_that_the_pilot_missed_is_found():
    curves, labels = groups([30_000, 30_000], n_points=120)
    rare = np.arange(5, 60_000, 6000)
    curves[rare] += 150 * np.cos(np.pi * np.arange(120))
    labels[rare] += 2
    model = fc.CurveClustering(3, random_state=0).fit(curves)
    assert np.flatnonzero(model.labels_ == 2).tolist() == rare.tolist()


@pytest.mark.parametrize("n_curves", [150, 4000])
@pytest.mark.parametrize("kind", ["regimes", "walks", "noise"])
def test_medoids_cost_what_fasterpam_finds(n_curves, kind):
    rng, grid = np.random.default_rng(0), np.linspace(0, 1, 64)
    curves = rng.normal(size=(n_curves, 64))
    curves = {"regimes": fc.datasets.rare_regimes(n_curves, 64)[0], "walks": curves.cumsum(axis=1)}.get(
        kind, curves
    )
    best = kmedoids.fasterpam(
        pairwise_distances(curves * np.sqrt(trapezoid(grid))), 12, random_state=0, n_cpu=1
    ).loss
    model = fc.CurveClustering(12, "kmedoids", random_state=0).fit(curves)
    assert np.sqrt(squared_distances(curves, model.cluster_centers_).min(axis=1)).sum() < 1.01 * best


def test_the_cost_of_many_partial_curves_is_their_stretched_distance():
    rng = np.random.default_rng(0)
    curves, grid, labels = fc.datasets.many_regimes(12_000, 60)
    whole, weights = curves.copy(), rng.random(len(curves))
    curves[np.arange(60) >= np.where(rng.random(12_000) < 0.2, rng.integers(30, 60, 12_000), 60)[:, None]] = (
        np.nan
    )
    model = fc.CurveClustering(50, random_state=0).fit(curves, sample_weight=weights, grid=grid)
    seen = ~np.isnan(curves) * trapezoid(grid)
    squares = (np.square(whole - model.cluster_centers_[model.labels_]) * seen).sum(axis=1)
    assert model.inertia_ == pytest.approx(weights @ (squares * np.ptp(grid) / seen.sum(axis=1)), rel=1e-9)
    assert adjusted_rand_score(labels, model.labels_) > 0.9


@pytest.mark.parametrize("separation", [5, 30])
def test_white_noise_costs_axes_only_while_it_may_hide_a_cluster(separation):
    rng = np.random.default_rng(0)
    labels = rng.choice(6, 12_000, p=[0.4, 0.3, 0.2, 0.06, 0.02, 0.02])
    curves = rng.normal(size=(6, 150))[labels] * separation / np.sqrt(300) + rng.normal(size=(12_000, 150))
    model, options = fc.CurveClustering(6, random_state=0).fit(curves), FitOptions(n_clusters=6)
    assert model.inertia_ < 1.001 * lloyd_cost(curves, labels, model.grid_)
    n_axes = len(explore(SourceCurves(as_source(curves)), options, rng, Threads(1)).embedding.axes)
    assert (n_axes <= 14) == (separation == 30)


@pytest.mark.parametrize(("share", "apart"), [(0.003, 20), (0.001, 30)])
def test_a_regime_too_rare_for_the_pilot_is_found_in_white_noise(share, apart):
    waves = np.sqrt(2 / 150) * np.cos(np.pi * np.arange(1, 5)[:, None] * np.linspace(0, 1, 150))
    for seed in range(5):
        rng = np.random.default_rng(seed)
        labels, centers = rng.choice(3, 20_000, p=[0.4, 0.3, 0.3]), rng.normal(size=(4, 150)) * 1.7
        labels[rng.choice(20_000, round(share * 20_000), replace=False)] = 3
        centers[3] = centers[0] + apart * centers[3] / np.linalg.norm(centers[3])
        curves = centers[labels] + rng.normal(size=(20_000, 150)) + 1.2 * rng.normal(size=(20_000, 4)) @ waves
        assert np.array_equal(fc.CurveClustering(4, random_state=seed).fit(curves).labels_ == 3, labels == 3)


def test_noisy_runs_that_stop_early_make_no_cluster_of_their_own():
    rng, shares = np.random.default_rng(1), 0.5 ** np.arange(8)
    labels = rng.choice(8, 30_000, p=shares / shares.sum())
    centers = 0.5 * rng.normal(size=(8, 15)) @ np.cos(np.outer(np.arange(15), np.linspace(0, np.pi, 160)))
    curves = centers[labels] + rng.normal(size=(30_000, 160))
    curves[
        np.arange(160) >= np.where(rng.random(30_000) < 0.5, rng.integers(80, 160, 30_000), 160)[:, None]
    ] = np.nan
    for seed in range(3):
        assert (
            adjusted_rand_score(labels, fc.CurveClustering(8, random_state=seed).fit(curves).labels_) > 0.999
        )


def test_hundreds_of_clusters_are_found_among_curves_that_stop_early():
    """So many clusters make the curves their own coreset, whose gaps must still be filled for the search."""
    rng, labels = np.random.default_rng(0), np.arange(2500) % 250
    curves = rng.normal(size=(250, 12))[labels] + rng.normal(0, 0.01, (2500, 12))
    curves[:250, 10:] = np.nan
    assert adjusted_rand_score(labels, fc.CurveClustering(250, random_state=0).fit_predict(curves)) > 0.99
