import pickle
import tracemalloc
from functools import cache

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import constants, groups
from sklearn.metrics import adjusted_rand_score

import funcclust as fc
from funcclust.fit.routes import choosing as routes


def streamed(blocks, k, **options):
    model = fc.CurveClustering(k, random_state=0, **options)
    for block in blocks:
        model.partial_fit(block)
    return model


@pytest.fixture(scope="module", params=[("six_groups", 6), ("many_regimes", 50), ("rare_regimes", 20)])
def workload(request):
    name, k = request.param
    curves, _, labels = getattr(fc.datasets, name)(150_000, 64)
    return curves, labels, k, fc.CurveClustering(k, random_state=0).fit(curves).inertia_


@cache
def walks():
    return np.random.default_rng(0).normal(size=(20_000, 24)).cumsum(axis=1)


@cache
def cost_in_memory(objective):
    return fc.CurveClustering(6, objective, random_state=0).fit(walks()).inertia_


@pytest.mark.parametrize("ordered", [False, True])
def test_one_pass_costs_what_a_fit_in_memory_does(workload, ordered):
    curves, labels, k, best = workload
    curves = curves[np.argsort(labels)] if ordered else curves
    model = streamed(np.split(curves, [3, *range(1000, 150_000, 7000)]), k)
    cost = -model.score(curves)
    assert cost < 1.01 * best
    assert cost <= model.inertia_ * (1 + 1e-9)
    assert model.to_xarray()["size"].sum() == model.n_curves_ == 150_000
    assert not hasattr(model, "labels_")


@pytest.mark.parametrize("objective", ["kmeans", "kmedian", "kmedoids"])
def test_shapes_and_spreads_that_come_late_are_clustered_rightly(objective):
    rng, t = np.random.default_rng(0), np.linspace(0, 1, 40)
    labels = np.repeat([0, 1, 2], [70_000, 40_000, 9000])
    curves = np.stack([rng.normal(0, 1e3, (len(labels), 1)) * t, np.zeros((len(labels), 40))], axis=2)
    curves[labels == 1, :, 0] += 2e4 * np.sin(60 * t)
    curves[labels == 2, :, 1] += 1e-4
    model = fc.CurveClustering(3, objective, random_state=0).fit(iter(np.array_split(curves, 20)))
    assert np.array_equal(model.predict(curves), labels)


@pytest.mark.parametrize("normalize", [None, "center"])
def test_partial_curves_and_transforms_pass_through_a_stream(normalize):
    curves, labels = groups([50_000, 30_000, 2000], gap=30)
    curves[labels == 2, 25:] = np.nan
    curves[::7, 30:] = np.nan
    model = streamed(np.array_split(curves + 100, 9), "auto", normalize=normalize)
    assert adjusted_rand_score(labels, model.predict(curves + 100)) == 1
    assert model.cluster_centers_[0] == pytest.approx(np.nanmean(curves[labels == 0], axis=0) + 100)
    assert np.isnan(model.cluster_centers_[2, 25:]).all()
    assert model.to_xarray()["n_partial"].sum() == np.isnan(curves).any(axis=1).sum()


def test_saving_querying_and_rejected_blocks_leave_the_stream_as_it_was(tmp_path):
    blocks = np.array_split(np.random.default_rng(0).normal(size=(200_000, 12)).cumsum(axis=1), 11)
    broken = streamed(blocks[:5], 5)
    assert broken.n_clusters_ == 5
    for bad, options in ((blocks[0][:, :5], {}), (blocks[0], {"sample_weight": -1})):
        with pytest.raises(ValueError, match=r"features|Weight"):
            broken.partial_fit(bad, **options)
    broken.partial_fit(blocks[5]).save(tmp_path / "half.nc")
    resumed = fc.load(tmp_path / "half.nc")
    for block in blocks[6:]:
        resumed.partial_fit(block)
    assert np.array_equal(resumed.cluster_centers_, streamed(blocks, 5).cluster_centers_)


def test_the_state_does_not_grow_with_the_stream():
    rng, model, sizes = np.random.default_rng(0), fc.CurveClustering(5), []
    for _ in range(60):
        sizes.append(len(pickle.dumps(model.partial_fit(rng.normal(size=(40_000, 6))))))
    assert max(sizes[30:]) < 1.2 * max(sizes[:30])


def test_shares_with_their_own_scales_merge():
    curves, labels = groups([6000, 5000, 4000])
    both = xr.Dataset({"a": (("run", "time"), curves), "b": (("run", "time"), 1e6 * curves[:, ::-1])})
    shares = [fc.CurveClustering(3, random_state=0).fit(both.isel(run=labels == label)) for label in range(2)]
    last = fc.CurveClustering(3).fit(both[["b", "a"]].isel(run=labels == 2))
    before = last.cluster_centers_
    merged = shares[0].merge(shares[1]).merge(last)
    bounds = merged.coreset_error()
    assert np.array_equal(merged.predict(both), labels)
    assert merged.cluster_centers_[2, :, 0] == pytest.approx(curves[labels == 2].mean(axis=0))
    assert bounds.low <= -merged.score(both) / 15_000 <= bounds.high * (1 + 1e-9)
    assert np.array_equal(last.cluster_centers_, before)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda: fc.CurveClustering(1).fit(constants([1], 12)), "different grids"),
        (lambda: fc.CurveClustering(1, derivative=1).fit(constants([1])), "same derivative"),
        (lambda: fc.CurveClustering(1).fit(np.ones((1, 11, 2))), "variables"),
        (lambda: fc.CurveClustering.from_centers(constants([1])), "no curves"),
    ],
)
def test_models_that_cannot_merge_are_refused_with_the_reason(other, message):
    with pytest.raises(ValueError, match=message):
        fc.CurveClustering(1).fit(constants([0])).merge(other())


# The kind of source only decides how a block is loaded, so one kind meets every objective.
@pytest.mark.parametrize(
    ("kind", "objective"),
    [
        *(("memmap", objective) for objective in ("kmeans", "kmedian", "kmedoids")),
        *((kind, "kmeans") for kind in ("netcdf", "zarr", "list")),
    ],
)
def test_stored_sources_are_fitted_block_by_block(tmp_path, monkeypatch, kind, objective):
    monkeypatch.setattr(routes, "LARGEST_HELD_BYTES", 0)
    monkeypatch.setattr(routes, "_BLOCK_BYTES", 1 << 18)
    curves = walks()
    data = xr.Dataset({"y": (("time", "run"), curves.T)})
    if kind == "memmap":
        np.save(tmp_path / "y.npy", curves)
        source = np.load(tmp_path / "y.npy", mmap_mode="r")
    elif kind == "list":
        source = np.array_split(curves, 5)
    else:
        getattr(data, f"to_{kind}")(
            tmp_path / f"y.{kind}", **({"consolidated": False} if kind == "zarr" else {})
        )
        source = xr.open_dataset(
            tmp_path / f"y.{kind}", **({"consolidated": False} if kind == "zarr" else {})
        )
    model = fc.CurveClustering(6, objective, random_state=0).fit(source)
    if kind != "list":  # Blocks this small wait in the stream as they are.
        assert model.clustering_.fingerprints.values.size < 20_000, "the curves were all embedded at once"
    assert np.array_equal(model.labels_, model.predict(source))
    assert model.inertia_ == pytest.approx(-model.score(curves))
    assert model.inertia_ < 1.01 * cost_in_memory(objective)
    assert np.array_equal(model.to_xarray()["size"], np.bincount(model.labels_))


def test_a_fit_needs_less_than_half_the_inputs_memory():
    curves, grid, _ = fc.datasets.many_regimes(100_000)
    fc.CurveClustering(50).fit(curves[:5000])
    tracemalloc.start()
    fc.CurveClustering(50).fit(curves, grid=grid)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < curves.nbytes / 2


def test_merging_keeps_run_ids_and_continues_row_numbers():
    curves = constants([0, 0, 0, 9, 9])
    for wrap, expected in (
        (lambda rows: curves[rows], [0, 3]),
        (lambda rows: pd.DataFrame(curves[rows], rows + 100), [100, 103]),
    ):
        first, second = (
            fc.CurveClustering(2 - i).partial_fit([wrap(np.arange(*span))])
            for i, span in enumerate([(0, 3), (3, 5)])
        )
        assert first.merge(second).to_xarray()["representative"].values.tolist() == expected


def test_medoids_are_real_curves_even_where_all_stop_early():
    curves, labels = groups([150, 100, 50], gap=40)
    curves[labels == 2, 25:] = np.nan
    centers = fc.CurveClustering(3, "kmedoids").fit([curves[:150], curves[150:]]).cluster_centers_
    assert set(centers[:, 0]) <= set(curves[:, 0])


def test_variables_that_lie_before_the_time_in_memory_are_not_copied():
    curves = np.random.default_rng(0).normal(size=(60_000, 3, 60)).transpose(0, 2, 1)
    fc.CurveClustering(4, random_state=0).fit(curves[:3000])
    tracemalloc.start()
    fc.CurveClustering(4, random_state=0).fit(curves)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < curves.nbytes / 2


def test_medoids_of_blocks_are_as_good_as_those_in_memory(monkeypatch):
    curves, best = walks(), cost_in_memory("kmedoids")
    monkeypatch.setattr(routes, "LARGEST_HELD_BYTES", 0)
    models = [
        fc.CurveClustering(6, "kmedoids", random_state=seed).fit(np.split(curves, 5)) for seed in range(5)
    ]
    assert np.mean([model.inertia_ for model in models]) < 1.003 * best
    assert len(models[0].clustering_.sample.weights) < 2100
