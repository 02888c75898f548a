"""Choose the best border among the runs of one node, from the valleys that part them alike."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from funcclust.arrays import Floats, Integers, Mask
from funcclust.model.measures import STOP
from funcclust.model.tree import Ground
from funcclust.regimes.evidence import Evidence
from funcclust.regimes.valleys import Columns, Valleys

_AMPLE = 45.0  # More evidence than this makes a valley no better.
_NEEDED = 10.0  # Evidence times size. So a valley that is beyond doubt must take up about a quarter.
RARE = 5, 30  # See `_strength`.
_MOST_VALLEYS, _MOST_TRIED = 300, 8
_AGAINST, _SHARED = 0.15, 0.7  # Two valleys agree if these shares of the smaller side differ, and are shared.
_RESAMPLES = 20
_RECURS, _FEW = 0.4, 8  # See `Border.holds`.
_UNSIGNED = {"range", "travel", "swing", "turns", STOP}


@dataclass(frozen=True, eq=False)
class Border:
    """A way to divide the runs of a node."""

    above: Mask  # Of all the runs of the evidence. Only those of the node count.
    ground: Ground
    strength: float = 0.0
    gain: float = 0.0  # The border that gains most is drawn first.
    stability: Callable[[], float] = lambda: 0.0
    variable: int | None = None  # The one whose scores show the border, if no trait does.
    groups: Integers | None = None  # Round clusters, if their means must tell the sides apart.

    def holds(self, among: Mask) -> bool:
        """Tell whether it parts regimes. It must often recur, unless a side is too small to lose any run."""
        if self.ground is Ground.ROUND:
            return True
        return self.strength > 1 and (_smaller(self.above[among]) < _FEW or self.stability() >= _RECURS)


def resampled(order: Integers, finds: Callable[[Mask], bool]) -> float:
    """Return the share of bootstrap samples in which a border is found. A run drawn twice counts once.

    The runs are drawn in this `order`, so that the one in which they were given does not matter.
    """
    drawn = np.random.default_rng(0).poisson(1, (_RESAMPLES, len(order))) > 0
    return float(np.mean([finds(kept) for kept in drawn[:, np.argsort(order)]]))


def best_border(evidence: Evidence, among: Mask, with_scores: bool) -> Border | None:
    """Return the border that gains most among those that part regimes, or else the strongest."""
    columns, numbers = evidence.columns, evidence.numbers
    if with_scores:
        scores, more = evidence.scores(among)
        columns, numbers = Columns.join([columns, scores]), numbers + more
    valleys = _valleys(columns, among, evidence)
    if evidence.fails[among].mean() > 0.9:
        # A fall to the left and a fall to the right are one way to fail, if only their signs differ.
        unsigned = np.array([each.measure is not None and each.measure.kind in _UNSIGNED for each in numbers])
        valleys = valleys.take(unsigned[valleys.column])
    valleys = valleys.take(np.lexsort((-valleys.evidence, -_merits(valleys)))[:_MOST_VALLEYS])
    values = columns.values[valleys.column][:, among]
    sides = (values >= valleys.high[:, None]).astype(np.float32) - (values <= valleys.low[:, None])
    can_lead, borders = np.isnan(values).mean(axis=1) < 0.03, list[Border]()

    def joined(some: Integers, signs: Floats, weights: Floats) -> Border:
        """Join valleys that agree. The one that is closest to their vote places the runs in transit."""
        agreeing = valleys.take(some)
        middles, own = (agreeing.low + agreeing.high) / 2, columns.take(agreeing.column)
        votes = np.nan_to_num(np.sign(own.values - middles[:, None])) * signs[:, None]
        verdict = np.sign(weights * _merits(agreeing) @ votes) * among
        lead = int(np.argmax(np.where(can_lead[some], votes @ verdict, -np.inf)))
        above = own.values[lead] > middles[lead]
        variables = [numbers[column].variable for column in agreeing.column]
        # A regime shows in many of the variables. A valley in one of twenty is more often a side effect.
        weights = weights * np.sqrt(min(1, len(set(variables)) / evidence.n_telling))

        def finds(kept: Mask) -> bool:
            again = _valleys(own, among & kept, evidence)
            same = (again.low < agreeing.high[again.column]) & (again.high > agreeing.low[again.column])
            merits = np.zeros(len(weights))
            np.maximum.at(merits, again.column[same], _merits(again)[same])
            return _strength(weights @ np.square(merits), above[among & kept]) > 1

        stability = cache(lambda: resampled(own.order[lead], finds))
        square = weights @ np.square(_merits(agreeing))
        gain = float(np.sqrt(square * _smaller(above[among]) * len(set(variables))))
        return Border(above, Ground.VALLEY, _strength(square, above[among]), gain, stability, variables[lead])

    waiting = can_lead.copy()
    while waiting.any() and len(borders) < _MOST_TRIED:
        signs = _agreement(sides, int(waiting.argmax()))
        some = np.flatnonzero(signs)
        borders.append(joined(some, signs[some], _weights(values[some], sides[waiting.argmax()])))
        waiting[some] = False
    borders.sort(key=lambda each: (each.strength > 1 and each.gain, each.strength), reverse=True)
    borders = [each for each in borders if not _is_fringe(each.above, among, ~evidence.tame)]
    return next((each for each in borders if each.holds(among)), [*borders, None][0])


def _smaller(above: Mask) -> int:
    return int(min(above.sum(), (~above).sum()))


def _is_fringe(above: Mask, among: Mask, wild: Mask) -> bool:
    """Tell whether the smaller side only holds the mildest of the wild runs."""
    side = min(above, ~above, key=lambda side: side[among].sum())
    return bool(side[among].sum() < 2 * side[wild].sum() and side[among].mean() < 0.1)


def _valleys(columns: Columns, among: Mask, evidence: Evidence) -> Valleys:
    """Return the valleys, discounted for the number of variables in which they could have turned up."""
    found = columns.valleys(among, evidence.in_sweep, evidence.threads)
    return found._replace(evidence=np.maximum(found.evidence - 2 * np.log(evidence.n_telling), 0))


def _merits(valleys: Valleys) -> Floats:
    return valleys.size * np.minimum(valleys.evidence, _AMPLE)


def _strength(square: float, above: Mask) -> float:
    """Return the root of the summed squares of the merits, as a share of what is needed.

    A few runs cannot give much evidence. So from `RARE[0]` runs on, less is asked of them the more the other
    side outnumbers them, up to `RARE[1]` times: it then shows how far the usual runs reach.
    """
    odds = min(len(above) / _smaller(above) - 1, RARE[1]) if _smaller(above) >= RARE[0] else 1
    return float(np.sqrt(square) * odds**0.3 / _NEEDED)


def _agreement(sides: Floats, lead: int) -> Floats:
    """Return 1 for each valley that parts the runs as the lead does, -1 if it is upside down, and else 0."""
    signs = np.where(sides @ sides[lead] > 0, 1, -1)
    below, above = sides * signs[:, None] < 0, sides * signs[:, None] > 0
    smaller = np.minimum(below.sum(axis=1), above.sum(axis=1))
    against = (below & above[lead]).sum(axis=1) + (above & below[lead]).sum(axis=1)
    shared = np.minimum((below & below[lead]).sum(axis=1), (above & above[lead]).sum(axis=1))
    agree = against <= _AGAINST * np.minimum(smaller, smaller[lead])
    return np.asarray(signs * (agree & (shared >= _SHARED * np.maximum(smaller, smaller[lead]))), float)


def _weights(values: Floats, sides: Floats) -> Floats:
    """Share one vote among the numbers that rank each side's runs alike, since they are one piece of news."""
    from scipy.stats import rankdata

    products = np.zeros((len(values),) * 2)
    for own in (values[:, sides < 0], values[:, sides > 0]):
        ranks = rankdata(own, axis=1, nan_policy="omit")
        ranks = np.nan_to_num(ranks - ((ranks > 0).sum(axis=1, keepdims=True) + 1) / 2) / own.shape[1]
        products += abs(ranks @ ranks.T)
    norms = np.sqrt(np.diag(products))
    likeness = np.square(products / np.maximum(np.outer(norms, norms), 1e-60))
    likeness[np.ix_(norms == 0, norms == 0)] = 1
    return np.asarray(1 / likeness.sum(axis=1))


def halving(evidence: Evidence, among: Mask) -> Border | None:
    """Return a border through the middle of the number that varies most, if the runs differ at all."""
    columns = evidence.columns if evidence.numbers else evidence.scores(among)[0]
    values = columns.values[:, among]
    middles = np.median(values, axis=1)
    shares = abs(values - middles[:, None]).mean(axis=1) / np.maximum(columns.spread, columns.resolution)
    shares = np.nan_to_num(shares) * (values > middles[:, None]).any(axis=1)
    if not shares.any():
        return None
    best = int(shares.argmax())
    return Border(columns.values[best] > middles[best], Ground.HALVING, gain=shares[best] * among.sum())
