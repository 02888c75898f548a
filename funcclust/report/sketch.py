"""A copy of a surrogate's answers that is small enough for the page's sliders, with its measured error.

It is a table of predictions, with a cubic spline through the rows of each likeliest outcome, and knows
nothing of the surrogate's models. A curve is kept as points on its path, so that a front or an end can move.
"""

import base64
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from funcclust.arrays import Floats, cut
from funcclust.cautions import Caution
from funcclust.curves.accepted import as_source
from funcclust.io.inputs.columns import as_levels
from funcclust.plot.scatter import is_wide

COVERAGE = 0.9
_ROWS, _CHECKED, _STOPS, _FEW_LEVELS = 2048, 1024, 101, 8
_MOST_POINTS, _MOST_TERMS, _NEGLIGIBLE = 400, 32, 2e-4
_WEIGHTS = np.array([[1], [1], [0.2], [0.2]])  # Of the times, the values, and the band below and above.
_CHECK, _TABLE = slice(_CHECKED), slice(_CHECKED, None)  # The first settings only measure the error.


def sketch(surrogate: Any, inputs: pd.DataFrame, variables: list[str]) -> dict[str, Any]:
    """Return the copy of these variables, over the ranges of the runs' `inputs`."""
    from scipy.stats import qmc

    sliders = [_slider(inputs[name]) for name in surrogate.inputs_]
    shares = qmc.Sobol(len(sliders), seed=0).random_base2(12)[: _CHECKED + _ROWS]
    stops = (shares * [len(each["values"]) for each in sliders]).astype(int)
    stops = np.r_[stops[_CHECK], np.unique(stops[_TABLE], axis=0)].T
    table = pd.DataFrame({s["name"]: s["values"][own] for s, own in zip(sliders, stops, strict=True)})
    points = np.hstack([s["codes"][own] for s, own in zip(sliders, stops, strict=True)])
    answers, outcomes = _asked(surrogate, table, variables)
    rows, likeliest = points[_TABLE], outcomes[_TABLE].idxmax(axis=1)
    pieces = {outcome: (likeliest == outcome).to_numpy() for outcome in likeliest.unique().tolist()}
    gate = _spline(rows) @ outcomes[_TABLE][list(pieces)].to_numpy()
    chosen = (_features(points[_CHECK], rows) @ gate).argmax(axis=1)
    splines = [(own, _spline(rows[own]), _features(points[_CHECK], rows[own])) for own in pieces.values()]

    def copied(curves: Floats, slack: float) -> dict[str, Any]:
        # The range leaves out the farthest predictions, which would flatter the error.
        lows, highs = (np.ma.masked_invalid(end.reduce(curves[:, 0], axis=1)) for end in (np.fmin, np.fmax))
        low = np.quantile(lows.compressed() if lows.count() else 0, 0.02)
        span = np.quantile(highs.compressed() if highs.count() else 0, 0.98) - low or 1
        scaled = (curves - np.array([[low], [0], [0]])) / span
        terms, basis = _terms(np.array([_path(each, slack) for each in scaled[_TABLE]]))
        weights = [(spline @ terms[own]).astype("<f4") for own, spline, _ in splines]
        found = np.array([features @ own for (*_, features), own in zip(splines, weights, strict=True)])
        paths = np.tensordot(found[chosen, np.arange(_CHECKED)], basis, 1)
        usual, error = np.quantile(list(map(_error, paths, scaled[_CHECK, 0])), [0.5, 0.95])
        packed = {"basis": _packed(basis), "weights": list(map(_packed, weights))}
        return packed | {"low": low, "range": span, "error": error, "usual": usual}

    copies = ([copied(curves, slack) for slack in (0, 2)] for curves in answers.swapaxes(0, 1))
    best = (min(pair, key=lambda copy: copy["error"]) for pair in copies)
    return {
        "sliders": sliders,
        "gate": {"points": _packed(rows), "weights": _packed(gate, "<f8")},
        "pieces": [{"outcome": outcome, "points": _packed(rows[own])} for outcome, own in pieces.items()],
        "variables": dict(zip(variables, best, strict=True)),
        "banded": answers[:, :, 1:].any(),
        "outside": surrogate.extrapolates(table).mean(),
    }


def _slider(column: pd.Series) -> dict[str, Any]:
    """Return the stops of an input, and where each lies in a unit cube."""
    if column.dtype.kind not in "iuf":
        levels = np.unique(as_levels(column).to_numpy(str))
        return {"name": column.name, "values": levels, "codes": np.eye(len(levels))}
    values = np.unique(column[np.isfinite(column)].to_numpy(float))
    there, back = (np.log, np.exp) if is_wide(values) else (np.positive, np.positive)
    if len(values) > _FEW_LEVELS:
        stops = back(np.linspace(there(values[0]), there(values[-1]), _STOPS))
        digits = (1 - np.floor(np.log10(np.gradient(stops))).astype(int)) * (values % 1).any()
        values = np.unique(list(map(round, stops, digits)))
    codes = (there(values) - there(values[0])) / (np.ptp(there(values)) or 1)
    return {"name": column.name, "values": values, "codes": codes.astype("f4").astype(float)[:, None]}


def _asked(surrogate: Any, table: pd.DataFrame, variables: list[str]) -> tuple[Floats, pd.DataFrame]:
    """Return each prediction with its band's reach below and above, and the chances of the outcomes."""
    columns = surrogate.validation_.indexes["variable"].get_indexer(variables)
    parts, outcomes = [], pd.DataFrame({"": np.ones(len(table))})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Caution)  # The page itself says where the sliders extrapolate.
        for some in (table[slice(*span)] for span in cut(len(table), 512)):
            found = [surrogate.predict(some)] * 3
            with suppress(ValueError):  # A few runs give no band.
                found[1:] = surrogate.predict_band(some, COVERAGE)
            if len(surrogate.grid_) == 1:
                found = [np.reshape(np.asarray(each), (len(some), 1, -1)) for each in found]
            mean, low, high = (as_source(each).values(slice(None))[:, columns] for each in found)
            parts.append(np.stack([mean, *np.nan_to_num([mean - low, high - mean], posinf=0)], axis=2))
        with suppress(ValueError):  # An old model file holds no regimes.
            outcomes = surrogate.predict_proba(table)
    return np.concatenate(parts), outcomes


def _path(curve: Floats, slack: float) -> Floats:
    """Return points at even steps along a curve. Its rises and falls count `slack` times as much as time."""
    seen, size = np.flatnonzero(np.isfinite(curve[0])), min(curve.shape[1], _MOST_POINTS)
    if not len(seen):
        return np.zeros((4, size))
    fields = np.vstack([seen / max(curve.shape[1] - 1, 1), curve[:, seen]])
    along = fields[0] + slack * np.cumsum(abs(np.diff(fields[1], prepend=fields[1, 0])))
    steps = np.linspace(along[0], along[-1], size)
    return np.array([np.interp(steps, along, field) for field in fields])


def _terms(paths: Floats) -> tuple[Floats, Floats]:
    """Return each path as the weights of a few standard ones."""
    flat = (paths * _WEIGHTS).reshape(len(paths), -1)
    _, sizes, axes = np.linalg.svd(flat[:: len(flat) // 256 + 1], full_matrices=False)
    axes = axes[: np.clip(np.sum(sizes > _NEGLIGIBLE * sizes[0]), 1, _MOST_TERMS)]
    return flat @ axes.T, axes.reshape(-1, *paths.shape[1:]) / _WEIGHTS


def _features(points: Floats, rows: Floats) -> Floats:
    from scipy.spatial.distance import cdist

    return np.column_stack([cdist(points, rows) ** 3, np.ones(len(points)), points])


def _spline(rows: Floats) -> Floats:
    """Return the matrix that turns values at these rows into the weights of their `_features`."""
    features = _features(rows, rows)
    system = np.r_[features, np.pad(features[:, len(rows) :].T, [(0, 0), (0, rows.shape[1] + 1)])]
    # The small diagonal keeps it solvable where an input is constant among the rows.
    signs = np.where(np.arange(len(system)) < len(rows), 1, -1)
    return np.linalg.inv(system + np.diag(1e-7 * signs))[:, : len(rows)]


def _error(path: Floats, curve: Floats) -> float:
    """Return the largest gap between a path and a curve, or that between their ends if it is larger."""
    if not len(seen := np.flatnonzero(np.isfinite(curve))):
        return float(np.ptp(path[0]))
    times, own = seen / max(len(curve) - 1, 1), np.maximum.accumulate(path[0])
    return float(max(abs(np.interp(times, own, path[1]) - curve[seen]).max(), abs(own[-1] - times[-1])))


def _packed(values: Floats, dtype: str = "<f4") -> str:
    return base64.b64encode(values.astype(dtype).tobytes()).decode()
