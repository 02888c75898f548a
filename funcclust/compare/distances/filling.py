"""Stand-ins for what was not observed, so that a partial curve has coordinates in the search."""

import numpy as np

from funcclust.arrays import Floats, Integers, Mask, column_median
from funcclust.compare.distances.l2 import L2Distance
from funcclust.core.compiled.jit import frozen
from funcclust.curves.gaps import graft
from funcclust.curves.geometry import Geometry

_MOST_DONORS = 512
_WINDOW_GAP = 30.0  # Distance put between windows, in units of the curves' own spread.


class GapFiller:
    """Completes partial curves from their nearest longer neighbours, for the search alone.

    Donors are completed longest first and then serve shorter ones, so a regime whose runs all stop
    early gets one common tail and stays together. Centres and labels never use these values.
    With more than `n_donors` curves, the donors are the means of that many groups of them.
    """

    def __init__(self, pilot: Floats, geometry: Geometry, n_donors: int = _MOST_DONORS) -> None:
        self.geometry = geometry
        weights = geometry.weights
        pilot = pilot[:: len(pilot) // _MOST_DONORS + 1]
        origin = column_median(pilot)
        spread = np.sqrt(np.quantile(np.nan_to_num(np.square(pilot - origin)) @ weights, 0.9)) or 1.0
        sizes = np.bincount(geometry.windows + 1, weights > 0)[geometry.windows + 1]
        self._apart = origin + _WINDOW_GAP * spread / np.sqrt(np.where(weights > 0, weights * sizes, np.inf))
        self._origin = origin
        self._donors: Floats = pilot[np.argsort(np.isnan(pilot) @ weights, kind="stable")].astype(np.float64)
        windows = geometry.window_of(self._donors)
        whole = ~geometry.is_partial(self._donors)
        self._donors[whole] = self._fill(self._donors[whole], np.arange(0), windows[whole])
        self._sketches = geometry.layout.sketch(self._donors)
        for i in np.flatnonzero(~whole):
            ready = np.flatnonzero((windows[:i] == windows[i]) | (geometry.n_windows == 1))
            self._donors[i] = self._fill(self._donors[i : i + 1], ready, windows[i : i + 1])
            self._sketches[i] = geometry.layout.sketch(self._donors[i : i + 1])
        if n_donors < len(self._donors):
            groups = _covering(self._sketches, n_donors, geometry.sketch)
            self._donors = np.array([self._donors[rows].mean(axis=0) for rows in groups])
            self._sketches = geometry.layout.sketch(self._donors)

    def complete(self, rows: Floats) -> Floats:
        """Return the rows without gaps. Rows of different windows come out far apart."""
        return self._fill(
            rows.astype(np.float64), np.arange(len(self._donors)), self.geometry.window_of(rows)
        )

    def _fill(self, rows: Floats, donors: Integers, windows: Integers) -> Floats:
        geometry, grid = self.geometry, self.geometry.layout.grid
        partial = geometry.is_partial(rows) & (len(donors) > 0)
        chosen = np.empty(rows.shape)
        chosen[~partial] = self._origin
        if partial.any():
            distance = L2Distance(self._sketches[donors], geometry.sketch)
            chosen[partial] = self._donors[donors[distance.nearest(geometry.layout.sketch(rows)[partial])[0]]]
        graft(
            rows.reshape(-1, len(grid)),
            frozen(chosen).reshape(-1, len(grid)),
            frozen(grid.x),
            frozen(grid.weights),
            True,
        )
        if geometry.n_windows > 1:
            return np.where(geometry.windows == windows[:, None], rows, self._apart)
        return rows


def _covering(curves: Floats, count: int, geometry: Geometry) -> list[Mask]:
    """Return up to `count` groups of near curves.

    Each group starts from the curve farthest from those before it, so that a rare regime has one. A single
    curve would lend its noise to all that it completes, and they would then look like a cluster.
    """
    chosen, squares = [0], np.full(len(curves), np.inf)
    for _ in range(count - 1):
        squares = np.minimum(squares, L2Distance(curves[chosen[-1:]], geometry).nearest(curves)[1][:, 0])
        chosen.append(int(squares.argmax()))
    means = curves[chosen]
    for _ in range(2):
        labels = L2Distance(means, geometry).nearest(curves)[0]
        groups = [labels == label for label in np.unique(labels)]
        means = np.array([curves[rows].mean(axis=0) for rows in groups])
    return groups
