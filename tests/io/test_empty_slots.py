import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import funcclust as fc
from funcclust.io import blocks, open_blocks
from funcclust.report import Findings


def ensemble():
    """Of 6 x 5 slots, 11 were never run. One run starts late, and one has only its second variable."""
    values = np.random.default_rng(0).normal(size=(2, 6, 5, 12))
    values[:, 1:3] = values[:, 5, 4] = values[:, 0, 0, :3] = values[0, 3, 3] = np.nan
    dims = ("model", "member", "time")
    data = xr.Dataset({"p": (dims, values[0]), "q": (dims, values[1])}, {"model": list("abcdef")})
    names = [f"{model}/{member}" for model in "adef" for member in range(5)][:-1]
    return data.transpose("model", "time", "member"), names, values[1, [0, 3, 4, 5]].reshape(-1, 12)[:-1]


@pytest.mark.parametrize("block_bytes", [1000, 4000, 1 << 20])
def test_empty_slots_are_not_runs(tmp_path, monkeypatch, block_bytes):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    data, names, expected = ensemble()
    data.to_netcdf(tmp_path / "a.nc")
    opened = open_blocks(tmp_path / "a.nc")

    assert opened.n_curves == 19
    for curves in (opened.whole(), xr.concat(list(opened), "curve")):
        assert curves["curve"].values.tolist() == names
        assert_array_equal(curves["q"], expected)
    assert "not runs, and were left out: 11 of 30 in a.nc, such as b/0" in opened.notes


def test_a_listed_run_without_values_keeps_its_row(tmp_path):
    rows = np.random.default_rng(0).normal(size=(4, 12))
    rows[2] = np.nan
    np.save(tmp_path / "a.npy", rows)
    xr.Dataset({"y": (("run", "time"), rows)}).to_netcdf(tmp_path / "a.nc")
    xr.Dataset({"y": (("level", "run", "time"), rows[None])}).to_netcdf(tmp_path / "b.nc")
    (tmp_path / "runs").mkdir()
    for number, row in enumerate(rows):
        xr.Dataset({"y": ("time", row)}).to_netcdf(tmp_path / "runs" / f"run_{number}.nc")

    for name in ("a.npy", "a.nc", "b.nc", "runs"):
        assert fc.read(tmp_path / name)["status"].values.tolist() == ["complete"] * 2 + [
            "skipped",
            "complete",
        ]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_cmip5_has_no_unusable_runs_and_its_late_starters_did_not_stop_early(public_data):
    curves = fc.read(public_data / "netcdf" / "cmip5_tas_global_mon.nc")
    told = Findings.gather(fc.CurveClustering(2, random_state=0).fit(curves), curves).sentences()

    assert not any("could not be used" in line or "stopped early" in line for line in told)
    assert sum("2,839" in line for line in told) == 1
