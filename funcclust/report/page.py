"""Fill the templates: the report, and a model's display in a notebook."""

import base64
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from funcclust import plot
from funcclust.report import figures
from funcclust.report.clusters import ClusterFacts, cluster_facts, partitions
from funcclust.report.input_wording import halves_verdict
from funcclust.report.runs import listed_runs
from funcclust.report.wording import shares_note
from funcclust.words import counted, percent

if TYPE_CHECKING:
    from funcclust.analysis.rules import Explanation
    from funcclust.estimator import CurveClustering
    from funcclust.report.findings import Findings

_INPUT_COLUMNS, _ODD_ROWS = 5, 20


def report_html(findings: "Findings") -> str:
    """Return the whole page."""
    model, explanation = findings.model, findings.explanation
    runs = listed_runs(findings.runs)
    inputs = _known_columns(findings, runs)
    context = _cluster_context(model, findings.clusters, findings.picture) | {
        "findings": findings,
        "figures": _figures(model, explanation),
        "partitions": partitions(model.choice_, findings.clusters) if model.choice_ else [],
        "outliers": findings.outliers.head(_ODD_ROWS).to_dict("records"),
        "skipped": findings.skipped.groupby("reason")["curve"].agg(list).head(_ODD_ROWS).to_dict(),
        "rows": list(zip(runs.itertuples(), inputs.to_numpy(object).tolist(), strict=True)),
        "input_names": list(inputs.columns),
        "parameters": model.get_params(deep=False),
    }
    return _templates().get_template("report.html").render(context)


def notebook_html(model: "CurveClustering") -> str:
    """Return a fitted model's display: its decisions, its figure and its table of clusters."""
    context = _cluster_context(model, cluster_facts(model), figures.clusters_picture(model))
    return _templates().get_template("notebook.html").render(**context)


def _cluster_context(
    model: "CurveClustering", clusters: list[ClusterFacts], picture: bytes
) -> dict[str, Any]:
    leading = plot.telling_variables(model, 1)[0]
    return {
        "model": model,
        "layout": model.clustering_.layout,
        "clusters": clusters,
        "shares_note": shares_note(clusters),
        "picture": picture,
        "drawn": plot.telling_variables(model),
        "crowded": figures.is_crowded(model),
        "leading": leading,
        "sparklines": figures.sparklines(model, leading),
    }


def _figures(model: "CurveClustering", explanation: "Explanation | None") -> dict[str, bytes]:
    """Draw the figures that this model has something for."""
    drawn = {}
    if figures.is_crowded(model) and len(plot.telling_variables(model)) > 1:
        drawn["groups"] = figures.groups_picture(model)
    if np.count_nonzero(model.clustering_.sample.weights) > 2:
        drawn["coordinates"] = figures.picture(lambda axes: plot.principal_coordinates(model, ax=axes[0]))
        drawn["basis"] = figures.picture(lambda axes: plot.basis_error(model, ax=axes[0]))
    if model.choice_ is not None and len(model.choice_.cost) > 1:
        drawn["choice"] = figures.picture(lambda axes: plot.choice(model, ax=axes[0]))
    if explanation is not None and explanation.informative:
        drawn["inputs"] = figures.picture(lambda axes: plot.inputs(explanation, ax=axes[0]))
    return drawn


def _known_columns(findings: "Findings", runs: pd.DataFrame) -> pd.DataFrame:
    """Return the most important inputs of the listed runs, then their labels."""
    tables, explanation = [findings.run_labels], findings.explanation
    if explanation is not None:
        ranked = (findings.halves or explanation).importance
        tables.insert(0, explanation.table[[name for name in ranked if name not in explanation.ignored]])
    known = pd.concat([table.reindex(runs["curve"]).reset_index(drop=True) for table in tables], axis=1)
    return known.loc[:, ~known.columns.duplicated()].iloc[:, :_INPUT_COLUMNS]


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
        "halves_verdict": halves_verdict,
        "number": _number,
        "percent": percent,
        "png": lambda content: "data:image/png;base64," + base64.b64encode(content).decode(),
        "thousands": "{:,}".format,
    }
    templates.globals["spark_size"] = figures.SPARK_WIDTH, figures.SPARK_HEIGHT
    return templates
