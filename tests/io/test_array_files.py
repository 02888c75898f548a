"""NumPy, NetCDF and Zarr files."""

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from funcclust.io import from_runs, read

VALUES = np.random.default_rng(0).normal(size=(6, 10, 2))
TIMES = np.geomspace(1, 50, 10)


@pytest.mark.parametrize("dtype", ["f4", ">f8", "i2"])
def test_a_npy_file_has_one_curve_a_row(tmp_path, dtype):
    array = (100 * VALUES).astype(dtype)
    np.save(tmp_path / "a.npy", array)

    curves = read(tmp_path / "a.npy")

    assert_array_equal(curves["value_2"], array[..., 1])
    assert curves["value_2"].dtype.kind == "f"


def test_a_npz_file_brings_its_grid_names_and_labels(tmp_path):
    names, labels = list("abcdef"), [0, 0, 1, 1, 2, 2]
    np.savez(tmp_path / "a.npz", values=VALUES, grid=TIMES, names=names, labels=labels, channels=["P", "T"])
    np.savez(tmp_path / "b.npz", t=TIMES, P=VALUES[..., 0].T, T=VALUES[..., 1].T, run=names, labels=labels)

    for file in ("a.npz", "b.npz"):
        curves = read(tmp_path / file)
        assert_array_equal(curves["T"], VALUES[..., 1])
        assert_array_equal(curves["time"], TIMES)
        assert (curves["curve"].values.tolist(), curves["labels"].values.tolist()) == (names, labels)


@pytest.mark.parametrize("suffix", ["npy", "npz", "nc"])
def test_array_files_may_hold_one_run_each(tmp_path, suffix):
    for run in range(4):
        t, path = np.linspace(0, 1, 20 + run), tmp_path / f"run_{run}.{suffix}"
        if suffix == "nc":
            xr.Dataset({"y": ("time", run * t)}, {"time": t}).to_netcdf(path)
        else:
            np.save(path, np.c_[t, run * t]) if suffix == "npy" else np.savez(path, time=t, y=run * t)
    (tmp_path / f"run_4.{suffix}").write_bytes(b"")

    curves = read(tmp_path)

    assert curves["status"].values.tolist() == ["complete"] * 4 + ["skipped"]
    assert_allclose(curves.to_dataarray()[0, :4], np.outer(range(4), curves["time"]))


def test_array_files_may_hold_one_share_each(tmp_path):
    np.save(tmp_path / "job0.npy", VALUES[:4, :, 0])
    np.save(tmp_path / "job1.npy", VALUES[4:, :, 0])

    curves = read(tmp_path)

    assert curves["curve"].values[[0, -1]].tolist() == ["job0/0", "job1/1"]
    assert_array_equal(curves["value"], VALUES[..., 0])


@pytest.mark.parametrize("suffix", ["nc", "zarr"])
def test_time_may_be_any_axis_and_members_may_be_empty(tmp_path, suffix):
    values = VALUES.copy()
    values[0, :, 0] = np.nan
    times = xr.date_range("2000", periods=10, freq="MS", calendar="360_day", use_cftime=True)
    data = xr.Dataset(
        {"tas": (("model", "time", "member"), values, {"units": "K"}), "grid_size": ("model", np.arange(6))},
        {"model": list("abcdef"), "time": times},
    )
    path = tmp_path / f"a.{suffix}"
    data.to_netcdf(path) if suffix == "nc" else data.to_zarr(path, consolidated=False, zarr_format=2)

    curves = read(tmp_path)

    assert_array_equal(curves["tas"].sel(curve="c/1"), values[2, :, 1])
    assert curves["status"].values.tolist() == ["complete"] * 11
    assert "a/0" not in curves["curve"]
    assert curves["time"].values.tolist() == list(times)
    assert (curves["tas"].attrs["units"], curves["grid_size"].values[-1]) == ("K", 5)


def test_models_with_different_calendars_are_compared_by_the_time_of_year(tmp_path):
    for calendar in ("noleap", "360_day", "standard"):
        times = xr.date_range("2000", periods=20, freq="YS", calendar=calendar)
        xr.Dataset({"tas": ("time", np.arange(20.0))}, {"time": times}).to_netcdf(tmp_path / f"{calendar}.nc")

    assert_array_equal(read(tmp_path)["tas"], [np.arange(20)] * 3)


def test_a_restart_in_a_netcdf_file_is_settled_and_months_stay_numbers(tmp_path):
    times = ("time", [0, 1, 2, 3, 2, 3, 4], {"units": "months since 2000-01-01"})
    xr.Dataset({"y": (("run", "time"), [[0, 1, 2, 9, 2, 3, 4]] * 2)}, {"time": times}).to_netcdf(
        tmp_path / "a.nc"
    )

    assert_array_equal(read(tmp_path / "a.nc")["y"], [range(5)] * 2)


def test_curves_that_were_read_can_be_saved_and_read_again(tmp_path):
    curves = from_runs({"a": ([0, 1, 3], {"P": [1, 2, 3]}), "b": ([0, 2, 3], {"P": [4, 5, 6]})})
    curves.to_netcdf(tmp_path / "a.nc")

    assert_array_equal(read(tmp_path / "a.nc")["P"].sel(curve="b"), curves["P"].sel(curve="b"))


def test_an_array_without_times_takes_the_grid_of_earlier_runs(tmp_path):
    like = from_runs([(TIMES, {"P": TIMES})]).attrs["recipe"]
    np.save(tmp_path / "a.npy", VALUES[..., 0])
    np.save(tmp_path / "short.npy", VALUES[:, :7, 0])

    assert_array_equal(read(tmp_path / "a.npy", like=like)["P"].sel(time=TIMES), VALUES[..., 0])
    with pytest.raises(ValueError, match="7 points where the grid has 10"):
        read(tmp_path / "short.npy", like=like)


def test_status_is_judged_in_the_window_that_a_run_shares_with_others(tmp_path):
    values = np.ones((60, 30))
    values[:30, 10:] = values[30:, :10] = np.nan  # Two periods,
    values[31:, 25:] = np.nan  # one run that goes on longer,
    values[5, 7:] = np.nan  # and one that stops.
    np.save(tmp_path / "a.npy", values)
    np.save(tmp_path / "new.npy", values[4:6])

    curves = read(tmp_path / "a.npy")

    assert np.flatnonzero(curves["status"] == "partial").tolist() == [5]
    assert read(tmp_path / "new.npy", like=curves.attrs["recipe"])["reason"].values.tolist() == [
        "",
        "stops at 6",
    ]
