import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import qmc

T = np.linspace(0, 2, 21)


def write_campaign(folder, n_runs, seed):
    """Write runs whose peak is 300 + 100 power + 10 gap, and return their inputs."""
    inputs = pd.DataFrame(qmc.LatinHypercube(2, seed=seed).random(n_runs), columns=["power", "gap"])
    inputs.insert(0, "run", [f"run_{i}" for i in range(n_runs)])
    folder.mkdir()
    for name, power, gap in inputs.to_numpy():
        curve = 300 + (100 * power + 10 * gap) * T * (2 - T)
        pd.DataFrame({"time": T, "T": curve}).to_csv(folder / f"{name}.csv", index=False)
    inputs.to_csv(folder.with_suffix(".csv"), index=False)
    return inputs


@pytest.mark.parametrize("outputs", [[], ["--outputs", "mean(T)"]])
def test_a_limit_gets_a_chance_and_aimed_runs_and_the_model_is_checked_on_fresh_files(run, tmp_path, outputs):
    write_campaign(tmp_path / "old", 30, 0), write_campaign(tmp_path / "new", 20, 1)
    aim = ["--limit", "T=385", "--suggest", 3, "--aim", "limit"]

    told = run("surrogate", "old", "--inputs", "old.csv", *outputs, *aim, "--out", "out")

    assert float(re.search(r"chance of .* above 385 is ([\d.]+)%", told)[1]) == pytest.approx(20, abs=2)
    aimed = pd.read_csv("out/suggested.csv")
    assert_allclose(100 * aimed.power + 10 * aimed.gap, 85, atol=3)
    assert aimed["aimed"].notna().all()
    told = run("surrogate", "out/model.nc", "--check", "new", "--inputs", "new.csv", "--limit", "T=385")
    assert float(re.search(r"On 20 fresh runs, Q2 is (\d\.\d+)", told)[1]) > 0.99
    assert "the chance of" in told
    assert not (tmp_path / "funcclust-forecast").exists()


def test_a_table_of_numbers_needs_no_curves(run, tmp_path):
    inputs = write_campaign(tmp_path / "old", 30, 0)
    inputs.assign(Tmax=inputs.power + inputs.gap**2).to_csv("table.csv", index=False)

    run("surrogate", "table.csv", "--outputs", "Tmax", "--predict", "old.csv", "--out", "out")

    found = pd.read_csv("out/predictions.csv")
    assert list(found) == ["run", "Tmax", "Tmax_low", "Tmax_high", "extrapolates"]
    assert_allclose(found["Tmax"], inputs.power + inputs.gap**2, atol=1e-3)
    assert "On 30 fresh runs" in run("surrogate", "out/model.nc", "--check", "table.csv")


def test_options_that_need_others_say_so(run):
    assert "needs --suggest and --limit" in run("surrogate", "runs", "--aim", "limit", fails=True)
    assert "saved surrogate" in run("surrogate", "runs", "--check", "new", fails=True)
