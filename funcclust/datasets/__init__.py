"""Synthetic curves with a known answer, for examples, tests and benchmarks."""

from funcclust.datasets.blobs import Blobs, gaussian_blobs
from funcclust.datasets.campaign import write_campaign
from funcclust.datasets.oscillations import SixGroupLaw, six_group_curve, six_group_law, six_groups
from funcclust.datasets.regimes import (
    LabelledCurves,
    many_regimes,
    random_warps,
    rare_regimes,
    subspace_clusters,
    warped_shapes,
)

__all__ = [
    "Blobs",
    "LabelledCurves",
    "SixGroupLaw",
    "gaussian_blobs",
    "many_regimes",
    "random_warps",
    "rare_regimes",
    "six_group_curve",
    "six_group_law",
    "six_groups",
    "subspace_clusters",
    "warped_shapes",
    "write_campaign",
]
