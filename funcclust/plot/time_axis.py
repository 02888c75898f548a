"""A grid as the horizontal axis: numbers, durations, dates, or dates of a model calendar."""

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes

from funcclust.arrays import Floats
from funcclust.curves.grid import Grid, is_dates
from funcclust.plot.canvas import LITERAL, with_units

_CROWDED = 0.02  # If half of the points lie within this share of the span, time gets a logarithmic axis.
_DAYS_FOR_YEARS, _DAYS_FOR_DATES = 6 * 365, 6  # From these spans on, ticks need no finer unit.


def time_axis(ax: Axes, grid: Grid) -> Floats:
    """Label the x axis for `grid`, and return its points in the coordinates of that axis."""
    name, units, x = grid.name, grid.units, grid.x
    if not grid.given:
        name, x = "point", np.arange(len(grid), dtype=float)
    elif grid.values.dtype.kind == "m":
        units = "s"
    elif grid.values.dtype.kind == "M":
        units, x = "", np.asarray(dates.date2num(grid.values))  # type: ignore[no-untyped-call]
        locator = dates.AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    elif is_dates(grid.values):
        units = f"{grid.values[0].calendar} calendar"
        _calendar_ticks(ax, grid)
    elif is_logarithmic(grid):
        ax.set_xscale("log", nonpositive="mask")
    ax.set_xlabel(with_units(name, units), **LITERAL)
    return x


def is_logarithmic(grid: Grid) -> bool:
    """Tell whether a linear axis would crowd the points of a grid of plain numbers at its start."""
    is_plain = grid.values.dtype.kind in "iuf" and grid.x.min() >= 0
    return bool(is_plain and np.median(grid.x) < _CROWDED * grid.x.max())


def _calendar_ticks(ax: Axes, grid: Grid) -> None:
    """Put ticks on points of the grid or on new years, since matplotlib knows only one calendar."""
    span = np.ptp(grid.x)
    if span < _DAYS_FOR_YEARS:
        rows = np.unique(np.linspace(0, len(grid) - 1, 4).astype(int))
        form = "%Y-%m-%d" if span >= _DAYS_FOR_DATES else "%Y-%m-%d\n%H:%M"
        ax.set_xticks(grid.x[rows], [date.strftime(form) for date in grid.values[rows]])
        return
    first, last = sorted(grid.values[[0, -1]])
    rounded = ticker.MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]).tick_values(first.year, last.year)
    years = [int(year) for year in rounded if first.year <= year <= last.year]
    starts = np.array([first.replace(year=year, month=1, day=1) for year in years])
    ax.set_xticks(grid.locate(starts), [str(year) for year in years])
