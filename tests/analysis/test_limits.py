import json

import numpy as np
import pytest
from scipy import stats

import funcclust as fc
from funcclust.cli import app


def test_wilks_numbers_and_the_other_sizes_are_the_least_that_do():
    assert [fc.bounds.wilks(0.95, 0.95, order) for order in (1, 2, 3)] == [59, 93, 124]
    assert (fc.bounds.wilks(0.99, 0.95), fc.bounds.wilks(0.9, 0.9)) == (299, 22)
    n = fc.bounds.runs_to_see(0.003, 0.9, 4)
    assert stats.binom.sf(3, n - 1, 0.003) < 0.9 <= stats.binom.sf(3, n, 0.003)
    n = fc.bounds.runs_for_share(0.1, 0.02)
    assert stats.binomtest(n // 10, n // 10 * 10).proportion_ci().high == pytest.approx(0.12, abs=2e-4)


@pytest.mark.parametrize("n_runs", [59, 200])
def test_each_limit_covers_as_it_claims(n_runs):
    """Each variable is one trial, with peaks that are uniform on [0, 1]."""
    peaks = np.random.default_rng(0).random((n_runs, 1, 4000))

    found = fc.tolerance_limit(np.concatenate([peaks, -peaks], axis=1))

    for limits in (found["upper"], -found["lower"]):
        assert 0.94 < (limits >= 0.95).mean() < 0.98


def test_the_interval_of_a_share_holds_even_if_runs_stop_before_their_peak():
    rng, held = np.random.default_rng(0), []
    for _ in range(150):
        curves = np.outer(rng.random(80), [0, 0.5, 1])
        curves[(curves[:, 2] > 0.8) & (rng.random(80) < 0.7), 2] = np.nan
        found = fc.exceedance(curves, above=0.8)
        held.append(found.low <= 0.2 <= found.high)

    assert np.mean(held) >= 0.94


def test_verdicts_and_crossings_count_wild_runs_and_never_call_a_short_run_safe():
    curves = np.array(
        [[0, 2, 4], [0, 1, 1], [0, 1, np.nan], [0, 9, np.nan], [0, np.inf, 0], [np.nan] * 3, [0, -4, 0]]
    )

    found = fc.exceedance(curves, 3, -2, grid=[0, 10, 20], by=[0, 0, 0, 1, -1, -1, 1])

    assert found.runs["verdict"].tolist() == [
        "exceeded",
        "within",
        "undecided",
        "exceeded",
        "exceeded",
        "undecided",
        "exceeded",
    ]
    assert found.runs["time"].to_numpy()[[0, 3, 6]] == pytest.approx([15, 10 / 3, 5])
    assert found.by_cluster[["n_runs", "n_exceeded", "n_undecided"]].to_numpy().tolist() == [
        [3, 1, 1],
        [2, 2, 0],
    ]


def test_a_spike_between_the_points_of_the_grid_counts():
    t = np.linspace(0, 10, 11)
    runs = [(t + 0.001 * i * (t % 10 > 0), 0 * t) for i in range(70)] + [
        ([0, 5.4, 5.4001, 5.4002, 10], [0, 0, 50, 0, 0])
    ]
    curves = fc.from_runs(runs)

    found = fc.exceedance(curves, above=40)

    assert (found.n_exceeded, found.runs["time"].iloc[-1]) == (1, pytest.approx(5.4, abs=0.01))
    assert fc.tolerance_limit(curves)["upper"].item() == 50


def test_short_runs_count_as_beyond_wilks_limit():
    curves = np.outer(np.arange(100.0), [0, 1, 0])
    curves[0, 2] = np.nan
    assert fc.tolerance_limit(curves)["upper"].item() == 99
    assert "at or below 99 " in str(fc.exceedance(curves, 50))
    curves[1, 2] = np.nan
    found = fc.tolerance_limit(curves, by=np.arange(100) >= 0).squeeze()
    assert (np.isnan(found["upper"].item()), found["reason"].item()[:17]) == (True, "It needs 124 runs")
    with pytest.raises(ValueError, match="needs 59 runs, and there are 58"):
        fc.tolerance_limit(curves[:58])


@pytest.mark.parametrize("memory", ["512", "0.001"])
def test_the_command_counts_by_cluster(tmp_path, memory):
    curves = np.outer(np.r_[np.linspace(1, 2, 60), np.linspace(9, 10, 20)], np.linspace(0, 1, 12))
    np.save(tmp_path / "a.npy", curves)
    options = ["-k", "2", "--limit", "value=9.5", "--limit", "value<-1", "--memory", memory]

    app(
        ["cluster", str(tmp_path / "a.npy"), "--out", str(tmp_path / "out"), *options],
        result_action="return_value",
    )

    found = json.loads((tmp_path / "out" / "summary.json").read_text())["limits"]
    assert [each["n_exceeded"] for each in found["by_cluster"]] == [0, 10]


def _written(folder, curves):
    for name, (times, values) in curves.items():
        (folder / f"{name}.csv").write_text(
            "time,T\n" + "".join(f"{t},{v}\n" for t, v in zip(times, values, strict=True))
        )
    return fc.read(folder)


def test_limits_follow_curves_that_were_edited_after_reading(tmp_path):
    times = [np.linspace(0, 10, 30 + i) for i in range(12)]
    curves = _written(tmp_path, {f"run{i}": (t, 300 + i * t) for i, t in enumerate(times)})
    assert fc.exceedance(curves, above=355).n_exceeded == 6
    assert fc.exceedance(curves - 273, above=355 - 273).n_exceeded == 6
    assert fc.exceedance(curves.sel(time=slice(0, 4)), above=355).n_exceeded == 0


def test_short_infinite_and_absent_runs_are_never_safe(tmp_path):
    short, long = np.linspace(0, 5, 31), np.linspace(0, 10, 50)
    runs = {f"run{i}": (short, short + i / 100) for i in range(30)} | {"run30": (long, long)}
    runs["run31"] = (short, np.append(short[:-1], np.inf))
    found = fc.exceedance(
        _written(tmp_path, runs), above=8, inputs={"run": [*runs, "run32"], "a": np.linspace(0, 1, 33)}
    )
    assert (found.n_runs, found.n_exceeded, found.n_undecided) == (33, 2, 31)
