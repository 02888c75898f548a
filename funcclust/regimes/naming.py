"""Let the names that the user gave to some runs merge, split and rename the regimes."""

import numpy as np

from funcclust.arrays import Array, Floats, Integers, Mask, column_median
from funcclust.curves.geometry import Geometry
from funcclust.model.tree import FAINT, Ground, digest
from funcclust.regimes.borders import Border
from funcclust.regimes.evidence import Evidence
from funcclust.regimes.growth import Growth
from funcclust.words import some

# A run is typical if it is among this share of its regime that is nearest to the middle. The first holds if
# its name is also given outside, so that two regimes would merge.
_TYPICAL = 0.8, 0.97
_LOOSE = 0.03  # A rule may differ from the forest on this share of a regime's unnamed runs.


def apply_names(growth: Growth, raw: Floats, given: Array, geometry: Geometry) -> dict[str, int]:
    """Divide each leaf until its named runs agree, and name it. Return the leaves of the named partial runs.

    A run that was killed has no traits to learn from. It follows a run of its name, or lends that to the run
    which it is most like.
    """
    known = np.unique(np.concatenate([node.evidence.rows[node.among] for node in growth.nodes]))
    names, partial = given.copy(), np.setdiff1d(np.flatnonzero(given != ""), known)
    for row in partial:
        if given[row] not in names[known] and len(free := known[names[known] == ""]):
            names[free[geometry.observed_squares(raw[free], raw[row]).argmin()]] = given[row]
    waiting = growth.leaves
    for number in waiting:
        evidence, among = growth.nodes[number].evidence, growth.nodes[number].among
        own = names[evidence.rows]
        elsewhere = names[np.setdiff1d(known, evidence.rows[among])]
        border = _borne_out(growth.nodes[number].border, among, np.where(np.isin(own, elsewhere), "", own))
        if border is not None and (children := growth.split(number, border)):
            waiting += children
        elif (own[among] != "").any():
            wanted, learnt = _spread(evidence, among, own, elsewhere)
            _divide(growth, number, wanted, own != "", learnt, _LOOSE * among.sum())
    homes = {growth.nodes[number].name: number for number in growth.leaves}
    gaps = np.flatnonzero((given != "") & np.isnan(raw).any(axis=1))
    return {digest(raw[row]): homes[given[row]] for row in gaps if given[row] in homes}


def _borne_out(border: Border | None, among: Mask, names: Array) -> Border | None:
    """Return a border that the search nearly drew, if it parts some names from all the others."""
    if border is None or border.strength < FAINT:
        return None
    below, above = ({*names[among & side]} - {""} for side in (~border.above, border.above))
    return border if below and above and not below & above else None


def _spread(evidence: Evidence, among: Mask, given: Array, elsewhere: Array) -> tuple[Array, float]:
    """Return the name that each run should get, and the share of named runs that the other ones predict."""
    profiles, own = evidence.profiles()[among], given[among]
    distances = np.linalg.norm(profiles - column_median(profiles), axis=1)
    abroad = np.isin(own, elsewhere[elsewhere != ""])
    typical = distances <= np.where(abroad, *np.quantile(distances, _TYPICAL, method="higher"))
    typical &= distances <= 4 * np.quantile(distances, 0.75)  # Among few runs, the oddest has such a rank.
    named = own != ""
    alone = named & ((own[:, None] == own[named]).sum(axis=1) == 1)
    # A lone run that is odd here, or is sent to a name that has a regime, is a correction of that run.
    stray = alone & (~typical | (abroad & (named & ~(abroad & alone)).any()))
    if not (named & ~stray & typical).any() and len({*own[named]}) == 1:
        stray = named
    wanted, learnt = np.full(len(own), "", own.dtype), np.nan
    if len(kinds := np.unique(own[named & ~stray])) > 1:
        wanted, learnt = _forest(profiles, own, named & ~stray)
    elif len(kinds):
        wanted[:] = kinds[0]
    for run in np.flatnonzero(stray & ~typical):  # An odd run takes along those that are odd in its way.
        wanted[~typical & (np.linalg.norm(profiles - profiles[run], axis=1) < distances / 3)] = own[run]
    spread = given.copy()
    spread[among] = np.where(named, own, wanted)
    return spread, learnt


def _forest(profiles: Floats, names: Array, known: Mask) -> tuple[Array, float]:
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(200, oob_score=True, random_state=0)
    order = np.flatnonzero(known)[np.argsort(np.linalg.norm(profiles[known], axis=1))]
    forest.fit(profiles[order], names[order])
    learnt = float(forest.oob_score_) if known.sum() > len(forest.classes_) else np.nan
    return forest.predict(profiles).astype(names.dtype), learnt


def _divide(growth: Growth, number: int, wanted: Array, named: Mask, learnt: float, loose: float) -> None:
    node = growth.nodes[number]
    evidence, among = node.evidence, node.among
    kinds, classes = np.unique(wanted, return_inverse=True)
    # One named run outweighs all the unnamed ones that may be wrong.
    weights = np.where(named, loose + 1, 1) * among
    totals = np.bincount(classes, weights)
    node.name = str(kinds[totals.argmax()])
    if totals.sum() - totals.max() <= loose:
        return
    above = _purest(evidence, classes, weights)
    border = above is not None and Border(above, Ground.NAMES, stability=lambda: learnt)
    children = growth.split(number, border) if border else []
    if not children and len(clashing := np.unique(wanted[among & named])) > 1:
        raise ValueError(
            f"Runs that no trait tells apart have the names {some(clashing)}. Give such runs one name."
        )
    for child in children:
        _divide(growth, child, wanted, named, learnt, loose)


def _purest(evidence: Evidence, classes: Integers, weights: Floats) -> Mask | None:
    """Return the runs above the threshold, on any trait, that leaves the least Gini impurity."""
    rows, best = np.flatnonzero(weights), (-np.inf, None)
    tallies = (classes[:, None] == np.unique(classes[rows])) * weights[:, None]
    for values, spread in zip(evidence.columns.values, evidence.columns.spread, strict=True):
        order = rows[np.argsort(values[rows])]
        below, steps = np.cumsum(tallies[order], axis=0), np.diff(values[order])
        if np.isnan(steps).any() or not steps.any():
            continue
        sides = np.array([below[:-1], below[-1] - below[:-1]])
        purity = (np.square(sides).sum(axis=2) / sides.sum(axis=2)).sum(axis=0)
        # Of thresholds that are as pure, the one in the widest gap is the surest.
        merits = np.where(steps > 0, purity + 1e-3 * steps / max(spread, steps.sum()), -np.inf)
        if merits.max() > best[0]:
            best = merits.max(), values > values[order[merits.argmax()]]
    return best[1]
