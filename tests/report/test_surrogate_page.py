"""The page of a surrogate with a limit, which has every section, in Chromium and in Firefox."""

import io
import re
import zlib

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure
from pages import Visit, table_of
from scipy.stats import qmc

import funcclust as fc
from funcclust import report
from funcclust.cli import app

TIME = np.linspace(0, 2, 41)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """Only power drives T, and only gap drives P, which is noise at first. Runs of steel are hotter."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("surrogate")
    inputs = pd.DataFrame(qmc.LatinHypercube(2, seed=0).random(48), columns=["power", "gap"])
    inputs = inputs.assign(wall=rng.choice(["<b>steel", "zinc"], 48), run=[f"run_{i}" for i in range(48)])
    hot = 100 * inputs["power"] + 300 * (inputs["wall"] != "zinc")
    pressure = np.where(TIME < 0.2, rng.normal(0, 0.01, (48, 41)), np.outer(inputs["gap"], TIME))
    variables = {"T": (300 + np.outer(hot, TIME * (2 - TIME)), "K"), "P": (pressure, "bar")}
    variables = {
        name: (("curve", "time"), values, {"units": units}) for name, (values, units) in variables.items()
    }
    curves = xr.Dataset(variables, {"curve": inputs["run"].to_numpy(), "time": TIME})
    curves.to_netcdf(folder / "runs.nc")
    inputs.to_csv(folder / "inputs.csv", index=False)
    options = ["--inputs", folder / "inputs.csv", "--limit", "T=670", "--suggest", 3, "--out", folder / "out"]
    app(["surrogate", *map(str, [folder / "runs.nc", *options])], result_action="return_value")
    return folder / "out" / "report.html", fc.load(folder / "out" / "model.nc"), curves, inputs


def test_the_sliders_draw_what_predict_gives(revisit, fitted):
    path, surrogate, curves, inputs = fitted
    with revisit(path) as visit:
        assert "Within" in visit.texts("[data-rough]")[0]
        follow = """Array.from({ length: 60 }, (_, n) => {
            handles.forEach((handle, i) =>
                handle.value = Math.floor((n * [0.618, 0.755, 0.57][i] % 1) * (+handle.max + 1)));
            handles[0].dispatchEvent(new Event("input", { bubbles: true }));
            const { xs: [x], ys: [y] } = guess.curve.data_source.data;
            const { y1, y2 } = guess.band.data_source.data;
            return { inputs: handles.map(handle => handle.nextElementSibling.value), x, y, y1, y2,
                nearest: every("#nearest button")[0].textContent, told: byId("outcome").textContent };
        })"""
        drawn = visit(follow)
        saved = pd.read_csv(io.StringIO(visit.download("inputs")))
        assert visit("views.get(byId('guess')).model.center.some(each => each.text?.text === 'limit 670')")
        assert all("Its peak, " in each["told"] for each in drawn)
        assert visit("[[300, 600], [250, 600]].map(mean => beyondRuns({ mean }).trim())") == [
            "",
            "The prediction falls to 250, but no run on this page goes below 300.",
        ]
        visit.page.press("#sliders input", "Home")
        assert visit("state.what").startswith("0,")
    table = pd.DataFrame([each["inputs"] for each in drawn], columns=surrogate.inputs_)
    table = table.astype({"power": float, "gap": float})
    assert saved.iloc[0].tolist() == table.iloc[-1].tolist()
    exact = [surrogate.predict(table), *surrogate.predict_band(table)]
    for key, truth in zip(("y", "y1", "y2"), exact, strict=True):
        errors = abs(np.array([np.interp(TIME, each["x"], each[key]) for each in drawn]) - truth["T"].values)
        assert np.quantile(errors.max(axis=1), 0.95) < 0.02 * np.ptp(curves["T"].values)
    for each, (_, row), peak in zip(drawn, table.iterrows(), exact[0]["T"].max("time").values, strict=True):
        distances = np.hypot(inputs.power - row.power, inputs.gap - row.gap) + 9 * (inputs.wall != row.wall)
        assert distances[inputs.run == each["nearest"]].item() < distances.min() + 0.03
        assert abs(peak - 670) < 2 or ("past the limit" in each["told"]) == (peak > 670)


def test_a_rough_copy_says_so(tmp_path):
    time, delays = np.linspace(0, 1, 200), np.linspace(0, 1, 30)

    class Ringing(fc.Surrogate):
        def predict(self, inputs):
            return np.sin(300 * np.outer(inputs["delay"], time))

    curves, inputs = np.outer(delays, time), {"delay": delays}
    surrogate = Ringing(["plain"], random_state=0).fit(inputs, curves, time)
    model = fc.CurveClustering(1).fit(curves, grid=time)
    report.write(model, curves, tmp_path / "a.html", inputs, surrogate=surrogate)

    told = re.search(
        r"Rougher than the surrogate itself: only within (\d+)%", (tmp_path / "a.html").read_text("utf-8")
    )
    assert int(told[1]) > 10


def test_each_variable_has_its_own_errors_and_indices(revisit, fitted):
    path, surrogate, *_ = fitted
    validation, totals = surrogate.validation_, surrogate.sensitivity()["total_by_variable"]
    line = "[...views.get(byId('{}')).model.renderers[0].data_source.data.ys.at(-1)]"
    with revisit(path) as visit:
        assert "wall (9" in visit.texts("#sobol ~ .key")[0]
        visit.page.select_option("#trust-form select", "P")
        shares = re.findall(r"(\w+) \(([\d.]+)%\)", visit.texts("#sobol ~ .key")[0])
        assert [name for name, _ in shares] == ["gap"]
        assert float(shares[0][1]) == pytest.approx(100 * totals.sel(input="gap", variable="P"), abs=0.5)
        q2 = validation["Q2_over_time"].sel(variable="P").values
        assert visit.ranges("q2")[1][0] < q2.min() < 0
        assert np.isnan(visit(line.format("sobol"))).tolist() == (~(q2 > 0)).tolist()
        assert visit(line.format("q2")) == pytest.approx(q2, rel=1e-5)
        assert visit(line.format("error")) == pytest.approx(
            validation["rms_error"].sel(variable="P").values, rel=1e-5
        )
        assert visit("views.get(byId('error')).model.left[0].axis_label.text") == "error in P (bar)"
        assert "By the surrogate, the chance of T above 670" in visit.texts("#chance")[0]
        assert visit("every('b').length") == 0


def test_held_out_predictions_stand_beside_the_real_runs_with_the_worst_first(revisit, fitted):
    path, surrogate, curves, _ = fitted
    validation = surrogate.validation_
    worst = validation["run_error"].to_series().nlargest(5).index.tolist()
    with revisit(path) as visit:
        assert visit.texts("#surrogate figcaption button")[:5] == worst
        lines = "views.get(every('[data-example]')[0]).model.renderers[0].data_source.data.ys"
        real, predicted = visit(f"{lines}.map(line => [...line])")
        label = "views.get(every('[data-example]')[0]).model.center.at(-1).text.text"
        assert visit(label) == "limit 670"
        assert visit("[[671, 669], [669, 671], [671, 680]].map(([a, b]) => missedLimits('T', [a], [b]))") == [
            "This run passes the limit of 670, but its prediction does not. ",
            "The prediction passes the limit of 670, but the real curve does not. ",
            "",
        ]
        saved, suggested = (
            pd.read_csv(io.StringIO(visit.download("suggested"))),
            path.with_name("suggested.csv"),
        )
        pd.testing.assert_frame_equal(saved, pd.read_csv(suggested))
    assert real == pytest.approx(curves["T"].sel(curve=worst[0]).values, rel=1e-6)
    assert predicted == pytest.approx(validation["held_out"].sel(variable="T")[0].values, rel=1e-6)
    assert predicted == pytest.approx(real, rel=0.05)
    assert (validation["held_out"] != validation["observed"]).any()


def test_the_suggested_runs_are_listed_with_their_reasons(fitted):
    path, surrogate, *_ = fitted
    shown, runs = table_of(path.read_text("utf-8"), "suggested"), surrogate.suggest(3)

    assert shown["Why"].tolist() == runs.attrs["reasons"]
    assert shown["power"].astype(float).tolist() == pytest.approx(runs["power"].tolist(), rel=1e-3)


def test_the_command_computes_the_indices_once(fitted, tmp_path, monkeypatch):
    folder, calls, sensitivity = fitted[0].parents[1], [], fc.Surrogate.sensitivity
    monkeypatch.setattr(fc.Surrogate, "sensitivity", lambda model: calls.append(model) or sensitivity(model))
    options = ["--inputs", folder / "inputs.csv", "--outputs", "peak(T)", "--suggest", 1, "--out", tmp_path]
    app(["surrogate", *map(str, [folder / "runs.nc", *options])], result_action="return_value")

    shown = table_of((tmp_path / "report.html").read_text("utf-8"), "index-table")
    assert (len(calls), shown["Input"].tolist()) == (1, ["wall", "power", "gap"])


@pytest.fixture(scope="module")
def of_numbers(fitted, tmp_path_factory):
    path = tmp_path_factory.mktemp("of_numbers") / "report.html"
    *_, curves, inputs = fitted
    numbers = fc.traits(curves, ["peak(T)", "final(P)"])
    surrogate, limits = (
        fc.Surrogate(["plain"], random_state=0).fit(inputs, numbers),
        fc.exceedance(curves, {"T": 670}),
    )
    model = fc.CurveClustering(random_state=0).fit(curves)
    report.write(model, curves, path, inputs, surrogate=surrogate, limits=limits)
    return path, surrogate


def test_a_surrogate_of_numbers_has_sliders_and_figures(browser, of_numbers):
    path, surrogate = of_numbers
    with Visit(browser, path, "#what=100,10,0") as visit:
        told = visit(
            "Object.fromEntries(every('[data-number]').map(cell => [cell.dataset.number, cell.textContent]))"
        )
        exact = surrogate.predict(pd.read_csv(io.StringIO(visit.download("inputs")))).iloc[0]
    assert {name: float(text.split()[0]) for name, text in told.items()} == pytest.approx(
        dict(exact), rel=0.01
    )
    assert "past the limit of 670" in told["peak(T)"]
    bars = fc.plot.validation(surrogate, ax=Figure().subplots()).patches
    assert [bar.get_height() for bar in bars] == sorted(surrogate.validation_["Q2_by_variable"].values)


def test_the_keyboard_reaches_every_control(browser, fitted):
    with Visit(browser, fitted[0]) as visit:
        page = visit.page
        visit("""every("details").forEach(each => each.open = true);
            window.unreached = new Set(every("a, button, input, select, summary")
                .filter(each => each.checkVisibility()));
            addEventListener("focusin", event => unreached.delete(event.target));
            window.swallowed = [];
            addEventListener("keydown", event => event.defaultPrevented && swallowed.push(event.key)); 0""")
        count = visit("unreached.size")
        for _ in range(count + visit("every('.plot, .wide').length")):  # These may be stops too.
            page.keyboard.press("Tab")
        assert count > 80
        assert visit("[...unreached].map(each => each.outerHTML)") == []

        page.focus("#run-table tbody button")
        for key in ("PageUp", "ArrowDown", "p", "Tab", "Enter"):
            page.keyboard.press(key)
        assert (visit("state.run"), visit("swallowed"), visit("document.activeElement.id")) == (
            "run_1",
            [],
            "explore",
        )
        page.press("nav [href='#what-if']", "Enter")
        visit("0")
        for key in ("Tab", "Tab", "End"):
            page.keyboard.press(key)
        assert (visit("state.run"), visit("state.what.split(',')[0]")) == ("run_1", "100")
        page.press("#tree [data-step='1']", "Space")
        assert (visit("groups.length"), visit("document.activeElement.dataset.step")) == (3, "1")


def test_every_chart_is_printed_on_a4_from_both_themes(browser, fitted):
    # Firefox cannot be told to take another medium, so the style sheet's conditions are turned by hand.
    set_media = """(holds => { for (const rule of document.styleSheets[0].cssRules) {
        const own = rule.media && (rule.own ??= rule.conditionText);
        if (own) rule.media.mediaText = new RegExp(holds).test(own) ? "all" : "not all"; } })"""
    inked = """every("canvas.paper").filter(canvas => canvas.offsetWidth).map(canvas => {
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        let count = 0;
        for (let i = 0; i < data.length; i += 4)
            count += data[i + 3] > 60 && Math.abs(data[i] - data[i + 2]) > 60;
        return count; })"""
    wipe = "every('canvas.paper').forEach(canvas => canvas.getContext('2d').reset())"
    with Visit(browser, fitted[0], "#search=complete", viewport={"width": 718, "height": 1000}) as visit:
        for theme in ("dark", "light"):
            visit(f"document.documentElement.style.colorScheme = '{theme}'; {set_media}('{theme}')")
            is_dark = visit("getComputedStyle(document.body).backgroundColor") == "rgb(22, 22, 22)"
            assert is_dark == (theme == "dark")
            visit.paint()
            visit(f"{wipe}; dispatchEvent(new Event('beforeprint'))")
            visit(f"document.documentElement.style.colorScheme = ''; {set_media}('print')")
            counts = visit(inked)
            assert len(counts) == visit("every('.plot').length")
            assert min(counts) > 100
            filters = "[document.body, ...every('canvas.paper')].map(each => getComputedStyle(each).filter)"
            assert visit(filters) == ["none"] * (len(counts) + 1)
        assert visit("document.documentElement.scrollWidth") <= 718
        assert visit("new Set(every('#run-table td button').map(each => each.offsetHeight)).size") == 1
        assert visit.texts("#shown")[0].startswith("48 of 48 runs: matching “complete”.")
        assert visit.page.inner_text("#run-table thead").split()[:3] == ["Run", "Cluster", "Distance"]
    if browser.browser_type.name == "chromium":
        with Visit(browser, fitted[0]) as visit:
            for theme in ("dark", "light"):
                visit.page.emulate_media(color_scheme=theme)
                visit(wipe)
                visit.paint()
                streams = re.findall(rb"stream\n(x.*?)endstream", visit.page.pdf(format="A4"), re.S)
                drawing = b"".join(map(zlib.decompress, streams))
                # The charts reach the paper as paths. Only the bars past the limit are filled with this red.
                assert b".8941 0 .2275 rg" in drawing
                assert min(visit(inked.replace(".filter(canvas => canvas.offsetWidth)", ""))) > 100
