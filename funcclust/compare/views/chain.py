"""A view made of steps, and how it treats a partial curve."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from funcclust.arrays import Floats, Span
from funcclust.compare.distances.overlap import SpanNeighbours, bridged, cut_to, shared_spans
from funcclust.compare.views.descriptions import DESCRIPTIONS, SINGLE_NUMBERS
from funcclust.compare.views.steps import (
    Derivative,
    Description,
    Logarithm,
    Normalization,
    OwnFunction,
    Smoothing,
    Step,
)
from funcclust.core.compiled.jit import frozen
from funcclust.curves.geometry import observed_mean
from funcclust.curves.source import Layout
from funcclust.curves.status import find_windows
from funcclust.curves.view import View

_NORMALIZATIONS = (None, "center", "zscore")
SETTINGS = {"smooth": None, "derivative": 0, "normalize": None, "window": "auto"}  # With their defaults.
_Known = tuple[SpanNeighbours, Floats]
_AVERAGED = 8  # This many anchors are averaged. Curves that all copied one would look like a regime.


def unpacked(params: Mapping[str, Any]) -> dict[str, Any]:
    """Move the words of `compare` that stand for other parameters, as `name_of` writes them, to those."""
    found, compare = dict(params), params["compare"]
    if not isinstance(compare, str) or not compare.strip():
        return found
    shape = f"normalize={found['normalize'] or 'zscore'}"
    words = [shape if word == "shape" else word for word in compare.split()]
    for name, _, text in (word.partition("=") for word in words if "=" in word):
        value: Any = None if text == "None" else text
        with suppress(ValueError):
            value = int(text) if name == "derivative" else float(text)
        if name not in SETTINGS:
            raise ValueError(f"compare is {compare!r}, but it can set only {', '.join(SETTINGS)}.")
        if found[name] not in (SETTINGS[name], "auto", value):
            raise ValueError(f"compare is {compare!r}, but {name} is {found[name]!r}. Leave one of them out.")
        found[name] = value
    return found | {"compare": " ".join(word for word in words if "=" not in word) or "values"}


def name_of(view: View, slip: str = "", window: Any = "auto") -> str:
    """Return the value of `compare` that asks for this view, and for time to `slip` within `window`."""
    widths = [step.width for step in getattr(view, "steps", ()) if isinstance(step, Smoothing) and step.width]
    words = [view.name] * (view.name != "values" or not slip) + [slip] * bool(slip)
    words += [f"window={window}"] * (bool(slip) and window != "auto")
    return " ".join(words + [f"smooth={width}" for width in widths])


def view_of(compare: Any = "values", smooth: Any = None, derivative: Any = 0, normalize: Any = None) -> View:
    """Return the view that an estimator's parameters name."""
    if derivative not in (0, 1, 2):
        raise ValueError(f"derivative is {derivative!r}. Give 0, 1 or 2.")
    if normalize not in _NORMALIZATIONS:
        raise ValueError(f"normalize is {normalize!r}. Choose among {_NORMALIZATIONS}.")
    is_width = isinstance(smooth, Real) and not isinstance(smooth, bool) and 0 <= float(smooth) < np.inf
    if not (smooth is None or is_width or (isinstance(smooth, str) and smooth == "auto")):
        raise ValueError(f"smooth is {smooth!r}. Give None, 'auto', or a width in the units of the grid.")
    words = ("values" if compare == "auto" else compare).split() if isinstance(compare, str) else []
    log, kind = words[:1] == ["log"], " ".join(words).removeprefix("log ")
    if not callable(compare) and kind not in ("values", "log", *DESCRIPTIONS):
        raise ValueError(
            f"compare is {compare!r}. Choose 'auto', 'regimes', 'values', 'shape', 'shift', 'elastic', "
            f"'log' or one of {tuple(DESCRIPTIONS)}, which may follow 'log', as in 'log end'. Or give a "
            "function of (curves, grid)."
        )
    steps = [
        smooth and Smoothing(float(smooth) if is_width else None),
        log and kind not in SINGLE_NUMBERS and Logarithm(),
        derivative and Derivative(int(derivative)),
        normalize and Normalization(normalize),
        OwnFunction(compare) if callable(compare) else kind in DESCRIPTIONS and Description(kind),
        log and kind in SINGLE_NUMBERS and Logarithm(),
    ]
    return Chain(tuple(step for step in steps if step)) if any(steps) else View()


@dataclass(frozen=True)
class Chain(View):
    """Applies its steps in order.

    A level, a spread or a description changes when a curve is cut short. So a partial curve is set against
    the `anchors` on its own span, and takes from the nearest what it cannot show itself.
    """

    steps: tuple[Step, ...]
    anchors: Floats | None = field(default=None, compare=False, repr=False)  # Curves as given, longest first.
    span: Span | None = field(default=None, compare=False, repr=False)  # The points that are described.
    _cache: list[_Known] = field(default_factory=list, init=False, compare=False, repr=False)

    @property
    def name(self) -> str:  # type: ignore[override]
        names = sorted((step.name for step in self.steps if step.name), key=lambda name: name != "log")
        return " ".join(names) or "values"

    @property
    def meaning(self) -> str:  # type: ignore[override]
        meaning = "{}"
        for step in self.steps:
            meaning = step.meaning.replace("{}", meaning)
        return meaning

    @property
    def hides_gaps(self) -> bool:  # type: ignore[override]
        return any(step.describes for step in self.steps)

    @property
    def needs_anchors(self) -> bool:  # type: ignore[override]
        return self.hides_gaps or isinstance(self.steps[-1], Normalization)

    @property
    def averages(self) -> bool:  # type: ignore[override]
        return all(isinstance(step, Smoothing | Derivative | Normalization) for step in self.steps)

    def learned(self, raw: Floats, layout: Layout) -> View:
        values, steps = layout.unflatten(raw), []
        for step in self.steps:
            if isinstance(step, Derivative) and len(layout.grid) <= step.order:
                raise ValueError(
                    f"derivative={step.order} needs more than {len(layout.grid)} points in each curve. Lower "
                    "it, or give longer curves."
                )
            steps.append(step.learned(values, layout.grid))
            if step is not self.steps[-1] and not step.describes:
                values = steps[-1](values, layout.grid)
        return replace(self, steps=tuple(steps))

    def anchored(self, raw: Floats, layout: Layout) -> View:
        if not self.needs_anchors:
            return self
        windows = find_windows(~np.isnan(raw), np.ones(len(raw)), layout).reshape(layout.shape).max(axis=0)
        if self.hides_gaps and windows.max() > 0:
            raise ValueError(
                f"The curves lie in spans of time that do not overlap, so their {self.name} cannot be "
                "compared. Fit the curves of each span separately."
            )
        first, last = np.flatnonzero(windows >= 0)[[0, -1]].tolist()
        anchors = raw[np.argsort(np.isnan(raw).sum(axis=1), kind="stable")]
        return replace(self, anchors=anchors, span=(first, last + 1))

    def apply(self, raw: Floats, layout: Layout) -> Floats:
        if self.hides_gaps:
            return frozen(self._describe(raw, layout))
        features = self._stepped(raw, layout).reshape(raw.shape)
        if self.anchors is not None and len(rows := np.flatnonzero(np.isnan(features.sum(axis=1)))):
            neighbours, anchors = self._known(layout)
            features[rows] = self._like(anchors, neighbours.squares(raw[rows]), features[rows], layout)
        return frozen(features)

    def vectors(self, raw: Floats, layout: Layout) -> list[Floats]:
        values = self._stepped(raw, layout)
        weights = 1 / values.shape[2] if self.hides_gaps else layout.grid.weights
        return list(values.swapaxes(0, 1) * np.sqrt(weights))

    def _stepped(self, raw: Floats, layout: Layout) -> Floats:
        values = layout.unflatten(raw)
        for step in self.steps:
            values = step(values, layout.grid)
        return values

    def _known(self, layout: Layout) -> _Known:
        """Return the anchors' features. Partial ones follow longer ones, so a short regime stays together."""
        assert self.anchors is not None
        if not self._cache:
            anchors = self.anchors
            if self.hides_gaps:
                anchors, layout = cut_to(self.span or (0, len(layout.grid)), bridged(anchors, layout), layout)
                anchors = anchors[~np.isnan(anchors).any(axis=1)]
            neighbours = SpanNeighbours(anchors, layout, self.vectors)
            features = self._stepped(anchors, layout)
            if not self.hides_gaps:
                features = features.reshape(anchors.shape)
                rows = 1 + np.flatnonzero(np.isnan(features[1:].sum(axis=1)))
                for row, squares in zip(rows, neighbours.squares(anchors[rows]), strict=True):
                    features[row] = self._like(features, squares[None, :row], features[[row]], layout)
            self._cache.append((neighbours, features))
        return self._cache[0]

    def _like(self, anchors: Floats, squares: Floats, features: Floats, layout: Layout) -> Floats:
        """Give each partial curve the level and spread of its nearest anchors, where both were observed."""
        own, weights = layout.unflatten(features), layout.grid.weights
        theirs = layout.unflatten(_nearest_mean(anchors, squares))
        both = np.array([own + 0 * theirs, theirs + 0 * own])
        levels = np.nan_to_num(observed_mean(both, weights))[..., None]
        own = own - levels[0]
        if self.steps[-1] == Normalization("zscore"):
            ours, others = observed_mean(np.square(both - levels), weights)[..., None]
            own *= np.sqrt(np.divide(others, ours, out=np.ones_like(ours), where=ours > 0))
        return np.asarray(own + levels[1]).reshape(features.shape)

    def _describe(self, raw: Floats, layout: Layout) -> Floats:
        """Return descriptions as curves on the grid, whose L2 distance is that of the descriptions."""
        span = self.span or (0, len(layout.grid))
        inside, shorter = cut_to(span, raw, layout)
        numbers = self._stepped(inside, shorter)
        rows = np.flatnonzero(~np.isfinite(inside.sum(axis=1)))
        if len(rows):
            numbers[rows] = self._describe_partial(bridged(inside[rows], shorter), layout, shorter)
        # Each number fills an equal stretch of the points, with a factor that makes them all weigh the same.
        weights, size = layout.grid.weights[slice(*span)], min(numbers.shape[2], len(shorter.grid))
        stretches = np.arange(len(weights)) * size // len(weights)
        places = np.linspace(0, numbers.shape[2] - 1, size).round().astype(int)[stretches]
        factors = np.sqrt(weights.sum() / size / np.bincount(stretches, weights))[stretches]
        outside = span[0], len(layout.grid) - span[1]
        places, factors = np.pad(places, outside), np.pad(factors, outside, constant_values=np.nan)
        return np.asarray(numbers.take(places, axis=2) * factors).reshape(raw.shape)

    def _describe_partial(self, raw: Floats, layout: Layout, shorter: Layout) -> Floats:
        """Add to a curve's description on its own span what the rest of the span adds to its anchors'."""
        numbers = self._stepped(raw, shorter)
        for span, rows in shared_spans(raw, shorter):
            if span[1] - span[0] < 2:
                continue
            numbers[rows] = self._stepped(*cut_to(span, raw[rows], shorter))
            if self.anchors is not None and len((known := self._known(layout))[1]):
                rest = known[1] - self._stepped(*cut_to(span, known[0].references, shorter))
                added = _nearest_mean(rest.reshape(len(rest), -1), known[0].squares(raw[rows]))
                numbers[rows] += np.nan_to_num(added).reshape(numbers[rows].shape)
        return numbers


def _nearest_mean(anchors: Floats, squares: Floats) -> Floats:
    """Average each curve's few nearest anchors; NaN where it has none."""
    nearest = np.argsort(squares, axis=1, kind="stable")[:, :_AVERAGED]
    near = np.take_along_axis(squares, nearest, 1)
    sums, counts = np.zeros((2, len(squares), anchors.shape[1]))
    for rows, close in zip(nearest.T, (np.isfinite(near) & (near <= 4 * near[:, :1])).T, strict=True):
        counted = close[:, None] & ~np.isnan(anchors[rows])
        sums, counts = sums + np.where(counted, anchors[rows], 0), counts + counted
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))
