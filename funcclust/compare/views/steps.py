"""The steps that a view is made of. Each maps (n_curves, n_variables, n_points) values to new ones."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from funcclust.arrays import Floats
from funcclust.compare.views.descriptions import DESCRIPTIONS
from funcclust.compare.views.smoothing import best_width, smoothed
from funcclust.core.compiled.jit import frozen, kernel
from funcclust.curves.grid import Grid
from funcclust.curves.stencil import Stencil

_DECADES = 6  # A logarithm ignores what lies this far below the usual peak: solvers leave only noise there.


class Step(ABC):
    """One thing that is done to curves before they are compared."""

    name = ""  # The word for it in `compare`; empty if it leaves the aspect that is compared as it was.
    meaning = "{}"  # What it does, with {} for what it is done to.
    describes = False  # Whether it gives a few numbers for a whole curve, and not a value for each time.

    @abstractmethod
    def __call__(self, values: Floats, grid: Grid) -> Floats: ...

    def learned(self, values: Floats, grid: Grid) -> "Step":
        """Return the step with whatever it leaves to the data filled in from these curves."""
        return self


@dataclass(frozen=True)
class Smoothing(Step):
    """Local straight lines over a `width` in the units of the grid; None leaves that to the data."""

    width: float | None = None

    @property
    def meaning(self) -> str:  # type: ignore[override]
        return f"{{}}, smoothed over {self.width:.3g}" if self.width else "{}"

    def __call__(self, values: Floats, grid: Grid) -> Floats:
        return smoothed(values, grid, self.width or 0.0)

    def learned(self, values: Floats, grid: Grid) -> Step:
        return Smoothing(best_width(values, grid)) if self.width is None else self


@dataclass(frozen=True)
class Logarithm(Step):
    """The decimal logarithm. It levels off at each variable's floor, and is mirrored below zero."""

    floors: tuple[float, ...] = ()

    name = "log"
    meaning = "the logarithm of {}"

    def __call__(self, values: Floats, grid: Grid) -> Floats:
        sizes = np.abs(values, dtype=np.float64)
        floors = np.array(self.floors)[:, None]
        sizes = np.log10(sizes / floors + 1, out=sizes)
        return np.asarray(np.copysign(sizes, values, out=sizes) + np.log10(floors))

    def learned(self, values: Floats, grid: Grid) -> Step:
        floors = []
        for peaks in np.fmax.reduce(np.abs(values), axis=2).T.astype(float):
            usual = np.quantile(peaks[peaks > 0], 0.1, method="lower") if (peaks > 0).any() else 1.0
            floors.append(usual * 10.0**-_DECADES)
        return self if self.floors else Logarithm(tuple(map(float, floors)))


@dataclass(frozen=True)
class Derivative(Step):
    """Slopes or curvatures, by finite differences."""

    order: int

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"derivative={self.order}"

    @property
    def meaning(self) -> str:  # type: ignore[override]
        return f"the {'slope' if self.order == 1 else 'curvature'} of {{}}"

    def __call__(self, values: Floats, grid: Grid) -> Floats:
        result = self._on(grid.x, values) if self.order < len(grid) else values * np.nan
        # A curve with gaps is differentiated over the points that it has.
        for curve in map(tuple, np.argwhere(np.isnan(result.sum(axis=2)))):
            if len(seen := np.flatnonzero(~np.isnan(values[curve]))) > self.order:
                result[curve][seen] = self._on(grid.x[seen], values[curve][seen])
        return result

    def _on(self, x: Floats, values: Floats) -> Floats:
        slope = Stencil.derivative(x)
        return slope(values) if self.order == 1 else slope(slope(values))


@dataclass(frozen=True)
class Normalization(Step):
    """Takes out each curve's level and, for "zscore", its spread."""

    kind: str

    @property
    def name(self) -> str:  # type: ignore[override]
        return "shape" if self.kind == "zscore" else f"normalize={self.kind}"

    @property
    def meaning(self) -> str:  # type: ignore[override]
        return "the shape of {}, whatever its level" + " and size" * (self.kind == "zscore")

    def __call__(self, values: Floats, grid: Grid) -> Floats:
        rows, result = frozen(values).reshape(-1, len(grid)), np.empty(values.shape)
        _normalize(rows, grid.weights, self.kind == "zscore", result.reshape(rows.shape))
        return result


@dataclass(frozen=True)
class Description(Step):
    """One of the `DESCRIPTIONS`."""

    kind: str

    describes = True

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.kind

    @property
    def meaning(self) -> str:  # type: ignore[override]
        return DESCRIPTIONS[self.kind].meaning

    def __call__(self, values: Floats, grid: Grid) -> Floats:
        rows = values.reshape(-1, len(grid))
        with np.errstate(invalid="ignore", over="ignore"):
            numbers = DESCRIPTIONS[self.kind].of(rows, grid)
            numbers[~np.isfinite(rows.sum(axis=1))] = np.nan
        return numbers.reshape(*values.shape[:2], numbers.shape[1])


@dataclass(frozen=True)
class OwnFunction(Step):
    """A user's function of (curves, grid), where the curves are shaped as in `fit`."""

    function: Callable[[Any, Any], Any]
    describes: bool = False

    @property
    def name(self) -> str:  # type: ignore[override]
        return str(getattr(self.function, "__name__", "function"))

    @property
    def meaning(self) -> str:  # type: ignore[override]
        return f"what {self.name} makes of {{}}"

    def __call__(self, values: Floats, grid: Grid) -> Floats:
        n_curves, n_variables = values.shape[:2]
        curves = np.array(values[:, 0] if n_variables == 1 else values.swapaxes(1, 2), np.float64)
        result = np.asarray(self.function(curves, grid.x.copy()), np.float64)
        if result.ndim == curves.ndim - 1:  # One number for each curve and variable.
            result = result[:, None]
        if result.ndim != curves.ndim or (len(result), *result.shape[2:]) != (n_curves, *curves.shape[2:]):
            raise ValueError(
                f"compare turned curves of shape {curves.shape} into {result.shape}. It must keep the first "
                "axis, and the axis of the variables."
            )
        return result.reshape(n_curves, result.shape[1], n_variables).swapaxes(1, 2)

    def learned(self, values: Floats, grid: Grid) -> Step:
        made = self(values, grid)
        if len(values) and not np.isfinite(made).any():
            raise ValueError(f"The function {self.name}, given as compare, returns only NaN or inf.")
        size = made.shape[2]
        if size > len(grid):
            raise ValueError(
                f"The function given as compare returns {size} numbers for a curve of {len(grid)} points. It "
                "must not make more numbers than the curve has points."
            )
        return replace(self, describes=size < len(grid))


STEPS: dict[str, Any] = {
    "smoothing": Smoothing,
    "logarithm": Logarithm,
    "derivative": Derivative,
    "normalization": Normalization,
    "description": Description,
}


@kernel
def _normalize(rows: Floats, weights: Floats, standardize: bool, result: Floats) -> None:
    for i in range(len(rows)):
        total = length = square = 0.0
        for p in range(len(weights)):
            value, weight = rows[i, p], weights[p]
            total += weight * value if value == value else 0.0
            length += weight if value == value else 0.0
        level = total / length
        for p in range(len(weights)):
            gap, weight = rows[i, p] - level, weights[p]
            square += weight * gap * gap if gap == gap else 0.0
        spread = np.sqrt(square / length)
        factor = 1.0 if not standardize else 1 / spread if spread > 1e-14 * abs(level) else 0.0
        for p in range(len(weights)):
            result[i, p] = np.inf if abs(level) == np.inf else (rows[i, p] - level) * factor
