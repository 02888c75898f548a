import os
import shutil
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pages import Visit

import funcclust as fc
from funcclust.report import Findings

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


@pytest.fixture(scope="module")
def revisit(browser):
    """Open each page once, since that is slow. Every test finds it in its first view."""
    visits = {}

    @contextmanager
    def revisit(path):
        visit = visits.pop(path, None) or Visit(browser, path)
        visit("update(DEFAULTS); document.activeElement.blur(); scrollTo(0, 0)")
        visit("0")
        yield visit
        visit.check()
        visits[path] = visit  # A test that fails does not hand its page on.

    return revisit


@pytest.fixture(scope="session")
def tag():
    return "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="session")
def study(tag):
    """Groups of 90, 50 and 20 runs. Run 5 is wild, 6 is empty, 7 is named `tag`, 100 to 103 stop early."""
    rng = np.random.default_rng(0)
    time, groups = np.linspace(0, 10, 30), np.repeat([0, 1, 2], [90, 50, 20])
    values = np.array([0 * time, 20 + time, 60 - time])[groups] + rng.normal(size=(160, 30))
    values[5] -= 5000
    values[6] = values[100:104, 20:] = np.nan
    names = [tag if number == 7 else f"run_{number}" for number in range(160)]
    coords = {
        "curve": names,
        "time": time,
        "</td><i>kind": ("curve", np.array(["a", "b", "<u>c"])[groups], {"role": "label"}),
        "serial": ("curve", np.arange(160) + 1000, {"role": "label"}),
    }
    curves = xr.Dataset({"<script>T</script>": (("curve", "time"), values)}, coords, {"notes": "Read <b>so"})
    power = groups + rng.uniform(0.05, 0.95, 160)
    return curves, pd.DataFrame({"run": names, "<i>power": power, "idle": rng.random(160)})


@pytest.fixture(scope="session")
def findings(study):
    curves, inputs = study
    with pytest.warns(UserWarning, match="Set aside 1"):
        model = fc.CurveClustering(random_state=0).fit(curves)
    return Findings.gather(
        model,
        curves,
        inputs=inputs,
        command="funcclust cluster <runs>",
        accuracy=model.measure_accuracy(curves),
    )


@pytest.fixture(scope="session")
def path(findings, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "report.html"
    findings.write_html(path)
    return path
