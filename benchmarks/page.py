"""The report in Chromium: its size, how soon it opens, and how well its sliders follow a surrogate."""

import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import funcclust as fc
from benchmarks.measure import header, row

CODES = Path(__file__).parents[2] / "shared" / "data" / "codes"
CAMPAIGNS = ("control_cruise", "pybamm_discharge", "wntr_leak")
# Each step is timed from the slider's event until the next frame has been painted.
_DRAG = """async settings => {
    const steps = [];
    byId("guess").scrollIntoView();
    for (const shares of settings) {
        handles.forEach((handle, i) => handle.value = Math.floor(shares[i] * (+handle.max + 1)));
        const start = performance.now();
        handles[0].dispatchEvent(new Event("input", { bubbles: true }));
        await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
        const { xs: [x], ys: [y] } = guess.curve.data_source.data;
        const inputs = stopsNow().map((stop, i) => sliders[i].values[stop]);
        steps.push({ ms: performance.now() - start, inputs, x, y });
    }
    return steps;
}"""


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-gpu", "--disable-background-networking"],
        )
        page = browser.new_page(offline=True)
        page.goto(path.as_uri())
        page.wait_for_selector("body[aria-busy=false]")
        yield page


def write_large(path: Path) -> None:
    """Write the page of 20,000 noisy runs of 256 points, with two regimes and a surrogate of 200 of them."""
    rng, time = np.random.default_rng(0), np.linspace(0, 1, 256)
    inputs = pd.DataFrame(rng.random((20_000, 4)), columns=list("abcd"))
    a, b, c, d = inputs.to_numpy().T[..., None]
    curves = (3 * (a > 0.7) + b) * time + c * np.sin((5 + d) * time) + rng.normal(0, 0.02, (20_000, 256))
    surrogate = fc.Surrogate(random_state=0).fit(inputs[:200], curves[:200], time)
    model = fc.CurveClustering(random_state=0).fit(curves, grid=time)
    fc.report.write(model, curves, path, inputs, grid=time, surrogate=surrogate)


def time_large(path: Path) -> None:
    header("MB", "seconds to the first screen", "to all charts", "ms for a slider's step: median", "95%")
    for _ in range(3):
        with opened(path) as page:
            times = page.evaluate(
                "[performance.getEntriesByName('first screen')[0].startTime, performance.now()]"
            )
            steps = page.evaluate(_DRAG, np.random.default_rng(0).random((100, 4)).tolist())
        delays = np.quantile([step["ms"] for step in steps], [0.5, 0.95])
        row(path.stat().st_size / 1e6, *np.divide(times, 1000), *delays)


def slider_errors(name: str, path: Path) -> None:
    """Compare the curve that the browser draws with `predict`, at settings that the page never checked."""
    saved = np.load(CODES / f"{name}.npz")
    curves, time = saved["values"][..., 0], saved["grid"]
    inputs = pd.DataFrame(saved["inputs"], columns=saved["input_names"])
    model = fc.CurveClustering(random_state=0).fit(curves, grid=time)
    surrogate = fc.Surrogate(random_state=0).fit(inputs, curves, time, regimes=model)
    fc.report.write(model, curves, path, inputs, grid=time, surrogate=surrogate)
    with opened(path) as page:
        steps = page.evaluate(_DRAG, np.random.default_rng(1).random((300, inputs.shape[1])).tolist())
        stated = page.evaluate("data.sketch.variables[guess.name].error")
    exact = surrogate.predict(pd.DataFrame([step["inputs"] for step in steps], columns=surrogate.inputs_))
    drawn = np.array([np.interp(time, step["x"], step["y"]) for step in steps])
    errors = np.fmax.reduce(abs(drawn - exact), axis=1) / (np.nanmax(curves) - np.nanmin(curves))
    row(name, *(f"{error:.2%}" for error in (*np.nanquantile(errors, [0.5, 0.95]), stated)))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        write_large(path := Path(folder, "report.html"))
        time_large(path)
        header("campaign", "error of the sliders: median", "95th percentile", "as the page states it")
        for name in CAMPAIGNS if CODES.exists() else ():
            slider_errors(name, path)
