"""No run that crosses a limit is counted as safe, by any route. The truth is a plain loop over the rows."""

import json

import numpy as np
import pytest
import xarray as xr

import funcclust as fc
from funcclust.cli import app
from funcclust.io import open_blocks

LIMIT, END = 1000.0, 100.0


def campaign(seed, n_runs=40):
    """Return {name: (times, T, level)}. Most runs end at `END`, and a fifth have some fault or other."""
    rng, runs = np.random.default_rng(seed), {}
    own_steps, late_crossings = seed % 2, seed % 3 == 0
    for number in range(n_runs):
        kind = rng.choice(
            ["plain", "spike", "longer", "crash", "blank", "hot"], p=[0.6, 0.12, 0.05, 0.08, 0.07, 0.08]
        )
        step = END / rng.integers(40, 400) if own_steps else 2.0
        end = {"longer": 1.5 * END, "crash": rng.uniform(0.2, 0.8) * END}.get(kind, END)
        times = np.arange(round(end / step) + 1) * step
        heat = (
            400
            + rng.uniform(100, 400) * np.sin(times / rng.uniform(25, 45))
            + 700 * (kind == "hot") * (times > 30)
        )
        if kind == "longer" and late_crossings:
            heat = heat + 30 * np.maximum(times - 110, 0)
        if kind == "spike" or (kind in ("crash", "blank") and rng.random() < 0.3):
            at = rng.integers(2, len(times) - 3)
            times = np.insert(times, at + 1, times[at] + step * np.array([0.300, 0.301, 0.302]))
            heat = np.insert(heat, at + 1, heat[at] + np.array([0, rng.choice([50, 1500], p=[0.2, 0.8]), 0]))
        if kind == "blank":
            heat[rng.integers(1, len(times))] = np.nan
        runs[f"run{number:02d}"] = times, heat, 5 + rng.normal() + 0.01 * rng.normal() * times
    return runs


def truth(runs, until=np.inf):
    """Return each run's verdict on the rows up to a time, and the rows' peaks."""
    verdicts, peaks, crossings = {}, {}, [-np.inf]
    for name, (times, heat, _) in runs.items():
        times, heat = times[times <= until], heat[times <= until]
        peaks[name] = np.nanmax(heat)
        whole = times[-1] > min(END, until) - 3 and not np.isnan(heat).any()
        verdicts[name] = "exceeded" if peaks[name] > LIMIT else "within" if whole else "undecided"
        crossings += times[heat > LIMIT][:1].tolist()
    for name, (times, _, _) in runs.items():
        if verdicts[name] == "within" and times[-1] < max(crossings):
            verdicts[name] = "undecided"
    return verdicts, peaks


def written(runs, folder):
    folder.mkdir()
    for number, (name, columns) in enumerate(runs.items()):
        rows = [",".join(map(repr, row)) for row in np.transpose(columns).tolist()]
        text = "\n".join(["time [s],T [K],level [m]", *rows])
        (folder / f"{name}.csv").write_text(text.replace("nan", ["*******", "1e30", ""][number % 3]))
    return folder


def in_memory(runs, **options):
    return fc.from_runs(
        {name: (t, {"T": heat, "level": level}) for name, (t, heat, level) in runs.items()}, **options
    )


def verdicts(X, variable="T", limit=LIMIT, side="above"):
    return fc.exceedance(X, **{side: {variable: limit}}).runs["verdict"].to_dict()


def saved_and_read(curves, path, **options):
    curves.to_netcdf(path)
    return fc.read(path, **options)


@pytest.mark.parametrize("seed", range(12))
def test_an_unedited_campaign_gives_the_exact_verdicts_by_every_route(seed, tmp_path, monkeypatch):
    runs, rng = campaign(seed), np.random.default_rng(seed)
    (expected, peaks), folder = truth(runs), written(runs, tmp_path / "runs")
    curves = fc.read(folder)
    monkeypatch.setattr("funcclust.io.blocks.BLOCK_BYTES", 12_000)
    blocks = list(open_blocks(folder))
    stretched = fc.read(folder, stretch=True)
    halves = [dict(list(runs.items())[start::2]) for start in (0, 1)]
    routes = {
        "files": curves,
        "memory": in_memory(runs),
        "netcdf": saved_and_read(curves, tmp_path / "a.nc"),
        "netcdf, like": fc.read(tmp_path / "a.nc", like=in_memory(halves[0]).attrs["recipe"]),
        "xarray's own reader": xr.load_dataset(tmp_path / "a.nc"),
        "blocks": [blocks[i] for i in rng.permutation(len(blocks))],
        "halves": [in_memory(halves[i]) for i in rng.permutation(2)],
        "stretched": stretched,
        "stretched, netcdf": saved_and_read(stretched, tmp_path / "b.nc"),
        "netcdf, stretched": fc.read(tmp_path / "a.nc", stretch=True),
    }

    assert len(blocks) > 1
    for route, X in routes.items():
        assert verdicts(X) == expected, route
        table = fc.traits(X, ["peak(T)", "duration"]).loc[list(runs)]
        assert table["peak(T)"].tolist() == pytest.approx(list(peaks.values())), route
        assert table["duration"].tolist() == pytest.approx([times[-1] for times, *_ in runs.values()]), route


@pytest.mark.parametrize("seed", range(8))
def test_a_change_of_name_order_or_unit_brings_the_rows_along(seed, tmp_path):
    runs = campaign(seed)
    expected, curves = truth(runs)[0], in_memory(runs)
    edits = {
        "offset": (curves - 273.15, "T", LIMIT - 273.15, "above"),
        "factor and offset": (curves * 1.8 - 459.67, "T", LIMIT * 1.8 - 459.67, "above"),
        "sign": (-curves, "T", -LIMIT, "below"),
        "rename": (curves.rename(T="heat"), "heat", LIMIT, "above"),
        "new variable": (curves.assign(C=curves["T"] - 273.15), "C", LIMIT - 273.15, "above"),
        "one variable": (curves["T"], "T", LIMIT, "above"),
        "transpose": (curves.transpose(), "T", LIMIT, "above"),
        "reverse": (
            curves.isel(curve=slice(None, None, -1), time=slice(None, None, -1)),
            "T",
            LIMIT,
            "above",
        ),
        "hours": (curves.assign_coords(time=curves["time"] / 3600), "T", LIMIT, "above"),
        "single precision": (curves.astype("f4"), "T", LIMIT, "above"),
        "every third point": (
            curves.isel(time=np.r_[: curves.sizes["time"] - 1 : 3, -1]),
            "T",
            LIMIT,
            "above",
        ),
        "dask": (curves.chunk(curve=16), "T", LIMIT, "above"),
    }

    for name, (edited, *question) in edits.items():
        assert verdicts(edited, *question) == expected, name
    edited = (curves - 273.15).rename(T="C").assign_coords(time=curves["time"] / 60)
    assert verdicts(saved_and_read(edited, tmp_path / "a.nc"), "C", LIMIT - 273.15) == expected


@pytest.mark.parametrize("seed", range(8))
def test_no_other_edit_makes_a_run_that_crosses_safe(seed, tmp_path):
    runs = campaign(seed)
    curves, crossing = (
        in_memory(runs),
        {name for name, verdict in truth(runs)[0].items() if verdict == "exceeded"},
    )
    early = {name for name, verdict in truth(runs, until=59)[0].items() if verdict == "exceeded"}
    cut = curves.sel(time=slice(0, 60))
    edits = {
        "cut": (cut, LIMIT, early),
        "cut, offset": (cut - 273.15, LIMIT - 273.15, early),
        "cut, factor": (cut * 1000, LIMIT * 1000, early),
        "log": (np.log(abs(curves)), np.log(LIMIT), crossing),
        "anomaly": (curves - curves.isel(curve=0).fillna(0) * 0, LIMIT, crossing),
        "own peak": (curves.assign_coords(T_max=curves["T"].max("time").drop_attrs()), LIMIT, crossing),
        "reindex": (curves.reindex(curve=[*runs, "absent"]), LIMIT, crossing | {"absent"}),
        "square": (curves**2, LIMIT**2, crossing),
        "product": (curves.assign(T=curves["T"] + 1e-3 * curves["level"]), LIMIT, crossing),
        "coarsen": (curves.coarsen(time=5, boundary="trim").mean(), LIMIT, early),
        "interp": (curves.interp(time=np.linspace(0, END, 7)), LIMIT, crossing),
        "mask": (curves.where(curves["T"] < 900), LIMIT, crossing),
        "fill": (curves.fillna(400), LIMIT, crossing),
        "no attributes": (curves.drop_attrs() + 1, LIMIT + 1, crossing),
    }

    for name, (edited, limit, unsafe) in edits.items():
        for X in (edited, saved_and_read(edited, tmp_path / f"{name}.nc")):
            assert not unsafe & {run for run, said in verdicts(X, limit=limit).items() if said == "within"}, (
                name
            )
    assert "within" in verdicts(cut).values()


@pytest.mark.parametrize(("seed", "options"), [(0, []), (1, ["--memory", "0.001"]), (5, ["--stretch"])])
def test_the_command_gives_the_exact_counts(seed, options, tmp_path):
    runs = campaign(seed)
    expected, out = list(truth(runs)[0].values()), tmp_path / "out"
    command = ["cluster", str(written(runs, tmp_path / "runs")), "-k", "2", "--limit", f"T={LIMIT}"]

    app([*command, "--out", str(out), *options], result_action="return_value")

    found = json.loads((out / "summary.json").read_text())["limits"]
    assert (found["n_exceeded"], found["n_undecided"]) == tuple(
        map(expected.count, ["exceeded", "undecided"])
    )
