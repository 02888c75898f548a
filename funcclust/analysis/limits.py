"""Whether runs exceed a limit, and the limit that most runs stay within. Both go by the raw peaks."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from funcclust.analysis.explaining import table_of_inputs
from funcclust.arrays import Array, Floats, Mask
from funcclust.bounds.arguments import fraction
from funcclust.bounds.counting import wilks
from funcclust.bounds.intervals import share_intervals
from funcclust.curves.accepted import as_sources
from funcclust.curves.grid import is_dates
from funcclust.curves.prepared import SourceCurves
from funcclust.curves.source import Layout
from funcclust.curves.view import View
from funcclust.inputs.join import matched
from funcclust.words import counted, percent, some

EXCEEDED, UNDECIDED, WITHIN = "exceeded", "undecided", "within"
Bounds = Mapping[str, float] | float | None


@dataclass(frozen=True)
class Limit:
    """`sign` is 1 for a ceiling, and -1 for a floor."""

    variable: str
    value: float
    sign: int
    units: str = ""

    @property
    def column(self) -> str:
        return f"{self.variable}_{'peak' if self.sign > 0 else 'trough'}"

    def __str__(self) -> str:
        side = "above" if self.sign > 0 else "below"
        return f"{self.variable} {side} {self.value:,.10g} {self.units}".rstrip()


@dataclass(frozen=True, eq=False, repr=False)
class Exceedance:
    """How many runs exceed any of some limits. Make one with `funcclust.exceedance`.

    Attributes
    ----------
    share
        The share of all runs that were seen to exceed a limit.
    low, high
        The exact confidence interval of that share among all possible runs. `high` counts the undecided runs
        as if they had exceeded a limit.
    n_runs, n_exceeded, n_undecided
        The number of runs in all, of those that exceeded a limit, and of undecided ones. A run is undecided
        if it stayed within the limits, but was not observed throughout.
    runs
        A table with one row for each run. It gives the ``verdict``, which is "exceeded", "undecided" or
        "within"; the ``time`` at which the run first crossed a limit; and its peak or trough in each variable
        that has a limit.
    by_cluster
        A table of the same counts and shares for each cluster, or None if `by` was not given.
    """

    limits: tuple[Limit, ...]
    confidence: float
    runs: pd.DataFrame
    share: float
    low: float
    high: float
    n_runs: int
    n_exceeded: int
    n_undecided: int
    by_cluster: pd.DataFrame | None
    _remarks: tuple[str, ...]

    def sentences(self) -> list[str]:
        """Return the result in words."""
        told = [
            f"{self.n_exceeded:,} of {counted(self.n_runs, 'run')} ({percent(self.share)}) "
            f"{'has' if self.n_exceeded == 1 else 'have'} {' or '.join(map(str, self.limits))}. The "
            f"{percent(self.confidence)} interval of that share is {percent(self.low)} to "
            f"{percent(self.high)}."
        ]
        if self.n_undecided:
            told.append(
                f"Its upper end counts {counted(self.n_undecided, 'undecided run')}: within the limit while "
                "observed, but not observed throughout."
            )
        if self.by_cluster is not None and len(self.by_cluster) > 1 and self.n_exceeded:
            rows = self.by_cluster[self.by_cluster["n_exceeded"] > 0].nlargest(8, "share")
            shares = (
                f"{row.n_exceeded:,} of {row.n_runs:,} in cluster {row.Index}" for row in rows.itertuples()
            )
            told.append(f"By cluster: {', '.join(shares)}.")
        return [*told, *filter(None, self._remarks)]

    def to_dict(self) -> dict[str, Any]:
        """Return the figures, without the table of runs."""
        names = ("confidence", "share", "low", "high", "n_runs", "n_exceeded", "n_undecided")
        clusters = [] if self.by_cluster is None else self.by_cluster.reset_index().to_dict("records")
        return {"limits": list(map(str, self.limits)), "by_cluster": clusters} | {
            name: getattr(self, name) for name in names
        }

    def __repr__(self) -> str:
        return " ".join(self.sentences())


def exceedance(
    X: Any,
    above: Bounds = None,
    below: Bounds = None,
    *,
    grid: Any = None,
    by: Any = None,
    inputs: Any = None,
    run: str | list[str] | None = None,
    confidence: float = 0.95,
) -> Exceedance:
    """Count the runs that go strictly above or below a limit at any time.

    For curves from `funcclust.read`, the peaks are those in the files, before any resampling. Outliers count
    like any other run. A run that stopped early without crossing a limit is called undecided, because it
    might have crossed later.

    Parameters
    ----------
    X, grid
        Curves in any form that the estimators take.
    above, below
        The upper and the lower limits, as a mapping such as ``{"T_K": 1477}``. A plain number will do if
        there is only one variable.
    by
        The cluster of each run, such as ``model.labels_``, to get the counts for each cluster too.
    inputs, run
        The table of all runs that were launched, with its id column if that is unclear. A row without a
        curve is undecided.

    Examples
    --------
    >>> exceedance([[0, 2, 4], [0, 1, 1], [0, 1, np.nan]], above=3, grid=[0, 10, 20]).runs["verdict"].tolist()
    ['exceeded', 'within', 'undecided']
    """
    fraction("confidence", confidence)
    parts, layout, limits = [], None, tuple[Limit, ...]()
    for block, ends in _blocks(X, grid):
        layout = block.layout
        limits = limits_of(layout, above, below)
        parts.append(_verdicts(block, limits).assign(end=ends))
    assert layout is not None
    runs, clusters = pd.concat(parts), None
    seen = [f"seen {each}" for each in limits]
    short = _cut_short(runs.pop("end").to_numpy(), layout, runs["time"].max())
    runs.loc[short, seen] = False
    runs.loc[short & (runs["verdict"] == WITHIN).to_numpy(), "verdict"] = UNDECIDED
    if by is not None:
        runs.insert(0, "cluster", _labels(by, len(runs)))
        groups = runs[runs["cluster"] != -1].groupby("cluster")["verdict"]
        clusters = pd.DataFrame([_counts(each, confidence) for _, each in groups], groups.size().index)
    if inputs is not None and (absent := _absent(inputs, X, runs.index.to_numpy(), run)):
        blank = {"cluster": -1} if by is not None else {}
        unseen = blank | {"verdict": UNDECIDED} | dict.fromkeys(seen, False)
        runs = pd.concat([runs, pd.DataFrame(unseen, pd.Index(absent, name="curve"))])
        missing = f"These rows of the inputs have no curve, and are undecided: {some(absent)}."
    else:
        missing = ""
    crossings, times = "", runs["time"].dropna()
    if len(times):
        first, last = (layout.grid.describe(time) for time in (times.min(), times.max()))
        crossings = (
            f"The first crossing is at {first}."
            if first == last
            else f"First crossings range from {first} to {last}."
        )
    beside = [_beside(each, runs[each.column], runs.pop(f"seen {each}")) for each in limits]
    runs["time"] = _as_times(runs["time"].to_numpy(), layout)
    return Exceedance(
        limits,
        confidence,
        runs,
        **_counts(runs["verdict"], confidence),
        by_cluster=clusters,
        _remarks=(missing, crossings, *beside),
    )


def limits_of(layout: Layout, above: Bounds, below: Bounds) -> tuple[Limit, ...]:
    limits: list[Limit] = []
    for sign, given in ((1, above), (-1, below)):
        if isinstance(given, Real) and len(layout.variables) == 1:
            given = {layout.variables[0]: float(given)}
        if given is not None and not isinstance(given, Mapping):
            raise ValueError(
                f"Give each limit with its variable, as in {{{layout.variables[0]!r}: {given!r}}}."
            )
        for name, value in (given or {}).items():
            if name not in layout.variables:
                raise ValueError(
                    f"There is no variable {name!r} to limit. Choose among {list(layout.variables)}."
                )
            if not (isinstance(value, Real) and np.isfinite(value)):
                raise ValueError(f"The limit of {name} is {value!r}. Give a finite number.")
            limits.append(Limit(name, float(value), sign, layout.units[layout.variables.index(name)]))
    if not limits:
        raise ValueError("Give a limit, as in above={'T_K': 1477} or below={'level': 0}.")
    return tuple(limits)


def _blocks(X: Any, grid: Any) -> Any:
    layout, first = None, 0
    for source in as_sources(X, grid):
        curves = SourceCurves(source, layout, View(), None, first)
        layout, first = curves.layout, first + len(curves)
        ends, recorded = np.full(len(curves), np.nan), source.last_times()
        if recorded is not None:
            known = ~pd.isna(recorded)
            ends[known] = layout.grid.locate(recorded[known])
        for span in curves.spans():
            block = curves.part(span)
            unedited = ~np.isnan(block.extremes(slice(None), len(block))[..., 0]).all(axis=1)
            yield block, np.where(unedited, ends[slice(*span)], np.nan)


def _cut_short(ends: Floats, layout: Layout, last_crossing: float = np.nan) -> Mask:
    """Mark the runs that end well before others. If most do, the grid ends with them and hides that."""
    if np.isnan(ends).all():
        return np.zeros(len(ends), bool)
    horizon = np.fmax(np.nanquantile(ends, 0.9), last_crossing)
    return np.asarray(ends < horizon - 0.01 * np.ptp(layout.grid.x))


def _absent(inputs: Any, X: Any, names: Array, run: str | list[str] | None) -> list[str]:
    table, run = table_of_inputs(inputs, X, names, run)
    return matched(table, names, run)[1].unmatched_ids


def _peaks(block: SourceCurves, sign: int) -> tuple[Floats, Floats, Floats, Mask]:
    """Return `sign` times the curves and their raw peaks, the times of those, and which have no gaps."""
    values = sign * block.layout.unflatten(block.raw(slice(None))).astype(float)
    raw, side = block.extremes(slice(None), len(block)), int(sign > 0)
    # Resampling keeps the area of a narrow pulse and not its height, so a recorded peak overrules the grid.
    peaks = np.where(np.isnan(raw[..., side]), np.fmax.reduce(values, axis=2), sign * raw[..., side])
    return values, peaks, raw[..., 2 + side], ~np.asarray(np.isnan(values).any(axis=2))


def _verdicts(block: SourceCurves, limits: tuple[Limit, ...]) -> pd.DataFrame:
    x, rows = block.layout.grid.x, np.arange(len(block))
    times, passed, whole, columns = np.full(len(block), np.nan), rows < 0, rows >= 0, dict[str, Array]()
    for limit in limits:
        column, level = block.layout.variables.index(limit.variable), limit.sign * limit.value
        values, peaks, peak_times, seen = (each[:, column] for each in _peaks(block, limit.sign))
        values, rising = (values, x) if x[0] <= x[-1] else (values[:, ::-1], x[::-1])
        after = (values > level).argmax(axis=1)
        before = np.maximum(after - 1, 0)
        with np.errstate(invalid="ignore", divide="ignore"):
            back = (values[rows, after] - level) / (values[rows, after] - values[rows, before])
        crossing = rising[after] - np.nan_to_num(back, posinf=0) * (rising[after] - rising[before])
        crossing = np.fmin(np.where(values[rows, after] > level, crossing, np.nan), peak_times)
        times = np.fmin(times, np.where(peaks > level, crossing, np.nan))
        passed, whole = passed | (peaks > level), np.logical_and(whole, seen)
        columns |= {limit.column: limit.sign * peaks, f"seen {limit}": seen}
    verdicts = np.select([passed, whole], [EXCEEDED, WITHIN], UNDECIDED)
    return pd.DataFrame(
        {"verdict": verdicts, "time": times} | columns, pd.Index(block.names(slice(None)), name="curve")
    )


def _as_times(positions: Floats, layout: Layout) -> Any:
    grid = layout.grid
    if grid.values.dtype.kind == "M":
        return grid.values[0] + pd.to_timedelta(positions, "D")
    if not is_dates(grid.values):
        return positions
    return [None if np.isnan(at) else grid.values[abs(grid.x - at).argmin()] for at in positions]


def _labels(by: Any, n_runs: int) -> Array:
    labels = np.asarray(getattr(by, "labels_", by))
    if labels.shape != (n_runs,):
        raise ValueError(f"by has shape {labels.shape}. Give one cluster for each of the {n_runs:,} runs.")
    return labels


def _counts(verdicts: pd.Series, confidence: float) -> dict[str, Any]:
    n_runs, n_exceeded, n_undecided = (
        len(verdicts),
        int((verdicts == EXCEEDED).sum()),
        int((verdicts == UNDECIDED).sum()),
    )
    low, high = share_intervals([n_exceeded, n_runs - n_exceeded], confidence, may_join=[n_undecided, 0])
    shares = {"share": n_exceeded / n_runs, "low": float(low[0]), "high": float(high[0])}
    return {"n_runs": n_runs, "n_exceeded": n_exceeded, "n_undecided": n_undecided} | shares


def tolerance_limit(
    X: Any, coverage: float = 0.95, confidence: float = 0.95, *, grid: Any = None, by: Any = None
) -> xr.Dataset:
    """Return Wilks's one-sided limits on each variable's peak and trough.

    With the given `confidence`, a share `coverage` of all possible runs have their peak at or below
    ``upper``. Likewise, that share have their trough at or above ``lower``. Each statement holds on its own,
    and assumes independent runs. A run that was not observed throughout is counted as if it exceeded every
    limit. If there are too many such runs, the limit is NaN, and ``reason`` says how many runs it needs.

    Parameters
    ----------
    by
        A cluster for each run. The limits then have a dimension ``cluster``.

    Returns
    -------
    xarray.Dataset
        For each variable: the limits ``upper`` and ``lower``, the runs ``upper_run`` and ``lower_run`` that
        set them, and the number ``n_undecided`` of runs that were not observed throughout. ``order`` is the
        rank of the limit among the ``n_runs`` runs: 1 for the most extreme, 2 for the next, and so on.

    Examples
    --------
    >>> tolerance_limit(np.outer(np.arange(100), [0, 1]))["upper"].item()
    98.0
    """
    needed, parts = wilks(coverage, confidence), []
    for block, ends in _blocks(X, grid):
        (_, highs, _, seen), lows, layout = _peaks(block, 1), _peaks(block, -1)[1], block.layout
        parts.append((np.stack([highs, lows], 1), seen, block.names(slice(None)), ends))
    peaks, seen, names, ends = map(np.concatenate, zip(*parts, strict=True))
    seen = seen & ~_cut_short(ends, layout)[:, None]
    peaks = np.where(seen[:, None], peaks, np.inf)
    if len(names) < needed:
        raise ValueError(
            f"A limit that covers {percent(coverage)} of the runs with {percent(confidence)} confidence "
            f"needs {needed:,} runs, and there are {len(names):,}. Add runs, or lower the coverage or the "
            "confidence."
        )

    def limits(rows: Array) -> xr.Dataset:
        order = _order(len(rows), coverage, confidence)
        setters = rows[np.argsort(-peaks[rows], axis=0, kind="stable")[max(order, 1) - 1]]
        found, n_undecided = np.take_along_axis(peaks, setters[None], 0)[0], (~seen[rows]).sum(axis=0)
        known = n_undecided < order
        reasons = ["" if n < order else _needs(coverage, confidence, n) for n in n_undecided.tolist()]
        table: dict[str, Any] = {"n_undecided": n_undecided, "reason": reasons}
        for side, name in enumerate(("upper", "lower")):
            table[name] = np.where(known, found[side] * (1 - 2 * side), np.nan)
            table[f"{name}_run"] = np.where(known, names[setters[side]].astype(str), "")
        columns = {name: ("variable", column) for name, column in table.items()}
        return xr.Dataset(
            columns | {"order": order, "n_runs": len(rows)}, {"variable": list(layout.variables)}
        )

    if by is None:
        found = limits(np.arange(len(names)))
    else:
        clusters = pd.Index(np.unique((labels := _labels(by, len(names)))[labels != -1]), name="cluster")
        found = xr.concat([limits(np.flatnonzero(labels == cluster)) for cluster in clusters], clusters)
    return found.assign_attrs(coverage=coverage, confidence=confidence)


def _order(n_runs: int, coverage: float, confidence: float) -> int:
    """Return which of the highest peaks is Wilks's limit; 0 if the runs are too few."""
    from scipy.special import bdtrc

    return int(np.count_nonzero(bdtrc(np.arange(n_runs), n_runs, 1 - coverage) >= confidence * (1 - 1e-14)))


def _beside(limit: Limit, peaks: pd.Series, seen: pd.Series) -> str:
    """Set Wilks's 95/95 limit beside one of the user's."""
    order, n_unseen = _order(len(peaks), 0.95, 0.95), int((~seen).sum())
    if order <= n_unseen:
        return f"Wilks's 95/95 limit of {limit.variable} is not known. {_needs(0.95, 0.95, n_unseen)}"
    value = limit.sign * (limit.sign * peaks[seen]).nlargest(order - n_unseen).iloc[-1]
    if np.isinf(value):
        return f"Wilks's 95/95 limit of {limit.variable} is not known, since too many runs are infinite."
    side, level = "below" if limit.sign > 0 else "above", f"{value:,.7g} {limit.units}".rstrip()
    return (
        f"With 95% confidence, {limit.variable} stays at or {side} {level} in 95% of all runs "
        "(Wilks's limit)."
    )


def _needs(coverage: float, confidence: float, n_unseen: int) -> str:
    why = (
        f", since {n_unseen:,} stopped early or had gaps. If you run those again to their end, "
        f"{wilks(coverage, confidence):,} are enough"
    ) * bool(n_unseen)
    return f"It needs {wilks(coverage, confidence, n_unseen + 1):,} runs{why}."
