"""A clusterer that does not go by the nearest mean gets everything else from the base."""

import numpy as np
import pytest

import funcclust as fc
from funcclust.estimators import Clusterer
from funcclust.fit.methods.learning import Learnt, SampleMethod
from funcclust.model.assigners import Assigner


class NearestPeak(Assigner):
    def __init__(self, heights):
        self.heights = heights

    def unlikeness(self, curves):
        return np.square(np.fmax.reduce(curves.raw, axis=1)[:, None] - self.heights)


class ByPeak(SampleMethod):
    def learn(self, training):
        return Learnt(NearestPeak(np.quantile(np.fmax.reduce(training.curves.raw, axis=1), [0.1, 0.9])))


class PeakClustering(Clusterer):
    def method(self):
        return ByPeak()


def test_it_gets_assign_outliers_explain_and_the_report(tmp_path):
    rng, t = np.random.default_rng(0), np.linspace(0, 100, 300)
    high = rng.random(200) < 0.7
    curves = np.where(high, 3, 2)[:, None] * np.exp(-np.square(t - rng.uniform(5, 80, (200, 1))))
    curves += rng.normal(0, 0.01, curves.shape)
    curves[3, 280:] -= 40
    curves[4, 270:] = curves[5] = np.nan
    with pytest.warns(fc.Caution, match="Set aside 1"):
        model = PeakClustering().fit(curves, grid=t)
    table, expected = model.assign(curves), np.where(np.arange(200) == 5, -1, ~high)
    assert np.array_equal(model.labels_, expected)
    assert np.array_equal(table["cluster"], expected)
    assert (model.transform(curves).argmin(axis=1) != expected).mean() > 0.1, "the nearest mean would do"
    assert np.flatnonzero(table["outlier"] != "").tolist() == [3]
    assert model.cluster_centers_[1] == pytest.approx(np.nanmean(curves[expected == 1], axis=0))
    inputs = {"power": high + rng.random(200), "idle": rng.random(200)}
    assert {rule.conditions[0].input for rule in model.explain(inputs).rules} == {"power"}
    findings = fc.report.write(
        model, curves, tmp_path / "report.html", inputs=inputs, accuracy=model.measure_accuracy(curves)
    )
    assert [facts.size for facts in findings.clusters] == np.bincount(expected[expected >= 0]).tolist()
    assert findings.to_dict()["distortion"]["W_inf"] is not None
    assert "power" in (tmp_path / "report.html").read_text("utf-8")


def test_it_skips_unusable_curves_and_learns_nothing_from_those_without_weight():
    curves = np.repeat([1.0, 2.0, 50.0], 20)[:, None] * np.hanning(30)
    model = PeakClustering().fit(curves, sample_weight=np.arange(60) < 40)
    assert model.labels_[0] != model.labels_[20]
    curves[0, 3] = -np.inf
    assert model.predict(curves)[0] == model.assign(curves)["cluster"][0] == -1
