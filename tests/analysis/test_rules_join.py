import numpy as np
import pandas as pd
import pytest

from funcclust.analysis.rules.study import explain

NUMBERS = np.arange(12)
ORDER = np.random.default_rng(0).permutation(NUMBERS)
RUNS = [f"run_{number}" for number in NUMBERS]


def joined(table, names, **options):
    return explain(table, names, np.zeros(len(names)), **options)


def shuffled(**columns):
    """A table out of order, whose input x is the number of its run plus a half."""
    return (
        pd.DataFrame({"x": NUMBERS + 0.5, "level": NUMBERS % 3, **columns}).iloc[ORDER].reset_index(drop=True)
    )


def assert_aligned(result):
    assert list(result.table.x) == list(NUMBERS + 0.5)
    assert set(result.importance) == {"x", "level"}


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("run_{}", "run_{}"),
        ("run_{}", "run_{}.csv"),
        ("run_{}", "runs/run_{}.csv"),
        ("run_{}", r" C:\study2\RUN_{:03}.csv.gz"),
        ("run_{}", "{:03}"),
        ("run_{}", "{}.0"),
        ("run_{}", int),
        ("run_{}", float),
        ("case{}", "work/case{}/out.csv"),
        ("FGR100_{}", int),
        ("run_{:04}_v2", int),
        ("size_{}.25", lambda number: number + 0.25),
        ("{}", "run_{}.csv"),
        ("batch/run_{}", "run_{}"),
    ],
)
def test_ids_match_however_they_are_spelled(name, written):
    ids = [written(number) if callable(written) else written.format(number) for number in NUMBERS]
    result = joined(shuffled(key=ids), [name.format(number) for number in NUMBERS])
    assert_aligned(result)
    assert result.joined_on == ("key",)


@pytest.mark.parametrize(
    "arrange",
    [
        lambda table: table.set_index("key"),
        lambda table: table.set_index("key", drop=False),
        lambda table: table.set_index("key").rename_axis(None),
        lambda table: table.to_dict("list"),
        lambda table: table.to_records(index=False),
        lambda table: table.set_index("key").to_xarray(),
        lambda table: pd.concat([table, table[:3]]),
        lambda table: table.assign(counter=ORDER + 1, sample=NUMBERS),
    ],
)
def test_the_id_is_found_in_any_container_and_is_no_input(arrange):
    assert_aligned(joined(arrange(shuffled(key=RUNS)), RUNS))


@pytest.mark.parametrize("run", [None, ["kind", "size"]])
def test_names_made_of_several_columns(run):
    kinds, sizes = np.array(["LOCA", "RI"])[NUMBERS % 2], NUMBERS // 2 * -2.5
    names = [f"{kind}/{size:g}" for kind, size in zip(kinds, sizes, strict=True)]
    assert_aligned(joined(shuffled(size=sizes, kind=kinds), names, run=run))


def test_strays_on_either_side_are_reported():
    table = shuffled(key=[np.nan, 99, *NUMBERS[2:]])
    result = joined(table, [*RUNS, "baseline"])
    assert (result.matched, result.unmatched_runs) == (10, ["run_0", "run_1", "baseline"])
    assert sorted(result.unmatched_inputs) == [f"(row {np.argmin(ORDER) + 1}, no id)", "99"]
    assert list(result.table.x) == list(NUMBERS[2:] + 0.5)
    assert "baseline" in str(result)


def test_curves_without_names_take_an_id_if_there_is_one_and_else_the_position():
    assert_aligned(joined(shuffled(run=NUMBERS), NUMBERS))
    assert_aligned(joined(shuffled().set_axis(ORDER).rename_axis("key"), NUMBERS))
    swept = joined(shuffled(severity=NUMBERS + 1), NUMBERS)
    assert (swept.joined_on, list(swept.table.severity)) == ((), list(ORDER + 1))


def test_a_header_or_run_settles_which_column_is_the_id():
    assert joined(shuffled(rank=ORDER, case=NUMBERS), RUNS).joined_on == ("case",)
    assert list(joined(shuffled(a=ORDER, b=NUMBERS), RUNS, run="b").table.x) == list(NUMBERS + 0.5)


@pytest.mark.parametrize(
    ("table", "names", "run", "message"),
    [
        (shuffled(), [*RUNS[:-1], "run_20"], None, "no column.*run_0"),
        (shuffled().sort_values("x"), RUNS, None, "no column"),
        (shuffled().set_axis(ORDER), NUMBERS, None, "reset_index.*sort_index"),
        (shuffled()[:10], NUMBERS, None, "no column"),
        (shuffled(key=[f"case_{n}" for n in NUMBERS]), RUNS, "key", "key holds.*case_"),
        (shuffled(run=NUMBERS + 1), NUMBERS, None, "no names.*'run'"),
        (shuffled(a=ORDER, b=NUMBERS), RUNS, None, "Both 'a' and 'b'"),
        (shuffled(key=["run_1", *RUNS[1:]]), RUNS, None, "'run_1' has several different rows"),
        (shuffled(key=RUNS), RUNS, "id", "no column 'id'.*x, level, key"),
        (shuffled(key=RUNS), ["a", "a"], None, "Several runs are named a"),
        (pd.DataFrame(), RUNS, None, "empty"),
        ("inputs.csv", RUNS, None, "DataFrame"),
    ],
)
def test_a_doubtful_join_is_refused(table, names, run, message):
    with pytest.raises(ValueError, match=message):
        joined(table, names, run=run)


def test_a_raven_master_file(public_data):
    folder = public_data / "raw" / "raven_bison"
    names = sorted(path.stem for path in folder.glob("BISON_FGR100_*.csv"))
    result = joined(pd.read_csv(folder / "BISON_FGR100.csv"), names)
    assert (result.matched, result.unmatched_runs) == (100, ["BISON_FGR100_100"])
    assert set(result.importance) == {"temp", "grainRadius", "igDiffCoeff", "resolution", "gbDiffCoeff"}
    assert result.table.temp["BISON_FGR100_1"] == 1.0172


@pytest.mark.parametrize("name", ["{}", "iter-0/{}"])
def test_eclipse_parameters_in_another_order(public_data, name):
    folder = public_data / "raw" / "eclipse_reek"
    names = [name.format(number) for number in pd.read_csv(folder / "smry.csv").REAL.unique()]
    result = joined(pd.read_csv(folder / "parameters.csv"), names)
    assert (result.matched, result.table.SENSNAME[name.format(36)]) == (40, "cohiba")
    assert "REAL" not in result.importance


def test_a_small_overlap_counts_for_names_but_not_for_bare_numbers():
    assert joined(shuffled(key=[f"run_{number + 9}" for number in NUMBERS]), RUNS).matched == 3
    with pytest.raises(ValueError, match="no column"):
        joined(shuffled(key=NUMBERS + 9), RUNS)
