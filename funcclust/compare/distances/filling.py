"""Stand-ins for what was not observed, so that a partial curve has coordinates in the search."""

import numpy as np

from funcclust.arrays import Floats, Integers, column_median
from funcclust.compare.distances.l2 import L2Distance
from funcclust.core.compiled.jit import kernel
from funcclust.curves.geometry import Geometry

_MOST_DONORS = 512
_WINDOW_GAP = 30.0  # Distance put between windows, in units of the curves' own spread.


@kernel
def _graft(rows: Floats, donors: Floats, x: Floats, weights: Floats) -> None:
    """Fill gaps with the donor, shifted to meet the curve: linearly inside, by the mean gap at the ends."""
    for i in range(len(rows)):
        row, donor = rows[i], donors[i]
        total = covered = 0.0
        for point in range(len(x)):
            if row[point] == row[point]:
                total += weights[point] * (row[point] - donor[point])
                covered += weights[point]
        last = -1
        for point in range(len(x) + 1):
            if point < len(x) and row[point] != row[point]:
                continue
            for gap in range(last + 1, point):
                shift = total / covered if covered > 0 else 0.0
                if last >= 0 and point < len(x):
                    along = (x[gap] - x[last]) / (x[point] - x[last])
                    shift = (1 - along) * (row[last] - donor[last]) + along * (row[point] - donor[point])
                row[gap] = donor[gap] + shift
            last = point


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
        self._donors[whole] = self._fill(self._donors[whole], self._donors[:0], windows[whole])
        for i in np.flatnonzero(~whole):
            ready = (
                self._donors[:i] if geometry.n_windows == 1 else self._donors[:i][windows[:i] == windows[i]]
            )
            self._donors[i] = self._fill(self._donors[i : i + 1], ready, windows[i : i + 1])
        if n_donors < len(self._donors):
            self._donors = _covering(self._donors, n_donors, geometry)

    def complete(self, rows: Floats) -> Floats:
        """Return the rows without gaps. Rows of different windows come out far apart."""
        return self._fill(rows.astype(np.float64), self._donors, self.geometry.window_of(rows))

    def _fill(self, rows: Floats, donors: Floats, windows: Integers) -> Floats:
        geometry, grid = self.geometry, self.geometry.layout.grid
        partial = geometry.is_partial(rows) & (len(donors) > 0)
        chosen = np.empty(rows.shape)
        chosen[~partial] = self._origin
        if partial.any():
            nearest = L2Distance(donors, geometry).nearest(rows if partial.all() else rows[partial])[0]
            chosen[partial] = donors[nearest]
        _graft(rows.reshape(-1, len(grid)), chosen.reshape(-1, len(grid)), grid.x, grid.weights)
        if geometry.n_windows > 1:
            return np.where(geometry.windows == windows[:, None], rows, self._apart)
        return rows


def _covering(curves: Floats, count: int, geometry: Geometry) -> Floats:
    """Return the means of up to `count` groups of near curves.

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
        means = np.array([curves[labels == label].mean(axis=0) for label in np.unique(labels)])
    return means
