"""Campaigns of many files, and the things that lie among them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from funcclust.cli.inspect import inspect
from funcclust.datasets import write_campaign
from funcclust.io import from_runs, read


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (["run_10.csv", "run_2.csv"], ["run_2", "run_10"]),
        (["case7/out/a.csv", "case8/out/a.csv"], ["case7", "case8"]),
        (["A/10.csv", "B/-1.5.csv", "B/10.csv"], ["A/10", "B/10", "B/-1.5"]),
        (["1/out.csv", "2/out.csv", "3/out.csv"], ["1", "2", "3"]),
        (["cold.csv", "hot.txt"], ["cold.csv", "hot.txt"]),
    ],
)
def test_runs_are_named_by_what_differs_in_their_paths(tmp_path, write_run, files, names):
    paths = [write_run(f"study [1]/{file}") for file in files]

    for source in (tmp_path, paths, str(tmp_path / "**" / "*.*")):
        assert read(source)["curve"].values.tolist() == names


def test_broken_runs_get_a_row_and_other_files_a_note(tmp_path, write, write_run):
    for run in range(5):
        write_run(f"run_{run}.csv", level=run)
    write_run("run_5.csv", times=[0])
    write_run("run_6.csv", times=[])
    write("run_7.csv", "")
    write("run_8.csv", "Segmentation fault\n")
    (tmp_path / "run_9.csv").write_bytes(bytes(range(256)))
    (tmp_path / "run_10.csv").symlink_to("gone.csv")
    strays = {
        "inputs.csv": "run,size,delay\nrun_0,1,8\nrun_1,2,3\nrun_2,3,5\n",
        "README.md": "# Study 3\nMade in 2024 with 12 cores.\n",
        "run_1.log": "solver started\n",
        ".DS_Store": "x",
    }
    for name, text in {**strays, "out/model.nc": "", "out/summary.json": '{"n_clusters": 2}'}.items():
        write(name, text)

    curves = read(tmp_path)

    assert curves["status"].values.tolist() == ["complete"] * 5 + ["skipped"] * 6
    assert curves["reason"].values[5:7].tolist() == ["too short: one point", "too short: no points"]
    assert_array_equal(curves["P"][:5], np.arange(5)[:, None] + np.arange(6))
    aside = "\n".join(line for line in curves.attrs["notes"].splitlines() if line.startswith("Set aside"))
    assert all(name in aside for name in [*strays, "own output"])


@pytest.mark.parametrize("out", [".", "results"])
def test_earlier_results_among_the_runs_change_nothing(tmp_path, write, write_run, out):
    for run in range(3):
        write_run(f"run_{run}.csv")
    write(f"{out}/summary.json", '{"n_clusters": 2}')
    write(f"{out}/model.nc", "")
    centers = write_run(f"{out}/centers.csv")

    for source in (tmp_path, str(tmp_path / "**" / "*.csv"), list(tmp_path.rglob("*.csv"))):
        assert read(source)["curve"].values.tolist() == ["run_0", "run_1", "run_2"]
    assert read(centers).sizes["curve"] == 1


def test_files_of_one_campaign_may_differ_in_form(tmp_path, write, write_run):
    for run in range(30):
        write_run(f"run_{run}.csv", times=range(3))
    write("run_11.csv", "TIME;t;p\n0;0;0\n1,0;2;1\n2;4,0;2\n", "utf-16")
    write("run_12.csv", "time,P,T\n0,0,0\n\n# checkpoint\n1,1,2\n2,2,4")
    write("run_13.csv", "time,T,P\r\n0,0,0\r\n1,2,1\r\n2,4,2\r\n")

    curves = read(tmp_path)

    assert_array_equal(curves["P"], [[0, 1, 2]] * 30)
    assert_array_equal(curves["T"], [[0, 2, 4]] * 30)


def test_a_run_in_other_units_is_converted(tmp_path, write_run):
    for run, unit in enumerate(["Pa", "Pa", "bar"]):
        write_run(f"run_{run}.csv", header=f"time,P ({unit})")

    curves = read(tmp_path)

    assert_array_equal(curves["P"][:, -1], [5, 5, 5e5])
    assert "Converted P from bar to Pa where needed, as in: run_2" in curves.attrs["notes"]


def test_a_master_table_lists_the_runs_and_their_inputs(tmp_path, write, write_run):
    for run in (0, 1, 2, 9):
        write_run(f"out/case_{run}.csv", level=run)
    master = write(
        "master.csv",
        "size,pump,prefix,filename\n2.5,on,2,out/case_2.csv\n0.5,off,0,C:\\old\\out\\case_0.csv\n"
        "1.5,on,1,out/case_1.csv\n3.5,on,3,out/case_3.csv\n",
    )

    for source in (master, tmp_path):
        curves = read(source)
        assert curves["curve"].values.tolist() == ["case_0", "case_1", "case_2", "case_3"]
        assert_array_equal(curves["size"], [0.5, 1.5, 2.5, 3.5])
        assert_array_equal(curves["P"][:, 0], [0, 1, 2, np.nan])
        assert [name for name in curves.coords if curves[name].attrs.get("role") == "input"] == [
            "size",
            "pump",
        ]
    assert "case_9.csv" in curves.attrs["notes"]


def test_a_list_of_a_few_files_is_no_master(tmp_path, write, write_run):
    for run in range(8):
        write_run(f"run_{run}.csv")
    write("slow.csv", "file,seconds\nrun_1.csv,900\nrun_4.csv,950\n")

    assert read(tmp_path).sizes["curve"] == 8


def test_restart_folders_are_joined(tmp_path, write_run):
    for case in ("a", "b"):
        write_run(f"{case}/probes/0/p", level=50, times=range(1, 13))
        write_run(f"{case}/probes/9.5/p", level=0, times=range(10, 21))
    write_run("c/probes/0/p", times=range(1, 21))

    curves = read(tmp_path)

    assert curves["curve"].values.tolist() == ["a", "b", "c"]
    assert_array_equal(curves["P"][0], np.r_[50 + np.arange(1, 10), 10:21])


def test_files_that_each_name_their_one_column_after_the_run_are_one_variable(tmp_path, write_run):
    for run in range(4):
        write_run(f"run_{run}.csv", level=run, header=f"time,drag-{run}")

    assert_array_equal(read(tmp_path)["value"][:, 0], range(4))


@pytest.mark.parametrize(("keys", "names"), [("ab cd", "a b c d"), ("ab ab", "job0/a job0/b job1/a job1/b")])
def test_tables_that_share_a_campaign_keep_their_names_unless_they_clash(tmp_path, write, keys, names):
    for job, runs in enumerate(keys.split()):
        write(f"job{job}.csv", "run,time,y\n" + "".join(f"{run},{t},{t}\n" for run in runs for t in range(4)))

    assert read(tmp_path)["curve"].values.tolist() == names.split()


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    folder = tmp_path_factory.mktemp("campaign")
    write_campaign(folder, 120, seed=1)
    return folder, read(folder)


def test_the_campaign_matches_a_plain_reading_of_each_file(campaign):
    folder, curves = campaign
    truth = pd.read_csv(folder / "truth.csv")

    assert curves["curve"].values.tolist() == truth["run"].tolist()
    assert_array_equal(curves["status"] == "partial", truth["crashed"])
    for name in truth["run"]:
        run = pd.read_csv(folder / "runs" / f"{name}.csv").drop_duplicates("time").sort_values("time")
        expected = np.interp(curves["time"], run["time"], run["T_K"], right=np.nan)
        # Where lines between the grid's points would miss its shape, a point holds the mean of its cell.
        grid, found = curves["time"].values, curves["T_K"].sel(curve=name).values
        for point in np.flatnonzero(~np.isclose(found, expected, rtol=1e-7, equal_nan=True)):
            cell = (grid[point] + grid[[max(point - 1, 0), min(point + 1, len(grid) - 1)]]) / 2
            mean = np.interp(np.linspace(*cell, 2001), run["time"], run["T_K"]).mean()
            assert found[point] == pytest.approx(mean, rel=1e-5)


def test_a_new_run_is_read_like_the_earlier_ones_in_any_format(campaign, tmp_path):
    folder, curves = campaign
    name = curves["curve"].values[curves["status"] == "partial"][0]
    run = pd.read_csv(folder / "runs" / f"{name}.csv")
    run[["void", "time", "T_K"]].assign(extra=1.0).to_excel(tmp_path / "new.xlsx", index=False)
    run.assign(run="new").to_parquet(tmp_path / "long.parquet")
    like = curves.attrs["recipe"]

    for new in (
        read(tmp_path / "new.xlsx", like=like),
        read(tmp_path / "long.parquet", like=like),
        from_runs([run], like=like),
    ):
        assert list(new.data_vars) == ["P_Pa", "T_K", "void"]
        assert_array_equal(new["time"], curves["time"])
        assert_allclose(new["T_K"][0], curves["T_K"].sel(curve=name))
    assert read(tmp_path / "new.xlsx", like=like)["P_Pa"].isnull().all()


def test_one_new_curve_is_read_like_a_wide_table(write):
    like = read(write("old.csv", "time,run_1,run_2\n0,1,2\n1,2,3\n2,3,4\n")).attrs["recipe"]

    for text in (
        "time,run_9\n0,5\n2,7\n",
        "run,0,1,2\nrun_9,5,6,7\n",
        "run,time,y\nrun_9,0,5\nrun_9,2,7\n",
        "5,6,7\n",
    ):
        assert_array_equal(read(write("new.csv", text), like=like)["value"], [[5, 6, 7]])


def test_a_new_run_with_other_variables_is_refused(write_run):
    like = read(write_run("old.csv", header="time,P")).attrs["recipe"]

    with pytest.raises(ValueError, match="it has T, but not P"):
        read(write_run("new.csv", header="time,T"), like=like)


def test_notes_stay_short_for_many_files(tmp_path, write, write_run):
    for run in range(300):
        write_run(f"run_{run}.csv", times=[0, 1, 2, 3, 2, 3, 4])
        write(f"run_{run}.log", "done\n")

    notes = read(tmp_path).attrs["notes"]

    assert len(notes) < 2000
    assert notes.count("and 290 more") == 2


def test_inspect_shows_variables_decisions_and_faults(tmp_path, write_run, capsys):
    for run, times in enumerate([range(6)] * 4 + [range(3), []]):
        write_run(f"run_{run}.csv", times=times, header="Time (s),P (Pa)")

    inspect(str(tmp_path))

    shown = capsys.readouterr().out
    for line in (
        "4 complete, 1 partial, 1 skipped",
        "P  0 to 5 Pa",
        "The time is 'Time'",
        "run_4: stops at 2",
    ):
        assert line in shown


def test_nothing_to_read_is_said_plainly(tmp_path, write):
    with pytest.raises(FileNotFoundError, match="no files"):
        read(tmp_path)
    with pytest.raises(FileNotFoundError, match="matches"):
        read(tmp_path / "*.csv")
    with pytest.raises(ValueError, match=r"a\.txt"):
        read([write("a.txt", "some words\n"), write("b.txt", "more words\n")])


def test_a_file_under_a_familiar_heading_may_still_hold_several_runs(tmp_path, write_run):
    write_run("job_0.csv", times=range(6))
    for job in range(1, 4):
        write_run(f"job_{job}.csv", times=[*range(6)] * 2)

    assert read(tmp_path).sizes["curve"] == 7
