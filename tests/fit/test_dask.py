import os
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client, LocalCluster

import funcclust as fc
from funcclust.cli import app
from funcclust.fit.routes import on_dask

pytestmark = pytest.mark.filterwarnings("ignore:Sending large graph")


@pytest.fixture(scope="module")
def cluster():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as running:
        yield running


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(on_dask, "_LEAST_BLOCK_BYTES", 1 << 19)


@pytest.fixture(scope="module")
def curves():
    curves, _, labels = fc.datasets.rare_regimes(60_000, 48)
    return curves[np.argsort(labels)]


def test_workers_reach_the_cost_of_a_fit_in_memory_and_labels_stay_lazy(cluster, curves):
    with Client(cluster):
        model = fc.CurveClustering(20, random_state=0).fit(da.from_array(curves, (5000, 20)))
        assert isinstance(model.labels_, da.Array)
        assert np.array_equal(model.labels_.compute(), model.predict(curves))
    assert model.inertia_ == pytest.approx(-model.score(curves))
    assert model.inertia_ < 1.01 * fc.CurveClustering(20, random_state=0).fit(curves).inertia_


def test_dask_backed_xarray_with_several_variables():
    curves, grid, labels = fc.datasets.six_groups(12_000, 64)
    cube = xr.DataArray(curves.reshape(120, 100, 64), {"time": grid}, ("a", "b", "time")).transpose(
        "time", ...
    )
    data = xr.Dataset({"u": cube, "v": cube * 1e-6}).chunk(a=30, b=50, time=32)
    model = fc.CurveClustering(random_state=0).fit(data)
    assert pd.crosstab(labels, np.asarray(model.predict(data))).astype(bool).sum().tolist() == [1] * 6
    assert np.array_equal(model.assign(data)["cluster"], model.labels_.compute())


@pytest.mark.usefixtures("_no_figures")
def test_the_command_line_runs_on_a_scheduler(cluster, curves, tmp_path):
    np.save(tmp_path / "curves.npy", curves)
    arguments = [
        "cluster",
        tmp_path / "curves.npy",
        "-k",
        5,
        "--scheduler",
        cluster.scheduler_address,
        "--out",
        tmp_path,
    ]
    app(map(str, arguments), result_action="return_value")
    assert np.array_equal(
        pd.read_csv(tmp_path / "labels.csv").cluster, fc.load(tmp_path / "model.nc").predict(curves)
    )


# This comes last, so that no other test waits for the new worker to import the package.
def test_a_killed_worker_changes_nothing(cluster, curves, tmp_path):
    def die_once(block, block_id, mark=str(tmp_path / "died")):
        if block_id[0] == 7 and not Path(mark).exists():
            Path(mark).touch()
            os._exit(1)
        return block

    lazy = da.from_array(curves, (5000, -1))
    expected = fc.CurveClustering(20, random_state=0).fit(lazy)
    with Client(cluster):
        model = fc.CurveClustering(20, random_state=0).fit(lazy.map_blocks(die_once, meta=curves[:0]))
    assert (tmp_path / "died").exists()
    assert np.array_equal(model.cluster_centers_, expected.cluster_centers_)
