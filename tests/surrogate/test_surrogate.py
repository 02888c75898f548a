import json
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import quick
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.base import clone

import funcclust as fc
from benchmarks import responses
from funcclust.cli import app
from funcclust.fit import driver
from funcclust.io.inputs.columns import coordinates

pytestmark = pytest.mark.filterwarnings("ignore::funcclust.Caution")
T = np.linspace(0, 1, 25)
UNIT = stats.qmc.LatinHypercube(3, seed=0).random(60)


def additive(unit):
    """The first input rules the start and the second the end. Over time, their shares are 1/5 and 4/5."""
    return unit[:, :1] * (1 - T) + 2 * unit[:, 1:2] * T


@pytest.fixture(scope="module")
def model():
    return quick().fit(UNIT, additive(UNIT), T)


@pytest.mark.parametrize(
    ("problem", "most", "kind"),
    [
        (responses.ignition, 7e-4, "aligned"),
        (responses.oscillator, 3e-3, "affine"),
        (responses.bistable, 0.09, "cluster"),
    ],
)
def test_fronts_oscillations_and_jumps_are_predicted_with_honest_figures(tmp_path, problem, most, kind):
    inputs, new = (
        responses.design(problem, 100),
        np.random.default_rng(1).random((400, responses.PROBLEMS[problem])),
    )
    fc.Surrogate(random_state=0).fit(inputs, *problem(inputs)).save(tmp_path / "model.nc")
    model, truth = fc.load(tmp_path / "model.nc"), problem(new)[0]

    error, (low, high) = (
        np.square(model.predict(new) - truth).mean() / truth.var(axis=0).mean(),
        model.predict_band(new),
    )

    assert error < most
    assert 1 - model.score(new, truth) == pytest.approx(error, rel=0.05)
    assert 0.4 < (1 - model.validation_["Q2"]) / error < 2.5
    assert 0.75 < ((low <= truth) & (truth <= high)).all(axis=1).mean() < 0.98
    assert kind in model.notes_[-1]


def test_the_indices_match_a_closed_form_overall_and_over_time(model):
    found = model.sensitivity()

    for kind in ("first_order", "total"):
        assert_allclose(found[kind], [0.2, 0.8, 0], atol=0.01)
        assert_allclose(found[f"{kind}_over_time"][0, 0], (1 - T) ** 2 / ((1 - T) ** 2 + 4 * T**2), atol=0.02)
    assert_allclose(model.sensitivity({"x1": stats.uniform(0.25, 0.5)})["total"], [0.5, 0.5, 0], atol=0.01)
    assert_allclose(model.sensitivity({"x1": [0.5]})["total"], [1, 0, 0], atol=0.01)


@pytest.mark.parametrize(
    "tie",
    [lambda u: u[:, 0] + 0.3 * u[:, 2], lambda u: np.square(u[:, 0] - 0.5), lambda u: 2 - u[:, 0] - u[:, 1]],
)
def test_dependent_inputs_get_no_indices_and_suggestions_keep_to_their_relation(tie):
    inputs = np.c_[UNIT[:, :2], tie(UNIT)]
    model = quick().fit(inputs, additive(inputs))

    with pytest.raises(ValueError, match=r"independent inputs.*x2"):
        model.sensitivity()
    suggested = model.suggest(10).to_numpy()
    assert abs(suggested[:, 2] - tie(np.c_[suggested[:, :2], np.full(10, 0.5)])).max() < 0.16


def test_inputs_that_predict_nothing_are_called_so():
    with pytest.warns(fc.Caution, match="do not predict"):
        model = quick().fit(UNIT, additive(np.random.default_rng(3).random((60, 2))))
    with pytest.raises(ValueError, match="too little"):
        model.sensitivity()


def test_replicates_are_held_out_together_and_their_seed_is_no_input():
    rng = np.random.default_rng(0)
    inputs = pd.DataFrame(
        {"a": UNIT[:30, 0].repeat(4), "b": UNIT[:30, 1].repeat(4), "seed": rng.permutation(999)[:120]}
    )

    model = quick().fit(
        inputs, additive(rng.random((30, 2))).repeat(4, axis=0) + rng.normal(0, 0.01, (120, 25))
    )

    assert model.inputs_ == ["a", "b"]
    assert model.validation_["Q2"] < 0.1


def test_a_seed_that_the_designs_share_is_a_category():
    inputs = pd.DataFrame({"a": UNIT[:10, 0].repeat(5), "seed": np.tile([7, 3, 9, 1, 5], 10)})
    curves = additive(np.c_[inputs["a"], np.tile([0.1, 0.9, 0.8, 0.3, 0], 10)])

    model = quick().fit(inputs, curves)

    assert_allclose(model.predict({"a": inputs["a"][0], "seed": 9.0}), curves[2:3], atol=0.01)
    assert model.extrapolates({"a": 0.5, "seed": 4})


def test_a_mixed_campaign_comes_back_labelled_like_its_curves(tmp_path):
    grid, steel = np.geomspace(1, 100, 25), UNIT[:, 2] > 0.5
    truth = {
        "T": 300 + additive(UNIT) + steel[:, None],
        "P": 1e7 * np.exp(UNIT[:, :1] * T),
        "fixed": 0 * additive(UNIT),
    }
    names = [f"run_{i}" for i in range(60)]
    curves = xr.Dataset(
        {name: (("curve", "time"), each.copy(), {"units": "K"}) for name, each in truth.items()},
        {"curve": names, "time": grid},
    )
    curves["T"][:12, 15:] = curves["P"][20] = np.nan
    curves["P"][30] *= 1e4
    inputs = pd.DataFrame(
        {
            "run": names,
            "a": 10 ** (4 * UNIT[:, 0]),
            "b": UNIT[:, 1],
            "wall": np.where(steel, "steel", "zinc"),
            "mesh": 3,
        }
    )

    model = quick().fit(inputs[::-1], curves)
    model.save(tmp_path / "model.nc")
    found = fc.load(tmp_path / "model.nc").predict(inputs)

    assert found.identical(model.predict(inputs))
    for name, values in truth.items():
        assert_allclose(found[name], values, rtol=1e-3, atol=1e-9)
    assert (found["T"].attrs["units"], found["time"].values.tolist()) == ("K", grid.tolist())
    assert "Left out as wild: run_30." in " ".join(model.notes_)
    assert list(model.suggest(3)) == ["a", "b", "wall", "mesh"]
    with pytest.warns(fc.Caution, match="3 rows of 4"):
        new = model.predict(
            {"a": [5, 1e6, 5, 5], "b": 0.5, "wall": ["zinc", "zinc", "lead", "zinc"], "mesh": [3, 3, 3, 4]}
        )
    assert new["extrapolates"].values.tolist() == [False, True, True, True]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda X: pd.DataFrame(X, columns=T),
        lambda X: pd.DataFrame(X.T, pd.date_range("2020", periods=25)),
        lambda X: xr.DataArray(X.T, {"t": T}, ("t", "member"), name="flow"),
        lambda X: np.dstack([X, 2 * X]),
    ],
)
def test_each_container_gets_its_own_kind_back(wrap):
    curves = wrap(additive(UNIT))

    found = quick().fit(UNIT, curves).predict(UNIT)

    assert (type(found), getattr(found, "dims", None)) == (type(curves), getattr(curves, "dims", None))
    assert_allclose(found, curves, atol=1e-3)


def test_threads_do_not_change_the_result():
    curves = np.exp(-np.square((T - 0.3 - 0.4 * UNIT[:30, :1]) / 0.1))
    one = fc.Surrogate(n_jobs=1, random_state=0)

    assert_array_equal(
        *(each.fit(UNIT[:30], curves).predict(UNIT) for each in (one, clone(one).set_params(n_jobs=2)))
    )


def test_suggested_runs_fill_a_hole_in_the_design():
    rows = np.flatnonzero(abs(UNIT[:, 0] - 0.5) > 0.2)
    model = quick().fit(UNIT[rows, :2], np.sin(14 * UNIT[rows, :1] + T + UNIT[rows, 1:2]))

    assert (abs(model.suggest(3, {"x0": (0, 1)})["x0"] - 0.5) < 0.2).all()


def test_mistakes_are_named(model):
    for mistake, words in [
        (lambda: quick().fit(UNIT[:5], additive(UNIT[:5])), "at least 8"),
        (lambda: quick().fit(UNIT[:50], additive(UNIT)), "50 rows of inputs for 60"),
        (lambda: quick().fit(None, additive(UNIT)), "No inputs came"),
        (lambda: model.predict({"x0": 1}), "lack x1, x2"),
        (lambda: model.predict([[0.5, np.nan, 0.5]]), "x1 is .*nan"),
        (lambda: model.predict_band(UNIT, 0.99), "needs 99 validated runs"),
        (lambda: model.sensitivity({"y": (0, 1)}), "no input 'y'"),
    ]:
        with pytest.raises(ValueError, match=words):
            mistake()


def test_the_command_goes_from_files_to_indices_and_forecasts(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = pd.Index([f"run_{i}" for i in range(60)], name="run")
    pd.DataFrame(additive(UNIT), names, T).to_csv("curves.csv")
    pd.DataFrame(UNIT, names, ["a", "b", "c"]).to_csv("inputs.csv")
    (tmp_path / "new.csv").write_text("run,a,b,c\n=near,0.5,0.25,0\nfar,3,0,0\n")

    def run(line):
        app(line.split(), result_action="return_value")

    run("surrogate curves.csv --inputs inputs.csv --suggest 4 --limit value=1.5")
    run("surrogate funcclust-surrogate/model.nc --predict new.csv")

    summary = json.loads((tmp_path / "funcclust-surrogate/summary.json").read_text())
    assert summary["surrogate"]["indices"]["b"]["total"] == pytest.approx(0.8, abs=0.01)
    assert summary["limits"]["n_exceeded"] == 15
    assert pd.read_csv("funcclust-surrogate/suggested.csv").shape == (4, 3)
    forecast = pd.read_csv("funcclust-forecast/predictions.csv").set_index("curve")
    assert_allclose(forecast.loc["'=near", "value"], 0.5, atol=1e-3)
    assert forecast.loc["far", "extrapolates"].all()
    assert "not to be trusted: far." in capsys.readouterr().out
    with pytest.raises(ValueError, match="holds a surrogate"):
        run("predict funcclust-surrogate/model.nc curves.csv")


def test_the_command_clusters_once_and_checks_its_limits_before_it_learns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = pd.Index([f"run_{i}" for i in range(60)], name="run")
    pd.DataFrame(additive(UNIT) + 20 * (UNIT[:, 2:] > 0.6), names, T).to_csv("curves.csv")
    pd.DataFrame(UNIT, names, ["a", "b", "c"])[:40].to_csv("inputs.csv")
    fit = mock.Mock(wraps=driver.fit)
    monkeypatch.setattr(driver, "fit", fit)
    command = ["surrogate", "curves.csv", "--inputs", "inputs.csv", "--limit"]

    app([*command, "value=10"], result_action="return_value")

    summary = json.loads((tmp_path / "funcclust-surrogate/summary.json").read_text())
    assert fit.call_count == 1
    assert [each["size"] for each in summary["clusters"]] == [36, 24]  # Runs without inputs count too.
    monkeypatch.delattr(fc.Surrogate, "learn")
    with pytest.raises(ValueError, match="absent"):
        app([*command, "absent=10", "--force"], result_action="return_value")


def test_one_cluster_is_explained_by_its_modes():
    unit = np.random.default_rng(0).random((200, 3))
    curves = (1 + 0.3 * unit[:, 1:2]) * np.tanh(12 * (T - 0.55 + 0.15 * unit[:, :1]))
    inputs = pd.DataFrame(unit, columns=["heat", "size", "idle"])

    first, second, *_ = fc.CurveClustering(1).fit(curves, grid=T).explain(inputs).modes

    assert first.description == "y changes later"
    assert [(each.input, each.direction) for each in first.drivers] == [("heat", "lower")]
    assert second.drivers[0].input == "size"
    assert first.share == pytest.approx(
        (squares := np.linalg.svd(curves - curves.mean(axis=0))[1] ** 2)[0] / squares.sum(), abs=0.02
    )
    assert (
        len(fc.plot.modes(fc.CurveClustering(1).fit(curves), ax=fc.plot.canvas.Figure().subplots()).lines)
        == 3
    )


def test_bison(public_data):
    curves = fc.read(public_data / "raw" / "raven_bison")
    model = fc.Surrogate(random_state=0).fit(None, curves.isel(curve=slice(80)))

    assert model.score(coordinates(curves, "input")[80:], curves.isel(curve=slice(80, None))) > 0.998
    assert model.sensitivity()["total"].sel(input="grainRadius") == pytest.approx(0.19, abs=0.03)
