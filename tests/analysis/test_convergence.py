from decimal import Decimal
from math import log

import numpy as np
import pytest

from funcclust.bounds import DimensionFree, Excess, FixedCenters, RandomProjection

BOTH_AT_5_PERCENT = 1 - 0.95**2  # The total risk of a random projection with delta = exp(-x) = 0.05.
SMALL = Excess(1, 2, 3, 0.1)
BOUNDS = {
    "fixed": lambda b: FixedCenters(b),
    "fixed as printed": lambda b: FixedCenters(b, as_printed=True),
    "excess": lambda b: Excess(b, 6, 25, 0.01 * b),
    "dimension-free": lambda b: DimensionFree(b, 6),
    "projection": lambda b: RandomProjection(b, 6, 0.005),
    "projection as printed": lambda b: RandomProjection(b, 6, 0.005, as_printed=True),
}
every_bound = pytest.mark.parametrize("make", BOUNDS.values(), ids=BOUNDS)


@pytest.mark.parametrize(
    ("method", "arguments", "expected"),
    [
        (FixedCenters(1000, as_printed=True).probability, (1e7, 0.5), 0.535261428519),
        (FixedCenters(1000).probability, (1e7, 0.5), 0.7316156289466),
        (FixedCenters(1000, as_printed=True).sample_size, (0.5, 0.05), 47931717),
        (FixedCenters(1000).sample_size, (0.5, 0.05), 95863433),
        (FixedCenters(1).error, (1000, 0.05), 0.1548091024082),
        (SMALL.log_probability, (1e6, 0.5), -195.0444437307),
        (SMALL.probability, (400_000, 0.5), 3.467126196159e-7),
        (Excess(1, 6, 25, 0.1).log_probability, (1000, 0.5), 1186.81457805),
        (SMALL.sample_size, (0.5, 0.05), 359236),
        (SMALL.error, (1e6, 0.05), 0.3483365855728),
        (RandomProjection(1, 6, 0.1).dimension, (1000, BOTH_AT_5_PERCENT), 7205),
        (RandomProjection(1, 6, 0.5).dimension, (1e5, BOTH_AT_5_PERCENT), 625),
        (RandomProjection(1, 6, 0.1, as_printed=True).error, (1e6, BOTH_AT_5_PERCENT), 0.5733729619682),
        (RandomProjection(1, 6, 0.1).error, (1e6, BOTH_AT_5_PERCENT), 0.2620132095449),
        (DimensionFree(1, 6).error, (1e6, 0.05), 0.03979098732272),
        (DimensionFree(1, 6).gap, (1e6, 0.05), 0.03489549366136),
        (DimensionFree(1, 6).sample_size, (0.1, 0.05), 158333),
    ],
)
def test_reference_values(method, arguments, expected):
    result = method(*arguments)
    assert type(result) is type(expected)
    assert result == pytest.approx(expected, rel=1e-9, abs=0)


def test_sizes_beyond_the_machine_integers():
    assert Excess(1000, 6, 25, 0.1).sample_size(0.5, 0.05) == pytest.approx(1.55223953944e13, rel=1e-9)
    bound = FixedCenters(1e15)
    size = bound.sample_size(1, 0.05)
    assert type(size) is int
    assert abs(size / (8 * Decimal(10) ** 30 * Decimal(20).ln()) - 1) < 1e-14
    assert bound.probability(size, 1) <= 0.05 < bound.probability(size - 1, 1)
    assert list(FixedCenters([1, 1e15]).sample_size(1, 0.05)) == [24, size]


@every_bound
def test_sample_size_is_the_least_that_meets_the_target(make):
    bound, tolerances, risks = make(1.0), np.geomspace(0.03, 2, 40)[:, None], np.array([1e-200, 0.01, 0.5])
    sizes = bound.sample_size(tolerances, risks)
    assert (bound.probability(sizes, tolerances) <= risks).all()
    assert (bound.error(sizes, risks) <= tolerances).all()
    assert ((bound.probability(np.maximum(sizes - 1, 1), tolerances) > risks) | (sizes == 1)).all()
    assert ((bound.error(np.maximum(sizes - 1, 1), risks) > tolerances) | (sizes == 1)).all()


@every_bound
@pytest.mark.parametrize("unit", [1e-200, 1e-9, 1e200])
def test_units_change_no_probability_or_size(make, unit):
    size = make(1.0).sample_size(0.1, 0.05)
    assert make(unit).sample_size(0.1 * unit, 0.05) == size
    assert make(unit).probability(size, 0.1 * unit) == pytest.approx(make(1.0).probability(size, 0.1))
    assert make(unit).error(size, 0.05) / unit == pytest.approx(make(1.0).error(size, 0.05))


@every_bound
def test_constructor_arguments_broadcast(make):
    norms, tolerances = np.array([1.0, 2.0, 3.0]), np.array([[0.2], [0.4]])
    expected = [[make(norm).sample_size(tolerance, 0.05) for norm in norms] for (tolerance,) in tolerances]
    assert make(norms).sample_size(tolerances, 0.05).tolist() == expected


@every_bound
def test_the_logarithm_survives_where_the_probability_underflows(make):
    bound = make(1.0)
    assert bound.probability(1e14, 0.5) == 0
    assert -np.inf < bound.log_probability(1e14, 0.5) < log(1e-308)


def test_a_tolerance_under_the_floor_is_vacuous_at_any_size():
    assert SMALL.probability(1e30, [0.05, 0.1, 0.11]).tolist() == [1, 1, 0]
    assert SMALL.is_vacuous([1e30, 1000, 1e6, 1e6], [0.05, 0.5, 0.5, 4]).tolist() == [True, True, False, True]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SMALL.sample_size([0.5, 0.05], 0.05), "0.05 is out of reach.* above 0.1 .*n_basis"),
        (lambda: RandomProjection(1, 6, 0.5).sample_size(1, 0.05), "above 2 .*eps"),
        (lambda: SMALL.probability(10, 0), "tolerance must be .* above 0; got 0"),
        (lambda: SMALL.error(10, 5), "risk must be strictly between 0 and 1.*got 5"),
        (lambda: SMALL.error(0, 0.05), "n_curves"),
        (lambda: FixedCenters(float("nan")), "sq_norm_bound.*nan"),
        (lambda: FixedCenters("large"), "sq_norm_bound.*large"),
        (lambda: FixedCenters(1).sample_size(1e-200, 0.05), "more than 1e300"),
        (lambda: RandomProjection(1, 6, 0.7), "at most 0.5; got 0.7"),
    ],
)
def test_errors_say_what_would_work(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_projection_that_reduces_nothing_warns():
    with pytest.warns(UserWarning, match="256"):
        RandomProjection(1, 6, 0.1).dimension(1000, 0.05, n_points=256)
