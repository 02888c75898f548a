import numpy as np
import pytest
from numpy.testing import assert_allclose

import funcclust as fc

GRID = np.linspace(0, 1, 151)


def peaks(t, heights=(1, 1)):
    return heights[0] * np.exp(-np.square((t - 0.35) / 0.07)) + heights[1] * np.exp(
        -np.square((t - 0.6) / 0.07)
    )


def warped(n_curves, seed=0, strength=0.3, spread=0.2):
    """Curves, and the warps that align them."""
    warps = fc.datasets.random_warps(n_curves, GRID, strength, seed)
    clocks = np.array([np.interp(GRID, warp, GRID) for warp in warps])
    return peaks(clocks, np.random.default_rng(seed).normal(1, spread, (2, n_curves, 1))), warps


@pytest.mark.parametrize(("noise", "error"), [(0, 0.003), (0.03, 2 * GRID[1])])
def test_known_warps_are_found_whatever_the_heights(noise, error):
    curves, truth = warped(40)

    found = fc.align(curves + np.random.default_rng(0).normal(0, noise, curves.shape), template=peaks(GRID))

    assert np.sqrt(np.mean(np.square(found.warps - truth)[:, 40:105])) < error
    assert (np.diff(found.warps) > 0).all()
    assert_allclose(found.warps[:, [0, -1]], [[0, 1]] * 40, atol=1e-12)


@pytest.mark.parametrize("method", ["shift", "affine"])
def test_delays_and_stretches_are_found_on_an_uneven_grid_in_its_units(method):
    rng, grid = np.random.default_rng(0), 100 + 50 * GRID**1.3
    delays, stretches = (
        rng.uniform(-0.15, 0.15, (30, 1)),
        rng.uniform(0.75, 1.25, (30, 1)) ** (method == "affine"),
    )
    t = (grid - 100) / 50
    curves = 5 + peaks((t - 0.5 - delays) / stretches + 0.5) * rng.uniform(1, 3, (30, 1))

    found = fc.align(curves, method, grid=grid)

    truth = 0.5 + delays + stretches * (t - 0.5 - delays.mean()) / stretches.mean()
    assert_allclose(found.warps, 100 + 50 * truth, atol=0.3)


def test_warps_apply_to_new_curves_and_other_variables_and_can_be_undone():
    (curves, _), (new, _) = warped(40), warped(10, 1, spread=0)
    found = fc.align(np.dstack([curves, 1e5 * curves]))

    assert_allclose(found.undo()[..., 0], curves, atol=0.02)
    assert_allclose(found.apply(curves), found.curves[..., 0])
    assert np.ptp(found.transform(np.dstack([new, 1e5 * new])).curves[..., 0], axis=0).max() < 0.05
    assert (
        abs(found.undo(found.template)[..., 0] - curves).mean()
        < 0.25 * abs(curves - curves.mean(axis=0)).mean() + 0.02
    )


def test_the_variance_is_parted_into_timing_and_amplitude():
    assert fc.align(warped(40, spread=0)[0]).timing_share > 0.99
    assert fc.align(warped(40, strength=0)[0]).amplitude_share > 0.99


def test_partial_flat_and_empty_curves_keep_what_they_are():
    curves, truth = warped(30)
    curves[0, 125:], curves[1], curves[2] = np.nan, 3, np.nan

    found = fc.align(curves, template=peaks(GRID))

    assert_allclose(found.warps[0, 45:95], truth[0, 45:95], atol=0.01)
    assert np.isnan(found.curves[0, -1])
    assert_allclose(found.warps[1], GRID)
    assert np.isnan(found.warps[2]).all()


def test_a_long_tail_a_noisy_variable_and_a_diverged_run_do_not_hide_delays():
    rng, grid = np.random.default_rng(0), np.r_[np.linspace(0, 10, 200), np.linspace(11, 5000, 60)]
    delays = rng.uniform(-1.5, 1.5, 30)
    curves = np.dstack([np.exp(-2 * np.square(grid - 4 - delays[:, None])), rng.normal(1e5, 1, (30, 260))])
    curves[0, 30] = np.finfo(float).max

    found = fc.align(curves, "shift", grid=grid)

    assert np.ptp(found.warps[1:, 80] - delays[1:]) < 0.02
    assert found.timing_share > 0.99


def test_a_gap_keeps_its_width_and_equal_curves_have_no_shares():
    curves = warped(20)[0]
    curves[:, ::2] = np.nan

    assert np.isnan(fc.align(curves).curves).mean() == pytest.approx(0.5, abs=0.05)
    assert np.isnan(fc.align(np.tile(peaks(GRID), (9, 1))).timing_share)
