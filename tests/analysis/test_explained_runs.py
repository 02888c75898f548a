"""What a model's `explain` says of failed runs, short runs, unnamed runs and idle inputs."""

import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import funcclust as fc
from funcclust.analysis.rules.study import explain
from funcclust.cli import main
from funcclust.report.findings import Findings

TIMES = np.linspace(0, 1, 20)


def campaign(n_runs=60):
    table = pd.DataFrame(np.random.default_rng(0).random((n_runs, 2)), columns=["power", "gap"])
    return table, np.outer(2 * table.power + table.gap, np.sin(3 * TIMES))


def saved_campaign(folder, name):
    saved = np.load(folder / "codes" / f"{name}.npz")
    return saved["values"], saved["grid"], pd.DataFrame(saved["inputs"], columns=saved["input_names"])


@pytest.mark.filterwarnings("ignore:Set aside")
@pytest.mark.parametrize("left", ["no usable values", "no curve"])
def test_runs_that_left_nothing_are_failures(left, tmp_path, capsys, monkeypatch):
    table, values = campaign()
    crashed = (table.power > 0.7).to_numpy()
    table.index = pd.Index([f"r{number}" for number in range(60)], name="run")
    curves = pd.DataFrame(np.where(crashed[:, None], np.nan, values), table.index, TIMES)
    files = [str(tmp_path / name) for name in ("curves.csv", "inputs.csv")]
    (curves.dropna() if left == "no curve" else curves).to_csv(files[0])
    table.to_csv(files[1])

    failures = fc.CurveClustering(1).fit(fc.read(files[0])).explain(files[1]).stopped_early
    (rule,) = failures.rules
    assert table.eval(rule.premise).tolist() == crashed.tolist()
    assert f"{crashed.sum()} left {left}" in failures.scope

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["funcclust", "cluster", files[0], "--inputs", files[1]])
    with pytest.raises(SystemExit):
        main()
    assert f"Of the runs with {rule.premise}, an estimated 100% fail" in " ".join(
        capsys.readouterr().out.split()
    )


def test_runs_outside_a_sample_are_no_failures():
    table, values = campaign()
    curves = xr.DataArray(values, {"curve": [f"r{number}" for number in range(60)], "time": TIMES})
    model = fc.CurveClustering(2, random_state=0).partial_fit(curves)
    totals = {"n_curves": 60, "complete": 60, "partial": 0, "skipped": 0, "outliers": 0}
    findings = Findings.gather(model, curves[:30], inputs=table.assign(run=curves.curve), totals=totals)
    assert findings.explanation.stopped_early is None


def test_modes_rest_on_all_runs_though_few_reach_the_end():
    table, values = campaign(150)
    values[(1 - 0.5 * table.power.to_numpy()[:, None]) < TIMES - 0.04] = np.nan
    (mode, *_) = fc.CurveClustering(1).fit(values, grid=TIMES).explain(table).modes

    assert len(mode.scores) == 150
    assert [driver.share for driver in mode.drivers] == pytest.approx([0.8, 0.2], abs=0.05)
    assert "to time 0.579 (the time that nearly all runs cover)" in str(mode)


def test_a_few_early_crashes_do_not_shorten_the_modes():
    table, values = campaign(100)
    values[:20, 3:] = np.nan
    (mode, *_) = fc.CurveClustering(1).fit(values, grid=TIMES).explain(table).modes
    assert np.isfinite(mode.mean).all()
    assert "among 80% of the runs" in str(mode)


def test_the_current_drives_a_battery_whose_runs_end_at_their_own_times(public_data):
    values, grid, table = saved_campaign(public_data, "pybamm_discharge")
    (mode, *_) = fc.CurveClustering(1).fit(values[..., 1], grid=grid).explain(table).modes
    assert len(mode.scores) == 150
    assert {driver.setting for driver in mode.drivers} == {"higher current", "higher T_amb", "lower h"}


@pytest.mark.parametrize(
    "use",
    [
        lambda table, curves: fc.CurveClustering(2).fit(curves).explain(table),
        lambda table, curves: fc.Surrogate().fit(table, curves),
        lambda table, curves: fc.exceedance(curves, above=1, inputs=table),
    ],
)
def test_a_sorted_table_for_unnamed_runs_is_a_question(use):
    table, values = campaign()
    table = table.sort_values("power")
    with pytest.raises(ValueError, match=r"reset_index.*sort_index"):
        use(table, values[table.index])


def test_the_inputs_that_came_with_the_curves_are_the_default():
    table, _ = campaign()
    coords = {name: ("curve", column.to_numpy(), {"role": "input"}) for name, column in table.items()}
    curves = xr.DataArray(np.outer(table.power > 0.5, TIMES), coords, ("curve", "time"))
    model = fc.CurveClustering(2, random_state=0).fit(curves)
    for result in (model.explain(), model.explain(None, curves[::-1])):
        assert [each.input for rule in result.rules for each in rule.conditions] == ["power", "power"]
    with pytest.raises(ValueError, match="No inputs came"):
        model.fit(curves.values).explain()


@pytest.mark.filterwarnings("ignore::funcclust.Caution")
def test_noise_stays_out_of_the_rule_of_the_demos_rare_cluster(tmp_path):
    fc.datasets.write_campaign(tmp_path, n_runs=300, seed=0)
    curves, table = fc.read(tmp_path / "runs"), pd.read_csv(tmp_path / "inputs.csv")
    runs = fc.CurveClustering(random_state=0).fit(curves).assign(curves)
    names, labels, decided = runs["curve"].values, runs["cluster"].values, runs["candidates"].values == ""
    n_wrong = 0
    for seed in range(20):
        noise = pd.DataFrame(np.random.default_rng(seed).random((5, 300)).T).add_prefix("noise")
        result = explain(table.join(noise), names, labels, decided=decided, random_state=seed)
        n_wrong += set(result.with_role("telling")) != {"break_size", "delay"}
    assert n_wrong <= 1


def test_the_labels_bear_out_the_rule_of_a_cluster_of_undecided_runs(public_data):
    values, grid, table = saved_campaign(public_data, "andes_kundur")
    model = fc.CurveClustering(2, random_state=0).fit(values, grid=grid)
    rules = model.explain(table).rules
    assert {rule.cluster for rule in rules} == {0, 1}
    for rule in rules:
        share = np.mean(model.labels_[table.eval(rule.premise)] == rule.cluster)
        assert rule.precision == pytest.approx(share, abs=0.1)


def test_the_interval_of_a_rule_allows_for_undecided_runs_with_another_label():
    power = np.linspace(0, 1, 300)
    undecided = (power > 0.5) & (np.arange(300) % 3 == 0)
    result = explain({"power": power}, np.arange(300), (power > 0.5) & ~undecided, decided=~undecided)
    low, high = result.rules[1].precision_interval
    assert low < 2 / 3 < 0.99 < high
