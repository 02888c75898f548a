import numpy as np
import pandas as pd
import pytest

from funcclust.curves.gaps import interpolated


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
