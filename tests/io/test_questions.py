"""What the reader asks or refuses, and the options that overrule it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from random_tables import offered

from funcclust.cli import app
from funcclust.io import read


def test_a_question_shows_the_first_lines_and_each_reading_with_its_options(write):
    path = write("a.csv", "Turbine,1,2,3\n1,5,7,6\n2,8,6,9\n")

    with pytest.raises(ValueError, match=r"(?s)a\.csv.*Turbine  1  2  3\n +1  5  7  6") as asked:
        read(path)

    readings = {o["layout"]: read(path, **o)["value"].values.tolist() for o in offered(str(asked.value))}
    assert readings == {"rows": [[5, 7, 6], [8, 6, 9]], "columns": [[5, 8], [7, 6], [6, 9]]}


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("time,y\n" + "".join(f"{t},{t * run}\n" for t in range(9) for run in range(3)), "several times"),
        (
            "time,y\n" + "0.5,1.5\n".join(["", "9,9,9\n" * 3]) + "1,2\n2,3\n3,4\n4,5\n5,6\n",
            "would not be read",
        ),
        ("name,unit,0,5,10\na,K,1.5,2,3\nb,Pa,4,5.5,6\n", "units K, Pa"),
    ],
)
def test_a_reading_that_fails_the_check_is_not_taken(write, text, doubt):
    with pytest.raises(ValueError, match=doubt):
        read(write("a.csv", text))


def test_a_second_table_is_not_read_under_the_names_of_the_first(write):
    blocks = [
        f"time,{name}\n" + "".join(f"{t},{t + level}\n" for t in range(9)) for level, name in enumerate("PT")
    ]
    path = write("a.csv", "\n".join(blocks))

    with pytest.raises(ValueError, match="would not be read"):
        read(path)
    assert_array_equal(read(path, header=12)["T"], [range(1, 10)])
    assert_array_equal(read(path, header=1)["P"], [range(9)])


@pytest.mark.parametrize(
    "text",
    ["Dear all,\nthe runs are done.\n", '{"t": [\n0,\n1,\n2]}', "a solver's message\n" * 40 + "1 2\n2 4\n"],
)
def test_text_that_is_no_table_is_refused_with_the_formats(write, text):
    with pytest.raises(ValueError, match=r"not a table.*NetCDF.*LAMMPS.*reader="):
        read(write("a.txt", text))


@pytest.mark.parametrize("heading", ["#! FIELDS time mu vol", "# a b c\n# -\n# note\n# time mu vol @#"])
def test_names_in_a_comment_may_have_a_keyword_before_or_signs_after(write, heading):
    assert list(read(write("a", heading + "\n0 1 5\n1 3 4\n2 2 6\n")).data_vars) == ["mu", "vol"]


def test_files_with_the_same_columns_in_the_folder_of_each_case_are_a_question(tmp_path, write_run):
    for case in range(3):
        write_run(f"case{case}/inlet.csv", case)
        write_run(f"case{case}/outlet.csv", -case)

    with pytest.raises(ValueError, match=r"(?s)inlet, outlet.*--layout folders.*--layout run"):
        read(tmp_path)
    curves = read(tmp_path, layout="folders")
    assert_array_equal(curves["outlet P"][:, 0], [0, -1, -2])
    assert read(tmp_path, layout="run").sizes["curve"] == 6
    assert_array_equal(
        read(tmp_path / "case2", like=curves.attrs["recipe"])["inlet T"], curves["inlet T"][2:]
    )


def test_the_header_can_be_given_or_denied(write):
    path = write("a.csv", "0,10,20,30,40\n1.5,1.2,1.9,1.4,1.1\n2.5,2.2,2.1,2.6,2.4\n")

    assert read(path)["time"].values.tolist() == [0, 10, 20, 30, 40]
    assert read(path, header="none", layout="rows").sizes["curve"] == 3
    assert read(path, header=2, layout="rows").sizes["curve"] == 1
    with pytest.raises(ValueError, match="counted from 1"):
        read(path, header=0)


def test_the_command_takes_an_encoding_and_marks_of_missing_values(write, capsys):
    path = write("a.csv", "time,давление\n0,1\n1,-1\n2,нет\n3,нет\n4,нет\n5,3\n", "cp1251")

    app(
        ["inspect", str(path), "--encoding", "cp1251", "--missing", "-1", "нет"], result_action="return_value"
    )

    assert "давление  1 to 3" in capsys.readouterr().out


def test_a_function_reads_a_format_of_ones_own(tmp_path, write):
    def from_house(path):
        return pd.DataFrame(np.fromfile(path).reshape(-1, 2), columns=["time", "P [bar]"])

    for run in range(3):
        np.c_[range(5), run + np.arange(5.0)].tofile(tmp_path / f"run_{run}.house")
    write("README", "Three runs.")

    curves = read(tmp_path, reader=from_house)

    assert_array_equal(curves["P"], np.arange(3)[:, None] + np.arange(5))
    with pytest.raises(ValueError, match="the reader failed with KeyError"):
        read(tmp_path, reader=lambda path: {}["a"])


def test_a_header_may_hold_the_times_of_several_variables(write):
    curves = read(write("a.csv", "run,P_0,P_5,P_10,T_0,T_5,T_10\na,1,2,3,7,8,9\nb,2,3,4,5,6,7\n"))

    assert_array_equal(curves["T"].sel(time=5), [8, 6])
