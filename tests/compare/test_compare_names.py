"""`compare_` says what was compared, in words that `compare` takes back."""

from itertools import product

import numpy as np
import pytest
from helpers import groups
from sklearn.base import clone

import funcclust as fc
from funcclust.compare.views.descriptions import DESCRIPTIONS

CURVES = groups([8, 6], n_points=16)[0] + 50
ASPECTS = ["auto", "values", "log", "shape", *DESCRIPTIONS, *(f"log {name}" for name in DESCRIPTIONS)]
OPTIONS = [
    dict(zip(["derivative", "normalize", "smooth"], values, strict=True))
    for values in product([0, 1, 2], [None, "center", "zscore"], [None, 1 / 3, "auto"])
]


@pytest.mark.parametrize("compare", ASPECTS)
def test_every_view_and_option_is_passed_back(compare):
    for options in OPTIONS:
        model = fc.CurveClustering.from_centers(CURVES[:3], compare=compare, **options)
        expected = model.transform(CURVES)
        for params in ({}, options):
            again = fc.CurveClustering.from_centers(CURVES[:3], compare=model.compare_, **params)
            assert again.compare_ == model.compare_
            assert np.array_equal(again.transform(CURVES), expected), options


@pytest.mark.parametrize(
    ("params", "name"),
    [
        ({"derivative": 1}, "derivative=1"),
        ({"normalize": "center"}, "normalize=center"),
        ({"compare": "log", "normalize": "zscore"}, "log shape"),
        ({"compare": "shift"}, "shift"),
        ({"compare": "shift", "derivative": 1, "window": 0.25}, "derivative=1 shift window=0.25"),
        ({"compare": "elastic", "window": None, "smooth": 0.3}, "elastic window=None smooth=0.3"),
    ],
)
def test_a_fit_is_repeated_from_its_name(params, name, tmp_path):
    model = fc.CurveClustering(2, random_state=0, **params).fit(CURVES)
    assert model.compare_ == name
    for again in (fc.CurveClustering(2, random_state=0), clone(model)):
        again.set_params(compare=name).fit(CURVES).save(tmp_path / "model.nc")
        assert np.array_equal(again.transform(CURVES), model.transform(CURVES))
        assert fc.load(tmp_path / "model.nc").compare_ == name


def test_the_smoothing_that_the_search_chose_is_part_of_the_name():
    rng, t = np.random.default_rng(0), np.linspace(0, 1, 200)
    pulses = np.exp(-np.square((t - rng.uniform(0.2, 0.8, (100, 1))) / 0.05))
    curves = np.tile([[1], [3]], (50, 1)) * pulses + rng.normal(0, 0.7, pulses.shape)
    model = fc.CurveClustering(random_state=0).fit(curves)
    again = fc.CurveClustering(model.n_clusters_, compare=model.compare_, random_state=0).fit(curves)
    assert "smooth=" in model.compare_
    assert again.inertia_ == pytest.approx(model.inertia_)


@pytest.mark.parametrize(
    "params",
    [{"compare": words} for words in ("derivative=3", "derivative=x", "trim=1", "smooth=", "peak shift", "")]
    + [{"compare": "derivative=1", "derivative": 2}],
)
def test_words_that_are_wrong_or_at_odds_are_refused(params):
    with pytest.raises(ValueError, match=r"(compare|derivative|smooth) is"):
        fc.CurveClustering(2, **params).fit(CURVES)
