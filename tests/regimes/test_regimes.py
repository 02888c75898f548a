"""An automatic fit finds the regimes that the physics has, and invents none."""

import pickle

import dask.array as da
import numpy as np
import pytest
import xarray as xr
from helpers import groups
from sklearn.metrics import adjusted_rand_score as ari

import funcclust as fc
from benchmarks.campaigns import continua, reference
from benchmarks.regimes import fit, is_right, shifted_pulses
from funcclust.cli import app
from funcclust.fit.routes import choosing as routes
from funcclust.report import Findings

T = np.linspace(0, 1, 200)


def auto(X, weights=None, **params):
    return fc.CurveClustering(random_state=0, **params).fit(X, sample_weight=weights)


@pytest.fixture(scope="module")
def pulses():
    curves, _, high = shifted_pulses(600, 200, 0.3)
    return curves[:300], high[:300], curves[300:], high[300:]


@pytest.fixture(scope="module")
def model(pulses):
    return auto(pulses[0])


@pytest.mark.parametrize("make", reference.WITH_REGIMES + continua.CONTINUA, ids=lambda make: make.__name__)
def test_campaigns(make):
    campaign = make(200, 0)
    assert is_right(campaign, fit(campaign))


@pytest.mark.parametrize(("n_runs", "n_copies"), [(20, 2), (400, 3)])
def test_a_copy_is_no_new_evidence(n_runs, n_copies):
    curves, _ = groups([n_runs // 2] * 2)
    assert auto(np.tile(curves, (n_copies, 1))).n_clusters_ == 2
    assert auto(curves).merge(auto(curves)).n_clusters_ == 2


def test_runs_in_which_nothing_happens_are_a_regime(pulses):
    curves = np.vstack([pulses[0][~pulses[1]], np.zeros((30, 200))])
    assert np.bincount(auto(curves).labels_).tolist() == [len(curves) - 30, 30]


def test_long_noisy_curves_in_small_regimes():
    t, rng = np.linspace(0, 1, 20_000), np.random.default_rng(0)
    curves = np.repeat([t, t**2, np.sin(3 * t)], 10, axis=0) + rng.normal(0, 0.3, (30, len(t)))
    assert np.bincount(auto(curves).labels_).tolist() == [10, 10, 10]


def test_one_narrow_peak_or_two():
    rng = np.random.default_rng(0)
    first, two = rng.uniform(0.05, 0.6, (200, 1)), rng.random((200, 1)) < 0.5
    second = first + rng.uniform(0.1, 0.35, (200, 1))
    curves = np.exp(-np.square((T - first) / 0.015)) + two * np.exp(-np.square((T - second) / 0.015))
    assert ari(two[:, 0], auto(curves).labels_) == 1


def test_a_regime_of_five_beside_an_idle_sensor_and_a_wild_run(pulses):
    rows = np.append(np.flatnonzero(~pulses[1]), np.flatnonzero(pulses[1])[:5])
    curves = np.stack([pulses[0][rows], np.random.default_rng(0).normal(0, 50, (len(rows), 200))], axis=2)
    curves[0, :, 0] *= 1e4
    model = auto(curves)
    assert ari(pulses[1][rows][1:], model.labels_[1:]) == 1
    assert np.flatnonzero(model.assign(curves)["outlier"] != "").tolist() == [0]
    assert model.clustering_.trimmed.tolist() == [0]


def test_a_rare_regime_among_many_curves():
    curves, _, high = shifted_pulses(30_000, 128, 0.001)
    assert ari(high, auto(curves).labels_) == 1


def test_runs_without_weight_make_no_regime(pulses):
    assert auto(pulses[0], 1.0 * ~pulses[1]).n_clusters_ == 1


def test_the_result_is_in_the_chosen_view_and_its_centres_are_real_runs(model, pulses):
    curves, high, new, new_high = pulses
    assert (model.compare_, ari(high, model.labels_), ari(new_high, model.predict(new))) == ("peak", 1, 1)
    assert "the peak of" in model.notes_[0]
    assert np.array_equal(model.labels_, model.predict(curves))
    assert all((curves == center).all(axis=1).any() for center in model.cluster_centers_)
    peaks = curves.max(axis=1)
    scatter = sum(np.var(peaks[side]) * side.sum() for side in (high, ~high))
    assert pytest.approx(scatter / len(curves), rel=1e-3) == model.distortion(curves).W_N
    with pytest.raises(ValueError, match="was fitted on"):
        model.expected_distortion(curves)


def test_values_can_be_asked_for_and_a_given_k_compares_them(pulses):
    assert auto(pulses[0], compare="values").compare_ == auto(pulses[0], n_clusters=2).compare_ == "values"
    assert auto(pulses[0], basis="legendre").compare_ == "values"


def test_a_run_that_stops_before_its_pulse_is_undecided(model, pulses):
    new, times = pulses[2].copy(), pulses[2].argmax(axis=1)
    new[:, 100:] = np.nan
    table = model.assign(new)
    seen, unseen = times < 85, times > 115
    assert np.array_equal(table["cluster"][seen], pulses[3][seen])
    assert np.mean(table["candidates"][seen] != "") < 0.05
    assert (table["candidates"][unseen] == "0 1").all()


def test_the_model_survives_a_file_and_pickle(model, pulses, tmp_path):
    new = pulses[2].copy()
    new[::3, 120:] = np.nan
    model.save(tmp_path / "model.nc")
    for again in (fc.load(tmp_path / "model.nc"), pickle.loads(pickle.dumps(model))):
        xr.testing.assert_allclose(again.assign(new), model.assign(new))
        assert (again.compare_, again.notes_) == (model.compare_, model.notes_)


def test_every_route_finds_them(monkeypatch):
    curves, _, high = shifted_pulses(6000, 128, 0.05)
    monkeypatch.setattr(routes, "LARGEST_HELD_BYTES", 0)
    blocks = np.array_split(curves, 4)
    for X in (blocks, da.from_array(curves, (1500, -1))):
        assert ari(high, np.asarray(auto(X).labels_)) == 1
    merged = auto(curves[:3000]).merge(auto(curves[3000:]))
    assert ari(high, merged.predict(curves)) == ari(high, auto(iter(blocks)).predict(curves)) == 1
    assert any("read only once" in note for note in merged.notes_)


def test_the_findings_give_peaks_from_the_raw_rows():
    campaign = reference.runaway(80)
    curves = fc.from_runs(campaign.runs)
    findings = Findings.gather(auto(curves), curves, inputs=campaign.inputs | {"run": range(80)})
    hot = findings.clusters[findings.runs["cluster"][np.argmax(campaign.regime == "ignites")]]
    told = (campaign.regime == "ignites") & (findings.runs["outlier"] == "")
    peaks = np.array([values[:, 0].max() for _, values in campaign.runs])[told]
    assert next(iter(hot.ranges.values()))["peak"] == pytest.approx([peaks.min(), peaks.max()])
    assert hot.contrast.startswith("peak ")
    assert "the time of the peak varies" in hot.contrast
    assert findings.explanation.informative


def test_the_command_says_when_a_given_k_misses_the_regimes(pulses, tmp_path, capsys):
    np.savez(tmp_path / "runs.npz", values=pulses[0], grid=T)
    for options, told in ((["-k", "3"], True), (["-k", "2", "--compare", "peak"], False)):
        app(
            ["cluster", str(tmp_path / "runs.npz"), *options, "--out", str(tmp_path / "out")],
            result_action="return_value",
        )
        assert ("form 2 regimes" in capsys.readouterr().out) == told


def test_figures_draw_real_runs_where_timing_varies_and_logarithms_over_decades(model):
    from matplotlib.collections import LineCollection
    from matplotlib.figure import Figure

    ax = fc.plot.clusters(model, ax=Figure().subplots())
    assert {type(each) for each in ax.collections} == {LineCollection}
    assert ax.get_yscale() == "linear"
    assert fc.plot.clusters(fit(reference.point_kinetics()), ax=Figure().subplots()).get_yscale() == "log"
    assert fc.plot.clusters(fit(reference.robertson(40)), ax=Figure().subplots()).get_xscale() == "log"


@pytest.mark.parametrize("name", ["raven_bison", "eclipse_reek", "cmip6_seattle"])
def test_public_continua_stay_whole(public_data, name):
    assert auto(fc.read(public_data / "raw" / name)).n_clusters_ == 1


@pytest.mark.parametrize(("name", "least"), [("NPPAD", 0.28), ("NPPAD96", 0.5)])
def test_reactor_transients(public_data, name, least):
    data = np.load(public_data / "labelled" / f"{name}.npz")
    model = fc.CurveClustering(random_state=0).fit(data["values"], grid=data["grid"])
    assert ari(data["labels"], model.labels_) >= least


def spikes(n_cold, n_hot, seed=0):
    """Runs that warm a little, and some that also ignite at any time."""
    rng, hot = np.random.default_rng(seed), np.arange(n_cold + n_hot)[:, None] >= n_cold
    spike = rng.uniform(300, 500, hot.shape) * np.exp(
        -np.square((T - rng.uniform(0.1, 0.9, hot.shape)) / 0.02)
    )
    return 300 + rng.uniform(20, 40, hot.shape) * T + hot * spike, hot[:, 0]


@pytest.mark.parametrize("n_hot", [5, 12, 20])
@pytest.mark.parametrize("n_copies", [1, 4])
def test_a_few_runs_that_ignite_are_a_regime_and_not_wild(n_hot, n_copies):
    curves, hot = (np.repeat(each, n_copies, axis=0) for each in spikes(120, n_hot))
    assert ari(hot, auto(curves).labels_) == 1


def test_early_stops_neither_split_a_regime_nor_make_outliers():
    curves, hot = spikes(100, 100)
    stops = np.where(np.arange(200) % 5, 200, np.random.default_rng(0).integers(20, 200, 200))
    curves[np.arange(200) >= stops[:, None]] = np.nan
    model = auto(curves)
    assert (model.n_clusters_, ari(hot[stops == 200], model.labels_[stops == 200])) == (2, 1)
    assert np.mean(model.assign(curves)["outlier"] != "") <= 0.01


def test_a_cheaper_partition_does_not_replace_the_regimes():
    rng, t = np.random.default_rng(0), np.linspace(0, 1, 40)
    high = rng.random((20_000, 1)) < 0.5
    curves = (2 + 4 * high) * np.exp(-np.square((t - rng.uniform(0.2, 0.8, high.shape)) / 0.2))
    assert ari(high[:, 0], auto(curves + rng.normal(0, 0.05, curves.shape)).labels_) == 1


def test_each_window_has_its_own_regimes(pulses):
    curves = np.full((600, 400), np.nan)
    curves[:300, :200], curves[300:, 200:] = pulses[0], pulses[2]
    with pytest.warns(fc.Caution, match="2 windows"):
        assert ari(np.append(pulses[1], pulses[3] + 2), auto(curves).labels_) == 1


def test_one_negative_run_does_not_rule_out_logarithms():
    rng = np.random.default_rng(0)
    kinds = rng.integers(3, size=150)
    curves = 10 ** ((np.array([-2, 2, 6])[kinds] + rng.uniform(-0.4, 0.4, 150))[:, None] * T)
    curves[0] *= -300
    assert ari(kinds[1:], auto(curves).labels_[1:]) == 1


def test_shares_that_learnt_different_views_merge():
    low, high = (np.outer(np.linspace(1, 2, 20), 1 + T) * size for size in (1e-3, 1e3))
    model = auto(low, n_clusters=2, compare="log").merge(auto(high, n_clusters=2, compare="log"))
    assert ari(np.arange(40) < 20, model.predict(np.vstack([low, high]))) == 1


def test_a_heavy_tail_has_no_clusters():
    assert fit(continua.student(20_000, 1), 1).n_clusters_ == 1


def test_nothing_usable_is_said_to_be_so():
    with pytest.raises(ValueError, match="None of the 9 curves can be used"):
        auto(np.full((9, 5), np.nan))
