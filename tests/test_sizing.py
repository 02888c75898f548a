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
    assert (found.high - found.low) / 2 == pytest.approx(plan.tolerance, rel=0.1)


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
