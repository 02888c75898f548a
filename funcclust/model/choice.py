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
        The number of regimes that real gaps part; 1 if there is no gap.
    alternatives : list of int
        Other plausible k, best first: coarser clear partitions, and elbows of the cost.
    cost : array
        The objective on a sample, relative to that of one cluster.
    separation : array
        Of the two least separated means. Above 1 the clusters are round and clearly apart; regimes that
        are long chains, or that another view shows, may have less.
    stability : array
        Mean adjusted Rand index against new fits on resampled curves.
    shares, parents : arrays (n, n)
        For cluster `j` of the partition in row `k - 1`, its share of the weight and the cluster of
        the row before that held most of it; 0 and -1 for ``j >= k``.
    compared : str
        In words, where the gaps show or, with one cluster, where they were sought.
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

    def __str__(self) -> str:
        others = ", ".join(map(str, self.alternatives))
        if not self.clear:
            cut = f" To cut the continuum into parts anyway, try k = {others}." if others else ""
            return f"No clear clusters: the curves vary without gaps in {self.compared}, so k = 1.{cut}"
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
