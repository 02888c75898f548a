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

    Each array has one row for each cut of the tree of regimes, starting at k = 1.

    Attributes
    ----------
    n_clusters : int
        The number of regimes, or 1 if there is no gap.
    alternatives : list of int
        Other plausible values of k, the best first: that without a split that is not stable, and that with a
        split that just missed. Then come the coarser cuts at which the cost bends, or any such cut of a
        continuum.
    cost : array
        The cost of k groups on a sample of the curves, divided by the cost of one.
    separation : array
        The strength of the split that makes k groups. Above 1, its valley is wide and empty enough to part
        regimes.
    stability : array
        The share of resamples of the runs in which that split has a strength above 1.
    shares, parents : arrays (n, n)
        How the clusters split as k grows. ``shares[k - 1, j]`` is the share of the weight in cluster `j` of
        k, and ``parents[k - 1, j]`` is the cluster that held most of it when there was one cluster fewer. For
        ``j >= k`` they are 0 and -1.
    compared : str
        The aspect of the curves in which the clusters are apart, in words. With one cluster, it names the
        aspects that were searched for gaps.
    unstable, near_miss : str
        The rule of the least stable split among the regimes, if it is not stable, and of the next split, if
        it nearly made a regime. Each is empty otherwise.
    named, capped : bool
        Whether the names that the user gave have changed the regimes, and whether `max_clusters` has.
    """

    n_clusters: int
    alternatives: list[int]
    cost: Floats
    separation: Floats
    stability: Floats
    shares: Floats
    parents: Integers
    compared: str = "the values"
    unstable: str = ""
    near_miss: str = ""
    named: bool = False
    capped: bool = False

    @property
    def clear(self) -> bool:
        """Whether the curves form clearly separate clusters at all."""
        return self.n_clusters > 1

    @property
    def continuum(self) -> str:
        """What follows "the curves" in the verdict on one cluster."""
        if self.named or self.capped:
            cause = "the names that you gave" if self.named else "max_clusters"
            return f"are one cluster because of {cause}."
        if self.near_miss:
            return f"show no clear gap, so k = 1. {self._missed()}"
        others = ", ".join(map(str, self.alternatives))
        cut = f" To cut the continuum into parts anyway, try k = {others}." if others else ""
        return f"vary without gaps in {self.compared}, so k = 1.{cut}"

    def _missed(self) -> str:
        return f"A split at {self.near_miss} nearly made k = {self.n_clusters + 1}."

    def __str__(self) -> str:
        if not self.clear:
            return f"No clear clusters: the curves {self.continuum}"
        if self.named:
            return f"The k = {self.n_clusters} clusters follow the names that you gave."
        k, others = self.n_clusters, ", ".join(map(str, self.alternatives))
        how = "apart" if self.unstable else "clearly apart"
        said = [f"The k = {k} clusters are {how} in {self.compared}."]
        if self.unstable:
            said.append(
                f"The split at {self.unstable} is not stable: it recurs in "
                f"{self.stability[1:k].min():.0%} of the resamples of the runs."
            )
        said += [self._missed()] if self.near_miss else []
        said += ["That is the largest k tried."] * (self.capped or k == len(self.cost) > 9)
        return " ".join(said + [f"Also plausible: k = {others}."] * bool(others))

    def to_xarray(self) -> "xr.Dataset":
        """Return the evidence on the dimensions (k, cluster)."""
        import xarray as xr

        by_k = {name: ("k", getattr(self, name)) for name in ("cost", "separation", "stability")}
        tree = {"share": (("k", "cluster"), self.shares), "parent": (("k", "cluster"), self.parents)}
        numbers = np.arange(len(self.cost))
        return xr.Dataset(by_k | tree, {"k": numbers + 1, "cluster": numbers}, {"verdict": str(self)})
