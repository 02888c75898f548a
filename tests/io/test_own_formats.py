"""Formats that a user or another package supplies."""

import json
import sys

import pytest
from numpy.testing import assert_array_equal

from funcclust.cautions import Caution
from funcclust.io import Run, read
from funcclust.io.formats.registry import formats

PLUGIN = """
from funcclust.io import Format, Run

def read(path, options):
    levels = [float(word) for word in path.read_text().split()[1:]]
    return Run(range(len(levels)), {"h": levels}, inputs={"start": levels[0]})

TANK = Format("tank", read, signature=lambda head: head.startswith(b"TANK"))
"""


def test_a_reader_may_return_runs_with_their_inputs_and_endings(write):
    def reader(path):
        return {
            name: Run(range(len(h)), {"h": h}, {"start": h[0]}, ending, units={"h": "m"})
            for name, (h, ending) in json.loads(path.read_text()).items()
        }

    runs = {"a": ([5, 4, 3, 2], "time"), "b": ([2, 1, 0], "event"), "c": ([7, 6, 5], "early")}

    curves = read(write("a.json", json.dumps(runs)), reader=reader)

    assert curves["ending"].values.tolist() == ["time", "event", "early"]
    assert curves["status"].values.tolist() == ["complete", "complete", "partial"]
    assert (curves["start"].values.tolist(), curves["h"].attrs["units"]) == ([5, 2, 7], "m")
    with pytest.raises(ValueError, match="the ending is 'crash'"):
        read(write("b.json", json.dumps({"a": ([1, 2], "crash")})), reader=reader)


def test_a_reader_may_return_the_one_run_of_each_file(tmp_path, write):
    for run in range(3):
        write(f"run_{run}.txt", str(run))

    curves = read(tmp_path, reader=lambda path: Run([0, 1], [0, int(path.read_text())]))

    assert curves["curve"].values.tolist() == ["run_0", "run_1", "run_2"]
    assert_array_equal(curves["value"][:, 1], range(3))


@pytest.fixture
def install(tmp_path, write, monkeypatch):
    """Install a package whose entry point names an object of the plugin."""

    def install(name):
        write("site/tank_format.py", PLUGIN)
        write("site/tank-1.dist-info/METADATA", "Name: tank\nVersion: 1\n")
        write("site/tank-1.dist-info/entry_points.txt", f"[funcclust.formats]\ntank = tank_format:{name}\n")
        monkeypatch.syspath_prepend(tmp_path / "site")
        formats.cache_clear()

    yield install
    formats.cache_clear()
    sys.modules.pop("tank_format", None)


def test_another_package_registers_a_format(tmp_path, write, install):
    install("TANK")
    for run in range(3):
        write(f"runs/{run}.out", f"TANK {run} 5 9")

    curves = read(tmp_path / "runs")

    assert_array_equal(curves["h"], [[0, 5, 9], [1, 5, 9], [2, 5, 9]])
    assert curves["start"].values.tolist() == [0, 1, 2]


def test_a_broken_package_does_not_stop_other_files(write_run, install):
    install("read")

    with pytest.warns(Caution, match="'tank' cannot be loaded"):
        assert list(read(write_run("a.csv")).data_vars) == ["P", "T"]
