"""The estimator's parameters, checked once."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np

from funcclust.compare.bases.families import Basis, as_basis, check_n_basis
from funcclust.compare.views.chain import SETTINGS, unpacked, view_of
from funcclust.core.coreset.facilities import check_objective
from funcclust.core.warping.warps import Warp
from funcclust.curves.gaps import usable
from funcclust.curves.geometry import given_scales
from funcclust.curves.prepared import SourceCurves
from funcclust.curves.source import Layout
from funcclust.curves.view import View
from funcclust.words import some

_PLANNED = 20  # With an automatic k, a coreset is made to serve this many clusters.
REGIMES = "regimes"  # The value of `compare` that cuts the tree of regimes at a given k.
MOST_CLUSTERS = 10_000
_STEPS = ("smooth", "derivative", "normalize")
_LEARNT = 256
_COMPARING = {"compare": "auto", **SETTINGS}
_WARPS = {"shift": Warp("shift", 0.5), "elastic": Warp("dtw", 0.1)}


@dataclass(frozen=True)
class FitOptions:
    """The checked parameters of a fit. None stands for "auto"."""

    n_clusters: int | None = None
    max_clusters: int | None = None
    objective: str = "kmeans"
    basis: Basis | None = None
    random_projection: bool = False
    n_basis: int | None = None
    scale: Any = "auto"
    view: View = View()  # noqa: RUF009
    trim: bool = False
    asked: Mapping[str, Any] = field(default_factory=lambda: _COMPARING)  # The parameters behind the view.
    names: Mapping[Any, str] = field(default_factory=dict)  # The user's name for the regime of some runs.

    @classmethod
    def of(cls, params: Mapping[str, Any]) -> "FitOptions":
        """Check an estimator's parameters. Those that it does not have take their defaults."""
        params = {**cls().params(), **params}
        check_objective(params["objective"])
        n_clusters = _count("n_clusters", params["n_clusters"], "auto")
        random = isinstance(params["basis"], str) and params["basis"] == "random"
        n_basis, trim = check_n_basis(params["n_basis"]), params["trim"]
        if random and n_basis is None:
            raise ValueError(
                "basis='random' needs n_basis. Give the number of random directions, which "
                "bounds.RandomProjection(...).dimension can suggest."
            )
        if not (isinstance(trim, bool | np.bool_) or trim is None or trim == "auto"):
            raise ValueError(f"trim is {trim!r}. Give True, False or 'auto'.")
        asked = unpacked({name: params[name] for name in _COMPARING})
        return cls(
            n_clusters,
            _count("max_clusters", params["max_clusters"], None),
            params["objective"],
            None if random else as_basis(params["basis"]),
            random,
            n_basis,
            dict(params["scale"]) if isinstance(params["scale"], Mapping) else params["scale"],
            _view(asked),
            n_clusters is None if trim == "auto" else bool(trim),
            asked,
        )

    def params(self) -> dict[str, Any]:
        """Return parameters from which `of` makes these options."""
        automatic = {name: getattr(self, name) or "auto" for name in ("n_clusters", "basis", "n_basis")}
        given = {name: getattr(self, name) for name in ("max_clusters", "objective", "scale", "trim")}
        return automatic | dict(self.asked) | given | ({"basis": "random"} if self.random_projection else {})

    def check(self, layout: Layout) -> None:
        """Refuse options that do not suit these curves."""
        given_scales(self.scale, layout)
        if self.n_basis is not None and not self.random_projection:
            check_n_basis(self.n_basis, len(layout.grid))

    def check_enough(self, n_curves: float) -> None:
        """Refuse more clusters than curves."""
        if n_curves == 0:
            raise ValueError(
                "Every weight is zero, or no curve has values. Give at least one curve a weight."
            )
        if (self.n_clusters or 1) > n_curves:
            raise ValueError(
                f"n_clusters is {self.n_clusters}, but there are only {n_curves:.0f} curves with a weight "
                f"(n_samples={n_curves:.0f}). Ask for at most that many."
            )

    def learned(self, blocks: list[SourceCurves]) -> "FitOptions":
        """Return the options with what the view leaves to the data filled in from these curves."""
        if self.view.identity:
            return self
        step, layout = sum(map(len, blocks)) // _LEARNT + 1, blocks[0].layout
        raw = np.concatenate([block.raw(np.arange(0, len(block), step)) for block in blocks])
        return replace(self, view=self.view.learned(raw[usable(raw, layout)], layout))

    @property
    def warp(self) -> Warp | None:
        """How time may slip, if `compare` says that it may."""
        warp, window = _WARPS.get(slip_of(self.asked["compare"])), self.asked.get("window", "auto")
        return warp if warp is None or window == "auto" else replace(warp, window=window)

    @property
    def asked_view(self) -> View:
        """The view as the parameters give it, before it has learnt anything from the curves."""
        return _view(self.asked)

    @property
    def any_view(self) -> bool:
        """Whether an automatic k may choose what is compared."""
        fixed = self.basis is not None or self.n_basis is not None
        asked = {**self.asked, "smooth": None, "window": "auto"}
        return not fixed and asked in (_COMPARING, _COMPARING | {"compare": REGIMES})

    @property
    def seeks_regimes(self) -> bool:
        """Whether the clusters are a cut of the tree of regimes."""
        return self.n_clusters is None or self.asked["compare"] == REGIMES

    def naming(self, names: Any) -> "FitOptions":
        """Return the options with the names of some runs: a mapping or a Series. Blank names are none."""
        if names is None:
            return self
        import pandas as pd

        if not hasattr(names, "items"):
            raise ValueError("names must map runs to names, as in {'run_7': 'dry-out'} or {6: 'dry-out'}.")
        if not (self.seeks_regimes and self.any_view):
            raise ValueError(
                "names correct the regimes that an automatic fit finds. Leave out n_clusters, compare, "
                "basis, n_basis, derivative and normalize, or give n_clusters with compare='regimes'."
            )
        given = [(run, str(name).strip()) for run, name in names.items() if not pd.isna(name)]
        kept = {run: name for run, name in given if name}
        if twice := [run for run, name in given if name and kept[run] != name]:
            raise ValueError(f"names gives more than one name to {some(twice)}. Give each run one.")
        return replace(self, names=kept)

    @property
    def squared(self) -> bool:
        """Whether the objective sums squared distances."""
        return self.objective == "kmeans"

    @property
    def planned_clusters(self) -> int:
        """The k that the embedding and the coreset must serve."""
        return self.n_clusters or self.max_clusters or _PLANNED


def _view(asked: Mapping[str, Any]) -> View:
    plain = asked["compare"] in (*_WARPS, REGIMES)
    return view_of("values" if plain else asked["compare"], *(asked[name] for name in _STEPS))


def slip_of(compare: Any) -> str:
    """Return "shift" or "elastic" if `compare` lets time slip, and else nothing."""
    words = compare.split() if isinstance(compare, str) else []
    return next((word for word in words if word in _WARPS), "")


def _count(name: str, value: Any, automatic: str | None) -> int | None:
    if type(value) is type(automatic) and value == automatic:
        return None
    if not isinstance(value, Integral) or isinstance(value, bool) or not 1 <= int(value) <= MOST_CLUSTERS:
        raise ValueError(
            f"{name} is {value!r}. Give a whole number from 1 to {MOST_CLUSTERS}, or {automatic!r}."
        )
    return int(value)
