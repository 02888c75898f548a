"""Every method finds what it is for, and answers all that the base offers."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score as ari

import funcclust as fc
from funcclust.cli import app
from funcclust.datasets import subspace_clusters, warped_shapes
from funcclust.fit.methods.elastic import Elastic
from funcclust.fit.methods.shapes import Shapes
from funcclust.report import Findings

pytestmark = pytest.mark.filterwarnings("ignore::funcclust.Caution")
CURVES, GRID, LABELS = warped_shapes(90, 64, strength=0.1)
MODELS = {
    "elastic": fc.CurveClustering(3, compare="elastic"),
    "elastic medoids": fc.CurveClustering(3, "kmedoids", compare="elastic", normalize="zscore"),
    "shift": fc.CurveClustering(3, "kmedian", compare="shift"),
    "shapes": fc.ShapeClustering(3),
    "mixture": fc.CurveMixture(3),
    "hierarchy": fc.CurveHierarchy(3, "average", "dtw"),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_method_labels_explains_reports_and_survives_its_file(tmp_path, name):
    curves = np.dstack([CURVES, np.full(CURVES.shape, 7.0)])
    curves[3, 52:] = curves[4] = curves[5, 10:13] = np.nan
    model = clone(MODELS[name]).set_params(random_state=0).fit(curves, grid=GRID**1.1)
    model.save(tmp_path / "model.nc")
    loaded, new = fc.load(tmp_path / "model.nc"), np.roll(curves, 1, axis=1)[6:]

    assert ari(np.delete(LABELS, 4), np.delete(model.labels_, 4)) > 0.95
    assert model.labels_[4] == -1
    assert_array_equal(model.predict(curves), model.labels_)
    assert (type(loaded), loaded.get_params(), loaded.notes_) == (
        type(model),
        model.get_params(),
        model.notes_,
    )
    assert loaded.assign(new).equals(model.assign(new))
    assert_allclose(loaded.cluster_centers_[..., 1], 7)
    assert model.explain(pd.DataFrame({"kind": LABELS})).balanced_accuracy > 0.9
    findings = Findings.gather(loaded, curves)
    findings.write_html(tmp_path / "report.html")
    assert findings.sentences()[0] == "89 runs in 3 clusters, as asked."


def test_elastic_centres_are_sharp_and_their_cost_is_dtw_in_the_units_of_l2():
    curves, grid, labels = warped_shapes(150, strength=0.15)
    model = fc.CurveClustering(3, compare="elastic", window=0.2, random_state=0).fit(curves, grid=10 * grid)

    distances = fc.distances.pairwise(curves, model.cluster_centers_, window=0.2) * np.sqrt(10 / 128)

    assert ari(labels, model.labels_) == 1 > 0.9 > ari(labels, fc.CurveClustering(3).fit_predict(curves))
    assert_allclose(model.transform(curves), distances, rtol=1e-4)
    assert model.inertia_ == pytest.approx(np.square(distances.min(axis=1)).sum(), rel=1e-4)
    assert model.cluster_centers_[model.labels_[0]].max() > 0.95
    with pytest.raises(ValueError, match="proved for L2"):
        model.distortion(curves)
    with pytest.raises(ValueError, match="list of blocks"):
        model.merge(model)
    assert not hasattr(model, "partial_fit")


@pytest.mark.parametrize("compare", ["shift", "elastic"])
def test_events_at_any_time_give_their_kinds_and_their_number_and_a_fault_is_flagged(compare):
    rng, t = np.random.default_rng(0), np.linspace(0, 1, 100)
    kinds, lag = np.arange(120) % 2, t - rng.uniform(0.3, 0.7, (120, 1))
    curves = np.exp(-np.square(lag / 0.05)) * (1 + kinds[:, None]) + rng.normal(0, 0.01, lag.shape)
    curves[0] *= 1e4

    model = fc.CurveClustering(compare=compare, random_state=0).fit(curves)

    assert (model.n_clusters_, model.compare_, ari(kinds[1:], model.labels_[1:])) == (2, compare, 1)
    assert np.flatnonzero(model.assign(curves)["outlier"] != "").tolist() == [0]


@pytest.mark.parametrize(
    "route", [np.asarray, lambda X: np.array_split(X, 3), lambda X: da.from_array(X, (200, 64))]
)
@pytest.mark.parametrize("name", ["elastic", "shapes"])
def test_more_curves_than_a_sample_are_all_placed(monkeypatch, name, route):
    for method in (Elastic, Shapes):
        monkeypatch.setattr(method, "sample_size", 100)
    curves, _, labels = warped_shapes(600, 64, strength=0.1)

    model = clone(MODELS[name]).set_params(random_state=0).fit(route(curves))

    assert ari(labels, np.asarray(model.labels_)) > 0.98
    assert any("triangle inequality" in note or "weighted sample" in note for note in model.notes_)


def test_curves_that_are_mostly_partial_are_refused_with_the_remedy():
    curves = np.where(np.arange(64) < np.linspace(30, 64, 90)[:, None], CURVES, np.nan)

    with pytest.raises(ValueError, match=r"complete curves.*stretch"):
        fc.ShapeClustering(3).fit(curves)


def test_a_mixture_finds_subspaces_their_number_and_their_dimension():
    curves, _, labels = subspace_clusters(450)

    model = fc.CurveMixture(random_state=0).fit(curves)

    assert ari(labels, model.labels_) > 0.95 > 0.2 > ari(labels, fc.CurveClustering(3).fit_predict(curves))
    assert (model.bic_.idxmin(), model.dimensions_.tolist()) == (3, [2, 2, 2])


@pytest.mark.parametrize("n_seen", [100, 40])
def test_the_probabilities_of_new_curves_are_calibrated_also_for_partial_ones(n_seen):
    curves, _, labels = subspace_clusters(4000, noise=1.2)
    model = fc.CurveMixture(3, random_state=0).fit(curves[:1500])
    names = np.array([np.bincount(labels[:1500][model.labels_ == j]).argmax() for j in range(3)])

    chances = model.predict_proba(np.where(np.arange(100) < n_seen, curves[1500:], np.nan))

    assert_allclose(chances.sum(axis=1), 1)
    right, stated = names[chances.argmax(axis=1)] == labels[1500:], chances.max(axis=1)
    for some in (stated < 0.8, stated >= 0.8):
        assert right[some].mean() == pytest.approx(stated[some].mean(), abs=3 * 0.5 / np.sqrt(some.sum()))


@pytest.mark.parametrize("linkage", ["ward", "average", "single"])
def test_a_hierarchy_is_scipys_on_the_l2_distance(linkage):
    model = fc.CurveHierarchy(4, linkage).fit(np.vstack([np.full(64, np.nan), CURVES]), grid=GRID)
    root = np.sqrt(np.r_[0.5, np.ones(62), 0.5] / 63)

    tree = hierarchy.linkage(CURVES * root, linkage)

    assert_allclose(model.linkage_, tree)
    assert_array_equal(model.cut(4), model.labels_)
    assert ari(model.cut(7)[1:], hierarchy.fcluster(tree, 7, "maxclust")) == 1
    assert len(fc.plot.dendrogram(model, n_leaves=12, ax=Figure().subplots()).get_xticklabels()) == 12


def test_a_hierarchy_too_large_for_memory_is_refused_at_once():
    with pytest.raises(ValueError, match=r"1,000,000 curves would take [\d,.]+ GiB"):
        fc.CurveHierarchy().fit(np.zeros((1_000_000, 3)))


@pytest.mark.parametrize(
    "options",
    [
        "--method shapes",
        "--method hierarchy --compare elastic --linkage average",
        "--method mixture --memory 0.01",
    ],
)
def test_the_command_takes_a_method_and_predicts_with_its_model(tmp_path, options):
    curves, _, labels = subspace_clusters(300) if "mixture" in options else (CURVES, GRID, LABELS)
    np.save(tmp_path / "a.npy", curves)
    source, out = str(tmp_path / "a.npy"), tmp_path / "out"

    app(["cluster", source, "-k", "3", "--out", str(out), *options.split()], result_action="return_value")
    app(["predict", str(out / "model.nc"), source, "--out", str(out / "new")], result_action="return_value")

    fitted, predicted = (pd.read_csv(folder / "labels.csv")["cluster"] for folder in (out, out / "new"))
    assert ari(labels, fitted) > 0.95
    assert_array_equal(fitted, predicted)


def test_an_option_that_a_method_lacks_is_refused(tmp_path):
    with pytest.raises(ValueError, match="mixture has no option --basis"):
        app(["cluster", "a.npy", "--out", str(tmp_path), "--method", "mixture", "--basis", "fourier"])


def test_shapes_beat_the_best_peer_on_some_public_sets(public_data):
    peers = pd.read_csv(public_data / "ucr" / "peers.csv", index_col="set")
    for name in ("Chinatown", "Plane", "SyntheticControl", "Trace"):
        with np.load(public_data / "ucr" / f"{name}.npz") as file:
            found = fc.ShapeClustering(len(set(file["labels"])), random_state=0).fit_predict(file["values"])
            assert ari(file["labels"], found) > peers.loc[name, ["DBA", "KASBA", "k-Shape"]].max()


SLIPPING = [
    fc.CurveClustering(3, compare="shift"),
    fc.CurveClustering(3, compare="elastic"),
    fc.ShapeClustering(3),
]


@pytest.mark.parametrize("model", SLIPPING)
def test_early_events_on_a_logarithmic_grid_are_not_lost(model):
    assert (
        ari(
            LABELS,
            clone(model).set_params(random_state=0).fit_predict(CURVES, grid=np.geomspace(1e-4, 1e3, 64)),
        )
        > 0.95
    )


@pytest.mark.parametrize("size", [1e37, 1e40, 1e200])
def test_a_diverged_run_changes_nothing_for_the_others(size):
    curves = np.vstack([CURVES, np.r_[CURVES[0, 1:], size]])
    model = fc.CurveClustering(3, compare="elastic", trim=True, random_state=0).fit(curves)

    assert ari(LABELS, model.labels_[:-1]) > 0.95
    assert_allclose(model.transform(curves)[:-1], model.transform(CURVES), rtol=1e-5)


@pytest.mark.parametrize("model", [fc.CurveMixture(2), fc.CurveClustering(compare="elastic")])
@pytest.mark.parametrize(("n_far", "noise"), [(200, 0), (6, 1)])
def test_many_equal_runs_or_a_rare_distant_regime_are_not_wild(model, n_far, noise):
    rng, far = np.random.default_rng(0), np.arange(400) < n_far
    curves = np.where(far[:, None], noise * rng.normal(size=(400, 20)), rng.normal(300, 1, (400, 20)))

    assert ari(far, clone(model).set_params(random_state=0).fit_predict(curves)) == 1


def test_a_hierarchy_keeps_its_labels_on_a_large_offset():
    assert_array_equal(*(fc.CurveHierarchy(3).fit_predict(CURVES + offset) for offset in (0, 1e8)))


@pytest.mark.parametrize("compare", ["shift", "elastic"])
@pytest.mark.parametrize("seed", range(3))
def test_a_rare_shape_that_the_sample_lacks_gets_its_cluster(compare, seed):
    curves, grid, _ = fc.datasets.warped_shapes(12_000, 32, strength=0.1, seed=seed)
    rare = np.random.default_rng(seed).choice(len(curves), 2, replace=False)
    curves[rare] = 20 * np.sin(25 * grid)
    labels = fc.CurveClustering(4, compare=compare, random_state=seed).fit(curves).labels_
    assert set(np.flatnonzero(labels == 3)) == set(rare)
