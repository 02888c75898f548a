import os
import shutil
from types import SimpleNamespace

import pytest

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        path = None
    if path is None:
        stop = pytest.fail if os.environ.get("FUNCCLUST_REQUIRE_BROWSER") else pytest.skip
        stop("this needs playwright, and chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=[*QUIET, "--no-first-run", "--disable-sync"]
        )


@pytest.fixture(scope="module")
def address(findings, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "report.html"
    findings.write_html(path)
    return path.as_uri()


@pytest.fixture
def visit(browser, address):
    visit = SimpleNamespace(page=browser.new_page(offline=True), requests=[], complaints=[])
    visit.page.on("request", lambda request: visit.requests.append(request.url))
    for event in ("pageerror", "console", "dialog"):
        visit.page.on(event, lambda complaint: visit.complaints.append(complaint))
    visit.page.goto(address)
    yield visit
    visit.page.close()


def column(page, number):
    return page.locator(f"#run-table tbody td:nth-child({number})").all_text_contents()


def test_the_page_loads_alone_and_without_errors(visit, address):
    assert visit.complaints == []
    assert [url for url in visit.requests if not url.startswith("data:")] == [address]
    assert visit.page.evaluate("Array.from(document.images, image => image.naturalWidth > 0)") == [True] * 5
    assert visit.page.evaluate("Array.from(document.links).every(link => document.querySelector(link.hash))")


def test_the_table_sorts_numbers_as_numbers_and_names_naturally(visit):
    page = visit.page
    for descending in (False, True):
        page.get_by_role("button", name="Distance").click()
        *distances, skipped = column(page, 3)
        assert list(map(float, distances)) == sorted(map(float, distances), reverse=descending)
        assert skipped == ""
    assert column(page, 1)[0] == "run_5"

    page.get_by_role("button", name="Run").click()
    assert column(page, 1)[1:] == [f"run_{number}" for number in range(160) if number != 7]


def test_the_table_filters(visit):
    page = visit.page
    page.fill("#filter", "RUN_15")
    assert column(page, 1) == ["run_15", *(f"run_{number}" for number in range(150, 160))]
    page.select_option("#cluster", "0")
    assert column(page, 1) == ["run_15"]

    page.fill("#filter", "")
    page.select_option("#kind", "outlier")
    assert column(page, 1) == ["run_5"]
    assert page.inner_text("#shown") == "1 of 160 rows"


def test_names_like_tags_show_as_text(visit, tag):
    page = visit.page
    assert column(page, 1)[7] == tag
    text = page.inner_text("body")
    for name in ("<script>T</script>", "<i>power", "</td><i>kind", "<u>c", "Read <b>so", "cluster <runs>"):
        assert name in text
    assert page.locator("script").count() == 1
    assert page.locator("b, u, img[src=x]").count() == 0
