"""One campaign, as several tools write it."""

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import xarray as xr
from numpy.testing import assert_allclose

import funcclust as fc
from funcclust.io.units import convert

TIME, RUNS = np.arange(12) / 2, ["base", "dry", "high", "low", "wet"]
P = 20 + np.arange(5)[:, None] * np.sin(TIME / 3) + TIME + np.arange(5)[:, None] / 7
T = 500 + 9 * P
LONG = pd.DataFrame(
    {"scenario": np.repeat(RUNS, 12), "time": np.tile(TIME, 5), "P": P.ravel(), "T": T.ravel()}
)
MELTED = LONG.melt(["scenario", "time"])


def block(run):
    return "".join(f"{t} {p} {q}\n" for t, p, q in zip(TIME, P[run], T[run], strict=True))


@pytest.mark.parametrize(
    "text",
    [
        MELTED.to_csv(),
        MELTED.rename(columns={"variable": "name"}).to_csv(index=False),
        LONG.pivot(index="time", columns="scenario").to_csv(),
        LONG.pivot(index="time", columns="scenario").swaplevel(axis=1).to_csv(),
        LONG.assign(scenario=np.repeat(range(5), 12)).pivot(index="time", columns="scenario").to_csv(),
        LONG.pivot(index="scenario", columns="time").to_csv(),
        LONG.to_csv(index=False) + "\nSource: a study,,,\n,,,\nNote: rounded\n",
        'VARIABLES = "t","P","T"\n'
        + "".join(f'ZONE T="{RUNS[i]}", I=12, F=POINT\n{block(i)}' for i in range(5)),
        "time P T\n" + "".join(f"Scenario {RUNS[i]}\n{block(i)}" for i in range(5)),
    ],
    ids=[
        "melt with its index",
        "tidyr",
        "pivot",
        "pivot by run",
        "pivot by number",
        "pivot by time",
        "footnotes",
        "Tecplot",
        "titled blocks",
    ],
)
def test_one_table(tmp_path, text):
    (tmp_path / "a.txt").write_text(text)

    assert_allclose(fc.read(tmp_path / "a.txt")[["P", "T"]].to_dataarray(), [P, T])


def test_files_with_a_row_for_each_variable_beside_a_summary(tmp_path):
    for i, run in enumerate(RUNS):
        pd.DataFrame([P[i], T[i]], pd.Index(["P", "T"], name="Time"), TIME).to_csv(tmp_path / f"case{i}.csv")
        (tmp_path / "summary.csv").write_text(f"run,P,T\n0,3,9\n1,2,7\n2,5,8\n{run},1,1\n".replace(run, "3"))

    assert_allclose(fc.read(tmp_path)[["P", "T"]].to_dataarray(), [P, T])


def test_pairs_of_time_and_value_and_labels_that_come_in_turn(tmp_path):
    pairs = {
        f"{run} {axis}": each
        for run, p in zip(RUNS, P, strict=True)
        for axis, each in (("X", TIME), ("Y", p))
    }
    pd.DataFrame(pairs).to_csv(tmp_path / "a.csv", index=False)
    curves = np.random.default_rng(0).normal(size=(30, 1)) + np.sin(np.arange(24) / 5)
    np.savetxt(tmp_path / "b.tsv", np.c_[1 + np.arange(30) % 3, curves], "%.9g", "\t")

    assert_allclose(fc.read(tmp_path / "a.csv")["value"], P)
    assert_allclose(fc.read(tmp_path / "b.tsv")["value"], curves, rtol=1e-7)


@pytest.mark.parametrize(
    ("heading", "cells", "last"),
    [
        ("Time", ["0 days 00:00:00", "0 days 12:00:00", "1 days 00:00:00"], 86400),
        ("Time", ["23:00:00", "23:30:00", "00:00:00"], 86400),
        (
            "Time",
            ["2001-01-01_00:00:00", "2001-01-01_06:00:00", "2001-01-02_00:00:00"],
            np.datetime64("2001-01-02"),
        ),
        ("Time", ["0 sec", "0.5 sec", "1 sec"], 1),
        ("Time", ["00:50.0", "01:00.0", "01:10.5"], 70.5),
        ("Year", ["2011/12", "2012/13", "2013/14"], 2013),
        ("Days,Hours", ["0,12:00:00", "1,00:00:00", "1,12:00:00"], 1.5),
        ("date", ["20200130", "20200131", "20200201"], np.datetime64("2020-02-01")),
        ("year,month,day", ["2020,1,30", "2020,1,31", "2020,2,1"], np.datetime64("2020-02-01")),
        ("Date,Hour", ["2020-01-13,23", "2020-01-14,0", "2020-01-14,1"], np.datetime64("2020-01-14T01")),
    ],
)
def test_times(tmp_path, heading, cells, last):
    (tmp_path / "a.csv").write_text(
        f"{heading},P\n" + "".join(f"{cell},{i * i}.5\n" for i, cell in enumerate(cells))
    )

    curves = fc.read(tmp_path / "a.csv")

    assert (curves["P"].values.tolist(), list(curves), curves["time"].values[-1]) == (
        [[0.5, 1.5, 4.5]],
        ["P"],
        last,
    )


def test_a_named_time_that_cannot_be_read_is_not_replaced_by_row_numbers(tmp_path):
    (tmp_path / "a.csv").write_text("Time,P\n" + "".join(f"week {i},{i * i}\n" for i in range(20)))

    with pytest.raises(ValueError, match="'week 0', would not be read"):
        fc.read(tmp_path / "a.csv")


@pytest.mark.parametrize(
    "curves", [1e20 * np.exp(-np.outer([1, 2, 3], TIME) / 9), -66.9 - 6 * TIME + np.c_[[0, 4, 5]]]
)
def test_real_values_that_equal_a_fill_value_are_kept(tmp_path, curves):
    pd.DataFrame(curves, pd.Index(RUNS[:3], name="run"), TIME).to_csv(tmp_path / "a.csv", float_format="%.8g")

    assert_allclose(fc.read(tmp_path / "a.csv")["value"], curves)


def test_groups_keep_their_failed_runs_and_convert_their_units(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for i, (unit, offset, length) in enumerate(
            [("K", 0, 12), ("K", 0, 12), ("degC", 273.15, 12), ("K", 0, 1)]
        ):
            file[f"run{i}/time"], file[f"run{i}/T"] = TIME[:length], T[i, :length] - offset
            file[f"run{i}/T"].attrs["units"] = unit

    curves = fc.read(tmp_path / "a.h5")

    assert_allclose(curves["T"][:3], T[:3])
    assert curves["status"].values[3] == "skipped"


def test_a_recipe_remembers_the_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as file:
        for name, values in (("pressure", P), ("heat", T[:3])):
            pd.DataFrame(values.T, pd.Index(TIME, name="time")).add_prefix("run").to_excel(
                file, sheet_name=name
            )
    recipe = fc.read(tmp_path / "a.xlsx", group="heat").attrs["recipe"]

    assert_allclose(fc.read(tmp_path / "a.xlsx", like=recipe)["value"], T[:3])


def test_lammps_runs_without_their_preamble_are_joined(tmp_path):
    rows = ["".join(f"{step} {step / 7:.3f}\n" for step in range(start, start + 11)) for start in (0, 10, 20)]
    runs = "".join(f"run 10 pre no\nStep Temp\n{each}Loop time of 0.1 on 1 procs\n" for each in rows)
    (tmp_path / "log.lammps").write_text("LAMMPS (2 Aug 2023)\n" + runs)

    assert fc.read(tmp_path / "log.lammps")["time"].values.tolist() == list(range(31))


def test_turns_gases_and_towers_of_powers():
    assert (convert(60, "rpm", "Hz"), convert(1, "Gt CO2/yr", "Mt CO2/yr")) == pytest.approx((1, 1000))
    with pytest.raises(ValueError, match="cannot be converted"):
        convert(1, "m**9**9**9", "m")


@pytest.mark.parametrize("indent", range(1, 7))
def test_indented_numbers_have_no_row_labels(tmp_path, indent):
    rows = "".join(f"     {step / 4:.2f}     {9 - step}.5\n" for step in range(6))
    (tmp_path / "a.out").write_text(f"    Time    Height\n{' ' * indent}(sec)     (m)\n{rows}")

    curves = fc.read(tmp_path / "a.out")

    assert (curves["time"].values[-1], curves["Height"].values[0, -1]) == (1.25, 4.5)


def test_days_one_below_another_are_runs_but_a_night_is_one(tmp_path):
    for name, hours in {"days": [*range(24)] * 2, "nights": [*range(20, 24), *range(6)] * 2}.items():
        rows = "".join(f"{hour:02}:00,{row / 3:.3f}\n" for row, hour in enumerate(hours))
        (tmp_path / f"{name}.csv").write_text(f"Time,P\n{rows}")

    days, nights = fc.read(tmp_path / "days.csv"), fc.read(tmp_path / "nights.csv")

    assert (days["P"].shape, nights["P"].shape) == ((2, 24), (2, 10))
    assert_allclose(nights["time"], 3600 * np.arange(20, 30))


def test_a_pivot_in_parquet(tmp_path):
    LONG.pivot(index="time", columns="scenario").to_parquet(tmp_path / "a.parquet")

    assert_allclose(fc.read(tmp_path / "a.parquet").to_dataarray(), [P, T])


@pytest.mark.parametrize(
    "arrays",
    [
        {"t": TIME, "P": P, "T": T.T},
        {"time": TIME} | {f"runs/{RUNS[i]}/{v}": y[i] for i in range(5) for v, y in (("P", P), ("T", T))},
        {f"run_{i}": np.c_[TIME, P[i], T[i]] for i in range(5)},
    ],
    ids=["one variable transposed", "a time above the groups", "a table for each run"],
)
def test_arrays_in_hdf5(tmp_path, arrays):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update(arrays)

    curves = fc.read(tmp_path / "a.h5")

    assert_allclose(curves.to_dataarray(), [P, T])
    assert_allclose(curves["time"], TIME)


@pytest.mark.parametrize("suffix", ["npz", "mat"])
def test_the_solution_of_an_ode_solver_is_one_run(tmp_path, suffix):
    save = scipy.io.savemat if suffix == "mat" else lambda path, arrays: np.savez(path, **arrays)
    for i in range(5):
        save(tmp_path / f"run{i}.{suffix}", {"t": TIME, "y": np.array([P[i], T[i]])})

    assert_allclose(fc.read(tmp_path)[["y_1", "y_2"]].to_dataarray(), [P, T])
    assert fc.read(tmp_path, layout="rows").sizes["curve"] == 10


def test_a_small_last_share_still_holds_runs(tmp_path):
    curves = np.random.default_rng(0).random((45, 12))
    for i in range(3):
        np.savez(tmp_path / f"share{i}.npz", t=TIME, y=curves[20 * i : 20 * i + 20])

    assert_allclose(fc.read(tmp_path)["value"], curves)


@pytest.mark.parametrize(("second", "n_runs"), [(slice(6, 12), 5), (slice(6), 10)])
def test_periods_are_joined_if_one_takes_over_from_the_other(tmp_path, second, n_runs):
    months = pd.date_range("2001", periods=12, freq="MS")
    for i in range(5):
        for period, rows in (("200101-200106", slice(6)), ("200107-200112", second)):
            run = xr.Dataset({"tas": ("time", T[i, rows])}, {"time": months[rows]})
            run.to_netcdf(tmp_path / f"tas_r{i}_{period}.nc")

    curves = fc.read(tmp_path)["tas"]

    assert curves.sizes["curve"] == n_runs
    assert_allclose(curves[-1], T[-1, : second.stop])
