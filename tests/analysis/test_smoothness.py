import numpy as np
import pytest

from funcclust.bounds import Excess, Smoothness, estimate_constants

SQUARES = np.arange(1, 201) ** 2


@pytest.mark.parametrize("weights", [SQUARES, lambda j: j**2], ids=["list", "function"])
@pytest.mark.parametrize(
    ("in_span", "least", "best_size", "best_error"),
    [(False, 6, (13, 132004978), (12, 0.1111656921254)), (True, 3, (6, 63706461), (7, 0.08432616685397))],
)
def test_reference_values(weights, in_span, least, best_size, best_error):
    smooth = Smoothness(1, weights)
    assert smooth.least_n_basis(0.1, in_span) == least
    assert smooth.best_sample_size(6, 0.1, 0.05, in_span=in_span) == best_size
    assert smooth.best_error(6, 1e8, 0.05, in_span=in_span) == pytest.approx(best_error, rel=1e-9)


def test_the_printed_proposition_2_has_a_counterexample():
    weights, n_basis = np.array([1.0, 4.0, 4.0, 9.0]), 2
    curve = np.array([0, 0, 0.5, 0])
    center = -curve
    assert weights @ curve**2 == weights @ center**2 == 1
    gap = np.sum((curve - center) ** 2) - np.sum((curve - center)[:n_basis] ** 2)

    smooth = Smoothness(1, weights)
    assert Smoothness(1, weights, as_printed=True).truncation_bound(n_basis) < gap
    assert smooth.truncation_bound(n_basis) == gap
    # The paper's hypothesis holds here and the excess is surely above the tolerance.
    tolerance = 0.75 * gap
    assert smooth.d_alpha(tolerance) <= n_basis < smooth.least_n_basis(tolerance)
    assert smooth.excess(1, n_basis).probability(1e20, tolerance) == 1


def test_irregular_weights_match_the_definitions():
    weights = SQUARES * np.random.default_rng(0).lognormal(size=200)
    smooth, tolerances = Smoothness(3, weights), np.geomspace(0.02, 100, 30)
    tails = np.array([3 / weights[d:].min() for d in range(200)])
    assert smooth.sq_norm_bound == tails[0]
    assert list(smooth.least_n_basis(tolerances)) == [1 + np.argmax(4 * tails[1:] < a) for a in tolerances]
    assert list(smooth.d_alpha(tolerances)) == [1 + np.argmax(2 * tails < a) for a in tolerances]

    errors = Excess(tails[0], 3, np.arange(1, 200), 4 * tails[1:]).error(1e11, 0.05)
    assert smooth.best_error(3, 1e11, 0.05) == pytest.approx((1 + errors.argmin(), errors.min()))


def test_the_best_n_basis_is_found_far_beyond_the_exhaustive_scan():
    smooth, candidates = Smoothness(1, np.sqrt), np.arange(1, 10**6)
    errors = smooth.excess(2, candidates).error(1e14, 0.05)
    assert smooth.best_error(2, 1e14, 0.05).n_basis == candidates[errors.argmin()] > 2**15


def test_searches_broadcast():
    radii, tolerances = [1, 2], [[0.1], [0.3]]
    found = Smoothness(radii, SQUARES).best_sample_size(6, tolerances, 0.05)
    expected = [[Smoothness(r, SQUARES).best_sample_size(6, a, 0.05) for r in radii] for (a,) in tolerances]
    np.testing.assert_array_equal(np.stack(found, axis=-1), expected)


def test_a_list_of_weights_promises_nothing_beyond_its_end():
    with pytest.raises(ValueError, match=r"above 0\.25 "):
        Smoothness(1, [1, 4, 16]).least_n_basis(0.1)
    assert Smoothness(1, [1, 4, 16, np.inf]).least_n_basis(1e-30) == 3


@pytest.mark.parametrize("weights", [[], 2, [1, 0], lambda j: 1 / j])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="weights"):
        Smoothness(1, weights)


@pytest.mark.parametrize(
    "decay", [1 / np.arange(1, 41), 0.7 ** np.arange(40), np.r_[np.ones(4), np.zeros(36)]]
)
def test_pilot_estimates_hold_on_the_pilot_and_follow_its_decay(decay):
    coefficients = 50 + np.random.default_rng(1).normal(size=(300, 40)) * decay
    energies = (coefficients - coefficients.mean(axis=0)) ** 2
    energies[:, 30:] = coefficients[:, 30:] ** 2 * decay[30:] ** 2 / 2500
    estimate = estimate_constants(coefficients[:, :30], energies[:, 30:].sum(axis=1))
    tails = np.array([energies[:, d:].sum(axis=1).max() for d in range(1, 31)])
    bounds = estimate.smoothness.tail_bound(np.arange(1, 31))

    assert estimate.sq_norm_bound == pytest.approx(energies.sum(axis=1).max())
    assert (tails <= bounds).all()
    assert (bounds <= 20 * tails + 1e-12).all()
    assert "not guaranteed" in str(estimate)


@pytest.mark.parametrize("coefficients", [np.ones((5, 3)), np.ones(5), [[1, np.nan], [0, 1]]])
def test_a_useless_pilot_is_refused(coefficients):
    with pytest.raises(ValueError, match=r"coefficients|pilot"):
        estimate_constants(coefficients)
