"""Cluster curves, quickly and with error bars."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from funcclust import bases, bounds, datasets, plot, report, solvers
    from funcclust.bases.transformer import BasisProjection
    from funcclust.cautions import Caution
    from funcclust.coreset.facilities import OnlineFacilityLocation
    from funcclust.coreset.plsplus import PLSPlus
    from funcclust.estimator import CurveClustering, load
    from funcclust.io import from_runs, read
    from funcclust.sizing import plan_from_pilot

__all__ = [
    "BasisProjection",
    "Caution",
    "CurveClustering",
    "OnlineFacilityLocation",
    "PLSPlus",
    "bases",
    "bounds",
    "datasets",
    "from_runs",
    "load",
    "plan_from_pilot",
    "plot",
    "read",
    "report",
    "solvers",
]

_HOMES = {
    "BasisProjection": "bases.transformer",
    "CurveClustering": "estimator",
    "Caution": "cautions",
    "OnlineFacilityLocation": "coreset.facilities",
    "plan_from_pilot": "sizing",
    "PLSPlus": "coreset.plsplus",
    "from_runs": "io",
    "load": "estimator",
    "read": "io",
}


def __getattr__(name: str) -> Any:
    # Names load on first use: numba, xarray and scikit-learn take over a second to import.
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
