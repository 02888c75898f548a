"""What a command writes can be given back to a command."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import groups

import funcclust as fc
from funcclust.cli.outputs import csv_bytes, label_bytes, read_labels
from funcclust.io import read_inputs

TEXTS = ["-dH", "+ve", "=1+1", "@home", "'-quoted", "-x'", "'plain", "-a, b"]


@pytest.fixture(autouse=True)
def _no_picture(monkeypatch):
    monkeypatch.setattr("funcclust.report.Findings.picture", b"")


@pytest.mark.parametrize(
    ("method", "options", "name"),
    [
        ("centers", ["--compare", "shift"], "shift"),
        ("mixture", ["--derivative", 1], "derivative=1"),
        ("hierarchy", ["--compare", "elastic", "--normalize", "zscore"], "shape elastic window=0.1"),
    ],
)
def test_the_results_name_the_comparison(run, method, options, name):
    np.save("c.npy", groups([20, 10], n_points=16)[0])
    command = ["cluster", "c.npy", "-k", 2, "--method", method]
    assert f'(compare="{name}")' in run(*command, *options, "--out", "first")
    assert json.loads(Path("first/summary.json").read_text())["compare"] == name
    assert f"(compare=&#34;{name}&#34;)" in Path("first/report.html").read_text("utf-8")
    run(*command, "--compare", name, "--out", "again")
    assert Path("again/labels.csv").read_text() == Path("first/labels.csv").read_text()


def test_suggested_runs_can_be_predicted(run):
    rng, t = np.random.default_rng(0), np.linspace(0, 1, 8)
    inputs = pd.DataFrame({"-dH": rng.random(20), "=pole": ["+ve", "-ve"] * 10})
    curves = np.outer(inputs["-dH"], t) + (inputs[["=pole"]].to_numpy() == "+ve")
    fc.Surrogate(["plain"], random_state=0).fit(inputs, curves, grid=t).save("model.nc")
    run("surrogate", "model.nc", "--suggest", 4, "--out", "next")
    run("surrogate", "model.nc", "--predict", "next/suggested.csv", "--out", "out")
    suggested = pd.read_csv("next/suggested.csv")
    truth = np.outer(suggested["'-dH"], t) + (suggested[["'=pole"]].to_numpy() == "'+ve")
    assert pd.read_csv("out/predictions.csv").iloc[:, 2].to_numpy() == pytest.approx(truth.ravel(), abs=0.01)


@pytest.mark.parametrize("blank_line", [b"", b"\n"])  # It sends the file to the slower parser.
def test_protected_names_and_cells_are_read_back(tmp_path, blank_line):
    names, times = np.repeat(TEXTS, 3), np.tile([0.0, 1, 2], len(TEXTS))
    content = csv_bytes(["curve", "time", *TEXTS], [names, times, *[times + 1] * len(TEXTS)])
    (tmp_path / "t.csv").write_bytes(content.replace(b"3\n", b"3\n" + blank_line, 1))
    table, curves = read_inputs(tmp_path / "t.csv"), fc.read(tmp_path / "t.csv")
    assert (list(table)[2:], table["curve"].tolist()) == (TEXTS, names.tolist())
    assert (list(curves.data_vars), sorted(curves["curve"].values)) == (TEXTS, sorted(TEXTS))


def test_every_name_in_the_labels_is_read_back(tmp_path):
    columns = dict.fromkeys(["curve", "status", "ending", "outlier", "reason"], TEXTS)
    numbers = dict.fromkeys(["cluster", "distance", "clarity", "residual"], [0] * len(TEXTS))
    candidates = np.fromiter([(0, 1)] * len(TEXTS), object)
    (tmp_path / "labels.csv").write_bytes(label_bytes(columns | numbers | {"candidates": candidates}))
    table = read_labels(tmp_path / "labels.csv", numbered=False)
    assert table["curve"].tolist() == TEXTS
    assert set(table["candidates"]) == {"0 1"}
