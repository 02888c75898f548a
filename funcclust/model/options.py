"""The estimator's parameters, checked once."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from funcclust.bases.families import Basis, as_basis, check_n_basis
from funcclust.coreset.facilities import check_objective
from funcclust.curves.geometry import given_scales
from funcclust.curves.source import Layout
from funcclust.curves.view import View
from funcclust.views.shapes import shape_view

FIRST_SWEEP = 20  # An automatic k is sought up to here, and further only while clusters keep parting.
MOST_CLUSTERS = 10_000


@dataclass(frozen=True)
class FitOptions:
    """None stands for "auto"."""

    n_clusters: int | None = None
    max_clusters: int | None = None
    objective: str = "kmeans"
    basis: Basis | None = None
    random_projection: bool = False
    n_basis: int | None = None
    scale: Any = "auto"
    view: View = View()  # noqa: RUF009
    trim: bool = False

    @classmethod
    def of(cls, params: Mapping[str, Any]) -> "FitOptions":
        """Check an estimator's parameters."""
        check_objective(params["objective"])
        n_clusters = _count("n_clusters", params["n_clusters"], "auto")
        random = isinstance(params["basis"], str) and params["basis"] == "random"
        n_basis, trim = check_n_basis(params["n_basis"]), params["trim"]
        if random and n_basis is None:
            raise ValueError(
                "basis='random' needs n_basis. bounds.RandomProjection(...).dimension gives one."
            )
        if not (isinstance(trim, bool | np.bool_) or trim is None or trim == "auto"):
            raise ValueError(f"trim is {trim!r}. Give True, False or 'auto'.")
        return cls(
            n_clusters,
            _count("max_clusters", params["max_clusters"], None),
            params["objective"],
            None if random else as_basis(params["basis"]),
            random,
            n_basis,
            dict(params["scale"]) if isinstance(params["scale"], Mapping) else params["scale"],
            shape_view(params["derivative"], params["normalize"]),
            n_clusters is None if trim == "auto" else bool(trim),
        )

    def params(self) -> dict[str, Any]:
        """Return parameters from which `of` makes these options."""
        automatic = {name: getattr(self, name) or "auto" for name in ("n_clusters", "basis", "n_basis")}
        view = {
            "derivative": getattr(self.view, "derivative", 0),
            "normalize": getattr(self.view, "normalize", None),
        }
        given = {name: getattr(self, name) for name in ("max_clusters", "objective", "scale", "trim")}
        return automatic | view | given | ({"basis": "random"} if self.random_projection else {})

    def check(self, layout: Layout) -> None:
        """Refuse options that do not suit these curves."""
        given_scales(self.scale, layout)
        if self.n_basis is not None and not self.random_projection:
            check_n_basis(self.n_basis, len(layout.grid))

    @property
    def squared(self) -> bool:
        """Whether the objective sums squared distances."""
        return self.objective == "kmeans"

    @property
    def planned_clusters(self) -> int:
        """The k that the embedding and the coreset must serve."""
        return self.n_clusters or self.max_clusters or FIRST_SWEEP


def _count(name: str, value: Any, automatic: str | None) -> int | None:
    if type(value) is type(automatic) and value == automatic:
        return None
    if not isinstance(value, Integral) or isinstance(value, bool) or not 1 <= int(value) <= MOST_CLUSTERS:
        raise ValueError(
            f"{name} is {value!r}. Give a whole number from 1 to {MOST_CLUSTERS}, or {automatic!r}."
        )
    return int(value)
