"""Findings that must not be false or overstated."""

import numpy as np
import pytest
from helpers import constants, groups
from sklearn.metrics import adjusted_rand_score

import funcclust as fc
from benchmarks.calibration.laws import clean
from benchmarks.calibration.outliers import batch_trial, flag_trial


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("law", ["clean", "early_stops", "heavy_tails", "wild_runs", "replicates"])
def test_clean_runs_are_not_outliers_and_wild_ones_are(law, seed):
    flagged, n_missed, _ = flag_trial(law, 20_000, seed)
    assert flagged < 0.005
    assert n_missed == 0


@pytest.mark.parametrize(
    ("law", "n_runs"), [("usually_zero", 5000), ("counts", 5000), ("graded_spikes", 20_000)]
)
def test_ties_make_no_outliers_and_graded_faults_hide_none(law, n_runs):
    for seed in range(2):
        # With an automatic k, spikes that fall at one time can become a cluster of their own.
        flagged, n_missed, _ = flag_trial(law, n_runs, seed, k=2)
        assert flagged < 0.005
        assert n_missed == 0


def test_fences_allow_for_the_number_of_variables():
    assert np.mean([flag_trial("many_variables", 50, seed)[0] for seed in range(10)]) < 0.005


@pytest.mark.parametrize("law", ["clean", "early_stops", "heavy_tails", "wild_runs", "replicates"])
def test_a_batch_is_unlike_the_fitted_runs_only_if_its_law_is(law):
    assert sum(batch_trial(law, 200, seed) for seed in range(20)) <= 1
    assert all(batch_trial(law, 200, seed, factor=1.15) for seed in range(3))


def test_drift_names_the_variable_and_tells_other_shares_apart():
    curves, labels = groups([400, 300], gap=20)
    both = np.stack([curves, np.random.default_rng(0).normal(size=curves.shape)], axis=2)
    model = fc.CurveClustering(2, random_state=0).fit(both[:400])
    one_regime = model.drift(both[400:][labels[400:] == 1])
    assert (one_regime.found, one_regime.difference) == (True, "")
    assert "of the runs, against" in one_regime.shares
    assert model.drift(both[400:] * [1, 1.2]).shares == ""
    assert not model.drift(both[:400]).found
    assert "y1 is" in (said := str(model.drift(both[400:] + np.array([0, 0.3]))))
    assert "higher" in said
    assert "y1 lies farther" in str(model.drift(both[400:] * [1, 1.2]))
    assert "too few" in str(model.drift(both[400:403]))


def test_drift_reports_the_shift_and_not_the_jitter_of_a_steep_edge():
    rng, t = np.random.default_rng(0), np.linspace(0, 1, 64)

    def runs(n_runs):
        edges = (
            100.0 * (t > rng.normal(0.5, 0.05, (n_runs, 1))) + 500 * (np.arange(n_runs) % 12 == 0)[:, None]
        )
        return edges + rng.normal(0, 0.1, edges.shape)

    said = fc.CurveClustering(2, random_state=0).fit(runs(120)).drift(runs(60) + 15).difference
    assert float(said.split()[2]) == pytest.approx(15, abs=0.3)


def test_noise_does_not_overstate_a_small_shift_of_every_run():
    rng, t = np.random.default_rng(0), np.linspace(0, 10, 80)
    curves = np.array([np.sin(t), np.cos(t)])[np.arange(2000) % 2] + rng.normal(0, 0.5, (2000, 80))
    said = fc.CurveClustering(2, random_state=0).fit(curves[:1000]).drift(curves[1000:] + 0.06).difference
    assert said.endswith("higher on average")
    assert float(said.split()[2]) == pytest.approx(0.06, abs=0.015)


def test_a_large_shift_is_named_with_its_size_and_span():
    rng, t = np.random.default_rng(0), np.arange(64.0)
    curves = np.sin(t / 9) + rng.normal(0, 0.3, (300, 64))
    model = fc.CurveClustering(1, random_state=0).fit(curves[:200], grid=t)
    said = model.drift(curves[200:] - ((t >= 16) & (t < 32)), grid=t).difference
    assert said.endswith("lower from time = 16 to time = 31")
    assert float(said.split()[2]) == pytest.approx(1, abs=0.05)


def test_a_skipped_curve_has_no_distance_to_any_centre():
    curves = groups([20, 20])[0]
    model = fc.CurveClustering(2, random_state=0).fit(curves)
    curves[0], curves[1, 1:], curves[2, 3] = np.nan, np.nan, np.inf
    assert np.array_equal(np.isinf(model.transform(curves)).all(axis=1), np.arange(40) < 3)


@pytest.mark.parametrize("n_seen", [2, 30, 59])
def test_partial_runs_are_tested_for_drift_where_they_were_observed(n_seen):
    rng = np.random.default_rng(0)
    model = fc.CurveClustering(2, random_state=0).fit(clean(300, rng).curves)
    new = np.where(np.arange(60) < n_seen, clean(200, rng).curves, np.nan)
    assert model.drift(new).p_value > 0.01
    assert model.drift(new + 0.2).difference


def test_two_distinct_fitted_runs_do_not_vouch_for_a_batch():
    curves = clean(100, np.random.default_rng(0))
    two = curves.curves[[curves.regimes.argmin(), curves.regimes.argmax()]]
    model = fc.CurveClustering(2, random_state=0).fit(two.repeat([60, 40], axis=0))
    assert "too few" in str(model.drift(curves.curves + 0.5))


@pytest.mark.parametrize("is_state", [False, True])
def test_a_last_digit_that_creeps_is_no_state_but_two_pulses_are(is_state):
    rng, t, labels = np.random.default_rng(0), np.linspace(0, 1, 101), np.arange(200) % 2
    creep = np.round(1000 + rng.uniform(0, 0.014, (200, 1)) * t, 2)
    pulses = 1000 + labels[:, None] * (t // 0.2 % 2)
    data = np.stack([rng.normal(size=creep.shape), pulses if is_state else creep], axis=2)
    model = fc.CurveClustering(random_state=0).fit(data)
    assert (model.scales_["y1"] > 0) == is_state
    assert adjusted_rand_score(labels * is_state, model.labels_) == 1


@pytest.mark.parametrize("through", ["array", "reader", "stream"])
@pytest.mark.parametrize(("low", "high"), [(1000, 1001), (250_000, 250_001), (2.345, 2.346)])
def test_a_state_that_moves_by_one_digit_makes_regimes(low, high, through):
    rng, t, labels = np.random.default_rng(0), np.linspace(0, 100, 101), np.arange(100) % 2
    state = np.where((t > 40) & (labels[:, None] == 1), high, low)
    flicker = rng.choice([low, high], state.shape)
    data = np.stack([300 + rng.normal(size=state.shape), state, flicker], axis=2)
    if through == "reader":
        data = fc.from_runs([(t + rng.uniform(-0.3, 0.3, 101) * (t % 100 > 0), y) for y in data])
    model = fc.CurveClustering(random_state=0).fit(iter([data]) if through == "stream" else data)
    assert [scale > 0 for scale in model.scales_.values()] == [True, True, False]
    assert adjusted_rand_score(labels, model.predict(data)) == 1


def test_a_whole_number_that_differs_between_runs_is_a_state():
    data = np.stack([np.random.default_rng(0).normal(size=(60, 11)), constants([1000, 1001] * 30)], axis=2)
    assert fc.CurveClustering(2, random_state=0).fit_predict(data).tolist() == [0, 1] * 30


def shapes_that_stop_early(n_curves, normalize, always_short=False):
    rng, t = np.random.default_rng(0), np.linspace(0, 1, 80)
    labels = rng.integers(2, size=n_curves)
    curves = np.array([10 * t**2, 10 * t**2 + 3 * np.sin(14 * t)])[labels] + rng.normal(
        0, 0.1, (n_curves, 80)
    )
    curves = curves * (rng.uniform(1, 30, (n_curves, 1)) if normalize == "zscore" else 1)
    short = labels == 1 if always_short else rng.random(n_curves) < 0.4
    curves[np.arange(80) >= np.where(short, rng.integers(25, 60, n_curves), 80)[:, None]] = np.nan
    return curves + rng.uniform(0, 500, (n_curves, 1)), labels


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("normalize", ["center", "zscore"])
@pytest.mark.parametrize(
    ("n_curves", "route", "always_short"),
    [(200, "array", False), (200, "array", True), (6000, "array", False), (600, "stream", False)],
)
def test_normalised_partial_runs_stay_with_their_regime(normalize, n_curves, route, always_short, tmp_path):
    curves, labels = shapes_that_stop_early(n_curves, normalize, always_short)
    given = iter(np.array_split(curves[np.argsort(-np.isnan(curves).sum(axis=1))], 6))
    model = fc.CurveClustering(normalize=normalize, random_state=0).fit(
        given if route == "stream" else curves
    )
    model.save(tmp_path / "model.nc")
    assert adjusted_rand_score(labels, fc.load(tmp_path / "model.nc").predict(curves)) == 1
    assert route == "stream" or np.array_equal(model.labels_, model.predict(curves))


def test_a_normalised_run_that_stops_before_the_shapes_part_is_undecided():
    t = np.linspace(0, 1, 80)
    curves = np.array([np.sin(9 * t), np.sin(9 * t) + 20 * np.maximum(t - 0.5, 0)]).repeat(40, axis=0)
    curves += np.random.default_rng(0).normal(0, 0.05, curves.shape)
    curves[0, 35:] = curves[1, 70:] = np.nan
    table = fc.CurveClustering(2, normalize="center", random_state=0).fit(curves).assign(curves)
    assert table["candidates"].values[:2].tolist() == ["0 1", ""]


def test_masks_hold_in_a_list_of_rows():
    curves = np.ma.masked_equal(constants([0, 0, 5, 5]) + 999 * np.eye(4, 11) * [[1], [0], [0], [0]], 999)
    assert fc.CurveClustering(2).fit(list(curves)).cluster_centers_[:, 0].tolist() == [0, 5]


@pytest.mark.parametrize("method", ["fit", "partial_fit", "fit_predict", "fit_transform", "score"])
def test_a_grid_in_the_place_of_y_is_refused(method):
    model = fc.CurveClustering(2).fit(constants([0, 0, 5, 5]), [1, 2, 3, 4])
    with pytest.raises(ValueError, match="grid="):
        getattr(model, method)(constants([0, 0, 5, 5]), np.arange(11) ** 2)


@pytest.mark.parametrize("k", [2, "auto"])
@pytest.mark.parametrize("factors", [1e-170, 1e-300, [1e-200, 1e-170]])
def test_values_too_small_to_square_are_refused(k, factors):
    with pytest.raises(ValueError, match="too little to square"):
        fc.CurveClustering(k).fit(groups([20, 10])[0][..., None] * factors)


def test_a_vanishing_variable_beside_another_gets_no_weight():
    curves, labels = groups([20, 10])
    model = fc.CurveClustering(2).fit(curves[..., None] * [1, 1e-200])
    assert np.array_equal(model.labels_, labels)
    assert "no weight to y1" in model.notes_[0]


def test_a_grid_in_the_place_of_y_is_refused_for_as_many_curves_as_points():
    with pytest.raises(ValueError, match="grid="):
        fc.CurveClustering(2).fit(constants(np.arange(11)), np.linspace(0, 5, 11))
