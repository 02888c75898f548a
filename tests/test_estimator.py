import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import constants, groups, squared_distances, trapezoid
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import funcclust as fc
from funcclust.cautions import Caution


def expected_failures(estimator):
    if getattr(estimator, "n_clusters", None) != "auto":
        return {}
    return {"check_sample_weight_equivalence_on_dense_data": "Repeats are evidence for k; a weight is not."}


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    [
        fc.CurveClustering(3),
        fc.CurveClustering(),
        fc.BasisProjection(),
        fc.ShapeClustering(),
        fc.CurveMixture(),
        fc.CurveMixture(3),
        fc.CurveHierarchy(),
        fc.CurveClustering(3, compare="elastic"),
        fc.CurveClustering(3, compare="shift"),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_pipelines_and_searches():
    curves, labels = groups([60, 50, 40])
    last = make_pipeline(FunctionTransformer(np.negative), fc.CurveClustering(3))
    first = make_pipeline(fc.BasisProjection("cosine", 12), KMeans(3, n_init=5))
    for pipeline in (last, first):
        assert adjusted_rand_score(labels, pipeline.fit(curves).predict(curves)) == 1
    assert (
        GridSearchCV(fc.CurveClustering(), {"n_clusters": [1, 3]}, cv=2)
        .fit(curves)
        .best_params_["n_clusters"]
        == 3
    )


@pytest.mark.parametrize("objective", ["kmeans", "kmedian", "kmedoids"])
@pytest.mark.parametrize("n_basis", ["auto", 3])
@pytest.mark.parametrize("n_curves", [200, 12_000])
def test_labels_and_inertia_are_exact_on_whole_curves(objective, n_basis, n_curves):
    rng = np.random.default_rng(1)
    grid = np.sort(rng.uniform(0, 5, 90))
    curves = rng.normal(size=(n_curves, 90)).cumsum(axis=1) + 3 * rng.normal(size=(n_curves, 90))
    weights = rng.exponential(size=n_curves) * (rng.random(n_curves) > 0.1)
    model = fc.CurveClustering(9, objective, n_basis=n_basis, random_state=0)
    model.fit(curves, sample_weight=weights, grid=grid)
    squares = squared_distances(curves, model.cluster_centers_, grid)
    losses = squares.min(axis=1) ** (1 if objective == "kmeans" else 0.5)
    assert np.array_equal(model.labels_, squares.argmin(axis=1))
    assert np.array_equal(model.labels_, model.predict(curves))
    assert model.inertia_ == pytest.approx(weights @ losses) == -model.score(curves, sample_weight=weights)
    assert model.transform(curves) == pytest.approx(np.sqrt(squares))
    assert np.all(np.diff(np.bincount(model.labels_, weights)) <= 0)
    if objective == "kmedoids":
        assert np.all(squares.min(axis=0) == 0)


def test_centres_are_the_means_of_their_members():
    curves = np.random.default_rng(0).normal(size=(500, 200))
    model = fc.CurveClustering(4, random_state=0).fit(curves)
    means = [curves[model.labels_ == label].mean(axis=0) for label in range(4)]
    assert model.cluster_centers_ == pytest.approx(np.array(means))


@pytest.mark.parametrize("n_curves", [90, 6000])
@pytest.mark.parametrize(
    "option", [{"derivative": 1}, {"derivative": 2}, {"normalize": "center"}, {"normalize": "zscore"}]
)
def test_shapes_are_compared_and_centres_stay_in_the_users_units(option, n_curves):
    rng, t = np.random.default_rng(0), np.linspace(0, 1, 50) ** 1.5
    shapes = rng.integers(3, size=n_curves)
    curves = np.sin(np.pi * (1 + shapes)[:, None] * t) + rng.uniform(0, 100, (n_curves, 1))
    curves *= rng.uniform(1, 50, (n_curves, 1)) if option.get("normalize") == "zscore" else 1
    model = fc.CurveClustering(3, random_state=0, **option).fit(curves, grid=t)
    assert adjusted_rand_score(shapes, model.labels_) == 1
    assert model.cluster_centers_[0] == pytest.approx(curves[model.labels_ == 0].mean(axis=0))
    assert np.array_equal(model.predict(curves + 1000), model.labels_)


def test_labelled_objects_bring_their_grid_names_and_units():
    curves, labels = groups([12, 8, 4])
    dates = pd.date_range("2020-01-01", periods=40)
    names = [f"run{i}" for i in range(24)]
    cube = xr.DataArray(
        curves.reshape(4, 6, 40), {"time": dates}, ("lat", "lon", "time"), "T", {"units": "K"}
    )
    frame = pd.DataFrame(curves, names, dates)
    for given in (cube, cube.transpose("lat", "time", "lon"), cube.to_dataset(), frame, frame.T):
        model = fc.CurveClustering(3).fit(given)
        assert np.array_equal(model.labels_, labels)
        assert np.array_equal(model.to_xarray()["time"], dates)
    assert model.assign(frame)["curve"].values.tolist() == names
    table = fc.CurveClustering(3).fit(cube).to_xarray()
    assert table["T"].attrs["units"] == "K"
    assert table["size"].values.tolist() == [12, 8, 4]


def test_variables_are_matched_by_name_and_units_are_checked():
    curves, labels = groups([30, 20])
    data = xr.Dataset({"P": (("run", "time"), curves, {"units": "Pa"}), "T": (("run", "time"), -3 * curves)})
    model = fc.CurveClustering(2).fit(data)
    assert model.cluster_centers_.shape == (2, 40, 2)
    assert np.array_equal(model.predict(data[["T", "P"]].assign(extra=data["T"])), labels)
    with pytest.raises(ValueError, match="needed"):
        model.predict(data[["T"]])
    with pytest.raises(ValueError, match="P is in bar, but was fitted in Pa"):
        model.predict(data.assign(P=data["P"].assign_attrs(units="bar")))


def test_automatic_scales_give_each_variable_unit_spread():
    rng = np.random.default_rng(0)
    curves = rng.normal(size=(200, 30, 3)) * [1e-6, 1, 1e6] + 7
    spreads = np.sqrt(trapezoid(np.linspace(0, 1, 30)) @ curves.var(axis=0))
    assert list(fc.CurveClustering(2).fit(curves).scales_.values()) == pytest.approx(1 / spreads)


def test_one_wild_run_does_not_silence_its_variable():
    curves, labels = groups([40, 30])
    both = np.stack([curves, np.random.default_rng(0).normal(size=(70, 1)) + 0 * curves], axis=2)
    both[0, :, 0] *= 1e9
    model = fc.CurveClustering(2, trim=True).fit(both)
    assert adjusted_rand_score(labels[1:], model.labels_[1:]) == 1


def test_a_variable_that_moves_only_in_a_rare_regime_counts():
    curves = np.random.default_rng(0).normal(size=(40_000, 10, 2)) * [1, 0]
    curves[[7, 8, 9, 10], :, 1] = 1e-3
    assert np.flatnonzero(fc.CurveClustering(2, random_state=0).fit_predict(curves)).tolist() == [7, 8, 9, 10]


def test_given_scales_multiply_the_values():
    curves = np.stack([constants([0, 0, 1, 1]), constants([0, 50, 0, 50])], axis=2)
    assert adjusted_rand_score([0, 1, 0, 1], fc.CurveClustering(2, scale=None).fit_predict(curves)) == 1
    model = fc.CurveClustering(2, scale={1: 0.01}).fit(curves)
    assert adjusted_rand_score([0, 0, 1, 1], model.labels_) == 1
    assert model.inertia_ == pytest.approx(4 * 0.25**2)


def test_given_centres_keep_their_order():
    model = fc.CurveClustering.from_centers(constants([9, 0]))
    assert model.predict(constants([1, 8, 0])).tolist() == [1, 0, 1]
    assert model.assign(constants([1]))["distance"].item() == pytest.approx(1)
    assert model.to_xarray()["y"].values[:, 0].tolist() == [9, 0]


def test_several_diverging_runs_do_not_silence_their_variable():
    curves, labels = groups([60, 40])
    both = np.stack([curves, np.random.default_rng(0).normal(size=(100, 1)) + 0 * curves], axis=2)
    both[:3, 20:, 0] = np.c_[[1e12, -1e12, 1e9]]
    assert adjusted_rand_score(labels[3:], fc.CurveClustering(2, trim=True).fit_predict(both)[3:]) == 1


def test_fill_values_are_gaps():
    curves = np.ma.masked_equal(
        constants([0, 0, 5, 5]) - 999 * np.eye(4, 11, dtype=int) * [[1], [0], [0], [0]], -999
    )
    for given in (curves, da.from_array(curves, 2)):
        assert fc.CurveClustering(2).fit(given).cluster_centers_[:, 0].tolist() == [0, 5]


def test_stacked_objects_and_lists_of_series(tmp_path):
    curves, labels = groups([12, 8, 4])
    stacked = xr.DataArray(curves.reshape(4, 6, 40), dims=("a", "b", "time")).stack(run=("a", "b"))
    fc.CurveClustering(3).fit(stacked).save(tmp_path / "model.nc")
    assert "/" in fc.load(tmp_path / "model.nc").to_xarray()["representative"].values[0]
    model = fc.CurveClustering(3).fit([pd.Series(curve, np.arange(40) ** 2) for curve in curves])
    assert (model.grid_[-1], model.labels_.tolist()) == (39**2, labels.tolist())


def test_what_is_not_used_is_named():
    data = xr.Dataset({"a": (("run", "time"), np.eye(3)), "b": (("run", "time", "z"), np.ones((3, 3, 2)))})
    with pytest.warns(Caution, match=r"Left out \['a'\]"):
        fc.CurveClustering(1).fit(data)
    model = fc.CurveClustering(1).partial_fit(constants([1]), grid=np.linspace(0, 2, 11))
    with pytest.warns(Caution, match="spans 0.0 to 10.0"):
        model.partial_fit(constants([1]), grid=np.linspace(0, 10, 11))


def test_slopes_are_taken_over_the_observed_points():
    t = np.linspace(0, 1, 21) ** 2
    curves = np.c_[[1, 1, 3, 3]] * t**2 + np.c_[[0, 50, 0, 50]]
    curves[1:3, 1::2] = np.nan
    model = fc.CurveClustering(2, derivative=1).fit(curves, grid=t)
    assert model.labels_.tolist() == [0, 0, 1, 1]
    assert model.inertia_ == pytest.approx(0, abs=1e-18)


@pytest.mark.parametrize("split", [lambda A: A, lambda A: A.chunk(run=50), lambda A: [A[:50], A[50:]]])
def test_inputs_are_joined_by_id_however_the_curves_came(split):
    curves, labels = groups([70, 50, 30])
    ids = np.random.default_rng(0).permutation(150)
    model = fc.CurveClustering(3).fit(split(xr.DataArray(curves, {"run": ids}, ("run", "time"))))
    assert model.explain(pd.DataFrame({"run": ids, "x": labels}).sort_values("run")).balanced_accuracy == 1


def test_the_paths_that_the_manual_has_shown_import():
    from funcclust.coreset.facilities import OnlineFacilityLocation

    from funcclust.sizing import plan_from_pilot
    from funcclust.solvers import solve

    assert (OnlineFacilityLocation, plan_from_pilot) == (fc.OnlineFacilityLocation, fc.plan_from_pilot)
    assert solve is fc.solvers.solve
