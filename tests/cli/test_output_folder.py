"""A command replaces only what it wrote itself, and its folder is all old or all new."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import groups

import funcclust as fc
from funcclust.model import storage

RESULTS = {"labels.csv", "centers.csv", "summary.json", "model.nc", "report.html", "clusters.png"}
COMMANDS = {
    "cluster": ["cluster", "c.npy", "-k", 2],
    "predict": ["predict", "a.nc", "c.npy"],
    "merge": ["merge", "a.nc", "b.nc"],
    "demo": ["demo"],
}


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder, curves = tmp_path_factory.mktemp("inputs"), groups([30, 20, 10])[0]
    np.save(folder / "c.npy", curves)
    fc.CurveClustering(3, random_state=0).fit(curves[:30], grid=np.arange(40)).save(folder / "a.nc")
    fc.CurveClustering(3, random_state=0).fit(curves[30:], grid=np.arange(40)).save(folder / "b.nc")
    return folder


@pytest.fixture(autouse=True)
def _inputs(prepared, run, monkeypatch):
    shutil.copytree(prepared, ".", dirs_exist_ok=True)
    monkeypatch.setattr(sys.modules["funcclust.cli.demo"], "_RUNS", 30)


quick = pytest.mark.usefixtures("_no_figures")


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def visible(folder):
    return {path.name for path in Path(folder).glob("[!.]*")}


def plant(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("a year of work")


@quick
@pytest.mark.parametrize(
    ("command", "name"),
    [
        *(("cluster", name) for name in ("labels.csv", "report.html", ".unfinished/labels.csv")),
        *(("demo", name) for name in ("labels.csv", "inputs.csv", "runs/run_3.csv", "runs/mine.csv")),
        *(("merge", name) for name in ("centers.csv", ".unfinished/thesis.tex")),
        ("predict", "summary.json"),
    ],
)
def test_a_users_file_is_refused_before_any_work_unless_forced(run, monkeypatch, command, name):
    plant(f"out/{name}")
    with monkeypatch.context() as patch:
        for work in ("fit", "merge", "assign"):
            patch.setattr(fc.CurveClustering, work, lambda *_: pytest.fail("The work began."))
        message = run(*COMMANDS[command], "--out", "out", fails=True)
    assert str(Path("out", name)) in message
    assert "--force" in message
    assert contents("out") == {name: b"a year of work"}
    run(*COMMANDS[command], "--out", "out", "--force")
    needed = name not in ("runs/mine.csv", ".unfinished/labels.csv", ".unfinished/thesis.tex")
    assert (contents("out")[name] != b"a year of work") == needed


@quick
@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_replaces_its_own_files_until_one_is_edited(run, command):
    plant("out/notes.txt")
    run(*COMMANDS[command], "--out", "out")
    Path("out/summary.json").chmod(0o640)
    shutil.move("out", "moved")
    run(*COMMANDS[command], "--out", "moved")
    assert Path("moved/summary.json").stat().st_mode & 0o777 == 0o640
    assert [path.name for path in Path("moved").glob(".*")] == [".funcclust.json"]
    Path("moved/summary.json").write_text(Path("moved/summary.json").read_text().replace("n_", "N_"))
    before = contents("moved")
    assert "summary.json (edited" in run(*COMMANDS[command], "--out", "moved", fails=True)
    assert contents("moved") == before


@quick
def test_the_command_that_the_demo_prints_runs(run):
    line = next(line for line in run("demo", "--out", "my study").splitlines() if "funcclust cluster" in line)
    run(*shlex.split(line)[1:], "-k", 2)
    assert "written by cluster" in run("demo", "--out", "my study", fails=True)


@quick
@pytest.mark.parametrize("manifest", [True, False])
@pytest.mark.parametrize(
    ("command", "left"),
    [
        (
            ["predict", "study/model.nc", "c.npy", "--out", "study"],
            {"labels.csv", "summary.json", "model.nc"},
        ),
        (["predict", "a.nc", "c.npy", "--out", "study"], {"labels.csv", "summary.json"}),
        (["merge", "a.nc", "b.nc", "--out", "study"], {"centers.csv", "summary.json", "model.nc"}),
        (["merge", "a.nc", "b.nc", "--out", "study/model.nc"], {"model.nc"}),
    ],
)
def test_a_folder_never_mixes_two_results(run, command, left, manifest):
    run(*COMMANDS["cluster"], "--out", "study")
    if not manifest:  # As version 0.1.0 left it.
        Path("study/.funcclust.json").unlink()
    before = contents("study")
    assert "--force" in run(*command, fails=True)
    assert contents("study") == before
    run(*command, "--force")
    assert visible("study") == left
    run(*command)


def test_force_spares_inputs_and_files_that_are_not_in_the_way(run):
    plant("out/report.html")
    shutil.copy("a.nc", "out/model.nc")
    before = contents("out")
    assert "is an input" in run("merge", "out", "b.nc", "--out", "out", "--force", fails=True)
    run("predict", "out/model.nc", "c.npy", "--out", "out", "--force")
    assert before.items() <= contents("out").items()


def test_merge_into_one_file_replaces_only_its_own(run):
    plant("sim.nc")
    assert "sim.nc" in run(*COMMANDS["merge"], "--out", "sim.nc", fails=True)
    assert Path("sim.nc").read_text() == "a year of work"
    for name in ("all.nc", "other.nc", "all.nc"):
        run(*COMMANDS["merge"], "--out", name)
    run(*COMMANDS["merge"], "--out", "sim.nc", "--force")
    assert fc.load("sim.nc").n_curves_ == fc.load("all.nc").n_curves_ == 60


def during_the_fit(monkeypatch, action):
    fit = fc.CurveClustering.fit_with

    def act_and_fit(*arguments, **options):
        monkeypatch.setattr(fc.CurveClustering, "fit_with", fit)
        action()
        return fit(*arguments, **options)

    monkeypatch.setattr(fc.CurveClustering, "fit_with", act_and_fit)


@quick
def test_a_file_that_appears_during_the_work_is_kept(run, monkeypatch):
    during_the_fit(monkeypatch, lambda: plant("out/labels.csv"))
    assert "labels.csv" in run(*COMMANDS["cluster"], "--out", "out", fails=True)
    assert contents("out") == {"labels.csv": b"a year of work"}


@quick
def test_a_second_command_in_the_folder_is_refused(run, monkeypatch):
    second, ends = [sys.executable, "-m", "funcclust", "merge", "a.nc", "b.nc", "--out", "out"], []
    during_the_fit(monkeypatch, lambda: ends.append(subprocess.run(second, capture_output=True, text=True)))
    run(*COMMANDS["cluster"], "--out", "out")
    assert ends[0].returncode == 1
    assert "Another funcclust command" in ends[0].stderr
    assert fc.load("out/model.nc").n_clusters_ == 2


@quick
@pytest.mark.parametrize("held", ["centers.csv", "report.html"])
def test_one_file_that_cannot_be_replaced_leaves_all_the_old(run, monkeypatch, held):
    run(*COMMANDS["cluster"], "--out", "out")
    before, replace = contents("out"), os.replace

    def as_windows_does(*paths):
        if Path("out", held).absolute() in [Path(path).absolute() for path in paths]:
            raise PermissionError(13, "The file is being used by another process")
        replace(*paths)

    monkeypatch.setattr(os, "replace", as_windows_does)
    message = run("cluster", "c.npy", "-k", 3, "--out", "out", fails=True)
    assert contents("out") == before
    assert held in message


def test_a_command_killed_while_publishing_is_undone_by_the_next(run, killed):
    def after_the_summary(die):
        replace = os.replace

        def replace_and_die(source, target):
            replace(source, target)
            if os.path.abspath(target) == os.path.abspath("out/summary.json"):
                die()

        os.replace = replace_and_die

    run(*COMMANDS["merge"], "--out", "out")
    before = contents("out")
    command = [*COMMANDS["merge"], "-k", "2", "--out", "out"]
    killed(after_the_summary, *command)
    assert all(contents("out")[name] != before[name] for name in visible("out"))
    run("merge", "a.nc", "absent.nc", "--out", "out", fails=True)
    assert contents("out") == before
    run(*command)
    assert fc.load("out/model.nc").n_clusters_ == 2


@quick
def test_a_tilde_is_the_home_in_every_path(run, monkeypatch, tmp_path):
    home = tmp_path / "home"
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(home))
    run("demo", "--out=~/x")
    run("cluster", "~/x/runs", "--inputs=~/x/inputs.csv", "--like=~/x/model.nc", "--out=~/y")
    run("merge", "~/x", "~/y/model.nc", "--out=~/all.nc")
    run("predict", "~/all.nc", "~/x/runs", "--out=~/z")
    assert not Path("~").exists()
    assert visible(home) == {"x", "y", "z", "all.nc"}
    assert visible(home / "x") == {*RESULTS, "runs", "inputs.csv", "truth.csv"}
    run(*COMMANDS["merge"], "--out", "./~")
    assert "model.nc" in visible("~")


@quick
@pytest.mark.parametrize("write", [plant, lambda path: shutil.copy("a.nc", path)])
def test_restart_spares_a_users_own_checkpoint(run, write):
    write("checkpoint.nc")
    mine = Path("checkpoint.nc").read_bytes()
    command = [*COMMANDS["cluster"], "--out", ".", "--restart"]
    assert "checkpoint.nc" in run(*command, "--memory", 0.001, fails=True)
    run(*command)
    assert Path("checkpoint.nc").read_bytes() == mine


@quick
@pytest.mark.parametrize("stage", ["summarising", "labelling"])
@pytest.mark.parametrize("version", [1, 2])
def test_an_unfinished_folder_of_a_release_resumes_and_is_guarded(run, monkeypatch, stage, version):
    saved = Path(__file__).parents[1] / f"format_{version}"
    shutil.copytree(saved / f"killed_while_{stage}", "out")
    shutil.copy(saved / "curves.npy", ".")
    # The digest covers the absolute path and the time of the input, which a copy cannot have.
    digest = storage.read("out/checkpoint.nc").progress["key"]["files"]
    monkeypatch.setattr("funcclust.cli.checkpoint._digest", lambda _: digest)
    monkeypatch.setattr("funcclust.io.blocks.BLOCK_BYTES", 3840)
    for other in COMMANDS.values():
        assert "unfinished run" in run(*other, "--out", "out", fails=True)
    run(*COMMANDS["merge"], "--out", "out/all.nc")
    if stage == "labelling":
        monkeypatch.setattr("funcclust.fit.driver.run", lambda *_: pytest.fail("Not resumed."))
    run("cluster", "curves.npy", "-k", 3, "--memory", 0.001, "--out", "out")
    expected = pd.read_csv(saved / "finished_labels.csv")[["curve", "cluster", "distance"]]
    pd.testing.assert_frame_equal(pd.read_csv("out/labels.csv")[list(expected)], expected, rtol=1e-4)
    assert set(os.listdir("out")) == {*RESULTS, "all.nc", ".funcclust.json"}


@quick
@pytest.mark.parametrize("by_glob", [False, True])
def test_results_and_a_checkpoint_among_the_runs_are_not_read(run, monkeypatch, by_glob):
    fc.datasets.write_campaign(".", 20)

    def command():
        sources = sorted(Path("runs").iterdir()) if by_glob else ["runs"]
        return ["cluster", *sources, "-k", 2, "--out", "runs", "--memory", 0.001]

    with monkeypatch.context() as patch:
        patch.setattr("funcclust.report.Findings.gather", lambda *_, **__: int("stopped"))
        run(*command(), fails=True)
    assert "own output" in run("inspect", "runs")
    for _ in range(2):
        run(*command())
        assert pd.read_csv("runs/labels.csv").curve.tolist() == [f"run_{i}" for i in range(20)]
    assert ".funcclust" not in json.dumps(json.loads(Path("runs/summary.json").read_text())["reading"])
