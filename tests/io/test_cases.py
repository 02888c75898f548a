"""Runs that are spread over several files."""

import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from funcclust.io import read


@pytest.mark.parametrize("cases", [["case_1", "case_2", "case_10"], ["base", "cold", "hot"]], ids=" ".join)
@pytest.mark.parametrize(
    "pattern",
    ["{c}/{c}_{k}.csv", "{c}/out/{k}.csv", "{c}_{k}.csv", "{k}_{c}.csv", "{k}/{c}.csv", "{c}/{k}/0/data"],
)
def test_the_files_of_a_case_are_one_run(tmp_path, write, write_run, pattern, cases):
    for level, case in enumerate(cases):
        write_run(pattern.format(c=case, k="devc"), level, range(21), "Time,P,T")
        write_run(pattern.format(c=case, k="hrr"), -level, range(0, 21, 4), "Time,HRR")
        write_run(pattern.format(c=case, k="profile"), level, range(15), "x,u")

    curves = read(tmp_path)

    assert curves["curve"].values.tolist() == cases
    assert list(curves.data_vars) == ["P", "T", "HRR"]
    assert_allclose(curves["HRR"], np.arange(21) - np.arange(3)[:, None])
    assert "profile" in curves.attrs["notes"]


@pytest.mark.parametrize("heading", ["# Probe 0\n# Time\n", ""])
def test_unnamed_columns_take_the_name_of_their_file(tmp_path, write, heading):
    for case in range(3):
        for slope, field in enumerate(["p", "T"], 1):
            for start in (0, 10)[: 1 + case % 2]:
                rows = "".join(f"{t} {case + slope * t}\n" for t in range(start + 1, 21))
                write(f"case{case}/postProcessing/probes/{start}/{field}", heading + rows)
            write(f"case{case}/0/{field}", "internalField uniform 0;\n")

    curves = read(tmp_path)
    new = read(tmp_path / "case2", like=curves.attrs["recipe"])

    assert curves["curve"].values.tolist() == ["case0", "case1", "case2"]
    assert_allclose(curves["T"][:, -1], [40, 41, 42])
    assert_allclose(new["p"], curves["p"][2:])


def test_a_case_that_lacks_a_file_is_partial(tmp_path, write, write_run):
    for case in range(9):
        write_run(f"c{case}/a.csv", header="time,P")
        write_run(f"c{case}/b.csv", header="time,Q")
    (tmp_path / "c3/b.csv").unlink()
    write("c4/a.csv", "")

    assert read(tmp_path)["reason"].values[2:5].tolist() == ["", "lacks Q", "lacks P"]


@pytest.mark.parametrize("header", ["time,P\n", ""])
def test_files_with_the_same_columns_stay_runs(tmp_path, write, header):
    for name in ("a/cold", "a/mild", "a/hot", "b/cold", "b/mild", "b/hot"):
        write(f"{name}.csv", header + "".join(f"{t},{t % 3}\n" for t in range(9)))

    assert read(tmp_path).sizes["curve"] == 6


@pytest.mark.parametrize("form", ["wide", "long", "netcdf", "sheets"])
def test_files_that_each_hold_a_variable_are_joined_by_run_name(tmp_path, form):
    runs, times = pd.Index([f"run_{i}" for i in range(4)], name="run"), pd.Index(range(9), name="time")
    pressure = pd.DataFrame(np.arange(36.0).reshape(9, 4) ** 2, times, runs)
    tables = {"P": pressure, "T": -pressure if form == "sheets" else -pressure[runs[::-1]]}
    for name, table in tables.items():
        if form == "wide":
            table.to_csv(tmp_path / f"{name}.csv")
        elif form == "long":
            table.unstack().rename(name).to_csv(tmp_path / f"{name}.csv")
        elif form == "netcdf":
            table.unstack().rename(name).to_xarray().to_netcdf(tmp_path / f"{name}.nc")
        else:
            with pd.ExcelWriter(tmp_path / "a.xlsx", engine="openpyxl", mode="wa"[name == "T"]) as book:
                table.to_excel(book, sheet_name=name)

    curves = read(tmp_path)

    assert curves["curve"].values.tolist() == runs.tolist()
    assert_allclose(curves["P"], pressure.T)
    assert_allclose(curves["T"], -pressure.T)
    assert_allclose(read(tmp_path, like=curves.attrs["recipe"])["T"], -pressure.T)


@pytest.mark.parametrize(
    "names",
    [("{}.csv", "{}_restart.csv"), ("{}_part9.csv", "{}_part10.csv"), ("{}/out.csv", "{}/restart1/out.csv")],
)
def test_restarts_in_files_of_their_own_are_joined(tmp_path, write_run, names):
    for run in "ab":
        write_run(names[0].format(run), times=range(12))
        write_run(names[1].format(run), times=range(10, 20))

    curves = read(tmp_path)

    assert curves["curve"].values.tolist() == ["a", "b"]
    assert_allclose(curves["P"], [range(20)] * 2)


def test_numbered_parts_that_start_together_are_runs(tmp_path, write_run):
    for part in range(3):
        write_run(f"part_{part}.csv")

    assert read(tmp_path).sizes["curve"] == 3


def test_compressed_runs_are_read_and_backups_are_not(tmp_path, write_run):
    for run in "ab":
        (tmp_path / f"{run}.csv.gz").write_bytes(gzip.compress(write_run(f"{run}.csv.bak").read_bytes()))

    assert read(tmp_path)["curve"].values.tolist() == ["a", "b"]


def test_a_variable_keeps_its_printed_precision_on_the_times_of_another_file(tmp_path, write, write_run):
    for case in range(4):
        write_run(f"c{case}/a.csv", times=range(211), header="time,T")
        write(
            f"c{case}/b.csv", "time,P\n" + "".join(f"{t},101325.{(t + case) % 2}\n" for t in range(0, 211, 7))
        )

    assert read(tmp_path)["P"].attrs["resolution"] == pytest.approx(0.1)


def test_unnamed_values_of_two_groups_of_runs_are_not_joined(tmp_path, write, write_run):
    for group in ("cold", "hot"):
        write_run(f"wide/{group}.csv", header="time,run_1,run_2,run_3")
        for run in range(3):
            write_run(f"files/{group}_{run}.csv", header="time,value")

    assert read(tmp_path / "wide").sizes["curve"] == read(tmp_path / "files").sizes["curve"] == 6
