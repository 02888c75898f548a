"""The page as a reader uses it, in Chromium and in Firefox."""

import csv
import io
import os
import shutil

import numpy as np
import pytest

import funcclust as fc
from funcclust import report

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PROGRAMS = {
    "chromium": ["chromium", "chromium-browser", "google-chrome"],
    "firefox": ["firefox-esr", "firefox"],
}


@pytest.fixture(scope="module", params=PROGRAMS)
def browser(request):
    path = next(filter(None, map(shutil.which, PROGRAMS[request.param])), None)
    if path is None:
        stop = pytest.fail if os.environ.get("FUNCCLUST_REQUIRE_BROWSER") else pytest.skip
        stop(f"this needs {request.param} on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        if request.param == "firefox":
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=path)
        else:
            yield playwright.chromium.launch(
                executable_path=path, args=[*QUIET, "--no-first-run", "--disable-sync"]
            )


class Visit:
    """A page, with every request and complaint that it has made."""

    def __init__(self, browser, path, **settings):
        self.page, self.requests, self.complaints = browser.new_page(**settings), [], []
        self.page.on("request", lambda request: self.requests.append(request.url))
        for event in ("pageerror", "console", "dialog"):
            self.page.on(event, lambda complaint: self.complaints.append(str(complaint)))
        self.page.goto(path.as_uri())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.page.close()
        assert self.complaints == []
        assert [url for url in self.requests if not url.startswith(("data:", "file:", "blob:"))] == []

    def __call__(self, script):
        """Evaluate a script once the page is drawn."""
        self.page.wait_for_selector("body[aria-busy=false]")
        return self.page.evaluate(script)

    def column(self, number):
        return self(
            f"[...document.querySelectorAll('#run-table td:nth-child({number})')].map(c => c.textContent)"
        )

    def drawn(self, layer, what="name"):
        return self(f"lines.{layer}.data_source.data.{what}.map(each => each.buffer ? [...each] : each)")

    def spot(self, plot, x, y):
        """Where a point of a plot is in the window."""
        self(f"byId('{plot}').scrollIntoView()")
        return self(
            f"""(() => {{ const view = views.get(byId('{plot}')), box = view.el.getBoundingClientRect();
            const {{ x_scale, y_scale }} = view.frame;
            return [box.x + x_scale.compute({x}), box.y + y_scale.compute({y})]; }})()"""
        )

    def drag(self, plot, start, stop):
        start, stop = self.spot(plot, *start), self.spot(plot, *stop)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*stop, steps=4)
        self.page.mouse.up()


@pytest.fixture(scope="module")
def path(findings, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "report.html"
    findings.write_html(path)
    return path


def test_the_table_sorts_searches_downloads_and_remembers(browser, path, tag):
    with Visit(browser, path) as visit:
        page = visit.page
        assert visit.column(1)[7] == tag
        page.get_by_role("button", name="Distance").click()
        assert list(map(float, visit.column(3))) == sorted(map(float, visit.column(3)))
        page.get_by_role("button", name="Distance").click()
        assert visit.column(1)[0] == "run_5"
        for words, found in [("run 15", ["run_15"]), ("RUN_15", ["run_15"]), ("outliers", ["run_5"])]:
            page.fill("input[type=search]", words)
            assert visit.column(1) == found
        page.fill("input[type=search]", "")
        page.select_option("#kind", "partial")
        assert sorted(visit.column(1)) == [f"run_{number}" for number in range(100, 104)]

        page.evaluate(
            "const make = URL.createObjectURL; URL.createObjectURL = file => make(window.saved = file); 0"
        )
        page.evaluate("HTMLAnchorElement.prototype.click = () => {}; 0")
        page.click("#download")
        rows = list(csv.DictReader(io.StringIO(visit("saved.text()"))))
        assert [(row["Run"], row["Status"]) for row in rows] == [
            (name, "partial") for name in visit.column(1)
        ]

        link = visit("location.href")
        page.evaluate("history.back()")
        page.wait_for_function("() => byId('kind').value === ''")
        assert len(visit.column(1)) == 25
        page.goto("about:blank")
        page.goto(link)
        assert (len(visit.column(1)), page.input_value("#kind")) == (4, "partial")


def test_one_selection_links_the_curves_the_inputs_and_the_table(browser, path, study):
    values, inputs = study[0].to_dataarray().values[0], study[1].set_index("run")
    with Visit(browser, path) as visit:
        page = visit.page
        assert "run_5" not in visit.drawn("others")
        page.uncheck("[data-cluster='0']")
        assert sorted(visit.drawn("others")) == sorted(f"run_{number}" for number in range(90, 160))
        assert visit("scatters.get('plane').kept.data_source.data.x.length") == 70
        page.click("#reset")

        page.locator("#run-table tbody tr").nth(5).click()
        np.testing.assert_allclose(visit.drawn("chosen", "ys")[0], values[5], atol=0.01)
        assert len(visit.drawn("others")) == 88  # Its own cluster.
        assert f"its peak is {values[5].max():.0f}" in page.inner_text("#card")
        page.click("#card button")

        page.mouse.click(*visit.spot("inputs-plot", *inputs.loc["run_150"]))
        page.wait_for_function("() => state.run")
        assert visit.drawn("chosen") == ["run_150"]
        visit.drag("inputs-plot", (0.99, 0.2), (2.01, 0.8))
        page.wait_for_function("() => state.box")
        inside = inputs["<i>power"].between(1, 2) & inputs["idle"].between(0.2, 0.8)
        assert visit("listed.length") == pytest.approx(inside.sum(), abs=2)
        assert set(visit.column(2)) == {"1"}

        page.click("#reset")
        page.mouse.click(*visit.spot("curves", 5, 55))
        page.wait_for_function("() => state.run")
        assert int(visit.drawn("chosen")[0][4:]) >= 140


def test_the_view_zooms_and_takes_a_log_axis_aligned_time_and_colours(browser, tmp_path):
    t, delays = np.linspace(0, 10, 2001), np.linspace(3, 7, 40)
    curves = 1e-3 + np.exp(-np.square(t - delays[:, None]))
    curves[0, 1900] = 1.5  # One point, which thinning must keep.
    model = fc.CurveClustering(1).fit(curves, grid=t)
    limits, inputs = fc.exceedance(curves, 1.2, grid=t), {"delay": delays}
    surrogate = fc.Surrogate(["plain"], random_state=0)
    report.write(model, curves, tmp_path / "a.html", inputs, grid=t, limits=limits)
    with Visit(browser, tmp_path / "a.html") as visit:
        page = visit.page

        def peak_times():
            pairs = zip(visit.drawn("others", "xs"), visit.drawn("others", "ys"), strict=True)
            return [x[np.argmax(y)] for x, y in pairs if max(y) < 1.2]

        assert np.ptp(peak_times()) > 3.5
        page.check("[name=aligned]")
        assert np.ptp(peak_times()) < 0.2
        page.select_option("[name=color]", label="delay")
        assert len(set(visit.drawn("others", "color"))) == 8
        page.set_checked("[name=log]", False)
        visit.drag("curves", (4, 0.2), (6, 0.8))
        span = "[views.get(byId('curves')).model.x_range].flatMap(range => [range.start, range.end])"
        assert visit(span) == pytest.approx([4, 6], abs=0.1)
        page.check("[name=log]")
        assert visit("views.get(byId('curves')).model.y_scale.type") == "LogScale"
        page.click("[data-kind=past-limit]")
        assert max(visit.drawn("others", "ys")[0]) == pytest.approx(1.5, rel=0.01)
        assert visit("document.querySelectorAll('#modes .plot').length") == 3
    report.write(
        model, curves, tmp_path / "b.html", inputs, grid=t, surrogate=surrogate.fit(inputs, curves, t)
    )
    with Visit(browser, tmp_path / "b.html") as visit:
        assert visit("document.querySelectorAll('#surrogate .plot').length") == 2


def test_names_stay_text_and_a_narrow_page_fits(browser, path):
    with Visit(browser, path, viewport={"width": 390, "height": 800}) as visit:
        visit("document.querySelectorAll('details').forEach(each => each.open = true)")
        text = visit.page.inner_text("body")
        for name in (
            "<script>T</script>",
            "<i>power",
            "</td><i>kind",
            "<u>c",
            "Read <b>so",
            "cluster <runs>",
        ):
            assert name in text
        assert visit("document.querySelectorAll('b, u, img[src=x]').length") == 0
        assert visit("document.documentElement.scrollWidth") <= 390
        assert visit("byId('curves').offsetHeight") >= 300


def test_the_page_prints_has_a_dark_theme_and_needs_no_script(browser, path, findings):
    if browser.browser_type.name == "firefox":
        pytest.skip("Playwright cannot change these settings in Firefox.")
    with Visit(browser, path, color_scheme="dark") as visit:
        assert visit("getComputedStyle(document.body).backgroundColor") == "rgb(22, 22, 22)"
        visit.page.select_option("#kind", "partial")
        visit.column(1)
        visit.page.emulate_media(media="print")
        visit.page.wait_for_selector("canvas.paper")
        assert visit.page.inner_text("#shown") == "4 of 160 runs: partial runs."
        assert visit.page.inner_text("#run-table thead").split()[:3] == ["Run", "Cluster", "Distance"]
    with Visit(browser, path, java_script_enabled=False) as visit:
        assert visit.page.is_visible("#picture img")
        assert findings.clusters[1].shape in visit.page.inner_text("#regimes")


def test_a_notebook_shows_the_same_page(browser, findings, tmp_path):
    (tmp_path / "a.html").write_text(
        "<!DOCTYPE html><meta charset=utf-8>" + report.Findings.of_model(findings.model)._repr_html_(),
        "utf-8",
    )
    with Visit(browser, tmp_path / "a.html") as visit:
        frame = visit.page.frame_locator("iframe")
        frame.locator("#filter").fill("run 15")
        frame.locator("#shown", has_text="1 of ").wait_for()
        assert frame.locator("#run-table td").first.text_content() == "run_15"


def test_quick_changes_of_variable_and_repeated_names(browser, tmp_path):
    import xarray as xr

    values = np.random.default_rng(0).random((3, 20, 1)) + np.arange(20)[:, None] % 2 * 9 * np.linspace(
        0, 1, 30
    )
    data = {
        name: (("curve", "time"), each * 1e40**i)
        for i, (name, each) in enumerate(zip("abc", values, strict=True))
    }
    curves = xr.Dataset(data, {"curve": ["same"] * 20, "time": np.arange(30.0)})
    report.write(fc.CurveClustering(2, random_state=0).fit(curves), curves, tmp_path / "page.html")
    with Visit(browser, tmp_path / "page.html") as visit:
        assert len(set(visit.column(1))) == 20
        visit(
            "(async () => { update({variable: 'b'}); "
            "await new Promise(done => setTimeout(done)); update({variable: 'c'}); })()"
        )
        assert max(map(max, visit.drawn("others", "ys"))) == pytest.approx(curves["c"].max().item(), rel=1e-3)
