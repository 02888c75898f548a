"""Tell the wild runs that are real from those that are faults."""

from dataclasses import replace

import numpy as np
from scipy.special import bdtrc
from scipy.stats import hypergeom, rankdata

from funcclust.arrays import Floats, Mask
from funcclust.core.compiled.threads import Threads
from funcclust.surrogate.campaign import Campaign
from funcclust.surrogate.fitted import FittedSurrogate
from funcclust.surrogate.validation import shares_of_variance

_EXPLAINED = 0.25  # A wild run is real if at most this share of its departure is left unpredicted.
_BY_CHANCE = 0.011


def on_a_cliff(points: Floats, wild: Mask) -> Mask:
    """Mark the wild runs that crowd at an end of an input, or in a corner of two, as no faults would."""
    ranks = np.hstack([rankdata(side * points, "max", axis=0) for side in (1, -1)])
    first, second = np.triu_indices(ranks.shape[1])
    best, found = _BY_CHANCE, np.zeros(len(wild), bool)
    for pairs in (np.c_[first, second][first == second], np.c_[first, second][first < second]):
        for pair in pairs:
            depths = rankdata(ranks[:, pair].max(axis=1), "max")
            reach = np.sort(depths[wild])
            chances = hypergeom.sf(np.arange(len(reach)), len(wild), len(reach), reach) * len(pairs)
            if chances.min() < best:
                best, found = chances.min(), wild & (depths <= reach[chances.argmin()])
    return found


def explained(fitted: FittedSurrogate, campaign: Campaign, wild: Mask, threads: Threads) -> Mask:
    """Tell which wild runs are real: the others predict them, or predict extremes at their inputs."""
    missed, departures = misses(fitted, campaign.take(wild), threads)
    usual = 2 * np.nanmax(fitted.validation.run_errors, initial=0)
    forecasts = replace(campaign, values=fitted.unended(campaign.points, threads))
    predicted_departures = misses(fitted, forecasts, threads)[1]
    foreseen = predicted_departures[wild] > np.quantile(predicted_departures, 0.9)
    significant = foreseen.any() and bdtrc(foreseen.sum() - 1, len(foreseen), 0.1) < _BY_CHANCE
    predicted = missed <= np.maximum(_EXPLAINED * departures, usual)
    return np.asarray(predicted | (foreseen & (significant | (missed < 0.9 * departures))))


def misses(fitted: FittedSurrogate, runs: Campaign, threads: Threads) -> Floats:
    """Return each run's squared distance from its forecast, and from that for the middle of the inputs."""
    curves = fitted.unended(np.vstack([runs.points, np.full(runs.points.shape[1], 0.5)]), threads)
    offsets = np.array([runs.values - curves[:-1], runs.values - curves[-1]])
    shares = np.nan_to_num(shares_of_variance(offsets, fitted.validation.variances, fitted.layout))
    return np.asarray(shares.sum(axis=2) / max(shares.shape[2], 1))


def counted_in_bands(fitted: FittedSurrogate, runs: Campaign, n_tame: int) -> FittedSurrogate:
    """Widen the bands for the runs that were left out, since new runs will be wild as often."""
    scores = fitted.validation.scores
    runs = runs.take(np.arange(-(-len(runs.names) * len(scores) // n_tame)))
    mean, deviation = np.stack([each.mean_and_deviation(runs.points) for each in fitted.responses], axis=2)
    more = np.fmax.reduce(abs(runs.values - mean) / deviation, axis=(1, 2))
    return replace(fitted, validation=replace(fitted.validation, scores=np.sort(np.append(scores, more))))
