import pickle

import numpy as np
import pytest

import funcclust as fc
from funcclust.core.compiled.tiles import TILE
from funcclust.core.coreset.facilities import OnlineFacilityLocation


@pytest.mark.parametrize("width", [TILE // 2, TILE, 2 * TILE])
@pytest.mark.parametrize("n_points", [0, 64, 2000])
@pytest.mark.parametrize(
    "make", [lambda: fc.PLSPlus(4, random_state=0), lambda: OnlineFacilityLocation(2.0, random_state=0)]
)
def test_a_pickle_from_a_processor_with_other_vectors_goes_on_the_same(make, n_points, width):
    first, rest = np.split(np.random.default_rng(0).normal(size=(4000, 3)), [n_points])
    here, there = make().update(first), make().update(first)
    # The other processor's layout: point i is tiles[i // width, :, i % width], and free slots are infinite.
    there._tiles = np.full((len(here) // width + 3, 3, width), np.inf)
    for i, point in enumerate(here.points):
        there._tiles[i // width, :, i % width] = point
    there._masses = np.resize(here.weights, len(there._tiles) * width)

    loaded = pickle.loads(pickle.dumps(there))

    np.testing.assert_array_equal(loaded.points.ravel(), here.points.ravel())
    np.testing.assert_array_equal(loaded.update(rest).points, here.update(rest).points)
    np.testing.assert_array_equal(loaded.weights, here.weights)
