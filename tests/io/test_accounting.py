"""A reading accounts for every header line, column, array and file, or else it is a question."""

import h5py
import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from random_tables import offered

from funcclust.io import read

CURVES = np.array([[3.0], [1], [4]]) + np.sqrt(np.arange(12))
TIMES = np.arange(12) / 4


def lines(header, rows, delimiter=","):
    return "\n".join([header, *(delimiter.join(map(str, row)) for row in rows), ""])


def test_the_clock_of_the_computer_is_not_the_time_of_the_model(tmp_path, write):
    for run, curve in enumerate(CURVES):
        rows = [(1.7e9 + 900 * run + 9.7 * i, 500 * i, y) for i, y in enumerate(curve)]
        write(f"seed_{run}.csv", lines("Wall time,Step,Value", rows))

    curves = read(tmp_path)

    assert curves["time"].attrs["long_name"] == "Step"
    assert_allclose(curves.to_dataarray(), [CURVES])


def test_the_envelope_beside_each_tracked_run_is_left_out(write):
    runs = ["calm-river-1", "bold-maple-2", "tiny-comet-3"]
    names = [f"{run} - loss{end}" for run in runs for end in ("", "__MIN", "__MAX")]

    curves = read(write("a.csv", lines(",".join(["Step", *names]), np.c_[range(12), CURVES.repeat(3, 0).T])))

    assert (curves["curve"].values.tolist(), list(curves.data_vars)) == (runs, ["loss"])
    assert_allclose(curves["loss"], CURVES)
    assert "loss__MIN" in curves.attrs["notes"]


def test_dates_at_the_end_of_names_are_the_times_of_several_variables(write):
    dates = pd.date_range("2020-01-31", periods=6, freq="ME")
    names = [f"{name}_{date:%Y%m%d}" for name in ("flow_1", "head_2_5") for date in dates]
    rows = [[name, *curve] for name, curve in zip(["0", "1", "base"], CURVES, strict=True)]

    curves = read(write("case.obs.csv", lines(",".join(["real_name", *names]), rows)))

    assert curves["curve"].values.tolist() == ["0", "1", "base"]
    assert_array_equal(curves["time"], dates)
    assert_allclose(curves["head_2_5"], CURVES[:, 6:])


def test_a_column_of_codes_stays_text_and_a_horizon_is_a_second_time(write):
    places = dict(zip(["US", "01", "02"], CURVES, strict=True))
    rows = [(at, i, f"2025-01-{i + 1:02}", y) for at, curve in places.items() for i, y in enumerate(curve)]

    curves = read(write("a.csv", lines("location,horizon,target_end_date,value", rows)))

    assert list(curves.data_vars) == ["value"]
    assert_allclose(curves["value"].sel(curve=list(places)), CURVES)
    assert "missing" not in curves.attrs["notes"]


def test_ids_that_are_written_as_floats_are_whole_numbers(write):
    rows = [[f"{x:.4E}" for x in (run, t, run + t / 2)] for run in (7, 12, 1001) for t in range(6)]

    curves = read(write("sdtab1", lines("TABLE NO.  1\n ID  TIME  DV", rows, "  ")))

    assert curves["curve"].values.tolist() == ["7", "12", "1001"]


def test_the_series_of_each_member_win_over_one_larger_array(tmp_path):
    for run, curve in enumerate(CURVES):
        arrays = {"carbon": ("time", curve), "uptake": ("time", -curve), "cover": (("plant", "time"), CURVES)}
        xr.Dataset(arrays, {"time": np.arange(12.0)}).to_netcdf(tmp_path / f"member_{run}.nc")

    curves = read(tmp_path)

    assert_allclose(curves.to_dataarray(), [CURVES, -CURVES])
    assert "cover" in curves.attrs["warnings"]
    with pytest.raises(ValueError, match=r"(?s)--variables carbon uptake.*--variables cover"):
        read(tmp_path / "member_0.nc")
    assert_allclose(read(tmp_path / "member_0.nc", variables="cover")["cover"], CURVES)


def test_names_that_do_not_fit_the_columns_are_a_question(write):
    rows = [("REACH", at + 1, 0, 2001 + t, CURVES[at, t], 9 * at - t) for t in range(12) for at in range(3)]
    path = write("output.rch", lines("  RCH  GIS  MON  FLOW_OUTcmsSEDCONCmg/kg", rows, "  "))

    with pytest.raises(ValueError, match="line 1 looks like names") as asked:
        read(path)

    readings = [read(path, **options).get("column 5") for options in offered(str(asked.value))]
    assert any(np.array_equal(values, CURVES) for values in readings)


def test_a_comment_with_a_word_for_each_column_is_no_header_above_another(write):
    text = lines("# NAMD system file\n#$LABELS step a_x a_y", np.c_[range(12), CURVES[:2].T], " ")

    with pytest.raises(ValueError, match="line 2 looks like names"):
        read(write("a.xst", text))


@pytest.mark.parametrize(
    "legend",
    [
        "# 1: Time (years)\n# 2: Mean heat flux (W)",
        "# column 1 --> Time (years) : Since the start.\n# column 2 --> Mean heat flux (W) : At the top.",
        '@ xaxis label "Time (years)"\n@ yaxis label "Mean heat flux (W)"\n@TYPE xy',
    ],
)
def test_a_legend_names_one_column_on_each_line(write, legend):
    curves = read(write("statistics", lines(legend, enumerate(CURVES[0]), " ")))

    assert_allclose(curves["Mean heat flux"], CURVES[:1])
    assert curves["time"].attrs["units"] == "years"


def test_frames_between_lines_of_text_are_no_curves(write):
    frames = [lines(f"ITEM: TIMESTEP {t}\nITEM: ATOMS", CURVES[:, t : t + 6], " ") for t in range(6)]

    with pytest.raises(ValueError, match="lines of text part it into blocks"):
        read(write("a.dump", "".join(frames)))


def test_a_finer_count_of_the_time_does_not_name_runs(write):
    rows = [(i // 3, i % 3, y) for i, y in enumerate(CURVES.ravel())]

    with pytest.raises(ValueError, match=r"(?s)'Inner_Iter' would name the runs.*--layout run"):
        read(write("history.csv", lines("Time_Iter,Inner_Iter,CD", rows)))


@pytest.mark.parametrize(
    ("header", "spelling"), [("YEAR DOY y", "%Y %j"), ("jday mon day yr y", "%j %m %d %Y")]
)
def test_a_day_of_the_year_is_part_of_the_date(write, header, spelling):
    dates = pd.date_range("2023-12-25", periods=12)

    curves = read(write("a.out", lines(header, zip(dates.strftime(spelling), CURVES[0], strict=True), " ")))

    assert_array_equal(curves["time"], dates)
    assert list(curves.data_vars) == ["y"]


@pytest.mark.parametrize(("header", "clock"), [("epoch,time,y", "{}.5"), ("Step,Time,y", "10:{:02}:00")])
def test_a_time_that_may_be_that_of_the_computer_is_a_question(write, header, clock):
    path = write("a.csv", lines(header, [(i, clock.format(3 * i), y) for i, y in enumerate(CURVES[0])]))
    count = header.partition(",")[0]

    with pytest.raises(ValueError, match=f"--time {count}"):
        read(path)
    assert_array_equal(read(path, time=count)["time"], range(12))


def test_a_time_that_cannot_be_read_is_not_replaced_by_row_numbers(write):
    rows = [(f"03/04 {hour:02}:00:00", y) for hour, y in enumerate(CURVES[0])]

    with pytest.raises(ValueError, match="'Date/Time', with times such as"):
        read(write("a.csv", lines("Date/Time,y", rows)))


def test_columns_without_names_are_runs_only_if_they_are_of_like_size(write):
    unlike = np.c_[np.arange(12) / 4, CURVES.T * [1, 1000, 0.01]]
    many = write("b.dat", lines("", np.c_[unlike, unlike[:, 1:], unlike[:, 1:]], " "))

    assert len(read(write("a.dat", lines("", unlike, " "))).data_vars) == 3
    with pytest.raises(ValueError, match=r"(?s)--layout columns --time 1 .*--layout run --time 1 "):
        read(many)
    assert read(many, layout="columns").sizes["curve"] == 9


def test_years_in_a_header_may_have_a_thousands_separator(write):
    path = write("a.csv", 'run,"2,010","2,020","2,030"\na,1.5,2.5,3\nb,2.5,3,4.5\n')

    assert read(path)["time"].values.tolist() == [2010, 2020, 2030]


def test_a_unit_that_is_undefined_is_none(write):
    rows = [(run, 2000 + t, "pH", 8 + t, "pH" if t else "(undefined)") for run in "ab" for t in range(4)]
    rows += [(run, 2000 + t, "T", t, "degC") for run in "ab" for t in range(4)]

    curves = read(write("a.csv", lines("scenario,year,variable,value,units", rows)))

    assert_array_equal(curves["pH"], [[8, 9, 10, 11]] * 2)
    assert curves["pH"].attrs["units"] == "pH"


def test_an_array_in_each_cell_is_several_variables(write):
    rows = [(t, " ".join(map(str, state))) for t, state in enumerate(CURVES.T)]

    curves = read(write("out.csv", lines("time,y", rows)))

    assert list(curves.data_vars) == ["y_1", "y_2", "y_3"]
    assert_allclose(curves.to_dataarray()[:, 0], CURVES)


def test_a_time_column_without_a_name_is_called_the_time(write):
    curves = read(write("a.dat", lines("", np.c_[np.arange(12) / 4, CURVES[0]], " ")))

    assert curves["time"].attrs["long_name"] == "time"


@pytest.mark.parametrize(("header", "time"), [("step age y", "age"), ("", "2")])
def test_a_count_of_steps_beside_a_physical_time_is_a_question(write, header, time):
    ages = np.cumsum(CURVES[1]) / 10
    path = write("a.dat", lines(header, zip(range(12), ages, np.cos(ages), strict=True), " "))

    with pytest.raises(ValueError, match=f"--layout run --time {time} "):
        read(path)
    assert_allclose(read(path, layout="run", time=time)["time"], ages)


def test_another_file_is_a_question_only_if_it_could_hold_the_curves(tmp_path, write, write_run):
    for run in range(4):
        write_run(f"run_{run}.csv")
    write("solver.log", "converged\n")
    assert read(tmp_path).sizes["curve"] == 4

    write_run("measured.csv", header="time,depth")
    with pytest.raises(ValueError, match=r"(?s)--variables P T.*--variables depth"):
        read(tmp_path)
    assert read(tmp_path, variables=["P", "T"]).sizes["curve"] == 4


def test_another_sheet_is_a_question_only_if_it_could_hold_the_curves(tmp_path):
    sheets = {
        "level": pd.DataFrame({"time": range(12), "h": CURVES[0]}),
        "notes": pd.DataFrame({"by": ["me"]}),
    }
    for name, more in [("a", {}), ("b", {"flow": pd.DataFrame({"time": range(12), "q": CURVES[1]})})]:
        with pd.ExcelWriter(tmp_path / f"{name}.xlsx", engine="openpyxl") as book:
            for title, sheet in (sheets | more).items():
                sheet.to_excel(book, sheet_name=title, index=False)

    assert list(read(tmp_path / "a.xlsx").data_vars) == ["h"]
    with pytest.raises(ValueError, match=r"(?s)--group level.*--group flow"):
        read(tmp_path / "b.xlsx")
    assert_allclose(read(tmp_path / "b.xlsx", group="flow")["q"], CURVES[1:2])


@pytest.mark.parametrize("corner", ["Time (Year)", "variable"])
def test_rows_that_may_be_the_variables_of_one_run_are_a_question(write, corner):
    rows = [["Prey", *CURVES[0]], ["Predators", *CURVES[1]], ["area", 5]]
    path = write("a.tab", lines("\t".join([corner, *map(str, range(12))]), rows, "\t"))

    with pytest.raises(ValueError, match=r"(?s)Prey, Predators.*--layout run .*--layout rows"):
        read(path)
    curves = read(path, layout="run")
    assert_allclose(curves[["Prey", "Predators"]].to_dataarray()[:, 0], CURVES[:2])
    assert "left out: a (area)" in curves.attrs["notes"]
    assert_allclose(read(path, like=curves.attrs["recipe"])["Prey"], CURVES[:1])
    assert read(path, layout="rows").sizes["curve"] == 3


def test_a_column_of_variables_beside_only_a_time_does_not_name_runs(tmp_path, write):
    for run, curve in enumerate(CURVES):
        rows = [(t, name, size * y) for name, size in [("P", 1), ("T", 99)] for t, y in enumerate(curve)]
        path = write(f"run_{run}.csv", lines("time,variable,value", rows))

    assert_allclose(read(tmp_path)[["P", "T"]].to_dataarray(), [CURVES, 99 * CURVES])
    with pytest.raises(ValueError, match=r"(?s)--layout run .*--layout long"):
        read(path)
    assert list(read(path, layout="run").data_vars) == ["P", "T"]
    assert read(path, layout="long")["curve"].values.tolist() == ["P", "T"]


def test_several_rows_for_each_time_are_no_events(tmp_path, write):
    for run in range(3):
        write(f"run_{run}.csv", lines("time,y", zip(np.arange(12).repeat(3), CURVES.T.ravel(), strict=True)))

    with pytest.raises(ValueError, match="several times in one run"):
        read(tmp_path)


@pytest.mark.parametrize(
    "columns",
    [
        (np.sin(np.arange(12)), np.r_[0:8, 6.5, 8:11]),
        (100 - CURVES[0] ** 2, np.sin(np.arange(12) / 3)),
    ],
    ids=["it goes back", "it runs down"],
)
def test_a_result_is_not_taken_for_a_missing_time(write, columns):
    path = write("a.csv", lines("S,I", np.transpose(columns)))

    with pytest.raises(ValueError, match="--layout run --time none"):
        read(path)


def test_a_file_of_times_is_no_variable(tmp_path, write):
    for run, curve in enumerate(CURVES):
        write(f"{run}/time.txt", lines("", np.arange(12)[:, None] * (run + 1) / 4))
        write(f"{run}/level.txt", lines("", curve[:, None]))

    with pytest.raises(ValueError, match=r"time\.txt seems to hold the times"):
        read(tmp_path)


def test_a_design_that_is_larger_than_the_curves_is_a_question(tmp_path):
    np.savez(tmp_path / "a.npz", X=np.random.default_rng(0).random((3, 20)), y=CURVES)

    with pytest.raises(ValueError, match=r"(?s)--variables X.*--variables y"):
        read(tmp_path)
    assert_allclose(read(tmp_path, variables="y")["y"], CURVES)


def test_a_dimension_of_variables_names_no_runs(tmp_path):
    data = xr.Dataset({"P": (("run", "time"), CURVES), "T": (("run", "time"), -CURVES)})
    data.to_dataarray(name="results").to_netcdf(tmp_path / "a.nc")

    assert_allclose(read(tmp_path)["T"], -CURVES)


def test_another_sheet_along_an_axis_that_is_no_time_is_a_question(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx", engine="openpyxl") as book:
        for name, curve in zip(["gain", "phase"], CURVES, strict=False):
            pd.DataFrame({"freq": 10 * np.arange(12), name: curve}).to_excel(
                book, sheet_name=name, index=False
            )

    with pytest.raises(ValueError, match=r"(?s)--group gain.*--group phase"):
        read(tmp_path)


def test_a_run_that_was_written_in_two_formats_counts_once(tmp_path):
    for run, curve in enumerate(CURVES):
        (folder := tmp_path / f"case{run}").mkdir()
        frame = pd.DataFrame({"time": range(12), "P": curve, "T": -curve})
        frame.to_csv(folder / "out.csv", index=False, float_format="%.6g")
        frame[["time", "T", "P"]].to_parquet(folder / "out.parquet")

    curves = read(tmp_path)

    assert_allclose(curves.to_dataarray(), [CURVES, -CURVES], rtol=1e-5)
    assert "the same run in another format: case0/out.parquet" in curves.attrs["notes"]


def test_namesakes_with_other_values_are_variables_of_one_run(tmp_path, write):
    for run, curve in enumerate(CURVES):
        write(f"node{run}.dsp", lines("", np.c_[np.arange(12) / 4, curve], " "))
        write(f"node{run}.vel", lines("", np.c_[np.arange(12) / 4, -curve], " "))

    curves = read(tmp_path)

    assert_allclose(curves[["dsp", "vel"]].to_dataarray(), [CURVES, -CURVES])


def test_extensions_may_name_runs_and_are_a_question_if_each_case_has_them(tmp_path, write_run):
    for level, name in enumerate(["one/log.hot", "one/log.cold", "two/log.hot", "two/log.cold"]):
        write_run(name, level)

    assert read(tmp_path / "one")["curve"].values.tolist() == ["log.cold", "log.hot"]
    with pytest.raises(ValueError, match="cold, hot, with the same columns"):
        read(tmp_path)


def test_an_axis_of_length_one_leaves_no_variable_out(tmp_path):
    arrays = {"rain": ("time", CURVES[0]), "flow": (("time", "basin"), CURVES[1, :, None])}
    xr.Dataset(arrays, {"time": np.arange(12.0)}).to_netcdf(tmp_path / "a.nc")

    assert_allclose(read(tmp_path).to_dataarray()[:, 0], CURVES[:2])


def test_two_rows_do_not_make_an_input_the_time(write):
    names = ["gain", "delay", *(f"level_{year}" for year in range(2001, 2013))]
    path = write("a.csv", lines(",".join(names), np.c_[[0.4, 0.8], [3.5, 2.5], CURVES[:2]]))

    curves = read(path)

    assert_allclose(curves.to_dataarray(), [CURVES[:2]])
    assert_array_equal(curves["time"], range(2001, 2013))


@pytest.mark.parametrize("last", ["Lake", "4"])
def test_numbers_in_no_order_may_name_the_columns_beside_an_empty_corner(write, last):
    names = ["10", "601", "61", "15", "35", "20", "9", last]
    columns = np.c_[3600 * np.arange(12), np.sqrt(np.arange(96) + 40.5).reshape(8, 12).T]

    assert read(write("a.csv", lines(",".join(["", *names]), columns)))["curve"].values.tolist() == names


@pytest.mark.parametrize("parts", [["a.grid", "a.wells", "a.start"], ["a.deck", "b.deck", "c.deck"]])
def test_a_list_of_the_parts_of_a_model_is_no_master_table(tmp_path, write, write_run, parts):
    for run in range(3):
        write_run(f"case{run}/heads.csv", run)
        write(f"case{run}/model.nam", lines("kind file unit", [("part", name, 7) for name in parts], " "))
        for name in parts:
            write(f"case{run}/{name}", "BEGIN cells\n1.5\n1.5\n2.5\n")

    assert read(tmp_path)["P"][:, 0].values.tolist() == [0, 1, 2]


def test_a_count_of_days_beside_dates_is_a_second_time(write):
    rows = [(f"2020-03-{t + 1:02}", t, y) for t, y in enumerate(CURVES[0])]

    assert list(read(write("a.csv", lines("date,t,y", rows))).data_vars) == ["y"]


def test_a_second_line_of_the_header_tells_repeated_names_apart(write):
    rows = [(f"2015-01-{day + 1:02}", *CURVES[:2, day], *-CURVES[:2, day]) for day in range(12)]

    curves = read(write("a.csv", lines("recorder,flow,flow,level,level\ndemand,0,1,0,1", rows)))

    assert list(curves.data_vars) == ["flow 0", "flow 1", "level 0", "level 1"]
    assert_allclose(curves["level 1"], -CURVES[1:2])


def test_a_physical_time_wins_over_the_count_of_its_steps(write):
    rows = zip(range(12), np.arange(12) / 50, CURVES[0], strict=True)

    assert read(write("a.csv", lines("Time_Iter,Cur_Time,CD", rows)))["time"][-1] == 0.22


def test_names_may_stand_before_each_number(write):
    rows = [("U time:", t / 4, "min:", -y, "max:", y) for t, y in enumerate(CURVES[0])]

    curves = read(write("stats", lines("", rows, " ")))

    assert_allclose(curves[["min", "max"]].to_dataarray()[:, 0], [-CURVES[0], CURVES[0]])


def test_a_sheet_that_may_share_the_times_of_another_is_a_question(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx", engine="openpyxl") as book:
        steps = {"step of day": pd.date_range("2025", periods=12), "weight": 1.5, "share": 0.5}
        pd.DataFrame(steps).to_excel(book, sheet_name="steps")
        pd.DataFrame({"gas": CURVES[0]}).to_excel(book, sheet_name="power")

    with pytest.raises(ValueError, match="--group power"):
        read(tmp_path)


def test_sections_of_the_settings_are_no_runs_and_a_copy_of_the_time_is_no_variable(tmp_path):
    for run, curve in enumerate(CURVES):
        arrays = {f"input/section_{i}/feed": np.arange(4.0) + i for i in range(3)}
        arrays |= {"input/asked_times": np.arange(12.0), "output/times": np.arange(12.0), "output/c": curve}
        with h5py.File(tmp_path / f"run_{run}.h5", "w") as file:
            file.update(arrays)

    assert_allclose(read(tmp_path).to_dataarray(), [CURVES])


def test_a_result_whose_name_mentions_a_step_and_a_time_is_no_clock(write):
    rows = zip(range(12), CURVES[0], CURVES[1], CURVES[2], strict=True)

    curves = read(write("a.csv", lines("time,step_meanTravelTime,Wall clock time (s),speed", rows)))

    assert list(curves.data_vars) == ["step_meanTravelTime", "speed"]


@pytest.mark.parametrize("clock", ["dt", "CPU time"])
def test_a_clock_between_two_variables_does_not_make_pairs_of_time_and_value(write, clock):
    curves = read(write("a.csv", lines(f"time,P,{clock},T", np.c_[range(12), CURVES.T])))

    assert_allclose(curves[["P", "T"]].to_dataarray()[:, 0], CURVES[::2])


def test_bars_may_part_the_names_of_columns_that_spaces_part(write):
    curves = read(write("a.dat", lines("#  time (fs) | E total (H) |", enumerate(CURVES[0]), " ")))

    assert_allclose(curves["E total"], CURVES[:1])


def test_a_day_of_the_month_is_not_the_time_of_an_array(tmp_path):
    np.savez(tmp_path / "a.npz", day=np.arange(12) % 3, index=np.arange(12), flow=CURVES)

    with pytest.raises(ValueError, match="--time index"):
        read(tmp_path)
    assert_allclose(read(tmp_path, time="index", variables="flow")["flow"], CURVES)


def test_a_table_along_the_steps_of_a_log_is_joined_with_it(tmp_path, write):
    for run, curve in enumerate(CURVES):
        thermo = lines("Step Temp", [(0, 1.5), (11, run)], "  ")
        write(f"T{run}/log.lammps", f"LAMMPS (2 Aug 2023)\n{thermo}Loop time of 0.1 on 1 procs\n")
        write(f"T{run}/msd.avg", lines("# TimeStep msd", enumerate(curve), " "))

    curves = read(tmp_path)

    assert_allclose(curves["msd"], CURVES)
    assert_allclose(curves["Temp"][:, -1], [0, 1, 2])


@pytest.mark.parametrize("clock", ["cpu_time_us", "wall_time_hours", "Wall time since start"])
def test_the_clock_of_the_computer_is_left_out_however_it_is_qualified(write, clock):
    curves = read(write("a.csv", lines(f"iteration,{clock},res", np.c_[range(12), CURVES[:2].T])))

    assert list(curves.data_vars) == ["res"]


def test_a_baseline_of_zeros_does_not_make_copies_of_all_namesakes(tmp_path, write):
    for run in range(5):
        for sign, suffix in [(1, "dsp"), (-1, "vel")]:
            write(f"c{run}.{suffix}", lines("", np.c_[np.arange(12) / 4, sign * run * CURVES[0]], " "))

    assert list(read(tmp_path).data_vars) == ["dsp", "vel"]


def test_a_master_table_may_list_runs_whose_names_end_differently(tmp_path, write, write_run):
    names = ["log.hot", "log.cold", "log.warm"]
    for level, name in enumerate(names):
        write_run(name, level)
    write("runs.csv", lines("file,power", zip(names, [7.5, 2.5, 4.5], strict=True)))

    assert read(tmp_path)["power"].sel(curve=names).values.tolist() == [7.5, 2.5, 4.5]


@pytest.mark.parametrize(
    "text",
    [
        lines("time,y,phase", [(t, y, f"step 1.{t // 6}") for t, y in enumerate(CURVES[0])]),
        lines("time,y,file", [(t, y, f"out/{t}.5/p.vtk") for t, y in enumerate(CURVES[0])]),
        lines("12", enumerate(CURVES[0]), " "),
        lines("# Time history" + "\n# checked" * 4, np.c_[TIMES, CURVES[0], -CURVES[0]], " "),
    ],
    ids=["labels with a point", "paths", "a count of the rows", "a title that starts with time"],
)
def test_what_only_describes_a_run_raises_no_question_and_names_no_column(write, text):
    curves = read(write("a.txt", text))

    assert_allclose(curves.to_dataarray()[0], CURVES[:1])
    assert next(iter(curves.data_vars)) in ("y", "column 2")


def test_stacked_runs_may_be_numbered_by_a_bare_column_and_one_may_fail_at_once(write):
    rows = [(run, t / 4, run * t + 1.5) for run, n in enumerate([12, 12, 2, 12], 1) for t in range(n)]

    for name, table in [("a.dat", rows), ("b.dat", [row[1:] for row in rows])]:
        counts = read(write(name, lines("", table, " "))).to_dataarray()[0].count("time")
        assert counts.values.tolist() == [12, 12, 2, 12]


def test_the_kind_of_each_row_along_one_axis_may_name_no_runs(write):
    rows = [(("bend", "drift", "quad")[i % 3], i / 2, y) for i, y in enumerate(CURVES.ravel())]

    with pytest.raises(ValueError, match=r"(?s)no time comes again"):
        read(path := write("twiss.txt", lines("keyword s beta", rows, " ")))
    assert read(path, layout="run", time="s").sizes == {"curve": 1, "time": 36}


def test_a_table_in_doubt_along_an_axis_is_not_passed_over_for_a_mesh(tmp_path, write):
    for run, curve in enumerate(CURVES):
        rows = [(t / 4, y, -y) for t, y in enumerate(curve)]
        write(f"case{run}/extremes.dat", lines("# Time least and greatest value", rows, " "))
        write(f"case{run}/points", lines("", np.c_[np.arange(40) / 8, np.ones(40)], " "))

    with pytest.raises(ValueError, match=r"extremes\.dat"):
        read(tmp_path)


def test_dates_that_cannot_be_read_are_not_replaced_by_row_numbers(write):
    rows = [(f"1980-04-{day + 15} 25:00:00", y) for day, y in enumerate(CURVES[0])]

    with pytest.raises(ValueError, match="'time', with times such as"):
        read(write("a.csv", lines("time,temp", rows)))


def test_even_steps_beside_a_bare_count_may_be_the_time_though_a_result_rises_too(write):
    with pytest.raises(ValueError, match="--time 2"):
        read(write("probe.txt", lines("", np.c_[range(12), 5 * TIMES, CURVES[0]], " ")))


def test_bare_columns_of_another_width_are_no_further_run(tmp_path, write):
    for name, curve in zip(["bus", "car", "van"], CURVES, strict=True):
        write(f"{name}.csv", lines("", np.c_[TIMES, curve, -curve, 100 * curve]))
    write("cycle.csv", lines("", np.c_[TIMES, np.cos(TIMES)]))

    with pytest.raises(ValueError, match=r"cycle\.csv"):
        read(tmp_path)


def test_the_counts_and_clocks_among_arrays_are_no_variables(tmp_path):
    for run, curve in enumerate(CURVES):
        np.savez(tmp_path / f"{run}.npz", time=TIMES, iteration=range(12), wall_time=CURVES[0], energy=curve)

    assert list(read(tmp_path).data_vars) == ["energy"]
    assert list(read(tmp_path, variables="wall_time").data_vars) == ["wall_time"]


def test_a_line_that_gives_the_shape_of_a_table_is_no_header_of_times(write):
    path = write("v.dat", lines("12 2", np.c_[TIMES, -65.5 + CURVES[0]], " "))

    with pytest.raises(ValueError, match="--layout run --time 1 "):
        read(path)
    assert_allclose(read(path, layout="run", time="1").to_dataarray(), [-65.5 + CURVES[:1]])


@pytest.mark.parametrize("save", [np.save, np.savez])
def test_a_wide_array_with_a_time_down_its_first_column_is_a_question(tmp_path, save):
    states = np.random.default_rng(0).normal(0, 50, 30) + CURVES[0, :, None]
    for run in range(3):
        save(tmp_path / f"run_{run}", np.c_[TIMES, run + states])

    with pytest.raises(ValueError, match="first column of its array"):
        read(tmp_path)
    assert_allclose(read(tmp_path, layout="run").to_dataarray()[:, 2], 2 + states.T)


def test_a_matrix_on_one_dimension_twice_does_not_stop_a_reading(tmp_path):
    xr.Dataset({"y": (("run", "time"), CURVES)}).to_netcdf(tmp_path / "a.nc")
    with netCDF4.Dataset(tmp_path / "a.nc", "a") as file:
        file.createVariable("covariance", float, ("time", "time"))[:] = np.eye(12)

    assert_allclose(read(tmp_path)["y"], CURVES)


def test_words_that_fit_the_columns_above_a_long_comment_are_a_question(write):
    path = write("a.dat", lines("# time temp pres" + "\n# checked" * 4, np.c_[TIMES, CURVES[:2].T], " "))

    with pytest.raises(ValueError, match="--header 1 "):
        read(path)
    assert list(read(path, header=1).data_vars) == ["temp", "pres"]


def test_a_quantity_is_no_clock_whatever_its_name_starts_with(tmp_path, write):
    path = write("a.csv", lines("time,wall_temp_time_avg,p", np.c_[TIMES, CURVES[:2].T]))
    for run in range(3):
        np.savez(tmp_path / f"{run}.npz", time=TIMES, deltaT=np.sin(4 * TIMES + run), p=CURVES[run])

    assert list(read(path).data_vars) == ["wall_temp_time_avg", "p"]
    assert list(read(tmp_path / "*.npz").data_vars) == ["deltaT", "p"]


def test_a_column_that_the_user_gives_names_the_runs_though_no_time_comes_again(write):
    path = write("a.csv", lines("who,time,y", [("abc"[i % 3], i / 2, y) for i, y in enumerate(CURVES.flat)]))

    assert read(path, run="who")["curve"].values.tolist() == ["a", "b", "c"]


def test_a_sorted_sweep_in_a_tall_array_is_not_taken_for_one_run(tmp_path):
    sweep = np.linspace(1, 2, 50)[:, None] * np.r_[5, 5 + np.random.default_rng(0).normal(size=29)]
    for part in range(3):
        np.savez(tmp_path / f"{part}.npz", flow=sweep + part)

    with pytest.raises(ValueError, match="--layout rows"):
        read(tmp_path)
    assert read(tmp_path, layout="rows")["flow"].shape == (150, 30)
