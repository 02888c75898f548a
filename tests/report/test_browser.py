"""The page as a reader uses it, in Chromium and in Firefox."""

import re

import numpy as np
import pytest
import xarray as xr
from pages import Visit

import funcclust as fc
from funcclust import report
from funcclust.cli.clustering import read_names


def test_the_table_sorts_searches_downloads_and_remembers(revisit, path, study, tag):
    with revisit(path) as visit:
        page = visit.page
        assert visit.column(1)[7] == tag
        assert not page.is_visible("#aligned")  # These runs are in step already.
        page.get_by_role("button", name="Distance").click()
        assert list(map(float, visit.column(3))) == sorted(map(float, visit.column(3)))
        page.get_by_role("button", name="Distance").click()
        assert visit.column(1)[0] == "run_5"
        for words, found in [("run 15", ["run_15"]), ("RUN_15", ["run_15"]), ("outliers", ["run_5"])]:
            page.fill("input[type=search]", words)
            assert visit.column(1) == found
        power = study[1].set_index("run")["<i>power"]
        for words, found in {
            "stopped": range(100, 104),
            "cluster 2": range(140, 160),
            "<i>power > 2.5": np.flatnonzero(power > 2.5),
            "cluster 1 <i>power<=1.5 complete": np.setdiff1d(
                np.flatnonzero(power.between(1, 1.5)), range(100, 104)
            ),
            "run_12, run_31": [12, 31],
        }.items():
            page.fill("input[type=search]", words)
            assert visit.found() == sorted(f"run_{number}" for number in found)
        page.fill("input[type=search]", "")
        page.select_option("#kind", "partial")
        assert sorted(visit.column(1)) == [f"run_{number}" for number in range(100, 104)]

        rows = visit.downloaded_rows("runs")
        assert [(row["Run"], row["Status"]) for row in rows] == [
            (name, "partial, stopped") for name in visit.column(1)
        ]

        link = page.input_value("#link")
        assert link == visit("location.href")
        page.evaluate("history.back()")
        page.wait_for_function("() => byId('kind').value === ''")
        assert len(visit.column(1)) == 25
        page.goto("about:blank")
        page.goto(link)
        assert (len(visit.column(1)), page.input_value("#kind")) == (4, "partial")


def test_one_selection_links_the_curves_the_inputs_and_the_table(revisit, path, study):
    values, inputs = study[0].to_dataarray().values[0], study[1].set_index("run")
    with revisit(path) as visit:
        page = visit.page
        assert "run_5" not in visit.drawn("others")
        page.uncheck("[data-tick='0']")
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
        axes = visit.ranges("inputs-plot")
        visit.drag("inputs-plot", (0.99, 0.2), (2.01, 0.8))
        page.wait_for_function("() => state.box")
        inside = inputs["<i>power"].between(1, 2) & inputs["idle"].between(0.2, 0.8)
        assert visit("listed.length") == pytest.approx(inside.sum(), abs=2)
        assert set(visit.column(2)) == {"1"}

        # The box is drawn and counted, can be typed, and leaves the axes alone.
        visit.enter("[aria-label='Least <i>power']", "1.5")
        visit.enter("[aria-label='Greatest <i>power']", "")
        visit.enter("[aria-label='Least idle']", "0.2")
        visit.enter("[aria-label='Greatest idle']", "0.8")
        inside = (inputs["<i>power"] >= 1.5) & inputs["idle"].between(0.2, 0.8)
        counts = re.findall(r"(\d+) in cluster", visit.texts("#counts")[0])
        assert list(map(int, counts)) == [0, inside[90:140].sum(), inside[140:].sum()]
        box = "(box => [box.visible, box.left, box.top])(scatters.get('inputs-plot').box)"
        assert visit(box) == [True, 1.5, 0.8]
        assert visit.ranges("inputs-plot") == axes
        page.click("[data-clear=box]")
        assert (len(visit.found()), visit(box)[0]) == (160, False)

        page.click("#reset")
        page.mouse.click(*visit.spot("curves", 5, 55))
        page.wait_for_function("() => state.run")
        assert int(visit.drawn("chosen")[0][4:]) >= 140


@pytest.fixture(scope="module")
def pulses(tmp_path_factory):
    path = tmp_path_factory.mktemp("pulses") / "report.html"
    t, delays = np.linspace(0, 10, 2001), np.linspace(3, 7, 40)
    curves = 1e-3 + np.exp(-np.square(t - delays[:, None]))
    curves[0, 1900] = 1.5  # One point, which thinning must keep.
    model = fc.CurveClustering(1).fit(curves, grid=t)
    limits, inputs = fc.exceedance(curves, 1.2, grid=t), {"delay": delays}
    report.write(model, curves, path, inputs, grid=t, limits=limits)
    return path


def test_the_view_zooms_and_takes_a_log_axis_aligned_time_and_colours(browser, pulses):
    with Visit(browser, pulses) as visit:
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
        assert visit.ranges("curves")[0] == pytest.approx([4, 6], abs=0.1)
        page.click("#run-table [data-run='1'] button")
        (start, end), (_, top) = visit.ranges("curves")
        assert start <= 0 < 10 <= end
        assert top >= 1
        assert visit.is_in_view("curves")
        page.click("[data-zoom=in]")
        assert visit.ranges("curves")[0] == pytest.approx(np.linspace(start, end, 5)[[1, 3]], abs=0.05)
        page.check("[name=log]")
        assert visit("views.get(byId('curves')).model.y_scale.type") == "LogScale"
        page.click("[data-kind=past-limit]")
        assert max(visit.drawn("others", "ys")[0]) == pytest.approx(1.5, rel=0.01)
        assert visit("document.querySelectorAll('#modes .plot').length") == 3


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


def test_the_cards_need_no_script(browser, path, findings):
    if browser.browser_type.name == "firefox":
        pytest.skip("Playwright cannot turn scripts off in Firefox.")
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


@pytest.fixture(scope="module")
def namesakes(tmp_path_factory):
    path = tmp_path_factory.mktemp("namesakes") / "report.html"
    values = np.random.default_rng(0).random((3, 20, 1)) + np.arange(20)[:, None] % 2 * 9 * np.linspace(
        0, 1, 30
    )
    data = {
        name: (("curve", "time"), each * 1e40**i)
        for i, (name, each) in enumerate(zip("abc", values, strict=True))
    }
    curves = xr.Dataset(data, {"curve": ["same"] * 20, "time": np.arange(30.0)})
    report.write(fc.CurveClustering(2, random_state=0).fit(curves), curves, path)
    return path, curves


def test_quick_changes_of_variable_and_repeated_names(browser, namesakes):
    path, curves = namesakes
    with Visit(browser, path) as visit:
        assert len(set(visit.column(1))) == 20
        visit(
            "(async () => { update({variable: 'b'}); "
            "await new Promise(done => setTimeout(done)); update({variable: 'c'}); })()"
        )
        assert max(map(max, visit.drawn("others", "ys"))) == pytest.approx(curves["c"].max().item(), rel=1e-3)


def test_the_tree_shows_its_evidence_and_all_views_follow_a_cut(revisit, path, findings, study):
    curves, model = study[0], findings.model
    with revisit(path) as visit:
        page = visit.page
        page.click("[data-split='1']")
        split = model.tree_.splits[1]
        assert f"in {split.stability:.0%} of resamples" in visit.texts("[data-evidence]")[0]
        assert model.tree_.condition(split, 1) in visit.texts("#sides-key")[0]
        bars = visit(
            "(({ right, top }) => [[...right], [...top]])"
            "(views.get(byId('histogram')).model.renderers[0].data_source.data)"
        )
        above = sum(count for right, count in zip(*bars, strict=True) if right > split.threshold + 1e-9)
        assert above == pytest.approx(159 * model.tree_.shares[4], abs=1)
        assert len(set(visit.drawn("sides", "color"))) == 2

        for steps, k in [([1, 1], 5), ([0, -1], 2)]:
            for step in steps:
                page.click(f"#tree [data-step='{step}']")
            labels, shown = model.cut(k, curves), np.array(visit("groupOfRow"))
            assert len({*zip(labels, shown, strict=True)}) == k + 1 == len(set(shown))
            sizes = [int(re.search(r"(\d+) runs?", text)[1]) for text in visit.texts(".share")]
            assert sizes == np.unique(shown[shown >= 0], return_counts=True)[1].tolist()
            assert len(set(visit.drawn("others", "color"))) == k + 1  # The skipped run is grey.
            assert visit.column(2)[:5] == list(map(str, shown[:5]))


def test_the_table_of_names_gives_the_regimes_that_the_page_shows(revisit, path, study, tag, tmp_path):
    with revisit(path) as visit:
        for group, name in enumerate(["=cold", tag, tag], 1):
            visit.enter(f"#names label:nth-child({group}) input", name)
        assert {"run": "run_5", "name": "'=cold"} in visit.downloaded_rows("names")  # It is an outlier.
        visit.page.click("#run-table [data-run=run_5] button")
        visit.enter("#run-name", "broken, badly")
        visit.page.click("#reset")
        assert visit.texts(".regime .name") == ["=cold", tag, tag]
        assert visit.texts(".merged") == ["Your name merges 1 and 2: 44% together."] * 2
        assert set(visit.drawn("others", "color")) == set(visit("[BLUE, ORANGE, GREY]"))
        shown, table = visit("everyRun.map(nameOfRow)"), visit.download("names")
    assert ',"=' not in table
    (tmp_path / "names.csv").write_text(table, "utf-8")
    with pytest.warns(UserWarning, match="Set aside 1"):
        model = fc.CurveClustering(random_state=0).fit(study[0], names=read_names(tmp_path / "names.csv"))
    assert model.assign(study[0])["name"].values.tolist() == shown


@pytest.fixture(scope="module")
def spike(tmp_path_factory):
    path = tmp_path_factory.mktemp("spike") / "report.html"
    coarse = np.linspace(0, 10, 21)
    fine = np.union1d(coarse, [5.2])
    runs = [(coarse, 445.97 + i / 1000 + 0 * coarse) for i in range(30)] + [
        (fine, np.where(fine == 5.2, 900, 446))
    ]
    curves = fc.from_runs(runs)
    model, name = fc.CurveClustering(1).fit(curves), next(iter(curves))
    assert curves[name].max() < 800
    report.write(model, curves, path, limits=fc.exceedance(curves, above=800, below=100))
    return path


def test_picture_and_verdict_agree_on_a_limit(browser, spike):
    with Visit(browser, spike) as visit:
        low, high = visit.ranges("curves")[1]
        assert low < 100 < 900 < high
        labels = (
            "views.get(byId('curves')).model.center.filter(each => each.text).map(each => each.text.text)"
        )
        assert visit(labels) == ["limit 800", "limit 100"]
        assert [text.split(": ")[1] for text in visit.texts(".margin")] == [
            "100 past the limit.",
            "346 short of the limit.",
        ]
        visit.page.click("[data-kind=past-limit]")
        assert (visit.found(), visit.drawn("past", "y")) == (["30"], [900])
        assert visit.drawn("past", "x") == pytest.approx([5.2], abs=0.1)
        assert visit.is_in_view("curves")

        visit("update({ run: '3' })")
        ranges = re.findall(r"is ([\d.]+) \(([\d.]+) to ([\d.]+) in", visit.texts("#card")[0])
        assert [tuple(map(float, each)) for each in ranges] == [(445.973, 445.97, 445.999)] * 2


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    path = tmp_path_factory.mktemp("crowd") / "report.html"
    rng, kinds = np.random.default_rng(0), np.arange(140) % 14
    levels = {"idle": 0 * kinds, "rare": 1e4 * (kinds == 0), "pairs": kinds // 2 * 10, "odd": kinds % 2 * 10}
    data = {
        name: (("curve", "time"), own[:, None] + rng.random((140, 8)) / 9) for name, own in levels.items()
    }
    curves = xr.Dataset(data, {"model": ("curve", [f"model-{kind:02}" for kind in kinds], {"role": "label"})})
    model = fc.CurveClustering(14, scale={"idle": 1, "rare": 1, "pairs": 1, "odd": 1}, random_state=0).fit(
        curves
    )
    report.write(model, curves, path)
    return path, model


def test_many_clusters_can_be_reached_on_a_phone_and_their_variables_come_first(browser, crowd):
    path, model = crowd
    with Visit(browser, path, viewport={"width": 390, "height": 800}) as visit:
        order = "[...byId('view').elements.variable.options].map(each => each.text)"
        assert visit(order) == ["pairs", "odd", "rare", "idle"]
        ticks = "views.get(byId('inputs-plot')).model.below[0].major_label_overrides.values()"
        assert visit(f"[...{ticks}].map(tick => tick.text)") == [f"model-{kind:02}" for kind in range(14)]
        assert visit("document.documentElement.scrollWidth") <= 390
        assert len(visit.texts(".regime")) == 14
        assert visit("[byId('regimes'), ...cards].every(each => each.scrollHeight <= each.clientHeight + 1)")
        sign = "getComputedStyle(byId('run-table').parentNode, '::before').content"
        assert "Scroll sideways" in visit(sign)

        off = ",".join(map(str, np.setdiff1d(range(14), model.labels_[[2, 3]])))
        visit(f"update({{ off: '{off}' }})")
        assert visit(order)[0] == visit("byId('view').elements.variable.value") == "odd"


@pytest.fixture(scope="module")
def spans(public_data, tmp_path_factory):
    path = tmp_path_factory.mktemp("spans") / "report.html"
    curves = fc.read(public_data / "netcdf" / "cmip5_tas_global_mon.nc")
    with pytest.warns(UserWarning, match="do not overlap"):
        report.write(fc.CurveClustering(random_state=0).fit(curves), curves, path)
    return path


def test_clusters_that_are_only_spans_of_time_are_said_to_be_so_first(browser, spans):
    with Visit(browser, spans) as visit:
        assert "spans that do not overlap" in visit.texts("#headline")[0]
        points = visit("scatters.get('inputs-plot').kept.data_source.data.at")
        assert all(re.match("[A-Za-z]", each) for each in points)
