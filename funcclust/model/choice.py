"""An automatic choice of k, with its evidence."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from funcclust.arrays import Floats, Integers

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False)
class Choice:
    """The chosen k and the evidence. Arrays have one row for each k from 1.

    Attributes
    ----------
    n_clusters : int
        The largest k whose clusters are all clearly apart, or a larger one that has more such clusters
        though a few touch; 1 if there is none.
    alternatives : list of int
        Other plausible k, best first: coarser clear partitions, and elbows of the cost.
    cost : array
        The objective on the coreset, relative to that of one cluster.
    separation : array
        Of the two least separated clusters. Above 1 they are clearly apart.
    stability : array
        Mean adjusted Rand index against new fits on resampled curves.
    shares, parents : arrays (n, n)
        For cluster `j` of the partition in row `k - 1`, its share of the weight and the cluster of
        the row before that held most of it; 0 and -1 for ``j >= k``.
    """

    n_clusters: int
    alternatives: list[int]
    cost: Floats
    separation: Floats
    stability: Floats
    shares: Floats
    parents: Integers

    @property
    def clear(self) -> bool:
        """Whether the curves form clearly separate clusters at all."""
        return self.n_clusters > 1

    def __str__(self) -> str:
        others = ", ".join(map(str, self.alternatives))
        if not self.clear:
            cut = f" To cut the continuum into parts anyway, try k = {others}." if others else ""
            return f"No clear clusters: the curves vary without gaps, so k = 1.{cut}"
        limit = " That is the largest k tried." if self.n_clusters == len(self.cost) > 9 else ""
        if self.separation[self.n_clusters - 1] <= 1:
            limit = f" A few of them touch.{limit}"
        also = f" Also plausible: k = {others}." if others else ""
        return f"k = {self.n_clusters} is the finest partition whose clusters are clearly apart.{limit}{also}"

    def to_xarray(self) -> "xr.Dataset":
        """Return the evidence on the dimensions (k, cluster)."""
        import xarray as xr

        by_k = {name: ("k", getattr(self, name)) for name in ("cost", "separation", "stability")}
        tree = {"share": (("k", "cluster"), self.shares), "parent": (("k", "cluster"), self.parents)}
        numbers = np.arange(len(self.cost))
        return xr.Dataset(by_k | tree, {"k": numbers + 1, "cluster": numbers}, {"verdict": str(self)})
