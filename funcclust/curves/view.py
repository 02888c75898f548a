"""The interface of what is compared. The package `views` has the views themselves."""

from dataclasses import dataclass
from typing import NamedTuple

from funcclust.arrays import Array, Floats
from funcclust.curves.source import Layout


class Viewed(NamedTuple):
    """Flat curves in the user's units, and the `features` that a view makes of them."""

    raw: Floats
    features: Floats

    def take(self, rows: slice | Array) -> "Viewed":
        raw = self.raw[rows]
        return Viewed(raw, raw if self.features is self.raw else self.features[rows])


@dataclass(frozen=True)
class View:
    """Turns each curve into another on the same grid. This base class compares the values as they are."""

    @property
    def identity(self) -> bool:
        """Whether features are the curves themselves."""
        return type(self) is View

    @property
    def needs_anchors(self) -> bool:
        """Whether cutting a curve short changes the features of what remains."""
        return False

    def anchored(self, raw: Floats) -> "View":
        """Return the view with curves to which partial ones can be compared."""
        return self

    def apply(self, raw: Floats, layout: Layout) -> Floats:
        """Return the features of flat curves."""
        return raw

    def of(self, raw: Floats, layout: Layout) -> Viewed:
        return Viewed(raw, self.apply(raw, layout))

    def vectors(self, raw: Floats, layout: Layout) -> Floats:
        """Return each curve's features without anchors, weighted so that distances are Euclidean."""
        return layout.unflatten(raw) * layout.grid.weights**0.5  # type: ignore[no-any-return]
