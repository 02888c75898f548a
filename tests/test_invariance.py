"""The units of the variables and of the time are the user's choice, and change no label."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import funcclust as fc
from funcclust.fit.methods.mixture import Mixture
from funcclust.fit.methods.shapes import Shapes

pytestmark = pytest.mark.filterwarnings("ignore::funcclust.cautions.Caution")

KELVIN = 273.15
ESTIMATORS = {
    "kmeans": fc.CurveClustering(4),
    "kmedian": fc.CurveClustering(4, "kmedian"),
    "kmedoids": fc.CurveClustering(4, "kmedoids"),
    "automatic": fc.CurveClustering(),
    "automatic-kmedian": fc.CurveClustering(objective="kmedian"),
    "automatic-kmedoids": fc.CurveClustering(objective="kmedoids"),
    "shift": fc.CurveClustering(4, compare="shift"),
    "shift-automatic": fc.CurveClustering(compare="shift"),
    "elastic": fc.CurveClustering(4, compare="elastic"),
    "elastic-kmedian": fc.CurveClustering(4, "kmedian", compare="elastic"),
    "elastic-kmedoids": fc.CurveClustering(4, "kmedoids", compare="elastic"),
    "elastic-automatic": fc.CurveClustering(compare="elastic"),
    "shapes": fc.ShapeClustering(4),
    "mixture": fc.CurveMixture(),
    "hierarchy": fc.CurveHierarchy(4),
}


def campaign(n_runs, n_variables, seed, n_points=32):
    """Three kinds of run with random timing, of which a tenth stop early.

    The variables are a noisy reading, a pulse without noise, and a valve that mostly stays shut. Four
    clusters must cut a kind in two, where the least change in a fit moves the border.
    """
    rng, grid = np.random.default_rng(seed), np.linspace(0, 1, n_points)
    t, kinds = fc.datasets.random_warps(n_runs, grid, 0.2, rng), rng.integers(3, size=(n_runs, 1))
    sizes = rng.normal(1, 0.1, (n_runs, 1))
    reading = sizes * np.sin((kinds + 1) * np.pi * t) + rng.normal(0, 0.05, t.shape)
    pulse = (sizes + kinds) * np.exp(-np.square((t - 0.4) / 0.08))
    valve = 1.0 * ((kinds == 2) & (t > 0.6))
    curves = np.dstack([reading, pulse, valve][:n_variables])
    ends = np.where(rng.random(n_runs) < 0.1, rng.integers(4, n_points, n_runs), n_points)
    curves[np.arange(n_points) >= ends[:, None]] = np.nan
    return curves, grid


def in_other_units(curves, grid, seed):
    """Yield the name of a change, with the curves and the grid after it."""
    rng = np.random.default_rng(seed)
    one = np.arange(curves.shape[2]) == rng.integers(curves.shape[2])
    small, large = 10 ** rng.uniform(-6, -5), 10 ** rng.uniform(5, 6)
    yield "small values, long times", curves * small, grid * large
    yield "one large variable, short times", curves * np.where(one, large, 1), grid * small
    yield "offsets", curves + KELVIN * one, grid + KELVIN


def fitted(name, curves, grid, seed=0):
    estimator = ESTIMATORS[name]
    return type(estimator)(**estimator.get_params() | {"random_state": seed}).fit(curves, grid=grid)


def changes_that_matter(name, curves, grid, seed):
    """Return the changes of units that move a label. An offset may, where a logarithm decides."""
    model, found = fitted(name, curves, grid, seed), []
    for change, *converted in in_other_units(curves, grid, seed):
        other = fitted(name, *converted, seed)
        by_logarithm = any("log" in each.compare_ for each in (model, other))
        if not np.array_equal(other.labels_, model.labels_) and not (change == "offsets" and by_logarithm):
            found.append(change)
    return found


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize(("n_variables", "seed"), [(1, 0), (3, 1)])
def test_units_change_no_label(name, n_variables, seed):
    assert changes_that_matter(name, *campaign(90, n_variables, seed), seed) == []


@pytest.mark.parametrize("name", ["kmeans", "kmedoids", "automatic", "shift", "elastic", "shapes", "mixture"])
def test_units_change_no_label_where_the_runs_are_sampled(name, monkeypatch):
    # The real samples of these two would take a minute.
    monkeypatch.setattr(Shapes, "sample_size", 300)
    monkeypatch.setattr(Mixture, "sample_size", 300)
    assert changes_that_matter(name, *campaign(2600, 2, seed=2, n_points=16), seed=2) == []


@pytest.mark.parametrize("name", ["shift", "elastic", "shapes", "mixture"])
def test_the_order_of_the_runs_changes_no_label(name):
    (curves, grid), order = campaign(90, 3, seed=3), np.random.default_rng(3).permutation(90)
    assert np.array_equal(
        fitted(name, curves[order], grid).labels_, fitted(name, curves, grid).labels_[order]
    )


@pytest.mark.parametrize("name", ["elastic", "shift"])
def test_units_change_no_label_in_a_real_campaign(name, public_data):
    with np.load(public_data / "codes" / "cantera_cstr.npz") as file:
        curves, grid = file["values"][:, ::6].astype(float), file["grid"][::6].astype(float)
    assert changes_that_matter(name, curves, grid, seed=0) == []


def test_a_factor_only_shifts_a_logarithm():
    curves = np.exp(-np.random.default_rng(0).uniform(5, 30, (60, 1)) * np.linspace(0, 1, 20))
    model = fc.CurveClustering(3, compare="log", random_state=0)
    assert model.fit(3.7 * curves).inertia_ == pytest.approx(model.fit(curves).inertia_)


@pytest.mark.parametrize("seed", [0, 2])
def test_rounding_does_not_rank_the_equal_distances_of_a_valve(seed):
    curves, grid = campaign(120, 3, seed)
    assert changes_that_matter("hierarchy", curves[..., 2:], grid, seed) == []


def test_a_run_that_stops_before_the_clusters_part_goes_to_the_largest():
    curves, grid = campaign(2600, 3, seed=0)
    valves = curves[..., 2:]
    tied = (np.nansum(valves[..., 0], axis=1) == 0) & np.isnan(valves[:, -1, 0])
    for _, *converted in in_other_units(valves, grid, seed=0):
        assert set(fitted("kmeans", *converted).labels_[tied]) == {0}


def test_a_run_that_stops_before_anything_happens_cuts_no_median_short():
    curves, grid = campaign(120, 3, seed=2)
    assert np.isfinite(fitted("kmedian", curves[..., 1:2], grid, seed=2).cluster_centers_).all()
    assert changes_that_matter("kmedian", curves[..., 1:2], grid, seed=2) == []


def test_equal_runs_all_count_as_complete():
    curves, grid = campaign(1000, 3, seed=0)
    assert fitted("shift", curves[..., 2:], grid).n_curves_ == 1000


@pytest.mark.parametrize(("strength", "noise"), [(0.2, 0.05), (0.3, 0.15)])
def test_the_automatic_window_lets_warped_shapes_meet(strength, noise):
    curves, grid, kinds = fc.datasets.warped_shapes(150, strength=strength, noise=noise)
    model = fc.CurveClustering(3, compare="elastic", random_state=0).fit(curves, grid=grid)
    assert adjusted_rand_score(kinds, model.labels_) > 0.9
