"""Read a page as a person would: as text, or in a browser."""

import csv
import html
import io
import re

import numpy as np
import pandas as pd
import xarray as xr

# Playwright's own waits look again only after ever longer pauses.
DRAWN = """async () => {
    for (const end = Date.now() + 60000; document.body.getAttribute("aria-busy") !== "false"; ) {
        if (Date.now() > end) throw new Error("The page was not drawn.");
        await new Promise(done => setTimeout(done, 5));
    }
}"""


def text_of(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", markup)).split())


def table_of(page, name):
    rows = re.search(rf'<table id="{name}">(.*?)</table>', page, re.S)[1].split("<tr")[1:]
    cells = [[text_of(cell) for cell in re.split(r"<t[dh]\b[^>]*>", row)[1:]] for row in rows]
    return pd.DataFrame(cells[1:], columns=cells[0])


def campaign(path):
    """Return the curves and the inputs of a campaign that a real code has run."""
    saved = np.load(path)
    names = [f"run_{number}" for number in range(len(saved["values"]))]
    variables = {
        str(name): (("curve", "time"), saved["values"][..., i]) for i, name in enumerate(saved["channels"])
    }
    inputs = pd.DataFrame(saved["inputs"], columns=saved["input_names"]).assign(run=names)
    return xr.Dataset(variables, {"curve": names, "time": saved["grid"]}), inputs


class Visit:
    """A page, with every request and complaint that it has made."""

    def __init__(self, browser, path, view="", **settings):
        self.page, self.requests, self.complaints = browser.new_page(**settings), [], []
        self.page.on("request", lambda request: self.requests.append(request.url))
        for event in ("pageerror", "console", "dialog"):
            self.page.on(event, lambda complaint: self.complaints.append(str(complaint)))
        self.page.goto(path.as_uri() + view)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.page.close()
        self.check()

    def check(self):
        assert not self.complaints, self.complaints
        assert [url for url in self.requests if not url.startswith(("data:", "file:", "blob:"))] == []

    def __call__(self, script):
        """Evaluate a script once the page is drawn."""
        self.page.evaluate(DRAWN)
        return self.page.evaluate(script)

    def texts(self, selector):
        return self(
            f"every('{selector}').filter(each => each.offsetWidth).map(each => each.innerText.trim())"
        )

    def column(self, number):
        return self.texts(f"#run-table td:nth-child({number})")

    def found(self):
        return sorted(self("listed.map(row => runs.name[row])"))

    def drawn(self, layer, what="name"):
        return self(
            f"Array.from(lines.{layer}.data_source.data.{what}, each => each.buffer ? [...each] : each)"
        )

    def paint(self):
        """Wait out Bokeh's pause between paintings. Its promise `ready` can stay open on a busy machine."""
        self("new Promise(done => setTimeout(done, 40)).then(() => new Promise(requestAnimationFrame))")

    def ranges(self, plot):
        """Return the ends of both axes, once the plot has been painted."""
        self.paint()
        ends = "(({ x_range: x, y_range: y }) => [[x.start, x.end], [y.start, y.end]])"
        return self(f"{ends}(views.get(byId('{plot}')).model)")

    def is_in_view(self, name):
        self("new Promise(requestAnimationFrame)")
        return self(
            f"(box => box.top >= -1 && box.bottom <= innerHeight + 1)(byId('{name}').getBoundingClientRect())"
        )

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

    def enter(self, selector, text):
        """Type with real keys, since Firefox reports no change after `fill`."""
        self.page.locator(selector).select_text()
        self.page.press(selector, "Delete")
        self.page.keyboard.type(text)
        self.page.press(selector, "Tab")

    def download(self, what):
        """Return the text of the file that a button saves."""
        self(
            "URL.createObjectURL = file => (window.saved = file, '');"
            "HTMLAnchorElement.prototype.click = () => {}; 0"
        )
        self.page.click(f"[data-save={what}]")
        return self("saved.text()")

    def downloaded_rows(self, what):
        return list(csv.DictReader(io.StringIO(self.download(what))))
