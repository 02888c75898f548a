"""Each view against a closed form or a naive twin."""

import numpy as np
import pytest
from scipy.interpolate import CubicSpline
from sklearn.metrics import adjusted_rand_score as ari

import funcclust as fc
from funcclust.compare.views import descriptions
from funcclust.compare.views.descriptions import DESCRIPTIONS
from funcclust.compare.views.smoothing import smoothed
from funcclust.curves.grid import Grid

EVEN, UNEVEN = np.linspace(0, 1, 2001), np.linspace(0, 1, 2001) ** 2


@pytest.mark.parametrize("t", [EVEN, UNEVEN])
def test_descriptions_have_their_closed_forms(t):
    grid, ranks = Grid(t), (1 - np.cos(np.linspace(0, np.pi, 33))) / 2
    middles, wave = (ranks[1:] + ranks[:-1]) / 2, np.sin(10 * np.pi * t)[None]
    assert descriptions.levels(1 - t[None], grid)[0] == pytest.approx(middles, abs=1e-3)
    assert descriptions.slopes(t[None] ** 2, grid)[0] == pytest.approx(2 * middles, abs=2e-3)
    assert DESCRIPTIONS["turns"].of(wave, grid)[0, 0] == pytest.approx(10, abs=0.1)
    assert DESCRIPTIONS["end"].of(t[None], grid)[0, 0] == pytest.approx(0.925, abs=1e-3)
    assert DESCRIPTIONS["swing"].of(np.sin(200 * t)[None], grid)[0, 0] == pytest.approx(0.5**0.5, abs=0.03)
    frequencies = np.geomspace(1, 1001, 32) - 1
    shares = descriptions.spectrum(wave, grid)[0]
    assert shares[frequencies < 4].max() < 0.01 < 0.99 < shares[frequencies > 5].min()


def test_the_path_ignores_a_warp_of_time():
    plain, warped = descriptions.path(np.sin(9 * np.array([EVEN, UNEVEN])), Grid(EVEN))
    assert warped == pytest.approx(plain, abs=1e-3)


def test_smoothing_is_two_passes_of_local_lines():
    rng = np.random.default_rng(0)
    t, curve = np.sort(rng.random(60)), rng.normal(size=60)
    curve[20:25], expected = np.nan, curve
    for _ in range(2):
        near = (np.abs(t - t[:, None]) <= 0.15) & ~np.isnan(curve)
        lines = [np.polyfit(t[some] - at, expected[some], 1)[1] for at, some in zip(t, near, strict=True)]
        expected = lines + 0 * curve
    assert smoothed(curve[None], Grid(t), 0.3)[0] == pytest.approx(expected, nan_ok=True)


def test_smoothing_makes_the_slopes_of_noisy_curves_usable():
    rng, t = np.random.default_rng(0), np.linspace(0, 1, 400)
    steep = rng.random((100, 1)) < 0.5
    curves = rng.normal(0, 5, (100, 1)) + (1 + steep) * t + rng.normal(0, 0.05, (100, 400))
    scores = [
        ari(
            steep[:, 0],
            fc.CurveClustering(2, derivative=1, smooth=smooth, random_state=0).fit_predict(curves),
        )
        for smooth in (None, "auto", 0.2)
    ]
    assert scores[0] < 0.5 < 0.95 < min(scores[1:])


@pytest.mark.parametrize("compare", ["log", "shape", "log end", *descriptions.DESCRIPTIONS])
def test_any_view_fits_streams_and_saves(compare, tmp_path):
    rng, t = np.random.default_rng(0), np.linspace(0, 1, 80)
    lively = np.arange(60)[:, None] % 3 == 0
    curves = np.where(lively, 30 + 9 * np.sin(25 * t), 1 + t) * rng.uniform(1, 1.05, (60, 1))
    curves[:6, 60:] = np.nan
    model = fc.CurveClustering(2, compare=compare, smooth="auto", random_state=0).fit(curves)
    assert (model.compare_, ari(lively[:, 0], model.labels_)) == (compare, 1)
    assert model.to_xarray()["n_partial"].sum() == 6
    model.save(tmp_path / "model.nc")
    again = fc.load(tmp_path / "model.nc")
    assert again.transform(curves) == pytest.approx(model.transform(curves))
    assert np.array_equal(again.partial_fit(curves).predict(curves), model.labels_)


def test_a_function_of_your_own(tmp_path):
    def area(curves, grid):
        return np.trapezoid(curves, grid)

    rng, t = np.random.default_rng(0), np.linspace(0, 1, 80)
    raised = rng.random((90, 1)) < 0.5
    curves = 0.2 * raised + 5 * np.sin(4 * np.pi * t + rng.uniform(0, 7, (90, 1)))
    model = fc.CurveClustering(compare=area, random_state=0).fit(curves)
    assert (model.compare_, ari(raised[:, 0], model.labels_)) == ("area", 1)
    with pytest.raises(ValueError, match="pickle"):
        model.save(tmp_path / "model.nc")
    with pytest.raises(ValueError, match="must keep the first axis"):
        fc.CurveClustering(compare=lambda curves, grid: curves[:1]).fit(curves)


@pytest.mark.parametrize("params", [{"compare": "height"}, {"smooth": -1}, {"smooth": "yes"}])
def test_unknown_views_are_refused(params):
    with pytest.raises(ValueError, match=f"{next(iter(params))} is"):
        fc.CurveClustering(**params).fit(np.eye(4))


@pytest.mark.parametrize("t", [EVEN[::20], UNEVEN[::20]])
def test_b_splines_hold_a_spline_exactly(t):
    knots = np.quantile(t, np.linspace(0, 1, 9))
    spline = CubicSpline(knots, np.random.default_rng(0).normal(size=9), bc_type="natural")(t)[None]
    lost = [fc.BasisProjection("bspline", d).fit(spline, grid=t).residuals(spline)[0] for d in (10, 11)]
    assert lost[1] < 1e-6 < lost[0]
