"""Sound runs stay inside the fences where a variable is usually zero or has a heavy tail. Faults do not."""

import numpy as np
import pytest

import funcclust as fc
from benchmarks.calibration.outliers import flag_trial, many_usually_zero, usually_zero, very_heavy_tails

pytestmark = pytest.mark.filterwarnings("ignore::funcclust.cautions.Caution")


def flagged(model, curves):
    return np.flatnonzero(model.assign(curves)["outlier"].values != "").tolist()


@pytest.mark.parametrize("n_runs", [20, 100])
@pytest.mark.parametrize("law", ["usually_zero", "many_usually_zero", "very_heavy_tails"])
def test_under_one_sound_run_in_a_hundred_is_an_outlier(law, n_runs):
    assert np.mean([flag_trial(law, n_runs, seed, k=2)[0] for seed in range(12)]) < 0.01


@pytest.mark.parametrize("n_runs", [50, 300])
@pytest.mark.parametrize("law", [usually_zero, very_heavy_tails])
def test_a_diverged_run_is_still_the_only_outlier(law, n_runs):
    curves = law(n_runs, np.random.default_rng(0)).curves
    curves[7, 40:, 1] = 1e5
    assert flagged(fc.CurveClustering(2, trim=True, random_state=0).fit(curves), curves) == [7]


def test_the_one_run_that_opens_a_valve_is_an_outlier():
    curves = usually_zero(100, np.random.default_rng(0)).curves * [1, 0]
    curves[7, 40:, 1] = 1
    assert flagged(fc.CurveClustering(2, trim=True, random_state=0).fit(curves), curves) == [7]


def test_the_fences_are_the_same_from_blocks_in_kelvin_and_after_saving(tmp_path):
    curves = usually_zero(300, np.random.default_rng(1)).curves + 273.15
    curves[7, 40:, 1] = 1e5
    fc.CurveClustering(2, trim=True, random_state=0).fit(np.split(curves, 3)).save(tmp_path / "model.nc")
    assert flagged(fc.load(tmp_path / "model.nc"), curves) == [7]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_large_moves_of_variables_that_rest_leave_the_fences_finite():
    curves = many_usually_zero(300, np.random.default_rng(0)).curves * 1e8
    model = fc.CurveHierarchy(1).fit(curves)
    assert len(flagged(model, curves)) < 3
    # Each run has the same fault in another variable.
    assert flagged(model, curves[:9] + 1e14 * np.eye(9)[:, None]) == [*range(9)]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_real_campaign_with_many_variables_that_rest_has_few_outliers(public_data):
    with np.load(public_data / "labelled" / "NPPAD96.npz") as file:
        curves, grid = file["values"][::4], file["grid"]
    assert flagged(fc.CurveClustering(2, trim=True, random_state=0).fit(curves, grid=grid), curves) == []
