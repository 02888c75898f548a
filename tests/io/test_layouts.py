"""The same curves, arranged in every layout."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from funcclust.io import read, read_inputs

TIMES = np.arange(12) * 0.5
CURVES = np.random.default_rng(0).uniform(1, 9, (7, 1)) + np.sin(TIMES / 2 + np.arange(7)[:, None])
NAMES = [f"run_{i}" for i in range(7)]
LONG = pd.DataFrame({"run": np.repeat(NAMES, 12), "time": np.tile(TIMES, 7), "y": CURVES.ravel()})


def only_variable(curves):
    (variable,) = curves.data_vars.values()
    return variable.values


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(CURVES, pd.Index(NAMES, name="run"), TIMES.astype(str)),
        pd.DataFrame(CURVES, NAMES, [f"t={t}" for t in TIMES]),
        pd.DataFrame(CURVES.T, pd.Index(TIMES, name="Time"), NAMES),
        pd.DataFrame(CURVES.T, TIMES, NAMES),
        LONG,
        LONG.sort_values("time", kind="stable")[["y", "time", "run"]],
        LONG.sample(frac=1, random_state=0),
        LONG.assign(run=LONG["run"].where(LONG["time"] == 0)),
    ],
    ids=["rows", "rows t=", "columns", "columns unnamed", "long", "interleaved", "shuffled", "merged keys"],
)
def test_named_curves_are_found_in_any_layout_and_format(tmp_path, frame, suffix):
    path = tmp_path / f"all.{suffix}"
    {"csv": frame.to_csv, "xlsx": frame.to_excel, "parquet": frame.to_parquet}[suffix](path)

    curves = read(path)

    assert curves["curve"].values.tolist() == NAMES
    assert_array_equal(curves["time"], TIMES)
    assert_allclose(only_variable(curves), CURVES)


@pytest.mark.parametrize(
    ("table", "times"),
    [
        (CURVES, np.arange(12)),
        (np.sort(CURVES[:, :1], axis=0) + CURVES[:1] * 0.1, np.arange(12)),
        (np.r_[[TIMES], CURVES], TIMES),
        (np.r_[[np.arange(12)], CURVES], np.arange(12)),
        (np.c_[TIMES, CURVES.T], TIMES),
    ],
    ids=["rows", "sorted sweep", "times above", "default header", "times beside"],
)
def test_a_table_of_bare_numbers_is_laid_out_by_where_its_time_is(tmp_path, table, times):
    np.savetxt(tmp_path / "all.dat", table)

    curves = read(tmp_path / "all.dat")

    assert_array_equal(curves["time"], times)
    assert_array_equal(curves["value"], table if table.shape == CURVES.shape else CURVES)


@pytest.mark.parametrize("side", ["first", "last"])
def test_a_class_beside_the_rows_is_a_label(tmp_path, side):
    classes = [20, 20, 20, 30, 30, 40, 40]
    np.savetxt(tmp_path / "all.tsv", np.c_[classes, CURVES] if side == "first" else np.c_[CURVES, classes])

    curves = read(tmp_path / "all.tsv")

    assert_array_equal(curves["value"], CURVES)
    assert curves["label"].values.tolist() == classes


def test_rows_of_different_lengths_are_partial(write):
    lines = [
        " ".join(map(str, curve[:length]))
        for curve, length in zip(CURVES, [5, 12, 7, 12, 9, 12, 6], strict=True)
    ]

    curves = read(write("all.txt", "\n".join(lines) + "\n"))

    assert curves["value"].count("time").values.tolist() == [5, 12, 7, 12, 9, 12, 6]


def test_repeated_row_names_are_made_unique(tmp_path):
    pd.DataFrame(CURVES, pd.Index(list("aabbccd"), name="case"), TIMES).to_csv(tmp_path / "all.csv")

    assert len(set(read(tmp_path / "all.csv")["curve"].values)) == 7


def test_columns_may_each_bring_their_own_time(write):
    curves = read(write("all.csv", "time,a,time,b\n0,0,0,0\n1,1,3,6\n2,2,4,8\n4,4,,\n"))

    assert curves["curve"].values.tolist() == ["a", "b"]
    assert_allclose(curves["value"], np.outer([1, 2], curves["time"]))


@pytest.mark.parametrize("two_rows", [False, True])
def test_columns_may_be_named_by_run_and_variable(tmp_path, two_rows):
    pairs = pd.MultiIndex.from_product([["case1", "case2", "case3"], ["P", "T"]])
    columns = pairs if two_rows else [f"{variable}_{run}" for run, variable in pairs]
    pd.DataFrame(CURVES[:6].T, TIMES, columns).to_csv(tmp_path / "all.csv")

    curves = read(tmp_path / "all.csv")

    assert curves["curve"].values.tolist() == ["case1", "case2", "case3"]
    assert_allclose(curves["T"], CURVES[1:6:2])


def test_columns_joined_on_the_union_of_their_times_have_no_gaps(tmp_path):
    rng = np.random.default_rng(0)
    steps = [np.r_[0, np.sort(rng.uniform(0, 9, 30)), 9] for _ in range(4)]
    runs = {f"run_{i}": pd.Series(i * t, pd.Index(t, name="time")) for i, t in enumerate(steps)}
    pd.DataFrame(runs).to_csv(tmp_path / "all.csv")

    curves = read(tmp_path / "all.csv")

    assert_allclose(curves["value"], np.outer(range(4), curves["time"]), atol=1e-12)


def test_a_long_table_is_keyed_by_as_many_columns_as_it_takes(tmp_path):
    rows = [
        (model, size, "lab", "hot" if t < 2 else "cold", 10 * size, t, size + t)
        for model in "ab"
        for size in (1, 2, 3)
        for t in range(5)
    ]
    columns = ["model", "size", "site", "phase", "mass", "x", "y"]
    pd.DataFrame(rows, columns=columns).to_csv(tmp_path / "all.csv", index=False)

    curves = read(tmp_path / "all.csv")

    assert curves["curve"].values.tolist() == ["a/1", "a/2", "a/3", "b/1", "b/2", "b/3"]
    assert list(curves.data_vars) == ["y"]
    roles = {name: curves[name].attrs["role"] for name in ("model", "size", "site", "mass")}
    assert roles == {"model": "label", "size": "label", "site": "label", "mass": "input"}


def test_a_column_that_names_the_variable_is_spread_out(tmp_path):
    LONG.assign(z=-LONG["y"]).melt(["run", "time"]).to_csv(tmp_path / "all.csv", index=False)

    curves = read(tmp_path / "all.csv")

    assert_allclose(curves["y"], CURVES)
    assert_allclose(curves["z"], -CURVES)


def test_runs_one_below_another_need_no_key(tmp_path):
    LONG[["time", "y"]].to_csv(tmp_path / "all.csv", index=False)

    assert_allclose(read(tmp_path / "all.csv")["y"], CURVES)


def test_sheets_with_the_same_columns_are_runs(tmp_path):
    with pd.ExcelWriter(tmp_path / "all.xlsx") as book:
        pd.DataFrame({"Notes": ["made on Monday"]}).to_excel(book, sheet_name="About", index=False)
        for name, run in LONG.groupby("run"):
            run[["time", "y"]].to_excel(book, sheet_name=name, index=False, startrow=2, startcol=1)

    curves = read(tmp_path / "all.xlsx")

    assert curves["curve"].values.tolist() == NAMES
    assert_allclose(curves["y"], CURVES)
    assert "About" in curves.attrs["notes"]


def test_options_settle_what_the_table_cannot(write):
    path = write("all.csv", "time,north,south\n0,1,5\n1,2,6\n2,4,7\n")

    assert list(read(path).data_vars) == ["north", "south"]
    assert list(read(path, variables="SOUTH").data_vars) == ["south"]
    assert read(path, layout="columns")["curve"].values.tolist() == ["north", "south"]
    assert read(path, time="3")["time"].values.tolist() == [5, 6, 7]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "hours"}, "no column 'hours', only time, P, T"),
        ({"variables": ["P", "Q"]}, "no variable 'Q'. Choose from: P, T"),
        ({"run": "id"}, "no column 'id'"),
        ({"layout": "wide"}, "'wide'. Choose from rows"),
        ({"like": "{}"}, "recipe"),
    ],
)
def test_a_wrong_option_is_named_with_the_choices(write_run, options, message):
    with pytest.raises(ValueError, match=message):
        read(write_run("a.csv"), **options)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_inputs_keep_their_spelling(tmp_path, suffix):
    inputs = pd.DataFrame(
        {"key": ["007", "010", "100"], "size": [0.5, np.nan, 2], "pump": ["on", "None", "off"]}
    )
    path = tmp_path / f"inputs.{suffix}"
    if suffix == "csv":
        inputs.to_csv(path, index=False, sep=";", decimal=",", encoding="utf-16")
    else:
        {"xlsx": inputs.to_excel, "parquet": inputs.to_parquet}[suffix](path, index=False)

    pd.testing.assert_frame_equal(read_inputs(path), inputs)


def test_inputs_may_be_all_words(write):
    inputs = read_inputs(write("inputs.csv", "run,pump\nfirst,on\nsecond,off\n"))

    assert inputs.to_dict("list") == {"run": ["first", "second"], "pump": ["on", "off"]}


def test_a_mean_beside_the_runs_is_no_run(write):
    curves = read(write("a.csv", "time,run_1,run_2,run_3,Mean\n0,1,2,3,2\n1,2,3,4,3\n2,0,1,2,1\n"))

    assert curves["curve"].values.tolist() == ["run_1", "run_2", "run_3"]
    assert "left out: Mean" in curves.attrs["notes"]


def test_run_names_that_differ_only_in_spelling_are_pointed_out(write):
    rows = [f"{name},{t},{t}" for name in ("base", "hot", "Base") for t in range(4)]

    assert "'base' and 'Base'" in read(write("a.csv", "\n".join(["run,time,y", *rows]))).attrs["notes"]
