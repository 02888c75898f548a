"""Fill the templates: the report, and a model's display in a notebook."""

import base64
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from funcclust import plot
from funcclust.analysis.choice import partitions
from funcclust.model.clustering import Clustering, result_of
from funcclust.model.notes import all_notes
from funcclust.report import figures
from funcclust.report.clusters import ClusterFacts, cluster_facts
from funcclust.report.facts import Facts
from funcclust.report.runs import listed_runs
from funcclust.report.wording import halves_verdict, sentences, shares_note
from funcclust.words import between, counted, percent

if TYPE_CHECKING:
    from funcclust.analysis.rules import Explanation

_INPUT_COLUMNS, _ODD_ROWS, _RANGED_VARIABLES = 5, 20, 3


def report_html(findings: Facts) -> str:
    clustering, explanation = findings.clustering, findings.explanation
    runs = listed_runs(findings.runs)
    inputs = _known_columns(findings, runs)
    context = _cluster_context(clustering, findings.clusters, findings.picture) | {
        "findings": findings,
        "sentences": sentences(findings),
        "figures": _figures(clustering, explanation),
        "partitions": partitions(clustering.choice, [facts.share for facts in findings.clusters])
        if clustering.choice
        else [],
        "outliers": findings.outliers.head(_ODD_ROWS).to_dict("records"),
        "skipped": findings.skipped.groupby("reason")["curve"].agg(list).head(_ODD_ROWS).to_dict(),
        "rows": list(zip(runs.itertuples(), inputs.to_numpy(object).tolist(), strict=True)),
        "input_names": list(inputs.columns),
        "parameters": clustering.params,
    }
    return _templates().get_template("report.html").render(context)


def notebook_html(model: Any) -> str:
    """Return a fitted model's display: its decisions, its figure and its table of clusters."""
    clustering = result_of(model)
    context = _cluster_context(clustering, cluster_facts(clustering), figures.clusters_picture(clustering))
    return _templates().get_template("notebook.html").render(**context)


def _cluster_context(clustering: Clustering, clusters: list[ClusterFacts], picture: bytes) -> dict[str, Any]:
    leading = plot.telling_variables(clustering, 1)[0]
    return {
        "clustering": clustering,
        "notes": all_notes(clustering),
        "layout": clustering.layout,
        "ranged": plot.telling_variables(clustering, _RANGED_VARIABLES),
        "between": between,
        "clusters": clusters,
        "shares_note": shares_note(clusters),
        "picture": picture,
        "drawn": plot.telling_variables(clustering),
        "crowded": figures.is_crowded(clustering),
        "leading": leading,
        "sparklines": figures.sparklines(clustering, leading),
    }


def _figures(clustering: Clustering, explanation: "Explanation | None") -> dict[str, bytes]:
    """Draw the figures that this model has something for."""
    drawn = {}
    if figures.is_crowded(clustering) and len(plot.telling_variables(clustering)) > 1:
        drawn["groups"] = figures.groups_picture(clustering)
    if np.count_nonzero(clustering.sample.weights) > 2:
        drawn["coordinates"] = figures.picture(
            lambda axes: plot.principal_coordinates(clustering, ax=axes[0])
        )
        drawn["basis"] = figures.picture(lambda axes: plot.basis_error(clustering, ax=axes[0]))
    if clustering.choice is not None and len(clustering.choice.cost) > 1:
        drawn["choice"] = figures.picture(lambda axes: plot.choice(clustering, ax=axes[0]))
    if np.size(getattr(clustering.assigner, "linkage", 0)) > 1:
        drawn["tree"] = figures.picture(lambda axes: plot.dendrogram(clustering, ax=axes[0]))
    if explanation is not None and explanation.informative:
        drawn["inputs"] = figures.picture(lambda axes: plot.inputs(explanation, ax=axes[0]))
    return drawn


def _known_columns(findings: Facts, runs: pd.DataFrame) -> pd.DataFrame:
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
