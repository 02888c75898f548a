"""A copy of a surrogate's answers that is small enough for the page's sliders, with its measured error.

It knows nothing of how they come about. It is a table of predictions, with cubic splines through the rows of each
likeliest outcome. Each curve is kept as points on its path, so that a front or an end can move in time.
"""

import base64
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from funcclust.arrays import Array, Floats, cut
from funcclust.cautions import Caution
from funcclust.curves.accepted import as_source
from funcclust.io.inputs.columns import as_levels
from funcclust.plot.scatter import is_wide

COVERAGE = 0.9
_ROWS, _CHECKED, _STOPS, _FEW_LEVELS = 2048, 400, 101, 8
_MOST_POINTS, _MOST_TERMS, _NEGLIGIBLE = 400, 32, 2e-4
_WEIGHTS = np.array([[1], [1], [0.2], [0.2]])  # Of the times, the values, and the band below and above.


def sketch(surrogate: Any, inputs: pd.DataFrame, variables: list[str]) -> dict[str, Any]:
    """Return the copy of these variables, over the ranges of the runs' `inputs`."""
    from scipy.stats import qmc

    sliders = [_slider(inputs[name]) for name in surrogate.inputs_]
    shares = np.r_[
        np.random.default_rng(0).random((_CHECKED, len(sliders))),
        qmc.Sobol(len(sliders), seed=0).random(_ROWS),
    ]
    stops = (shares * [len(each["values"]) for each in sliders]).astype(int)
    stops = np.r_[stops[:_CHECKED], np.unique(stops[_CHECKED:], axis=0)]
    table = pd.DataFrame(
        {each["name"]: np.take(each["values"], own) for each, own in zip(sliders, stops.T, strict=True)}
    )
    points = np.hstack(
        [np.take(each["codes"], own, axis=0) for each, own in zip(sliders, stops.T, strict=True)]
    )
    answers, chances = _asked(surrogate, table, variables)

    checked, rows, likeliest = (
        points[:_CHECKED],
        points[_CHECKED:],
        chances.to_numpy()[_CHECKED:].argmax(axis=1),
    )
    outcomes = np.unique(likeliest)
    gate = _spline(rows) @ chances.to_numpy()[_CHECKED:, outcomes]
    chosen = (_features(checked, rows) @ gate).argmax(axis=1)
    pieces = [rows[likeliest == each] for each in outcomes]
    splines = list(map(_spline, pieces))

    def copied(curves: Floats, slack: float) -> dict[str, Any]:
        low, high = (np.nan_to_num(end.reduce(curves[:, 0], axis=None)) for end in (np.fmin, np.fmax))
        scaled = (curves - np.array([[low], [0], [0]])) / (high - low or 1)
        terms, basis = _terms(np.array([_path(each, slack) for each in scaled[_CHECKED:]]))
        weights = [
            (s @ terms[likeliest == each]).astype("<f4") for s, each in zip(splines, outcomes, strict=True)
        ]
        found = np.array([_features(checked, p) @ w for p, w in zip(pieces, weights, strict=True)])
        paths = np.tensordot(found[chosen, np.arange(_CHECKED)], basis, 1)
        errors = [_error(path, curve[0]) for path, curve in zip(paths, scaled, strict=False)]
        told = {
            "low": low,
            "range": high - low or 1,
            "error": np.quantile(errors, 0.95),
            "usual": np.median(errors),
        }
        return told | {"terms": len(basis), "basis": _packed(basis), "weights": list(map(_packed, weights))}

    copies = (
        min((copied(answers[:, i], slack) for slack in (0, 2)), key=lambda copy: copy["error"])
        for i in range(len(variables))
    )
    return {
        "sliders": sliders,
        "gate": {"points": _packed(rows), "weights": _packed(gate, "<f8")},
        "pieces": [
            {"outcome": chances.columns.tolist()[i], "points": _packed(p)}
            for i, p in zip(outcomes, pieces, strict=True)
        ],
        "variables": dict(zip(variables, copies, strict=True)),
        "outside": float(surrogate.extrapolates(table).mean()),
    }


def _slider(column: pd.Series) -> dict[str, Any]:
    """Return the stops of an input, and where each lies in a unit cube."""
    if column.dtype.kind not in "iuf":
        levels = sorted(as_levels(column).unique())
        return {"name": column.name, "values": levels, "codes": np.eye(len(levels)).tolist()}
    values = np.unique(column[np.isfinite(column)].to_numpy(float))
    there, back = (np.log, np.exp) if is_wide(values) else (np.positive, np.positive)
    if len(values) > _FEW_LEVELS:
        stops = back(np.linspace(*there(values[[0, -1]]), _STOPS))
        digits = (
            1 - np.floor(np.log10(np.gradient(stops))).astype(int) if (values % 1).any() else [0] * _STOPS
        )
        values = np.unique(list(map(round, stops, digits)))
    codes = (there(values) - there(values[0])) / (np.ptp(there(values)) or 1)
    return {"name": column.name, "values": values.tolist(), "codes": codes.astype("f4")[:, None].tolist()}


def _asked(surrogate: Any, table: pd.DataFrame, variables: list[str]) -> tuple[Floats, pd.DataFrame]:
    """Return (n, n_variables, 3, n_points): the prediction and the band's reach below and above; and the chances."""
    columns = surrogate.validation_.indexes["variable"].get_indexer(variables)
    parts, chances = [], pd.DataFrame({"": np.ones(len(table))})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Caution)  # The page itself says where the sliders extrapolate.
        for some in (table[slice(*span)] for span in cut(len(table), 512)):
            found = [surrogate.predict(some)] * 3
            with suppress(ValueError):  # A few runs give no band.
                found[1:] = surrogate.predict_band(some, COVERAGE)
            mean, low, high = (_values(each, len(surrogate.grid_))[:, columns] for each in found)
            parts.append(np.stack([mean, *np.nan_to_num([mean - low, high - mean], posinf=0)], axis=2))
        with suppress(ValueError):  # An old model file holds no regimes.
            chances = surrogate.predict_proba(table)
    return np.concatenate(parts), chances


def _values(predicted: Any, n_points: int) -> Floats:
    numbers = np.asarray(predicted, float).reshape(len(predicted), -1, 1) if n_points == 1 else None
    return as_source(predicted).values(slice(None)) if numbers is None else numbers


def _path(curve: Floats, slack: float) -> Floats:
    """Return points at even steps along a curve. `slack` is what its rises and falls count for, beside time."""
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

    return np.c_[cdist(points, rows) ** 3, np.ones(len(points)), points]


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


def _packed(values: Array, dtype: str = "<f4") -> str:
    return base64.b64encode(values.astype(dtype).tobytes()).decode()
