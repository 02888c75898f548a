"""Small files of kinds that are easily misread. They are made up, and lie in the folder "cases"."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from funcclust.io import read

CASES = Path(__file__).parent / "cases"
THERMO = ["Temp", "PotEng", "KinEng", "TotEng", "Press", "Pxx", "Pyy", "Pzz", "Density"]

# The file, its runs, variables and span, and a run with the first value of its first variable.
READINGS = [
    ("year-header-lost/paths.csv", 8, ["value"], (2020, 2060), "birch", 301.5),
    ("year-header-lost/scenarios.xlsx", 3, ["Capacity"], (2020, 2040), "brisk", 3.5),
    ("stacked-repeated-time/sweep.txt", 6, ["V(tank)", "I(Rload)"], (0, 0.005), "2", 2.4),
    ("stacked-steady-output-as-key/sweep.txt", 30, ["V(tank)", "I(Rload)"], (0, 0.005), "3", 2.2),
    ("iamc-variable-rows/scenarios.csv", 4, ["Emissions|CO2", "Temperature"], (2010, 2100), "late", 38000.5),
    ("ema-results", 6, ["share", "stock"], (2030, 2085), 1, 0.01),
    ("netlogo-table/one-metric.csv", 4, ["count frogs"], (0, 7), "3", 22),
    ("netlogo-table/two-metrics.csv", 4, ["count frogs", "count flies"], (0, 7), "2", 21),
    ("lammps-log/wide.log", 1, THERMO, (0, 900), "wide", 1.03503),
    ("lammps-log/two-runs.log", 1, ["Temp", "Pxx", "Press"], (0, 2200), "two-runs", 1),
    ("sktime-ts/one.ts", 6, ["value"], (0, 9), 1, 0.48),
    ("sktime-ts/two.ts", 6, ["value_1", "value_2"], (0, 9), 1, -0.82),
    ("exodus/block.e", 4, ["temperature"], (0, 25), "2", 20),
    ("ltspice-ac/bode.txt", 3, ["V(out) gain", "V(out) phase"], (100, 1e5), "2", -1.736831e-3),
    ("spice-ascii-raw/rc.raw", 1, ["V(cap)", "V(src)", "I(V1)", "I(C1)", "I(R1)"], (0, 0.0118), "rc", 0),
    ("quoted-lines/table.csv", 3, ["level"], (0, 4), "2", 4),
]


@pytest.mark.parametrize(
    ("name", "n_runs", "variables", "span", "run", "first"), READINGS, ids=[r[0] for r in READINGS]
)
def test_a_known_case_needs_no_option(name, n_runs, variables, span, run, first):
    curves = read(CASES / name)

    assert (curves.sizes["curve"], list(curves.data_vars)) == (n_runs, variables)
    assert_allclose(curves["time"][[0, -1]], span)
    assert_allclose(curves[variables[0]].sel(curve=run)[0], first)


@pytest.mark.parametrize("name", ["matlab-mat/runs.mat", "hdf5-group/flat.h5", "hdf5-group/runs.h5"])
def test_arrays_without_named_axes_follow_their_time(name):
    curves = read(CASES / name)

    assert dict(curves.sizes) == {"curve": 4, "time": 11}
    assert_allclose(curves["time"], np.linspace(0, 5, 11))


def test_what_a_format_says_of_its_runs_comes_along():
    ema, iamc = read(CASES / "ema-results"), read(CASES / "iamc-variable-rows")
    netlogo = read(CASES / "netlogo-table" / "one-metric.csv")

    assert_array_equal(ema["delay"], pd.read_csv(CASES / "ema-results" / "experiments.csv")["delay"])
    assert ema["delay"].attrs["role"] == netlogo["birth-rate"].attrs["role"] == "input"
    assert netlogo["birth-rate"].values.tolist() == [10, 10, 20, 20]
    assert [iamc[name].attrs["units"] for name in iamc.data_vars] == ["Mt CO2/yr", "K"]
    assert read(CASES / "sktime-ts" / "two.ts")["label"].values.tolist() == [1, 2] * 3
    assert read(CASES / "ltspice-ac")["C"].values.tolist() == [1e-9, 2e-9, 3e-9]


def test_a_column_that_a_later_lammps_run_adds_is_missing_before():
    press = read(CASES / "lammps-log" / "two-runs.log")["Press"][0]

    assert_array_equal(press.notnull(), press["time"] >= 1100)


def test_energyplus_hours_end_at_24():
    times = read(CASES / "energyplus-dates")["time"]

    assert times.dt.strftime("%m/%d %H").values[[0, 23, -1]].tolist() == ["03/04 01", "03/05 00", "03/06 00"]
    assert_array_equal(np.diff(times), np.full(47, np.timedelta64(1, "h")))


def test_the_notes_give_the_unit_of_a_grid_of_dates():
    assert "integrate over days" in read(CASES / "date-grid-unit").attrs["notes"]


@pytest.mark.parametrize("name", ["stacked-repeated-time", "stacked-steady-output-as-key"])
def test_stacked_runs_are_found_without_the_lines_that_announce_them(tmp_path, name):
    lines = (CASES / name / "sweep.txt").read_text().splitlines()
    (tmp_path / "a.txt").write_text("\n".join(["time\tV\tI", *(line for line in lines if line[0].isdigit())]))

    assert_array_equal(read(tmp_path).to_dataarray(), read(CASES / name).to_dataarray())


def test_a_table_with_the_default_labels_of_pandas_and_four_columns_is_a_question():
    with pytest.raises(ValueError, match="--layout columns --time none   4 runs of 30 points"):
        read(CASES / "pandas-index-columns")
    assert read(CASES / "pandas-index-columns", layout="columns", time="none")["value"].shape == (4, 30)
