"""A fitted clustering: what a model knows, and what follows from it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from funcclust.analysis.candidates import candidates
from funcclust.analysis.choice import Choice
from funcclust.analysis.outliers import Fences
from funcclust.analysis.profiles import Profiles
from funcclust.arrays import Array, Floats, Integers, Mask
from funcclust.bases.embedding import Embedding
from funcclust.bases.projection import Projection, choose_projection
from funcclust.compiled.threads import Threads
from funcclust.curves.geometry import Geometry
from funcclust.curves.overlap import SpanNeighbours
from funcclust.curves.partial import Filler
from funcclust.curves.sample import Sample, stratified
from funcclust.curves.source import Layout
from funcclust.pipeline.assigner import Assigner
from funcclust.pipeline.options import Options
from funcclust.pipeline.summary import Summary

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
        """Return the fingerprints of flat curves."""
        embedding = Embedding(self.origin, self.root, np.zeros((1, len(self.origin))))
        return embedding.embed(features).norms[: len(features)]


@dataclass(frozen=True, eq=False)
class Clustering:
    """Clusters by falling weight. Curves are flat, as (n_variables * n_points)."""

    options: Options
    geometry: Geometry
    centers: Floats  # As compared: after any derivative or normalisation.
    raw_centers: Floats  # In the user's units.
    weights: Floats  # Without the trimmed curves.
    tallies: Floats  # (k, 2): curves, and partial curves.
    inertia: float
    summary: Summary | None  # None for centres that were given, not fitted.
    sample: Sample
    trimmed: Array  # Names.
    trim_squares: Floats  # From this squared distance on, each cluster's curves were trimmed.
    choice: Choice | None = None
    fixed_projection: Projection | None = None
    fingerprints: Fingerprints | None = None

    @property
    def layout(self) -> Layout:
        """The grid and the variables."""
        return self.geometry.layout

    @cached_property
    def assigner(self) -> Assigner:
        """Labels curves."""
        return Assigner(self.centers, self.geometry)

    @cached_property
    def profiles(self) -> Profiles:
        """The kept curves, by cluster."""
        return self.profiles_of(self.sample)

    def profiles_of(self, sample: Sample) -> Profiles:
        """Sort any curves into the clusters."""
        features = self.options.transform.apply(sample.values, self.layout)
        labels = self.assigner.labels(features)
        squares = self.assigner.ruler.squares(features, labels)
        return Profiles(self.geometry, self.centers, sample, features, labels, squares)

    @cached_property
    def fences(self) -> Fences:
        """What is usual in each cluster."""
        noise = np.zeros(len(self.layout.variables)) if self.summary is None else self.summary.rounding
        return Fences(self.profiles, noise)

    @cached_property
    def projection(self) -> Projection:
        """The basis, with the user's number of terms or the fewest that this clustering needs.

        The best partition on `d` terms costs no more than this one plus the scatter of these
        centres beyond `d` terms, so that scatter is held under 0.4% of the cost.
        """
        if self.fixed_projection is not None:
            return self.fixed_projection
        centers, curves = self.centers, self.profiles.features if len(self.sample.weights) else self.centers
        if np.isnan(centers.sum() + curves.sum()):
            filler = Filler(curves, replace(self.geometry, windows=np.minimum(self.geometry.windows, 0)))
            centers, curves = filler.complete(centers), filler.complete(curves)
        shares = self.weights / self.weights.sum()
        signal = np.sqrt(shares)[:, None] * (centers - shares @ centers)
        signal *= self.geometry.scales.repeat(len(self.layout.grid))
        cost = float(self.inertia / self.weights.sum()) ** (1 if self.options.squared else 2)
        basis = self.options.basis
        with Threads(1):  # BLAS threads only slow down products this small.
            return choose_projection(
                basis, None, self.layout, curves.astype(np.float64), signal, _TRUNCATION_COST * cost
            )

    def candidates(self, raw: Floats, features: Floats, labels: Integers, squares: Floats) -> Mask:
        """Return (n, k): the clusters to which each partial curve could belong."""
        if self.options.transform.normalize is None or not len(self.sample.weights):
            return candidates(features, labels, squares, self.profiles)
        neighbours, groups = self._on_spans
        return neighbours.plausible(raw, groups, len(self.centers)) | (
            labels[:, None] == np.arange(len(self.centers))
        )

    @cached_property
    def _on_spans(self) -> tuple[SpanNeighbours, Integers]:
        k, labels = len(self.centers), self.profiles.labels
        rows = stratified(labels, self.sample.weights, k, max(8, 256 // k), np.random.default_rng(0))[0]
        vectors = self.options.transform.vectors
        return SpanNeighbours(self.sample.values[rows], self.layout, vectors), labels[rows]

    def is_trimmed(self, labels: Integers, squares: Floats) -> Mask:
        """Tell which curves lie as far from their centre as one that was trimmed."""
        return np.asarray(squares >= self.trim_squares[labels] * (1 - 1e-9))

    def for_describing(self) -> "Clustering":
        """Return a copy for workers that has its basis and its fences ready."""
        light = replace(self, summary=None, fingerprints=None, fixed_projection=self.projection)
        vars(light).update(fences=self.fences, profiles=self.profiles)
        return light

    def for_labelling(self) -> "Clustering":
        """Return a light copy to send to workers."""
        return replace(self, summary=None, sample=self.sample.take(slice(0)), fingerprints=None, choice=None)
