"""Formats that announce themselves, each written as its specification lays down."""

import io
import pickle
import tarfile

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal

from funcclust.io import open_blocks, read

TIMES = np.arange(9) * 0.5
CURVES = np.array([[3.0], [1], [4], [2], [6]]) + np.sqrt(TIMES)

# Arrays by their paths, as people lay them out.
TREES = {
    "flat": {"t": TIMES, "y": CURVES},
    "time first": {"out/time": TIMES, "out/y": CURVES.T},
    "time above": {"time": TIMES, "fluid/y/data": CURVES},
    "time for each": {"time": np.tile(TIMES, (5, 1)), "y": CURVES},
    "unnamed time": {"wavelength": TIMES, "y": CURVES.T},
    "a group a run": {f"runs/r{i}/{k}": v for i, y in enumerate(CURVES) for k, v in [("t", TIMES), ("y", y)]},
    "an array a run": {"time": TIMES} | {f"run_{i}": y for i, y in enumerate(CURVES)},
    "one matrix": {"m": np.c_[TIMES, CURVES.T]},
}


def nested(tree):
    root = {}
    for path, array in tree.items():
        *groups, leaf = path.split("/")
        place = root
        for group in groups:
            place = place.setdefault(group, {})
        place[leaf] = array
    return root


@pytest.mark.parametrize("kind", ["h5", "mat", "mat 7.3"])
@pytest.mark.parametrize("tree", TREES)
def test_arrays_in_groups_are_found(tmp_path, tree, kind):
    path = tmp_path / "results.bin"
    if kind == "mat":
        scipy.io.savemat(path, nested(TREES[tree]))
    else:
        with h5py.File(path, "w", userblock_size=512 * (kind != "h5")) as file:
            for name, array in TREES[tree].items():
                file[name] = array if kind == "h5" else np.atleast_2d(array).T
        if kind != "h5":
            with path.open("r+b") as file:
                file.write(b"MATLAB 7.3 MAT-file")

    curves = pickle.loads(pickle.dumps(open_blocks(path))).whole()

    assert_array_equal(curves.to_dataarray(), [CURVES])
    assert_array_equal(curves["time"], TIMES)


def test_the_attributes_of_a_group_are_its_inputs_and_those_of_an_array_its_unit(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for name, size in [("cold", 1.5), ("hot", 2.5)]:
            file[f"{name}/log"] = np.rec.fromarrays([TIMES, size * TIMES], names="time,P")
            file[name].attrs.update(size=size, pump="on")
    with h5py.File(tmp_path / "b.h5", "w") as file:
        file["t"], file["P"] = TIMES, CURVES
        file["P"].attrs["units"] = np.bytes_("bar")

    curves = read(tmp_path / "a.h5")

    assert_array_equal(curves["P"].sel(curve="hot"), 2.5 * TIMES)
    assert (curves["size"].values.tolist(), curves["pump"].values.tolist()) == ([1.5, 2.5], ["on", "on"])
    assert read(tmp_path / "b.h5")["P"].attrs["units"] == "bar"


def test_groups_with_other_times_and_arrays_are_a_question(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["fast/t"], file["fast/P"], file["slow/t"], file["slow/T"] = (
            TIMES,
            CURVES,
            TIMES[::3],
            CURVES[:, ::3],
        )

    with pytest.raises(ValueError, match=r"(?s)--group fast.*--group slow"):
        read(tmp_path)
    assert_array_equal(read(tmp_path, group="slow")["T"], CURVES[:, ::3])


def test_a_square_of_noise_is_a_question(tmp_path):
    square = np.random.default_rng(0).normal(size=(9, 9))
    scipy.io.savemat(tmp_path / "a.mat", {"t": TIMES, "y": square})

    with pytest.raises(ValueError, match="--layout columns"):
        read(tmp_path)
    assert_array_equal(read(tmp_path, layout="columns")["value"], square.T)


def test_the_state_vector_of_each_matlab_run_is_its_variables(tmp_path):
    for run, curve in enumerate(CURVES):
        scipy.io.savemat(tmp_path / f"run{run}.mat", {"tout": TIMES[:, None], "yout": np.c_[curve, -curve]})

    assert_array_equal(read(tmp_path)["yout_2"], -CURVES)


@pytest.mark.parametrize("storage", ["binNormal", "binTrans"])
def test_modelica_results_have_aliases_units_and_parameters(tmp_path, storage):
    def characters(*lines):
        return np.array([list(line.ljust(20)) for line in lines])

    for run, curve in enumerate(CURVES):
        matrices = {
            "name": characters("time", "tank.h", "minus_h", "area"),
            "description": characters("Time [s]", "Level [m|mm]", "", "Area [m2]"),
            "dataInfo": np.array([[0, 1, 0, -1], [2, 2, 0, -1], [2, -2, 0, -1], [1, 2, 0, 0]], np.int32),
            "data_1": np.array([[0, run + 0.5], [4, run + 0.5]]),
            "data_2": np.c_[TIMES, curve],
        }
        matrices = {
            name: matrix.T.copy() if storage == "binTrans" else matrix for name, matrix in matrices.items()
        }
        kind = characters("Atrajectory", "1.1", "", storage)
        scipy.io.savemat(tmp_path / f"res{run}.mat", {"Aclass": kind, **matrices}, format="4")

    curves = read(tmp_path)

    assert_array_equal(curves.to_dataarray(), [CURVES, -CURVES])
    assert (curves["tank.h"].attrs["units"], curves["area"].values.tolist()) == (
        "m",
        [0.5, 1.5, 2.5, 3.5, 4.5],
    )


@pytest.mark.parametrize("program", ["ngspice", "LTspice", "LTspice fastaccess"])
def test_binary_spice_files_hold_their_steps_end_to_end(tmp_path, program):
    def heading(n_points):
        lines = [
            "Title: rc",
            "Plotname: Transient Analysis",
            f"Flags: real {program[8:]}",
            "No. Variables: 2",
        ]
        lines += [
            f"No. Points: {n_points}",
            "Variables:",
            "\t0\ttime\ttime",
            "\t1\tV(in)\tvoltage",
            "Binary:\n",
        ]
        return "\n".join(lines)

    if program == "ngspice":
        raw = b"".join(heading(9).encode() + np.c_[TIMES, curve].tobytes() for curve in CURVES)
    else:
        columns = [np.tile(TIMES * (-1) ** np.arange(9), 5), CURVES.ravel().astype("f4")]
        data = np.rec.fromarrays(columns).tobytes() if program == "LTspice" else b"".join(map(bytes, columns))
        raw = heading(45).encode("utf-16-le") + data
    (tmp_path / "rc.raw").write_bytes(raw)

    curves = read(tmp_path)

    assert_allclose(curves["V(in)"], CURVES, rtol=1e-6)
    assert_array_equal(curves["time"], TIMES)


def lammps_run(style, steps, level, end=""):
    if style == "multi":
        body = "".join(
            f"------------ Step {s} ----- CPU = 0.1 (sec) ---\nTemp     = {level + s}\n" for s in steps
        )
    elif style == "yaml":
        body = "---\nkeywords: ['Step', 'Temp', ]\ndata:\n" + "".join(
            f"  - [{s}, {level + s}, ]\n" for s in steps
        )
    else:
        body = "Step Temp\n" + "".join(f"{s} {level + s}\nWARNING: 3 atoms lost\n" for s in steps)
    return f"Per MPI rank memory allocation (min/avg/max) = 1 | 1 | 1 Mbytes\n{body}Loop time of 1\n{end}"


@pytest.mark.parametrize("style", ["one", "multi", "yaml"])
def test_lammps_runs_continue_one_another_after_a_minimisation(write, style):
    parts = [(range(3), 9, "Minimization stats:\n"), (range(4), 1), (range(3, 7), 1)]

    curves = read(
        write("log.lammps", "LAMMPS (2 Aug 2023)\n" + "".join(lammps_run(style, *p) for p in parts))
    )

    assert_array_equal(curves.to_dataarray(), [[range(1, 8)]])


def test_lammps_stages_that_start_again_are_runs_if_alike_and_else_a_question(write):
    looped = write("a.log", lammps_run("one", range(4), 1) + lammps_run("one", range(4), 2))
    reset = write("b.log", lammps_run("one", range(4), 1) + lammps_run("one", range(6), 2))

    assert_array_equal(read(looped)["Temp"][:, 0], [1, 2])
    with pytest.raises(ValueError, match=r"--group 2 +Step 0 to 5"):
        read(reset)
    assert_array_equal(read(reset, group=2)["Temp"], [range(2, 8)])


def test_a_netlogo_spreadsheet_has_its_runs_side_by_side(write):
    text = """"BehaviorSpace results (NetLogo 6.4.0)","Spreadsheet version 2.0"
"[run number]","1","1","2","2"
"density","10",,"20",
"[final]","2","7","1","9"

"[all run data]","[step]","fires","[step]","fires"
,"0","5","0","8"
,"1","6","1","9"
,"2","7",,
"""
    curves = read(write("a.csv", text))

    assert_array_equal(curves["fires"], [[5, 6, 7], [8, 9, np.nan]])
    assert curves["density"].values.tolist() == [10, 20]


@pytest.mark.parametrize("header", [True, False])
def test_an_archive_of_the_ema_workbench_is_read_packed(tmp_path, header):
    files = {
        "experiments.csv": pd.DataFrame({"rate": range(5), "scenario": range(5)}).to_csv(index=False),
        "TIME.csv": pd.DataFrame(np.tile(TIMES, (5, 1))).to_csv(index=False, header=header),
        "stock.csv": pd.DataFrame(CURVES).to_csv(index=False, header=header),
        "cost.cls": "5\n6\n7\n8\n9\n",
    }
    with tarfile.open(tmp_path / "results.tar.gz", "w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))

    curves = read(tmp_path)

    assert_allclose(curves.to_dataarray(), [CURVES])
    assert [curves[name].attrs["role"] for name in ("rate", "cost")] == ["input", "label"]


@pytest.mark.parametrize("kind", ["eso", "csv"])
def test_the_run_period_of_energyplus_follows_its_design_days_and_passes_the_new_year(write, kind):
    days = [(7, 21), (12, 30), (12, 31), (1, 1)]
    hours = [(i, *day, hour) for i, day in enumerate(days) for hour in range(1, 25)]
    if kind == "csv":
        lines = ["Date/Time,HALL:Temp [C](Hourly),Gas [J](Daily)"]
        lines += [f" {m:02}/{d:02}  {h:02}:00:00,{24 * i + h}" + ",99" * (h == 24) for i, m, d, h in hours]
    else:
        lines = ["Program Version,EnergyPlus, Version 24.1", "1,5,Environment Title[]"]
        lines += ["7,1,HALL,Temp [C] !Hourly", "End of Data Dictionary", "1,A,0,0,0,0"]
        lines += [f"2,{i},{m},{d},0,{h},0.00,60.00,Monday\n7,{24 * i + h}" for i, m, d, h in hours]
        lines.insert(-72, "1,RUN PERIOD 1,0,0,0,0")
    path = write(f"out.{kind}", "\n".join([*lines, ""]))

    curves = read(path)

    assert_array_equal(curves.to_dataarray(), [[range(25, 97)]])
    assert (list(curves.data_vars), set(np.diff(curves["time"]))) == (["HALL:Temp"], {np.timedelta64(1, "h")})
    assert_array_equal(read(path, group=1)["HALL:Temp"], [range(1, 25)])


def test_ts_cases_may_have_time_stamps_gaps_and_targets(write):
    text = "# A note\n@problemName a\n@timeStamps true\n@targetLabel true\n@data\n"

    curves = read(write("a.ts", text + "(0,1),(2,?),(10,3):0.5\n(0,4),(2,5),(10,6):1.5\n"))

    assert_array_equal(curves["value"], [[1, np.nan, 3], [4, 5, 6]])
    assert (curves["time"].values.tolist(), curves["label"].values.tolist()) == ([0, 2, 10], [0.5, 1.5])


def test_iamc_rows_are_converted_to_one_unit_and_may_skip_years(write):
    rows = ["a,low,W,Power,GW,1,2,3", "a,high,W,Power,MW,2000,4000,6000", "b,low,W,Power,GW,3,,9"]

    curves = read(write("a.csv", "\n".join(["Model,Scenario,Region,Variable,Unit,2020,2025,2030", *rows])))

    assert curves["curve"].values.tolist() == ["a/high", "a/low", "b/low"]
    assert_allclose(curves["Power"][:, [0, -1]], [[2, 6], [1, 3], [3, 9]])
    assert (curves["status"] == "complete").all()
