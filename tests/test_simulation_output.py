"""Runs with their own times, gaps and units, from the reader to the labels."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import constants, groups
from sklearn.metrics import adjusted_rand_score

import funcclust as fc
from funcclust.cautions import Caution


def constant_run(level, n_points=21, end=100):
    return np.linspace(0, end, n_points), np.full(n_points, float(level))


def test_runs_of_different_resolution_pair_by_level():
    runs = fc.from_runs([constant_run(c, n) for c, n in zip([0, 0, 10, 10], [3, 6, 11, 50], strict=True)])
    assert fc.CurveClustering(2).fit_predict(runs).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("objective", ["kmeans", "kmedian", "kmedoids"])
def test_a_short_run_joins_its_regime_and_shortens_no_centre(objective):
    runs = fc.from_runs([*(constant_run(c) for c in [0, 5, 10] * 10), constant_run(5, 5, end=20)])
    model = fc.CurveClustering(3, objective).fit(runs)
    assert model.grid_[[0, -1]].tolist() == [0, 100]
    assert model.cluster_centers_ == pytest.approx(constants([5, 0, 10], len(model.grid_)))
    short = model.assign(runs).isel(curve=-1)
    assert (short["cluster"], short["status"], short["candidates"]) == (0, "partial", "")


@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_run_that_stops_before_two_regimes_part_has_both_as_candidates(noise):
    t = np.linspace(0, 100, 201)
    curves = np.array([np.maximum(t - 50, 0), -np.maximum(t - 50, 0), 20 + 0 * t]).repeat(
        [12, 11, 10], axis=0
    )
    curves += np.random.default_rng(0).normal(0, noise, curves.shape)
    curves[0, t > 30] = curves[1, t > 70] = np.nan
    model = fc.CurveClustering(3).fit(curves, grid=t)
    table = model.assign(curves)
    assert table["candidates"].values[:3].tolist() == ["0 1", "", ""]
    assert np.array_equal(table["cluster"], model.labels_)


@pytest.mark.parametrize("n_each", [15, 1500])
@pytest.mark.parametrize("k", [3, "auto"])
def test_a_regime_whose_runs_all_stop_early_is_found(n_each, k):
    curves, labels = groups([2 * n_each, 2 * n_each, n_each], n_points=60, gap=25, seed=4)
    curves[labels == 2] += 10  # Apart from the start, so that the shortest window decides.
    stops = np.where(labels == 2, np.random.default_rng(0).integers(20, 40, len(labels)), 60)
    curves[np.arange(60) >= stops[:, None]] = np.nan
    model = fc.CurveClustering(k, random_state=0).fit(curves)
    assert adjusted_rand_score(labels, model.labels_) == 1
    assert model.cluster_centers_[2, :20] == pytest.approx(curves[labels == 2, :20].mean(axis=0))
    assert np.isnan(model.cluster_centers_[2, 40:]).all()


def test_late_starts_and_gaps_use_only_what_was_observed():
    curves, labels = groups([60, 50, 40], gap=20)
    rng = np.random.default_rng(0)
    curves[rng.random(curves.shape) < 0.2] = np.nan
    curves[::5, :10] = np.nan
    model = fc.CurveClustering(3).fit(curves)
    assert np.array_equal(model.labels_, labels)
    assert model.cluster_centers_[1] == pytest.approx(np.nanmean(curves[labels == 1], axis=0))
    assert model.inertia_ == pytest.approx(np.square(model.assign(curves)["distance"]).sum().item())


def test_a_few_longer_curves_make_no_other_partial():
    curves = constants([0, 10] * 20, 30)
    curves[2:, 20:] = np.nan
    model = fc.CurveClustering(2).fit(curves)
    assert set(model.assign(curves)["status"].values) == {"complete"}
    assert "Left out 10 of 30 points" in model.notes_[0]


@pytest.mark.parametrize(("asked", "found"), [(4, 4), (1, 2), ("auto", 4)])
def test_windows_that_do_not_overlap_are_clustered_apart(asked, found):
    curves = constants([0, 10] * 20, 30) + np.random.default_rng(0).normal(0, 0.1, (40, 30))
    curves[:20, 15:] = curves[20:, :15] = np.nan
    with pytest.warns(Caution, match="2 windows that do not overlap"):
        model = fc.CurveClustering(asked).fit(curves)
    assert model.n_clusters_ == found
    assert not set(model.labels_[:20]) & set(model.labels_[20:])


def test_a_falling_grid_gives_the_same_clusters():
    curves, _ = groups([30, 20, 10])
    grid = np.geomspace(1, 50, 40)
    rising = fc.CurveClustering(3).fit(curves, grid=grid)
    falling = fc.CurveClustering(3).fit(curves[:, ::-1], grid=grid[::-1])
    assert falling.inertia_ == pytest.approx(rising.inertia_)
    assert np.array_equal(rising.predict(curves[:, ::-1], grid=grid[::-1]), falling.labels_)


def test_every_spelling_of_dates_gives_the_same_result(tmp_path):
    curves, labels = groups([30, 20, 10])
    days = np.datetime64("2001-03-01") + np.arange(40) * 3
    calendar = xr.date_range("2001-03-01", periods=40, freq="3D", calendar="noleap", use_cftime=True).values
    costs = []
    for grid in (days.astype("M8[s]"), days.astype("M8[ns]"), days.astype(str), days.tolist(), calendar):
        fc.CurveClustering(3).fit(curves, grid=grid).save(tmp_path / "model.nc")
        model = fc.load(tmp_path / "model.nc")
        assert np.array_equal(model.predict(curves, grid=grid), labels)
        assert str(model.to_xarray()["time"].values[1]).startswith("2001-03-04")
        costs.append(model.inertia_)
    assert costs == pytest.approx([costs[0]] * 5)


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e200])
@pytest.mark.parametrize("options", [{}, {"derivative": 0, "objective": "kmedoids"}])
def test_a_run_without_usable_values_is_named_and_set_aside(bad, options):
    frame = pd.DataFrame(constants([0, 0, 10, 10, np.nan if np.isnan(bad) else 3]), list("abcde"))
    frame.iloc[4, 5] = bad
    with pytest.warns(Caution, match="Set aside 1 of 5 curves.*: e"):
        model = fc.CurveClustering(2, **options).fit(frame)
    assert model.labels_.tolist() == model.predict(frame).tolist() == [0, 0, 1, 1, -1]
    assert model.cluster_centers_[:, 0].tolist() == [0, 10]
    assert model.assign(frame)["reason"].values[4]


def test_levels_are_not_normalised_away():
    t = np.linspace(0, 10, 50)
    assert fc.CurveClustering(2).fit_predict(np.sin(t) + np.c_[[600, 1200] * 3]).tolist() == [0, 1] * 3


def test_converting_one_variable_changes_only_its_centres():
    rng = np.random.default_rng(0)
    pascals = rng.normal(size=(200, 20, 2)).cumsum(axis=1) * [1e4, 1] + [1e6, 300]
    first, second = (
        fc.CurveClustering(4, random_state=0).fit(pascals * unit) for unit in ([1, 1], [1e-5, 1])
    )
    assert np.array_equal(first.labels_, second.labels_)
    assert second.cluster_centers_ == pytest.approx(first.cluster_centers_ * [1e-5, 1])


@pytest.mark.parametrize("normalize", [None, "zscore"])
@pytest.mark.parametrize("through", ["array", "single", "reader", "stream"])
def test_constant_and_flickering_variables_get_no_weight(normalize, through):
    curves, labels = groups([30, 20])
    rng = np.random.default_rng(0)
    data = np.stack(
        [curves, 0 * curves + 7, 0 * curves, rng.choice([101325.0, 101325.1], curves.shape)], axis=2
    )
    if through == "reader":
        data = fc.from_runs(
            [(np.r_[0, np.sort(rng.random(38)) * 0.02 + np.linspace(0.02, 0.96, 38), 1], y) for y in data]
        )
    data = data.astype(np.float32) if through == "single" else data
    model = fc.CurveClustering(2, normalize=normalize).fit(iter([data]) if through == "stream" else data)
    assert [scale > 0 for scale in model.scales_.values()] == [True, False, False, False]
    assert np.array_equal(model.predict(data), labels)


@pytest.mark.parametrize("seed", range(5))
def test_the_campaign(tmp_path, seed):
    fc.datasets.write_campaign(tmp_path, 500, seed)
    curves = fc.read(tmp_path / "runs")
    truth = pd.read_csv(tmp_path / "truth.csv", index_col="run")
    for k in (4, "auto"):
        model = fc.CurveClustering(k, trim=True, random_state=seed).fit(curves)
        runs = model.assign(curves).to_pandas().join(truth)
        sound, crashed = runs[~runs.crashed & runs.fault.isna()], runs[runs.crashed]
        assert model.n_clusters_ == 4
        assert adjusted_rand_score(sound.regime, sound.cluster) >= 0.98
        assert set(crashed.status) == {"partial"}
        cluster_of = sound.groupby("regime").cluster.median().astype(int)
        offered = [run.candidates.split() or [str(run.cluster)] for run in crashed.itertuples()]
        assert (
            np.mean([str(cluster_of[r]) in some for r, some in zip(crashed.regime, offered, strict=True)])
            >= 0.95
        )
        assert set(crashed[crashed.regime < 2].candidates) == {""}
    fitting = {"oscillation": "residual: T_K", "spike": "extreme: T_K", "units": "distance: P_Pa"}
    assert all(fitting[run.fault] in run.outlier for run in runs.dropna(subset="fault").itertuples())
    assert (runs.outlier != "").mean() <= 0.03
    explanation = model.explain(tmp_path / "inputs.csv")
    found = [
        (condition.input, limit)
        for rule in explanation.rules
        for condition in rule.conditions
        for limit in (condition.low, condition.high)
        if limit is not None
    ]
    for name, planted in [("break_size", 0.15), ("delay", 35), ("break_size", 0.34), ("delay", 44)]:
        assert any(name == other and abs(limit / planted - 1) <= 0.1 for other, limit in found)
    assert max(explanation.importance["pump"], explanation.importance["unused"]) < 0.03
