"""Confidence intervals for a distortion measured on held-out curves, and for cluster shares."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from funcclust.analysis.bounds.arguments import fraction, non_negative, plain, positive
from funcclust.analysis.bounds.betting import betting_limits, betting_reaches
from funcclust.analysis.bounds.search import least_integer
from funcclust.analysis.bounds.tally import Tally
from funcclust.arrays import Floats, Mask
from funcclust.words import percent

Method = Literal["betting", "bernstein", "hoeffding"]
ROUNDING = 1e-9  # A loss this close to its bound has reached it, not broken it.


@dataclass(frozen=True)
class Interval:
    """An estimate of an expected loss, with confidence limits.

    Attributes
    ----------
    value, low, high
        The mean loss and its limits, which assume independent curves.
    confidence, method, n_curves
        The confidence level, the kind of interval, and the number of curves that were measured.
    ceiling, guaranteed
        The largest loss, or difference of losses, that the limits allow for, and whether it was given as a
        bound for all losses. Otherwise it is the largest one seen.
    unseen_share
        A regime that holds up to this share of all runs could, at this confidence, be missing from the
        measured curves. If its losses are large, an interval that is not guaranteed can be wrong.
    """

    value: float
    low: float
    high: float
    guaranteed: bool
    confidence: float
    method: str
    n_curves: int
    unseen_share: float
    ceiling: float

    def __str__(self) -> str:
        # Show enough digits for the limits to differ.
        precision = (self.high - self.low) / max(self.high, -self.low) if self.high > self.low else 1
        digits = max(4, 2 - int(np.floor(np.log10(precision))))
        caveat = (
            f"not guaranteed: it assumes that no curve contributes more than {self.ceiling:.4g}, and a "
            f"regime of up to {percent(self.unseen_share)} of runs may be unseen"
        )
        return (
            f"{self.value:.{digits}g} ({100 * self.confidence:g}% interval {self.low:.{digits}g} to "
            f"{self.high:.{digits}g}; {self.method}, {self.n_curves:,} curves; "
            f"{'guaranteed' if self.guaranteed else caveat})"
        )


@dataclass(frozen=True)
class IntervalOptions:
    """The checked options of an interval, which are described in `mean_interval`."""

    confidence: float = 0.95
    loss_bound: float | None = None
    method: Method = "betting"

    def __post_init__(self) -> None:
        if self.method not in get_args(Method):
            raise ValueError(f"method must be one of {', '.join(get_args(Method))}; got {self.method!r}.")
        fraction("confidence", self.confidence)
        if self.loss_bound is not None:
            positive("loss_bound", self.loss_bound)

    def ceiling(self, largest: float) -> float:
        """Return the top of the range of the losses: the user's bound if it has held, or the largest seen."""
        if self.loss_bound is not None and largest > self.loss_bound * (1 + ROUNDING):
            raise ValueError(
                f"A loss of {largest:g} exceeds loss_bound={self.loss_bound:g}, which is therefore no bound. "
                "Raise it, or leave it out for an interval without a guarantee."
            )
        return max(largest, float(self.loss_bound or 0))

    def interval(self, tally: Tally, floor: float, ceiling: float, spread: float | None) -> Interval:
        """Return the interval for the expectation of values that lie between `floor` and `ceiling`."""
        confidence, method, guaranteed = float(self.confidence), self.method, self.loss_bound is not None
        n, mean, risk, span = len(tally), tally.mean, 1 - confidence, ceiling - floor
        if span == 0:
            low = high = mean
        elif method == "betting":
            values, counts = tally.histogram()
            limits = betting_limits((values - floor) / span, counts, spread and spread / span, risk)
            low, high = (floor + span * limit for limit in limits)
        else:
            half_width = span * float(_half_width(method, np.array(float(n)), tally.deviation / span, risk))
            low, high = max(mean - half_width, floor), min(mean + half_width, ceiling)
        low, high = min(low, mean), max(high, mean)  # Rounding must not put the mean outside.
        return Interval(mean, low, high, guaranteed, confidence, method, n, unseen_share(risk, n), ceiling)


def mean_interval(
    losses: ArrayLike | Tally,
    *,
    confidence: float = 0.95,
    loss_bound: float | None = None,
    method: Method = "betting",
    spread: float | None = None,
    largest_seen: float = 0.0,
) -> Interval:
    """Estimate the expected loss from the losses of independent, held-out curves.

    Parameters
    ----------
    losses
        ``(n_curves,)``, none negative; or a `Tally` of them, if they are too many to hold.
    confidence
        The least probability that the interval covers the expectation.
    loss_bound
        A bound, known beforehand, on the loss of every possible curve. Without it the largest
        loss seen stands in, and the interval is not guaranteed.
    method
        The kind of interval: ``"betting"``, which is usually the narrowest, ``"bernstein"`` or
        ``"hoeffding"``. Choose it before you look at the losses.
    spread
        For betting, a guess of the standard deviation that does not come from `losses`, such as
        that of the training losses. A poor guess, or none, makes the interval wider but leaves it valid.
    largest_seen
        The largest loss seen elsewhere, as in training. The interval allows for losses that large.

    Examples
    --------
    >>> print(mean_interval(np.arange(1000) % 10 / 20, loss_bound=1, spread=0.15))
    0.225 (95% interval 0.2127 to 0.2373; betting, 1,000 curves; guaranteed)
    """
    options = IntervalOptions(confidence, loss_bound, method)
    tally = losses
    if not isinstance(tally, Tally):
        values = np.asarray(losses)
        if values.ndim != 1 or values.size == 0:
            raise ValueError(f"losses must hold one value for each held-out curve; got shape {values.shape}.")
        non_negative("Every loss", [values.min(), values.max()])
        tally = Tally().add(values)
    if not len(tally):
        raise ValueError("The tally is empty. Add the loss of each held-out curve to it.")
    if spread is not None:
        non_negative("spread", spread)
    largest = non_negative("Every loss", [tally.lowest, tally.highest, tally.mean, largest_seen]).max()
    return options.interval(tally, 0.0, options.ceiling(float(largest)), spread)


def unseen_share(risk: float, n_curves: float) -> float:
    """Return the largest share of runs that this many independent curves miss with probability `risk`."""
    return float(-np.expm1(np.log(risk) / n_curves))


def held_out_size(
    tolerance: ArrayLike,
    risk: ArrayLike,
    spread: ArrayLike | None,
    loss_bound: ArrayLike,
    method: Method = "betting",
) -> Any:
    """Return how many held-out curves bring both limits of `mean_interval` within `tolerance`.

    It is exact for Hoeffding's interval. For the others, whose width depends on the losses, it is
    a forecast. Arguments broadcast.

    Parameters
    ----------
    tolerance
        The largest distance wanted from the mean loss to either limit.
    risk
        One minus the confidence.
    spread
        Standard deviation of the loss. None takes the worst case, half of `loss_bound`.
    loss_bound, method
        As in `mean_interval`.

    Examples
    --------
    >>> [held_out_size(0.01, 0.05, 0.1, 1, method) for method in ("betting", "bernstein", "hoeffding")]
    [987, 2505, 18445]
    """
    IntervalOptions(method=method)  # It refuses an unknown method.
    bound, accepted = positive("loss_bound", loss_bound), fraction("risk", risk)
    width, deviation = np.broadcast_arrays(
        np.minimum(positive("tolerance", tolerance) / bound, 1),
        0.5 if spread is None else non_negative("spread", spread) / bound,
    )

    def suffices(n: Floats) -> Mask:
        if method == "betting":
            return np.asarray(betting_reaches(n, width, deviation, accepted) | (width == 1))
        return np.asarray(np.minimum(_half_width(method, n, deviation, accepted), 1) <= width)

    return plain(least_integer(suffices))


def share_intervals(
    counts: ArrayLike, confidence: float = 0.95, *, may_leave: ArrayLike = 0, may_join: ArrayLike = 0
) -> tuple[Floats, Floats]:
    """Return the lower and upper exact binomial (Clopper-Pearson) limits of each cluster's share.

    They assume independent curves, which replicates and sweeps are not.

    Parameters
    ----------
    counts
        ``(n_clusters,)``: the curves in each cluster. Shares are of their sum.
    confidence
        The confidence of each interval on its own, not of all of them together.
    may_leave, may_join
        For each cluster, the number of its curves that could belong to another, and the number of other
        curves that could belong to it. The first are subtracted for the lower limit, and the second are added
        for the upper limit.

    Examples
    --------
    >>> np.round(share_intervals([90, 10, 0]), 3)
    array([[0.824, 0.049, 0.   ],
           [0.951, 0.176, 0.036]])
    """
    from scipy.special import betaincinv

    tail = (1 - fraction("confidence", confidence)) / 2
    inside = np.atleast_1d(non_negative("counts", counts))
    total = inside.sum(axis=-1, keepdims=True)
    fewest, most = inside - non_negative("may_leave", may_leave), inside + non_negative("may_join", may_join)
    low = np.where(fewest > 0, betaincinv(fewest, total - fewest + 1, tail), 0.0)
    return low, np.where(most < total, betaincinv(most + 1, total - most, 1 - tail), 1.0)


def _half_width(method: Method, n: Floats, deviation: Floats | float, risk: Floats | float) -> Any:
    """Return half the width of Hoeffding's or the empirical Bernstein interval, for values in [0, 1]."""
    if method == "hoeffding":
        return np.sqrt(np.log(2 / risk) / (2 * n))
    logarithm = np.log(4 / risk)
    with np.errstate(divide="ignore"):  # One value says nothing of the variance.
        return deviation * np.sqrt(2 * logarithm / n) + 7 * logarithm / (3 * (n - 1))
