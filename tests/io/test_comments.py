"""Comment signs at the start of a line: comments, rows that are commented out, and names."""

import pytest
from numpy.testing import assert_array_equal

from funcclust.io import read, read_inputs

NAMES = [["@sum", "a", "#1", "%load", "b", "!x"], ["a", "b", "#1"], ["#1", "#2", "#3"]]


@pytest.mark.parametrize("delimiter", [",", ";", "\t", " "])
@pytest.mark.parametrize("names", NAMES, ids=" ".join)
def test_names_may_begin_with_a_comment_sign(write, names, delimiter):
    def save(header, rows):
        lines = [delimiter.join(map(str, row)) for row in (header, *rows)]
        return write("a.csv", "\n".join(["# made today", *lines[:-1], "# nearly done", lines[-1], ""]))

    curves = {name: [i + 0.5, i - 2.5, i + 1.5] for i, name in enumerate(names)}
    long = read(save(["run", "time", "y"], [(n, t, y) for n in names for t, y in enumerate(curves[n])]))
    wide = read(save(["run", 0, 1, 2], [(name, *curves[name]) for name in names]))
    inputs = read_inputs(save(["run", "size"], [(name, curves[name][0]) for name in names]))

    assert_array_equal(long["y"].sel(curve=names), list(curves.values()))
    assert_array_equal(wide["value"].sel(curve=names), list(curves.values()))
    assert inputs["run"].tolist() == names


@pytest.mark.parametrize("sign", ["#", "# ", "%", "!"])
def test_rows_that_are_commented_out_stay_out_and_are_told(write, sign):
    run = read(write("a.csv", f"time,y\n{sign}0,9\n1,1\n2,2\n{sign}3,9\n4,4\n"))
    inputs = read_inputs(write("b.csv", f"run,size\n{sign}run_0,9\nrun_1,1\n{sign}run_2,9\nrun_3,3\n"))

    assert_array_equal(run["y"], [[1, 2, 4]])
    assert "commented out were left out: a (lines 2, 5)" in run.attrs["notes"]
    assert inputs["run"].tolist() == ["run_1", "run_3"]
    assert "lines 2, 4" in inputs.attrs["notes"]


def test_a_commented_header_of_times_is_no_row(write):
    curves = read(write("a.csv", "#run,0,5,10\na,3,1,2\n@b,4,1,3\n"))

    assert curves["curve"].values.tolist() == ["a", "@b"]
    assert_array_equal(curves["time"], [0, 5, 10])
