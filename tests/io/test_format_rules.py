"""The finer rules of each format, and the units whose meaning is in doubt."""

import io
import tarfile

import h5py
import netCDF4
import numpy as np
import pandas as pd
import pytest
import scipy.io
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from funcclust.io import read

TIMES = np.arange(6) * 2.0
CURVES = np.array([[3.0], [1], [4]]) + np.sqrt(TIMES)


@pytest.mark.parametrize(("kind", "attrs"), [("i4", {}), ("i2", {"scale_factor": 0.5})])
def test_unwritten_cells_of_a_series_are_missing(tmp_path, kind, attrs):
    for run, length in enumerate([6, 6, 4]):
        with netCDF4.Dataset(tmp_path / f"run_{run}.nc", "w") as data:
            data.createDimension("time", 6)
            data.createVariable("time", "f8", ["time"])[:] = TIMES
            data.createVariable("n", kind, ["time"]).setncatts(attrs)
            data["n"][:length] = range(length)

    curves = read(tmp_path)

    assert_array_equal(curves["n"][2], [0, 1, 2, 3, np.nan, np.nan])
    assert curves["status"].values.tolist() == ["complete", "complete", "partial"]


def test_a_valid_range_limits_the_packed_numbers(tmp_path):
    attrs = {"scale_factor": 0.1, "add_offset": 500.0, "valid_range": np.int16([0, 15])}
    packed = xr.Variable(("run", "time"), np.arange(18, dtype="i2").reshape(3, 6), attrs)
    xr.Dataset({"y": packed}, {"time": TIMES}).to_netcdf(tmp_path / "a.nc")

    with netCDF4.Dataset(tmp_path / "a.nc") as data:
        expected = data["y"][:].filled(np.nan)

    assert np.isnan(expected).sum() == 2
    assert_allclose(read(tmp_path)["y"], expected)


def test_a_time_keeps_its_epoch(tmp_path):
    for name, units in [("days", "days since 2000"), ("years", "year since 1850-01-01")]:
        time = ("time", TIMES, {"units": units})
        xr.Dataset({"y": (("run", "time"), CURVES)}, {"time": time}).to_netcdf(tmp_path / f"{name}.nc")

    years = read(tmp_path / "years.nc")["time"]

    assert read(tmp_path / "days.nc")["time"].values[1] == np.datetime64("2000-01-03")
    assert (years.values.tolist(), years.attrs["units"]) == (TIMES.tolist(), "year since 1850-01-01")


def test_an_indexed_ragged_array_needs_nothing_on_its_instance_dimension(tmp_path):
    index = ("obs", np.tile(range(3), 6), {"instance_dimension": "station"})
    arrays = {"index": index, "time": ("obs", TIMES.repeat(3)), "y": ("obs", CURVES.T.ravel())}
    xr.Dataset(arrays).to_netcdf(tmp_path / "a.nc")
    with netCDF4.Dataset(tmp_path / "a.nc", "a") as data:
        data.createDimension("station", 3)

    assert_allclose(read(tmp_path)["y"], CURVES)


def test_each_hdf5_dataset_follows_its_own_attributes_while_the_file_is_open(tmp_path):
    counts = np.arange(18).reshape(3, 6)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["time"], file["P"], file["T"] = TIMES, counts, counts
        file["P"].attrs["_FillValue"] = 7
        file["T"].attrs.update(scale_factor=0.5, add_offset=100.0)

    with h5py.File(tmp_path / "a.h5"):
        curves = read(tmp_path / "a.h5")

    assert_array_equal(curves["P"], np.where(counts == 7, np.nan, counts))
    assert_array_equal(curves["T"], counts / 2 + 100)


@pytest.fixture
def in_units(tmp_path, write):
    """Read a run with the value 1 in another unit, among runs of 280 in the usual one."""

    def in_units(other, usual, name="y"):
        for run, (unit, level) in enumerate([(other, 1), (usual, 280), (usual, 280)]):
            write(f"run_{run}.csv", f"time,{name} [{unit}]\n" + "".join(f"{t},{level}\n" for t in range(4)))
        return read(tmp_path)

    return in_units


@pytest.mark.parametrize(
    ("other", "usual", "expected"),
    [
        ("bbl", "L", 158.987295),
        ("MWe", "kW", 1000),
        ("kt", "t", 1000),
        ("kt", "m/s", 0.514444),
        ("mb", "Pa", 100),
        ("degrees_Celsius", "K", 274.15),
    ],
)
def test_a_unit_whose_meaning_is_sure_is_converted_with_a_note(in_units, other, usual, expected):
    curves = in_units(other, usual)

    assert_allclose(curves["y"][0], expected, rtol=1e-6)
    assert f"from {other} to {usual}" in curves.attrs["warnings"]


@pytest.mark.parametrize(
    ("other", "usual", "name"),
    [("MM", "m", "y"), ("Mbbl", "bbl", "y"), ("mWe", "MWe", "y"), ("gal", "L", "y"), ("°C", "K", "warming")],
)
def test_a_unit_whose_meaning_is_in_doubt_is_not_converted(in_units, other, usual, name):
    with pytest.raises(ValueError, match=r"several meanings|or a difference"):
        in_units(other, usual, name)


def thermo(steps, printed=""):
    rows = "".join(f"{step:10}   {step / 100:<12}\n{printed}" for step in steps)
    return f"Per MPI rank memory allocation = 3 Mbytes\n   Step  Temp\n{rows}Loop time of 1\n"


def test_lammps_stages_around_a_reset_are_one_run(write):
    stage = thermo([0, 100, 200])
    path = write("log.lammps", f"LAMMPS (2 Aug 2023)\n{stage}reset_timestep 0\n{stage}")

    curves = read(path)

    assert (curves.sizes["curve"], curves["time"].values.tolist()) == (1, [0, 100, 200, 300, 400])
    assert read(path, group=2)["time"].values.tolist() == [0, 100, 200]


def test_numbers_that_lammps_prints_among_its_output_are_no_rows(write):
    curves = read(write("log.lammps", "LAMMPS (2 Aug 2023)\n" + thermo([0, 100, 200], "7.5 9.5\n")))

    assert_array_equal(curves["Temp"], [[0, 1, 2]])


def ac_analysis(path, command, vector, frequency_type, values):
    heading = (
        "Title: rc\nPlotname: AC Analysis\nFlags: complex\nNo. Variables: 2\nNo. Points: 3\n"
        f"Command: {command}\nVariables:\n\t0\tfrequency\tfrequency\n\t1\t{vector}\nBinary:\n"
    )
    points = np.array(list(zip([1, 10, 100], values, strict=True)), f"{frequency_type},<c16")
    path.write_bytes(heading.encode() + points.tobytes())
    return path


def test_the_frequencies_of_qspice_are_real(tmp_path):
    curves = read(ac_analysis(tmp_path / "a.qraw", "QSPICE64", "V(out)\tvoltage", "<f8", [1, 0.1j, 0.01j]))

    assert curves["time"].values.tolist() == [1, 10, 100]
    assert_allclose(curves.to_dataarray()[:, 0], [[0, -20, -40], [0, 90, 90]])


def test_an_ngspice_vector_in_decibels_stays_as_it_is(tmp_path):
    curves = read(ac_analysis(tmp_path / "a.raw", "ngspice", "db(out)\tdecibel", "<c16", [0, -3, -20]))

    assert_array_equal(curves.to_dataarray(), [[[0, -3, -20]]])


def eso(*environments):
    lines = ["Program Version,EnergyPlus, Version 24.1", "1,5,Environment Title[]"]
    lines += ["7,7,HALL,Temp [C] !Daily [Value,Min,Hour,Minute,Max,Hour,Minute]", "End of Data Dictionary"]
    for days in environments:
        lines.append("1,A,0,0,0,0")
        lines += [f"3,{i},{day.month},{day.day},0,Monday\n7,{i},0,1,1,0,1,1" for i, day in enumerate(days, 1)]
    return "\n".join([*lines, "End of Data", ""])


@pytest.mark.parametrize("n_years", [1, 3])
def test_the_periods_of_energyplus_are_those_that_the_file_marks(write, n_years):
    days = pd.date_range("2003-01-01", f"{2002 + n_years}-12-31")

    curves = read(write("a.eso", eso(pd.to_datetime(["2002-12-31"]), days)))

    assert_array_equal(curves["HALL:Temp"], [range(1, len(days) + 1)])
    assert set(np.diff(curves["time"])) == {np.timedelta64(1, "D")}


def test_the_first_row_of_an_array_from_simulink_is_the_time(tmp_path):
    times = np.arange(40) / 4
    scipy.io.savemat(tmp_path / "a.mat", {"ans": [times, np.sin(times), np.cos(times)]})

    curves = read(tmp_path)

    assert_array_equal(curves["time"], times)
    assert_allclose(curves.to_dataarray()[:, 0], [np.sin(times), np.cos(times)])


def test_a_complex_matlab_array_is_noted(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"t": TIMES, "y": CURVES, "spectrum": CURVES * 1j})

    assert "left out: a.mat (spectrum)" in read(tmp_path).attrs["notes"]


def test_exodus_curves_carry_the_numbers_of_the_file(tmp_path):
    arrays = {
        "time_whole": ("time_step", TIMES),
        "node_num_map": ("num_nodes", [30, 10, 20]),
        "elem_num_map": ("num_elem", [7, 8, 9]),
        "eb_prop1": ("num_el_blk", [100, 200]),
        "vals_nod_var1": (("time_step", "num_nodes"), CURVES.T),
        "vals_elem_var1eb1": (("time_step", "num_el_in_blk1"), CURVES.T[:, :1]),
        "vals_elem_var1eb2": (("time_step", "num_el_in_blk2"), CURVES.T[:, 1:]),
    }
    xr.Dataset(arrays).to_netcdf(tmp_path / "a.e", format="NETCDF3_64BIT")

    assert_allclose(read(tmp_path)["nod_1"].sel(curve=["30", "10", "20"]), CURVES)
    assert_allclose(read(tmp_path, group="block200")["elem_1"].sel(curve=["8", "9"]), CURVES[1:])


def test_ema_outcomes_may_have_replications_and_a_slash_in_their_names(tmp_path):
    births = np.stack([CURVES, 2 * CURVES], axis=1)
    files = {"experiments.csv": b"rate,scenario\n0.5,0\n0.7,1\n0.9,2\n"}
    for name, cells in {"births/yr": births, "deaths/yr": -births}.items():
        np.save(saved := io.BytesIO(), cells)
        files[f"{name}.npy"] = saved.getvalue()
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))

    curves = read(tmp_path)

    assert list(curves.data_vars) == ["births/yr", "deaths/yr"]
    assert_allclose(curves["deaths/yr"].sel(curve="2/1"), -2 * CURVES[2])
    assert curves["rate"].values.tolist() == [0.5, 0.5, 0.7, 0.7, 0.9, 0.9]


@pytest.mark.parametrize("whole_lines_quoted", [False, True])
def test_netlogo_keeps_any_name_of_a_model_or_a_reporter(write, whole_lines_quoted):
    reporter = "count frogs with [hungry?]"
    rows = [["BehaviorSpace results (NetLogo 6.4.0)", "Table version 2.0"], ["Åland.nlogo"], ["trial"]]
    rows += [["[run number]", "food", "[step]", reporter]]
    rows += [[run, 10 * run, step, run + step] for run in (1, 2) for step in range(4)]
    lines = [",".join(f'"{cell}"' for cell in row) for row in rows]
    if whole_lines_quoted:
        lines = ['"' + line.replace('"', '""') + '"' for line in lines]

    curves = read(write("a.csv", "\n".join([*lines, ""])))

    assert_array_equal(curves[reporter], [[1, 2, 3, 4], [2, 3, 4, 5]])
    assert (curves[reporter].attrs["units"], curves["food"].values.tolist()) == ("", [10, 20])
