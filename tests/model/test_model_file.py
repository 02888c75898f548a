import errno
import json
import os
import re
from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import groups

import funcclust as fc
from funcclust.bases import Fourier
from funcclust.model.storage import netcdf
from funcclust.model.storage.schema import DIMENSIONS
from funcclust.model.storage.surrogate import PARTS, entries_of

FORMAT_2 = Path(__file__).parents[1] / "format_2"


@pytest.fixture
def saved(tmp_path):
    fc.CurveClustering(2, random_state=0).fit(groups([30, 20])[0]).save(tmp_path / "model.nc")
    return tmp_path / "model.nc"


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"n_clusters": 3, "objective": "kmedoids", "derivative": 1, "scale": {0: 2.0}},
        {"n_clusters": 3, "basis": Fourier(7.5), "n_basis": 9, "random_state": np.random.default_rng(0)},
    ],
)
def test_a_loaded_model_answers_as_the_saved_one(tmp_path, params):
    curves, _ = groups([40, 30, 20])
    curves[3, 20:], curves[4] = np.nan, 500 * curves[4]
    frame = pd.DataFrame(curves, [f"é {i}" for i in range(90)], pd.to_timedelta(np.arange(40), "min"))
    model = fc.CurveClustering(**params).fit(frame)
    model.save(tmp_path / "modèle.nc")
    loaded = fc.load(tmp_path / "modèle.nc")
    xr.testing.assert_equal(loaded.assign(frame), model.assign(frame))
    xr.testing.assert_equal(loaded.to_xarray(), model.to_xarray())
    assert loaded.get_params() == model.get_params() | {"random_state": None}
    assert (loaded.notes_, loaded.labels_.tolist()) == (model.notes_, model.labels_.tolist())
    with xr.open_dataset(tmp_path / "modèle.nc") as file:
        assert file.attrs["format_version"] == 3


def test_a_failed_save_leaves_the_old_file_whole(saved, monkeypatch):
    def full_disk(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"model\.nc: No space left"):
        fc.CurveClustering(3).fit(groups([9, 9, 9])[0]).save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.9])
def test_a_truncated_file_is_refused(saved, kept):
    saved.write_bytes(saved.read_bytes()[: int(kept * len(saved.read_bytes().rstrip(b"\0")))])
    with pytest.raises(ValueError, match="not a whole funcclust model"):
        fc.load(saved)


def test_a_changed_value_is_noticed(saved):
    value = fc.load(saved).cluster_centers_[0, 3].tobytes()
    saved.write_bytes(saved.read_bytes().replace(value, bytes(8)))
    with pytest.raises(ValueError, match="have changed"):
        fc.load(saved)


def test_a_newer_format_is_refused(saved):
    with netCDF4.Dataset(saved, "w") as file:
        file.format_version = 4
    with pytest.raises(ValueError, match=r"version 4.*Upgrade"):
        fc.load(saved)


def test_the_file_shows_its_centres_to_xarray(tmp_path):
    curves, labels = groups([30, 20])
    days = pd.date_range("2024-01-01", periods=40)
    data = xr.Dataset(
        {"P": (("run", "time"), curves, {"units": "Pa"}), "θ": (("run", "time"), -curves, {"units": "°C"})},
        {"time": days, "run": [f"é {i}" for i in range(50)]},
    )
    fc.CurveClustering(2).fit(data).save(tmp_path / "model.nc")
    with xr.open_dataset(tmp_path / "model.nc") as file:
        center = file["centers"].sel(cluster=1, variable="θ")
        assert center.values == pytest.approx(-curves[labels == 1].mean(axis=0))
        assert (center["units"], center["size"]) == ("°C", 20)
        assert np.array_equal(center["time"], days)
        assert file["label"].sel(run="é 7") == labels[7]


def test_the_manual_lists_every_variable():
    manual = (Path(__file__).parents[2] / "docs" / "model-file.md").read_text("utf-8")
    assert [name for name in DIMENSIONS if f"`{name.split('/')[-1]}" not in manual] == []

    documented = {}
    for part, entries in re.findall(r"^\|( `\w+`)? \| (`.*?) \|", manual.split("## A surrogate")[1], re.M):
        if part:
            names = documented[part.strip(" `")] = set()
        names.update(re.findall(r"\w+", entries))
    assert documented == {part: set(entries_of(part)) for part in PARTS}


class Powers(fc.bases.Basis):
    def candidates(self, grid, curves):
        yield grid.x ** (np.arange(12)[:, None] / 2)


@pytest.mark.parametrize("n_basis", ["auto", 4])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_basis_of_the_users_own_comes_back(tmp_path, n_basis, method):
    curves, _ = groups([40, 30])
    model = getattr(fc.CurveClustering(2, basis=Powers(), n_basis=n_basis, random_state=0), method)(curves)
    model.save(tmp_path / "model.nc")
    loaded = fc.load(tmp_path / "model.nc")
    for _ in range(2):
        assert (loaded.basis_, loaded.n_basis_) == ("powers", model.n_basis_)
        assert pytest.approx(model.distortion(curves).W_dN) == loaded.distortion(curves).W_dN
        loaded, model = loaded.partial_fit(curves + 1), model.partial_fit(curves + 1)


def test_what_cannot_be_restored_is_not_saved(saved):
    before = saved.read_bytes()
    with pytest.raises(ValueError, match="cannot be saved: trim is"):
        fc.load(saved).set_params(trim=object()).save(saved)
    assert saved.read_bytes() == before


def rewritten(source, target, without="", resized=""):
    """Copy a model file variable by variable, since netCDF4 can neither drop nor resize one."""
    with netcdf.opened(source) as file:
        variables = {name: each for name, each in netcdf.Contents(file).items() if name != without}
    if resized:
        variables[resized] = netcdf.Variable(("other",), variables[resized].values[:1], {})
    netcdf.write(target, variables, 2)
    return target


@pytest.mark.parametrize("name", ["centers", "label", "fit/settings", "coreset/scatter", "sample/name"])
def test_a_missing_variable_is_named(saved, tmp_path, name):
    assert fc.load(rewritten(saved, tmp_path / "copy.nc")).n_clusters_ == 2
    with pytest.raises(ValueError, match=f"not a whole funcclust model .it lacks '{name}'"):
        fc.load(rewritten(saved, tmp_path / "copy.nc", without=name))


def settings_of(path):
    with netcdf.opened(path) as file:
        return json.loads(netcdf.Contents(file)["fit/settings"].values[0])


def in_format_2(tree, part="surrogate"):
    """Drop the entries that format 3 has added."""
    if isinstance(tree, list):
        return [in_format_2(each, None) for each in tree]
    if isinstance(tree, dict) and (part := tree.get("part", part)):
        return {name: in_format_2(tree[name], None) for name in ("part", *PARTS[part]) if name in tree}
    return tree


@pytest.mark.parametrize("name", ["surrogate_smooth.nc", "surrogate_regimes.nc"])
def test_a_surrogate_is_written_under_the_names_of_format_2(tmp_path, name):
    fc.load(FORMAT_2 / name).save(tmp_path / name)
    old, new = (settings_of(each / name)["tree"] for each in (FORMAT_2, tmp_path))
    assert json.dumps(in_format_2(new), sort_keys=True) == json.dumps(old, sort_keys=True)


@pytest.mark.parametrize("entry", ["seed", "unit", "spreads"])
def test_a_missing_entry_of_a_surrogate_is_named(tmp_path, entry):
    with netcdf.opened(FORMAT_2 / "surrogate_smooth.nc") as file:
        variables = netcdf.Contents(file)
    text = variables["fit/settings"].values[0].replace(f'"{entry}":', '"other":')
    variables["fit/settings"] = variables["fit/settings"]._replace(values=np.array([text]))
    netcdf.write(tmp_path / "model.nc", variables, 2)
    with pytest.raises(ValueError, match=f"not a whole funcclust model .it lacks '{entry}'"):
        fc.load(tmp_path / "model.nc")


def test_a_variable_of_another_size_is_refused(saved, tmp_path):
    with pytest.raises(ValueError, match="fit/wild_squares has the dimensions"):
        fc.load(rewritten(saved, tmp_path / "copy.nc", resized="fit/wild_squares"))


@pytest.mark.parametrize("version", [1, 2, 3])
def test_sizes_are_checked_before_anything_is_read(tmp_path, version):
    with netCDF4.Dataset(tmp_path / "model.nc", "w") as file:
        file.format_version = version
        file.createDimension("n", 10**12)
        file.createVariable("huge", "f8", ["n"], chunksizes=[1000])
    with pytest.raises(ValueError, match="would take 8,000,000,000,000 bytes"):
        fc.load(tmp_path / "model.nc")


def test_no_attribute_grows_with_the_campaign(tmp_path):
    """netCDF4 before 1.7.5 cannot write an attribute of more than 64 kB to memory."""
    runs = fc.from_runs({f"run_{i:0>300}": (np.arange(9000.0), np.full(9000, i % 2)) for i in range(40)})
    fc.CurveClustering(2).fit(runs).save(tmp_path / "model.nc")
    with netCDF4.Dataset(tmp_path / "model.nc") as file:
        groups = [file, *file.groups.values()]
        holders = groups + [variable for group in groups for variable in group.variables.values()]
        assert max(len(str(value)) for holder in holders for value in vars(holder).values()) < 100


@pytest.mark.parametrize("names", [["a\udce9", "b", "c", "d"], [7, 8, 9, 10]])
def test_odd_names_survive(tmp_path, names):
    curves = pd.DataFrame(np.random.default_rng(0).random((4, 5)), pd.Index(names, object))
    fc.CurveClustering(2, random_state=0).fit(curves).save(tmp_path / "model.nc")
    assert fc.load(tmp_path / "model.nc").clustering_.runs.names.tolist() == names


def test_xarray_opens_a_model_whose_time_only_sounds_like_dates(tmp_path):
    time = ("time", np.arange(5.0), {"units": "hours since shutdown"})
    curves = xr.DataArray(np.eye(5), {"time": time}, ("curve", "time"))
    fc.CurveClustering(2, random_state=0).fit(curves).save(tmp_path / "model.nc")
    with xr.open_dataset(tmp_path / "model.nc") as file:
        assert file["time"].values.tolist() == [0, 1, 2, 3, 4]


def test_a_subclass_with_more_parameters_is_not_saved(tmp_path):
    class Tuned(fc.CurveClustering):
        def __init__(self, knob=1):
            super().__init__(2)
            self.knob = knob

    with pytest.raises(ValueError, match="cannot hold knob"):
        Tuned().fit(np.eye(5)).save(tmp_path / "model.nc")
