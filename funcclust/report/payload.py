"""The one set of data that the page's scripts select from and draw."""

import json
from typing import Any

import numpy as np
import pandas as pd

from funcclust import plot
from funcclust.analysis.tables import ODD_VARIABLE
from funcclust.arrays import Floats
from funcclust.curves.grid import Grid, is_dates
from funcclust.io.inputs.columns import as_levels
from funcclust.plot.bands import spans_decades, typical_curves
from funcclust.plot.scatter import is_wide
from funcclust.plot.time_axis import is_logarithmic
from funcclust.report.drawn import bins_of, thinned
from funcclust.report.evidence import histogram
from funcclust.report.facts import Facts

_ROOM = 8_000_000  # Bytes. The library and the picture take up to two million more.
_MOST_CELLS, _MOST_COLORS = 250_000, 200


def payload(facts: Facts, splits: list[dict[str, Any]]) -> str:
    """Return JSON that can stand inside a script element."""
    clustering, drawn, listed = facts.clustering, facts.drawn, facts.listed
    layout, labels = clustering.layout, listed["cluster"].to_numpy()
    x, time = _time_axis(layout.grid)
    typical, (names, typical_rows) = layout.unflatten(typical_curves(clustering)), _names(facts)
    kinds = {"outlier": listed["outlier"] != "", "ambiguous": listed["candidates"].astype(bool)}
    kinds["stopped"] = (listed["ending"] == "early") & (labels >= 0)
    if facts.limits is not None:
        verdicts = facts.limits.runs["verdict"].groupby(level=0).first().reindex(listed["curve"]).to_numpy()
        kinds |= {"past-limit": verdicts == "exceeded", "undecided": verdicts == "undecided"}
    choices = (" or ".join(map(clustering.title, clusters)) for clusters in listed["candidates"])
    remarks = zip(
        listed["outlier"], listed["reason"], (c and f"could be cluster {c}" for c in choices), strict=True
    )
    data = {
        "time": time | {"x": drawn.times(x).tolist()},
        "variables": [
            {"name": name, "units": units, "log": spans_decades(typical[:, i])}
            for i, (name, units) in enumerate(zip(layout.variables, layout.units, strict=True))
        ],
        "telling": facts.telling,
        "palette": list(map(plot.cluster_color, range(max(_MOST_COLORS, len(facts.groups))))),
        "names": clustering.names,
        "typical": typical_rows,
        "groups": [
            {
                "share": _numbers([each.share])[0],
                "variable": layout.variables.index(each.variable),
                "ranges": [
                    [_numbers(table[trait], 9) for trait in ("trough", "peak", "final")]
                    for table in each.ranges.values()
                    if 6 * len(layout.variables) * number < _MOST_CELLS
                ],
            }
            for number, each in enumerate(facts.groups)
        ],
        "nodes": facts.nodes,
        "splits": [
            {name: each[name] for name in ("parent", "sides", "variable", "meaning", "histogram")}
            for each in splits
        ],
        "limits": [
            vars(each) | {"histogram": histogram(facts.limits.runs[each.column].to_numpy(float), each.value)}
            for each in facts.limits.limits
        ]
        if facts.limits
        else [],
        "runs": {
            "name": names,
            "cluster": labels.tolist(),
            "leaf": drawn.leaves.tolist(),
            "distance": _numbers(listed["distance"]),
            "clarity": _numbers(listed["clarity"].round(2)),
            "kind": sum(
                (np.where(own, f" {kind}", "") for kind, own in kinds.items()), listed["status"]
            ).tolist(),
            "remark": ["; ".join(filter(None, parts)) for parts in remarks],
            "oddVariable": listed[ODD_VARIABLE].tolist(),
            "rank": facts.ranks.tolist(),
        },
        "columns": _columns(facts),
        "plane": [
            {"name": title, "values": _numbers(values)}
            for title, values in zip(drawn.plane.titles, drawn.places.T, strict=True)
        ],
        "drawn": drawn.rows.tolist(),
        "series": _series(facts, x),
        "sketch": facts.sketch and facts.sketch | {"x": x.tolist()},
    }
    text = json.dumps(data, allow_nan=False, ensure_ascii=False, separators=(",", ":")).replace(
        "<", "\\u003c"
    )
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
        return {"name": name, "values": _numbers(numbers, 17), "log": is_wide(numbers)}
    codes, levels = pd.factorize(as_levels(values), sort=True)
    return {"name": name, "values": codes.tolist(), "levels": levels.tolist()}


def _series(facts: Facts, x: Floats) -> dict[str, Any]:
    """Return the curves of the modes and of the surrogate, thinned alike."""
    bins, variables = bins_of(len(x), 300), facts.clustering.layout.variables

    def thin(values: Any, digits: int = 4) -> Any:
        rows = np.asarray(values, float)
        if rows.ndim > 1:
            return [thin(row, digits) for row in rows]
        return _numbers(thinned(rows, bins if len(rows) == len(x) else None), digits)

    found: dict[str, Any] = {"x": thin(x, 17), "modes": [], "surrogate": {}}
    for mode in facts.modes:
        column = variables.index(mode.variable)
        found["modes"].append(
            {"variable": column, "lines": thin(np.array([mode.low, mode.high, mode.mean])[:, column], 9)}
        )
    if facts.validation is None:
        return found
    for name in facts.predicted:
        own = facts.validation.sel(variable=name)
        shown = {
            key: thin(own[key], 9)
            for key in ("Q2_over_time", "rms_error", "held_out", "observed")
            if key in own
        }
        if facts.indices is not None:
            shown |= {
                key: thin(facts.indices[key].sel(variable=name))
                for key in ("total_over_time", "total_by_variable")
            }
        found["surrogate"][name] = shown
    found["inputs"] = [] if facts.indices is None else facts.indices["input"].values.tolist()
    return found | {"examples": list(map(str, facts.validation.indexes.get("example", ())))}
