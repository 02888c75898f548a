"""Error bounds, confidence intervals and sample sizes for clustering curves.

Distortions, tolerances and ``sq_norm_bound`` are all squared L2 norms. Importing this package
and solving a bound need numpy alone.
"""

from funcclust.bounds.convergence import Bound, DimensionFree, Excess, FixedCenters, RandomProjection
from funcclust.bounds.counting import runs_for_share, runs_to_see, wilks
from funcclust.bounds.intervals import Interval, held_out_size, mean_interval, share_intervals
from funcclust.bounds.pilot import PilotEstimate, estimate_constants
from funcclust.bounds.planning import Plan, Requirement, plan_sample_size
from funcclust.bounds.smoothness import Smoothness
from funcclust.bounds.tally import Tally

__all__ = [
    "Bound",
    "DimensionFree",
    "Excess",
    "FixedCenters",
    "Interval",
    "PilotEstimate",
    "Plan",
    "RandomProjection",
    "Requirement",
    "Smoothness",
    "Tally",
    "estimate_constants",
    "held_out_size",
    "mean_interval",
    "plan_sample_size",
    "runs_for_share",
    "runs_to_see",
    "share_intervals",
    "wilks",
]
