"""A coreset of whole curves: the unscaled mean of each facility, with a real member.

Nothing in it depends on a basis or a scale, so coresets made apart can always be merged.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from funcclust.arrays import Floats, Integers, Mask
from funcclust.curves.gaps import inspect_rows
from funcclust.curves.packed import PackedRows, joined
from funcclust.curves.prepared import Curves, variable_order
from funcclust.curves.sample import Sample
from funcclust.curves.source import Layout, Rows
from funcclust.curves.view import View, Viewed


@dataclass(eq=False)
class CurveCoreset(Curves):
    """Weighted facilities. They can be clustered, or summarised again, as if they were curves."""

    layout: Layout
    view: View
    weights: Floats
    tallies: Floats  # (n, 2): curves, and partial curves.
    means: Floats
    raw_means: Floats
    observed: Floats | None  # The share of the weight seen at each point; None if there are no gaps.
    scatters: Floats  # (n, n_variables)
    members: Sample
    rounding: Floats

    def raw(self, rows: Rows) -> Floats:
        return self.raw_means[rows]

    def features(self, rows: Rows) -> Floats:
        return self.means[rows]

    def viewed(self, rows: Rows) -> Viewed:
        return Viewed(self.raw_means[rows], self.means[rows])

    def sample(self, rows: Integers, weights: Floats) -> Sample:
        return self.members.take(rows, weights)

    def real_features(self, rows: Integers) -> Floats:
        return self.view.apply(self.members.values[rows], self.layout)

    def under(self, view: View) -> "CurveCoreset":
        means, partial = self.means.copy(), np.isnan(self.raw_means).any(axis=1)
        means[partial] = view.apply(self.raw_means[partial], self.layout)
        return replace(self, view=view, means=means)

    def members_under(self, view: View) -> "CurveCoreset":
        """Return the real members in the place of their facilities, under any view."""
        raw, no_scatter = self.members.values, np.zeros(self.scatters.shape)
        means = view.apply(raw, self.layout)
        return replace(self, view=view, means=means, raw_means=raw, observed=None, scatters=no_scatter)

    def noise(self, rows: Integers) -> Floats:
        return self.rounding

    def shares(self, rows: Rows) -> Floats | None:
        return None if self.observed is None else self.observed[rows]

    def scatter(self, rows: Rows) -> Floats:
        return self.scatters[rows]

    def counts(self, rows: Rows) -> Floats:
        return self.tallies[rows]

    @classmethod
    def of(cls, curves: Curves, rows: Integers, partial: Mask, noise: Floats) -> "CurveCoreset":
        """Return a copy of these rows, each its own facility."""
        if isinstance(curves, CurveCoreset):
            return curves if len(rows) == len(curves) else curves.take(rows)
        layout, view, members = curves.layout, curves.view, curves.sample(rows, curves.weights[rows])
        means = members.values if view.identity else curves.features(rows)
        tallies = np.column_stack([np.ones(len(rows)), partial])
        scatters = np.zeros((len(rows), len(layout.variables)))
        columns = members.weights, tallies, means, members.values, None, scatters, members
        return cls(layout, view, *columns, noise)

    @classmethod
    def of_usable(cls, curves: Curves, among: Integers | None = None, probe: bool = True) -> "CurveCoreset":
        """Return every curve that has a weight and values as its own facility.

        The rounding of the values is slow to `probe`, and one block of a stream can tell for the next.
        """
        viewed = curves.viewed(slice(None) if among is None else among)
        good, gaps = inspect_rows(viewed.features, curves.layout)
        gaps = np.isnan(viewed.raw.sum(axis=1)) if curves.view.hides_gaps else gaps
        rows = np.arange(len(curves)) if among is None else among
        good &= curves.weights[rows] > 0
        unknown = np.full(len(curves.layout.variables), np.nan)
        noise = curves.noise(rows[good]) if probe and good.any() else unknown
        return cls.of(curves, rows[good], gaps[good], noise)

    def packed(self) -> "CurveCoreset":
        """Return a coreset of single curves in far less memory."""
        raw: Any = PackedRows.of(self.raw_means, self.layout.shape)
        means: Any = raw if self.view.identity else PackedRows.of(self.means, self.layout.shape)
        return replace(self, means=means, raw_means=raw, members=replace(self.members, values=raw))

    def take(self, rows: Rows) -> "CurveCoreset":
        columns = ("weights", "tallies", "means", "raw_means", "observed", "scatters")
        taken = {name: column[rows] for name in columns if (column := getattr(self, name)) is not None}
        return replace(self, **taken, members=self.members.take(rows))

    def arranged_as(self, layout: Layout) -> "CurveCoreset":
        """Return the coreset with its variables in the order of another layout."""
        order = variable_order(self.layout, layout)

        def arrange(rows: Floats) -> Floats:
            return self.layout.unflatten(rows)[:, order].reshape(rows.shape)

        return replace(
            self,
            layout=layout,
            means=arrange(self.means),
            raw_means=arrange(self.raw_means),
            observed=None if self.observed is None else arrange(self.observed),
            scatters=self.scatters[:, order],
            members=self.members.arranged(order),
            rounding=self.rounding[order],
        )

    @staticmethod
    def join(parts: list["CurveCoreset"]) -> "CurveCoreset":
        if len(parts) == 1:
            return parts[0]
        members = Sample.join([part.members for part in parts])
        single = all(part.raw_means is part.members.values for part in parts)
        raw = members.values if single else joined([part.raw_means for part in parts])
        observed = None
        if any(part.observed is not None for part in parts):
            shares = [np.ones(p.means.shape) if p.observed is None else p.observed for p in parts]
            observed = np.concatenate(shares)
        return replace(
            parts[0],
            weights=np.concatenate([part.weights for part in parts]),
            tallies=np.concatenate([part.tallies for part in parts]),
            means=raw if parts[0].view.identity else joined([part.means for part in parts]),
            raw_means=raw,
            observed=observed,
            scatters=np.concatenate([part.scatters for part in parts]),
            members=members,
            rounding=np.fmin.reduce([part.rounding for part in parts]),
        )
