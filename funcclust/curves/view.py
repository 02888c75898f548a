"""The interface of what is compared. The package `compare.views` has the views themselves."""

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

    name = "values"
    meaning = "{}"  # What is compared, in words, with {} for the variables.
    needs_anchors = False  # Whether cutting a curve short changes the features of what remains.
    hides_gaps = False  # Whether features describe a whole curve, so that a partial one's have no gaps.
    averages = True  # Whether the mean of a cluster's curves, as given, is a fair picture of them.

    @property
    def identity(self) -> bool:
        """Whether features are the curves themselves."""
        return type(self) is View

    def of_what(self, what: str) -> str:
        """Say what is compared of the variables or curves named by `what`."""
        meaning = f"the values of {self.meaning}" if self.name == "values" else self.meaning
        return meaning.replace("{}", what)

    def learned(self, raw: Floats, layout: Layout) -> "View":
        """Return the view with whatever it leaves to the data filled in from these curves."""
        return self

    def anchored(self, raw: Floats, layout: Layout) -> "View":
        """Return the view with curves to which partial ones can be compared."""
        return self

    def apply(self, raw: Floats, layout: Layout) -> Floats:
        """Return the features of flat curves."""
        return raw

    def of(self, raw: Floats, layout: Layout) -> Viewed:
        return Viewed(raw, self.apply(raw, layout))

    def vectors(self, raw: Floats, layout: Layout) -> list[Floats]:
        """Return each variable's features without anchors, weighted so that distances are Euclidean."""
        return list(layout.unflatten(raw).swapaxes(0, 1) * layout.grid.weights**0.5)
