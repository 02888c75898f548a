"""The tree defines its regimes, can be cut at any depth, and obeys the user's names."""

import re

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.metrics import adjusted_rand_score as ari

import funcclust as fc
from benchmarks.regimes import from_file, named_score
from funcclust.cli import app
from funcclust.fit.routes import choosing
from funcclust.report import Findings

T = np.linspace(0, 100, 100)


def pulses(n=240, seed=0):
    """Return low pulses, high ones, and high ones that leave a plateau, each at any time."""
    rng, kind = np.random.default_rng(seed), np.arange(n) % 4 % 3
    when, height = rng.uniform(20, 60, (n, 1)), rng.uniform(100, 200, (n, 1)) + 400 * (kind[:, None] > 0)
    values = 300 + height * np.exp(-np.square((T - when) / 5)) + 150 * (kind[:, None] == 2) * (when < T)
    coords = {"curve": [f"run_{i}" for i in range(n)], "time": T}
    return xr.Dataset({"T": (("curve", "time"), values, {"units": "K"})}, coords), kind


X, KIND = pulses()


def named(names, curves=X):
    return fc.CurveClustering().fit(curves, names=names)


@pytest.fixture(scope="module")
def model():
    return named(None)


def test_each_definition_selects_exactly_its_regime_of_fresh_runs(model):
    fresh, kind = pulses(seed=1)
    assert ari(kind, model.predict(fresh)) == 1
    assert model.regimes_["size"].tolist() == [120, 60, 60]
    for cluster, definition in model.regimes_["definition"].items():
        holds = np.ones(len(kind), bool)
        for condition in definition.split(", and "):
            trait, side, level = re.fullmatch(r"(\S+) (above|at most) (\S+) K", condition).groups()
            holds &= (fc.traits(fresh, [trait])[trait] > float(level)).to_numpy() == (side == "above")
        assert np.array_equal(holds, model.predict(fresh) == cluster)
        assert definition.split(", and ")[-1] in str(model.tree_)


def test_cuts_are_nested_and_a_model_can_be_made_of_each(model):
    cuts = [model.cut(k) for k in range(1, 11)]
    assert [len(set(cut)) for cut in cuts] == list(range(1, 11))
    assert all(len({*zip(cuts[k], cuts[k - 1], strict=True)}) == k + 1 for k in range(1, 10))
    assert np.array_equal(cuts[2], model.labels_)
    assert np.array_equal(model.cut(7, X), cuts[6])
    for k in (2, 7):
        assert ari(fc.CurveClustering(k, compare="regimes").fit_predict(X), cuts[k - 1]) == 1
    assert fc.CurveClustering(25, compare="regimes").fit(X).n_clusters_ == 25
    with pytest.raises(ValueError, match="the tree has 10 leaves"):
        model.cut(11)
    with pytest.raises(ValueError, match="no tree"):
        fc.CurveClustering(3).fit(X).cut(2)


def test_the_text_gives_the_stability_that_decided(model):
    assert "clearly apart" in model.notes_[0]
    assert (
        model.choice_.stability[1:3].tolist()
        == [split.stability for split in model.tree_.splits[:2]]
        == [1, 1]
    )
    few = named(None, X.isel(curve=np.r_[np.flatnonzero(KIND == 0), np.flatnonzero(KIND == 1)[:5]]))
    assert (few.n_clusters_, few.choice_.alternatives[0]) == (2, 1)
    assert "clearly" not in few.notes_[0]
    assert f"recurs in {few.regimes_['stability'][1]:.0%}" in few.notes_[0]


def test_a_near_miss_is_named_beside_no_regimes():
    rng = np.random.default_rng(0)
    when = np.exp(-np.square((T - rng.uniform(20, 80, (120, 1))) / 5))
    heights = np.r_[np.linspace(1, 2, 60), np.linspace(2, 3, 60)][:, None]
    even, near = (
        named(None, (heights + gap * (np.arange(120) >= 60)[:, None]) * when).choice_ for gap in (0, 0.65)
    )
    assert "without gaps" in str(even)
    assert re.fullmatch(r'No clear .* A split at "peak\(y\) above 2.3\d*" nearly made k = 2.', str(near))


def test_names_rename_merge_and_leave_the_rest(model):
    renamed = named({"run_1": "hot"})
    assert np.array_equal(renamed.labels_, model.labels_)
    assert renamed.regimes_["name"][model.labels_[1]] == "hot"
    merged = named({1: "hot", 2: "hot", 5: "hot", 6: "hot"})
    assert ari(KIND > 0, merged.labels_) == 1
    assert named(dict.fromkeys(range(12), "same")).regimes_["definition"].tolist() == ["all runs"]


def test_names_draw_a_border_where_there_is_no_gap():
    peaks = X["T"].values.max(axis=1)
    truth = np.where(KIND > 0, KIND + 1, peaks > 450)
    rows = np.flatnonzero(KIND == 0)[:40]
    found = named({run: ["cool", "warm"][truth[run]] for run in rows})
    assert ari(truth, found.labels_) > 0.85
    assert found.regimes_["name"][found.labels_[rows]].tolist() == [
        ["cool", "warm"][each] for each in truth[rows]
    ]
    assert any(
        "the border is yours" in note and "% of the named runs rightly" in note for note in found.notes_
    )


@pytest.mark.parametrize("stray", [3, 20, 47, 100])
def test_correcting_one_run_moves_few_others(stray, model):
    found = named({0: "low", 4: "low", 8: "low", 1: "hot", 5: "hot", stray: "hot"})
    assert found.labels_[stray] == found.labels_[1] != found.labels_[0]
    assert np.sum(found.labels_[KIND == 0] == found.labels_[1]) <= 4


@pytest.mark.parametrize(
    ("names", "params", "message"),
    [
        ({"run_999": "a"}, {}, "no run has such an id"),
        ({240: "a"}, {}, "no run has such an id"),
        (["a"], {}, "must map runs to names"),
        (pd.Series(["a", "b"], [1, 1]), {}, "more than one name"),
        ({1: "a"}, {"n_clusters": 3}, "compare='regimes'"),
    ],
)
def test_bad_names_are_refused(names, params, message):
    with pytest.raises(ValueError, match=message):
        fc.CurveClustering(**params).fit(X, names=names)


def test_equal_runs_cannot_have_different_names():
    with pytest.raises(ValueError, match="no trait tells apart"):
        named({0: "a", 240: "b"}, np.vstack([X["T"], X["T"][:1]]))


def test_names_survive_a_file_and_more_curves_and_are_shown(tmp_path):
    found = named({"run_0": "cooled", "run_1": "<dry-out>", "run_2": "=stuck"})
    found.save(tmp_path / "model.nc")
    again = fc.load(tmp_path / "model.nc")
    pd.testing.assert_frame_equal(again.regimes_, found.regimes_)
    assert (str(again.tree_), again.notes_) == (str(found.tree_), found.notes_)
    assert np.array_equal(again.cut(6), found.cut(6))
    assert again.assign(X)["name"].values[:3].tolist() == ["cooled", "<dry-out>", "=stuck"]
    assert {*again.to_xarray()["name"].values} == {"cooled", "<dry-out>", "=stuck"}
    inputs = {"run": X["curve"].values, "kind": KIND + np.linspace(0, 0.5, 240)}
    told = " ".join(Findings.gather(found, X, inputs=inputs).sentences())
    assert not re.search(r"[Cc]luster \d(?! \()", told)
    assert "(cooled)" in str(found.explain(inputs))
    assert "0 cooled" in [text.get_text() for text in fc.plot.clusters(found).get_legend().get_texts()]
    assert {*again.partial_fit(pulses(seed=1)[0]).regimes_["name"]} == {"cooled", "<dry-out>", "=stuck"}


@pytest.mark.parametrize("options", [[], ["--memory", "0.01"]])
def test_the_command_takes_a_table_of_names(options, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X.to_netcdf("runs.nc")
    (tmp_path / "names.csv").write_text("run;name\nrun_0;cooled\nrun_1;=dry\nrun_9;\n")
    app(["cluster", "runs.nc", "--names", "names.csv", *options], result_action="return_value")
    assert re.search(r"^ +0 +\d+ +\d+% +cooled$", capsys.readouterr().out, re.M)
    assert pd.read_csv("funcclust-out/labels.csv")["name"][:2].tolist() == ["cooled", "'=dry"]
    (tmp_path / "names.csv").write_text("run_0,cooled\nrun_1,dry\n")
    with pytest.raises(ValueError, match="run,name"):
        app(["cluster", "runs.nc", "--names", "names.csv"], result_action="return_value")


def test_a_gap_in_the_design_is_said_to_be_one():
    gain = np.random.default_rng(0).uniform(1, 2, 100) + 2 * (np.arange(100) % 2)
    found = named(None, gain[:, None] * T)
    assert "No run has gain between 2 and 3" in str(found.explain({"gain": gain}))
    assert not found.explain({"gain": np.argsort(np.argsort(gain))}).design_gap


def test_every_route_grows_the_same_tree(monkeypatch):
    curves = pulses(9000)[0]["T"].values

    def rules(model):
        return [(split.measure, pytest.approx(split.threshold, rel=0.01)) for split in model.tree_.splits[:2]]

    expected, blocks = named(None, curves), np.array_split(curves, 3)
    monkeypatch.setattr(choosing, "LARGEST_HELD_BYTES", 0)
    merged = named(None, blocks[0]).merge(named(None, curves[3000:]))
    for found in (
        merged,
        *(named(None, X) for X in (blocks, iter(blocks), da.from_array(curves, (2000, -1)))),
    ):
        assert [(split.measure, split.threshold) for split in found.tree_.splits[:2]] == rules(expected)
        assert ari(found.predict(curves), expected.labels_) == 1
    assert named({8999: "last"}, blocks).regimes_["name"][0] == "last"


def test_what_should_not_matter_changes_no_label(model):
    rng, values = np.random.default_rng(0), X["T"].values
    order = rng.permutation(len(values))
    assert ari(model.labels_[order], named(None, values[order]).labels_) == 1
    for other in (2 * values + 1, rng.normal(size=values.shape)):
        assert ari(model.labels_, named(None, np.dstack([other, values])).labels_) == 1


def test_ten_names_of_each_side_learn_a_threshold_in_a_real_code(public_data):
    assert named_score(from_file(public_data / "codes" / "wntr_leak.npz"), 10, 7) >= 0.7


def test_naming_one_wild_run_names_only_that_run():
    curves = X["T"].values[:60].copy()
    curves[1] *= 1e4
    found = named({1: "diverged"}, curves)
    assert found.regimes_.set_index("name")["size"]["diverged"] == 1


@pytest.mark.parametrize("missing", [slice(50), slice(10, None)])
def test_a_named_partial_run_keeps_its_name_and_makes_no_regime(missing, tmp_path):
    curves = X["T"].values.copy()
    curves[1, missing] = np.nan
    named({1: "hot", 5: "hot", 0: "low"}, curves).save(tmp_path / "model.nc")
    found = fc.load(tmp_path / "model.nc")
    assert ari(KIND, found.labels_) == ari(KIND, found.predict(curves)) == 1


def test_the_verdict_says_when_names_or_a_limit_set_the_count():
    assert "because of the names" in str(named(dict.fromkeys(range(12), "same")).choice_)
    assert "because of max_clusters" in str(fc.CurveClustering(max_clusters=1).fit(X).choice_)
    assert "follow the names" in str(named({0: "a", 4: "b"}).choice_)


@pytest.mark.parametrize("grid", [T, T[::-1]])
def test_runs_that_end_on_a_level_at_two_times_are_two_regimes(grid):
    slow = np.arange(120) % 2
    ends = np.random.default_rng(0).uniform(20, 35, (120, 1)) + 55 * slow[:, None]
    found = fc.CurveClustering().fit(np.where(ends >= T, 1 - T / ends, np.nan), grid=grid)
    assert ari(slow, found.labels_) == 1


def test_a_whole_number_is_an_id_where_the_ids_are_numbers():
    numbered = X.assign_coords(curve=[str(number) for number in range(1, 241)])
    found = named({2: "hot"}, numbered)
    assert found.regimes_["name"][found.labels_[1]] == "hot"
