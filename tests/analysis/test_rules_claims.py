"""What `explain` claims is true, and what is true is still claimed."""

import itertools
import json
import warnings

import numpy as np
import pandas as pd
import pytest

import funcclust as fc
from funcclust.analysis.rules.study import explain
from funcclust.io.inputs.designs import Designs
from funcclust.report.findings import Findings


def by_position(inputs, labels, stopped=None, **options):
    return explain(inputs, np.arange(len(labels)), labels, stopped, random_state=0, **options)


def findings_of(table, labels):
    curves = 10.0 * np.asarray(labels)[:, None] + np.random.default_rng(0).normal(size=(len(table), 8))
    return Findings.gather(fc.CurveClustering(2, random_state=0).fit(curves), curves, inputs=table)


def replicated(rng, n_designs=30, n_inputs=3):
    return pd.DataFrame(np.repeat(rng.random((n_designs, n_inputs)), 5, axis=0)).add_prefix("x")


@pytest.mark.parametrize(
    ("n_inputs", "extra"),
    [
        (3, {}),
        (3, {"Random seed": np.arange(150) % 5}),
        (3, {"attempt": np.arange(150) % 5, "stream": np.sin(np.arange(150))}),
        (1, {"draw": 7000 + 13 * np.arange(150), "log": [f"{i}x.txt" for i in range(500, 650)]}),
    ],
)
def test_replicates_do_not_make_noise_predictive(n_inputs, extra):
    rng = np.random.default_rng(0)
    for _ in range(3):
        labels, stopped = np.repeat(rng.random((2, 30)) < 0.5, 5, axis=1)
        result = by_position(replicated(rng, n_inputs=n_inputs).assign(**extra), labels, stopped)
        assert not result.informative
        assert not result.stopped_early.informative
        assert result.n_designs == 30


@pytest.mark.parametrize(("n_inputs", "header"), [(3, "draw"), (1, "iseed"), (1, "random_state")])
def test_a_seed_does_not_make_a_few_designs_many(n_inputs, header):
    rng = np.random.default_rng(0)
    table = replicated(rng, 12, n_inputs).assign(**{header: rng.integers(10**9, size=60)})
    result = by_position(table, np.arange(60) // 5 % 2)
    assert result.n_designs == 12
    assert not result.verdict.startswith("The inputs predict")


@pytest.mark.parametrize("n_designs", [10, 30])
@pytest.mark.parametrize("jitter", [0, 1e-9, 1e-3])
@pytest.mark.parametrize("extra", [np.sin(np.arange(150)), np.arange(150) % 5 / 4, list("uvw") * 50])
def test_runs_that_nearly_share_their_inputs_are_one_design(n_designs, jitter, extra):
    rng = np.random.default_rng(0)
    table = replicated(rng, n_designs) * rng.normal(1, jitter, (5 * n_designs, 3))
    designs = Designs.find(table.assign(other=extra[: len(table)]))
    assert designs.units.tolist() == np.repeat(range(n_designs), 5).tolist()
    assert designs.varying == ["other"]


def test_independent_runs_and_a_computed_column_make_no_repeats():
    rng, diameter = np.random.default_rng(0), np.arange(60) % 6 + 1.0
    for _ in range(20):
        table = pd.DataFrame(rng.lognormal(size=(60, 3)), columns=list("abc"))
        assert Designs.find(table.assign(diameter=diameter, area=diameter**2)).count == 60


def test_runs_are_not_called_repeats_without_naming_the_input_in_which_they_differ():
    diameter, power = np.repeat(np.linspace(1, 2, 16), 25), np.random.default_rng(0).random(400)
    result = by_position({"diameter": diameter, "area": diameter**2, "power": power}, power > 0.6)
    assert "repeat 16 designs, apart from power;" in result.scope


def test_a_switch_and_its_copy_do_not_mark_the_design():
    pump, pressure = np.arange(200) % 2, 10**6 + 997 * np.random.default_rng(0).permutation(200)
    assert by_position({"pump": pump, "flow": 2 * pump, "P": pressure}, pressure > 1.1e6).n_designs == 200


def test_a_number_of_replicas_is_an_input():
    replicas = np.arange(200) % 5 + 1
    result = by_position(replicated(np.random.default_rng(0), 40).assign(replicas=replicas), replicas > 3)
    assert "replicas" not in result.ignored
    assert result.rules[1].premise == "replicas > 3.5"


def test_replicates_add_nothing_to_the_evidence_for_a_rule():
    table = replicated(np.random.default_rng(1), 40)
    result = by_position(table.assign(seed=np.arange(200) % 5), table.x0 > 0.5)
    rule = result.rules[1]

    assert rule.n_runs == pytest.approx((table.x0 > 0.5).sum() / 5, abs=1)
    assert rule.precision_interval[0] <= 0.025 ** (1 / rule.n_runs)
    assert "repeat 40 designs" in str(result)
    assert result.predict({"x0": 0.8, "x1": 0.5, "x2": 0.5}) == [1]


def test_the_replicates_of_a_random_code_are_evidence():
    rng = np.random.default_rng(2)
    table = pd.DataFrame(np.repeat(rng.random((20, 2)), 100, axis=0), columns=["a", "b"])
    result = by_position(table, rng.random(2000) < np.where(table.a > 0.5, 0.3, 0.03))
    assert [rule.conditions[0].input for rule in result.rules if rule.cluster == 1] == ["a"]


@pytest.mark.parametrize(("n_designs", "extra"), [(6, {}), (5, {}), (6, {"flow": lambda t: 2.5 * t.power})])
def test_a_small_grid_is_explained_for_its_own_designs_only(n_designs, extra):
    grid = list(itertools.product(["on", "off"], [1, 2, 3]))[:n_designs]
    table = pd.DataFrame(grid * 20, columns=["pump", "power"]).assign(**extra)
    result = by_position(table, table.pump == "on")
    assert result.rules[1].premise == "pump is on"
    assert result.verdict.startswith(f"For repeats of these {n_designs} designs")


def test_one_text_input_is_explained_for_its_own_levels():
    level = np.arange(300) % 20
    result = by_position({"code": [f"code {chr(97 + each)}" for each in level]}, level < 7)
    assert result.verdict.startswith("For repeats of these 20 designs")
    assert result.predict({"code": ["code a", "code t"]}).tolist() == [1, 0]


def test_rules_from_noisy_labels_are_not_flattered():
    rng, scored = np.random.default_rng(3), []
    new = pd.DataFrame(rng.random((20_000, 5)), columns=list("abcde"))
    chance = np.where(new.a > 0.5, 0.8, 0.2)
    for rows in np.arange(2000).reshape(20, 100):
        for rule in by_position(new.iloc[rows], rng.random(100) < chance[rows]).rules:
            truth = (chance if rule.cluster else 1 - chance)[new.eval(rule.premise)].mean()
            scored.append((rule, truth))
    assert len(scored) >= 30
    assert np.mean([rule.precision - truth for rule, truth in scored]) < 0.01
    held = [rule.precision_interval[0] <= truth <= rule.precision_interval[1] for rule, truth in scored]
    assert np.mean(held) >= 0.93


def test_a_threshold_that_rules_share_has_one_range():
    a, b = np.random.default_rng(7).random((2, 300))
    rules = by_position({"a": a, "b": b}, np.select([a < 0.4, b < 0.8], [0, 1], 2)).rules
    conditions = [each for rule in rules for each in rule.conditions if each.input == "a"]
    ((low, high),) = {each.low_range or each.high_range for each in conditions}
    assert len(conditions) == 3
    assert 0.37 < low <= 0.4 <= high < 0.43


def test_a_rule_is_unhedged_only_if_many_runs_bear_it_out():
    power = np.linspace(0, 1, 200)
    told = " ".join(findings_of(pd.DataFrame({"power": power}), power > 0.95).sentences())
    assert "It occurs when power <= 0.95" in told
    assert "It is likeliest when power > 0.95" in told


def test_the_verdict_on_a_rare_weak_cluster_gives_the_figure_that_was_tested():
    rng = np.random.default_rng(4)
    table = pd.DataFrame(rng.random((22_000, 3)), columns=list("abc"))
    labels = rng.random(22_000) < np.where(table.a > 0.7, 0.15, 0.01)
    result = by_position(table[:2000], labels[:2000])
    assert result.informative
    assert result.balanced_accuracy > 0.65

    inside = ~result.extrapolates(table[2000:])
    right = result.predict(table[2000:][inside], balanced=True) == labels[2000:][inside]
    recall = pd.Series(right).groupby(labels[2000:][inside]).mean()
    # Each fold is scored by one forest and new runs by all five, so they may do better, but not worse.
    assert recall.mean() > result.balanced_accuracy - 0.03


def test_ambiguous_runs_are_said_to_be_left_out():
    power = np.linspace(0, 1, 200)
    undecided = (np.arange(200) % 10 == 5) & (power > 0.15)
    result = by_position({"power": power}, power > 0.9, decided=~undecided)
    assert "17 ambiguous runs were left out" in str(result)
    assert (result.rules[1].n_meeting, result.rules[1].n_left_out) == (20, 2)
    assert result.rules[1].precision_interval[0] < 0.85
    assert result.to_dict()["n_undecided"] == 17


def test_a_run_that_could_not_be_used_is_not_counted_as_finished():
    power = np.linspace(0, 1, 300)
    empty = (power > 0.7) & (np.arange(300) % 2 == 0)
    stopping = by_position({"power": power}, np.where(empty, -1, 0), (power > 0.7) & ~empty).stopped_early
    assert stopping.rules[0].precision > 0.95
    assert "45 stopped early, 45 left no usable values" in stopping.scope


@pytest.mark.parametrize("labels", [[0] * 30, [0] * 29 + [1]])
def test_what_was_not_tested_has_no_figure(labels):
    summary = json.loads(json.dumps(by_position({"x": np.linspace(0, 1, 30)}, labels).to_dict()))
    assert (summary["balanced_accuracy"], summary["chance"]) == (None, None)
    assert summary["importance"] == {"x": None}


def test_one_cut_dismisses_no_input_of_bison(public_data):
    curves = fc.read(public_data / "raw" / "raven_bison")
    findings = Findings.gather(fc.CurveClustering(1, random_state=0).fit(curves), curves)
    assert "no help" not in str(findings)
    assert "It goes with higher temp" in str(findings)
    assert findings.to_dict()["inputs"]["balanced_accuracy"] is None


def dismissed(findings):
    return " ".join(findings.sentences()).partition("Little or no help: ")[2].partition(".")[0]


def test_an_input_in_a_rule_is_not_dismissed():
    table = pd.DataFrame(np.random.default_rng(5).random((1500, 3)), columns=["main", "slight", "idle"])
    findings = findings_of(table, (table.main > 0.5) & (table.slight > 0.015))
    assert any("slight" in rule.premise for rule in findings.explanation.rules)
    assert dismissed(findings) == "idle"


def test_an_input_that_moves_with_a_telling_one_is_not_dismissed():
    rng = np.random.default_rng(6)
    power, idle = rng.random((2, 400))
    table = pd.DataFrame({"power": power, "heat": power + rng.normal(0, 0.1, 400), "idle": idle})
    assert dismissed(findings_of(table, power > 0.5)) == "idle"


def test_rows_that_extrapolate_are_marked():
    power = np.linspace(0, 1, 100)
    result = by_position({"power": power, "pump": ["on", "off"] * 50, "gain": [2] * 100}, power > 0.5)
    new = {"power": [0.7, 50, 0.7, 0.7, None, 0], "pump": ["on", "on", "half", "on", "on", "off"]}
    new["gain"] = [2.0, 2, 2, 3, 2, 2]

    with pytest.warns(fc.Caution, match=r"4 rows of 6 \(at position 1, 2, 3, 4\).*power, .*pump"):
        assert result.predict_proba(new).shape == (6, 2)
    assert result.extrapolates(new).tolist() == [False, True, True, True, True, False]
    with warnings.catch_warnings(action="error"):
        assert result.predict({"power": 0.9, "pump": "off"}) == [1]
