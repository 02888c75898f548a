import numpy as np
import pytest
import pywt
from helpers import trapezoid

import funcclust as fc
from funcclust.bases import Basis, Fourier
from funcclust.compare.bases.embedding import Embedding, principal_axes

NAMES = ["legendre", "fourier", "cosine", "fpca", "haar", "db4", "sym8", "coif2"]
GRIDS = {
    "even": lambda n: np.linspace(0, 3, n),
    "random": lambda n: np.sort(np.random.default_rng(n).random(n)),
    "logarithmic": lambda n: np.geomspace(1e-6, 1, n),
    "falling with a gap": lambda n: np.r_[np.linspace(1, 0.7, n // 2), np.linspace(0.2, 0, n - n // 2)],
}


@pytest.mark.parametrize("grid", [np.linspace(0, 1, 2000), np.linspace(0, 1, 2000) ** 2])
def test_legendre_coefficients_of_a_line(grid):
    coefficients = fc.BasisProjection("legendre", 4).fit_transform([grid], grid=grid)
    assert coefficients[0] == pytest.approx([0.5, 12**-0.5, 0, 0], abs=1e-6)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("kind", GRIDS)
@pytest.mark.parametrize("n_points", [2, 71, 100, 365])
def test_bases_are_orthonormal_complete_and_nested(name, kind, n_points):
    grid = GRIDS[kind](n_points)
    curves, weights = np.random.default_rng(0).normal(3, 1, (20, n_points)), trapezoid(grid)
    whole = fc.BasisProjection(name, n_points).fit(curves, grid=grid)
    functions, coefficients = whole.components_, whole.transform(curves)
    assert np.abs(functions * weights @ functions.T - np.eye(n_points)).max() < 1e-12
    assert np.square(coefficients).sum(axis=1) == pytest.approx(np.square(curves) @ weights, rel=1e-12)
    few = fc.BasisProjection(name, n_points // 2).fit(curves, grid=grid)
    assert np.allclose(few.transform(curves), coefficients[:, : n_points // 2], atol=1e-12)
    assert np.allclose(few.residuals(curves), np.linalg.norm(coefficients[:, n_points // 2 :], axis=1))
    assert np.allclose(whole.inverse_transform(coefficients), curves)


def test_families_match_their_closed_forms():
    t = np.linspace(0, 1, 4001)
    forms = {
        "legendre": np.sqrt(7) * np.polynomial.legendre.legval(2 * t - 1, [0, 0, 0, 1]),
        "cosine": np.sqrt(2) * np.cos(3 * np.pi * t),
        "fourier": np.sqrt(2) * np.cos(4 * np.pi * t),
    }
    for name, form in forms.items():
        assert np.allclose(fc.BasisProjection(name, 4).fit([t]).components_[3], form, atol=1e-4)


def test_wavelets_span_the_coarse_levels_of_the_discrete_transform():
    levels = [np.random.default_rng(0).normal(size=8), *(np.zeros(size) for size in (8, 16, 32))]
    curve = pywt.waverec(levels, "db4", mode="periodization")
    assert fc.BasisProjection("db4", 8).fit([curve]).residuals([curve])[0] < 1e-12


def test_an_explicit_period_keeps_an_annual_cycle():
    months = np.arange(1, 13)
    curves = [np.sin(2 * np.pi * months / 12 + 1)]
    assert fc.BasisProjection(Fourier(period=12), 3).fit(curves, grid=months).residuals(curves)[0] < 1e-12
    assert fc.BasisProjection("fourier", 3).fit(curves, grid=months).residuals(curves)[0] > 0.1


@pytest.mark.parametrize(
    ("shapes", "name", "n_basis"),
    [
        (lambda t: [t, t**2, t**3], "legendre", 4),
        (lambda t: [np.sin(6 * np.pi * t), np.cos(2 * np.pi * t)], "fourier", 7),
        (lambda t: [t < 0.25, t > 0.5], "haar", 3),
    ],
)
def test_auto_takes_the_family_with_the_fewest_terms_and_leaves_noise(shapes, name, n_basis):
    rng, rows = np.random.default_rng(0), np.array(shapes(np.linspace(0, 1, 128)), float)
    curves = rng.normal(size=(500, len(rows))) @ rows + rng.normal(0, 0.01, (500, 128))
    projection = fc.BasisProjection().fit(curves)
    assert (projection.basis_, projection.n_basis_) == (name, n_basis)


def test_several_variables_and_a_basis_of_ones_own():
    class Exponentials(Basis):
        def candidates(self, grid, curves):
            yield np.exp(-np.c_[[1, 1, 5]] * grid.x)

    t = np.linspace(0, 1, 30)
    curves = np.stack([np.exp(-t), np.exp(-5 * t)], axis=1)[None]
    projection = fc.BasisProjection(Exponentials(), 2).fit(curves)
    assert np.allclose(projection.inverse_transform(projection.transform(curves)), curves)


def test_gaps_are_refused_by_name():
    curves = np.ones((4, 5))
    projection = fc.BasisProjection("cosine", 2).fit(curves)
    curves[2, 1] = np.nan
    with pytest.raises(ValueError, match="Curve 2 holds NaN"):
        projection.transform(curves)


@pytest.mark.parametrize(("n_curves", "n_values", "n_axes"), [(1, 3, 1), (13, 37, 16), (200, 300, 35)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_embedding_matches_its_naive_twin(n_curves, n_values, n_axes, dtype):
    rng = np.random.default_rng(0)
    rows, root = rng.normal(1e6, 1, (n_curves, n_values)), rng.random(n_values)
    axes = np.linalg.qr(rng.normal(size=(n_values, n_axes)))[0].T
    embedding = Embedding(np.full(n_values, 1e6), root, axes, dtype)
    vectors, points = (rows - 1e6) * root, embedding.embed(rows)
    norms = np.linalg.norm(vectors, axis=1)
    residuals = np.linalg.norm(vectors - vectors @ axes.T @ axes, axis=1)
    assert np.all(
        np.linalg.norm(embedding.coordinates(rows) - vectors @ axes.T, axis=1) < embedding.rounding * norms
    )
    assert points.norms[:n_curves] == pytest.approx(norms)
    assert np.all(points.residuals[:n_curves] >= residuals)
    assert points.residuals[:n_curves] == pytest.approx(residuals, rel=1e-3)


@pytest.mark.parametrize("shape", [(300, 80), (12, 80), (300, 9)])
def test_principal_axes_match_the_singular_values(shape):
    vectors = np.random.default_rng(0).normal(size=shape) * 0.6 ** np.arange(shape[1])
    axes, energies = principal_axes(vectors, 12, np.random.default_rng(0))
    assert energies[:6] == pytest.approx(np.linalg.svd(vectors)[1][:6] ** 2, rel=1e-4)
    assert np.allclose(axes @ axes.T, np.eye(len(axes)))
