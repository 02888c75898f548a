"""Numbers, regimes, chances and aimed runs, against closed forms."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from helpers import design, quick
from numpy.testing import assert_allclose
from scipy import stats

import funcclust as fc
from benchmarks import responses
from benchmarks.failures import PROBLEMS
from funcclust.surrogate.learning import Learner

pytestmark = pytest.mark.filterwarnings("ignore::funcclust.Caution")
T = np.linspace(0, 1, 25)


def ishigami(x):
    a, b, c = (np.pi * (2 * x[name] - 1) for name in "abc")
    return np.sin(a) * (1 + 0.1 * c**4) + 7 * np.sin(b) ** 2


@pytest.mark.parametrize("function", [ishigami, lambda x: np.sin(14 * x.a) * (1 + x.b) + 2 * x.c])
def test_quick_changes_are_not_taken_for_noise(function):
    inputs, new = design(120), design(500, seed=1)

    model = quick().fit(inputs, np.outer(function(inputs), T))

    error = 1 - model.score(new, np.outer(function(new), T))
    assert error < 0.1
    assert abs(1 - model.validation_["Q2"] - error) < 0.02
    assert model.validation_["Q2"] > 0.9


def test_columns_that_are_not_times_are_numbers_with_intervals_and_indices(tmp_path):
    def outputs(x):
        return pd.DataFrame({"Tmax": 900 + 100 * x.a + 200 * x.b, "t_end": np.exp(x.c), "fixed": 3.0})

    inputs, new = design(40), design(200, seed=1)
    quick().fit(inputs, outputs(inputs)).save(tmp_path / "model.nc")
    model = fc.load(tmp_path / "model.nc")

    pd.testing.assert_frame_equal(model.predict(new), outputs(new), rtol=1e-3)
    low, high = model.predict_band(new)
    assert ((low <= outputs(new)) & (outputs(new) <= high)).mean().min() > 0.75
    totals = model.sensitivity()["total_by_variable"].sel(variable=["Tmax", "t_end"])
    assert_allclose(totals.T, [[0.2, 0.8, 0], [0, 0, 1]], atol=0.02)
    assert model.score(new, outputs(new)) > 0.999
    assert quick().fit(inputs, outputs(inputs)["Tmax"]).predict(new).name == "Tmax"


def two_regimes(x):
    hot = (x.a + x.b / 2 > 0.8).to_numpy()
    return np.outer(1 + 0.1 * x.c + 2 * hot, T), hot


def test_the_users_names_label_the_chances_of_the_regimes():
    inputs, new = design(60), design(400, seed=1)
    curves, hot = two_regimes(inputs)

    model = quick().fit(inputs, curves, names={int(hot.argmax()): "hot", int(hot.argmin()): "cold"})

    chances = model.predict_proba(new)
    assert_allclose(chances.sum(axis=1), 1)
    assert ((chances["hot"] > 0.5) == two_regimes(new)[1]).mean() > 0.93
    assert_allclose(model.predict(new, regime="hot")[:, -1], 3 + 0.1 * new.c, atol=0.01)
    runs = model.suggest(5, aim="borders")
    assert abs(runs.a + runs.b / 2 - 0.8).max() < 0.15
    assert runs["aimed"].str.contains("hot").all()


def test_a_stochastic_code_gets_the_chance_of_each_regime_and_the_share_of_chance():
    inputs, rng = design(60, "ab").loc[np.arange(300) // 5].reset_index(drop=True), np.random.default_rng(0)
    curves = np.outer(rng.random(300) < inputs.a, T) + rng.normal(0, 0.01, (300, 25))

    model = quick().fit(
        inputs.assign(seed=np.arange(300)), curves, regimes=np.where(curves[:, -1] > 0.5, "on", "off")
    )

    assert_allclose(
        model.predict_proba(pd.DataFrame({"a": [0.15, 0.5, 0.85], "b": 0.5}))["on"],
        [0.15, 0.5, 0.85],
        atol=0.12,
    )
    assert model.sensitivity()["chance"] == pytest.approx(2 / 3, abs=0.1)
    assert "is chance" in model.notes_[0]
    assert "may be missing" not in model.notes_[0]


@pytest.mark.parametrize("replicates", [1, 5])
def test_noise_is_not_put_down_to_an_input(replicates):
    inputs = design(300 // replicates, "ab").loc[np.arange(300) // replicates].reset_index(drop=True)
    levels = inputs.a * 7.2**0.5 + np.random.default_rng(0).normal(0, 0.4**0.5, 300)

    indices = quick().fit(inputs, np.outer(levels, T)).sensitivity()

    assert_allclose([indices["total"][0], indices["chance"]], [0.6, 0.4], atol=0.08)


def test_a_chance_far_below_one_in_the_number_of_runs_is_found_with_aimed_runs():
    laws, truth = {"a": stats.norm(), "b": stats.norm()}, stats.norm.sf(4)
    inputs = pd.DataFrame(stats.norm.ppf(design(15, "ab")), columns=["a", "b"])

    for _ in range(3):
        model = quick().fit(inputs, np.exp((0.6 * inputs.a + 0.8 * inputs.b) / 4) + 5)
        inputs = pd.concat([inputs, model.suggest(4, laws, aim="limit", above=np.e + 5)], ignore_index=True)

    chance = model.probability(above=np.e + 5, laws=laws)
    assert chance.low <= truth <= chance.high
    assert chance.estimate == pytest.approx(truth, rel=0.1)


def test_the_interval_of_a_chance_holds_for_a_limit_on_curves():
    problem = PROBLEMS[0]

    chance = problem.fit(problem.inputs_at(design(40, "abcdef").to_numpy()), 0).probability(
        1, laws=problem.laws
    )

    assert 0.01 < chance.low < problem.truth < chance.high < 0.06


def test_aimed_runs_enter_no_law_no_share_and_no_wilks_limit():
    random = design(100, "ab")
    along = np.linspace(0.55, 0.99, 40)
    aimed = pd.DataFrame({"a": along, "b": 1.55 - along + np.resize([-0.002, 0.002], 40), "aimed": "near it"})
    inputs = pd.concat([random, aimed], ignore_index=True)
    curves = np.outer(inputs.a + inputs.b, T)

    found, alone = fc.exceedance(curves, 1.55, inputs=inputs), fc.exceedance(curves[:100], 1.55)

    assert (found.n_runs, found.share, found.high, len(found.runs)) == (100, alone.share, alone.high, 140)
    assert "leaves out 40 aimed runs" in str(found)
    assert fc.tolerance_limit(curves, inputs=inputs).equals(fc.tolerance_limit(curves[:100]))
    assert quick().fit(inputs, curves).probability(1.55).estimate == pytest.approx(0.45**2 / 2, abs=0.01)
    with pytest.raises(ValueError, match="laws"):
        quick().fit(inputs.drop(columns="aimed"), curves).probability(1.55)
    with pytest.raises(ValueError, match="All these runs were aimed"):
        fc.exceedance(curves[100:], 1.55, inputs=aimed)


def test_a_margin_that_is_positive_in_all_runs_may_be_predicted_negative_beyond_them():
    inputs = design(30, "ab")

    assert quick().fit(inputs, 2.1 - inputs.a - inputs.b).predict({"a": 1.2, "b": 1.2})[0] == pytest.approx(
        -0.3, abs=0.01
    )


def test_a_rare_flag_keeps_its_rarity_in_the_law():
    rng = np.random.default_rng(0)
    inputs = pd.DataFrame({"flag": rng.permutation(400) < 12, "level": np.arange(400) % 10})
    variances = np.array([100 * 0.03 * 0.97, 8.25])

    indices = quick().fit(inputs, np.outer(10 * inputs.flag + inputs.level, T)).sensitivity()

    assert_allclose(indices["first_order"], variances / variances.sum(), atol=0.04)


@pytest.mark.parametrize(("correlation", "n_runs"), [(0.3, 400), (0.5, 40)])
def test_indices_and_chances_say_that_the_inputs_of_the_runs_were_correlated(correlation, n_runs):
    normal = np.linalg.qr(np.random.default_rng(0).normal(size=(n_runs, 2)))[0]
    inputs = pd.DataFrame({"a": normal[:, 0], "b": normal @ [correlation, (1 - correlation**2) ** 0.5]})

    model = quick().fit(inputs, inputs.a + inputs.b)

    assert "independent inputs, unlike these runs" in model.sensitivity().attrs["notes"]
    assert "independent inputs, unlike these runs" in str(model.probability(0.1))


def test_equal_runs_are_only_called_equal():
    notes = quick().fit(design(20), np.tile(T, (20, 1))).notes_

    assert "the same in every run" in notes[0]
    assert "add runs" not in " ".join(notes).lower()


def test_a_factorial_design_says_that_nothing_between_its_levels_was_tested():
    inputs = pd.MultiIndex.from_product([[0, 0.5, 1]] * 3, names=list("abc")).to_frame(index=False)
    curves = np.outer(1 + inputs.a, np.ones(25)) * np.cos(np.outer(3 + 9 * inputs.b**2, T))

    model = quick().fit(inputs, curves)

    assert "nothing between them was tested" in " ".join(model.notes_)
    assert model.extrapolates({"a": [0.5, 0.5], "b": [0.5, 0.25], "c": [0, 0]}).tolist() == [False, True]


def test_a_limit_that_no_run_comes_near_is_not_called_impossible():
    """The trough hardly moves until the demand passes a level that no run has reached."""
    demand = stats.norm.ppf((np.arange(40) + 0.5) / 40)
    trough = 4 - 0.01 * demand - 5 * np.maximum(demand - 2.5, 0)
    model = fc.Surrogate(random_state=0).fit({"demand": demand}, trough)

    chance = model.probability(below=3, laws={"demand": stats.norm()})

    assert stats.norm.sf(2.7) < chance.high < 0.05
    assert "No run has passed" in str(chance)


def test_variables_that_move_together_share_a_search_and_a_stranger_gets_its_own():
    def curves(unit):
        stranger = np.outer(np.sin(6 * unit[:, 4]), np.linspace(0, 1, 100))
        return np.dstack([responses.rod(unit, np.linspace(0.3, 0.5, 6)), stranger])

    inputs, new = np.random.default_rng(0).random((2, 60, 5))

    with mock.patch.object(Learner, "tried", autospec=True, side_effect=Learner.tried) as searched:
        model = quick().fit(inputs, curves(inputs))

    assert searched.call_count <= 3
    assert model.check(new, curves(new))["Q2_by_variable"].min() > 0.999


def test_a_steep_response_is_extrapolated_into_the_tails_of_normal_inputs():
    def deflection(unit):
        load, height = stats.norm.ppf(unit, [1000, 250], [200, 37.5]).T
        return np.c_[load, height], load / height**3

    fresh = deflection(np.random.default_rng(2).random((2000, 2)))

    for seed in range(4):
        assert quick().fit(*deflection(design(120, "ab", seed).to_numpy())).score(*fresh) > 0.999


def test_without_laws_the_interval_allows_for_how_roughly_the_runs_show_them():
    held = []
    for seed in range(10):
        inputs = np.random.default_rng(seed).random((40, 2))
        chance = quick().fit(inputs, inputs.sum(axis=1)).probability(above=1.5)
        held.append(chance.low < 0.125 < chance.high < chance.low + 0.25)

    assert sum(held) >= 9
