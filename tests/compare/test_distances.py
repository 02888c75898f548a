"""The compiled distances against naive twins."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

import funcclust as fc
from funcclust.core.warping.warps import Warp, match
from funcclust.distances import pairwise


def outside(new, one, other):
    return 0 if min(one, other) <= new <= max(one, other) else min(abs(new - one), abs(new - other))


def naive(x, y, metric, reach, penalty):
    if metric == "msm" and x.ndim == 2:
        return sum(naive(a, b, metric, reach, penalty) for a, b in zip(x.T, y.T, strict=True))
    n, m = len(x), len(y)
    table = np.full((n + 1, m + 1), np.inf)
    table[0, 0] = 0
    for i in range(n):
        for j in range(max(0, i - reach - max(n - m, 0)), min(m, i + reach + max(m - n, 0) + 1)):
            if metric == "msm":
                costs = (
                    abs(x[i] - y[j]),
                    penalty + outside(x[i], x[i - 1], y[j]),
                    penalty + outside(y[j], y[j - 1], x[i]),
                )
            else:
                costs = np.sum(np.square(x[i] - y[j])) + np.array([0, penalty, penalty]) * (metric == "adtw")
            table[i + 1, j + 1] = min(
                table[i, j] + costs[0], table[i, j + 1] + costs[1], table[i + 1, j] + costs[2]
            )
    return table[n, m] if metric == "msm" else np.sqrt(table[n, m])


@pytest.mark.parametrize("metric", ["dtw", "adtw", "msm"])
@pytest.mark.parametrize(
    ("window", "n_variables", "ragged"), [(0, 1, 0), (0.2, 1, 0), (None, 2, 0), (0.2, 1, 1), (0.1, 2, 1)]
)
def test_the_programme_matches_its_naive_twin(metric, window, n_variables, ragged):
    rng = np.random.default_rng(0)
    curves = [
        1e6 + 3 * rng.normal(size=(n, n_variables)) for n in [12, *(12 - ragged * rng.integers(12, size=39))]
    ]
    reach = 12 if window is None else round(12 * window)

    among, across = (
        pairwise(*sets, metric=metric, window=window, penalty=0.7)
        for sets in ([curves], [curves[:3], curves])
    )

    expected = [[naive(x, y, metric, reach, 0.7) for y in curves] for x in curves[:3]]
    assert_allclose(across, expected, rtol=1e-5)
    assert_allclose(among[:3], expected, rtol=1e-5)
    assert_allclose(among, among.T)


def test_the_best_shift_holds_the_ends_and_l2_is_euclidean():
    curves = np.random.default_rng(1).normal(size=(40, 20)).cumsum(axis=1)
    padded = np.pad(curves, [(0, 0), (10, 10)], "edge")
    each = [
        cdist(padded[:, 10 - max(s, 0) : 30 - min(s, 0)], padded[:, 10 + min(s, 0) : 30 + max(s, 0)])
        for s in range(-4, 5)
    ]

    assert_allclose(pairwise(curves, metric="shift", window=0.2), np.min(each, axis=0), rtol=1e-5)
    assert_allclose(pairwise(curves[:5], curves, "l2"), cdist(curves[:5], curves))


@pytest.mark.parametrize("window", [0.1, None])
def test_a_path_costs_what_the_distance_says(window):
    template, *curves = (
        np.random.default_rng(2).integers(3, size=(50, 20, 1)).astype(float)
    )  # With many ties.

    means, positions, counts = match(Warp("dtw", window), template, np.array(curves))

    for curve, mean, middles, sizes in zip(curves, means, positions, counts, strict=True):
        spans = [curve[round(at - (n - 1) / 2) :][:n] for at, n in zip(middles, sizes, strict=True)]
        cost = sum(np.square(span - point).sum() for span, point in zip(spans, template, strict=True))
        assert cost == pytest.approx(naive(template, curve, "dtw", 20 if window is None else 2, 0) ** 2)
        assert_allclose(mean, [span.mean(axis=0) for span in spans], atol=1e-6)


def test_gaps_are_bridged_and_an_empty_curve_has_no_distance():
    found = pairwise([[0, 1, 2, 3], [0, np.nan, 2, 3], [np.nan] * 4, [0, np.inf, 0, 0]])

    assert found[0, 1] == 0
    assert np.isnan(found[2:]).all()


def test_a_matrix_too_large_for_memory_is_refused_with_its_size():
    with pytest.raises(ValueError, match=r"2,000,000 by 2,000,000 curves would take [\d,.]+ GiB"):
        pairwise(np.zeros((2_000_000, 2)))


def test_pls_plus_takes_these_metrics_and_bounds_only_those_with_a_triangle():
    curves = fc.datasets.warped_shapes(400, 30).curves
    msm, dtw = (
        fc.PLSPlus(3, "kmedian", metric=metric, random_state=0).update(curves) for metric in ("msm", "dtw")
    )

    low, high = msm.cost_bounds(curves[:3])

    assert low <= pairwise(curves, curves[:3], "msm", None).min(axis=1).sum() <= high
    with pytest.raises(ValueError, match="triangle inequality"):
        dtw.cost_bounds(curves[:3])
