import numpy as np
import pytest

from funcclust import CurveClustering, datasets
from funcclust.sizing import plan_from_pilot

CURVES, GRID, _ = datasets.six_groups(2000, 71)
LAW = datasets.six_group_law(GRID)
MODEL = CurveClustering(6, random_state=0)


def test_following_the_plan_meets_the_target():
    plan = plan_from_pilot(CURVES, MODEL, grid=GRID, relative_tolerance=0.03)
    assert plan.estimate.low < LAW.distortion < plan.estimate.high
    assert not plan.estimate.guaranteed
    assert not hasattr(MODEL, "labels_")
    fresh = datasets.six_groups(plan.recommended.n_curves, 71, seed=1)
    found = CurveClustering(6, random_state=0).fit(CURVES, grid=GRID).expected_distortion(fresh).W_inf
    assert 0.8 * plan.tolerance < max(found.high - found.value, found.value - found.low) < plan.tolerance


def test_the_bounds_rest_on_the_ball_about_the_mean_and_on_what_is_known():
    plan = plan_from_pilot(CURVES, MODEL, grid=GRID, tolerance=1000, loss_bound=1e7)
    sizes = {requirement.method: requirement.n_curves for requirement in plan.requirements}
    radius = np.trapezoid((CURVES - CURVES.mean(axis=0)) ** 2, GRID).max()
    assert sizes["Proposition 1 of Auder and Iooss"] == pytest.approx(8 * radius**2 * np.log(40) / 1e6)
    assert sizes["Held-out interval, Hoeffding"] == np.ceil(1e14 * np.log(40) / 2e6)
    assert plan.estimate.guaranteed


@pytest.mark.parametrize(
    ("curves", "message"),
    [(CURVES[:11], "11 curves.*at least 12"), (np.tile(CURVES[:6], (20, 1)), "no spread")],
)
def test_a_pilot_that_tells_nothing_is_refused(curves, message):
    with pytest.raises(ValueError, match=message):
        plan_from_pilot(curves, MODEL)


def test_a_pilot_of_thirty_runs_gives_a_plan_that_holds():
    model, met = CurveClustering(1, random_state=0), []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        pilot = rng.normal(size=(30, 5))
        try:
            plan = plan_from_pilot(pilot, model, relative_tolerance=0.1)
        except ValueError as error:
            assert "too small" in str(error)  # noqa: PT017
            continue
        fresh = rng.normal(size=(plan.recommended.n_curves, 5))
        found = CurveClustering(1).fit(pilot).expected_distortion(fresh).W_inf
        met.append(max(found.high - found.value, found.value - found.low) <= plan.tolerance)
    assert len(met) >= 20
    assert np.mean(met) >= 0.93


def test_a_pilot_whose_losses_do_not_level_off_is_too_small_unless_they_are_bounded():
    pilot = np.random.default_rng(0).standard_cauchy((60, 1)) * np.ones(5)
    with pytest.raises(ValueError, match=r"too small.*loss_bound"):
        plan_from_pilot(pilot, CurveClustering(1, random_state=0))
    assert plan_from_pilot(pilot, CurveClustering(1, random_state=0), loss_bound=1e9).estimate.guaranteed
