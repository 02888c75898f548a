"""A model of wide curves packs those that it keeps, and loses nothing that users rely on."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

import funcclust as fc
from funcclust.curves.gaps import interpolated
from funcclust.curves.packed import PackedRows


def plant(n_runs, seed):
    """Forty sensors of a plant that settles, rings or runs away. Some runs are stopped early."""
    rng, t = np.random.default_rng(seed), np.linspace(0, 1, 400)[:, None]
    kinds, sizes = rng.integers(3, size=n_runs), rng.uniform(0.8, 1.2, (n_runs, 1, 1))
    rates = np.linspace(2, 6, 40) * rng.uniform(0.9, 1.1, (n_runs, 1, 1))
    shapes = 1 - np.exp(-rates * t), np.sin(4 * rates * t), np.exp(rates * t / 2)
    curves = sizes * np.choose(kinds[:, None, None], shapes) + rng.normal(0, 0.002, (n_runs, 400, 40))
    curves[::10, 360:] = np.nan
    return curves, kinds


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    (curves, kinds), path = plant(280, 0), tmp_path_factory.mktemp("wide") / "model.nc"
    model = fc.CurveClustering(random_state=0).fit(curves)
    model.save(path)
    return curves, kinds, model, path


def test_packed_curves_keep_their_gaps_counts_and_levels_and_are_close_otherwise():
    rng, t = np.random.default_rng(0), np.linspace(0, 1, 300)
    rows = [
        1e9 + np.sin(9 * t),
        1e-30 * t**2,
        rng.poisson(3, 300),
        0 * t - 7.3,
        np.nan * t,
        rng.normal(size=300),
    ]
    curves = np.array([rows, np.where((t > 0.7) | (abs(t - 0.3) < 0.05), np.nan, rows)])

    found = PackedRows.of(curves.reshape(2, -1), (6, 300))[:].reshape(curves.shape)

    assert_array_equal(np.isnan(found), np.isnan(curves))
    assert_array_equal(found[:, 2:5], curves[:, 2:5])
    errors = np.nanmax(abs(found - curves)[:, [0, 1, 5]], axis=(0, 2)) / np.ptp(curves[0, [0, 1, 5]], axis=1)
    assert (errors < [2e-5, 2e-5, 2e-3]).all()


def test_a_wide_model_is_small_and_gives_the_same_answers_when_loaded(wide):
    curves, kinds, model, path = wide
    loaded, fresh = fc.load(path), plant(40, 1)[0]
    fresh[3, 200, 5] = 50

    assert adjusted_rand_score(kinds, model.labels_) == 1
    assert path.stat().st_size < curves.nbytes / 4
    assert_array_equal(loaded.cluster_centers_, model.cluster_centers_)
    for name in ("cluster", "distance", "status", "candidates"):
        assert_array_equal(loaded.assign(fresh)[name], model.assign(fresh)[name])
    assert np.flatnonzero(loaded.assign(fresh)["outlier"].values).tolist() == [3]
    assert_allclose(loaded.to_xarray()["y7_band"], model.to_xarray()["y7_band"], atol=1e-3)


def test_a_packed_model_knows_its_own_curves_again(wide):
    curves, _, model, path = wide
    for each in (model, fc.load(path)):
        with pytest.raises(ValueError, match="was fitted on"):
            each.expected_distortion(curves[1:40])
    assert fc.load(path).expected_distortion(plant(40, 2)[0]).W_inf.high > 0


@pytest.mark.parametrize("k", ["auto", 3])
def test_packed_models_merge(wide, tmp_path, k):
    (curves, kinds, _, path), (more, more_kinds) = wide, plant(280, 3)
    fc.CurveClustering(k, random_state=0).fit(more).save(tmp_path / "more.nc")

    merged = fc.load(tmp_path / "more.nc").merge(fc.load(path))

    assert merged.n_curves_ == 560
    assert adjusted_rand_score([*kinds, *more_kinds], merged.predict(np.vstack([curves, more]))) == 1


@pytest.mark.parametrize("hold_ends", [True, False])
def test_gaps_are_filled_as_by_numpy(hold_ends):
    rng = np.random.default_rng(0)
    x, rows = np.sort(rng.random(12)), np.where(rng.random((50, 12)) < 0.5, np.nan, rng.random((50, 12)))
    end = None if hold_ends else np.nan
    wanted = [np.interp(x, x[row == row], row[row == row], end, end) for row in rows]

    assert_allclose(interpolated(rows, x, hold_ends), wanted)
    assert_allclose(interpolated(rows[:, ::-1], x[::-1], hold_ends), np.fliplr(wanted))
