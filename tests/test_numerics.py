"""Small inputs with known right results."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.optimize
import xarray as xr
from helpers import constants, groups, squared_distances, trapezoid
from sklearn.metrics import adjusted_rand_score

import funcclust as fc
from funcclust.cautions import Caution

OBJECTIVES = ["kmeans", "kmedian", "kmedoids"]


def fit(curves, k, **options):
    fitting = {name: options.pop(name) for name in ("sample_weight", "grid") if name in options}
    return fc.CurveClustering(k, random_state=0, **options).fit(curves, **fitting)


def test_tiny_weights_take_no_centre():
    model = fit(constants([1, 1, 5, 5, 100, 100]), 2, sample_weight=[1e8] * 4 + [1e-8] * 2)
    assert np.sort(model.cluster_centers_[:, 0]) == pytest.approx([1, 5])


def test_weighted_centre_inertia_and_distortion():
    curves = constants([0, 2])
    model = fit(curves, 1, sample_weight=[3, 1])
    assert model.cluster_centers_ == pytest.approx(0.5)
    assert model.inertia_ == pytest.approx(3)
    assert pytest.approx(0.75) == model.distortion(curves, sample_weight=[3, 1]).W_N


@pytest.mark.parametrize("chunks", [None, [10], [1, 9], [9, 1], [1] * 10])
def test_a_weight_is_the_same_as_repeated_rows_in_any_chunks(chunks):
    model = fc.CurveClustering(1)
    if chunks is None:
        model.partial_fit(constants([0]), sample_weight=[9]).partial_fit(constants([10]))
    for block in np.split(constants([0] * 9 + [10]), np.cumsum(chunks)[:-1]) if chunks else []:
        model.partial_fit(block)
    assert model.cluster_centers_ == pytest.approx(1)
    assert model.to_xarray()["weight"].item() == 10


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("copies", [50, 5000])
def test_fewer_distinct_curves_than_clusters(objective, copies):
    with pytest.warns(Caution, match="only 2 curves are distinct"):
        model = fit(constants([0, 1] * copies), 3, objective=objective)
    assert model.cluster_centers_[:, 0].tolist() == [0, 1]
    assert model.inertia_ == 0


@pytest.mark.parametrize("objective", ["kmedian", "kmedoids"])
@pytest.mark.parametrize(
    ("levels", "median"), [([7, 7, 7], 7), ([0, 0, 0, 10, 20], 0), ([1, 2, 4, 8, 900], 4)]
)
def test_medians_of_repeated_curves(objective, levels, median):
    assert fit(constants(levels), 1, objective=objective).cluster_centers_ == pytest.approx(median, abs=1e-12)


def test_the_median_is_the_geometric_median():
    curves = np.random.default_rng(0).exponential(size=(40, 5))
    weights = trapezoid(np.linspace(0, 1, 5))
    best = scipy.optimize.minimize(
        lambda c: np.sqrt(np.square(curves - c) @ weights).sum(), np.ones(5), tol=1e-10
    )
    model = fit(curves, 1, objective="kmedian")
    assert model.cluster_centers_[0] == pytest.approx(best.x, abs=1e-4)
    assert model.inertia_ == pytest.approx(best.fun, rel=1e-9)


def test_large_single_precision_levels():
    model = fit(constants([15_500_000, 15_500_100] * 50, dtype=np.float32), 2)
    assert np.bincount(model.labels_).tolist() == [50, 50]
    assert np.ptp(model.cluster_centers_[:, 0]) == 100


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("size", [40, 1500])
def test_units_and_offset_change_no_label(objective, size):
    curves, _ = groups([size] * 3)
    expected = fit(curves, 3, objective=objective).labels_
    for changed in (curves * 1e-12, curves * 1e12, curves + 1e9, curves * 1e-100):
        assert np.array_equal(fit(changed, 3, objective=objective).labels_, expected)


@pytest.mark.parametrize("wild", [1e6, 1e12, 1e30, 1e100])
def test_one_wild_curve_takes_one_cluster_and_blurs_no_other(wild):
    curves, labels = groups([900, 800, 700])
    curves[5] *= wild
    model = fit(curves, 4)
    assert adjusted_rand_score(np.delete(labels, 5), np.delete(model.labels_, 5)) == 1
    assert model.inertia_ == pytest.approx(
        squared_distances(curves, model.cluster_centers_).min(axis=1).sum()
    )


def test_fine_structure_survives_beside_a_huge_gap():
    levels = np.repeat([0, 1, 1e9, 1e9 + 1], 30)
    curves = constants(levels) + np.random.default_rng(0).normal(0, 0.01, (120, 11))
    assert adjusted_rand_score(levels.astype(int), fit(curves, 4).labels_) == 1


def test_a_seed_fixes_the_result_across_threads_and_processes(tmp_path):
    curves = np.random.default_rng(0).normal(size=(20_000, 30)).cumsum(axis=1)
    np.save(tmp_path / "curves.npy", curves)
    script = "import numpy as n, funcclust as f; n.save('labels', f.CurveClustering(7, n_jobs=3, random_state=0).fit_predict(n.load('curves.npy')))"  # noqa: E501
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    one, two = (fit(curves, 7, n_jobs=n_jobs) for n_jobs in (1, 2))
    assert np.array_equal(one.cluster_centers_, two.cluster_centers_)
    assert np.array_equal(one.labels_, np.load(tmp_path / "labels.npy"))


@pytest.mark.parametrize("seed", range(5))
def test_clusters_are_numbered_by_falling_weight(seed):
    curves, labels = groups([50, 30, 20], seed=seed)
    assert np.array_equal(fc.CurveClustering(3, random_state=seed).fit_predict(curves), labels)


def test_every_kind_of_array_gives_the_same_labels_and_is_not_modified():
    curves = np.rint(groups([300, 200, 100])[0])
    model = fit(curves, 3)
    read_only = curves.copy()
    read_only.flags.writeable = False
    kinds = [curves.astype(dtype) for dtype in ("f4", "i8", "i2", ">f8", "f2")]
    kinds += [np.asfortranarray(curves), read_only, curves.repeat(2, axis=0)[::2], curves.tolist()]
    kinds += [
        pd.DataFrame(curves),
        pd.DataFrame(curves).convert_dtypes(),
        xr.DataArray(curves),
        np.ma.array(curves),
    ]
    for kind in kinds:
        assert np.array_equal(model.predict(kind), model.labels_)
        assert np.array_equal(fit(kind, 3, normalize=None).labels_, model.labels_)
        assert np.array_equal(np.asarray(kind, float), curves)


def test_a_saved_model_predicts_on_another_grid_in_a_new_process(tmp_path):
    curves, grid, _ = fc.datasets.six_groups(300)
    model = fit(curves, 6, grid=grid)
    model.save(tmp_path / "model.nc")
    script = "import numpy as n, funcclust as f; x, t, _ = f.datasets.six_groups(300, 401); n.save('labels', f.load('model.nc').predict(x, grid=t))"  # noqa: E501
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert np.array_equal(np.load(tmp_path / "labels.npy"), model.labels_)


@pytest.mark.parametrize(
    ("params", "arguments", "message"),
    [
        ({"n_clusters": 0}, {}, "n_clusters is 0. Give"),
        ({"n_clusters": 2.5}, {}, "n_clusters is 2.5"),
        ({"n_clusters": 9}, {}, "n_clusters is 9, but there are only 4"),
        ({"objective": "mean"}, {}, "'mean'. Choose among"),
        ({"basis": "dmey"}, {}, "'dmey'. Choose"),
        ({"n_basis": 12}, {}, "n_basis is 12, but the curves have 11"),
        ({"scale": {"P": 1}}, {}, "'P'. Choose among"),
        ({"derivative": 3}, {}, "derivative is 3"),
        ({"n_jobs": 0}, {}, "n_jobs is 0"),
        ({"random_state": "x"}, {}, "random_state is 'x'"),
        ({}, {"sample_weight": [1, -2, 1, 1]}, "Weight 1 is -2.0"),
        ({}, {"sample_weight": [0] * 4}, "Every weight is zero"),
        ({}, {"X": np.empty((0, 5))}, "no curves"),
        ({}, {"X": [["1", "a"], ["2", "3"]]}, "numbers only.*'a'"),
        ({}, {"X": [[1, 2], [1, 2, 3]]}, "from_runs"),
        ({}, {"X": "runs/"}, "funcclust.read"),
        ({}, {"X": np.full((4, 3), np.nan)}, "None of the 4 curves"),
        ({}, {"grid": np.arange(5)}, r"\(5,\), but each curve has 11"),
        ({}, {"grid": [0, 1, 2, 3, 3, 5, 6, 7, 8, 9, 10]}, "point 4 is 3"),
    ],
)
def test_errors_name_the_value_and_the_remedy(params, arguments, message):
    with pytest.raises(ValueError, match=message):
        fc.CurveClustering(**{"n_clusters": 2, **params}).fit(**{"X": constants([0, 1, 2, 3]), **arguments})


def test_a_grid_in_another_unit_is_refused():
    seconds = np.linspace(0, 7200, 11)
    model = fit(constants([0, 0, 5, 5]), 2, grid=seconds)
    with pytest.raises(ValueError, match="same unit"):
        model.predict(constants([0]), grid=seconds / 3600)
