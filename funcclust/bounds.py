"""Error bounds, confidence intervals and sample sizes for clustering curves.

The loss of a curve is its squared L2 distance to the nearest centre, and the distortion is the mean loss:
``W`` over all possible curves, and ``W_N`` over a sample of ``N``. The excess of some centres is how far
their ``W`` lies above that of the best possible centres. Tolerances are in the same squared units.

``B``, or ``sq_norm_bound``, is the largest squared distance from any possible curve to one fixed curve, such
as zero. "The ball" is the set of all curves within that distance. "The paper" is Auder and Iooss (2009).
Importing this package and solving a bound need only numpy.
"""

from funcclust.analysis.bounds.convergence import Bound, DimensionFree, Excess, FixedCenters, RandomProjection
from funcclust.analysis.bounds.counting import runs_for_share, runs_to_see, wilks
from funcclust.analysis.bounds.intervals import Interval, held_out_size, mean_interval, share_intervals
from funcclust.analysis.bounds.pilot import PilotEstimate, estimate_constants
from funcclust.analysis.bounds.planning import Plan, Requirement, plan_sample_size
from funcclust.analysis.bounds.smoothness import Smoothness
from funcclust.analysis.bounds.tally import Tally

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
