"""What was saved in format 2 gives the same answers in every later release. Only public names are used."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import funcclust as fc

FOLDER = Path(__file__).parents[1] / "format_2"
CLUSTERINGS = ["examples", "read_runs", "shift", "elastic", "shapes", "mixture", "hierarchy", "stream"]
SURROGATES = ["surrogate_smooth", "surrogate_regimes"]

pytestmark = pytest.mark.filterwarnings("ignore::funcclust.Caution")


@cache
def expected(name):
    return json.loads((FOLDER / "expected" / f"{name}.json").read_text("utf-8"))


def new_runs(name, model):
    if name == "read_runs":
        return fc.read(FOLDER / "new_files", like=model.recipe_)
    return xr.load_dataset(FOLDER / ("new_waves.nc" if name == "examples" else "new_pulses.nc"))


def columns(table, names):
    return {name: table[name].values for name in names.split()}


def answers_of_clustering(name, model):
    runs = new_runs(name, model)
    answers = {
        "class": type(model).__name__,
        "predict": model.predict(runs),
        "transform": model.transform(runs),
        "score": model.score(runs),
        "scales": list(model.scales_.values()),
        "notes": model.notes_,
    }
    answers |= columns(model.assign(runs), "cluster distance residual clarity status candidates")
    answers |= columns(model.to_xarray(), "size n_partial weight share representative")
    attributes = "cluster_centers_ inertia_ n_clusters_ n_curves_ basis_ n_basis_ grid_ compare_"
    attributes += {"stream": "", "hierarchy": " labels_ linkage_ leaves_"}.get(name, " labels_")
    answers |= {attribute: getattr(model, attribute) for attribute in attributes.split()}
    if name not in ("shift", "elastic", "shapes"):  # Distortions are not defined where time may slip.
        distortion = model.distortion(runs)
        answers["distortion"] = [distortion.W_N, distortion.W_dN, distortion.tail]
    if model.choice_ is not None:
        answers |= {"choice": model.choice_.n_clusters, "alternatives": model.choice_.alternatives}
    if name == "mixture":
        answers |= {"proba": model.predict_proba(runs), "bic": model.bic_, "dimensions": model.dimensions_}
    if name == "hierarchy":
        answers["cuts"] = [model.cut(k) for k in (2, 3, 5)]
    return answers


def answers_of_surrogate(name, model):
    inputs = pd.read_csv(FOLDER / "new_inputs.csv")[model.inputs_]
    curves = [model.predict(inputs), *model.predict_band(inputs, 0.8)]
    if name == "surrogate_smooth":
        curves = [each[["T", "P"]].to_dataarray() for each in curves]
    answers = dict(zip(["predict", "band_low", "band_high"], curves, strict=True))
    answers |= {"inputs": model.inputs_, "grid": model.grid_, "extrapolates": model.extrapolates(inputs)}
    answers |= columns(model.validation_, "Q2 Q2_by_variable Q2_over_time rms_error run_error")
    answers |= columns(model.sensitivity(), "first_order total first_order_by_variable total_by_variable")
    return answers | {"notes": model.notes_}


def assert_same(answers, stored):
    assert answers.keys() == stored.keys()
    for key, value in stored.items():
        if np.asarray(value).dtype.kind != "f":
            assert np.asarray(answers[key]).tolist() == value, key
            continue
        # Sobol indices are Monte Carlo estimates, so another sample of the same model may move them.
        error = 0.02 if key.startswith(("first_order", "total")) else 1e-7
        np.testing.assert_allclose(answers[key], value, rtol=1e-5, atol=error, err_msg=key)


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("name", [*CLUSTERINGS, *SURROGATES])
def test_a_model_gives_the_results_that_it_gave(name, saved_again, tmp_path):
    model = fc.load(FOLDER / f"{name}.nc")
    if saved_again:
        model.save(tmp_path / "model.nc")
        model = fc.load(tmp_path / "model.nc")
    ask = answers_of_surrogate if name in SURROGATES else answers_of_clustering
    assert_same(ask(name, model), expected(name))


def test_a_stream_goes_on():
    model = fc.load(FOLDER / "stream.nc")
    runs = new_runs("stream", model)
    sizes = np.add(expected("stream")["size"], np.bincount(expected("stream")["predict"]))
    assert sorted(model.partial_fit(runs).to_xarray()["size"].values) == sorted(sizes)


@pytest.mark.parametrize("name", ["examples", "read_runs", "hierarchy"])
def test_a_model_still_explains_its_runs_and_has_a_report(name, tmp_path):
    model = fc.load(FOLDER / f"{name}.nc")
    names = [f"run_{i}" for i in range(model.n_curves_)]
    inputs = {"run": names, "x": model.labels_ + np.linspace(0, 0.5, len(names))}
    assert model.explain(inputs).informative
    fc.report.write(model, new_runs(name, model), tmp_path / "report.html")
    assert "<h1>" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("name", SURROGATES)
def test_a_surrogate_still_suggests_runs(name):
    model = fc.load(FOLDER / f"{name}.nc")
    suggested = model.suggest(3)
    assert len(suggested.drop_duplicates()) == 3
    assert not model.extrapolates(suggested).any()
