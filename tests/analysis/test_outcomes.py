"""`fc.explain` on labels, flags, numbers and limits whose causes are known."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.text import Text

import funcclust as fc

RUNS = [f"run_{number}" for number in range(120)]


def design(n_runs=120, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).random((n_runs, 3)), columns=["power", "gap", "idle"])


def thresholds(result, label):
    (rule,) = [rule for rule in result.rules if rule.cluster == label]
    return {each.input: (each.low, each.high) for each in rule.conditions}


def above(level):
    return {"power": (pytest.approx(level, abs=0.03), None)}


def words_of(result):
    drawn = [fc.plot.inputs(result, names).figure for names in ("power", ["power", "gap"])]
    texts = [text.get_text() for figure in drawn for text in figure.findobj(Text)]
    return " ".join([str(result), *result.sentences(), *result.table.columns, *texts])


@pytest.mark.parametrize(
    ("low", "high", "convert"), [("wet", "dry", list), (7, -1, np.array), ("wet", "dry", pd.Categorical)]
)
def test_labels_keep_their_own_names(low, high, convert):
    table = design()
    labels = [high if power > 0.6 else low for power in table.power]
    result = fc.explain(convert(labels), table)

    assert thresholds(result, high) == above(0.6)
    assert result.predict({"power": [0.2, 0.9], "gap": 0.5, "idle": 0.5}).tolist() == [low, high]
    assert result.table["outcome"].tolist() == labels
    assert f"{high} if power >" in json.dumps(result.to_dict(), allow_nan=False)
    assert "cluster" not in words_of(result)


@pytest.mark.parametrize("convert", [lambda flags: flags, xr.DataArray])
def test_a_flag_is_matched_by_name_and_its_gaps_are_counted(convert):
    table = design().assign(run=RUNS)
    flags = pd.Series((table.power > 0.6).tolist(), RUNS, object, name="failed")
    flags.iloc[:4] = None
    result = fc.explain(convert(flags.sample(frac=1, random_state=0)), table)

    assert [rule.cluster for rule in result.rules] == [True]
    assert thresholds(result, True) == above(0.6)
    assert result.sentences()[0].startswith("The inputs predict which runs are flagged by failed")
    assert result.sentences()[-1] == "4 runs without a value were left out of these figures."


@pytest.mark.parametrize("order", ["idle", "gap"])
def test_a_filtered_column_of_the_table_keeps_its_rows_and_is_not_its_own_cause(order):
    table = design().assign(regime=lambda each: np.where(each.power > 0.6, "dry", "wet"))
    result = fc.explain(table.sort_values("gap").regime[:100], table.sort_values(order))
    assert thresholds(result, "dry") == above(0.6)
    assert (result.ignored["regime"], len(result.unmatched_inputs)) == ("the outcome itself", 20)


def test_a_data_array_brings_its_inputs():
    coords = {name: ("curve", column.to_numpy(), {"role": "input"}) for name, column in design().items()}
    ending = xr.DataArray(np.where(design().power > 0.6, "early", "time"), coords | {"curve": RUNS}, "curve")
    assert thresholds(fc.explain(ending == "early"), True) == above(0.6)


def test_undecided_runs_are_not_taken_for_safe():
    table = design()
    curves = np.outer(table.power, [0, 0.5, 1])
    curves[::3, 2] = np.nan  # These stop before they could cross.
    result = fc.explain(fc.exceedance(curves, above=0.6), table)

    assert thresholds(result, "exceeded") == above(0.6)
    assert result.rules[0].precision > 0.9
    assert (result.n_runs, result.n_undecided) == (80, 40)
    assert "above 0.6" in result.sentences()[1]
    assert "cluster" not in words_of(result)


def test_a_limit_that_no_run_crosses_has_nothing_to_explain():
    curves = np.outer(design().power, [0, 0.5, 1])
    curves[:5, 2] = np.nan
    verdict, scope = fc.explain(fc.exceedance(curves, above=2), design()).sentences()
    assert "nothing to explain" in verdict
    assert scope.startswith("5 undecided runs")


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-12, 0), (1e200, 0), (1, 1e9)])
def test_a_number_gets_its_drivers_and_a_figure_that_fresh_runs_bear_out(unit, offset):
    table, fresh = design(300), design(2000, 1).clip(0.02, 0.98)
    noise = np.random.default_rng(2).normal(0, 12**-0.5, 2300)
    peak = 2 * table.power - table.gap + noise[:300]  # Their variances are as 4 to 1 to 1.
    result = fc.explain((unit * peak + offset).rename("peak"), table)
    truth = 2 * fresh.power - fresh.gap + noise[300:]
    errors = (result.predict(fresh) - offset) / unit - truth

    assert [driver.setting for driver in result.drivers] == ["higher power", "lower gap"]
    assert [driver.share for driver in result.drivers] == pytest.approx([4 / 6, 1 / 6], abs=0.06)
    assert result.r2 == pytest.approx(1 - np.mean(errors**2) / truth.var(), abs=0.05)
    assert result.sentences()[0].startswith("The inputs predict peak")


def test_inputs_that_act_only_together_are_telling():
    table = design(300)
    result = fc.explain((table.power - 0.5) * (table.gap - 0.5), table)
    assert set(result.with_role("telling")) == {"power", "gap"}
    assert "cluster" not in words_of(result)


def test_one_wild_value_does_not_hide_the_cause_of_a_number():
    table = design()
    result = fc.explain(table.power.where(table.index > 0, 1e30).rename("peak"), table)
    assert "of its ranks" in result.verdict
    assert result.drivers[0].setting == "higher power"


def test_replicates_do_not_make_an_unrelated_number_predictable():
    table = design(30).loc[np.repeat(range(30), 5)].reset_index(drop=True)
    for seed in range(3):
        result = fc.explain(np.repeat(np.random.default_rng(seed).normal(size=30), 5), table)
        assert (result.informative, result.drivers) == (False, [])


@pytest.mark.parametrize(
    ("n_values", "convert", "are_labels"),
    [
        (3, lambda counts: counts, True),
        (3, lambda counts: counts.where(counts.index > 0), True),
        (3, lambda counts: counts.astype(float), False),
        (12, lambda counts: counts, False),
        (12, lambda counts: counts.astype("category"), True),
    ],
)
def test_a_few_whole_numbers_are_labels_and_many_are_counts(n_values, convert, are_labels):
    counts = (design().power * n_values).astype(int).rename("cycles")
    result = fc.explain(convert(counts), design())
    assert result.clusters.tolist() == list(range(n_values * are_labels))
    assert (result.r2 is None) == are_labels


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        (design(), "one column"),
        ([np.nan] * 120, "missing for every run"),
        (RUNS, "120 different labels"),
        ([True, False] * 50, "100 runs.*120 rows"),
    ],
)
def test_an_outcome_that_cannot_be_explained_is_refused(outcome, message):
    with pytest.raises(ValueError, match=message):
        fc.explain(outcome, design())


def test_records_are_matched_by_their_ids():
    table = design().assign(run=RUNS)
    flags = pd.Series((table.power > 0.6).tolist(), RUNS)
    assert thresholds(fc.explain(flags, table[::-1].to_records(index=False)), True) == above(0.6)


def test_a_sorted_series_beside_a_bare_array_is_a_question():
    with pytest.raises(ValueError, match=r"to_numpy.*sort_index"):
        fc.explain(design().power.sort_values(), design().to_numpy())


def test_a_floor_on_a_tank_is_traced_to_demand(public_data):
    saved = np.load(public_data / "codes" / "wntr_leak.npz")
    levels, table = saved["values"][..., 0], pd.DataFrame(saved["inputs"], columns=saved["input_names"])
    result = fc.explain(fc.exceedance(levels, below=0.5, grid=saved["grid"]), table)
    rule, empties = result.rules[0], levels.min(axis=1) < 0.5

    # More demand drains the tank, and a lower Hazen-Williams coefficient lets less water reach it.
    assert [driver.setting for driver in result.drivers][:2] == ["higher demand", "lower roughness"]
    low, high = rule.precision_interval
    assert empties.mean() < low <= empties[table.eval(rule.premise)].mean() <= high
