"""Values survive: fill values, decimal marks, units, integrals, and files that are larger than they look."""

import gzip
import tracemalloc
from datetime import timedelta

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from funcclust.io import from_runs, read, read_inputs
from funcclust.io.tables import pieces, table


def column(values, heading="time;y", delimiter=";"):
    return "\n".join([heading, *(f"{t}{delimiter}{value}" for t, value in enumerate(values)), ""])


@pytest.mark.parametrize("fill", ["-9999", "-999.9", "1e30", "9.97e36", "9.96921e+36"])
def test_a_fill_value_far_from_the_data_is_missing(tmp_path, write, fill):
    for run in range(12):
        write(f"run_{run}.csv", column([2e5, 3e6, fill if run == 7 else 5e5, 4e5]))

    curves = read(tmp_path)

    assert np.argwhere(curves["y"].isnull().values).tolist() == [[7, 2]]
    assert "read as missing" in curves.attrs["notes"]
    assert read(tmp_path, missing="none")["y"][7, 2] == float(fill)


def test_a_number_among_its_neighbours_is_data_unless_it_is_named(write):
    path = write("a.csv", column([-1200, -999, -500, 0]))

    assert read(path)["y"].notnull().all()
    like = read(path, missing=[-500]).attrs["recipe"]
    assert_array_equal(read(path, like=like)["y"], [[-1200, -999, np.nan, 0]])


@pytest.mark.parametrize(
    ("cells", "delimiter", "decimal", "numbers"),
    [
        (["998", '"1,002"', '"1,010"'], ",", ".", [998, 1002, 1010]),
        (["998", "1.002", "1.010"], ";", ",", [998, 1002, 1010]),
        (["1", "1,125", "1,375"], ";", ",", [1, 1.125, 1.375]),
    ],
)
def test_a_mark_beside_whole_numbers_is_a_question(write, cells, delimiter, decimal, numbers):
    path = write("a.csv", column(cells, f"time{delimiter}y", delimiter))

    with pytest.raises(ValueError, match="thousands or decimals"):
        read(path)
    assert_array_equal(read(path, decimal=decimal)["y"], [numbers])


def test_a_mark_in_every_cell_is_a_decimal_mark(write):
    assert_array_equal(read(write("a.csv", column(["1,250", "1,125", "1,375"])))["y"], [[1.25, 1.125, 1.375]])


def test_one_file_whose_mark_is_unclear_is_a_question_for_the_campaign(tmp_path, write):
    write("run_1.csv", column(["990", "995", "998"], "time,y", ","))
    path = write("run_2.csv", column(['"1,002"', '"1,010"', '"1,020"'], "time,y", ","))

    for source in (tmp_path, path):
        with pytest.raises(ValueError, match=r"'1,002'.*--decimal"):
            read(source)
    assert_array_equal(read(tmp_path, decimal=".")["y"][:, 0], [990, 1002])
    assert read(path, decimal=",")["y"][0, 0] == 1.002


@pytest.mark.parametrize(
    ("usual", "other", "expected"),
    [
        ("MW", "mW", 2e-9),
        ("kg/s", "KG/S", 2),
        ("m3/s", "L/s", 0.002),
        ("C", "F", -50 / 3),
    ],
)
def test_runs_are_converted_to_the_usual_unit(tmp_path, write, usual, other, expected):
    for run, unit in enumerate([other, usual, usual]):
        write(f"run_{run}.csv", column([2, 2, 2], f"time;y [{unit}]"))

    curves = read(tmp_path)

    assert_allclose(curves["y"][:, 0], [expected, 2, 2])
    assert curves["y"].attrs["units"] == usual


def test_celsius_becomes_kelvin_unless_it_may_be_a_difference(tmp_path, write):
    for run, (unit, level) in enumerate([("°C", 2), ("K", 280), ("K", 290)]):
        write(f"levels/run_{run}.csv", column([level] * 3, f"time;y [{unit}]"))
        write(f"rises/run_{run}.csv", column([2] * 3, f"time;y [{unit}]"))

    assert_allclose(read(tmp_path / "levels")["y"][:, 0], [275.15, 280, 290])
    with pytest.raises(ValueError, match="a temperature or a difference"):
        read(tmp_path / "rises")


def test_times_are_converted_too(tmp_path, write_run):
    for run in range(2):
        write_run(f"run_{run}.csv", times=[0, 6, 12, 18], header="time (s),P")
    write_run("run_2.csv", times=[0, 0.1, 0.2, 0.3], header="time (min),P")

    assert_array_equal(read(tmp_path)["P"].sel(time=18), [18, 18, 0.3])


def test_units_that_cannot_be_converted_are_refused(tmp_path, write_run):
    for run, unit in enumerate(["Pa", "Pa", "K"]):
        write_run(f"run_{run}.csv", header=f"time,P ({unit})")

    with pytest.raises(ValueError, match=r"run_2: P .* K cannot be converted to Pa"):
        read(tmp_path)


@pytest.mark.parametrize("width", [1e-6, 1e-3, 0.03, 0.3])
@pytest.mark.parametrize("level", [0, 300])
def test_a_pulse_narrower_than_the_grid_keeps_its_integral_and_its_raw_peak(width, level):
    def run(centre):
        t = np.unique(np.r_[np.linspace(0, 100, 80), centre + width * np.linspace(-6, 6, 61)])
        return t, level + np.exp(-0.5 * ((t - centre) / width) ** 2)

    runs = [run(centre) for centre in np.random.default_rng(0).uniform(10, 90, 60)]

    curves = from_runs(runs)

    areas = [np.trapezoid(y - level, t) for t, y in runs]
    assert_allclose((curves["value"] - level).integrate("time"), areas, rtol=0.01)
    assert_array_equal(curves["value_max"], level + 1)
    assert (curves["value"] >= level - 1e-12).all()


def test_a_hidden_sheet_is_left_out_and_durations_may_be_negative(tmp_path):
    book = openpyxl.Workbook()
    steps = [timedelta(seconds=seconds) for seconds in (-90, -0.0005, 0, 45)]
    for row in [("time", "y"), *zip(steps, range(4), strict=True)]:
        book.active.append(row)
    scratch = book.create_sheet("scratch")
    scratch.sheet_state = "hidden"
    for row in [("time", "z"), *((t, t) for t in range(50))]:
        scratch.append(row)
    book.save(tmp_path / "a.xlsx")

    assert_allclose(read(tmp_path)["y"]["time"], [-90, -0.0005, 0, 45], atol=6e-4)
    assert list(read(tmp_path, group="scratch").data_vars) == ["z"]


def test_dates_under_a_microsecond_apart_stay_apart():
    times = np.datetime64("2024-01-01", "ns") + np.arange(50) * np.timedelta64(20, "ns")

    assert_allclose(from_runs([(times, np.arange(50))])["time"], np.arange(50) * 2e-8)


def test_text_and_infinity_among_inputs_are_named(write):
    inputs = read_inputs(write("a.csv", "run,size\na,1\nb,inf\nc,large\nd,4\ne,5\n"))

    assert inputs["size"].isna().tolist() == [False, True, True, False, False]
    assert "line 4: 'large'" in inputs.attrs["notes"]
    assert "size in row 2" in inputs.attrs["notes"]


def test_a_stray_cell_is_named_before_the_sheet_is_loaded(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["time", "y"])
    book.active["CV200000"] = "x"
    book.save(tmp_path / "a.xlsx")

    with pytest.raises(ValueError, match="CV200000"):
        read(tmp_path)


def test_compressed_text_is_read_in_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "SMALL_FILE_BYTES", 4000)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 4000)
    rows = "".join(f"run_{run},{t},{run + t}\n" for run in range(200) for t in range(9))
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(f"run,time,y\n{rows}".encode()))

    assert len(pieces.open_text(tmp_path / "a.csv.gz", pieces.ReadOptions())) > 3
    assert_array_equal(read(tmp_path)["y"], np.arange(200)[:, None] + np.arange(9))


def test_oversized_compressed_text_is_refused_without_being_held(tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "SMALL_FILE_BYTES", 4000)
    for module in (pieces, table):
        monkeypatch.setattr(module, "MAX_WHOLE_BYTES", 40 << 20)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"1,2\n" * (12 << 20), 1))

    tracemalloc.start()
    with pytest.raises(ValueError, match="inflate it first"):
        read(tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 10 << 20


@pytest.mark.parametrize("cell", ["", "NaN", "#DIV/0!", "about 5"])
def test_a_first_row_that_lacks_its_number_is_no_header(write, cell):
    inputs = read_inputs(write("a.csv", f"run,mass,pump\nbase,{cell},on\ndry,2,off\nhot,3,on\nwet,4,off\n"))

    assert inputs["run"].tolist() == ["base", "dry", "hot", "wet"]
    assert_array_equal(inputs["mass"], [np.nan, 2, 3, 4])
