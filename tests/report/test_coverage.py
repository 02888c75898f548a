"""Small versions of the calibration study of the intervals, and what they say that they assume."""

import numpy as np
import pytest

from benchmarks.calibration.intervals import interval_trial, losses, new_model, plan_trial, repeat
from benchmarks.calibration.laws import clean, early_stops, replicates, wild_runs
from funcclust import report
from funcclust.report import Findings


@pytest.mark.parametrize("law", ["clean", "early_stops", "heavy_tails", "wild_runs"])
def test_intervals_cover_what_their_labels_say(law):
    found = repeat(interval_trial, law, 300, 15)
    for name in ("report", "expected", "share"):
        assert sum(found[name]) >= 14, name
    assert all(found["coreset"] + found["coreset row"])
    assert len(found["coreset row"]) == (0 if law == "early_stops" else 15)


def test_the_interval_for_new_runs_allows_for_the_wild_ones_that_were_seen():
    curves = wild_runs(50_000, np.random.default_rng(1)).curves
    for seed in range(4):
        some = wild_runs(600, np.random.default_rng([2, seed])).curves
        model = new_model(seed).fit(some)
        truth, found = (
            losses(curves, model.cluster_centers_).mean(),
            Findings.gather(model, some, accuracy=model.measure_accuracy(some)).to_dict(),
        )
        interval, coreset = found["distortion"]["W_inf"], found["distortion"]["errors"][1]
        assert interval["low"] < truth < interval["high"]
        assert coreset["low"] <= found["distortion"]["W_N"] <= coreset["high"]


def test_fresh_runs_without_a_wild_one_do_not_hide_those_of_the_fit():
    rng = np.random.default_rng(0)
    curves = wild_runs(600, rng).curves
    model = new_model(0).fit(curves)
    found = model.expected_distortion(clean(100, rng).curves).W_inf
    assert found.high > losses(curves, model.cluster_centers_).mean() > 10 * found.value


def test_the_coreset_has_no_row_beside_other_runs_than_its_own():
    rng = np.random.default_rng(0)
    curves, stopped = clean(200, rng).curves, early_stops(200, rng).curves
    model = new_model(0).fit(curves)
    assert "coreset" in model.error_table(curves).index
    for other in (curves[:100], clean(200, rng).curves):
        assert "coreset" not in model.error_table(other).index
    assert "coreset" not in new_model(0).fit(stopped).error_table(stopped).index


def test_the_intervals_say_that_they_assume_independent_runs(tmp_path):
    curves = replicates(100, np.random.default_rng(0)).curves
    model = new_model(0).fit(curves)
    summary = report.write(
        model, curves, tmp_path / "report.html", accuracy=model.measure_accuracy(curves)
    ).to_dict()
    for said in (summary["shares_note"], summary["distortion"]["notes"][-1]):
        assert "independent runs, which replicates and sweeps are not" in said
        assert said in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(("law", "n_runs"), [("clean", 30), ("heavy_tails", 300)])
def test_following_a_plan_reaches_the_tolerance(law, n_runs):
    found = repeat(plan_trial, law, n_runs, 20)
    assert len(found["limits within"]) >= 5
    assert found["limits within"].count(False) <= 1
    assert all(found["estimate within"])
