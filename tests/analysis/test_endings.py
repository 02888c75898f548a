import json
import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import funcclust as fc
from funcclust.cli import app

STEPS = np.arange(101.0)


def plain_runs(n_runs, times=STEPS):
    return [(times, 600 + number + np.sin(times)) for number in range(n_runs)]


def discharges(n_runs=100, located=True, seed=0):
    """Cells that warm up until their voltage reaches 2.5 V, which the solver locates or steps past."""
    rng, runs = np.random.default_rng(seed), []
    for life, heat in zip(rng.uniform(1000, 4000, n_runs), rng.uniform(10, 40, n_runs), strict=True):
        times = np.append(np.arange(0, life, 10.0), [life] * located)
        share = times / life
        runs.append((times, {"V": 4.1 - 0.8 * share - 0.8 * share**12, "T": 300 + heat * share}))
    return runs


def as_array(runs):
    values = np.full((len(runs), max(len(times) for times, _ in runs), 2), np.nan)
    for row, (times, variables) in zip(values, runs, strict=True):
        row[: len(times)] = np.transpose(list(variables.values()))
    return values


def run_command(folder, runs, *options):
    (folder / "runs").mkdir()
    for number, (times, values) in enumerate(runs):
        columns = values if isinstance(values, dict) else {"T": values}
        pd.DataFrame({"time [s]": times} | columns).to_csv(folder / "runs" / f"run{number}.csv", index=False)
    app(
        ["cluster", str(folder / "runs"), "--out", str(folder / "out"), *options],
        result_action="return_value",
    )
    return json.loads((folder / "out" / "summary.json").read_text())


def test_runs_that_cross_only_after_the_others_have_ended_make_those_undecided(tmp_path):
    longer = np.arange(151.0)
    runs = plain_runs(97) + [(longer, 700 + 21 * np.maximum(longer - 100, 0))] * 3

    summary = run_command(tmp_path, runs, "--limit", "T=1477", "-k", "1")

    told = " ".join(summary["findings"])
    assert (summary["limits"]["n_exceeded"], summary["limits"]["n_undecided"]) == (3, 97)
    assert "leaves out the ends of 3 runs" in told
    assert "stays at or below" not in told


def test_one_spike_counts_among_more_runs_than_the_reader_samples():
    times = np.sort(np.append(STEPS, [40.3, 40.31, 40.32]))
    for place in (7, 600):
        runs = plain_runs(1200)
        runs[place] = times, 600 + 9000 * (times == 40.31)

        assert fc.exceedance(fc.from_runs(runs), above=5000).n_exceeded == 1


def test_rows_that_a_restart_or_an_event_replaces_still_count():
    restarted = np.r_[STEPS[:60], STEPS[50:]], np.where(np.arange(111) == 58, 2000, 600)
    repeated = np.r_[STEPS[:31], 30, STEPS[30:]], np.where(np.arange(103) == 31, 2000, 600)

    found = fc.exceedance(fc.from_runs([restarted, repeated, *plain_runs(8)]), above=1477)

    assert found.runs["verdict"].tolist() == ["exceeded"] * 2 + ["within"] * 8


def test_a_longer_or_finer_block_counts_the_same_wherever_it_stands():
    def block(times, values):
        return xr.DataArray(np.tile(values, (5, 1)), {"time": times}, ("curve", "time"))

    longer, finer = np.arange(151.0), np.arange(1001) / 10
    blocks = [block(STEPS, 0 * STEPS), block(longer, longer), block(finer, 200.0 * (finer == 50.5))]

    for order in ([0, 1, 2], [1, 0, 2], [2, 1, 0]):
        found = fc.exceedance([blocks[i] for i in order], above=120)
        assert (found.n_exceeded, found.n_undecided) == (10, 5)


def test_stretching_does_not_hide_a_crash():
    found = fc.exceedance(fc.from_runs(plain_runs(90) + plain_runs(10, STEPS[:40]), stretch=True), above=1477)

    assert found.n_undecided == 10
    assert "stays at or below" not in str(found)


@pytest.mark.parametrize("bare", [False, True])
def test_wilks_limit_says_how_long_it_holds(bare):
    runs = plain_runs(96, STEPS[:51]) + plain_runs(4)
    values = np.array([np.pad(y, (0, 101 - len(y)), constant_values=np.nan) for _, y in runs])
    X, grid = (values, STEPS) if bare else (fc.from_runs(runs), None)

    assert "in 95% of all runs, up to time = 50 (Wilks's limit)" in str(fc.exceedance(X, 1477, grid=grid))
    assert fc.tolerance_limit(X, grid=grid)["until"] == 50


def test_a_missing_cell_between_the_points_of_the_grid_leaves_a_run_undecided():
    rng, runs = np.random.default_rng(0), []
    for number in range(30):
        times = np.linspace(0, 100, 5000 + number)
        runs.append((times, np.where(np.arange(len(times)) == rng.integers(4000), np.nan, 600 + times)))

    assert fc.exceedance(fc.from_runs(runs), above=1477).n_undecided == 30


def test_wilks_limit_counts_the_rows_of_the_inputs_that_left_no_curve():
    curves, inputs = fc.from_runs(plain_runs(130)), {"run": np.arange(131), "power": np.arange(131) / 2}

    limit = fc.tolerance_limit(curves, inputs=inputs).squeeze()

    assert (limit["n_runs"], limit["order"], limit["upper_run"]) == (131, 3, "128")
    assert f"at or below {limit['upper'].item():.7g} " in str(fc.exceedance(curves, 1477, inputs=inputs))


@pytest.mark.parametrize("route", ["located", "sampled", "array", "stretched"])
def test_runs_that_end_on_one_cut_off_are_normal_and_those_killed_among_them_are_not(route):
    runs = discharges(located=route != "sampled" and route != "array")
    for number in range(8):
        times, variables = runs[number]
        kept = slice(len(times) * (number + 1) // 10)
        runs[number] = times[kept], {name: values[kept] for name, values in variables.items()}
    X = as_array(runs) if route == "array" else fc.from_runs(runs, stretch=route == "stretched")
    volts, heat = ("y0", "y1") if route == "array" else ("V", "T")

    found = fc.exceedance(X, above={heat: 350})

    assert found.runs["ending"].tolist() == ["early"] * 8 + ["event"] * 92
    assert found.n_undecided == 8
    assert fc.exceedance(X, above={volts: 4.2}).n_undecided == 8
    assert fc.exceedance(X, below={volts: 2.0}).n_undecided == 100
    assert fc.exceedance(X, below={volts: 2.0}, ends="event").n_undecided == 0
    assert fc.exceedance(X, above={heat: 350}, ends="early").n_undecided >= 99


def test_an_inferred_cut_off_clears_no_limit_beyond_it_until_the_user_says_so():
    curves = fc.from_runs(discharges())
    told = curves.assign_coords(ending=("curve", ["event"] * 100))

    assert fc.exceedance(-curves.rename(V="U").isel(curve=[3, 4]), above={"U": -2.0}).n_undecided == 2
    assert np.isnan(fc.tolerance_limit(curves)["lower"].sel(variable="V"))
    assert fc.exceedance(told, below={"V": 2.0}).n_undecided == 0
    assert fc.exceedance(fc.from_runs(discharges(), ends="event"), below={"V": 2.0}).n_undecided == 0
    with pytest.raises(ValueError, match="The ending of a run is 'fine'"):
        fc.exceedance(curves.assign_coords(ending="fine"), above={"T": 350})


@pytest.mark.parametrize("kills", [(0.05, 1), (0.5, 1), (0.9, 1), (0.6, 0.65)])
@pytest.mark.parametrize("shape", ["settles", "decays", "rings", "noise", "ramp", "blows up"])
def test_runs_that_are_killed_at_random_end_early_whatever_level_they_share(shape, kills):
    rng, runs = np.random.default_rng(0), []
    for end in rng.uniform(*kills, 60):
        t, rate = np.arange(0, end, 0.001), rng.uniform(0.9, 1.1)
        shapes = {
            "settles": 1 - np.exp(-5 * t),
            "decays": np.exp(-40 * rate * t),
            "rings": np.exp(-9 * t) * np.cos(90 * rate * t),
            "noise": rng.normal(size=len(t)),
            "ramp": t,
            "blows up": t + np.exp(rng.uniform(1, 4) * 1000 * (t - t[-1]) + rng.uniform(5, 9)),
        }
        runs.append((t, {"y": shapes[shape], "constant": 0 * t + 1}))

    assert "event" not in fc.from_runs(runs)["ending"]
    assert "event" not in fc.exceedance(as_array(runs), above={"y1": 2}).runs["ending"].tolist()


def test_runs_that_fail_at_one_level_while_others_go_on_end_early():
    rates = np.linspace(0.2, 3, 60)
    runs = [(STEPS[rate * STEPS <= 100], (rate * STEPS)[rate * STEPS <= 100]) for rate in rates]

    found = fc.exceedance(fc.from_runs(runs), above=150)

    assert (found.runs["ending"] == "early").tolist() == (rates > 1).tolist()
    assert 'ends="event"' in str(found)
    assert fc.exceedance(fc.from_runs(runs, ends="event"), above=150).n_undecided == 0


def test_new_runs_are_judged_as_the_earlier_ones_were():
    recipe, (whole, (times, variables)) = fc.from_runs(discharges()).attrs["recipe"], discharges(2, seed=1)
    killed = times[:50], {name: values[:50] for name, values in variables.items()}

    assert fc.from_runs([whole, killed], like=recipe)["ending"].values.tolist() == ["event", "early"]


@pytest.mark.parametrize("memory", ["512", "0.001"])
def test_a_run_that_ended_normally_is_reported_as_no_fault(tmp_path, memory):
    runs = discharges(60)
    heat = [variables["T"][-1] for _, variables in runs]
    pd.DataFrame({"run": [f"run{i}" for i in range(60)], "heat": heat}).to_csv(
        tmp_path / "in.csv", index=False
    )

    summary = run_command(
        tmp_path, runs, "--inputs", str(tmp_path / "in.csv"), "--limit", "T=330", "--memory", memory
    )

    told, labels = " ".join(summary["findings"]), pd.read_csv(tmp_path / "out" / "labels.csv")
    assert (summary["n_partial"], summary["n_undecided"], summary["limits"]["n_undecided"]) == (0, 0, 0)
    assert (set(labels["ending"]), set(labels["status"])) == ({"event"}, {"complete"})
    assert "once V reaches 2.5" in told
    assert float(re.search(r"Of the runs with heat > ([\d.]+)", told)[1]) == pytest.approx(330, abs=1)
    assert "stop early" not in told
    assert "partial" not in told


def test_a_bare_array_of_normal_ends_has_no_failures_to_explain():
    values = as_array(discharges(located=False))
    model = fc.CurveClustering(2, random_state=0).fit(values)

    assert model.explain({"life": np.isfinite(values).sum(axis=(1, 2)) + 0.5}).stopped_early is None
    assert set(model.assign(values)["ending"].values) == {"event"}


def test_traits_have_their_closed_forms_over_each_runs_own_span():
    t = np.linspace(0, 4, 4001)
    values = np.array([np.where(t <= 2, 3 * t, np.nan), np.sin(2 * np.pi * t) * 2 + 1])
    expected = {
        "peak(y)": [6, 3],
        "trough(y)": [0, -1],
        "range(y)": [6, 4],
        "final(y)": [6, 1],
        "mean(y)": [3, 1],
        "integral(y)": [6, 4],
        "travel(y)": [6, 32],
        "steepest_rise(y)": [3, 4 * np.pi],
        "steepest_fall(y)": [0, 4 * np.pi],
        "first(y > 2)": [2 / 3, 1 / 12],
        "first(y < 0)": [np.nan, 7 / 12],
        "duration": [2, 4],
    }

    table = fc.traits(values, expected, grid=t)

    for name, numbers in expected.items():
        assert table[name].tolist() == pytest.approx(numbers, abs=1e-3, nan_ok=True), name
    ramp = fc.traits(values[:1, ::-1], ["end", "swing", "turns", "peak_time"], grid=t[::-1]).iloc[0]
    assert ramp.tolist() == pytest.approx([6 - 1.8 / 4, 1.8 * (3 / 80) ** 0.5, 1, 2], abs=5e-3)


def test_traits_on_dates_are_dates_and_days(tmp_path):
    days = pd.date_range("2024-01-01", periods=30)
    heights, late = -abs(np.arange(30) - 4.0), np.arange(30) == 4
    runs = [(days + pd.to_timedelta(hours * late, "h"), heights) for hours in range(6)]
    runs[0] = days[:21], heights[:21]
    curves = fc.from_runs([*runs, (days[:1], [1.0])])
    curves.to_netcdf(tmp_path / "a.nc")

    for X in (curves, fc.read(tmp_path / "a.nc")):
        table = fc.traits(X, ["peak_time", "duration"])
        assert table["peak_time"].tolist()[:6] == [days[4] + pd.Timedelta(hours=i) for i in range(6)]
        assert table["duration"].tolist() == pytest.approx([20, 29, 29, 29, 29, 29, np.nan], nan_ok=True)


def test_a_trait_that_an_edit_has_made_unknown_is_nan_and_said_to_be():
    curves = fc.from_runs([(np.linspace(0, 9, 50 + i), np.linspace(1, 2 + i, 50 + i)) for i in range(9)])

    with pytest.warns(fc.Caution, match="assign_coords"):
        assert fc.traits(np.log(curves), "peak").isna().all(axis=None)
    peaks = fc.traits(np.log(curves).assign_coords(resampled=False), "peak")["peak"]
    assert peaks.tolist() == pytest.approx(np.log(np.arange(2, 11)))


@pytest.mark.parametrize(
    "name", ["__import__('os')", "peak(x)", "first(y)", "first(y > a)", "duration(y)", "max(y)"]
)
def test_a_name_that_is_no_trait_is_refused(name):
    with pytest.raises(ValueError, match=r"no trait|no variable|no level"):
        fc.traits(np.eye(3), name)


def real_campaign(public_data, name):
    data = np.load(public_data / "codes" / f"{name}.npz")
    variables = {
        str(key): (("curve", "time"), data["values"][..., i]) for i, key in enumerate(data["channels"])
    }
    return (
        xr.Dataset(variables, {"time": data["grid"]}),
        pd.DataFrame(data["inputs"], columns=data["input_names"]),
        data,
    )


@pytest.mark.parametrize(
    ("name", "endings"),
    [
        ("pybamm_cccv", {"event": 120}),
        ("rocketpy_recovery", {"event": 120}),
        ("pybamm_discharge", {"event": 149, "early": 1}),  # One run's last sample is 0.35 V short.
        ("andes_kundur", {"time": 65, "early": 25}),
        ("opensees_collapse", {"time": 134, "early": 16}),
        ("mujoco_balance", {"time": 141, "early": 9}),
    ],
)
def test_the_endings_of_real_codes(public_data, name, endings):
    curves, _, data = real_campaign(public_data, name)
    seen = ~np.isnan(data["values"]).all(axis=2)
    runs = [(data["grid"][rows], values[rows]) for rows, values in zip(seen, data["values"], strict=True)]

    bare = fc.exceedance(curves, above={data["channels"][0]: 1e9}).runs["ending"]

    assert bare.value_counts().to_dict() == endings
    assert fc.from_runs(runs)["ending"].values.tolist() == bare.tolist()


def test_a_battery_study_has_a_narrow_share_and_a_wilks_limit(public_data):
    found = fc.exceedance(
        real_campaign(public_data, "pybamm_discharge")[0], {"Volume-averaged cell temperature [K]": 333}
    )

    assert (found.low, found.high) == pytest.approx((0.13, 0.27), abs=0.01)
    assert "With 95% confidence" in str(found)


def test_a_floor_on_a_real_tank_comes_with_its_cause(public_data):
    curves, inputs, data = real_campaign(public_data, "wntr_leak")
    tank = data["channels"][0]

    found = fc.exceedance(curves, below={tank: float(np.median(curves[tank].min("time")))}, inputs=inputs)

    assert found.explanation.balanced_accuracy > 0.7
    assert found.explanation.rules[0].premise in str(found) or found.explanation.rules[-1].premise in str(
        found
    )


def test_blank_rows_at_the_end_of_a_file_are_missing_values_however_many_files_have_them(tmp_path):
    for number in range(20):
        cells = ["*******" if number < 12 and time >= 30 else 600 + number for time in STEPS]
        pd.DataFrame({"time": STEPS, "T": cells}).to_csv(tmp_path / f"run{number}.csv", index=False)

    for ends in ("auto", "event"):
        assert fc.exceedance(fc.read(tmp_path, ends=ends), above=1477).n_undecided == 12


def test_a_lone_crash_is_early_under_any_recipe_and_in_an_array():
    recipe, crashed = fc.from_runs(plain_runs(9)).attrs["recipe"], plain_runs(1, STEPS[:30])
    older = json.dumps({key: value for key, value in json.loads(recipe).items() if key != "end_rule"})

    for options in ({"like": recipe}, {"like": older}, {"like": recipe, "ends": "early"}):
        assert fc.from_runs(crashed, **options)["ending"].item() == "early"
    assert fc.exceedance([[1, 2, np.nan, np.nan]] * 3, above=5).n_undecided == 3


def test_joining_datasets_keeps_what_is_known_of_each_run():
    failing = [(STEPS[: 30 + i], np.linspace(600, 1400, 30 + i)) for i in range(60)]
    spiked = np.sort(np.append(STEPS, [40.3, 40.31, 40.32]))
    sound = fc.from_runs(plain_runs(60), names=range(60, 120))
    failed, other = fc.from_runs(failing, like=None), fc.from_runs(plain_runs(60), names=range(60, 120))
    other["T"] = fc.from_runs(
        [(spiked, 600 + 9e3 * (spiked == 40.31)), *plain_runs(59)], names=range(60, 120)
    )["value"]

    for parts in ([sound, failed], [failed, sound]):
        joined = xr.concat(parts, "curve", join="outer", coords="different", compat="equals")
        assert fc.exceedance(joined, above=1477).n_undecided == 60
    assert fc.exceedance(other, above={"T": 5000}).n_exceeded == 1


def test_runs_on_different_grids_stay_decided_when_joined():
    halves = [
        fc.from_runs(
            [(t, 600 + t) for t in (np.linspace(0, 9, n + i) for i in range(9))], names=range(n, n + 9)
        )
        for n in (50, 300)
    ]

    joined = xr.concat(halves, "curve", join="outer", coords="different", compat="equals")

    assert fc.exceedance(joined, above=700).n_undecided == 0


def test_a_solver_that_steps_over_the_end_time_ends_normally_and_kills_near_one_time_do_not():
    rng = np.random.default_rng(0)
    grids = [np.cumsum(rng.uniform(1, 2) * 1.3 ** np.arange(40)) for _ in range(40)]
    over = [
        (t[: np.searchsorted(t, 3000) + 1], np.log(t[: np.searchsorted(t, 3000) + 1]) * rng.uniform(1, 3))
        for t in grids
    ]
    killed = [run for end in rng.integers(54, 62, 20) for run in plain_runs(1, STEPS[:end])]

    assert set(fc.from_runs(over)["ending"].values) == {"time"}
    assert (fc.from_runs(killed)["ending"] == "early").mean() > 0.6


def test_a_history_and_its_scenarios_are_each_judged_in_their_own_span():
    runs = plain_runs(20, STEPS[:50]) + plain_runs(20, STEPS[50:]) + plain_runs(1, STEPS[55:])

    assert fc.exceedance(fc.from_runs(runs), above=1477).runs["reason"].tolist() == [""] * 40 + ["has gaps"]


def test_the_integral_goes_on_to_the_event_and_one_endless_run_does_not_take_the_grid():
    runs = discharges(60)
    endless = np.arange(0, 1e6, 10.0)
    curves = fc.from_runs(
        [
            (t, run | {"I": 0 * t + 2})
            for t, run in [*runs, (endless, {"V": 4 + 0 * endless, "T": 300 + 0 * endless})]
        ]
    )

    assert curves.sizes["time"] < 1000
    assert fc.traits(curves, "integral(I)").iloc[:60, 0].tolist() == pytest.approx(
        [2 * t[-1] for t, _ in runs]
    )


def test_curves_keep_their_record_in_zarr(tmp_path):
    curves = fc.from_runs(discharges(20))
    curves.to_zarr(tmp_path / "a.zarr", consolidated=False)

    assert set(fc.read(tmp_path / "a.zarr")["ending"].values) == {"event"}


def test_a_limit_is_explained_by_the_inputs_that_came_with_the_curves():
    heights = np.linspace(0, 1, 60)
    curves = fc.from_runs([(STEPS, 0 * STEPS + height) for height in heights])

    found = fc.exceedance(curves.assign_coords(gain=("curve", heights, {"role": "input"})), above=0.5)

    assert "Of the runs with gain > 0.5" in str(found)


def test_a_crashed_run_that_was_read_on_its_own_is_early_among_the_others():
    blocks = [
        fc.from_runs([run], names=[i]) for i, run in enumerate(plain_runs(1, STEPS[:30]) + plain_runs(5))
    ]

    assert fc.exceedance(blocks, above=1477).runs["verdict"].tolist() == ["undecided"] + ["within"] * 5
