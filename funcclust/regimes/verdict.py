"""Sum a tree up as a `Choice`: how each cut fares, and how sure the chosen one is."""

import numpy as np

from funcclust.arrays import Floats, Integers
from funcclust.model.choice import Choice
from funcclust.model.clustering import Clusters
from funcclust.model.measures import TraitMeasure
from funcclust.model.tree import STABLE, Ground, Split, Tree
from funcclust.words import listing

TRIED = "their peaks, levels, swings, slopes, durations and other traits"
_NEAR = 0.7  # A split of this strength is a near miss.
_BEND = 1.3  # The fall of the log cost up to a k, over its fall to the next.


def choice_of(
    found: Clusters, tree: Tree, sketches: Floats, weights: Floats, counts: Floats, leaves: Integers
) -> Choice:
    """Return the evidence for the fitted clusters. These sketched runs arrive at these leaves."""
    size, kept, k = len(tree.splits) + 1, tree.splits[: tree.n_kept], found.n_clusters
    cuts = [tree.groups(each) for each in range(1, size + 1)]
    shares, parents = np.zeros((size, size)), np.full((size, size), -1)
    for row, groups in enumerate(cuts):
        shares[row, : row + 1] = np.bincount(groups[leaves], counts, row + 1) / counts.sum()
        parents[row, groups[groups >= 0]] = cuts[row - 1][groups >= 0] if row else -1
    cost = _costs(found, tree, sketches, weights, leaves)
    separation = np.array([np.nan, *(split.strength for split in tree.splits)])
    stability = np.array([1, *(0 if each.ground is Ground.NAMES else each.stability for each in tree.splits)])
    judged = [split for split in kept if split.ground is not Ground.NAMES]
    weakest = min(judged, key=lambda split: split.stability, default=None)
    n_unstable = sum(split.stability < STABLE for split in judged)
    unstable = _rule(weakest, tree) if weakest and n_unstable else ""
    named = len(judged) < len(kept) or k <= len(kept)
    capped = k == found.options.max_clusters and k < size and separation[k] > 1
    missed = k < size and not (named or capped) and _is_near_miss(tree.splits[k - 1])
    alternatives = [k - n_unstable] * bool(n_unstable and not named) + [k + 1] * bool(missed)
    meanings = list(dict.fromkeys(split.measure.meaning(tree.layout) for split in judged))
    tried = TRIED if found.options.any_view else found.view.of_what("the curves")
    alternatives += [each for each in _bends(cost) if k == 1 or (each < k and not named)]
    where = listing(meanings, most=3) if len(meanings) > 3 else " and in ".join(meanings) or tried
    near_miss = _rule(tree.splits[k - 1], tree) if missed else ""
    by_cut = cost, separation, stability, shares, parents
    return Choice(k, [*dict.fromkeys(alternatives)], *by_cut, where, unstable, near_miss, named, bool(capped))


def _is_near_miss(split: Split) -> bool:
    """Tell whether a split is nearly strong enough, and either recurs or can be checked by eye."""
    return split.strength > _NEAR and (split.stability > 0 or isinstance(split.measure, TraitMeasure))


def _rule(split: Split, tree: Tree) -> str:
    return f'"{tree.condition(split, 1)}"'


@np.errstate(invalid="ignore", divide="ignore")
def _costs(found: Clusters, tree: Tree, sketches: Floats, weights: Floats, leaves: Integers) -> Floats:
    """Return the scatter about the means of each cut, as a share of that about one mean."""
    members, quadrature = np.zeros((len(tree.regimes), len(weights))), found.geometry.sketch.weights
    members[leaves, np.arange(len(weights))] = weights
    for j in reversed(range(len(tree.splits))):
        members[tree.splits[j].parent] += members[2 * j + 1] + members[2 * j + 2]
    offsets = sketches - np.nan_to_num(found.layout.sketch(found.centers[:1]))
    seen, offsets = ~np.isnan(offsets), np.nan_to_num(offsets, posinf=0, neginf=0)
    explained = np.nan_to_num(np.square(members @ offsets) / (members @ seen)) @ quadrature
    total = members[0] @ np.square(offsets) @ quadrature - explained[0]
    saved = explained[1::2] + explained[2::2] - explained[[split.parent for split in tree.splits]]
    return np.asarray(np.clip(1 - np.cumsum([0, *np.maximum(saved, 0)]) / (total or 1), 0, 1))


def _bends(cost: Floats) -> list[int]:
    drops = -np.diff(np.log(np.maximum(cost, 1e-30)))
    bends = np.flatnonzero((drops[:-1] > _BEND * drops[1:]) & (drops[:-1] > 0.05))
    return [int(row) + 2 for row in bends[:3]]
