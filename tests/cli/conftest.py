import sys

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
