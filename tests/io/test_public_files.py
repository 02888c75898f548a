"""Files published by others, against the values that their sources document."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from funcclust.io import read, read_inputs

PROBES, FORCES = "openfoam/postProcessing/probes", "openfoam/postProcessing/forces"

# Source, (curves, variables, points), time span, and the first and last value of one variable of one curve.
RAW = [
    (
        "raven_bison",
        (100, 1, 100),
        (0, 73.221),
        "BISON_FGR100_0",
        "fgr",
        (2.4261979304605, 28.63854303729056),
    ),
    ("eclipse_reek", (40, 15, 38), None, "0", "FOPT", (0, 7931039)),
    ("pctran_nppad", (12, 96, 61), (0, 600), "LOCA/10", "P", (155.50001525878906, 93.05142211914062)),
    ("cmip6_seattle", (204, 1, 86), (2015, 2100), "ssp126/NEX/ACCESS-ESM1-5", "tas", (13.852785, 14.522295)),
    (f"{PROBES}/0/U", (1, 12, 10), (92.0002, 92.002), "U", "Probe 0_x", (0.00301986, 0.00235935)),
    (f"{PROBES}/0/p", (1, 1, 10), (92.0002, 92.002), "p", "Probe 0", (0.0346514, 0.0134652)),
    (f"{PROBES}/*/p", (1, 1, 13), (92.0002, 92.0026), "p", "Probe 0", (0.0346514, 0.0346514)),
    (f"{FORCES}/0", (1, 18, 13), (10, 130), "forces", "forces_pressure_x", (-222.5302, -2.643121)),
    (f"{FORCES}/100", (1, 2, 2000), (100.01, 120), "coefficient", "Cd", (1.6845, 1.69336)),
    ("fds/vort*devc.csv", (1, 16, 361), (0, 0.04), "vort2d_80_devc", "Profile", (35.746222, 35.041905)),
    ("fds/St*devc.csv", (1, 2, 11), (0, 100), "Steckler_010_devc", "HGL Temp", (22, 63.16)),
    ("fds/*hrr.csv", (1, 11, 11), (0, 100), "Steckler_010_hrr", "HRR", (0, 48.39)),
    ("openmodelica", (1, 13, 792), (0, 14.32688458972648), "BouncingBall_res", "y", (10, 2.952604834655467)),
    ("fluent/drag*", (1, 1, 100), (20.241, 20.34), "drag-rfile", "drag", (0.15761558975, 0.15880228649)),
    ("fluent/sq*", (1, 151, 5), None, "sqvelx", "sqvelx(circle_0)", (-0.1196056231856, -0.1655160039663)),
    ("french/data1*", (1, 2, 35), (0, 1.36), "data1_avimeca3", "x", (162, 595)),
    ("french/data2*", (1, 2, 21), (0, 0.8), "data2_avimeca3", "x", (0.079, 1.71)),
    ("excel", (1, 6, 616), (20, 635), "xi_moisture_model_out", "temperature", (20, 635)),
    ("npfda", (54, 1, 12), None, "0", "value", (21.7, 24.9)),
    ("ucr", (50, 1, 150), None, "0", "value", (-0.6478854, -0.63865722)),
]


@pytest.mark.parametrize(
    ("source", "shape", "span", "curve", "variable", "ends"), RAW, ids=[r[0] for r in RAW]
)
def test_raw_files_need_no_options(public_data, source, shape, span, curve, variable, ends):
    curves = read(public_data / "raw" / source)

    assert (curves.sizes["curve"], len(curves.data_vars), curves.sizes["time"]) == shape
    assert_allclose(curves[variable].sel(curve=curve)[[0, -1]], ends)
    if span:
        assert_allclose(curves["time"][[0, -1]], span)


def test_files_of_two_simulations_are_a_question(public_data):
    both = public_data / "raw" / "fds" / "*devc.csv"

    with pytest.raises(ValueError, match=r"(?s)--variables 'HGL Temp'.*--variables Profile"):
        read(both)
    assert read(both, variables="Profile")["curve"].values.tolist() == ["vort2d_80_devc"]


def test_what_is_known_of_the_runs_comes_along(public_data):
    raw = public_data / "raw"
    bison, reek = read(raw / "raven_bison"), read(raw / "eclipse_reek")

    inputs = [name for name in bison.coords if bison[name].attrs.get("role") == "input"]
    assert inputs == ["temp", "grainRadius", "igDiffCoeff", "resolution", "gbDiffCoeff"]
    assert "BISON_FGR100_100.csv" in bison.attrs["notes"]
    assert reek["time"].values[-1] == np.datetime64("2003-02-01")
    assert read_inputs(raw / "eclipse_reek" / "parameters.csv")["REAL"].tolist()[:3] == [1, 36, 33]
    assert (read(raw / "cmip6_seattle")["status"] == "partial").sum() == 18
    assert read(raw / "ucr")["label"].values[0] == 2
    assert read(raw / "excel")["humidity_diffusivity"].isnull().sum() == 541
    assert read(raw / "fds" / "Steckler_010_hrr.csv")["HRR"].attrs["units"] == "kW"


def test_climate_ensembles_lose_their_empty_slots_and_keep_their_calendars(public_data):
    cmip = read(public_data / "netcdf" / "cmip5_tas_global_mon.nc")
    cells = read(public_data / "netcdf" / "downscaled_tg_mean.nc")

    assert (cmip.sizes["curve"], (cmip["status"] != "skipped").sum()) == (521, 521)
    assert (cmip["status"] == "partial").sum() == 104
    assert_allclose(
        cmip["tas"].sel(curve="rcp85/CanESM2/run1").dropna("time")[[0, -1]], [288.32794, 292.6953]
    )
    assert (cells.sizes["curve"], cells["time"].values[0].calendar) == (864, "noleap")
    assert_allclose(cells["tg_mean"][0, [0, -1]], [278.07468, 282.3199])


def test_padded_arrays_are_partial(public_data):
    curves = read(public_data / "labelled" / "NPPAD.npz")

    assert list(curves.data_vars) == ["P", "TAVG", "LVPZ", "PSGA", "PRB", "PWR"]
    assert (curves["status"] == "partial").sum() == 84
