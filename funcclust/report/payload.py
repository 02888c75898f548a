"""The one set of data that the page's script draws. The script works out no statistic of its own."""

import json
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import to_hex, to_rgb

from funcclust import plot
from funcclust.analysis.tables import ODD_VARIABLE
from funcclust.arrays import Floats
from funcclust.curves.grid import Grid, is_dates
from funcclust.io.inputs.columns import as_levels
from funcclust.plot.bands import spans_decades, typical_curves
from funcclust.plot.canvas import PALETTE
from funcclust.plot.time_axis import is_logarithmic
from funcclust.report.drawn import bins_of, thinned
from funcclust.report.facts import Facts
from funcclust.words import percent

_ROOM = 12_000_000  # Bytes. The library and the pictures take up to three million more.
_MOST_CELLS, _MOST_CHARTED = 250_000, 12


def payload(facts: Facts) -> str:
    """Return JSON that can stand inside a script element."""
    clustering, drawn, listed = facts.clustering, facts.drawn, facts.listed
    layout, labels = clustering.layout, listed["cluster"].to_numpy()
    x, time = _time_axis(layout.grid)
    typical, leading = layout.unflatten(typical_curves(clustering)), plot.telling_variables(clustering, 1)[0]
    limits = facts.limits.limits if facts.limits else ()
    leading = limits[0].variable if limits else leading
    kinds = listed["status"] + np.where(listed["outlier"] != "", " outlier", "")
    kinds += np.where(listed["candidates"].astype(bool), " undecided", "")
    choices = (" or ".join(map(clustering.title, clusters)) for clusters in listed["candidates"])
    doubts = [choice and f"could be cluster {choice}" for choice in choices]
    columns, (names, typical_rows) = _columns(facts), _names(facts)
    if facts.limits is not None:
        by_run = facts.limits.runs["verdict"].groupby(level=0, sort=False).first()
        verdicts = by_run.reindex(listed["curve"]).to_numpy()
        kinds += np.where(verdicts == "exceeded", " past-limit", "")
        columns.append(_column("limit", pd.Series(verdicts)))
    data = {
        "time": time | {"x": drawn.times(x).tolist()},
        "variable": layout.variables.index(leading),
        "variables": [
            {
                "name": name,
                "units": units,
                "log": spans_decades(typical[:, i]),
                "limits": [limit.value for limit in limits if limit.variable == name],
            }
            for i, (name, units) in enumerate(zip(layout.variables, layout.units, strict=True))
        ],
        "clusters": [
            {
                "title": each.title,
                "color": plot.cluster_color(each.cluster),
                "dark": on_dark(each.cluster),
                "typical": row,
                "ranges": [
                    [_numbers(table[trait], 9) for trait in ("trough", "peak")]
                    for table in each.ranges.values()
                    if 10 * len(layout.variables) * each.cluster < _MOST_CELLS
                ],
            }
            for each, row in zip(facts.clusters, typical_rows, strict=True)
        ],
        "runs": {
            "name": names,
            "cluster": labels.tolist(),
            "distance": _numbers(listed["distance"]),
            "clarity": _numbers(listed["clarity"].round(2)),
            "kind": kinds.tolist(),
            "remark": [
                "; ".join(filter(None, parts))
                for parts in zip(listed["outlier"], listed["reason"], doubts, strict=True)
            ],
            "oddVariable": listed[ODD_VARIABLE].tolist(),
            "rank": facts.ranks.tolist(),
        },
        "columns": columns,
        "plane": [
            {"name": title, "values": _numbers(values)}
            for title, values in zip(drawn.plane.titles, drawn.places.T, strict=True)
        ],
        "drawn": drawn.rows.tolist(),
        "charts": _charts(facts, x),
    }
    text = json.dumps(data, allow_nan=False, ensure_ascii=False, separators=(",", ":"))
    text = text.replace("<", "\\u003c")
    for levels in (4095, 255, 63, 15):  # Only a very large, noisy campaign needs the coarse ones.
        packed = [drawn.packed(column, layout, labels, levels) for column in range(len(layout.variables))]
        if len(text.encode(errors="replace")) + sum(map(len, packed)) <= _ROOM:
            break
    return f'{text[:-1]},"levels":{levels},"curves":{json.dumps(packed)}}}'


def _names(facts: Facts) -> tuple[list[str], list[int]]:
    """Return a name of its own for each listed run, and the row of each cluster's typical run, or -1."""
    listed = facts.listed
    names = listed["curve"].map(str)
    nearest = listed["distance"].sort_values(kind="stable").index
    rows = {
        (names[row], listed["cluster"][row]): row
        for row in nearest[names[nearest].isin([each.representative for each in facts.clusters])][::-1]
    }
    repeats = names.groupby(names).cumcount() + 1
    unique = names.where(repeats == 1, names + " (" + repeats.astype(str) + ")")
    typical = [int(rows.get((each.representative, each.cluster), -1)) for each in facts.clusters]
    return unique.tolist(), typical


def on_dark(cluster: int) -> str:
    """Return a cluster's colour, lightened as far as a dark page needs."""
    red, green, blue = to_rgb(plot.cluster_color(cluster))
    lift = max(0, 1 - 0.55 / max(1 - (0.3 * red + 0.59 * green + 0.11 * blue), 1e-9))
    return to_hex((red + lift * (1 - red), green + lift * (1 - green), blue + lift * (1 - blue)))


def _time_axis(grid: Grid) -> tuple[Floats, dict[str, Any]]:
    x, units, kind = grid.x, grid.units, "log" if is_logarithmic(grid) else "linear"
    if not grid.given:
        return np.arange(len(grid), dtype=float), {"name": "point", "units": "", "kind": "linear"}
    if grid.values.dtype.kind == "M":
        x, units, kind = grid.values.astype("M8[ms]").astype(float), "", "datetime"
    elif is_dates(grid.values):
        first = grid.values[0]
        year = (
            first.replace(year=first.year + 400, month=1, day=1) - first.replace(month=1, day=1)
        ).days / 400
        x, units = first.year + (x + first.dayofyr - 1) / year, f"years of the {first.calendar} calendar"
    return x, {"name": grid.name, "units": "s" if grid.values.dtype.kind == "m" else units, "kind": kind}


def _numbers(values: Any, digits: int = 4) -> list[float | None]:
    return [
        float(f"{value:.{digits}g}") if np.isfinite(value) else None
        for value in np.asarray(values, float).tolist()
    ]


def _columns(facts: Facts) -> list[dict[str, Any]]:
    """Return the inputs of the listed runs, the most telling first, and then their labels."""
    tables, explanation = [facts.run_labels], facts.explanation
    if explanation is not None:
        drivers = [driver.input for mode in facts.modes for driver in mode.drivers or ()]
        ranked = dict.fromkeys([*drivers, *explanation.importance])
        tables.insert(0, explanation.table[[name for name in ranked if name not in explanation.ignored]])
    known = pd.concat(
        [table.reindex(facts.listed["curve"]).reset_index(drop=True) for table in tables], axis=1
    )
    known = known.loc[:, ~known.columns.duplicated()].iloc[:, : _MOST_CELLS // max(len(known), 1)]
    return [_column(str(name), known[name]) for name in known]


def _column(name: str, values: pd.Series) -> dict[str, Any]:
    if values.dtype.kind in "iuf":
        numbers = values.to_numpy(float, na_value=np.nan)
        seen = numbers[np.isfinite(numbers)]
        wide = len(seen) and 0 < 100 * seen.min() < seen.max() and np.median(seen) < seen.max() / 8
        ends = _numbers([seen.min(initial=np.inf), seen.max(initial=-np.inf)], 17)
        return {"name": name, "values": _numbers(numbers, 17), "log": bool(wide), "range": ends}
    codes, levels = pd.factorize(as_levels(values), sort=True)
    light, dark = (list(map(color, range(len(levels)))) for color in (plot.cluster_color, on_dark))
    return {"name": name, "values": codes.tolist(), "levels": levels.tolist(), "color": light, "dark": dark}


def _charts(facts: Facts, x: Floats) -> dict[str, Any]:
    """Return small line charts, by the id of their place on the page."""
    layout, bins = facts.clustering.layout, bins_of(len(x), 300)
    times = x if bins is None else thinned(x, bins)

    def chart(title: str, lines: dict[str, Any], share: bool = False) -> dict[str, Any]:
        drawn = [
            {
                "label": str(label),
                "y": _numbers(thinned(np.asarray(y), bins), 10),
                "color": PALETTE[i],
                "dark": on_dark(i),
            }
            for i, (label, y) in enumerate(list(lines.items())[: len(PALETTE)])
        ]
        return {"title": title, "x": times.tolist(), "lines": drawn, "share": share}

    charts = {}
    for number, mode in enumerate(facts.modes):
        column = layout.variables.index(mode.variable)
        lines = {
            "low (5th percentile)": mode.low[column],
            "high (95th)": mode.high[column],
            "mean": mode.mean[column],
        }
        charts[f"mode-{number}"] = chart(mode.variable, lines)
    if facts.validation is not None:
        worst = facts.validation["Q2_by_variable"].dropna("variable").to_series().sort_values().index
        over_time = facts.validation["Q2_over_time"].clip(0)
        charts["q2"] = chart("Q2", {name: over_time.sel(variable=name) for name in worst}, True)
    if facts.indices is not None:
        ranked = facts.indices.sortby(-facts.indices["total"])
        for number, name in enumerate(charted_variables(facts)):
            over_time = ranked["total_over_time"].sel(variable=name)
            totals = zip(ranked["input"].values, ranked["total"].values, over_time, strict=True)
            lines = {f"{each} ({percent(total)})": line for each, total, line in totals if total >= 0.005}
            charts[f"sobol-{number}"] = chart(f"total index of {name}", lines, True)
    return charts


def charted_variables(facts: Facts) -> list[str]:
    """Return the variables whose Sobol indices are drawn over time."""
    if facts.indices is None:
        return []
    known = facts.indices["total_by_variable"].dropna("variable")["variable"].values
    return list(map(str, known[:_MOST_CHARTED]))
