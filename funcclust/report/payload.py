"""The one set of data that the page's scripts select from and draw."""

import json
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from funcclust import plot
from funcclust.analysis.tables import ODD_VARIABLE
from funcclust.arrays import Floats
from funcclust.core.compiled.threads import Threads
from funcclust.curves.grid import Grid, is_dates
from funcclust.io.inputs.columns import as_levels
from funcclust.plot.bands import spans_decades, typical_curves
from funcclust.plot.scatter import is_wide
from funcclust.plot.time_axis import is_logarithmic
from funcclust.report.clusters import nested_leaves
from funcclust.report.drawn import bins_of, thinned
from funcclust.report.evidence import histogram
from funcclust.report.facts import Facts

_ROOM = 8_000_000  # Bytes. The library and the picture take up to two million more.
_MOST_CELLS, _MOST_COLORS = 250_000, 200
_SERIES = ("Q2_over_time", "rms_error", "held_out", "observed", "total_over_time", "total_by_variable")


def payload(facts: Facts, splits: list[dict[str, Any]]) -> str:
    """Return JSON that can stand inside a script element."""
    clustering, drawn, layout = facts.clustering, facts.drawn, facts.clustering.layout
    x, time = _time_axis(layout.grid)
    logs = map(spans_decades, layout.unflatten(typical_curves(clustering)).swapaxes(0, 1))
    limits = [(each, facts.limits.runs[each.column]) for each in facts.limits.limits] if facts.limits else []
    ranges = [[list(own.values())[:3] for own in each.ranges.values()] for each in facts.groups]
    data = {
        "time": time | {"x": thinned(x, drawn.bins)},
        "variables": pd.DataFrame({"name": layout.variables, "units": layout.units, "log": logs}),
        "telling": facts.telling,
        "palette": list(map(plot.cluster_color, range(max(_MOST_COLORS, len(facts.groups))))),
        "names": clustering.names,
        "groups": pd.DataFrame(map(vars, facts.groups))[["share", "variable", "representative"]],
        "ranges": _rounded(ranges[: _MOST_CELLS // (6 * len(layout.variables))], 9),
        "nodes": facts.nodes,
        "splits": splits,
        "limits": [vars(each) | {"histogram": histogram(own.to_numpy(), each.value)} for each, own in limits],
        "runs": _runs(facts),
        "columns": _columns(facts),
        "plane": pd.DataFrame({"name": drawn.plane.titles, "values": list(_rounded(drawn.places.T))}),
        "drawn": drawn.rows,
        "suggested": facts.suggested,
        "series": _series(facts, x),
        "sketch": facts.sketch and facts.sketch | {"x": x},
    }
    text = json.dumps(strict(data), ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    for levels in (4095, 255, 63, 15):  # Only a very large, noisy campaign needs the coarse ones.
        with Threads(clustering.params.get("n_jobs")) as threads:
            pack = partial(drawn.packed, layout=layout, levels=levels)
            packed = threads.map(pack, range(len(layout.variables)))
        if len(text.encode(errors="replace")) + sum(map(len, packed)) <= _ROOM:
            break
    return f'{text[:-1]},"levels":{levels},"curves":{json.dumps(packed)}}}'


def strict(content: Any) -> Any:
    """Return plain JSON values: None for NaN, lists for arrays, and a list of rows for a table."""

    def plain(value: Any) -> Any:
        if isinstance(value, pd.DataFrame):
            return value.to_dict("records")
        return value.tolist() if hasattr(value, "tolist") else str(value)

    return json.loads(json.dumps(content, default=plain), parse_constant=lambda _: None)


def _runs(facts: Facts) -> dict[str, Any]:
    listed, names = facts.drawn.listed, facts.drawn.listed["curve"].map(str)
    repeats = names.groupby(names).cumcount() + 1
    kinds = {"outlier": listed["outlier"] != "", "ambiguous": listed["candidates"].astype(bool)}
    kinds["stopped"] = (listed["ending"] == "early") & (listed["cluster"] >= 0)
    if facts.limits is not None:
        verdicts = facts.limits.runs["verdict"].groupby(level=0).first().reindex(listed["curve"]).to_numpy()
        kinds |= {"past-limit": verdicts == "exceeded", "undecided": verdicts == "undecided"}
    choices = (" or ".join(map(facts.clustering.title, clusters)) for clusters in listed["candidates"])
    doubts = [choice and f"could be cluster {choice}" for choice in choices]
    remarks = zip(listed["outlier"], listed["reason"], doubts, strict=True)
    return {
        "name": names.where(repeats == 1, names + " (" + repeats.astype(str) + ")"),
        "cluster": listed["cluster"],
        "leaf": nested_leaves(facts.clustering, facts.drawn.leaves, listed["cluster"].to_numpy()),
        "distance": _rounded(listed["distance"]),
        "clarity": listed["clarity"].round(2),
        "kind": sum((np.where(own, f" {kind}", "") for kind, own in kinds.items()), listed["status"]),
        "remark": ["; ".join(filter(None, parts)) for parts in remarks],
        "oddVariable": listed[ODD_VARIABLE],
        "rank": facts.drawn.ranks,
    }


def _time_axis(grid: Grid) -> tuple[Floats, dict[str, Any]]:
    x, units, kind = grid.x, grid.units, "log" if is_logarithmic(grid) else "linear"
    if not grid.given:
        return np.arange(len(grid), dtype=float), {"name": "point", "units": "", "kind": "linear"}
    if grid.values.dtype.kind == "M":
        x, units, kind = grid.values.astype("M8[ms]").astype(float), "", "datetime"
    elif is_dates(grid.values):
        first = grid.values[0]
        new_year = first.replace(month=1, day=1)
        year = (new_year.replace(year=first.year + 400) - new_year).days / 400
        x, units = first.year + (x + first.dayofyr - 1) / year, f"years of the {first.calendar} calendar"
    return x, {"name": grid.name, "units": "s" if grid.values.dtype.kind == "m" else units, "kind": kind}


def _rounded(values: Any, digits: int = 4) -> Floats:
    return np.char.mod(f"%.{digits}g", np.asarray(values, float)).astype(float)


def _columns(facts: Facts) -> list[dict[str, Any]]:
    """Return the inputs of the listed runs, the most telling first, and then their labels."""
    tables, names = [facts.run_labels], facts.drawn.listed["curve"]
    if (explanation := facts.explanation) is not None:
        drivers = [driver.input for mode in facts.modes for driver in mode.drivers or ()]
        ranked = dict.fromkeys([*drivers, *explanation.importance])
        tables.insert(0, explanation.table[[name for name in ranked if name not in explanation.ignored]])
    known = pd.concat([each.reindex(names).reset_index(drop=True) for each in tables], axis=1)
    known = known.loc[:, ~known.columns.duplicated()].iloc[:, : _MOST_CELLS // max(len(known), 1)]
    return [_column(str(name), known[name]) for name in known]


def _column(name: str, values: pd.Series) -> dict[str, Any]:
    if values.dtype.kind in "iuf":
        numbers = values.to_numpy(float, na_value=np.nan)
        return {"name": name, "values": numbers, "log": is_wide(numbers)}
    codes, levels = pd.factorize(as_levels(values), sort=True)
    return {"name": name, "values": codes, "levels": levels}


def _series(facts: Facts, x: Floats) -> dict[str, Any]:
    """Return the curves of the modes and of the surrogate, thinned alike."""
    bins, variables = bins_of(len(x), 300), facts.clustering.layout.variables
    found: dict[str, Any] = {"x": thinned(x, bins), "modes": [], "surrogate": {}}
    for mode in facts.modes:
        lines = np.array([mode.low, mode.high, mode.mean])[:, variables.index(mode.variable)]
        found["modes"].append({"variable": mode.variable, "lines": _rounded(thinned(lines, bins), 9)})
    for name, table in product(facts.predicted, filter(None, [facts.validation, facts.indices])):
        own = found["surrogate"].setdefault(name, {})
        for key in filter(table.__contains__, _SERIES):
            values = table[key].sel(variable=name)
            own[key] = _rounded(
                thinned(values.values, bins if values.sizes.get("time") == len(x) else None), 7
            )
        found |= {key: table[key].values.astype(str) for key in ("input", "example") if key in table}
    return found
