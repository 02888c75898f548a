"""Campaigns on which a surrogate could look better than it is."""

import numpy as np
import pandas as pd
import pytest
from helpers import design

import funcclust as fc

T = np.linspace(0, 1, 30)


def fit(inputs, values):
    return fc.Surrogate(["plain"], random_state=0).fit(inputs, values, T)


def test_a_wild_run_that_is_left_out_shows_in_the_verdict():
    a = np.linspace(1, 2, 40)
    values = np.outer(a, T)
    values[20] *= 1000
    with pytest.warns(fc.Caution, match="With them, Q2 is"):
        model = fit({"a": a}, values)
    assert "Left out as wild: 20." in " ".join(model.notes_)
    assert model.predict({"a": 1.5})[0] == pytest.approx(1.5 * T, abs=0.01)


def test_a_shuffled_count_is_a_quantity_and_reorders_nothing():
    fins = np.random.default_rng(0).permutation(30)
    model = fit(pd.DataFrame({"fins": fins, "b": np.cos(np.arange(30))}), np.outer(fins, T))
    assert model.predict({"fins": 10, "b": 0})[0] == pytest.approx(10 * T, abs=0.05)


def test_points_off_a_dependent_design_or_between_two_levels_are_marked():
    rng = np.random.default_rng(0)
    a, level = rng.random(60), np.tile([1.0, 3.0], 30)
    model = fit({"a": a, "b": a + 0.02 * rng.random(60), "level": level}, np.outer(a + level, T))
    new = {"a": [0.5, 0.1, 0.5], "b": [0.51, 0.9, 0.51], "level": [1, 1, 2]}
    assert model.extrapolates(new).tolist() == [False, True, True]


def test_booleans_survive_a_launcher():
    a, cooled = np.linspace(1, 2, 30), np.arange(30) % 2 == 0
    model = fit({"a": a, "cooled": cooled}, np.outer(a + cooled, T))
    assert set(model.suggest(6)["cooled"]) <= {False, True}
    assert model.predict({"a": 1.5, "cooled": 1})[0] == pytest.approx(2.5 * T, abs=0.01)


def test_an_event_in_one_run_survives_the_refit_without_that_run():
    inputs = design(40)
    leak = np.where(inputs.a == inputs.a.max(), 5.0, 0.0)
    outputs = pd.DataFrame({"level": inputs.a + inputs.b**2, "leak": leak})

    with pytest.warns(fc.Caution, match="Poorly predicted: leak"):
        model = fc.Surrogate(random_state=0).fit(inputs, outputs)

    assert np.isfinite(model.predict(inputs)).all(axis=None)


def test_the_only_regime_and_a_single_row_can_be_predicted():
    inputs = design(30)
    model = fit(inputs, np.outer(inputs.a, T))

    (regime,) = model.predict_proba(inputs)

    assert model.predict(inputs.iloc[3], regime=regime)[0] == pytest.approx(inputs.a[3] * T, abs=0.01)


@pytest.mark.parametrize("labelled", [lambda table: table, lambda table: table.reset_index(names="rod")])
def test_fresh_runs_are_matched_by_name_as_fitted_ones_are(labelled):
    inputs = design(30).set_axis([f"rod_{number}" for number in range(30)])
    outputs, backwards = inputs.a + inputs.b, labelled(inputs[::-1])
    model = fc.Surrogate(["plain"], random_state=0).fit(backwards, outputs)
    outputs.iloc[0] = np.inf

    assert model.score(backwards, outputs) > 0.999
