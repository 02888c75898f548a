"""Own time steps, crashes, restarts and events."""

import cftime
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from funcclust.io import from_runs


def own_steps(rng, end=100.0, n_points=200):
    return np.r_[0, np.sort(rng.uniform(0, end, n_points - 2)), end]


def test_constants_stay_constant_whatever_their_number_of_points():
    runs = [(np.linspace(0, 1, n), np.full(n, c)) for c, n in [(0, 3), (0, 6), (10, 11), (10, 50)]]

    curves = from_runs(runs)

    assert (curves["value"] == np.array([[0], [0], [10], [10]])).all()
    assert curves["time"].values[[0, -1]].tolist() == [0, 1]


def test_a_shared_grid_is_kept_and_a_short_run_is_not_extended():
    t = np.geomspace(1, 100, 3000)
    curves = from_runs([(t, t)] * 5 + [(t[:1000], t[:1000])])

    assert_array_equal(curves["time"], t)
    assert_array_equal(curves["value"][-1], np.r_[t[:1000], np.full(2000, np.nan)])
    assert curves["status"].values.tolist() == ["complete"] * 5 + ["partial"]
    assert "resolution" not in curves["value"].attrs


@pytest.mark.parametrize("n_runs", [10, 40, 600])
@pytest.mark.parametrize("crashed", [0.0, 0.3, 0.8])
def test_the_grid_covers_the_full_runs_however_many_crash_and_though_a_few_go_on(n_runs, crashed):
    rng = np.random.default_rng(1)
    ends = np.full(n_runs, 100.0)
    ends[: int(crashed * n_runs)] = rng.uniform(20, 80, int(crashed * n_runs))
    ends[-max(1, n_runs // 30) :] = 300
    steps = [own_steps(rng, end) for end in ends]

    curves = from_runs([(t, 2 * t) for t in steps])

    assert curves["time"].values[-1] == 100
    assert_array_equal(curves["status"] == "partial", ends < 100)
    grid = curves["time"].values
    assert_allclose(curves["value"], np.where(grid <= ends[:, None], 2 * grid, np.nan))


def test_a_last_step_that_over_or_undershoots_is_no_early_stop():
    rng = np.random.default_rng(2)
    steps = [np.arange(0, 100 + rng.uniform(0, 1) * dt, dt) for dt in rng.uniform(0.2, 1.5, 1000)]

    curves = from_runs([(t, t) for t in steps])

    assert (curves["status"] == "complete").all()
    assert 98.5 < curves["time"].values[-1] < 100


@pytest.mark.parametrize("adaptive", [True, False])
def test_the_grid_resolves_a_fast_transient_with_few_points(adaptive):
    def pulse(t):
        return np.exp(-(((t - 3) / 0.5) ** 2))

    rng = np.random.default_rng(3)
    fine = [np.linspace(0, 1000, n) for n in rng.integers(40_000, 50_000, 8)]
    steps = [np.r_[t[t < 6], t[t >= 6][::-400][::-1]] for t in fine] if adaptive else fine

    curves = from_runs([(t, pulse(t)) for t in steps])

    check = np.linspace(0, 10, 1000)
    assert curves.sizes["time"] <= 1000
    assert abs(np.interp(check, curves["time"], curves["value"][0]) - pulse(check)).max() < 0.01


def test_raw_extremes_and_precision_survive_resampling():
    rng = np.random.default_rng(4)
    steps = [own_steps(rng, n_points=20_000) for _ in range(5)]
    values = [rng.uniform(300, 400, 20_000).round(2) for _ in steps]

    curves = from_runs([(t, {"T": y}) for t, y in zip(steps, values, strict=True)])

    assert curves["T_max"].values.tolist() == [y.max() for y in values]
    assert curves["T_min_time"].values.tolist() == [t[y.argmin()] for t, y in zip(steps, values, strict=True)]
    assert curves["T"].attrs["resolution"] == pytest.approx(0.01)


def test_after_a_restart_the_later_segment_wins():
    curves = from_runs({"a": ([0, 1, 2, 3, 2, 3, 4], [0, 1, 2, 9, 2, 3, 4])})

    assert_array_equal(curves["value"], [[0, 1, 2, 3, 4]])
    assert "a (2 rows)" in curves.attrs["notes"]


def test_the_jump_at_an_event_is_kept():
    curves = from_runs([([0, 1, 2, 2, 3, 4], [0, 0, 0, 5, 5, 5])] * 3)

    assert (np.diff(curves["time"]) > 0).all()
    assert_array_equal(np.interp([1.999, 2.001], curves["time"], curves["value"][0]), [0, 5])


def test_a_falling_grid_is_not_a_restart():
    t = np.linspace(4000, 400, 50)

    assert from_runs([(t, t**2)]).equals(from_runs([(t[::-1], t[::-1] ** 2)]))


def test_late_starts_and_gaps_are_not_filled():
    t = np.arange(101.0)
    late, holed = t[30:], np.r_[t[:40], t[60:]]

    curves = from_runs([(t, t)] * 8 + [(late, late), (holed, holed)])

    assert curves["reason"].values[-2:].tolist() == ["starts at 30", "has gaps"]
    assert_array_equal(curves["value"][-1].dropna("time")["time"], holed)


def test_a_variable_that_is_logged_less_often_has_no_gaps():
    t = np.arange(21.0)

    assert_allclose(from_runs([(t, {"P": t, "T": np.where(t % 4, np.nan, t)})])["T"], [t])


@pytest.mark.parametrize("shared", [True, False])
def test_runs_without_values_or_with_infinities_are_set_aside_by_name(shared):
    levels = {"a": 0, "b": 10, "empty": np.nan, "wild": np.inf}
    steps = {name: np.linspace(0, 1, 5 if shared else 5 + i) for i, name in enumerate(levels)}

    curves = from_runs({name: (t, np.full(len(t), levels[name])) for name, t in steps.items()})

    assert curves["status"].values.tolist() == ["complete", "complete", "skipped", "skipped"]
    assert curves["reason"].values[2:].tolist() == ["it holds no values", "it holds infinite values"]
    assert curves["value"][2:].isnull().all()


def test_a_variable_is_kept_if_most_runs_have_it():
    t = np.arange(4.0)
    runs = [(t, {"P": t, "T": t})] * 4 + [(t, {"P": t, "extra": t})]

    curves = from_runs(runs)

    assert list(curves.data_vars) == ["P", "T"]
    assert curves["reason"].values[-1] == "lacks T"
    assert "extra" in curves.attrs["notes"]


@pytest.mark.parametrize("kind", ["M8[s]", "M8[ns]", "text", "zoned", "cftime"])
def test_dates_of_any_type_give_the_same_curves(kind, tmp_path):
    def convert(days):
        dates = np.datetime64("2000-01-01") + days
        if kind == "cftime":
            return cftime.num2date(days, "days since 2000-01-01", "standard")
        if kind == "zoned":
            return pd.DatetimeIndex(dates, tz="UTC").tz_convert("Asia/Tokyo")
        return dates.astype(str if kind == "text" else kind)

    steps = [np.arange(0, 61, step) for step in (2, 3, 5)]
    curves, expected = from_runs([(convert(t), t) for t in steps]), from_runs([(t, t) for t in steps])

    assert_allclose(curves["value"], expected["value"], atol=1e-6)
    assert str(curves["time"].values[-1]).startswith("2000-03-01")
    assert str(curves["value_max_time"].values[0]).startswith("2000-03-01")
    curves.to_netcdf(tmp_path / "saved.nc")


def test_stretching_compares_runs_by_their_shape():
    curves = from_runs([(np.linspace(5, end, 9), np.arange(9)) for end in (10, 20, 400)], stretch=True)

    assert_allclose(curves["time"], np.linspace(0, 1, 9))
    assert_array_equal(curves["value"], [np.arange(9)] * 3)


def test_frames_bring_their_time_as_a_column_or_an_index():
    frame = pd.DataFrame({"P": [5.0, 3, 4], "Time": [0.0, 2, 3]})

    curves = from_runs([frame, frame.set_index("Time")], names=["x", "y"])

    assert_array_equal(curves["P"].sel(time=2), [3, 3])


@pytest.mark.parametrize(
    ("runs", "names", "message"),
    [
        ([], None, "no runs"),
        ([([0, 1], [1, 2, 3])], None, r"Run 0: t has shape \(2,\) and y has \(3,\)"),
        ([[1, 2, 3]], None, "expected a pair"),
        ([([0, 1], [1, 2])] * 2, ["a", "a"], "'a' is repeated"),
        ([([0], [1])], None, "too short"),
    ],
)
def test_mistakes_are_named(runs, names, message):
    with pytest.raises(ValueError, match=message):
        from_runs(runs, names=names)
