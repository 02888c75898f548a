import csv
import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import groups
from sklearn.metrics import adjusted_rand_score

import funcclust as fc
from funcclust.cli.checkpoint import Checkpoint

RESULTS = {"labels.csv", "centers.csv", "summary.json", "model.nc", "report.html", "clusters.png"}
quick = pytest.mark.usefixtures("_no_figures")


def labels_in(folder):
    return pd.read_csv(Path(folder) / "labels.csv", index_col="curve")


def test_the_demo_goes_from_files_to_a_report_and_predict_agrees(run):
    assert "4" in run("demo", "--out", "d")
    summary = json.loads(Path("d/summary.json").read_text())
    assert {path.name for path in Path("d").iterdir()} >= RESULTS
    assert (summary["n_clusters"], summary["inputs"]["matched"]) == (4, 300)
    assert {"importance", "balanced_accuracy", "rules"} <= set(summary["inputs"])
    assert list(labels_in("d"))[:5] == ["cluster", "distance", "status", "candidates", "outlier"]
    assert list(pd.read_csv("d/centers.csv")) == ["cluster", "time", "P_Pa", "T_K", "void"]
    run("predict", "d/model.nc", "d/runs", "--out", "p")
    pd.testing.assert_frame_equal(labels_in("p"), labels_in("d"))
    run("predict", "d/model.nc", "d/runs/run_7.csv", "--out", "one")
    assert labels_in("one").cluster.item() == labels_in("d").cluster["run_7"]


def test_a_diverging_run_and_a_broken_file_leave_the_regimes(run):
    fc.datasets.write_campaign(Path("."), 300, seed=1)
    table = pd.read_csv("runs/run_3.csv")
    table.assign(T_K=table.T_K * np.geomspace(1, 1e10, len(table))).to_csv("runs/run_3.csv", index=False)
    Path("runs/run_4.csv").write_text("time,P_Pa,T_K,void\n")
    printed = run("cluster", "runs")
    runs = labels_in("funcclust-out").join(pd.read_csv("truth.csv", index_col="run"))
    sound = runs.drop(["run_3", "run_4"]).query("not crashed and fault != fault")
    assert adjusted_rand_score(sound.regime, sound.cluster) == 1
    assert runs.cluster.max() == 3
    assert "T_K" in runs.outlier["run_3"]
    assert (runs.status["run_4"], runs.cluster["run_4"]) == ("skipped", -1)
    assert "run_4" in printed


@pytest.mark.parametrize("name", ["c.npy", "c.npz", "c.nc", "c.txt"])
@quick
def test_array_files_and_plain_tables(run, name):
    curves, labels = groups([30, 20, 10])
    np.save("c.npy", curves)
    np.savez("c.npz", values=curves, grid=np.arange(40))
    np.savetxt("c.txt", curves)
    xr.DataArray(curves.T, dims=("time", "member"), name="y").to_netcdf("c.nc")
    run("cluster", name, "-k", 3)
    assert np.array_equal(labels_in("funcclust-out").cluster, labels)


@quick
def test_users_text_is_no_formula(run):
    names = ["=1+1", "@sum", "-cmd|x", "-10", "plain, too", "+a"]
    rows = [(name, t, level + t) for level, name in enumerate(names) for t in range(4)]
    pd.DataFrame(rows, columns=["run", "time", "=evil()"]).to_csv("long.csv", index=False)
    run("cluster", "long.csv", "-k", 2)
    with open("funcclust-out/labels.csv") as labels, open("funcclust-out/centers.csv") as centers:
        assert {row[0] for row in csv.reader(labels)} == {
            "curve",
            "'=1+1",
            "'@sum",
            "'-cmd|x",
            "-10",
            "plain, too",
            "'+a",
        }
        assert next(csv.reader(centers))[2] == "'=evil()"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["cluster", "absent.csv"], "absent.csv"),
        (["cluster", "c.npy", "-k", 0], "n_clusters is 0"),
        (["cluster", "c.npy", "-k", 99], "only 18 curves"),
        (["cluster", "c.npy", "--scale", "P"], "--scale is 'P'"),
        (["cluster", "c.npy", "--out", "c.npy"], "is a file"),
        (["cluster", "labels.csv", "--out", "."], "would overwrite"),
        (["predict", "c.npy", "c.npy"], "not a whole funcclust model"),
        (["merge", "c.npy", "c.npy"], "named twice"),
        (["demo", "--out", "."], "would overwrite"),
    ],
)
def test_mistakes_get_a_message_and_write_nothing(run, arguments, message):
    np.save("c.npy", groups([9, 9])[0])
    np.savetxt("labels.csv", np.load("c.npy"), delimiter=",")
    Path("runs").mkdir()
    assert message in run(*arguments, fails=True)
    assert {path.name for path in Path().iterdir()} == {"c.npy", "labels.csv", "runs"}


def test_a_full_disk_leaves_the_earlier_results(run, monkeypatch):
    np.save("c.npy", groups([20, 10, 5])[0])
    run("cluster", "c.npy", "-k", 2)
    before = {name: Path("funcclust-out", name).read_bytes() for name in RESULTS}
    writes = iter(range(3))
    monkeypatch.setattr(os, "fsync", lambda _: next(writes, None) is not None or os.write(full, b"x"))
    full = os.open("/dev/full", os.O_WRONLY) if Path("/dev/full").exists() else pytest.skip("no /dev/full")
    assert "No space left" in run("cluster", "c.npy", "-k", 3, fails=True)
    assert before == {name: Path("funcclust-out", name).read_bytes() for name in RESULTS}


@quick
def test_shares_of_a_campaign_merge(run):
    fc.datasets.write_campaign(Path("."), 300, seed=2)
    files = sorted(Path("runs").iterdir())
    run("cluster", *files[:150], "-k", 4, "--out", "a")
    run("cluster", *files[150:], "-k", 4, "--out", "other")
    assert "--like" in run("merge", "a", "other", fails=True)
    run("cluster", *files[150:], "-k", 4, "--out", "b", "--like", "a/model.nc")
    assert "300 runs into 4 clusters" in run("merge", "a", "b/model.nc", "--out", "all")
    run("predict", "all/model.nc", "runs")
    runs = labels_in("funcclust-predictions").join(pd.read_csv("truth.csv", index_col="run"))
    sound = runs.query("not crashed and fault != fault")
    assert adjusted_rand_score(sound.regime, sound.cluster) == 1


def die_after(n_saves, die):
    saves, save = iter(range(n_saves)), Checkpoint.save

    def save_or_die(self, *progress, **state):
        if next(saves, None) is None:
            die()
        save(self, *progress, **state)

    Checkpoint.save = save_or_die


def test_a_killed_run_resumes_to_the_same_labels(run, killed, monkeypatch):
    monkeypatch.setattr("funcclust.io.blocks.BLOCK_BYTES", 1 << 20)
    curves, labels = groups([12_000, 9000, 3000], gap=6)
    np.save("c.npy", curves)
    pd.DataFrame({"x": labels + np.random.default_rng(0).random(24_000)}).to_csv("inputs.csv", index=False)
    command = ["cluster", "c.npy", "-k", "7", "--memory", "1", "--checkpoint-seconds", "0"]
    run(*command, "--out", "whole", "--inputs", "inputs.csv")
    assert json.loads(Path("whole/summary.json").read_text())["inputs"]["matched"] == 24_000
    assert np.array_equal(labels_in("whole").cluster, fc.load("whole/model.nc").predict(curves))
    # Eight blocks: twice while summarising, before labelling, and twice while labelling.
    for saves in (2, 3, 4, 3, 2):
        killed(partial(die_after, saves), *command)
    assert "changed: n_clusters" in run(*command[:3], 6, *command[4:], fails=True)
    run(*command)
    assert Path("funcclust-out/labels.csv").read_bytes() == Path("whole/labels.csv").read_bytes()
    assert {path.name for path in Path("funcclust-out").iterdir()} == {*RESULTS, ".funcclust.json"}
    run("predict", "whole/model.nc", "c.npy", "--memory", 1)
    assert Path("funcclust-predictions/labels.csv").read_bytes() == Path("whole/labels.csv").read_bytes()


@quick
def test_a_corrupt_chunk_is_named_and_a_checkpoint_of_other_input_is_refused(run, monkeypatch):
    monkeypatch.setattr("funcclust.io.blocks.BLOCK_BYTES", 1 << 19)
    data = xr.Dataset({"y": (("run", "time"), groups([4000, 4000])[0])})
    data.to_zarr("c.zarr", encoding={"y": {"chunks": (1000, 40)}}, consolidated=False)
    chunk = Path("c.zarr/y/c/6/0")
    whole = chunk.read_bytes()
    chunk.write_bytes(whole[:100])
    command = ["cluster", "c.zarr", "-k", 2, "--memory", 1, "--checkpoint-seconds", 0]
    assert "c.zarr" in run(*command, fails=True)
    assert Path("funcclust-out/checkpoint.nc").exists()
    chunk.write_bytes(whole)
    assert "changed: files" in run(*command, fails=True)
    run(*command, "--restart")
    assert labels_in("funcclust-out").cluster.value_counts().tolist() == [4000, 4000]


def test_nothing_quadratic_in_a_hundred_thousand_curves(run):
    import tracemalloc

    np.save("c.npy", groups([60_000, 30_000, 10_000], n_points=24)[0])
    tracemalloc.start()
    run("cluster", "c.npy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert json.loads(Path("funcclust-out/summary.json").read_text())["n_clusters"] == 3
    assert peak < 300e6


@pytest.mark.parametrize(
    ("source", "k", "n_curves"),
    [
        ("labelled/Phoneme.npz", 5, 500),
        ("raw/npfda/npfda-elnino.dat", 3, 54),
        ("netcdf/downscaled_tg_mean.nc", 4, 864),
    ],
)
def test_public_data_need_only_k(run, public_data, source, k, n_curves):
    run("cluster", public_data / source, "-k", k)
    sizes = labels_in("funcclust-out").cluster.value_counts()
    assert (len(sizes), sizes.sum()) == (k, n_curves)


def test_help_loads_no_heavy_library():
    heavy = {"numba", "pandas", "scipy", "sklearn", "xarray"}
    script = f"import sys, funcclust.cli; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.parametrize("memory", [512, 0.01])
@quick
def test_predict_notices_a_batch_that_heats_more_although_no_run_stands_out(run, memory):
    rng, t = np.random.default_rng(0), np.linspace(0, 1, 50)
    for name, factor in (("fitted", 1), ("same", 1), ("hotter", 1.15)):
        rises = factor * rng.choice([100, 400], (200, 1)) * rng.uniform(0.8, 1.2, (200, 1))
        np.save(f"{name}.npy", 300 + rises * t + rng.normal(size=(200, 50)))
    run("cluster", "fitted.npy", "-k", 2)
    assert "no drift" in run("predict", "funcclust-out/model.nc", "same.npy", "--memory", memory)
    assert "higher" in run("predict", "funcclust-out/model.nc", "hotter.npy", "--memory", memory)
    summary = json.loads(Path("funcclust-predictions/summary.json").read_text())
    assert (summary["n_outliers"], summary["drift"]["found"]) == (0, True)
