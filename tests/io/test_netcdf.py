"""NetCDF files that follow the CF conventions, written with the format's own library."""

import netCDF4
import numpy as np
import pytest
import zarr
from numpy.testing import assert_allclose, assert_array_equal

from funcclust.io import read

TIMES = np.arange(6) * 2.5
CURVES = np.arange(4)[:, None] + np.sqrt(TIMES)


def put(group, name, dims, values, kind="f8", **attrs):
    for dim, size in zip(dims, np.shape(values), strict=True):
        if dim not in group.dimensions and dim not in getattr(group.parent, "dimensions", ()):
            group.createDimension(dim, size)
    variable = group.createVariable(name, kind, dims)
    variable.setncatts(attrs)
    variable[:] = values
    return variable


@pytest.fixture
def file(tmp_path):
    with netCDF4.Dataset(tmp_path / "out.dat", "w") as data:
        yield data


def reread(file, **options):
    file.sync()
    copy = file.filepath() + ".copy"
    with open(file.filepath(), "rb") as source, open(copy, "wb") as target:
        target.write(source.read())
    return read(copy, **options)


@pytest.mark.parametrize(
    ("kind", "attrs"),
    [
        ("f4", {}),
        ("f8", {"valid_range": [0.5, 6.0]}),
        ("f8", {"valid_max": 6.0, "missing_value": 2.0}),
        ("i2", {"scale_factor": 0.01, "add_offset": 3.0}),
        ("i2", {"scale_factor": 0.01, "valid_range": np.int16([50, 600])}),
    ],
)
def test_values_are_missing_where_netcdf4_masks_them(file, kind, attrs):
    put(file, "time", ["time"], TIMES)
    file.createDimension("run", 4)
    variable = file.createVariable("y", kind, ["run", "time"])
    variable.setncatts(attrs)
    variable[:3], variable[3, :4] = CURVES[:3] + 0.001, CURVES[3, :4]

    curves = reread(file)

    assert_allclose(curves["y"], variable[:].astype(float).filled(np.nan), rtol=1e-6)
    assert curves["status"].values[-1] == "partial"


@pytest.mark.parametrize("units", ["s", "days since 2000-01-01"])
def test_times_that_were_never_written_are_left_out(file, units):
    put(file, "y", ["run", "time"], CURVES)
    file.createVariable("time", "f8", ["time"]).units = units
    file["time"][:4] = TIMES[:4]

    assert_array_equal(reread(file)["y"], CURVES[:, :4])


@pytest.mark.parametrize("pointer", ["bounds", "climatology"])
def test_bounds_and_flags_are_no_curves(file, pointer):
    put(file, "time", ["time"], TIMES, units="s", **{pointer: "time_bnds"})
    put(file, "time_bnds", ["time", "nv"], np.c_[TIMES, TIMES + 2.5])
    put(file, "y", ["time"], CURVES[0], ancillary_variables="y_error")
    put(file, "y_error", ["time"], CURVES[1])
    put(file, "quality", ["time"], np.ones(6), "i1", flag_values=[0, 1])

    assert list(reread(file).data_vars) == ["y"]
    assert list(reread(file, variables="y_error").data_vars) == ["y_error"]


@pytest.mark.parametrize(
    ("name", "attrs"),
    [
        ("tau", {"axis": "T"}),
        ("tau", {"standard_name": "time"}),
        ("t", {}),
        ("time", {"units": "seconds since start"}),
        ("time", {"units": "days since 0001-01-01", "calendar": "none"}),
    ],
)
def test_the_time_is_found_by_its_attributes_and_stays_numbers_without_a_date(file, name, attrs):
    put(file, name, ["k"], TIMES, **attrs)
    put(file, "y", ["k", "j"], CURVES.T)

    curves = reread(file)

    assert_array_equal(curves["time"], TIMES)
    assert_array_equal(curves["y"], CURVES)


def test_times_under_a_microsecond_apart_stay_apart(file):
    put(file, "time", ["time"], TIMES * 1e-8, units="seconds since 2020-01-01")
    put(file, "y", ["run", "time"], CURVES)

    assert_array_equal(reread(file)["time"], TIMES * 1e-8)


@pytest.mark.parametrize("form", ["padded", "contiguous", "indexed"])
def test_runs_may_have_their_own_times(file, form):
    times = [np.linspace(0, 10, n) for n in (5, 7, 9)]
    put(file, "station", ["run"], np.array(list("abc"), object), str, cf_role="timeseries_id")
    flat, owners = np.concatenate(times), np.repeat(range(3), [5, 7, 9])
    if form == "padded":
        padded = np.ma.masked_invalid([np.r_[t, [np.nan] * (9 - len(t))] for t in times])
        put(file, "time", ["run", "obs"], padded)
        put(file, "y", ["run", "obs"], padded * np.arange(3)[:, None])
    else:
        order = np.argsort(flat if form == "indexed" else owners, kind="stable")
        put(file, "time", ["obs"], flat[order])
        put(file, "y", ["obs"], (flat * owners)[order])
        if form == "indexed":
            put(file, "owner", ["obs"], owners[order], "i4", instance_dimension="run")
        else:
            put(file, "count", ["run"], [5, 7, 9], "i4", sample_dimension="obs")

    curves = reread(file)

    assert (curves["curve"].values.tolist(), list(curves.data_vars)) == (list("abc"), ["y"])
    assert_allclose(curves["y"], np.outer(range(3), curves["time"]))


def test_groups_that_are_alike_are_runs_on_the_time_of_the_root(file):
    put(file, "time", ["time"], TIMES)
    for run, curve in enumerate(CURVES):
        put(group := file.createGroup(f"member{run}"), "y", ["time"], curve)
        put(group, "size", [], 10 * run)

    curves = reread(file)

    assert_array_equal(curves["y"], CURVES)
    assert_array_equal(curves["time"], TIMES)
    assert curves["size"].values.tolist() == [0, 10, 20, 30]


def test_groups_that_differ_are_named_and_chosen(file):
    put(file.createGroup("ocean"), "salt", ["run", "time"], CURVES)
    assert list(reread(file).data_vars) == ["salt"]
    put(file.createGroup("air"), "wind", ["run", "time"], -CURVES)
    file.sync()

    with pytest.raises(ValueError, match=r"(?s)--group ocean +salt.*--group air +wind"):
        reread(file)
    assert_array_equal(reread(file, group="air")["wind"], -CURVES)


@pytest.mark.parametrize("unlimited", [False, True])
def test_a_classic_file_that_was_cut_off_is_skipped(tmp_path, unlimited):
    for run, curve in enumerate(CURVES):
        with netCDF4.Dataset(tmp_path / f"run_{run}.nc", "w", format="NETCDF3_CLASSIC") as data:
            data.createDimension("time", None if unlimited else 6)
            put(data, "time", ["time"], TIMES)
            put(data, "y", ["time"], curve)
    (tmp_path / "run_2.nc").write_bytes((tmp_path / "run_2.nc").read_bytes()[:-16])

    curves = read(tmp_path)

    assert curves["status"].values.tolist() == ["complete", "complete", "skipped", "complete"]
    assert "cut off" in curves["reason"].values[2]


def test_a_zarr_store_needs_no_names_for_its_dimensions(tmp_path):
    store = zarr.open_group(tmp_path / "a.zarr", mode="w")
    store["t"], store["level"] = TIMES, CURVES.T

    assert_array_equal(read(tmp_path / "a.zarr")["level"], CURVES)


def test_exodus_files_of_a_campaign_give_their_global_results(tmp_path):
    for run, curve in enumerate(CURVES):
        with netCDF4.Dataset(tmp_path / f"run_{run}.e", "w", format="NETCDF3_64BIT_OFFSET") as data:
            put(data, "time_whole", ["time_step"], TIMES)
            put(data, "vals_glo_var", ["time_step", "num_glo_var"], np.c_[curve, -curve])
            put(data, "name_glo_var", ["num_glo_var", "len"], np.array([list("up"), list("dn")], "S1"), "S1")
            put(data, "vals_nod_var1", ["time_step", "num_nodes"], CURVES.T)

    assert_array_equal(read(tmp_path)["dn"], -CURVES)
    assert_array_equal(read(tmp_path / "run_0.e")["nod_1"], CURVES)
    assert_array_equal(read(tmp_path / "run_0.e", group="globals")["up"], CURVES[:1])
