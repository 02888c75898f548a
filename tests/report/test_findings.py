import json
import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pages import campaign, table_of
from scipy.stats import binomtest

import funcclust as fc
from funcclust import report
from funcclust.cli import app
from funcclust.io.notes import Notes
from funcclust.report import Findings
from funcclust.report.evidence import histogram


def summary_of(findings):
    return json.loads(json.dumps(findings.to_dict(), allow_nan=False))


def page_of(findings, folder):
    findings.write_html(folder / "report.html")
    return (folder / "report.html").read_text(encoding="utf-8")


def test_the_summary_holds_what_was_planted(findings):
    summary = summary_of(findings)

    counts = ["n_clusters", "n_curves", "n_complete", "n_partial", "n_skipped", "n_outliers", "seed"]
    assert [summary[name] for name in counts] == [3, 160, 155, 4, 1, 1, 0]
    assert [(each["size"], each["n_partial"]) for each in summary["clusters"]] == [(89, 0), (50, 4), (20, 0)]
    assert [each["curve"] for each in summary["outliers"]] == ["run_5"]
    assert summary["skipped"] == [{"curve": "run_6", "reason": "holds no values"}]
    assert summary["labels"] == {"</td><i>kind": {"a": [89, 0, 0], "b": [0, 50, 0], "<u>c": [0, 0, 20]}}
    assert summary["inputs"]["matched"] == 160
    assert next(iter(summary["inputs"]["importance"])) == "<i>power"
    assert summary["reading"] == ["Read <b>so"]


def test_the_sentences_give_the_answer_first(findings):
    told = findings.sentences()

    assert told[0] == "159 runs fall into 3 clusters."
    assert "Cluster 2 holds 20 runs (13%)" in told[4]
    assert "It is likeliest when <i>power > 2" in told[4]
    assert "1 run is an outlier: run_5." in told
    assert "1 run could not be used (holds no values): run_6." in told


def test_the_terminal_gets_a_table_and_then_only_what_needs_attention(findings):
    answer, table, attention = str(findings).split("\n\n")

    assert answer.startswith("159 runs fall into 3 clusters.\nThe clusters are clearly apart")
    assert [row.split()[:3] for row in table.splitlines()] == [
        ["Cluster", "Runs", "Share"],
        ["0", "89", "56%"],
        ["1", "50", "31%"],
        ["2", "20", "13%"],
    ]
    assert "<i>power > 2" in table.splitlines()[3]
    assert attention.splitlines()[0] == "1 run is an outlier: run_5."
    assert "idle" not in attention


def test_the_report_fits_nothing(findings, study, monkeypatch):
    monkeypatch.setattr("funcclust.estimators.base.refit", lambda *_: pytest.fail("It was refitted."))
    distortion = Findings.gather(findings.model, study[0]).to_dict()["distortion"]

    assert (distortion["W_N"], distortion["W_inf"]) == (findings.accuracy.distortion.W_N, None)
    assert "accuracy=model.measure_accuracy(curves)" in distortion["notes"][-1]


def test_a_typical_run_is_typical_in_its_values_too():
    rng, time = np.random.default_rng(0), np.linspace(0, 1, 60)
    swings, levels = rng.normal(1, 0.1, 101), rng.normal(0, 5, 101)
    swings[0], levels[0] = swings[1:].mean(), 12  # This run is the very centre of what is compared.
    curves = levels[:, None] + np.outer(swings, np.sin(40 * time))
    model = fc.CurveClustering(1, compare="swing").fit(curves, grid=time)
    typical = int(Findings.gather(model, curves).clusters[0].representative)

    assert 0.4 < np.mean(levels < levels[typical]) < 0.6
    assert 0.2 < np.mean(swings < swings[typical]) < 0.8


def test_a_histogram_shows_the_gap_and_no_values_that_are_not_there():
    values = np.r_[np.zeros(40), np.linspace(0.7, 42, 80)]
    bars = histogram(values, 0.17)["bars"]

    assert (bars["left"][0], bars["right"][0], bars["left"][1], bars["right"][-1]) == (0, 0, 0.7, 42)
    assert (bars["top"][0], bars["top"].sum()) == (40, 120)


def test_runs_that_tie_are_not_passed_off_as_one_worst_run(tmp_path):
    curves = np.linspace(-1, 3, 21).clip(0)[:, None] * np.ones(5)
    limits = fc.exceedance(curves, below=0.5)
    findings = Findings.gather(fc.CurveClustering(1).fit(curves), curves, limits=limits)

    assert "The 6 worst runs all reach 0:" in page_of(findings, tmp_path)


def real_findings(public_data, name, folder):
    curves, inputs = campaign(public_data / "codes" / f"{name}.npz")
    curves.rename({name: name.split(" [")[0] for name in curves}).to_netcdf(folder / "runs.nc")
    curves = fc.read(folder / "runs.nc")  # Reading finds out how the runs end.
    model = fc.CurveClustering(random_state=0).fit(curves)
    return Findings.gather(model, curves, inputs=inputs, accuracy=model.measure_accuracy(curves))


def test_few_runs_are_named_as_the_doubt_and_an_unmeasured_error_is_not_given(public_data, tmp_path):
    summary = real_findings(public_data, "rocketpy_recovery", tmp_path).to_dict()
    notes, told = " ".join(summary["distortion"]["notes"]), " ".join(summary["findings"])

    assert summary["clusters"][3]["gap"].startswith("wide, but one side has only 6 runs")
    assert "plausible" not in told
    assert "since the others end at an earlier time" in notes
    assert "The sampling error is not given" in notes
    assert not any("spread" in each["question"] for each in summary["enough"])


def test_runs_that_stop_early_get_one_cause_and_no_final_value(public_data, tmp_path):
    findings = real_findings(public_data, "opensees_collapse", tmp_path)

    assert str(findings).count("> 0.451") == 1
    assert np.isnan(findings.clusters[1].ranges[findings.clusters[1].variable]["final"]).all()


def test_one_floor_reads_alike_on_all_cards(public_data, tmp_path):
    clusters = real_findings(public_data, "wntr_leak", tmp_path).clusters

    assert {re.search(r"lowest at (\S+) to", each.shape)[1] for each in clusters} == {"1.98"}


def test_enough_runs_is_answered_in_words(findings, tmp_path):
    page = page_of(findings, tmp_path)
    (_, *unseen), (_, *errors), (question, *spread) = table_of(page, "enough-table").to_numpy()

    assert unseen == [f"up to {100 - 100 * 0.05 ** (1 / n):.2g}% of all runs" for n in (159, 318)]
    for told, n in zip(errors, (1, 2), strict=True):
        limits = binomtest(89 * n, 159 * n).proportion_ci()
        assert told == f"{100 * (89 / 159 - limits.low):.2g} percentage points"
    assert "spread" in question
    assert int(spread[0].split("%")[0]) > int(spread[1].split("%")[0]) > 0
    assert "W<sub>" not in re.sub(r"<details.*?</details>", "", page, flags=re.S)


@pytest.mark.parametrize(("repeats", "n_aimed"), [(5, 0), (1, 20)])
def test_shares_count_replicates_once_and_leave_aimed_runs_out(repeats, n_aimed):
    rng = np.random.default_rng(0)
    power = np.r_[((np.arange(40) + rng.random(40)) / 40).repeat(repeats), rng.uniform(0.76, 0.8, n_aimed)]
    curves = 10.0 * (power > 0.75)[:, None] + rng.normal(size=(len(power), 8))
    inputs = {"power": power, "aimed": np.where(np.arange(len(power)) < 40 * repeats, "", "at the border")}
    summary = Findings.gather(
        fc.CurveClustering(2, random_state=0).fit(curves), curves, inputs=inputs
    ).to_dict()

    hot = next(each for each in summary["clusters"] if each["ranges"][each["variable"]]["peak"][0] > 5)
    assert (hot["size"], hot["share"]) == (10 * repeats + n_aimed, 0.25)
    assert (hot["share_low"], hot["share_high"]) == pytest.approx(binomtest(10, 40).proportion_ci())
    assert ("20 aimed runs" if n_aimed else "replicates of a design as one run") in summary["shares_note"]
    assert summary["enough"][0]["now"] == "up to 7.2% of all runs"


def test_the_distortion_counts_the_wild_run_and_gives_the_others_apart(findings):
    distortion = summary_of(findings)["distortion"]

    # Unit noise over a span of 10, and one of the 155 complete runs is 5000 away.
    assert distortion["W_N_without_wild"] == pytest.approx(10, rel=0.06)
    assert distortion["W_N"] == pytest.approx(10 * 5000**2 / 155, rel=1e-3)
    assert distortion["W_inf"]["low"] < distortion["W_N"] < distortion["W_inf"]["high"]
    assert not distortion["W_inf"]["guaranteed"]
    assert [row["source"] for row in distortion["errors"]] == ["truncation", "sampling"]
    notes = " ".join(distortion["notes"])
    for words in ("155 complete runs", "1 wild run", "38 of these runs were held out", "159 fitted runs"):
        assert words in notes


def test_the_sampling_error_is_not_measured_on_the_training_curves():
    curves = np.random.default_rng(1).normal(size=(40, 400))
    model = fc.CurveClustering(10, random_state=0).fit(curves)
    distortion = Findings.gather(model, curves, accuracy=model.measure_accuracy(curves)).to_dict()[
        "distortion"
    ]

    # Unit noise: fitted centres get well under 1, and no centre can on new curves.
    assert distortion["W_N"] < 0.8 < 1 < distortion["W_inf"]["value"]


def test_a_continuum_is_said_to_be_one_and_its_inputs_are_still_ranked(tmp_path):
    rng = np.random.default_rng(2)
    gain, idle = rng.normal(size=(2, 120))
    coords = {name: ("curve", values, {"role": "input"}) for name, values in [("idle", idle), ("gain", gain)]}
    curves = xr.Dataset({"y": (("curve", "time"), np.outer(gain, np.arange(20.0)))}, coords)
    findings = Findings.gather(fc.CurveClustering(random_state=0).fit(curves), curves)

    assert findings.sentences()[0] == "No clear clusters among 120 runs."
    assert re.search(
        r"100% of the variation. It goes with higher gain \(9\d%\)\.", page_of(findings, tmp_path)
    )


def test_a_sample_is_reported_with_the_true_totals(findings, study, tmp_path):
    curves, inputs = study
    totals = {"n_curves": 10**6, "complete": 990_000, "partial": 9000, "skipped": 1000, "outliers": 70}
    sample = curves.isel(curve=slice(None, None, 2))
    sampled = Findings.gather(findings.model, sample, inputs=inputs, runs=findings.table[:50], totals=totals)

    assert "70 runs are outliers: run_5 and 69 more." in sampled.sentences()
    assert sampled.explanation.matched == 160
    page = page_of(sampled, tmp_path)
    assert f"lists {len(sampled.drawn.listed)} of 1,000,000 runs" in page
    named = {name for each in sampled.clusters for name in (each.representative, each.extreme)}
    assert set(sampled.drawn.listed["curve"]) == named | set(findings.runs["curve"][:50])
    assert "from a sample of 79 of the 999,000" in page


def test_the_page_stays_light_and_keeps_every_kind_of_run(findings, study, tmp_path):
    n = 200_000
    runs = (
        findings.table.iloc[np.zeros(n, int)].assign(curve=[f"r{i}" for i in range(n)]).reset_index(drop=True)
    )
    runs.loc[:50_000, "outlier"] = "odd"
    runs.loc[n - 1, "cluster"] = 2
    runs.loc[n - 2, "status"] = "partial"
    many = Findings.gather(findings.model, study[0], runs=runs)

    page = page_of(many, tmp_path)
    assert len(page) < 4_000_000
    assert all(words in page for words in ("of 200,000 runs", f'"r{n - 1}"', f'"r{n - 2}"'))
    assert len(many.drawn.listed) == 20_000
    assert len(many.to_dict()["outliers"]) == 1000


def awkward_cases():
    rng = np.random.default_rng(3)
    curves = rng.normal(size=(60, 12)) + 9 * (np.arange(60) % 2)[:, None]
    holed = np.where(np.arange(12) == np.arange(60)[:, None] % 12, np.nan, curves)
    windows = np.where((np.arange(12) < 6) == (np.arange(60) % 2 == 0)[:, None], np.nan, curves)
    frame = pd.DataFrame(curves, index=["same"] * 60, columns=pd.to_timedelta(np.arange(12), "min"))
    return {
        "one curve": (curves[:1], {}, "too few to hold some out"),
        "identical curves": (np.ones((30, 5)), {}, "No clear clusters among 30 runs"),
        "one point": (curves[:, :1], {"n_clusters": 2}, "60 runs in 2 clusters"),
        "none complete": (holed, {"n_clusters": 2}, "complete runs, and there are none"),
        "two windows": (windows, {}, "2 spans that do not overlap"),
        "equal names": (frame, {"n_clusters": 2}, "such as same"),
        "blocks": ([curves[:30], curves[30:]], {"n_clusters": 2}, "60 complete runs"),
        "slopes": (curves, {"n_clusters": 2, "derivative": 1, "objective": "kmedoids"}, "against"),
        "random": (curves, {"n_clusters": 2, "basis": "random", "n_basis": 20}, "60 runs in 2 clusters"),
        "crowded": (rng.normal(size=(60, 12, 2)), {"n_clusters": 10}, "Only cluster 9"),
    }


@pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("case", awkward_cases())
def test_awkward_curves_still_get_a_report(case, tmp_path):
    X, params, words = awkward_cases()[case]
    model = fc.CurveClustering(**params, random_state=0).fit(X)
    findings = report.write(model, X, tmp_path / "report.html", accuracy=model.measure_accuracy(X))

    assert words in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert summary_of(findings)["n_skipped"] == 0


def test_given_centres_are_reported_on_the_curves_at_hand(tmp_path):
    curves = np.array([0.1, 0.0, 0.4, 5.0, 5.2])[:, None] * np.ones(8)
    model = fc.CurveClustering.from_centers(np.array([[0.0] * 8, [5.0] * 8, [90.0] * 8]))
    findings = report.write(model, curves, tmp_path / "report.html")

    facts = [(each.size, each.representative, each.extreme) for each in findings.clusters]
    assert facts == [(3, "1", "2"), (2, "3", "4"), (0, "", "")]
    assert findings.to_dict()["distortion"]["W_N"] == pytest.approx((0.01 + 0.16 + 0.04) / 5)


def test_notebook_display_of_a_stream_and_of_given_centres(study):
    curves = study[0].isel(curve=slice(110, None))
    stream = fc.CurveClustering(2, random_state=0).fit(iter([curves]))
    given = fc.CurveClustering.from_centers(curves.isel(curve=[0, -1]))

    for model, words in [(stream, "50 runs in 2 clusters"), (given, "2 given centres")]:
        html = Findings.of_model(model)._repr_html_()
        assert words in html
        assert "&amp;lt;script&amp;gt;T" in html
        assert "<script" not in html


def test_the_picture_is_a_png(findings, tmp_path):
    findings.write_picture(tmp_path / "clusters.png")

    assert (tmp_path / "clusters.png").read_bytes().startswith(b"\x89PNG")


def test_mistakes_are_named(findings, study):
    curves, inputs = study
    with pytest.raises(ValueError, match="Give a list of blocks"):
        Findings.gather(findings.model, iter([curves]))
    with pytest.raises(ValueError, match="totals has the keys"):
        Findings.gather(findings.model, curves, totals={"n_curves": 3})
    with pytest.raises(ValueError, match="no column 'case'"):
        Findings.gather(findings.model, curves, inputs=inputs, run="case")


@pytest.mark.parametrize(
    ("source", "inputs", "matched"),
    [("raw/raven_bison", None, 100), ("raw/eclipse_reek/smry.csv", "raw/eclipse_reek/parameters.csv", 40)],
)
def test_public_campaigns_are_joined_with_their_inputs(public_data, source, inputs, matched, tmp_path):
    curves = fc.read(public_data / source)
    model = fc.CurveClustering(random_state=0).fit(curves)
    findings = report.write(model, curves, tmp_path / "report.html", inputs and public_data / inputs)

    assert summary_of(findings)["inputs"]["matched"] == matched


def test_warnings_of_the_reader_are_among_the_findings(tmp_path):
    for run, unit in enumerate(["Pa", "Pa", "Pa", "bar"]):
        (tmp_path / f"run_{run}.csv").write_text(f"time,P ({unit})\n0,{run}\n1,2\n2,3\n")
    curves = fc.read(tmp_path)

    told = Findings.gather(fc.CurveClustering(2, random_state=0).fit(curves), curves).sentences()

    assert any("Converted P from bar to Pa" in sentence for sentence in told)


@pytest.mark.parametrize("route", ["read", "netcdf", "blocks"])
def test_a_reworded_note_stays_among_the_findings(tmp_path, monkeypatch, capsys, route):
    (tmp_path / "runs").mkdir()
    for run, unit in enumerate(["Pa", "Pa", "Pa", "bar"]):
        (tmp_path / f"runs/run_{run}.csv").write_text(f"time,P ({unit})\n0,{run}\n1,2\n2,3\n")
    (tmp_path / "runs/design.csv").write_text("run,gain\nrun_0,4\nrun_1,2\nrun_2,7\nrun_3,1\n")
    add = Notes.add
    monkeypatch.setattr(Notes, "add", lambda self, text, *a, **k: add(self, text.swapcase(), *a, **k))

    if route == "blocks":
        options = ["-k", "2", "--memory", "1e-6", "--out", str(tmp_path / "out")]
        app(["cluster", str(tmp_path / "runs"), *options], result_action="return_value")
        told = capsys.readouterr().out
    else:
        curves = fc.read(tmp_path / "runs")
        if route == "netcdf":
            curves.to_netcdf(tmp_path / "curves.nc")
            curves = xr.load_dataset(tmp_path / "curves.nc")
        told = repr(Findings.gather(fc.CurveClustering(2, random_state=0).fit(curves), curves))

    assert "Converted P from bar to Pa".swapcase() in told
    assert "design.csv was set aside." in told
    assert "each file is one run" not in told.lower()
