"""The statistic of the search, against its closed form and against chance."""

import numpy as np
import pytest
from scipy.special import betainc

from funcclust.regimes.valleys import Columns


def valleys(values, resolution=0.0, in_sweep=False, **more):
    columns = Columns.of(np.atleast_2d(values), np.full(len(np.atleast_2d(values)), resolution), **more)
    return columns.valleys(np.ones(columns.values.shape[1], bool), in_sweep)


@pytest.mark.parametrize("n_inside", [0, 1, 2, 4])
def test_the_evidence_is_the_beta_tail_on_the_weaker_side(n_inside):
    dense, sparse = np.linspace(0, 1, 101), np.linspace(3, 5, 101)
    found = valleys(np.r_[dense, np.linspace(1, 3, n_inside + 2)[1:-1], sparse])
    reach = sparse[40] - sparse[0]
    assert (found.low[0], found.high[0]) == (1, 3)
    assert found.evidence[0] == pytest.approx(-2 * np.log(betainc(40, n_inside + 1, reach / (reach + 2))))
    assert found.size[0] == pytest.approx(2 / (sparse[-3] - dense[2]))


@pytest.mark.parametrize("law", ["uniform", "normal", "exponential", "standard_cauchy"])
def test_a_law_without_a_valley_seldom_gives_much_evidence(law):
    found = valleys(getattr(np.random.default_rng(0), law)(size=(2000, 100)))
    # Each of the hundred places offers about ten stretches and neighbourhoods to try.
    for evidence in (17, 20, 25):
        assert len(set(found.column[found.evidence > evidence])) / 2000 <= 1000 * np.exp(-evidence / 2)
    assert (found.evidence > 10).any()


def test_tied_values_beside_a_continuum_are_no_valley():
    assert valleys(np.r_[np.zeros(100), np.linspace(0.05, 1, 20)]).evidence.max(initial=0) < 6


def test_the_order_and_the_unit_do_not_matter():
    values = np.r_[np.linspace(0, 1, 30), np.linspace(2, 3, 20)]
    first, second = valleys(values), valleys(5 - 7 * np.random.default_rng(0).permutation(values))
    assert (first.evidence, first.size) == (pytest.approx(second.evidence), pytest.approx(second.size))


def test_a_gap_within_the_resolution_or_the_blur_is_none():
    values = np.r_[np.linspace(0, 1, 30), np.linspace(2, 3, 20)]
    assert len(valleys(values).size) == 1
    assert len(valleys(values, 1.0).size) == len(valleys(values, blur=np.ones((1, 50))).size) == 0


def test_wild_values_do_not_shrink_a_valley():
    values = np.r_[np.linspace(0, 1, 50), np.linspace(2, 3, 50), 1e3, 1e6, 1e9, 1e12]
    assert valleys(values).size.max() > 0.3


def test_the_levels_of_a_sweep_are_no_valleys_but_a_far_wider_step_is():
    assert len(valleys(np.repeat([0.0, 1, 2], 9)).size) == 2
    assert len(valleys(np.repeat([0.0, 1, 2], 9), in_sweep=True).size) == 0
    assert valleys(np.repeat([0.0, 1, 2, 9], 9), 1e-3, in_sweep=True).low.tolist() == [2]
