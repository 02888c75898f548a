"""The result of any fit. Figures, tables, the report and the model file read nothing else."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from funcclust.arrays import Array, Floats, Integers, Mask
from funcclust.compare.bases.embedding import Embedding
from funcclust.compare.bases.families import FPCA
from funcclust.compare.bases.projection import Projection, choose_projection
from funcclust.compare.distances.filling import GapFiller
from funcclust.compare.distances.l2 import L2Distance
from funcclust.compare.distances.warped import WarpedDistance
from funcclust.compare.views.chain import name_of
from funcclust.core.compiled.threads import Threads
from funcclust.curves.completeness import Completeness
from funcclust.curves.gaps import usable
from funcclust.curves.geometry import Geometry
from funcclust.curves.prepared import SourceCurves
from funcclust.curves.sample import Sample
from funcclust.curves.source import Layout
from funcclust.curves.traits import TRAITS
from funcclust.curves.view import View, Viewed
from funcclust.model.assigners import Assigner, distance_to
from funcclust.model.candidates import Candidates
from funcclust.model.choice import Choice
from funcclust.model.coreset import CurveCoreset
from funcclust.model.options import REGIMES, FitOptions, slip_of
from funcclust.model.profiles import Profiles
from funcclust.model.tree import Tree
from funcclust.words import cluster_title

_TRUNCATION_COST = 0.004
_MOST_FINGERPRINTS = 1 << 20


@dataclass(frozen=True, eq=False)
class Fingerprints:
    """The distances of the training curves from one fixed curve, by which they are known again."""

    origin: Floats
    root: Floats
    values: Floats

    @classmethod
    def of(cls, embedding: Embedding, norms: Floats) -> "Fingerprints":
        """Keep the norms that embedding has already computed."""
        step = len(norms) // _MOST_FINGERPRINTS + 1
        return cls(embedding.origin, embedding.root, norms if step == 1 else norms[::step].copy())

    def measure(self, features: Floats) -> Floats:
        embedding = Embedding(self.origin, self.root, np.zeros((1, len(self.origin))))
        return embedding.embed(features).norms[: len(features)]


@dataclass(frozen=True, eq=False)
class FittedRuns:
    """What is known of each fitted curve, in the order given."""

    labels: Integers
    stopped: Mask | None  # The curves that end early. Release 0.1.0 did not always save these two.
    undecided: Mask | None  # The partial curves that could as well be in another cluster.
    names: Array | None  # None if the curves are only numbered.
    leaves: Integers | None = None  # Where each curve arrives at the very bottom of the tree of regimes.


@dataclass(frozen=True, eq=False)
class Clusters:
    """All that it takes to place a curve, and little enough to send to a worker.

    Curves are flat, as (n_variables * n_points).
    """

    options: FitOptions
    view: View
    geometry: Geometry
    centers: Floats  # The centres as features of the view.
    assigner: Assigner
    wild_squares: Floats  # From this squared distance on, a curve is kept out of its cluster's centre.

    @property
    def layout(self) -> Layout:
        return self.geometry.layout

    @property
    def n_clusters(self) -> int:
        return len(self.centers)

    @cached_property
    def distance(self) -> L2Distance | WarpedDistance:
        return distance_to(self.centers, self.geometry, self.assigner.warp)

    @property
    def by_centers(self) -> bool:
        """Whether each curve goes to the centre that is nearest in L2, as the coreset's bounds assume."""
        return self.assigner.by_centers

    @property
    def averages(self) -> bool:
        """Whether the pointwise mean of a cluster's curves, as given, is a fair picture of them."""
        return self.view.averages and self.assigner.warp is None

    def aligned(self, features: Floats, labels: Integers) -> Floats:
        """Return the features on the time of their centres, so that the two can be subtracted."""
        distance = self.distance
        return distance.aligned(features, labels) if isinstance(distance, WarpedDistance) else features

    def viewed(self, raw: Floats) -> Viewed:
        return self.view.of(raw, self.layout)

    def place(self, curves: Viewed, labels: Integers | None = None) -> tuple[Integers, Floats]:
        """Return each curve's cluster, unless it is known, and its squared distance to that centre."""
        labels = self.labels(curves) if labels is None else labels
        return labels, np.where(labels < 0, np.nan, self.distance.squares(curves.features, labels))

    def labels(self, curves: Viewed) -> Integers:
        """Return each curve's cluster, or -1 if it has no values to compare."""
        return self._checked(self.assigner.labels(curves), curves)

    def compare(self, curves: Viewed) -> tuple[Integers, Floats]:
        """Return the `labels`, and how unlike each curve is to each cluster."""
        labels, squares = self.assigner.compare(curves)
        return self._checked(labels, curves), squares

    def _checked(self, labels: Integers, curves: Viewed) -> Integers:
        # NearestCenter has already checked the features, which under the identity are the raw curves.
        if not (self.view.identity and self.by_centers):
            labels[~usable(curves.raw, self.layout)] = -1
        return labels

    def labels_of(self, curves: SourceCurves) -> Integers:
        return np.concatenate([self.labels(self.viewed(curves.raw(slice(*span)))) for span in curves.spans()])

    def distances_of(self, curves: SourceCurves) -> Floats:
        """Return each curve's distance to each centre; inf for a curve that is not usable."""
        viewed = curves.viewed(slice(None))
        squares = self.distance.nearest(viewed.features)[1]
        squares[~usable(viewed.raw, self.layout)] = np.inf
        return np.sqrt(squares, out=squares)

    def is_wild(self, features: Floats, labels: Integers, squares: Floats) -> Mask:
        """Tell which curves lie too far from their centre to count towards it."""
        wild = np.asarray(squares >= self.wild_squares[labels])
        if wild.any():
            # A partial curve's distance is stretched to the whole span. Only what was seen of it is proof.
            seen = self.geometry.observed_squares(features[wild], self.centers[labels[wild]])
            wild[wild] = seen >= self.wild_squares[labels[wild]]
        return wild

    def moved(self, centers: Floats, order: Integers) -> Self:
        """Return the clusters listed in `order`, with new centres."""
        assigner = self.assigner.moved(centers[order], order)
        return replace(self, centers=centers[order], assigner=assigner, wild_squares=self.wild_squares[order])

    def light(self) -> "Clusters":
        """Return only the fields of this class, without the rest of a result."""
        return Clusters(*(getattr(self, each.name) for each in fields(Clusters)))


@dataclass(frozen=True, eq=False)
class Clustering(Clusters):
    """Clusters by falling weight, with what the fit learnt of them."""

    raw_centers: Floats  # The centres in the user's units.
    weights: Floats  # The weight of each cluster, without the trimmed curves.
    tallies: Floats  # (k, 2): curves, and partial curves.
    inertia: float
    sample: Sample
    trimmed: Array  # The names of the wild curves.
    wild: Sample | None = None  # Some of those curves, which the sample lacks.
    n_seen: int = 0  # Zero for centres that were given, not fitted.
    undecided: Floats | None = None  # (k, 2): a cluster's undecided curves, and others that could be in it.
    runs: FittedRuns | None = None
    coreset: CurveCoreset | None = None
    choice: Choice | None = None
    tree: Tree | None = None
    known_projection: Projection | None = None
    fingerprints: Fingerprints | None = None
    estimated: bool = False  # Whether the clusters rest on a coreset alone, which stands for more curves.
    remarks: tuple[str, ...] = ()  # What the method decided.
    method: str = "CurveClustering"
    params: dict[str, Any] = field(default_factory=dict)  # The estimator's parameters, for the record.
    seed: int = 0  # The seed of the analyses that are run on the result.

    @property
    def scales(self) -> dict[str, float]:
        """The factor on each variable's values."""
        return dict(zip(self.layout.variables, self.geometry.scales.tolist(), strict=True))

    @property
    def names(self) -> tuple[str, ...]:
        """The user's name for each cluster, or an empty text."""
        return (self.tree.names if self.tree else ()) or ("",) * self.n_clusters

    def title(self, cluster: int) -> str:
        """Return a cluster's number, with its name if it has one."""
        return cluster_title(cluster, self.names if cluster < self.n_clusters else ())

    @property
    def compared(self) -> str:
        """What was compared, as a value for the parameter `compare`."""
        if self.options.asked["compare"] == REGIMES:
            return REGIMES
        metric = self.params.get("metric", "l2")  # A hierarchy lets time slip by this parameter.
        slip = {"l2": slip_of(self.options.asked["compare"]), "shift": "shift"}.get(metric, "elastic")
        return name_of(self.view, slip, self.options.asked.get("window", "auto"))

    @property
    def basis(self) -> tuple[str, int]:
        """The name of the basis, and the number of terms for each variable."""
        name = "random" if self.options.random_projection else self.projection.name
        return name, self.options.n_basis or self.projection.n_basis

    @cached_property
    def profiles(self) -> Profiles:
        return self.profiles_of(self.sample)

    def profiles_of(self, sample: Sample) -> Profiles:
        """Sort any curves into the clusters."""
        curves = self.viewed(sample.values)
        labels, squares = self.place(curves)
        aligned = self.aligned(curves.features, labels)
        by_traits = not self.view.identity and (self.tree is not None or self.view.name in TRAITS)
        return Profiles(self.geometry, self.centers, sample, aligned, labels, squares, by_traits)

    @cached_property
    def completeness(self) -> Completeness:
        """Tells a run that stops early from one that ends as the fitted runs normally do."""
        return Completeness.of(self.sample, self.geometry)

    @cached_property
    def candidates(self) -> Candidates:
        return Candidates(self.profiles, self.view, self.assigner)

    @cached_property
    def projection(self) -> Projection:
        """The basis, with the user's number of terms or the fewest that this clustering needs.

        The best partition on `d` terms costs no more than this one plus the scatter of these
        centres beyond `d` terms, so that scatter is held under 0.4% of the cost.
        """
        if self.known_projection is not None:
            return self.known_projection
        centers = curves = self.centers
        if isinstance(self.options.basis, FPCA) and len(self.sample.weights):  # No other basis reads them.
            curves = self.profiles.features
        if np.isnan(centers.sum() + curves.sum()):
            filler = GapFiller(curves, replace(self.geometry, windows=np.minimum(self.geometry.windows, 0)))
            centers, curves = filler.complete(centers), filler.complete(curves)
        shares = self.weights / self.weights.sum()
        signal = np.sqrt(shares)[:, None] * (centers - shares @ centers)
        signal *= self.geometry.scales.repeat(len(self.layout.grid))
        cost = float(self.inertia / self.weights.sum()) ** (1 if self.options.squared else 2)
        basis, allowed = self.options.basis, _TRUNCATION_COST * cost
        with Threads(1):  # BLAS threads only slow down products this small.
            return choose_projection(basis, None, self.layout, curves.astype(np.float64), signal, allowed)


def result_of(model: Any) -> Clustering:
    """Return the result that a fitted estimator holds. A result passes through."""
    return model if isinstance(model, Clustering) else model.clustering_
