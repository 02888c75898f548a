import json

import numpy as np
import pandas as pd
import pytest

from funcclust.analysis.rules.study import explain

PLANTED = {("break_size", 0.15), ("break_size", 0.34), ("delay", 35), ("delay", 44)}


def campaign(seed, n_runs=500):
    rng = np.random.default_rng(seed)
    size, delay = rng.uniform(0.02, 0.4, n_runs), rng.uniform(0, 60, n_runs)
    table = pd.DataFrame({"break_size": size, "delay": delay, "pump": rng.choice(["on", "off"], n_runs)})
    regimes = np.select([size < 0.15, delay < 35, (size > 0.34) & (delay > 44)], [0, 1, 3], 2)
    return table.assign(unused=rng.random(n_runs)), regimes, rng


def by_position(inputs, labels, stopped=None, **options):
    return explain(inputs, np.arange(len(labels)), labels, stopped, random_state=0, **options)


def premises(result, cluster=1):
    return [rule.premise for rule in result.rules if rule.cluster == cluster]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("wrong", [0, 0.03])
def test_the_planted_thresholds_are_found_and_nothing_else(seed, wrong):
    table, regimes, rng = campaign(seed)
    result = by_position(
        table, np.where(rng.random(500) < wrong, (regimes + rng.integers(1, 4, 500)) % 4, regimes)
    )
    conditions = [condition for rule in result.rules for condition in rule.conditions]
    limits = {(each.input, limit) for each in conditions for limit in (each.low, each.high) if limit}
    near = {(p, f) for p in PLANTED for f in limits if p[0] == f[0] and abs(f[1] / p[1] - 1) <= 0.1}

    assert {planted for planted, _ in near} == PLANTED
    assert {found for _, found in near} == limits
    assert {rule.cluster for rule in result.rules} == {0, 1, 2, 3}
    assert max(result.importance["pump"], result.importance["unused"]) < 0.03 < result.importance["delay"]


def test_the_figures_of_a_rule_follow_from_its_text():
    table, regimes, rng = campaign(0, 10_000)  # More than the subsample holds.
    labels = np.where(rng.random(10_000) < 0.1, 0, regimes)
    rules = by_position(table, labels).rules
    assert len(rules) >= 4
    for rule in rules:
        selected, members = table.eval(rule.premise).to_numpy(), labels == rule.cluster
        assert (rule.n_meeting, rule.n_left_out) == (selected.sum(), 0)
        # These are counted on held-out runs, with thresholds that differ a little from fold to fold.
        expected = (selected.sum(), members[selected].mean(), selected[members].mean())
        assert (rule.n_runs, rule.precision, rule.coverage) == pytest.approx(expected, rel=0.02)
        assert rule.precision_interval[0] <= expected[1] <= rule.precision_interval[1]


@pytest.mark.filterwarnings("ignore:The runs give no evidence")
def test_new_runs_are_predicted_as_well_as_cross_validation_says():
    (table, regimes, _), (fresh, truth, _) = campaign(1), campaign(2, 5000)
    result = by_position(table, 10 * regimes)
    predicted = result.predict(fresh[fresh.columns[::-1]])
    recalls = [np.mean(predicted[truth == regime] == 10 * regime) for regime in range(4)]

    assert np.mean(recalls) > 0.9
    assert result.balanced_accuracy == pytest.approx(np.mean(recalls), abs=0.06)
    assert result.chance == 0.25
    np.testing.assert_array_equal(
        result.clusters[result.predict_proba(fresh.to_numpy()).argmax(1)], predicted
    )
    with pytest.raises(ValueError, match="lack delay"):
        result.predict(fresh.drop(columns="delay"))


def test_probabilities_undo_the_oversampling_of_a_rare_cluster():
    rng = np.random.default_rng(0)
    valve = rng.random(60_000) < 0.02
    result = by_position({"valve": valve}, valve & (rng.random(60_000) < 0.2))
    assert result.predict_proba({"valve": [True, False]})[:, 1] == pytest.approx([0.2, 0], abs=0.06)


def test_stopping_early_gets_a_rule_though_most_such_runs_finish():
    table, regimes, rng = campaign(3, 1500)
    stopped = rng.random(1500) < np.where(table.delay > 40, 0.3, 0.02)
    result = by_position(table, np.where(stopped, 7, regimes), stopped, decided=~stopped)
    (rule,) = result.stopped_early.rules
    (condition,) = rule.conditions

    assert (condition.input, condition.low) == ("delay", pytest.approx(40, abs=2))
    assert rule.precision == pytest.approx(0.3, abs=0.06)
    assert (list(result.clusters), result.n_runs) == ([0, 1, 2, 3], (~stopped).sum())
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["stopped_early"]["rules"][0][
        "text"
    ] in str(result)


@pytest.mark.parametrize(
    ("n_runs", "shares"), [(30, [0.5, 0.5]), (500, [0.9, 0.09, 0.01]), (500, [0.25] * 4)]
)
def test_unrelated_inputs_are_said_to_explain_nothing(n_runs, shares):
    table, _, rng = campaign(4, n_runs)
    labels = rng.choice(len(shares), n_runs, p=shares)
    result = by_position(table, labels)
    assert (result.informative, result.rules, result.stopped_early) == (False, [], None)
    assert "do not explain" in str(result)
    assert result.predict_proba(table)[0] == pytest.approx(np.bincount(labels) / n_runs)


STEPS = np.arange(120) % 12


@pytest.mark.parametrize(
    ("values", "members", "premise"),
    [
        (STEPS * 1e-19, STEPS > 4, "x > 4.5e-19"),
        (1e12 + STEPS, STEPS > 4, "x > 1000000000004.5"),
        ([f"{step},5" for step in STEPS], STEPS > 4, "x > 5"),
        (pd.to_timedelta(STEPS, unit="min"), STEPS > 4, "x > 270"),
        (STEPS, (STEPS > 2) & (STEPS < 8), "2.5 < x <= 7.5"),
        (np.where(STEPS == 11, np.inf, STEPS), STEPS > 4, "x > 4.5"),
        (STEPS > 4, STEPS > 4, "x is True"),
        (pd.Categorical(np.array(list("abcdef"))[STEPS // 2]), STEPS % 4 < 2, "x is one of a, c, e"),
        (np.where(STEPS < 3, None, "on"), STEPS < 3, "x is missing"),
        (pd.array(np.where(STEPS == 6, None, STEPS), dtype="Int64"), STEPS == 6, "x is missing"),
        (
            np.where(STEPS == 11, "n/a", STEPS.astype(str)),
            (STEPS < 5) | (STEPS == 11),
            "(x <= 4.5 or missing)",
        ),
    ],
)
def test_each_kind_of_input_gives_an_exact_rule(values, members, premise):
    table = pd.DataFrame(
        {"x": values, "fixed": 3, "note": [f"text {i}" for i in range(7000, 7120)], "void": None}
    )
    result = by_position(table, members)
    assert premises(result) == [premise]
    assert all(rule.precision == 1 for rule in result.rules)
    np.testing.assert_array_equal(result.predict(table), members)
    assert result.ignored == {"fixed": "constant", "note": "different in every run", "void": "constant"}


@pytest.mark.parametrize(
    "labels",
    [[0], [0, 1], [0, 0, 1, 1], [0] * 30, [0] * 29 + [1], [0] * 14 + [1] * 13 + [2, 3, 3], [-1, 0, 1, 2]],
)
@pytest.mark.parametrize("varies", [True, False])
@pytest.mark.filterwarnings("ignore:The runs give no evidence")
def test_tiny_and_single_clusters_give_a_result(labels, varies):
    inputs = varies * np.linspace(0.1, 0.9, len(labels))[:, None]
    result = by_position(inputs, labels, np.arange(len(labels)) == 0)
    assert set(result.predict(inputs)) <= set(labels) - {-1}
    assert json.dumps(result.to_dict(), allow_nan=False)
    assert result.verdict in str(result)


@pytest.mark.filterwarnings("error")
def test_one_input_is_found_among_more_inputs_than_runs():
    inputs = np.random.default_rng(6).random((100, 120))
    result = by_position(inputs, inputs[:, 77] > 0.5)
    assert next(iter(result.importance)) == result.rules[0].conditions[0].input == "x77"


def test_a_seed_fixes_the_result():
    table, regimes, _ = campaign(5, 100)
    assert by_position(table, regimes).to_dict() == by_position(table, regimes).to_dict()
