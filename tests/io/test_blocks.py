"""Sources that are read a block at a time."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

from funcclust.io import blocks as blocks_module
from funcclust.io import open_blocks, read
from funcclust.io.tables import pieces

TIMES = np.arange(20) * 0.5
CURVES = (np.arange(90)[:, None] % 7 + np.sin(TIMES + np.arange(90)[:, None])).round(6)
NAMES = [f"run_{i}" for i in range(90)]
LONG = pd.DataFrame({"run": np.repeat(NAMES, 20), "time": np.tile(TIMES, 90), "y": CURVES.ravel()})
LABELLED = xr.Dataset({"y": (("run", "time"), CURVES)}, {"run": NAMES, "time": TIMES})


def write_files(path):
    path.mkdir()
    for name, run in LONG.groupby("run"):
        run[["time", "y"]].to_csv(path / f"{name}.csv", index=False)


WRITERS = {
    "files": write_files,
    "rows.csv": pd.DataFrame(CURVES, pd.Index(NAMES, name="run"), TIMES).to_csv,
    "bare.txt": lambda path: np.savetxt(path, CURVES),
    "columns.csv": pd.DataFrame(CURVES.T, pd.Index(TIMES, name="time"), NAMES).to_csv,
    "long.csv": lambda path: LONG.to_csv(path, index=False),
    "interleaved.csv": lambda path: LONG.sort_values("time", kind="stable").to_csv(path, index=False),
    "one_group.parquet": LONG.to_parquet,
    "groups.parquet": lambda path: LONG.to_parquet(path, row_group_size=70),
    "a.npy": lambda path: np.save(path, CURVES),
    "a.nc": lambda path: LABELLED.to_netcdf(path, encoding={"y": {"chunksizes": (8, 20), "zlib": True}}),
    "a.zarr": lambda path: LABELLED.to_zarr(
        path, consolidated=False, zarr_format=2, encoding={"y": {"chunks": (8, 5)}}
    ),
}


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks_module, "BLOCK_BYTES", 6000)
    monkeypatch.setattr(pieces, "SMALL_FILE_BYTES", 4000)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 4000)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("name", WRITERS)
def test_pickled_blocks_hold_each_curve_once(tmp_path, name):
    WRITERS[name](tmp_path / name)

    blocks = pickle.loads(pickle.dumps(open_blocks(tmp_path / name)))
    joined = xr.concat(list(blocks), "curve", join="exact")

    assert len(blocks) > 2
    assert (blocks.n_curves, blocks.n_bytes) == (90, CURVES.nbytes)
    assert_allclose(joined.to_dataarray()[0], CURVES)
    assert [str(name).removeprefix("run_") for name in joined["curve"].values] == list(map(str, range(90)))
    assert_allclose(read(tmp_path / name).to_dataarray()[0], CURVES)


@pytest.mark.usefixtures("small_blocks")
def test_a_key_of_numbers_is_found_although_the_sample_cuts_runs(tmp_path):
    runs, times = np.divmod(np.arange(90 * 23), 23)
    table = pd.DataFrame({"run": runs, "time": times / 10, "y": np.sin(runs + times / 10)})
    table.to_parquet(tmp_path / "long.parquet")

    assert dict(read(tmp_path / "long.parquet").sizes) == {"curve": 90, "time": 23}


@pytest.mark.usefixtures("small_blocks")
def test_a_key_that_is_constant_at_the_start_of_a_large_table_is_found(tmp_path):
    pd.concat([LONG.assign(scenario=name) for name in "ab"]).to_csv(tmp_path / "long.csv", index=False)

    assert open_blocks(tmp_path / "long.csv").n_curves == 180


@pytest.mark.usefixtures("small_blocks")
def test_a_bad_cell_deep_in_a_large_table_is_reported_with_its_line(tmp_path):
    LONG.assign(y=LONG["y"].astype(str).mask(LONG.index == 1500, "oops")).to_csv(
        tmp_path / "a.csv", index=False
    )

    assert "line 1502: 'oops'" in open_blocks(tmp_path / "a.csv").notes


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("name", ["columns.csv", "interleaved.csv"])
def test_blocks_do_not_parse_a_large_table_again(tmp_path, name):
    WRITERS[name](tmp_path / name)
    blocks = open_blocks(tmp_path / name)
    (tmp_path / name).unlink()

    assert_allclose(xr.concat(list(blocks), "curve").to_dataarray()[0], CURVES)


def test_blocks_of_a_large_npy_file_are_not_copied(tmp_path):
    np.lib.format.open_memmap(tmp_path / "a.npy", "w+", np.float32, (2_000_000, 64))
    blocks = open_blocks(tmp_path / "a.npy")

    tracemalloc.start()
    sizes = [block.sizes["curve"] for block in blocks]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert sum(sizes) == 2_000_000
    assert peak < 0.25 * sizes[0] * 64 * 4


@pytest.mark.usefixtures("small_blocks")
def test_a_corrupt_chunk_names_its_file(tmp_path):
    WRITERS["a.zarr"](tmp_path / "a.zarr")
    (tmp_path / "a.zarr" / "y" / "9.1").write_bytes(b"spoilt")
    blocks = open_blocks(tmp_path / "a.zarr")

    with pytest.raises(ValueError, match=r"Cannot read .*a\.zarr"):
        list(blocks)


@pytest.mark.parametrize("name", ["a.npy", "a.nc", "groups.parquet"])
def test_a_truncated_file_is_named(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path)
    path.write_bytes(path.read_bytes()[:-3000])

    with pytest.raises((ValueError, OSError), match=name):
        read(path)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "a.xlsx").open("wb") as file:
        file.truncate(pieces.MAX_WHOLE_BYTES + 1)

    with pytest.raises(ValueError, match="larger than 1 GiB"):
        read(tmp_path / "a.xlsx")
