"""The same curves give the same answer, whoever reads them."""

import tempfile
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from helpers import constants, groups
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import funcclust as fc
from funcclust.cli import app
from funcclust.fit.routes import choosing as routes
from funcclust.fit.routes import on_dask
from funcclust.io import blocks

pytestmark = pytest.mark.filterwarnings("ignore::funcclust.Caution")


def through_the_command(path, grid, params):
    np.savez(path.with_suffix(".npz"), values=np.load(path), grid=grid)
    options = ["-k", params["n_clusters"], "--objective", params["objective"], "--n-basis", params["n_basis"]]
    options += ["--basis", params["basis"], "--seed", params["random_state"], "--memory", 0]
    options += ["--trim" if params["trim"] else "--no-trim", "--out", path.parent / "out"]
    app(["cluster", *map(str, [path.with_suffix(".npz"), *options])], result_action="return_value")
    return fc.load(path.parent / "out" / "model.nc")


def fit_every_way(curves, weights, params, folder, patch):
    grid = np.linspace(0, 1, curves.shape[1])

    def fit(X):
        return fc.CurveClustering(**params).fit(X, sample_weight=weights, grid=grid)

    models = {"memory": fit(curves)}
    if weights is None:
        models["short list"] = fit(np.array_split(curves, 3))
    for module, name in (
        (routes, "_BLOCK_BYTES"),
        (on_dask, "_LEAST_BLOCK_BYTES"),
        (blocks, "BLOCK_BYTES"),
    ):
        patch.setattr(module, name, curves.nbytes // 6)
    patch.setattr(routes, "LARGEST_HELD_BYTES", 0)
    np.save(folder / "curves.npy", curves)
    models["memory map"] = fit(np.load(folder / "curves.npy", mmap_mode="r"))
    models["dask"] = fit(da.from_array(curves, (len(curves) // 5, -1)))
    if weights is None:  # Neither a list nor the command takes weights.
        models["long list"] = fit(np.array_split(curves, 3))
        models["command"] = through_the_command(folder / "curves.npy", grid, params)
    return models


@pytest.mark.usefixtures("_no_figures")
@pytest.mark.parametrize("objective", ["kmeans", "kmedian", "kmedoids"])
@settings(max_examples=5, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
@given(
    seed=st.integers(0, 10_000),
    n_curves=st.sampled_from([9000, 150, 3000]),
    gap=st.sampled_from([4, 12]),
    n_basis=st.sampled_from([4, "auto"]),
    weighted=st.booleans(),
    partial=st.booleans(),
    trim=st.booleans(),
)
def test_the_routes_agree(objective, seed, n_curves, gap, n_basis, weighted, partial, trim):
    rng = np.random.default_rng(seed)
    curves, _ = groups([n_curves // 2, n_curves // 3, n_curves // 6], n_points=24, gap=gap, seed=seed)
    if partial:
        ends = np.where(rng.random(len(curves)) < 0.1, rng.integers(0, 24, len(curves)), 24)
        curves[np.arange(24) >= ends[:, None]] = np.nan
    if trim:
        curves[-1] = 1e4
    weights = rng.exponential(size=len(curves)) if weighted else None
    params = {"n_clusters": 3, "objective": objective, "basis": "legendre", "n_basis": n_basis}
    params |= {"trim": trim, "random_state": seed}
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        models = fit_every_way(curves, weights, params, Path(folder), patch)
        reference = models["memory"].assign(curves)
        for route, model in models.items():
            table = model.assign(curves)
            assert model.inertia_ == pytest.approx(models["memory"].inertia_, rel=0.01), route
            assert np.array_equal(table["status"], reference["status"]), route
            assert np.array_equal(np.asarray(model.labels_), table["cluster"]), route
            assert model.to_xarray()["n_partial"].sum() == (table["status"] == "partial").sum(), route
            assert list(map(int, model.clustering_.trimmed)) == [len(curves) - 1] * trim, route
            assert model.coreset_error().n_curves == (table["cluster"] >= 0).sum(), route
            assert np.array_equal(model.clustering_.runs.undecided, table["candidates"] != ""), route


def test_an_explanation_counts_the_undecided_runs_of_a_fit_in_blocks(monkeypatch):
    monkeypatch.setattr(routes, "LARGEST_HELD_BYTES", 0)
    curves, truth = groups([75, 50, 25], n_points=24, gap=4)
    curves[::5, 3:] = np.nan
    model = fc.CurveClustering(3, random_state=0).fit(np.array_split(curves, 3))
    explanation = model.explain({"x": truth + np.linspace(0, 1, 150)})
    assert explanation.n_undecided == (model.assign(curves)["candidates"] != "").sum() > 0


def test_too_few_terms_cost_the_same_in_one_block_or_several(monkeypatch):
    curves, grid, _ = fc.datasets.six_groups(2000)
    model = fc.CurveClustering(6, basis="legendre", n_basis=10, random_state=0)
    cost, labels = model.fit(curves, grid=grid).inertia_, model.labels_
    monkeypatch.setattr(routes, "LARGEST_HELD_BYTES", 0)
    assert model.fit([curves], grid=grid).inertia_ == pytest.approx(cost)
    assert adjusted_rand_score(labels, model.labels_) == 1


def test_a_list_of_blocks_is_fitted_on_the_grid_that_spans_the_most():
    short, long = (pd.DataFrame(constants([0, 0, 5]), columns=np.linspace(0, end, 11)) for end in (2, 10))
    assert fc.CurveClustering(2).fit([short, long]).grid_[-1] == 10


def test_a_curve_of_one_point_is_skipped_by_the_reader_and_by_the_fit():
    curves = constants([0, 0, 5, 5, 5])
    curves[4, 1:] = np.nan
    read = fc.from_runs([(np.arange(11), curve) for curve in curves])
    table = fc.CurveClustering(2).fit(curves).assign(curves)
    assert read["status"].values.tolist() == table["status"].values.tolist() == ["complete"] * 4 + ["skipped"]
    assert read["reason"][4] == table["reason"][4]


def test_dates_as_headings_are_read_as_in_a_file():
    def grid_of(*headings):
        return fc.CurveClustering(1).fit(pd.DataFrame([[1, 2], [2, 3]], columns=headings)).grid_

    assert grid_of("01/02/2024", "13/02/2024").astype("M8[D]").astype(str).tolist() == [
        "2024-02-01",
        "2024-02-13",
    ]
    with pytest.raises(ValueError, match="day or the month first"):
        grid_of("01/02/2024", "01/03/2024")


def test_only_runs_that_end_early_count_as_stopping():
    curves, _ = groups([100, 100])
    curves[:50, :5] = curves[50:100, 30:] = np.nan
    model, inputs = fc.CurveClustering(2).fit(curves), {"x": np.arange(200) + 0.5}
    for explanation in (model.explain(inputs), model.explain(inputs, curves)):
        assert np.flatnonzero(explanation.stopped_early.table["cluster"]).tolist() == list(range(50, 100))


def test_blocks_with_and_without_names_mix(monkeypatch):
    monkeypatch.setattr(routes, "LARGEST_HELD_BYTES", 0)
    values = np.random.default_rng(0).random((6, 5))
    named = pd.DataFrame(values[3:], index=list("abc"), columns=np.linspace(0, 1, 5))
    model = fc.CurveClustering(2, random_state=0).fit([values[:3], named])
    assert model.clustering_.runs.names.tolist() == list("012abc")
