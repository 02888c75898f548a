import pytest

from funcclust.bounds import Smoothness, plan_sample_size


def sizes(plan):
    return [requirement.n_curves for requirement in plan.requirements]


def test_the_six_group_plan_has_the_reference_sizes():
    constants = {"sq_norm_bound": 1.66855e7, "loss_bound": 2.15e7, "spread": 148302.7, "n_clusters": 6}
    plan = plan_sample_size(1558.735, n_basis=40, as_printed=True, **constants)
    assert sizes(plan)[1:] == pytest.approx([2.9e5, 3.5e8, 1.7e9, 1.8e11, 1.4e13, 5.0e14], rel=0.03)
    assert "betting" in plan.recommended.method
    assert plan.recommended.n_curves <= 150_000


def test_smoothness_gives_the_best_pair():
    theorem = plan_sample_size(0.1, n_clusters=6, smoothness=Smoothness(1, lambda j: j**2)).requirements[-1]
    assert (theorem.n_basis, theorem.n_curves) == (13, 132004978)


@pytest.mark.parametrize(
    "tail", [{"n_basis": 3, "truncation_bound": 0.25}, {"smoothness": Smoothness(1, [1, 4, 16])}]
)
def test_one_unreachable_line_leaves_the_others(tail):
    plan = plan_sample_size(0.1, sq_norm_bound=1, n_clusters=6, **tail)
    assert sizes(plan)[-1] is None
    assert all(sizes(plan)[:-1])
    assert "tolerance above 0.25" in str(plan)


def test_only_constants_from_a_pilot_are_called_estimates():
    assert "estimates from 200 pilot" in str(plan_sample_size(0.1, loss_bound=1, pilot_size=200))
    assert "pilot" not in str(plan_sample_size(0.1, loss_bound=1))
