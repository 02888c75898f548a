"""An automatic choice of k, with its evidence."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from funcclust.arrays import Floats, Integers

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False)
class Choice:
    """The number of clusters, k, that was chosen automatically, and the evidence for it.

    Each array has one row for each k that was tried, starting at k = 1.

    Attributes
    ----------
    n_clusters : int
        The number of groups with clear gaps between them, or 1 if there is no gap.
    alternatives : list of int
        Other plausible values of k, the best first. At each, either the clusters are clearly apart too, or
        the cost stops falling steeply.
    cost : array
        The cost of k clusters on a sample of the curves, divided by the cost of one cluster.
    separation : array
        The distance between the means of the two least separated clusters, relative to their spread. Above 1,
        the clusters are compact and clearly apart. Real regimes can score less if they are long and thin, or
        if they differ in another aspect of the curves, such as the peak.
    stability : array
        How well new fits on resampled curves agree with this one, as the mean adjusted Rand index. It is 1 if
        they always give the same clusters.
    shares, parents : arrays (n, n)
        How the clusters split as k grows. ``shares[k - 1, j]`` is the share of the weight in cluster `j` of
        k, and ``parents[k - 1, j]`` is the cluster that held most of it when there was one cluster fewer. For
        ``j >= k`` they are 0 and -1.
    compared : str
        The aspect of the curves in which the clusters are apart, in words. With one cluster, it names the
        aspects that were searched for gaps.
    """

    n_clusters: int
    alternatives: list[int]
    cost: Floats
    separation: Floats
    stability: Floats
    shares: Floats
    parents: Integers
    compared: str = "the values"

    @property
    def clear(self) -> bool:
        """Whether the curves form clearly separate clusters at all."""
        return self.n_clusters > 1

    @property
    def continuum(self) -> str:
        """What follows "the curves" in the verdict on one cluster."""
        others = ", ".join(map(str, self.alternatives))
        cut = f" To cut the continuum into parts anyway, try k = {others}." if others else ""
        return f"vary without gaps in {self.compared}, so k = 1.{cut}"

    def __str__(self) -> str:
        if not self.clear:
            return f"No clear clusters: the curves {self.continuum}"
        others = ", ".join(map(str, self.alternatives))
        limit = " That is the largest k tried." if self.n_clusters == len(self.cost) > 9 else ""
        also = f" Also plausible: k = {others}." if others else ""
        return f"The k = {self.n_clusters} clusters are clearly apart in {self.compared}.{limit}{also}"

    def to_xarray(self) -> "xr.Dataset":
        """Return the evidence on the dimensions (k, cluster)."""
        import xarray as xr

        by_k = {name: ("k", getattr(self, name)) for name in ("cost", "separation", "stability")}
        tree = {"share": (("k", "cluster"), self.shares), "parent": (("k", "cluster"), self.parents)}
        numbers = np.arange(len(self.cost))
        return xr.Dataset(by_k | tree, {"k": numbers + 1, "cluster": numbers}, {"verdict": str(self)})
