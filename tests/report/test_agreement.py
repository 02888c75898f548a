"""Two figures for one quantity never disagree: each is recounted from the table of runs."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from helpers import constants
from matplotlib.figure import Figure
from pages import table_of, text_of
from scipy.stats import binomtest

import funcclust as fc
from funcclust.cli import app
from funcclust.report import Findings
from funcclust.words import percent

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class Result:
    def __init__(self, folder, *command):
        app([*map(str, command), "--out", str(folder)], result_action="return_value", exit_on_error=False)
        self.folder, self.page = folder, (folder / "report.html").read_text("utf-8")
        self.summary = json.loads((folder / "summary.json").read_text("utf-8"))
        self.labels = pd.read_csv(folder / "labels.csv", dtype={"curve": str, "candidates": str})
        self.told = "\n".join(self.summary["findings"])


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return Result(tmp_path_factory.mktemp("demo"), "demo")


@pytest.fixture(scope="module")
def in_blocks(demo, tmp_path_factory):
    return Result(tmp_path_factory.mktemp("blocks"), "cluster", demo.folder / "runs", "--memory", 0.1)


@pytest.fixture(scope="module")
def nppad(public_data, tmp_path_factory):
    return Result(tmp_path_factory.mktemp("nppad"), "cluster", public_data / "labelled" / "NPPAD.npz")


@pytest.fixture(params=["demo", "in_blocks", "nppad"])
def result(request):
    return request.getfixturevalue(request.param)


def test_the_page_lists_the_runs_of_the_labels_file_and_counts_them(result):
    runs = pd.DataFrame(json.loads(re.search(r'id="data">(.*?)</script>', result.page)[1])["runs"])
    labels = result.labels.set_index("curve")
    runs = runs.set_index("name").loc[labels.index].rename(columns=str.capitalize)
    runs["Status"] = runs["Kind"].str.split().str[0]
    assert runs["Cluster"].astype(int).tolist() == labels["cluster"].tolist()
    assert runs["Status"].tolist() == labels["status"].tolist()
    assert runs["Remark"].str.contains("could be cluster").tolist() == labels["candidates"].notna().tolist()

    counts = {f"n_{kind}": (runs["Status"] == kind).sum() for kind in ("complete", "partial", "skipped")}
    counts |= {"n_outliers": labels["outlier"].count(), "n_undecided": labels["candidates"].count()}
    assert {name: result.summary[name] for name in counts} == counts
    assert result.told.startswith(f"{len(runs)} runs fall into {runs['Cluster'].nunique()} clusters")
    assert f"\n{counts['n_partial']} runs are partial" in result.told
    assert f"Of these, {counts['n_undecided']} could be" in result.told
    assert f"{counts['n_complete']} complete, {counts['n_partial']} partial" in result.page
    assert len(result.summary["outliers"]) == counts["n_outliers"]
    listed = text_of(re.search(r'<ul id="findings">.*?</ul>', result.page, re.S)[0])
    assert all(line in listed for line in result.summary["findings"])


def test_each_cluster_has_one_size_and_one_share(result):
    table, labels, n_runs = table_of(result.page, "cluster-table"), result.labels, len(result.labels)
    for number, members in labels.groupby("cluster"):
        facts, shown, size = result.summary["clusters"][number], table.loc[number], len(members)
        counts = [size, (members["status"] == "partial").sum(), members["candidates"].count()]
        assert [facts[name] for name in ("size", "n_partial", "n_undecided")] == counts
        assert shown[["Runs", "Partial", "Ambiguous"]].astype(int).tolist() == counts
        assert (facts["share"], shown["Share"]) == (size / n_runs, percent(size / n_runs))
        undecided = f", {counts[2]} of them ambiguous" if counts[2] else ""
        assert f"Cluster {number} holds {size} runs ({shown['Share']}){undecided}, such" in result.told

        most = labels["candidates"].fillna(labels["cluster"].astype(str)).str.contains(rf"\b{number}\b").sum()
        low = binomtest(size - counts[2], n_runs).proportion_ci().low
        high = binomtest(most, n_runs).proportion_ci().high
        assert (facts["share_low"], facts["share_high"]) == pytest.approx((low, high))
        assert shown["95% interval"] == f"{percent(low)} to {percent(high)}"
        assert {facts["representative"], facts["extreme"]} <= set(members["curve"])


def test_the_tree_has_the_shares_of_the_clusters_and_the_evidence_that_decided(result):
    outline = text_of(re.search(r'<ul id="outline".*?<p data-evidence', result.page, re.S)[0])
    choice, k = result.summary["choice"], result.summary["n_clusters"]
    evidence = list(map(text_of, re.findall(r"<p data-evidence.*?</p>", result.page, re.S)))

    assert all(
        f": {percent(share)} " in outline for share in result.labels["cluster"].value_counts(normalize=True)
    )
    for told, stability in zip(evidence[: k - 1], choice["stability"][1:], strict=False):
        assert f"recurs in {percent(stability)} of resamples" in told
    assert ("clearly apart" in choice["verdict"]) == all("is clear" in told for told in evidence[: k - 1])
    assert all("did not count it" in told for told in evidence[k - 1 :])


def test_undecided_is_only_said_of_a_limit(demo):
    told = text_of(demo.page[demo.page.index("<body>") : demo.page.index("<script")])
    assert "ambiguous" in told
    assert "undecided" not in told.lower()


def test_every_range_of_the_distortion_is_about_the_same_runs(result):
    found, complete = result.summary["distortion"], result.labels.query("status == 'complete'")
    assert found["W_N"] == pytest.approx(np.mean(complete["distance"] ** 2))
    assert f"measured on {len(complete)} complete runs" in result.page
    shown = table_of(result.page, "errors").set_index("Source of error")["Range"]
    for row in found["errors"]:
        assert row["source"] == "sampling" or row["low"] <= found["W_N"] <= row["high"]
        limits = [float(limit) for limit in shown[row["source"]].split(" to ")]
        assert limits == pytest.approx([row["low"], row["high"]], rel=1e-3)
    assert f"interval {shown['sampling']}," in result.page


def test_a_contrast_is_a_difference_that_matters_and_holds_for_both_clusters(public_data):
    curves = fc.read(public_data / "labelled" / "NPPAD.npz")
    findings = Findings.gather(fc.CurveClustering(7, random_state=0).fit(curves), curves)
    told = [
        re.search(r" of (\w+) is (.*), against (.*) in cluster", each.contrast) for each in findings.clusters
    ]

    assert sum(map(bool, told)) >= 4
    for name, *spans in (each.groups() for each in told if each):
        own, other = (np.mean([float(end.replace(",", "")) for end in span.split(" to ")]) for span in spans)
        assert abs(own - other) > 0.01 * float(curves[name].max() - curves[name].min())


@pytest.mark.parametrize("n_runs", [60, 12_000])
def test_a_contrast_does_not_rest_on_the_few_runs_that_go_on(n_runs):
    numbers, time = np.arange(n_runs), np.arange(20.0)
    curves = np.outer(numbers % 2, 10 + time) + np.random.default_rng(0).normal(0, 0.1, (n_runs, 20))
    curves[(numbers % 2 == 1) & (numbers % 10 != 1), 12:] = np.nan
    model = fc.CurveClustering(2, random_state=0).fit(curves, grid=time)
    facts = Findings.gather(model, curves).clusters[model.labels_[1]]

    low, high = map(float, re.match(r"peak of \w+ is ([\d.]+) to ([\d.]+)", facts.contrast).groups())
    assert low <= np.nanmax(curves[1::2], axis=1).min() < np.nanmax(curves) <= high


def test_shares_allow_for_undecided_runs_of_which_only_the_total_is_known(demo):
    curves, model = fc.read(demo.folder / "runs"), fc.load(demo.folder / "model.nc")
    whole = Findings.gather(model, curves)
    sampled = Findings.gather(model, curves, runs=whole.table[::3], totals=whole.totals)

    assert sampled.to_dict()["n_undecided"] == demo.labels["candidates"].count()
    for rough, exact in zip(sampled.clusters, whole.clusters, strict=True):
        assert rough.n_undecided in (None, exact.n_undecided)
        assert rough.share_low <= exact.share_low < exact.share_high <= rough.share_high


def test_the_key_says_that_the_bands_hold_at_each_time(monkeypatch):
    keys, curves = [], constants(np.arange(30))
    monkeypatch.setattr(Figure, "text", lambda _, x, y, text, **style: keys.append(text))
    assert Findings.gather(fc.CurveClustering(2, random_state=0).fit(curves), curves).picture
    assert keys == ["Line: a typical run. Bands: 50% and 90% of the runs at each time."]


@pytest.mark.parametrize(
    ("grid", "unit", "span"),
    [
        (pd.date_range("2020", periods=11, freq="12h"), "time in days", 5),
        (pd.to_timedelta(np.arange(11), "min"), "time in seconds", 600),
        (None, "from 0 to 1", 1),
    ],
)
def test_the_distortion_has_its_unit(grid, unit, span):
    curves = constants([-1, 1] * 5)
    model = fc.CurveClustering(1).fit(curves, grid=grid)
    found = Findings.gather(model, curves, grid=grid).to_dict()["distortion"]

    assert found["W_N"] == pytest.approx(span)
    assert unit in " ".join(found["notes"])


def test_the_headline_does_not_pass_off_another_k_as_the_one_asked_for():
    curves = constants([0, 1] * 5)
    told = [Findings.gather(fc.CurveClustering(k).fit(curves), curves).sentences()[0] for k in (2, 3)]
    assert told == ["10 runs in 2 clusters, as asked.", "10 runs in 2 clusters, though k = 3 was asked for."]
