import tracemalloc

import numpy as np
import pandas as pd
import pytest

from funcclust import datasets

GENERATORS = [datasets.six_groups, datasets.many_regimes, datasets.rare_regimes]
GROUPS = [(b, w) for b in (1, 3, 6) for w in (1, 4)]


@pytest.mark.parametrize("generate", GENERATORS)
def test_a_seed_fixes_the_curves_and_a_generator_moves_on(generate):
    rng = np.random.default_rng(3)
    first, second = generate(20, 16, rng), generate(20, 16, rng)
    np.testing.assert_array_equal(first.curves, generate(20, 16, seed=3).curves)
    assert not np.allclose(first.curves, second.curves)


@pytest.mark.parametrize("generate", GENERATORS)
def test_drawing_takes_little_more_memory_than_the_curves(generate):
    tracemalloc.start()
    curves = generate(10_000, 512).curves
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * curves.nbytes


def test_the_law_agrees_with_a_dense_sweep_of_the_formula():
    grid = np.geomspace(1, 71, 90)
    law = datasets.six_group_law(grid)
    a, c = np.linspace(0, np.pi / 2, 201)[:, None, None], np.linspace(0, 100, 3)[:, None]
    curves = np.array([datasets.six_group_curve(grid, a, b, c, w) for b, w in GROUPS])

    def sq_distances(origin):
        return np.trapezoid((curves - origin) ** 2, grid)

    def average(values):  # Simpson's rule is exact in c.
        return np.trapezoid(np.average(values, axis=2, weights=[1, 4, 1]), dx=1 / 200, axis=1)

    losses = sq_distances(law.centers[:, None, None])
    np.testing.assert_allclose(law.centers, average(curves), atol=0.01)
    assert law.distortion == pytest.approx(average(losses).mean(), rel=1e-4)
    for bound, seen in [
        (law.largest_loss, losses),
        (law.sq_norm_bound, sq_distances(0)),
        (law.centered_sq_norm_bound, sq_distances(law.mean)),
    ]:
        assert 1 - 1e-12 <= bound / seen.max() <= 1 + 1e-5


def test_the_law_has_the_reference_values():
    law = datasets.six_group_law(np.linspace(1, 71, 100_001))
    assert law.distortion == pytest.approx(155873.528326, rel=1e-7)
    assert law.sq_norm_bound == pytest.approx(68105808.7565, rel=1e-7)
    plain_sum = datasets.six_group_law(np.linspace(1, 71, 233), weights=1)
    assert plain_sum.distortion**0.5 == pytest.approx(719.879, abs=1e-3)


def test_six_groups_samples_its_law():
    curves, grid, labels = datasets.six_groups(20_000, grid=np.arange(1, 71, 0.7))
    law = datasets.six_group_law(grid)
    losses = np.trapezoid((curves - law.centers[labels]) ** 2, grid)
    assert losses.mean() == pytest.approx(law.distortion, abs=4 * losses.std() / len(losses) ** 0.5)
    assert 0.95 * law.largest_loss < losses.max() <= law.largest_loss


def test_a_grid_through_zero_is_refused():
    with pytest.raises(ValueError, match="positive"):
        datasets.six_groups(grid=[0, 1, 2])


def test_blob_centres_fill_the_disc_and_points_have_the_stated_spread():
    points, centers, labels = datasets.gaussian_blobs(20_000, n_centers=4000)
    radii = np.linalg.norm(centers, axis=1)
    assert radii.max() <= 100
    assert np.mean(radii < 50) == pytest.approx(0.25, abs=0.03)
    assert (points - centers[labels]).std() == pytest.approx(25, rel=0.02)


def test_the_campaign_files_agree_with_their_truth_table(tmp_path):
    datasets.write_campaign(tmp_path, n_runs=100, seed=1)
    runs = pd.read_csv(tmp_path / "inputs.csv").merge(pd.read_csv(tmp_path / "truth.csv"))
    times = [pd.read_csv(tmp_path / "runs" / f"{name}.csv").time for name in runs.run]

    assert list(runs.crashed) == [time.max() < 600 for time in times]
    assert list(runs.regime == 0) == list(runs.break_size < 0.15)
    assert runs.fault.count() == 1
    assert any(not time.is_monotonic_increasing for time in times)
