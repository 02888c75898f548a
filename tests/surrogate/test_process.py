"""The processes against finite differences, naive refits and known borders."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime

from funcclust.surrogate.border import Border, Sites
from funcclust.surrogate.kernel import Kernel
from funcclust.surrogate.process import Process, _evidence, continued

RNG = np.random.default_rng(0)
POINTS, KERNEL = RNG.random((30, 3)), Kernel(np.r_[RNG.normal(size=6), 0.3, -3])
VALUES = np.c_[np.sin(4 * POINTS[:, 0]), POINTS.prod(axis=1)]


@pytest.mark.parametrize("separable", [False, True])
def test_the_gradients_match_finite_differences(separable):
    sites, kernel = Sites(POINTS[:, 0] > POINTS[:, 1]), Kernel(KERNEL.values, separable)
    for _ in range(30):
        kernel.cost(POINTS, sites.evidence)
    for evidence in (partial(_evidence, VALUES, np.array([0.7, 0.3])), sites.evidence):
        numerical = approx_fprime(
            kernel.values, lambda at, of=evidence: Kernel(at, separable).cost(POINTS, of)[0], 1e-6
        )
        assert_allclose(kernel.cost(POINTS, evidence)[1], numerical, atol=1e-3, rtol=1e-3)


def test_leaving_one_out_equals_a_refit_without_it():
    whole, left_out = Process.fit(POINTS, VALUES, KERNEL, 0)
    others = Process.fit(POINTS[1:], VALUES[1:], KERNEL, 0)[0]

    assert_allclose(left_out.mean[:1], others.predict(POINTS[:1], False).mean)
    assert_allclose(left_out.variance[0], others.relative_variance(POINTS[:1]) * whole.variances)


def test_a_border_is_found_among_inert_inputs_from_few_runs_or_many():
    points = np.random.default_rng(1).random((1500, 5))
    sides = points[:, 0] + points[:, 1] ** 2 > 0.9
    for n_runs, least in [(80, 0.95), (500, 0.99)]:
        chances = Border.fit(points[:n_runs], sides[:n_runs])[0].chance(points[500:])
        assert np.mean((chances > 0.5) == sides[500:]) > least


def test_runs_that_stop_early_or_start_late_are_continued_from_their_neighbours():
    x, points = np.linspace(0, 1, 20), np.linspace(0, 1, 30)[:, None]
    truth = np.exp(points * x)
    values = truth.copy()
    values[3, 10:] = values[20, 4:] = values[12, :8] = np.nan

    assert_allclose(continued(values, x, points, Kernel(np.array([0, 0, -5, -20.0]))), truth, atol=2e-3)
