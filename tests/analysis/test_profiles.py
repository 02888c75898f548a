import numpy as np
import pytest
from helpers import constants, groups, squared_distances
from scipy.stats import binomtest

import funcclust as fc


@pytest.mark.parametrize("sizes", [[120, 60, 20], [20_000, 9000, 20]])
def test_each_cluster_has_real_landmarks_bands_and_a_share(sizes):
    curves, labels = groups(sizes, gap=30)
    model = fc.CurveClustering(3, random_state=0).fit(curves)
    table, squares = model.to_xarray(), squared_distances(curves, model.cluster_centers_)
    for label, size in enumerate(sizes):
        cluster, members = table.sel(cluster=label), np.flatnonzero(labels == label)
        assert cluster["extreme"] == members[squares[members, label].argmax()]
        assert squares[cluster["representative"], label] <= 1.05 * squares[members, label].min()
        assert np.array_equal(cluster["y_representative"], curves[cluster["representative"]])
        below = (curves[members] <= cluster["y_band"].values[:, None]).mean(axis=(1, 2))
        assert below == pytest.approx(table["quantile"].values, abs=0.051)
        exact = binomtest(size, sum(sizes)).proportion_ci()
        assert (cluster["share_low"].item(), cluster["share_high"].item()) == pytest.approx(tuple(exact))


def test_clarity_falls_from_the_centre_to_the_border():
    model = fc.CurveClustering(2).fit(constants([0, 0, 0, 10, 10]))
    assert model.assign(constants([0, 2, 5]))["clarity"].values == pytest.approx([1, 0.75, 0])


def test_residuals_are_those_of_the_models_basis():
    curves, _ = groups([30, 20])
    model = fc.CurveClustering(2, basis="legendre", n_basis=4).fit(curves)
    assert model.assign(curves)["residual"].values == pytest.approx(
        fc.BasisProjection("legendre", 4).fit(curves).residuals(curves)
    )


@pytest.mark.parametrize("n_curves", [300, 30_000])
def test_each_signal_catches_its_own_fault_and_says_when(n_curves):
    rng, t = np.random.default_rng(0), np.linspace(0, 100, 401)

    def sound(count):
        return rng.normal(10, 1, (count, 1)) * np.sin(t / 8) + rng.normal(0, 0.02, (count, 401))

    model = fc.CurveClustering(1).fit(sound(n_curves), grid=t)
    shifted, ringing = np.roll(sound(1), 25), sound(1) + np.sin(7 * t) * np.exp(-np.square((t - 50) / 6)) * 3
    spiked = [(np.sort([*t, 30.1]), np.insert(sound(1)[0], 121, 90))] + [(t, y) for y in sound(3)]
    reasons = model.assign(np.vstack([shifted, ringing]))["outlier"].values
    assert reasons[0].startswith(("distance", "residual"))
    assert "distance" in reasons[0]
    assert reasons[1].startswith("residual: y")
    assert ";" not in reasons[1]
    assert float(reasons[1].split("time = ")[1]) == pytest.approx(50, abs=2)
    assert "extreme: y peaks at 90 at time = 30.1" in model.assign(fc.from_runs(spiked))["outlier"].values[0]
    assert np.mean(model.assign(sound(3000))["outlier"].values != "") < 0.003
