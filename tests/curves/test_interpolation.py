import numpy as np
import pandas as pd
import pytest

from funcclust.curves.gaps import interpolated
from funcclust.curves.interpolation import interpolate


@pytest.mark.parametrize("hold_ends", [True, False])
def test_gaps_are_filled_as_pandas_fills_them(hold_ends):
    rng = np.random.default_rng(0)
    x, values = np.sort(rng.random(6)), rng.normal(size=(50, 2, 6))
    values[rng.random(values.shape) < 0.5] = np.nan
    values[0, 0] = np.nan
    given, frame = values.copy(), pd.DataFrame(values.reshape(-1, 6).T, x)
    expected = frame.interpolate("index", limit_direction="both", limit_area=None if hold_ends else "inside")

    np.testing.assert_allclose(interpolated(values, x, hold_ends), expected.T.to_numpy().reshape(50, 2, 6))
    np.testing.assert_array_equal(values, given)


def test_each_run_is_interpolated_at_its_own_times():
    rng = np.random.default_rng(0)
    values, known = rng.normal(size=(4, 2, 9)), np.sort(rng.random(9))
    wanted = np.sort(rng.uniform(-0.2, 1.2, (4, 23)))
    expected = [[np.interp(own, known, row) for row in run] for own, run in zip(wanted, values, strict=True)]

    np.testing.assert_allclose(interpolate(wanted, known, values), expected)
    np.testing.assert_allclose(interpolate(wanted, known, 3 * known + 1, extend=True), 3 * wanted + 1)


def test_a_curve_of_one_point_or_with_tied_times_is_held():
    wanted = np.array([0.0, 1, 2])

    assert interpolate(wanted, np.ones(1), np.array([5.0]), extend=True).tolist() == [5, 5, 5]
    assert interpolate(wanted, np.array([0, 0, 2, 2]), np.array([1, 1, 3, 3])).tolist() == [1, 2, 3]
