"""Files that have a plausible but wrong reading. Each is read rightly, or raises a question."""

import h5py
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from funcclust.io import read

TIMES = np.arange(12) / 4
CURVE = 3 + np.sin(TIMES)


def table(header, *columns, delimiter=" "):
    rows = (delimiter.join(f"{cell:g}" for cell in row) for row in zip(*columns, strict=True))
    return "\n".join([*filter(None, [header]), *rows, ""])


def question(source, match, **options):
    with pytest.raises(ValueError, match=match) as raised:
        read(source, **options)
    return str(raised.value)


@pytest.mark.parametrize(("first", "second"), [("# time P T", "# time u v"), ("t P T", "time u v")])
def test_pages_with_other_names_are_not_runs(write, first, second):
    path = write("pages.txt", table(first, TIMES, CURVE, -CURVE) + table(second, TIMES, 2 * CURVE, CURVE))

    assert "--header 14" in question(path, "line 14 gives the columns other names")
    assert list(read(path, header=14)) == ["u", "v"]


def test_pages_with_the_same_names_are_runs(write):
    path = write("pages.txt", "".join(table("# time P T", TIMES, k * CURVE, -CURVE) for k in (1, 2)))

    assert_allclose(read(path)["P"], [CURVE, 2 * CURVE], rtol=1e-5)


def test_a_line_that_qualifies_the_names_does_not_replace_them(write):
    path = write(
        "wells.csv", table("TIME,RATE,SUM\nDAYS,m3/d,m3\n,W1,W2", TIMES, CURVE, -CURVE, delimiter=",")
    )

    question(path, "--header 1 ")
    assert list(read(path, header=1)) == ["RATE", "SUM"]


def test_a_ruler_of_column_numbers_is_no_data(write):
    ruler, names = " ".join(map(str, range(1, 9))), "age a b c d e f g"
    top = f'{ruler}\nversion build\n"12" "gnu"\n\n{ruler}\n{names}'
    path = write("history.data", table(top, 100 + TIMES**2, *(CURVE * 10**k for k in range(7))))

    question(path, "--header 6 ")
    assert list(read(path, header=6)) == list("abcdefg")


def test_names_are_not_shifted_onto_a_word_that_starts_each_row(write):
    rows = "".join(f"CG:   {i + 1}   {9 - i * i / 7:.3f}   {y:.3f}\n" for i, y in enumerate(CURVE[:7]))

    question(write("steps.txt", "      N   E       dE      rms\n" + rows), "line 1 looks like names")


@pytest.mark.parametrize("flagged", ["", "1 1 1U 0.00 9.0\n1 1 2U 0.00 4.0\n"])
def test_names_over_several_lines_are_neither_lost_nor_taken_from_a_row(write, flagged):
    top = f"STEP INC ATT TOTAL PEAK DOF RIKS\nTIME\n{flagged}".strip()
    ones = np.ones(12)

    question(write("job.sta", table(top, ones, np.arange(1, 13), ones, TIMES, CURVE)), "looks like names")


def test_places_at_each_moment_are_not_a_time(write):
    moments, places = np.repeat(1 + TIMES, 3), np.tile([1, 2, 3], 12)
    path = write(
        "budget.txt", table("totim zone flow loss", moments, places, moments * places, moments**places)
    )

    assert "--time totim" in question(path, "'totim' advances from run to run")
    assert read(path, time="totim").sizes == {"curve": 3, "time": 12}


@pytest.mark.parametrize(("name", "result"), [("x", 2 * TIMES), ("x", TIMES**2), ("s", TIMES**2)])
def test_a_leading_result_is_not_the_axis_if_another_column_is_as_good(write, name, result):
    question(write("line.txt", table(f"u v {name}", result, CURVE, TIMES)), f"--time {name} ")


@pytest.mark.parametrize("n_stages", [2, 3])
def test_stages_of_one_run_are_not_taken_for_runs(write, n_stages):
    times = np.concatenate([TIMES[: 6 + 3 * stage] for stage in range(n_stages)])
    values = np.concatenate([stage + np.linspace(0, 1, 6 + 3 * stage) ** 2 for stage in range(n_stages)])
    path = write("node.out", table("", times, values))

    assert "--layout run --time none" in question(path, "the time starts again")
    assert read(path, layout="long", time="1").sizes["curve"] == n_stages


def test_the_iterations_that_each_step_took_are_a_result(write):
    taken = [4, 2, 2, 3, 1, 1, 2, 1, 1, 1, 2, 1]
    path = write("log.txt", table("time Step Iterations P", TIMES, np.arange(12), taken, CURVE))

    assert list(read(path)) == ["Iterations", "P"]


def test_runs_that_each_have_their_own_span_raise_a_question(tmp_path, write_run):
    for run in range(4):
        write_run(f"run_{run}.csv", run, range(20 * run, 20 * run + 6))

    question(tmp_path, "--stretch")
    assert read(tmp_path, stretch=True).sizes["curve"] == 4


def test_a_variable_with_another_name_in_each_run_gives_a_warning(tmp_path, write_run):
    for run in range(4):
        write_run(f"run_{run}.csv", run, header=f"time,P,dH at {run}")

    assert "dH at 0" in read(tmp_path).attrs["warnings"]
    assert not read(tmp_path, variables=["P"]).attrs["warnings"]


def test_times_with_the_name_of_a_zone_run_on_into_summer_time(write):
    clocks = ["00:00:00 MST", "01:00:00 MST", "03:00:00 MDT", "04:00:00 MDT"]
    rows = "".join(f"2000-04-02 {clock},{i}.5\n" for i, clock in enumerate(clocks))

    times = read(write("power.csv", "# timestamp,P\n" + rows))["time"]

    assert_array_equal(times, np.datetime64("2000-04-02T07") + np.arange(4))


def test_a_time_that_cannot_be_read_is_shown_and_a_question_names_the_last_resort(write):
    path = write("power.csv", "timestamp,P\n" + "".join(f"2000-04-02 0{i}:00 XYZ,{i}.5\n" for i in range(5)))

    question(path, "reader=")
    question(path, "XYZ', which is no known form of time", time="timestamp")


def test_a_first_row_of_times_is_no_run(tmp_path):
    for run in range(3):
        np.save(tmp_path / f"run_{run}.npy", [TIMES**2, run + CURVE])

    question(tmp_path, "first row")
    curves = read(tmp_path, layout="run")

    assert_allclose(curves["time"], TIMES**2)
    assert_allclose(read(tmp_path, like=curves.attrs["recipe"])["value"], CURVE + np.c_[:3])
    assert read(tmp_path, layout="rows").sizes["curve"] == 6


@pytest.mark.parametrize("suffix", [".nc", ".npz"])
def test_variables_along_a_second_time_raise_a_question(tmp_path, suffix):
    variables = {"P": (("run", "time"), [CURVE] * 3), "T": (("run", "time_slow"), [CURVE[::2]] * 3)}
    data, path = xr.Dataset(variables, {"time": TIMES, "time_slow": TIMES[::2]}), tmp_path / f"runs{suffix}"
    data.to_netcdf(path) if suffix == ".nc" else np.savez(path, **data.variables)

    question(path, "--time time_slow")
    assert list(read(path, time="time_slow")) == ["T"]
    assert list(read(path, time="time")) == ["P"]


@pytest.mark.parametrize("suffix", [".h5", ".npz"])
def test_single_numbers_among_the_results_are_no_inputs(tmp_path, suffix):
    for run in range(3):
        arrays = {"time": TIMES, "P": run + CURVE, "k": run / 2, "results/peak": run + 4.0}
        if suffix == ".npz":
            np.savez(tmp_path / f"run_{run}.npz", **arrays)
        else:
            with h5py.File(tmp_path / f"run_{run}.h5", "w") as file:
                file.update(arrays)

    coords = read(tmp_path).coords

    assert [name for name in coords if coords[name].attrs.get("role") == "input"] == ["k"]


@pytest.mark.parametrize(
    ("upper", "names"),
    [
        ("Well(1)   Well(2)", ["Well(1) h", "Well(1) q", "Well(2) h", "Well(2) q"]),
        ("A B C", ["h", "q", "h_2", "q_2"]),
    ],
)
def test_headings_of_groups_go_with_the_repeats_of_the_names(write, upper, names):
    path = write("wells.out", table(f"{upper}\ntime h q h q", TIMES, *(k * CURVE for k in range(1, 5))))

    curves = read(path)

    assert list(curves) == names
    assert_allclose(curves[names[2]], [3 * CURVE], rtol=1e-5)


@pytest.mark.parametrize("sign", [":", ""])
def test_lines_with_different_labels_are_no_column(write, sign):
    records = "".join(f"load{sign} {t:g}\nsag{sign} {y:g}\n" for t, y in zip(TIMES, CURVE, strict=True))

    question(write("records.txt", records), "lines with different labels")


def test_a_few_numbered_columns_are_runs_only_if_their_names_say_so(write):
    def numbered(stem, count):
        names = " ".join(f"{stem}{i}" for i in range(count))
        return write("obs.txt", table(f"time {names}", TIMES, *(CURVE + i for i in range(count))))

    question(numbered("head", 3), r"(?s)--layout columns --time time .*--layout run --time time ")
    assert read(numbered("head", 3), layout="columns").sizes["curve"] == 3
    assert read(numbered("case", 3)).sizes["curve"] == 3
    assert read(numbered("head", 8)).sizes["curve"] == 8


def test_a_result_that_rises_beside_a_count_of_steps_is_no_time(write):
    def beside(line):
        return write("score.txt", table("step mark best", np.arange(12), line, 9 + TIMES**3))

    assert list(read(beside(5 + TIMES**2))) == ["mark", "best"]
    question(beside(TIMES**2), "--time mark")
    question(beside(5 + TIMES), "--time mark")


def test_many_columns_without_names_that_are_wholly_unlike_are_one_run(write):
    columns = [0.2 + 0 * TIMES, 200 + CURVE, *(k * CURVE for k in range(1, 7))]
    text = table("", 1000 * TIMES, *columns)

    assert len(read(write("orbit.dat", text)).data_vars) == 8
    question(write("tagged.dat", text.replace(" 0.2 ", " mass 0.2 ")), "--layout run --time 1 ")


def test_codes_name_the_runs_though_some_look_like_numbers(write):
    cells = ["105", "7a", "230", "7b"]
    rows = "".join(f"{t},{cell},{i + t * t}\n" for t in TIMES for i, cell in enumerate(cells))

    curves = read(write("cells.csv", "time,cell,P\n" + rows))

    assert sorted(curves["curve"].values) == sorted(cells)
    assert_allclose(curves["P"].sel(curve="7b"), 3 + TIMES**2)


def test_a_time_that_only_a_space_parts_from_the_next_column_keeps_its_name(write):
    rows = "".join(f"{day} {90 - day * day},{day % 3},{day % 2}.5\n" for day in range(9))

    curves = read(write("counts.csv", "Day S,I,R\n" + rows))

    assert_array_equal(curves["time"], np.arange(9))
    assert_array_equal(curves["S"], [90 - np.arange(9) ** 2])


def test_numbers_behind_a_tag_are_not_dropped_as_text(write):
    rows = "".join(f"{t}, 0, En {y:.4f}\n" for t, y in zip(TIMES, CURVE, strict=True))

    question(write("stats", "Day, Cuts, Energy\n" + rows), "'Energy', with figures")


def test_blocks_between_tags_are_not_one_curve(write):
    blocks = (table(f"<block {name}>", cells) + "</block>\n" for name, cells in [("t", TIMES), ("y", CURVE)])

    question(write("a.dat", "".join(blocks)), "blocks")


@pytest.mark.parametrize("period", ["week", "week{}"])
def test_summary_rows_below_a_run_are_no_further_runs(write, period):
    rows = "".join(f"{period.format(i)}\t{9 + t}\t{CURVE[i]}\n" for i, t in enumerate(TIMES))
    summary = "Least\t9\t3.0\nMost\t11\t4.0\nFirst\t9\t3.0\nLast\t11.75\t3.4\n"

    question(write("a.prt", "period\ttime\tP\n" + rows + summary), "the time starts again|a single point")


@pytest.mark.parametrize(
    ("above", "doubt"),
    [
        ("1 12", "numbers on line 1"),
        ("#--it-----t-----y--", "line 1 looks like names"),
        ("# E (eV) total DOS EFermi = 6.2", "line 1 looks like names"),
        ("mu = 1.45", "line 1 looks like names"),
        ("Profile NACA 2006", "line 1 looks like names"),
    ],
)
def test_a_line_above_bare_columns_is_a_title_or_a_question(write, above, doubt):
    question(write("a.dat", table(above, TIMES, CURVE, -CURVE)), doubt)


@pytest.mark.parametrize("sign", ["", "# "])
def test_names_are_found_above_a_long_comment(write, sign):
    heading = sign + "time,P,T" + "\n# The gauge was checked." * 9

    assert list(read(write("a.csv", table(heading, TIMES, CURVE, -CURVE, delimiter=",")))) == ["P", "T"]


def test_repeated_names_do_not_hide_a_line_that_tells_the_columns_apart(write):
    path = write("a.txt", table("gas CO2 CH4\nmode set set\nyear world world", TIMES, CURVE, -CURVE))

    question(path, "--header 1 ")
    assert list(read(path, header=1, time="gas")) == ["CO2", "CH4"]


def test_bare_columns_are_not_runs_if_one_is_far_smaller(write):
    question(write("a.dat", table("", TIMES, *(CURVE + i for i in range(5)), CURVE / 1e6)), "--layout run")


def test_a_bare_column_does_not_name_runs_unasked(write):
    path = write("a.dat", table("", np.repeat([3, 7], 12), np.tile(TIMES, 2), np.r_[CURVE, -CURVE]))

    question(path, "--layout long --time 2 --run 1 ")
    assert_allclose(read(path, layout="long", time="2", run="1").to_dataarray(), [[CURVE, -CURVE]], 1e-5)


def test_a_list_of_named_things_is_no_curve(write):
    rows = "".join(f"{name},{y},{y * y}\n" for name, y in zip("abcdefghijkl", CURVE, strict=True))

    question(write("a.csv", "part,size,mass\n" + rows), "rows with their own names")
