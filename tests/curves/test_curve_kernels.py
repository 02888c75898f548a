"""The compiled loops over whole curves, each against a naive twin."""

import numpy as np
import pytest
import xarray as xr
from helpers import trapezoid

from funcclust.compare.distances.filling import GapFiller
from funcclust.compare.distances.l2 import L2Distance
from funcclust.compare.views.chain import view_of
from funcclust.compare.views.descriptions import levels
from funcclust.core.compiled.groups import extreme_members, group_totals
from funcclust.curves import labelled
from funcclust.curves.accepted import as_source
from funcclust.curves.gaps import inspect_rows, weigh_gaps
from funcclust.curves.geometry import Geometry
from funcclust.curves.precision import printed_resolution
from funcclust.curves.prepared import SourceCurves
from funcclust.curves.sample import stratified
from funcclust.curves.stencil import Stencil
from funcclust.curves.view import Viewed
from funcclust.fit.steps.sums import GroupSums
from funcclust.model.assigners import NearestCenter


def geometry_of(curves, grid=None):
    layout = as_source(curves, grid).layout
    return Geometry(layout, np.ones(len(layout.variables)), np.zeros(layout.size, int))


def test_distances_are_means_over_what_both_define():
    rng, grid = np.random.default_rng(0), np.geomspace(1, 9, 20)
    curves, centers = rng.normal(size=(30, 20)), rng.normal(size=(4, 20))
    curves[rng.random(curves.shape) < 0.3] = np.nan
    gaps = np.ma.masked_invalid(np.square(curves[:, None] - centers))
    expected = np.ma.average(gaps, axis=2, weights=trapezoid(grid)).data * 8
    ruler = L2Distance(centers, geometry_of(curves, grid))
    labels, squares = ruler.nearest(curves)
    assert squares == pytest.approx(expected)
    assert np.array_equal(labels, expected.argmin(axis=1))
    assert ruler.squares(curves, labels) == pytest.approx(expected.min(axis=1))


def test_a_short_centre_does_not_win_by_being_short():
    centers = np.array([[0.1, 0.1, 3, 3], [0.5, 0.5, np.nan, np.nan]])
    curves = np.array([[0, 0, 0, 0], [0.6, 0.6, 3, 3]])
    assert L2Distance(centers, geometry_of(curves)).nearest(curves)[0].tolist() == [0, 1]


def test_gaps_follow_the_nearest_donor_shifted_to_meet_the_curve():
    donors = np.array([[0.0, 1, 0, 1, 0], [50, 60, 70, 80, 90]])
    rows = np.array([[2, 3, 2, np.nan, np.nan], [50, np.nan, 72, 82, 92]])
    assert GapFiller(donors, geometry_of(donors)).complete(rows).tolist() == [
        [2, 3, 2, 3, 2],
        [50, 61, 72, 82, 92],
    ]


@pytest.mark.parametrize("spread", [1.0, 1e-7])
def test_screened_labels_are_exact_even_at_near_ties(spread):
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(30, 50))
    pairs = rng.integers(30, size=(2, 5000))
    curves = centers[pairs].mean(axis=0) + spread * rng.normal(size=(5000, 50))
    geometry = geometry_of(curves)
    expected = np.array([np.square(curves - center) @ geometry.weights for center in centers]).argmin(axis=0)
    assert np.array_equal(NearestCenter(centers, geometry).labels(Viewed(curves, curves)), expected)


@pytest.mark.parametrize("kind", ["complete", "gaps", "shares"])
def test_moments_match_masked_averages(kind):
    rng = np.random.default_rng(0)
    rows, weights, labels = rng.normal(1e8, 1, (60, 14)), rng.random(60), rng.integers(-1, 3, 60)
    rows[rng.random(rows.shape) < (kind != "complete") / 5] = np.nan
    shares = rng.random(rows.shape) if kind == "shares" else None
    layout = geometry_of(np.zeros((1, 7, 2))).layout
    moments = GroupSums(rows[:3], layout)
    moments.add(rows, weights, labels, shares)
    for group in range(3):
        pulls = (weights * (labels == group))[:, None] * ~np.isnan(rows) * (1 if shares is None else shares)
        offsets = np.nan_to_num(rows - 1e8)
        mean = (pulls * offsets).sum(axis=0) / pulls.sum(axis=0)
        scatter = (pulls * np.square(offsets - mean)).sum(axis=0).reshape(2, 7) @ layout.grid.weights
        assert moments.means()[group] - 1e8 == pytest.approx(mean, abs=1e-7)
        assert moments.scatter()[group] == pytest.approx(scatter)


def test_stratified_draws_conserve_weight_and_are_unbiased():
    rng = np.random.default_rng(0)
    labels, weights = np.repeat([0, 1, -1], [200, 3, 50]), rng.exponential(size=253)
    totals = np.zeros(253)
    for _ in range(3000):
        rows, shares = stratified(labels, weights, 2, 20, rng)
        totals[rows] += shares
        assert rows[-3:].tolist() == [200, 201, 202]
    assert shares.sum() == pytest.approx(weights[:203].sum())
    assert totals[:203] / 3000 == pytest.approx(weights[:203], abs=0.35)


def test_extreme_members_match_argmin_and_argmax():
    distances, labels = np.array([3, np.nan, 1, 5, 0, 2]), np.array([0, 0, 0, 0, -1, 2])
    assert extreme_members(labels, distances, 3).tolist() == [[2, -1, 5], [3, -1, 5]]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_curves_stored_point_by_point_are_transposed(dtype):
    curves = np.asfortranarray(np.random.default_rng(0).normal(size=(50, 19, 2)), dtype)
    assert np.array_equal(
        SourceCurves(as_source(curves)).raw(slice(3, 44)), curves[3:44].swapaxes(1, 2).reshape(41, -1)
    )


@pytest.mark.parametrize(
    ("values", "step"), [([2.2e1, 2.201e1], 0.01), ([1.013251, 1.01325], 1e-6), ([np.pi], 7e-16)]
)
def test_printed_resolution(values, step):
    assert printed_resolution(np.array(values)) == pytest.approx(step, rel=0.1, abs=0)


@pytest.mark.parametrize("chunks", [(1, 9, 7), (12, 2, 7), (12, 1, 3), (5, 4, 4)])
def test_lazy_files_give_the_same_rows_however_they_are_chunked(tmp_path, monkeypatch, chunks):
    monkeypatch.setattr(labelled, "_LARGEST_SLAB_BYTES", 8 * 12 * 15)
    values = np.random.default_rng(0).normal(size=(12, 9, 7))
    xr.Dataset({"y": (("time", "a", "b"), values)}).to_netcdf(
        tmp_path / "y.nc", encoding={"y": {"chunksizes": chunks}}
    )
    with xr.open_dataset(tmp_path / "y.nc", cache=False) as lazy:
        source = as_source(lazy)
        spans = [*source.spans(1500), (5, 31)]
        found = np.concatenate([source.values(slice(*span))[:, 0] for span in spans])
    rows = values.reshape(12, -1).T
    assert np.array_equal(found, np.concatenate([rows, rows[5:31]]))


def test_a_lazy_file_of_one_curve_is_read(tmp_path):
    xr.Dataset({"y": ("time", np.arange(5.0))}).to_netcdf(tmp_path / "y.nc")
    with xr.open_dataset(tmp_path / "y.nc", cache=False) as lazy:
        assert as_source(lazy).values(slice(None)).tolist() == [[[0, 1, 2, 3, 4]]]


@pytest.mark.parametrize("direction", [1, -1])
def test_stencils_match_numpy(direction):
    rng = np.random.default_rng(0)
    x, values, wanted = np.sort(rng.random(20)), rng.normal(size=(3, 2, 20)), np.linspace(-0.2, 1.2, 33)
    slopes = np.gradient(values, x[::direction], axis=-1, edge_order=2)
    assert Stencil.derivative(x[::direction])(values) == pytest.approx(slopes)
    expected = np.interp(wanted, x, values[1, 1], left=np.nan, right=np.nan)
    found = Stencil.interpolation(x[::direction], wanted, np.zeros(33))(values[..., ::direction])
    assert found[1, 1] == pytest.approx(expected, nan_ok=True)


def test_normalising_matches_masked_statistics():
    curves = np.random.default_rng(0).normal(5, 2, (4, 30))
    curves[1, 20:], curves[2] = np.nan, 0.1
    layout, masked = as_source(curves).layout, np.ma.masked_invalid(curves)
    centered = masked - np.ma.average(masked, 1, layout.grid.weights, keepdims=True)
    spreads = np.sqrt(np.ma.average(centered**2, 1, layout.grid.weights, keepdims=True))
    spreads[2] = 1
    for kind, expected in (("center", centered), ("zscore", centered / spreads)):
        assert view_of(normalize=kind).apply(curves, layout) == pytest.approx(
            expected.filled(np.nan), nan_ok=True
        )


def test_group_totals_match_bincount():
    rng = np.random.default_rng(0)
    labels, values = rng.integers(-1, 5, 99), rng.random(99)
    assert group_totals(labels, values, 5) == pytest.approx(np.bincount(labels + 1, values)[1:])
    assert np.array_equal(group_totals(labels, None, 5), np.bincount(labels + 1)[1:])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (5, 1), (37, 1), (23, 2)])
def test_gaps_are_found_as_a_plain_reading_finds_them(shape, dtype):
    rng = np.random.default_rng(0)
    curves = rng.normal(size=(400, *shape)).astype(dtype)
    curves[rng.random(curves.shape) < rng.choice([0, 0.05, 0.7, 0.97, 1], (400, 1, 1))] = np.nan
    curves[rng.random(curves.shape) < 0.003] = -np.inf
    layout, rows = as_source(curves).layout, curves.swapaxes(1, 2).reshape(400, -1)
    missing, weights = np.isnan(rows), rng.random((3, rows.shape[1]))
    long_enough = (~np.isnan(curves)).any(axis=2).sum(axis=1) >= min(2, shape[0])
    good, gaps = inspect_rows(rows, layout)
    assert np.array_equal(good, long_enough & ~np.isinf(rows).any(axis=1))
    assert np.array_equal(gaps, missing.any(axis=1))
    np.testing.assert_allclose(weigh_gaps(rows, weights), [~missing @ weights.T, missing @ weights.T])


def test_levels_on_an_uneven_grid_are_means_of_the_sorted_values():
    rng = np.random.default_rng(0)
    grid = as_source(np.zeros((1, 41)), np.cumsum(rng.integers(1, 9, 41) * 2)).layout.grid
    curves = rng.normal(size=(6, 41))
    # Each value is repeated for as long as it lasts, in steps fine enough for the narrowest share.
    lasting = np.sort(curves.repeat(grid.weights.astype(int) * 2000, axis=1), axis=1)
    edges = np.rint((1 - np.cos(np.linspace(0, np.pi, 33))) / 2 * lasting.shape[1]).astype(int)
    expected = np.add.reduceat(lasting, edges[:-1], axis=1) / np.diff(edges)
    np.testing.assert_allclose(levels(curves, grid), expected, atol=1e-3)


def test_a_few_donors_still_include_a_rare_regime():
    rng, t = np.random.default_rng(0), np.linspace(0, 1, 30)
    pilot = rng.normal(0, 0.01, (400, 30)) + np.where(np.arange(400)[:, None] == 123, 5 * t**2, np.sin(6 * t))
    filled = GapFiller(pilot, geometry_of(pilot), n_donors=4).complete(
        np.where(t < 0.5, 5 * t**2, np.nan)[None]
    )
    np.testing.assert_allclose(filled[0], 5 * t**2, atol=0.1)
