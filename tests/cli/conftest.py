import multiprocessing
import os
import signal
import sys
from pathlib import Path

import pytest

from funcclust.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in a scratch folder; return what it printed, or its error."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["funcclust", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        assert bool(stop.value.code) == fails, stop.value.code
        return stop.value.code if fails else capsys.readouterr().out

    return call


@pytest.fixture
def killed(run):
    """Run a command in a fork, which `arm` prepares to kill itself. A fork need not import anything."""
    if not hasattr(signal, "SIGKILL"):
        pytest.skip("needs SIGKILL")

    def call(arm, *arguments):
        def armed():
            arm(lambda: os.kill(os.getpid(), signal.SIGKILL))
            run(*arguments)

        child = multiprocessing.get_context("fork").Process(target=armed, daemon=True)
        child.start()
        child.join(120)
        assert child.exitcode == -signal.SIGKILL

    return call


@pytest.fixture
def _no_figures(monkeypatch):
    """Drawing takes most of a small command's time, and many tests do not look at what is drawn."""
    for method in ("write_picture", "write_html"):
        monkeypatch.setattr(
            f"funcclust.report.Findings.{method}", lambda _, path: Path(path).write_bytes(os.urandom(8))
        )
