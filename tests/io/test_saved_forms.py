"""Random tables, saved in the many ways that codes and people save them, read back as they were."""

from datetime import timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from funcclust.io import read

VARIABLES = {"P": "Pa", "Température": "°C", "flow rate": "kg/s", "x": "m", "der(v)": "m/s2"}


class Style:
    """One way of saving a table."""

    def __init__(self, rng):
        def pick(*choices):
            return choices[rng.integers(len(choices))]

        self.rng = rng
        self.delimiter = pick(",", ";", "\t", " ", ", ")
        self.decimal = "." if "," in self.delimiter else pick(".", ",")
        self.notation = pick("plain", "plain", "exponent", "fortran")
        self.time_name = pick("time", "Time", "TIME", "t")
        self.units = pick("none", "above", "below", "bracketed below", "in names")
        self.quoted = pick(False, True)
        self.titles = pick([], ["Results of case 12"], ["# made by solver 2.1", "# dt = 0.5"], ["Étude", ""])
        self.commented_header = pick(False, False, True) and not self.quoted
        self.trailing = pick("", "", self.delimiter)
        self.blank_rows = pick(False, True)
        self.line_end = pick("\n", "\r\n")
        self.encoding = pick("utf-8", "utf-8-sig", "utf-16", "cp1252")

    def number(self, value):
        if isinstance(value, str):
            return value
        if np.isnan(value):
            return ""
        text = f"{value:.10g}" if self.notation == "plain" else f"{value:.9E}"
        return text.replace("E", "D" if self.notation == "fortran" else "E").replace(".", self.decimal)

    def line(self, cells):
        cells = [cell.rjust(24) for cell in cells] if self.delimiter == " " else cells
        return self.delimiter.join(cells) + self.trailing

    def save(self, path, names, units, rows):
        if self.units == "in names":
            names = [f"{name} [{unit}]" if unit else name for name, unit in zip(names, units, strict=True)]
        heading = [[f'"{name}"' if self.quoted else name for name in names]]
        if any(units) and self.units not in ("none", "in names"):
            shown = [f"({unit or '-'})" if "bracketed" in self.units else unit or "-" for unit in units]
            heading.insert(self.units != "above", shown)
        lines = [*self.titles, *("#" * self.commented_header + self.line(cells) for cells in heading)]
        for row in rows:
            lines.append(self.line([self.number(value) for value in row]))
            if self.blank_rows and self.rng.random() < 0.1:
                lines.append("")
        path.write_bytes((self.line_end.join(lines) + self.line_end).encode(self.encoding))


def save_as(layout, folder, rng, times, variables, values):
    """Save values (variable, run, time), and return the style."""
    style, names = Style(rng), [f"run_{i}" for i in range(values.shape[1])]
    units = ["s", *(VARIABLES[name] for name in variables)]
    if layout == "files":
        for i, name in enumerate(names):
            style.save(
                folder / f"{name}.txt", [style.time_name, *variables], units, np.c_[times, values[:, i].T]
            )
    elif layout == "long":
        rows = [[name, t, *values[:, i, j]] for i, name in enumerate(names) for j, t in enumerate(times)]
        style.save(folder / "all.txt", ["case", style.time_name, *variables], ["", *units], rows)
    elif layout == "columns":
        units = ["s", *units[1:2] * len(names)]
        style.save(folder / "all.txt", [style.time_name, *names], units, np.c_[times, values[0].T])
    else:
        rows = [[name, *curve] for name, curve in zip(names, values[0], strict=True)]
        style.save(folder / "all.txt", ["run", *map(style.number, times)], [""] * (len(times) + 1), rows)
    return style


@pytest.mark.parametrize("layout", ["files", "long", "columns", "rows"])
@pytest.mark.parametrize("seed", range(30))
def test_a_random_table_reads_back_however_it_is_saved(tmp_path, layout, seed):
    rng = np.random.default_rng([seed, len(layout), ord(layout[0])])
    times = np.cumsum(rng.uniform(0.1, 2, rng.integers(5, 40))).round(3)
    variables = list(
        rng.permutation(list(VARIABLES))[: rng.integers(1, 5) if layout in ("files", "long") else 1]
    )
    values = rng.normal(
        0, 10.0 ** rng.integers(-2, 6), (len(variables), rng.integers(3, 7), len(times))
    ).round(5)
    if rng.random() < 0.3:
        values[0, 1, 2] = np.nan
    style = save_as(layout, tmp_path, rng, times, variables, values)

    curves = read(tmp_path)

    assert curves["curve"].values.tolist() == [f"run_{i}" for i in range(values.shape[1])]
    assert list(curves.data_vars) == (variables if layout in ("files", "long") else ["value"])
    assert_allclose(curves["time"], times)
    assert_allclose(curves.to_dataarray(), values, rtol=1e-9)
    if style.units != "none" and layout != "rows":
        assert [curves[name].attrs["units"] for name in curves.data_vars] == [VARIABLES[v] for v in variables]
        assert curves["time"].attrs["units"] == "s"


def test_fortran_cells_are_read_and_overflows_are_reported_with_their_line(write):
    curves = read(write("a.out", "time y\n0 0.5771964-104\n1 1.0D+02\n2 *****\n3 4\n4 5\n"))

    assert_array_equal(curves["y"][0], [5.771964e-105, 100, np.nan, 4, 5])
    assert "a (line 4: '*****')" in curves.attrs["notes"]


@pytest.mark.parametrize(
    "text",
    [
        'time,y\n0,"1,200.5"\n1,-3.25\n2,4\n',
        "time;y\n0;1.200,5\n1;-3,25\n2;4\n",
        "time;y\n0;1\xa0200,5\n1;\N{MINUS SIGN}3,25\n2;4\n",
        "time,y\n0,1200.5\n1,(3.25)\n2,4\nTotal,1201.25\n",
        "sep=;\ntime;y\n0;1200.5\n1;3.25-\n2;4\n;\n;\n",
        "Exported,2024-03-01\nSteps,3\n\ntime,y\r0,1200.5\r1,-3.25\r2,4",
        "time y\n---- ------\n0 1200.5\nWarning: step reduced\n1 -3.25\ntime y\n2 4\n",
        "| time | y |\n|---|---|\n| 0 | 1200.5 |\n| 1 | -3.25 |\n| 2 | 4 |\n",
        ",time,y\n0,0,1200.5\n1,1,-3.25\n2,2,4\n",
        '"time","y"\n"1",0,1200.5\n"2",1,-3.25\n"3",2,4\n',
        'time,"y\n(m)"\n0,1200.5\n1,-3.25\n2,4\n',
        "time y\n0.00 1200.50\n1.00-3.25\n2.00 4.00\n",
        "Step,y,dt,Time\n10,1200.5,1,0\n20,-3.25,1,1\n30,4,1,2\n",
    ],
)
def test_other_spellings_give_the_same_run(write, text):
    curves = read(write("a.csv", text))

    assert list(curves.data_vars) == ["y"]
    assert_array_equal(curves["time"], [0, 1, 2])
    assert_array_equal(curves["y"], [[1200.5, -3.25, 4]])


@pytest.mark.parametrize("line", ["{0} ({1} 2 3) 9", "{0},({1} 2 3),9", '{0},"({1}, 2, 3)",9'])
def test_vectors_in_parentheses_become_components(write, line):
    header = "time,U,p" if "," in line else "# time U p"
    curves = read(write("a", "\n".join([header, *(line.format(t, t / 2) for t in range(4))])))

    assert list(curves.data_vars) == ["U_x", "U_y", "U_z", "p"]
    assert_array_equal(curves.to_dataarray()[:, 0, -1], [1.5, 2, 3, 9])


@pytest.mark.parametrize("title", ["# run 7", "# pressure of it", '@ title "Energy"'])
def test_a_title_is_not_taken_for_names(write, title):
    width = len(title.split()) - 1
    curves = read(write("a.dat", title + "".join(f"\n{t}" + " 1.5" * (width - 1) for t in range(12))))

    assert curves["time"].attrs["long_name"] == "time"
    assert list(curves.data_vars) == [f"column {i + 2}" for i in range(width - 1)]


def test_a_line_cut_off_by_a_crash_is_left_out(write):
    curves = read(write("a.csv", "time,P,T\n0,100,300\n1,101,301\n2,102,302\n3,10"))

    assert_array_equal(curves["P"], [[100, 101, 102]])
    assert "line 5" in curves.attrs["notes"]


def test_a_short_line_between_spaces_is_not_shifted_into_other_columns(write):
    curves = read(write("a.txt", "time P T\n0 100.5 300\n1 1 301\n2.5 302\n3 10333 303\n4 104 304\n"))

    assert_array_equal(curves["T"], [[300, 301, 303, 304]])
    assert "line 4" in curves.attrs["notes"]


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%Y-%m-%dT%H:%M:%SZ"]
)
def test_dates_are_read_in_their_usual_spellings(write, spelling):
    dates = pd.date_range("2024-01-02", periods=6, freq="5D")
    lines = [f"{date:{spelling}};{i}" for i, date in enumerate(dates)]

    assert_array_equal(read(write("a.csv", "\n".join(["when;y", *lines])))["time"], dates)


@pytest.mark.parametrize(
    ("header", "spelling"), [("Date Time y", "%Y-%m-%d %H:%M"), ("year month day hour y", "%Y %m %d %H")]
)
def test_a_date_may_be_spread_over_columns(write, header, spelling):
    dates = pd.date_range("2023-12-30", periods=12, freq="10h")
    curves = read(write("a.txt", "\n".join([header, *(f"{date:{spelling}} 1.5" for date in dates)])))

    assert_array_equal(curves["time"], dates)
    assert list(curves.data_vars) == ["y"]


def test_dates_that_do_not_show_their_order_need_the_option_or_another_file(write, tmp_path):
    path = write("a.csv", "date,y\n01/02/2024,1\n01/03/2024,2\n01/04/2024,3\n")

    with pytest.raises(ValueError, match=r"a\.csv.*01/02/2024.*--dayfirst"):
        read(path)
    assert read(path, dayfirst=True)["time"].dt.month.values.tolist() == [2, 3, 4]
    assert read(path, dayfirst=False)["time"].dt.day.values.tolist() == [2, 3, 4]
    write("b.csv", "date,y\n01/02/2024,1\n15/03/2024,2\n01/04/2024,3\n")
    assert read(tmp_path)["time"].values[-1] == np.datetime64("2024-04-01")


def test_two_possible_times_stop_a_campaign_until_one_is_named(write, tmp_path):
    for run in range(3):
        write(f"run_{run}.csv", "time_a,time_b,y\n0,0,1\n1,5,2\n2,6,4\n")

    with pytest.raises(ValueError, match=r"(?s)--time time_a.*--time time_b"):
        read(tmp_path)
    assert_array_equal(read(tmp_path, time="time_b")["time"], [0, 5, 6])


def test_error_cells_of_a_workbook_are_reported_and_durations_pass_a_day(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["time", "y"])
    for hours, value in zip(range(0, 50, 10), [1, 2, "#DIV/0!", 4, 5], strict=True):
        book.active.append([timedelta(hours=hours), value])
    book.save(tmp_path / "a.xlsx")

    curves = read(tmp_path / "a.xlsx")

    assert_array_equal(curves["time"], np.arange(0, 50, 10) * 3600)
    assert "line 4: '#DIV/0!'" in curves.attrs["notes"]


def test_plot_directives_name_the_columns(write):
    heading = '@ title "Energy"\n@ xaxis label "Time (ps)"\n@TYPE xy\n@ s0 legend "U"\n@ s1 legend "P"\n'
    curves = read(write("a.xvg", heading + "0 1 5\n1 3 4\n2 2 6\n"))

    assert (list(curves.data_vars), curves["time"].attrs["units"]) == (["U", "P"], "ps")


@pytest.mark.parametrize("text", ["time,y\n0,\n1,2\n2,\n", "a b;\n"])
def test_a_file_with_next_to_nothing_is_refused_in_words(write, text):
    with pytest.raises(ValueError, match=r"No run could|Cannot read"):
        read(write("a.csv", text))
