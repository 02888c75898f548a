"""Odd runs, with the reason: far from the centre, rougher than the cluster, or beyond its extremes."""

import numpy as np

from funcclust.arrays import Floats, Integers, column_median, cut
from funcclust.compare.bases.families import Cosine
from funcclust.compare.bases.projection import Projection
from funcclust.core.compiled.jit import frozen, kernel
from funcclust.core.compiled.lanes import convert, load, lowest, repeat, where_less
from funcclust.core.compiled.tiles import TILE
from funcclust.core.wild import LEAST_REGIME
from funcclust.curves.gaps import graft, interpolated
from funcclust.model.profiles import Profiles

_Curve = tuple[Floats, Floats, Floats, Integers]  # One run's values, features, extremes and label.
DISTANCE, RESIDUAL, HIGH, LOW = range(4)
_LANES = TILE // 8
_CACHED_VALUES = 1 << 18  # Several temporaries of this size fit in the cache.
_SMOOTH_TERMS = 64  # What this many cosines leave of a curve is its fine detail.
_RISK = 3e-3  # The chance that a clean run passes a fence. The variables share it, with one share spare.
_RAREST = 12  # A value is usual if more than one in this many of the curves above the median reach it.
_TAILS = (0.15, 0.4, 0.7)  # A light, a heavy and a very heavy tail: size grows as rarity to this power.
_MOST_DOUBT = 0.3  # A small campaign adds at most this much to that power.
_STRANGE = 4.0  # At this many times the usual distance, a variable does not fit a cluster.
_ODD_SHARE = 0.005  # Up to this share of the runs may be odd just for moving a variable that others do not,
_ODD_AMONG = 40  # and so may a single run among this many.
_ROUNDING = 1e-6  # A change below this share of a value is taken for rounding.
_FEW = 10  # A cluster of fewer curves is given at least the spread of all clusters together.


class Fences:
    """What is usual in each cluster, for each signal and variable."""

    def __init__(self, profiles: Profiles, wild: Profiles | None, noise: Floats, described: bool) -> None:
        """Set the fences. If features are `described` by a few numbers, raw curves give the fine detail.

        The `wild` runs set no usual value. But they may be the end of a long tail, or all that move a valve.
        """
        self._described = described
        self.centers, self.geometry = profiles.centers, profiles.geometry
        layout = self.layout = self.geometry.layout
        self.n_rows = max(4, _CACHED_VALUES // layout.size)  # This many curves are measured at once.
        n_terms = min(_SMOOTH_TERMS, max(1, len(layout.grid) // 3))
        self._smooth = Projection.build(Cosine(), n_terms, layout, self.centers)
        self._quadrature = layout.grid.weights * (self.geometry.windows >= 0).reshape(layout.shape)
        self._whole_centers = np.nan_to_num(interpolated(layout.unflatten(self.centers), layout.grid.x))
        self._whole_centers = self._whole_centers * (not described)
        kept = [self._measured(some) for some in (profiles, wild) if some is not None]
        signals, labels, weights = kept[0]
        members = [profiles.members(cluster) for cluster in range(len(self.centers))]
        self.usual = np.array([_median(signals[rows]) for rows in members])
        excess, self._least = signals - self.usual[labels], self._least_margins(profiles, noise)
        self.margins, mean_size = np.full(self.usual.shape, np.inf), sum(map(len, members)) / len(members)
        every_signal, every_label, every_weight = map(np.concatenate, zip(*kept, strict=True))
        for cluster in np.flatnonzero([len(rows) for rows in members]):
            tails = [excess[members[cluster]], excess][: 1 + (len(members[cluster]) < _FEW)]
            trimmed = every_weight[every_label == cluster].sum() / weights[labels == cluster].sum() - 1
            self.margins[cluster] = np.max(
                [_margin(e, self._least[cluster], mean_size, len(e) // 8, trimmed) for e in tails], 0
            )
        self._allow_for_moves(every_signal, every_label, every_weight)
        self._center_detail = np.sqrt(self._smooth.tails(self.centers))
        self._fences = self.usual + self.margins

    def _measured(self, profiles: Profiles) -> tuple[Floats, Integers, Floats]:
        """Return the signals, the labels and the weights of these curves."""
        labels, sample = np.maximum(profiles.labels, 0), profiles.sample
        signals = [
            self.signals(sample.values[rows], profiles.features[rows], sample.extremes[rows], labels[rows])
            for rows in (slice(*span) for span in cut(len(labels) or 1, self.n_rows))
        ]
        return np.concatenate(signals), labels, sample.weights

    def _allow_for_moves(self, signals: Floats, labels: Integers, weights: Floats) -> None:
        """Where a variable rests in most runs of a cluster, set its fences by the runs that move it.

        Runs in which a valve stays shut say nothing about how far it may open.
        """
        rounding = _ROUNDING * np.abs(self.usual[:, HIGH])
        resting = self.usual[:, HIGH] + self.usual[:, LOW] <= rounding
        # Small clusters follow the largest.
        resting[np.bincount(labels, minlength=len(resting)) < _FEW] |= resting[0]
        moves = resting[labels] * (signals - self.usual[labels])[:, HIGH:].max(axis=1) - rounding[labels]
        shares = weights @ (moves > 0) / (weights.sum() or 1)
        # All variables draw on one allowance, the rarest first.
        as_rare = (shares <= shares[:, None]) @ shares
        allowed = max(_ODD_SHARE, 1.5 / len(labels) if len(labels) >= _ODD_AMONG else 0)
        for variable in np.flatnonzero((as_rare > allowed) & (shares > 0)):
            rows = moves[:, variable] > 0
            sizes = signals[rows][..., [variable]]
            sizes[:, HIGH:] = moves[rows, variable, None, None]  # A move may go either way.
            usual = _median(sizes)
            reach = usual + _margin(sizes - usual, usual, len(sizes), (len(sizes) + 6) // 8, 0.0)
            margins, clusters = self.margins[..., variable], resting[:, variable]
            margins[clusters] = np.maximum(margins[clusters], reach.T)

    def _least_margins(self, profiles: Profiles, noise: Floats) -> Floats:
        """Return the least margins, so that a tight cluster does not make a small difference look odd."""
        usual, length = self.usual, np.sqrt(self.layout.grid.weights.sum())
        negligible = np.fmax(0.01 * self._overall_spread(profiles.features), 3 * noise * length)
        given = profiles.sample.values
        own_negligible = negligible if given is profiles.features else 0.01 * self._overall_spread(given)
        least = np.empty_like(usual)
        least[:, DISTANCE] = np.fmax(usual[:, DISTANCE], negligible)
        least[:, RESIDUAL] = np.fmax(np.fmax(usual[:, RESIDUAL], usual[:, DISTANCE] / 4), negligible)
        if self._described:
            least[:, RESIDUAL] = np.fmax(usual[:, RESIDUAL], own_negligible)
        ranges = usual[:, HIGH] + usual[:, LOW]
        least_height = np.fmax(own_negligible / length, _ROUNDING * np.abs(usual[:, HIGH]))
        least[:, HIGH] = least[:, LOW] = np.fmax(ranges / 2, least_height)
        return least

    def _overall_spread(self, features: Floats) -> Floats:
        """Return, for each variable, the distance from the median curve that holds 90% of all curves."""
        if not len(features):
            return np.zeros(len(self.layout.variables))
        features = features[:: features.size // (16 * _CACHED_VALUES) + 1]
        norms = self._norms(features - column_median(features))
        return np.asarray(np.nan_to_num(np.quantile(norms, 0.9, axis=0, method="lower")))

    def signals(
        self, raw: Floats, features: Floats, extremes: Floats, labels: Integers, screen: bool = False
    ) -> Floats:
        """Return (n, 4, n_variables) signals, each the larger the odder.

        With `screen`, a bound stands for the fine detail of each curve that it proves to be within the fence.
        """
        signals = np.empty((len(raw), 4, len(self.layout.variables)))
        shape, centers = self.layout.unflatten, frozen(self.layout.unflatten(self.centers))
        given, viewed = shape(frozen(raw)), shape(frozen(features))
        holed = _measure(given, viewed, centers, labels.astype(np.intp), self._quadrature, signals)
        if self._described:  # The description of a partial run is partly a guess.
            signals[self.geometry.is_partial(raw), DISTANCE] = 0
        curves = raw if self._described else features
        if holed or not self._quadrature.all():
            signals[:, RESIDUAL] = self._norms(self._roughness(curves, labels))
        elif screen and not self._described:
            # The triangle inequality: no curve has more detail than its centre's plus its distance.
            signals[:, RESIDUAL] = self._center_detail[labels] + signals[:, DISTANCE]
            rows = np.flatnonzero(~(signals[:, RESIDUAL] < self._fences[labels, RESIDUAL]).all(axis=1))
            signals[rows, RESIDUAL] = np.sqrt(self._smooth.tails(curves[rows]))
        else:
            signals[:, RESIDUAL] = np.sqrt(self._smooth.tails(curves))
        signals[:, HIGH] = np.fmax(signals[:, HIGH], extremes[..., 1])
        signals[:, LOW] = np.fmax(signals[:, LOW], -extremes[..., 0])
        return signals

    def reasons(
        self, raw: Floats, features: Floats, extremes: Floats, labels: Integers
    ) -> dict[int, tuple[int, str]]:
        """Return, for each row that passes a fence, its oddest variable and its reasons, strongest first."""
        signals = self.signals(raw, features, extremes, labels, screen=True)
        beyond = np.flatnonzero(signals > self._fences.take(labels, axis=0))
        reasons = {}
        for i in np.unique(beyond // signals[0].size).tolist():
            with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
                excess = (signals[i] - self.usual[labels[i]]) / self.margins[labels[i]]
            curve = raw[i : i + 1], features[i : i + 1], extremes[i], labels[i : i + 1]
            culprits = self._culprits(features[i], np.nan_to_num(excess, posinf=1e300))
            told = [self._describe(kind, at, signals[i, kind, at], curve) for kind, at in culprits]
            reasons[i] = culprits[0][1] if culprits else -1, "; ".join(told)
        return reasons

    def _culprits(self, features: Floats, excess: Floats) -> list[tuple[int, int]]:
        """Return one curve's signals that pass their fence, strongest first, each with its variable."""
        worst = [(signal, int(excess[signal].argmax())) for signal in np.argsort(-excess.max(axis=1))]
        found = [pair for pair in worst if excess[pair] > 1]
        return [
            (signal, self._strangest(features, variable) if signal == DISTANCE else variable)
            for signal, variable in found
        ]

    def _strangest(self, features: Floats, otherwise: int) -> int:
        """Return the variable that fits no cluster. One bad variable can drag a run away from its own."""
        with np.errstate(invalid="ignore", divide="ignore"):
            least = np.nan_to_num(self._norms(features - self.centers) / self._least[:, DISTANCE]).min(axis=0)
        return int(least.argmax()) if least.max() > _STRANGE else otherwise

    def _norms(self, offsets: Floats) -> Floats:
        values = self.layout.unflatten(offsets)
        squares: Floats = np.einsum("ivp,ivp,vp->iv", values, values, self._quadrature)
        if np.isnan(squares).any():
            values = np.where(np.isnan(values), 0, values)
            squares = np.einsum("ivp,ivp,vp->iv", values, values, self._quadrature)
        return np.sqrt(squares)

    def _roughness(self, features: Floats, labels: Integers) -> Floats:
        """Return what a few smooth terms leave of each curve. A gap follows the centre, without a step."""
        whole = features.astype(np.float64)
        if np.isnan(whole.sum()):
            grid = self.layout.grid
            centers = self._whole_centers[labels].reshape(-1, len(grid))
            graft(whole.reshape(-1, len(grid)), frozen(centers), frozen(grid.x), True)
            np.nan_to_num(whole, copy=False)
        whole -= self._smooth.decode(self._smooth.encode(whole))
        np.copyto(whole, np.nan, where=np.isnan(features))
        return whole

    def _describe(self, signal: int, variable: int, value: float, curve: _Curve) -> str:
        raw, features, extremes, label = curve
        layout, usual = self.layout, self.usual[label[0], signal, variable]
        name, grid = layout.variables[variable], layout.grid
        if signal in (HIGH, LOW):
            sign, verb = (1, "peaks at") if signal == HIGH else (-1, "falls to")
            when = extremes[variable, 3 if signal == HIGH else 2]
            when = grid.x[np.nanargmax(sign * layout.unflatten(raw)[0, variable])] if np.isnan(when) else when
            unit = f" {layout.units[variable]}".rstrip()
            fact = f"{name} {verb} {sign * value:.4g}{unit} at {grid.describe(when)}"
            return f"extreme: {fact} (usually {sign * usual + 0:.4g})"
        shown: Floats = features - self.centers[label]
        what = "distance: {} lies {} the usual distance from the centre"
        if signal == RESIDUAL:
            shown = self._roughness(raw if self._described else features, label)
            what = "residual: {} has {} the usual fine detail"
        when = grid.x[np.nan_to_num(np.abs(layout.unflatten(shown)[0, variable])).argmax()]
        times = f"{value / usual:.3g} times" if value < 999 * usual else "far more than"
        timeless = self._described and signal == DISTANCE
        return what.format(name, times) + ("" if timeless else f", most at {grid.describe(when)}")


@kernel
def _measure(
    raw: Floats, features: Floats, centers: Floats, labels: Integers, weights: Floats, signals: Floats
) -> bool:
    """Fill in the distance and both extremes in one read. Tell whether there was any gap."""
    n_gaps = 0
    for i in range(len(raw)):
        for v in range(raw.shape[1]):
            own, seen, center, total, n_missing = raw[i, v], features[i, v], centers[labels[i], v], 0.0, 0
            for p in range(len(own)):
                gap = seen[p] - center[p]
                total += weights[v, p] * gap * gap if gap == gap else 0.0
                n_gaps += gap != gap
                n_missing += own[p] != own[p]
            highs, lows = repeat(weights, -np.inf, _LANES), repeat(weights, np.inf, _LANES)
            whole = len(own) - len(own) % _LANES
            for p in range(0, whole, _LANES):
                values = convert(weights, load(own, p, _LANES))
                highs, lows = where_less(highs, values, values, highs), where_less(values, lows, values, lows)
            high, low = -lowest(repeat(weights, 0, _LANES) - highs), lowest(lows)
            for p in range(whole, len(own)):
                high, low = own[p] if own[p] > high else high, own[p] if own[p] < low else low
            n_gaps += n_missing
            none = np.nan if n_missing == len(own) else 0.0
            signals[i, DISTANCE, v] = np.sqrt(total)
            signals[i, HIGH, v], signals[i, LOW, v] = high + none, none - low
    return n_gaps > 0


def _median(signals: Floats) -> Floats:
    flat = column_median(signals.reshape(len(signals), -1)) if len(signals) else np.zeros(signals.shape[1:])
    return flat.reshape(signals.shape[1:])


def _margin(excess: Floats, least: Floats, mean_size: float, n_faults: int, trimmed: float) -> Floats:
    """Return how far above the median the fences lie, given each curve's `excess` over it.

    From each of the most extreme curves, the tail is continued as a power law until a clean run is
    rare enough. The nearest result counts, so that up to `n_faults` cannot hide one another. For each curve,
    `trimmed` others were left out as wild. They rank first, or else a heavy tail would look light.
    """
    unit, n_curves = np.fmax(least, 1e-300), len(excess)
    # Largest first. The median curve has one unit, and a curve below it is no part of the tail.
    sizes = unit - np.sort(-np.fmax(excess, 0), axis=0)
    # Where most curves tie, as in counts or a valve that stays shut, the tail is that of the others.
    last = np.maximum((sizes > 1.001 * unit).sum(axis=0) // _RAREST, min(LEAST_REGIME, n_faults))
    inner = np.minimum(6 * (last + 1), n_curves // 2)
    first = 1 + trimmed * n_curves  # The rank of the largest of these curves.

    def power_between(outer: Integers, inner: Integers) -> Floats:
        high, low = np.log(np.take_along_axis(sizes, np.array([outer, inner]), 0))
        return np.asarray((high - low) / np.log((inner + first + 0.5) / (outer + first)))

    # A wide cluster with a firm edge looks heavy inside. A very heavy tail must show in its end too.
    heaviest = np.clip(power_between(np.minimum(last, 1), last), *_TAILS[1:])
    power = np.clip(power_between(last, inner), _TAILS[0], heaviest)
    # A few curves seldom show how heavy their tail is, so a small campaign gets the benefit of the doubt.
    size, n_variables = max(n_curves, mean_size), excess.shape[2]
    power += min(((_FEW + n_variables) / size) ** 2, _MOST_DOUBT)
    power = np.maximum(power, 2 / size)  # Among two or three curves, one often dwarfs the next.
    ranks = np.arange(last.max() + 1)[:, None, None]
    rarity = (ranks + first) / size * (n_variables + 1) / _RISK
    fences = sizes[: len(ranks)] * np.maximum(rarity**power, 2)
    return np.asarray(fences.min(axis=0, where=ranks <= last, initial=np.inf) - unit)
