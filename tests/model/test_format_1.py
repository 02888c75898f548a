"""What release 0.1.0 saved opens whole, and can be saved again."""

import json
import zlib
from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import funcclust as fc

FOLDER = Path(__file__).parents[1] / "format_1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())

pytestmark = pytest.mark.filterwarnings("ignore:Set aside")


def new_runs(name):
    runs = xr.load_dataset(FOLDER / "new_runs.nc", decode_timedelta=False)
    if name == "slopes_on_dates":
        return runs[["T"]].assign_coords(time=pd.date_range("2024-01-01", periods=12))
    return runs[["T"]].isel(time=slice(0, None, 3)) if name == "coreset" else runs


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("name", EXPECTED)
def test_a_model_gives_the_results_that_it_gave(name, saved_again, tmp_path):
    model, expected, runs = fc.load(FOLDER / f"{name}.nc"), EXPECTED[name], new_runs(name)
    if saved_again:
        model.save(tmp_path / "model.nc")
        model = fc.load(tmp_path / "model.nc")
    distortion, table = model.distortion(runs), model.assign(runs)
    assert model.predict(runs).tolist() == expected["predict"]
    assert table["status"].values.tolist() == expected["status"]
    assert model.cluster_centers_ == pytest.approx(np.array(expected["centers"]), nan_ok=True)
    assert table["distance"].values == pytest.approx(expected["distance"], nan_ok=True)
    assert [distortion.W_N, distortion.W_dN, distortion.tail, model.inertia_] == pytest.approx(
        [expected[key] for key in ("W_N", "W_dN", "tail", "inertia")]
    )
    assert model.scales_ == pytest.approx(expected["scales"])
    assert (model.basis_, model.n_basis_) == (expected["basis"], expected["n_basis"])
    assert (model.n_curves_, model.to_xarray()["size"].values.tolist()) == (
        expected["n_curves"],
        expected["sizes"],
    )
    assert (model.choice_ and model.choice_.n_clusters) == expected["choice"]
    assert (model.labels_.tolist() if hasattr(model, "labels_") else None) == expected["labels"]
    if not saved_again:
        fc.report.write(model, runs, tmp_path / "r.html")
        assert "<h1>" in (tmp_path / "r.html").read_text("utf-8")


def test_a_model_still_explains_its_runs():
    model = fc.load(FOLDER / "automatic.nc")
    inputs = {"run": [f"run_{i}" for i in range(60)], "x": model.labels_ + np.linspace(0, 0.5, 60)}
    assert model.explain(inputs).informative


def test_a_missing_field_is_refused(tmp_path):
    with netCDF4.Dataset(FOLDER / "medoids.nc") as old, netCDF4.Dataset(tmp_path / "model.nc", "w") as new:
        state = json.dumps({"items": json.loads(old.state)["items"][:1]})
        new.setncatts({"format_version": 1, "state": state, "crc": zlib.crc32(state.encode())})
    with pytest.raises(ValueError, match=r"not a whole funcclust model \(it lacks 'clustering'"):
        fc.load(tmp_path / "model.nc")


def test_a_model_reads_new_runs_and_takes_them_in():
    model = fc.load(FOLDER / "read_runs.nc")
    t = np.linspace(0, 10, 6)
    new = fc.from_runs([(t, {"P": 0 * t + level, "T": t}) for level in (0, 10, 1e4)], like=model.recipe_)
    assert model.to_xarray()["size"].values.tolist() == [7, 5]
    assert model.cluster_centers_[:, 0, 0] == pytest.approx([0.03, 10.02])
    assert model.choice_.n_clusters == 2
    assert model.predict(new).tolist() == [0, 1, 1]
    assert model.assign(new)["outlier"].values.astype(bool).tolist() == [False, False, True]
    assert model.partial_fit(new.isel(curve=[0, 1])).to_xarray()["size"].values.tolist() == [8, 6]
