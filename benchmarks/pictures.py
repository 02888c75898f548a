"""Draw the pictures of the manual: ``make pictures``."""

import contextlib
import re
import shutil
import tempfile
from pathlib import Path

from matplotlib.figure import Figure

import funcclust as fc
from benchmarks.campaigns import reference

IMAGES = Path(__file__).parents[1] / "docs" / "images"


def side_by_side(name: str, variable: str, k: int) -> None:
    campaign = getattr(reference, name)()
    curves = fc.from_runs(campaign.runs)
    curves = curves.rename(dict(zip(curves.data_vars, campaign.variables, strict=True)))
    figure = Figure((10, 3.4), dpi=100, layout="constrained")
    for ax, n_clusters in zip(figure.subplots(1, 2), (k, "auto"), strict=True):
        model = fc.CurveClustering(n_clusters, random_state=0).fit(curves)
        fc.plot.clusters(model, variable, ax=ax)
        ax.set_title(f"n_clusters={n_clusters!r}", loc="left", fontsize=10)
    figure.savefig(IMAGES / f"{name}.png")


def from_page(page: Path) -> None:
    """Run a page's code beside the mock campaign, and keep the pictures that the page shows."""
    text = page.read_text("utf-8")
    drawn = [name for name in re.findall(r'savefig\("(.+?)"', text) if f"images/{name}" in text]
    if drawn:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            fc.datasets.write_campaign(Path(), 300)
            exec("\n".join(re.findall(r"^```python\n(.*?)^```", text, re.M | re.S)), {})
            for name in drawn:
                shutil.copy(name, IMAGES)


def photograph_report() -> None:
    """This needs Playwright, and Chromium on the path."""
    from playwright.sync_api import sync_playwright

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        fc.datasets.write_campaign(folder, 300)
        curves, path = fc.read(f"{folder}/runs"), Path(folder, "report.html")
        model = fc.CurveClustering(random_state=0).fit(curves)
        findings = fc.report.write(
            model, curves, path, f"{folder}/inputs.csv", title="A mock loss-of-coolant study"
        )
        findings.write_picture(IMAGES / "clusters.png")
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 1280, "height": 940}, offline=True)
        page.goto(path.as_uri())
        page.wait_for_selector("body[aria-busy=false]")
        page.screenshot(path=IMAGES / "report.png")


if __name__ == "__main__":
    for page in sorted(IMAGES.parent.glob("*.md")):
        from_page(page)
    side_by_side("runaway", "T", 2)
    side_by_side("point_kinetics", "power", 3)
    photograph_report()
