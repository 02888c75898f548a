"""Stand-ins for what was not observed, so that a partial curve has coordinates in the search."""

import numpy as np

from funcclust.arrays import Floats, column_median, squared_distances
from funcclust.compare.distances.l2 import L2Distance
from funcclust.core.compiled.jit import frozen, kernel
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
        windows, whole = geometry.window_of(self._donors), ~geometry.is_partial(self._donors)
        self._donors[whole] = self._fill(self._donors[whole], origin)
        sketches = geometry.layout.sketch(self._donors)
        for i in np.flatnonzero(~whole):
            donor = origin
            if len(ready := np.flatnonzero((windows[:i] == windows[i]) | (geometry.n_windows == 1))):
                nearest = L2Distance(sketches[ready], geometry.sketch).nearest(sketches[[i]])[0]
                donor = self._donors[ready[nearest]]
            self._donors[i] = self._fill(self._donors[[i]], donor)
            sketches[i] = geometry.layout.sketch(self._donors[[i]])
        if n_donors < len(self._donors):
            self._donors = _group_means(self._donors, sketches * np.sqrt(geometry.sketch.weights), n_donors)
        self._distance = L2Distance(geometry.layout.sketch(self._donors), geometry.sketch)

    def complete(self, rows: Floats) -> Floats:
        """Return the rows without gaps. Rows of different windows come out far apart."""
        partial, chosen = self.geometry.is_partial(rows), np.tile(self._origin, (len(rows), 1))
        chosen[partial] = self._donors[self._distance.nearest(self.geometry.layout.sketch(rows)[partial])[0]]
        return self._fill(rows.astype(np.float64), chosen)

    def _fill(self, rows: Floats, donors: Floats) -> Floats:
        geometry, grid = self.geometry, self.geometry.layout.grid
        windows = geometry.window_of(rows)[:, None] if geometry.n_windows > 1 else None
        donors = frozen(np.broadcast_to(donors, rows.shape)).reshape(-1, len(grid))
        _extend(rows.reshape(-1, len(grid)), donors, frozen(grid.weights))
        graft(rows.reshape(-1, len(grid)), donors, frozen(grid.x), False)
        return rows if windows is None else np.where(geometry.windows == windows, rows, self._apart)


@kernel
def _extend(rows: Floats, donors: Floats, weights: Floats) -> None:
    """Fill the gaps at each row's ends with its donor, shifted by the mean offset between the two."""
    for i in range(len(rows)):
        total = covered = 0.0
        first, last = len(weights), -1
        for point in range(len(weights)):
            if rows[i, point] == rows[i, point]:
                total += weights[point] * (rows[i, point] - donors[i, point])
                covered += weights[point]
                first, last = min(first, point), point
        for point in range(len(weights)):
            if not first <= point <= last:
                rows[i, point] = donors[i, point] + (total / covered if covered > 0 else 0.0)


def _group_means(curves: Floats, points: Floats, count: int) -> Floats:
    """Return the means of up to `count` groups of near curves. Ward's rule leaves a rare regime its own.

    A single curve would lend its noise to all that it completes, and they would then look like a cluster.
    """
    from scipy.cluster.hierarchy import fcluster, ward

    distances = np.sqrt(squared_distances(points)[np.triu_indices(len(points), 1)])
    groups = fcluster(ward(distances), count, "maxclust")
    return np.array([curves[groups == group].mean(axis=0) for group in np.unique(groups)])
