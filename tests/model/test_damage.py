"""A damaged file is refused at once, whichever release wrote it."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import funcclust as fc
from funcclust.model import storage

TESTS = Path(__file__).parents[1]
# This runs in a process of its own, since no signal interrupts a loop inside the NetCDF library.
FUZZ = """
import sys
from pathlib import Path
import numpy as np
import funcclust as fc
from funcclust.model import storage

rng, copy = np.random.default_rng(0), Path(sys.argv[1])
for name in sys.argv[2:]:
    content, centers = Path(name).read_bytes(), fc.load(name).cluster_centers_
    heap, filled = content.index(b"GCOL"), np.flatnonzero(np.frombuffer(content, np.uint8))
    for at in [*range(heap, heap + 64, 4), *rng.choice(filled, 16)]:
        for patch in (bytes(16), rng.bytes(3)):
            copy.write_bytes(content[:at] + patch + content[at + len(patch) :])
            storage.is_model(str(copy))
            try:
                print("same" if np.array_equal(fc.load(copy).cluster_centers_, centers) else "changed")
            except ValueError as error:
                print("refused" if "not a whole funcclust model" in str(error) else "unexplained")
"""


def test_a_damaged_file_is_refused_or_gives_the_same_model(tmp_path):
    fc.CurveClustering.from_centers(np.eye(3)).save(tmp_path / "new.nc")
    files = [tmp_path / "new.nc", TESTS / "format_1" / "medoids.nc", TESTS / "format_2" / "stream.nc"]
    command = [sys.executable, "-c", FUZZ, tmp_path / "copy.nc", *files]
    outcomes = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout.split()
    assert set(outcomes) <= {"refused", "same"}
    assert outcomes.count("refused") > 0.7 * len(outcomes)


@pytest.mark.parametrize("title", ["funcclust model runs", "runs of a funcclust model"])
def test_a_model_is_told_from_curves(tmp_path, title):
    xr.Dataset({"y": (("curve", "time"), np.eye(3))}, attrs={"title": title}).to_netcdf(tmp_path / "runs.nc")
    fc.CurveClustering.from_centers(np.eye(3)).save(tmp_path / "model.nc")
    found = [storage.is_model(str(tmp_path / name)) for name in ("model.nc", "runs.nc", "absent.nc", "")]
    assert found == [True, False, False, False]
