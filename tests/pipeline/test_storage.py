import errno
import os
from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import groups

import funcclust as fc
from funcclust.bases import Fourier


@pytest.fixture
def saved(tmp_path):
    fc.CurveClustering(2, random_state=0).fit(groups([30, 20])[0]).save(tmp_path / "model.nc")
    return tmp_path / "model.nc"


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"n_clusters": 3, "objective": "kmedoids", "derivative": 1, "scale": {0: 2.0}},
        {"n_clusters": 3, "basis": Fourier(7.5), "n_basis": 9, "random_state": np.random.default_rng(0)},
    ],
)
def test_a_loaded_model_answers_as_the_saved_one(tmp_path, params):
    curves, _ = groups([40, 30, 20])
    curves[3, 20:], curves[4] = np.nan, 500 * curves[4]
    frame = pd.DataFrame(curves, [f"é {i}" for i in range(90)], pd.to_timedelta(np.arange(40), "min"))
    model = fc.CurveClustering(**params).fit(frame)
    model.save(tmp_path / "modèle.nc")
    loaded = fc.load(tmp_path / "modèle.nc")
    xr.testing.assert_equal(loaded.assign(frame), model.assign(frame))
    xr.testing.assert_equal(loaded.to_xarray(), model.to_xarray())
    assert loaded.get_params() == model.get_params() | {"random_state": None}
    assert (loaded.notes_, loaded.labels_.tolist()) == (model.notes_, model.labels_.tolist())
    with xr.open_dataset(tmp_path / "modèle.nc") as file:
        assert file.attrs["format_version"] == 1


def test_a_failed_save_leaves_the_old_file_whole(saved, monkeypatch):
    def full_disk(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"model\.nc: No space left"):
        fc.CurveClustering(3).fit(groups([9, 9, 9])[0]).save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.9])
def test_a_truncated_file_is_refused(saved, kept):
    saved.write_bytes(saved.read_bytes()[: int(kept * len(saved.read_bytes().rstrip(b"\0")))])
    with pytest.raises(ValueError, match="not a whole funcclust model"):
        fc.load(saved)


def test_a_changed_value_is_noticed(saved):
    value = fc.load(saved).cluster_centers_[0, 3].tobytes()
    saved.write_bytes(saved.read_bytes().replace(value, bytes(8)))
    with pytest.raises(ValueError, match="have changed"):
        fc.load(saved)


def test_a_newer_format_is_refused(saved):
    with netCDF4.Dataset(saved, "w") as file:
        file.format_version = 2
    with pytest.raises(ValueError, match=r"version 2.*Upgrade"):
        fc.load(saved)


def test_format_1_keeps_opening():
    """Never write this file again: it stands for the models that users have saved."""
    model = fc.load(Path(__file__).parents[1] / "format_1" / "read_runs.nc")
    t = np.linspace(0, 10, 6)
    new = fc.from_runs([(t, {"P": 0 * t + level, "T": t}) for level in (0, 10, 1e4)], like=model.recipe_)
    assert model.to_xarray()["size"].values.tolist() == [7, 5]
    assert model.cluster_centers_[:, 0, 0] == pytest.approx([0.03, 10.02])
    assert model.choice_.n_clusters == 2
    assert model.predict(new).tolist() == [0, 1, 1]
    assert model.assign(new)["outlier"].values.astype(bool).tolist() == [False, False, True]
    assert model.partial_fit(new.isel(curve=[0, 1])).to_xarray()["size"].values.tolist() == [8, 6]
