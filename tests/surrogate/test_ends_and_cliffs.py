"""Runs that end, fail, wrap or leap, in small models and in real codes."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from helpers import design, quick
from numpy.testing import assert_allclose

import funcclust as fc
from benchmarks.questions import campaign

pytestmark = pytest.mark.filterwarnings("ignore::funcclust.Caution")
T = np.linspace(0, 1, 25)


def draining(x):
    levels = 1 - np.outer(1 + x.a + x.b / 2, np.linspace(0, 1, 100))
    return np.where(levels >= 0, levels, np.nan)


def test_nothing_is_predicted_after_the_end_of_a_run(tmp_path):
    inputs, new = design(50), design(100, seed=1)
    quick().fit(inputs, draining(inputs)).save(tmp_path / "model.nc")

    predicted, truth = fc.load(tmp_path / "model.nc").predict(new), draining(new)

    assert abs(np.isnan(predicted).sum(axis=1) - np.isnan(truth).sum(axis=1)).max() <= 2
    assert np.nanmax(abs(predicted - truth)) < 0.02


def test_runs_that_are_killed_at_random_predict_no_end():
    inputs, rng = design(60), np.random.default_rng(0)
    curves = np.outer(inputs.a, np.sin(5 * T))
    for row in rng.choice(60, 10, replace=False):
        curves[row, rng.integers(5, 20) :] = np.nan

    assert not np.isnan(quick().fit(inputs, curves).predict(design(100, seed=1))).any()


def test_runs_that_fail_are_a_region_with_a_chance_which_the_indices_leave_out():
    inputs, new = design(80, ["power", "gap"]), pd.DataFrame({"power": [0.3, 0.9], "gap": 0.5})
    curves = np.where(inputs[["power"]] > 0.7, np.nan, np.outer(2 * inputs.power + inputs.gap, T))

    model = quick().fit(inputs, curves)

    assert_allclose(model.predict_proba(new)["fails"], [0, 1], atol=0.1)
    assert np.isnan(model.predict(new)).all(axis=1).tolist() == [False, True]
    notes = model.sensitivity().attrs["notes"]
    assert "only the region where runs succeed" in notes
    assert "Runs fail where power > 0.7" in notes


def test_a_variable_that_is_never_negative_has_no_negative_band():
    inputs = design(40)
    curves = np.exp(-np.square((T - inputs[["a"]].to_numpy()) * 12)) * np.exp(3 * inputs[["b"]].to_numpy())

    assert quick().fit(inputs, curves).predict_band(design(200, seed=1))[0].min() == 0


def test_a_cliff_at_the_edge_of_an_input_is_kept():
    inputs = design(100)
    inputs.loc[inputs.c.nlargest(3).index, "c"] = [0.985, 0.99, 0.995]
    inputs.loc[inputs.c.between(0.96, 0.98), "c"] = 0.96
    curves = (
        600 + 100 * np.outer(inputs.a, T) + 900 * np.outer(inputs.c > 0.98, np.exp(-(((T - 0.7) * 10) ** 2)))
    )

    model = fc.Surrogate(random_state=0).fit(inputs, curves)

    assert "Left out" not in " ".join(model.notes_)
    assert model.predict_band({"a": 0.5, "b": 0.5, "c": 0.99})[1].max() > 1500
    with suppress(ValueError):  # With three runs on the cliff, the indices may rightly be refused.
        assert model.sensitivity()["total"].sel(input="c") > 0.3


def test_the_band_allows_for_runs_with_spikes():
    def spiky(x, seed):
        curves, rng = np.outer(x.a, T) + np.outer(np.sin(5 * x.b), T**2), np.random.default_rng(seed)
        curves[rng.permutation(len(x))[: len(x) * 8 // 100], 12] += 20
        return curves + rng.normal(0, 0.01, curves.shape)

    inputs, new = design(200), design(1000, seed=1)

    assert quick().fit(inputs, spiky(inputs, 0)).check(new, spiky(new, 1))["in_band"] > 0.86


@pytest.mark.parametrize("seed", range(6))
def test_a_seed_that_explains_all_the_scatter_is_kept(seed):
    inputs = (
        design(20, "ab", seed).loc[np.arange(60) // 3].assign(seed=np.arange(60) % 3).reset_index(drop=True)
    )

    assert "seed" in quick().fit(inputs, np.outer(inputs.a + 0.37 * inputs.seed, T)).inputs_


def test_a_kink_at_an_onset_is_aligned():
    def tripped(x):
        late = (np.linspace(0, 1, 200) - 0.2 - 0.5 * x[["a"]].to_numpy()).clip(0)
        return (1 + x[["b"]].to_numpy()) * -np.expm1(-late * (10 + 10 * x[["c"]].to_numpy()))

    inputs, new = design(40), design(200, seed=1)

    plain, aligned = (
        1 - model.fit(inputs, tripped(inputs)).score(new, tripped(new))
        for model in (quick(), fc.Surrogate(random_state=0))
    )

    assert aligned < plain / 20


def test_a_mode_names_the_seed_that_drives_it_beside_an_input(public_data):
    folder = public_data / "raw" / "eclipse_reek"
    curves = fc.read(folder / "smry.csv")

    modes = fc.CurveClustering(1).fit(curves).explain(folder / "parameters.csv").modes

    shares = {driver.input: driver.share for driver in modes[0].drivers}
    assert_allclose([shares["RMS_SEED"], shares["FWL"]], [0.77, 0.18], atol=0.08)


def test_a_battery_is_predicted_up_to_its_cut_off_and_its_cooling_matters(public_data):
    inputs, curves = campaign("pybamm_discharge")

    model = fc.Surrogate(["plain", "aligned"], random_state=0).fit(
        inputs[:100], curves.isel(curve=slice(100))
    )

    predicted, truth = model.predict(inputs[100:]), curves.isel(curve=slice(100, None))
    for name in curves:
        margin = 0.1 * (curves[name].max() - curves[name].min())
        assert (
            curves[name].min() - margin
            < predicted[name].min()
            < predicted[name].max()
            < curves[name].max() + margin
        )
    durations = [fc.traits(each, "duration").to_numpy() for each in (predicted, truth)]
    assert np.median(abs(durations[0] / durations[1] - 1)) < 0.01
    early = model.sensitivity().sel(time=slice(1500), variable=list(curves)[1])
    shares = (early["total_over_time"] * early["variance"]).sum("time")
    assert_allclose(shares.sel(input=["current", "T_amb", "h"]) / shares.sum(), [0.45, 0.36, 0.19], atol=0.05)


def test_a_grid_that_loses_synchronism_does_not_recover(public_data):
    inputs, curves = campaign("andes_kundur")
    curves = curves[list(curves)[:1]]

    predicted = quick().fit(inputs[:60], curves.isel(curve=slice(60))).predict(inputs[60:])

    ended = [each.to_dataarray().isnull().values[0, :, -1] for each in (predicted, curves)]
    assert (ended[0] == ended[1][60:]).mean() > 0.85
    assert ended[0].sum() > 4


def test_a_heading_stays_an_angle(public_data):
    inputs, curves = campaign("jsbsim_doublet")
    heading = curves[max(curves, key=lambda name: 359 < curves[name].max() <= 360)]

    model = quick().fit(inputs[:70], heading[:70])

    predicted = model.predict(inputs[70:]).values
    assert 0 <= predicted.min() < predicted.max() <= 360
    assert np.median(abs((predicted - heading[70:].values + 180) % 360 - 180)) < 2


@pytest.mark.parametrize(("name", "told"), [("covasim_outbreak", "is chance"), ("neuron_hh", "its phase")])
def test_chance_and_phase_are_not_blamed_on_a_missing_input(public_data, name, told):
    inputs, curves = campaign(name)

    verdict = quick().fit(inputs, curves[list(curves)[:1]]).notes_[0]

    assert told in verdict
    assert name != "neuron_hh" or "These traits can" in verdict
    assert "may be missing" not in verdict


def test_the_chance_of_an_empty_tank_holds_the_share_of_fresh_runs(public_data):
    """The share of 20% is from 2,048 fresh runs of the campaign's script."""
    inputs, curves = campaign("wntr_leak")
    laws = {"demand": (0.8, 1.35), "leak": (0, 0.03), "roughness": (0.8, 1.1), "level0": (7.5, 10)}

    chance = quick().fit(inputs, curves[["tank_1"]]).probability(below={"tank_1": 0.08}, laws=laws)

    assert chance.low < 0.2 < chance.high < chance.low + 0.08
