"""Cluster curves, quickly and with error bars."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from funcclust import bases, bounds, datasets, distances, plot, report, solvers
    from funcclust.alignment import Alignment, align
    from funcclust.analysis.depth import depth
    from funcclust.analysis.drift import Drift
    from funcclust.analysis.limits import Exceedance, exceedance
    from funcclust.analysis.measuring import traits
    from funcclust.analysis.outcomes import explain
    from funcclust.analysis.rules import Explanation
    from funcclust.analysis.tolerance import tolerance_limit
    from funcclust.bases.transformer import BasisProjection
    from funcclust.cautions import Caution
    from funcclust.coreset.facilities import OnlineFacilityLocation
    from funcclust.coreset.plsplus import PLSPlus
    from funcclust.distortion import CoresetError, Distortion, ExpectedDistortion
    from funcclust.estimator import CurveClustering, CurveHierarchy, CurveMixture, ShapeClustering, load
    from funcclust.estimator.surrogate import Surrogate
    from funcclust.io import from_runs, read
    from funcclust.model.choice import Choice
    from funcclust.sizing import plan_from_pilot

__all__ = [
    "Alignment",
    "BasisProjection",
    "Caution",
    "Choice",
    "CoresetError",
    "CurveClustering",
    "CurveHierarchy",
    "CurveMixture",
    "Distortion",
    "Drift",
    "Exceedance",
    "ExpectedDistortion",
    "Explanation",
    "OnlineFacilityLocation",
    "PLSPlus",
    "ShapeClustering",
    "Surrogate",
    "align",
    "bases",
    "bounds",
    "datasets",
    "depth",
    "distances",
    "exceedance",
    "explain",
    "from_runs",
    "load",
    "plan_from_pilot",
    "plot",
    "read",
    "report",
    "solvers",
    "tolerance_limit",
    "traits",
]

_HOMES = {
    "BasisProjection": "bases.transformer",
    "Caution": "cautions",
    "Choice": "model.choice",
    "Drift": "analysis.drift",
    "Explanation": "analysis.rules",
    "OnlineFacilityLocation": "coreset.facilities",
    "PLSPlus": "coreset.plsplus",
    "Surrogate": "estimator.surrogate",
    **dict.fromkeys(["Exceedance", "exceedance"], "analysis.limits"),
    "tolerance_limit": "analysis.tolerance",
    "traits": "analysis.measuring",
    "depth": "analysis.depth",
    "explain": "analysis.outcomes",
    "plan_from_pilot": "sizing",
    **dict.fromkeys(["CoresetError", "Distortion", "ExpectedDistortion"], "distortion"),
    **dict.fromkeys(
        ["CurveClustering", "CurveHierarchy", "CurveMixture", "ShapeClustering", "load"], "estimator"
    ),
    **dict.fromkeys(["Alignment", "align"], "alignment"),
    **dict.fromkeys(["from_runs", "read"], "io"),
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
