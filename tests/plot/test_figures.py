import itertools
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex, to_rgb
from matplotlib.dates import num2date
from matplotlib.figure import Figure

import funcclust as fc
from funcclust import plot

TIME = np.linspace(0, 60, 40)
SHAPES = np.array([0 * TIME, 10 + TIME / 6, 40 - TIME / 3])
SIZES = [120, 60, 20]


def new_axes(count=1):
    return Figure().subplots(1, count)


def drawn(ax):
    FigureCanvasAgg(ax.figure).draw()
    return ax


@pytest.fixture(scope="module")
def curves():
    return 300 + SHAPES.repeat(SIZES, axis=0) + np.random.default_rng(0).normal(size=(200, 40))


@pytest.fixture(scope="module")
def model(curves):
    return fc.CurveClustering(random_state=0).fit(curves, grid=TIME)


def test_lines_are_real_runs_and_bands_are_their_quantiles(model, curves):
    ax = plot.clusters(model, ax=new_axes())

    for cluster, members in enumerate(np.split(curves, np.cumsum(SIZES)[:-1])):
        nearest = members[np.trapezoid((members - members.mean(axis=0)) ** 2, TIME).argmin()]
        assert ax.lines[cluster].get_xydata() == pytest.approx(np.c_[TIME, nearest])
        outline = ax.collections[cluster].get_paths()[0].vertices
        low, high = outline[1:41, 1], outline[81:41:-1, 1]
        assert ((members >= low) & (members <= high)).mean() == pytest.approx(0.92, abs=0.04)


def test_a_cluster_that_stops_early_is_drawn_only_that_far(curves):
    stopped = curves.copy()
    stopped[180:, 25:] = np.nan
    ax = plot.clusters(fc.CurveClustering(3, random_state=0).fit(stopped, grid=TIME), only=[2], ax=new_axes())

    assert np.isfinite(ax.lines[0].get_ydata()).sum() == 25
    assert ax.collections[0].get_paths()[0].vertices[:, 0].max() == TIME[24]
    assert to_hex(ax.lines[0].get_color()) == plot.cluster_color(2)


def test_two_bands_have_the_colours_of_their_lines(model):
    ax = plot.clusters(model, only=[0, 2], ax=new_axes())

    fills = [to_hex(band.get_facecolor()[0]) for band in ax.collections[:2]]
    assert fills == [to_hex(line.get_color()) for line in ax.lines]


def test_dates_are_drawn_as_dates(curves):
    dates = pd.date_range("2001-03-01", periods=40, freq="MS")
    ax = plot.clusters(fc.CurveClustering(3, random_state=0).fit(curves, grid=dates), ax=new_axes())

    assert num2date(ax.lines[0].get_xdata()[-1]).strftime("%F") == "2004-06-01"
    assert "2003" in [label.get_text() for label in drawn(ax).get_xticklabels()]


@pytest.mark.parametrize(("step", "label", "day"), [("YS", "2020", 20 * 360), ("D", "2000-02-10", 39)])
def test_model_calendars_keep_their_own_days(curves, step, label, day):
    dates = xr.date_range("2000-01-01", periods=40, freq=step, calendar="360_day", use_cftime=True)
    ax = plot.clusters(fc.CurveClustering(3, random_state=0).fit(curves, grid=dates), ax=new_axes())

    assert {tick.get_text(): tick.get_position()[0] for tick in ax.get_xticklabels()}[label] == day


def test_the_telling_variables_are_found_among_dozens_and_copies_are_not_repeated(curves):
    rng = np.random.default_rng(1)
    variables = {f"noise{i}": rng.normal(size=curves.shape) for i in range(40)}
    variables |= {"kelvin": curves, "celsius": curves - 273.15}
    variables["rare"] = 9 * (np.arange(200) >= 180)[:, None] + rng.normal(size=curves.shape)
    data = xr.Dataset({name: (("curve", "time"), values) for name, values in variables.items()})

    axes = plot.clusters(fc.CurveClustering(3, random_state=0).fit(data), ax=new_axes(2))

    assert {ax.get_ylabel() for ax in axes} in ({"rare", "kelvin"}, {"rare", "celsius"})


def test_users_text_stays_text(curves):
    name, units, level = r"_cost $\nope{$ <b>", "$/$", r"$\bad{$"
    data = xr.DataArray(curves, {"time": TIME}, ("curve", "time"), name, {"units": units})
    model = fc.CurveClustering(3, random_state=0).fit(data)
    explanation = model.explain({name: np.repeat([level, "b", "c"], SIZES)})

    assert drawn(plot.clusters(model, ax=new_axes())).get_ylabel() == f"{name} ({units})"
    ax = drawn(plot.inputs(explanation, ax=new_axes()))
    assert (ax.get_xlabel(), ax.get_xticklabels()[0].get_text()) == (name, level)
    ax = drawn(plot.bounds({name: fc.bounds.FixedCenters(1)}, ax=new_axes()))
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [name]


def test_principal_coordinates_keep_distances_in_a_plane():
    rng = np.random.default_rng(2)
    points = rng.normal(size=(50, 2)) * [5, 1]
    t = np.linspace(0, 1, 65)
    curves = 7 + points @ (np.sqrt(2) * np.array([np.sin(2 * np.pi * t), np.cos(2 * np.pi * t)]))
    model = fc.CurveClustering(1).fit(curves, grid=t)

    for X in (None, curves):
        found = plot.principal_coordinates(model, X, ax=new_axes()).lines[0].get_xydata()
        radii = [np.sort(np.linalg.norm(each - each.mean(axis=0), axis=1)) for each in (found, points)]
        assert radii[0] == pytest.approx(radii[1], abs=1e-5)


def test_only_a_sample_of_a_huge_source_is_read(model, curves):
    huge = np.broadcast_to(curves[0], (10**9, 40))

    assert len(plot.principal_coordinates(model, huge, ax=new_axes()).lines[0].get_xdata()) <= 2000
    assert plot.basis_error(huge, ax=new_axes()).lines


def test_a_sample_of_a_stream_reaches_every_block(model, curves):
    blocks = (block.repeat(30, axis=0) for block in np.split(curves, 10))
    counts = [
        len(line.get_xdata()) for line in plot.principal_coordinates(model, blocks, ax=new_axes()).lines
    ]

    assert counts == pytest.approx([1200, 600, 200], rel=0.1)


def test_basis_error_vanishes_at_the_degree_of_polynomials():
    t = np.linspace(-1, 1, 200)
    curves = np.random.default_rng(3).normal(size=(60, 4)) @ np.vander(t, 4).T
    lines = {line.get_label(): line.get_ydata() for line in plot.basis_error(curves, ax=new_axes()).lines}

    deviations = curves - curves.mean(axis=0)
    levels = np.trapezoid(deviations, t)[:, None] / 2
    lost = np.trapezoid((deviations - levels) ** 2, t).sum() / np.trapezoid(deviations**2, t).sum()
    assert lines["legendre"][0] == pytest.approx(lost)
    assert lines["legendre"][3] <= 1e-5 < 1e-3 < min(lines["legendre"][2], lines["fourier"][3])


def test_choice_marks_the_planted_k(model):
    ax = plot.choice(model, ax=new_axes())

    separation = next(line for line in ax.lines if line.get_marker() == "o").get_ydata()
    assert separation[2] > 1 > separation[3]
    assert "chosen: 3" in ax.get_xlabel()


def test_inputs_show_the_deciding_one_and_its_thresholds(model):
    dose = np.geomspace(1e-9, 1, 200)
    explanation = model.explain({"idle": np.random.default_rng(4).random(200), "dose": dose})
    ax = plot.inputs(explanation, ax=new_axes())

    assert (ax.get_xlabel(), ax.get_xscale(), ax.get_yscale()) == ("dose", "log", "linear")
    assert np.sort(ax.lines[2].get_xdata()) == pytest.approx(dose[180:])
    limits = sorted(line.get_xdata()[0] for line in ax.lines[3:])
    assert np.searchsorted(dose, limits).tolist() == [120, 180]


def test_bounds_follow_hoeffding():
    ax = plot.bounds(fc.bounds.FixedCenters(3), [100, 400], risk=0.01, ax=new_axes())

    assert ax.lines[0].get_ydata() == pytest.approx(3 * np.sqrt(8 * np.log(100) / np.array([100, 400])))


def test_fifty_clusters_have_fifty_colours_and_the_same_in_each_figure():
    curves, grid, _ = fc.datasets.many_regimes(1000, 32)
    model = fc.CurveClustering(50, random_state=0).fit(curves, grid=grid)
    figures = [draw(model, ax=new_axes()) for draw in (plot.clusters, plot.principal_coordinates)]

    first, second = ([to_hex(line.get_color()) for line in ax.lines] for ax in figures)
    assert first == second
    assert len(set(first)) == 50


@pytest.mark.parametrize("mixture", [(0.11, 0.89), (0.29, 0.71)], ids=["protanopia", "deuteranopia"])
def test_the_first_colours_differ_without_red_green_vision(mixture):
    # A dichromat sees one mixture of linear red and green, and blue.
    linear = np.array([to_rgb(plot.cluster_color(cluster)) for cluster in range(8)]) ** 2.2
    seen = np.c_[linear[:, :2] @ mixture, linear[:, 2]] ** (1 / 2.2)

    assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(seen, 2)) > 0.1


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda model: plot.clusters(model, "nope"), "'nope'. Choose among"),
        (lambda model: plot.clusters(model, only=[3]), "from 0 to 2"),
        (lambda model: plot.basis_error(model, max_basis=0), "max_basis is 0"),
        (lambda model: plot.choice(fc.CurveClustering.from_centers(SHAPES)), "n_clusters='auto'"),
        (lambda model: plot.basis_error(fc.CurveClustering.from_centers(SHAPES)), "Pass two or more as X"),
        (lambda model: plot.bounds(fc.bounds.FixedCenters([1, 2])), "scalar parameters"),
    ],
)
def test_mistakes_are_named(model, draw, message):
    with pytest.raises(ValueError, match=message):
        draw(model)


def test_without_axes_a_new_figure_is_made_and_no_setting_changes(model):
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    before = dict(matplotlib.rcParams)
    ax = plot.clusters(model)

    assert ax.figure is pyplot.gcf()
    assert dict(matplotlib.rcParams) == before
    pyplot.close(ax.figure)


def test_a_report_leaves_pyplot_alone(tmp_path):
    script = (
        "import sys, funcclust as fc, funcclust.report as report\n"
        "X = fc.datasets.six_groups(60, 32)[0]\n"
        "report.write(fc.CurveClustering(2).fit(X), X, 'report.html')\n"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
