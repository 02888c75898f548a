"""Drift is judged on the curves as given, and with the stated risk whatever the clusters are."""

import numpy as np
import pytest

import funcclust as fc
from benchmarks.calibration.drift import halves_trial, waves
from benchmarks.calibration.laws import clean


@pytest.mark.parametrize(
    "model",
    [
        fc.CurveClustering(),
        fc.CurveClustering(2, compare="shape"),
        fc.CurveClustering(2, compare="spectrum"),
        fc.CurveClustering(2, derivative=1),
        fc.ShapeClustering(2),
    ],
    ids=repr,
)
def test_a_hotter_or_larger_batch_drifts_whatever_the_view(model):
    rng = np.random.default_rng(0)
    model, batch = model.set_params(random_state=0).fit(waves(100, rng).curves), waves(40, rng).curves
    assert not model.drift(batch).found
    assert model.drift(5 * batch).found
    said = model.drift(batch + 100).difference
    assert said.endswith("higher on average")
    assert float(said.split()[2]) == pytest.approx(100, abs=0.1)


def test_clusters_that_were_fitted_to_noise_raise_no_false_alarms():
    draws = np.random.default_rng(0).normal(size=(25, 2, 100, 30))
    p_values = [fc.CurveClustering(8, random_state=0).fit(old).drift(new).p_value for old, new in draws]
    assert np.isfinite(p_values).mean() > 0.8
    assert np.sum(np.array(p_values) <= 0.01) <= 1


def test_a_variable_that_was_constant_drifts_unless_only_by_rounding():
    rng = np.random.default_rng(0)
    old, new = (np.dstack([clean(60, rng).curves, np.full((60, 60), 300.1)]) for _ in range(2))
    model = fc.CurveClustering(2, random_state=0).fit(old)
    assert not model.drift(new.astype(np.float32)).found
    assert model.drift(new + np.array([0, 100])).difference == "y1 is 100 higher on average"


def test_a_difference_that_only_the_view_shows_is_not_given_in_the_units_of_the_values():
    rng, t = np.random.default_rng(0), np.linspace(0, 1, 40)
    old, new = (
        rng.normal(0, 100, (60, 40)) * (t < 0.5) + rng.normal(0, 100, (60, 1)) + swing * np.sin(40 * t)
        for swing in (rng.normal(mean, 0.1, (60, 1)) for mean in (1, 2))
    )
    said = fc.CurveClustering(1, compare="swing", random_state=0).fit(old).drift(new).difference
    assert said.startswith("the runs differ in")


def test_given_centres_vouch_for_no_batch():
    curves = clean(40, np.random.default_rng(0)).curves
    assert np.isnan(fc.CurveClustering.from_centers(curves[:2]).drift(curves).p_value)


@pytest.mark.filterwarnings("ignore::funcclust.Caution")
@pytest.mark.parametrize("name", ["pybamm_discharge", "neuron_hh"])
def test_one_half_of_a_campaign_is_like_the_other(public_data, name):
    assert halves_trial(public_data / "codes" / f"{name}.npz", 4, seed=0) == [False, True, True]
