"""Fill the templates of the page, which a file and a notebook both show."""

import base64
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from funcclust import plot
from funcclust.curves.traits import TRAITS
from funcclust.model.notes import all_notes
from funcclust.model.tree import STABLE
from funcclust.report import descriptions, enough, evidence, figures, wording
from funcclust.report.accuracy_wording import accuracy_notes
from funcclust.report.facts import Facts
from funcclust.report.payload import payload
from funcclust.report.sketch import COVERAGE
from funcclust.words import counted, percent


def report_html(findings: Facts) -> str:
    clustering, splits, dendrogram = findings.clustering, evidence.splits(findings.clustering), None
    if (hierarchy := clustering.assigner.hierarchy()) is not None and len(hierarchy[0]):
        dendrogram = figures.picture(lambda axes: plot.dendrogram(clustering, ax=axes[0]))
    context = {
        "findings": findings,
        "notes": all_notes(clustering, with_choice=False) + findings.caveats,
        "accuracy_notes": accuracy_notes(findings),
        "version": version("funcclust"),
        "splits": splits,
        "dendrogram": dendrogram,
        "payload": payload(findings, splits),
        "library": _library(),
    }
    return _templates().get_template("report.html").render(context)


def notebook_html(findings: Facts) -> str:
    """Return the page in a frame of its own, under a line that shows even where frames do not."""
    template = _templates().get_template("notebook.html")
    return template.render(headline=wording.headline(findings), page=report_html(findings))


def _library() -> str:
    """Return BokehJS from the files of its Python package, which is slow to import."""
    spec = find_spec("bokeh")
    assert spec is not None
    folder = Path(str(spec.origin)).parent / "server" / "static" / "js"
    return "\n".join((folder / f"{name}.min.js").read_text("utf-8") for name in ("bokeh", "bokeh-api"))


def _number(value: Any, digits: int = 4) -> str:
    """Return a cell's text: a float to a few digits, and nothing for what is missing."""
    if pd.isna(value):
        return ""
    if not isinstance(value, float | np.floating):
        return str(value)
    return f"{value:.0f}" if 10 ** (digits - 1) <= abs(float(value)) < 1e6 else f"{value:.{digits}g}"


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("funcclust.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "color": plot.cluster_color,
        "counted": counted,
        "number": _number,
        "percent": percent,
        "png": lambda content: "data:image/png;base64," + base64.b64encode(content).decode(),
        "thousands": "{:,}".format,
    }
    templates.globals |= {"span": descriptions.span, "enough": enough, "wording": wording}
    templates.globals |= {"COVERAGE": COVERAGE, "STABLE": STABLE, "TRAITS": TRAITS}
    return templates
