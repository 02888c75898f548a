"""Cluster curves, quickly and with error bars."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from funcclust import bases, bounds, datasets, distances, plot, report, solvers
    from funcclust.analysis.depth import depth
    from funcclust.analysis.distortion.budget import CoresetError
    from funcclust.analysis.distortion.held_out import ExpectedDistortion
    from funcclust.analysis.distortion.losses import Distortion
    from funcclust.analysis.drift import Drift
    from funcclust.analysis.limits import Exceedance, exceedance
    from funcclust.analysis.measuring import traits
    from funcclust.analysis.outcomes import explain
    from funcclust.analysis.rules.explanation import Explanation
    from funcclust.analysis.tolerance import tolerance_limit
    from funcclust.cautions import Caution
    from funcclust.compare.alignment.registration import Alignment, align
    from funcclust.core.coreset.facilities import OnlineFacilityLocation
    from funcclust.core.coreset.plsplus import PLSPlus
    from funcclust.estimators import CurveClustering, CurveHierarchy, CurveMixture, ShapeClustering, load
    from funcclust.estimators.projection import BasisProjection
    from funcclust.estimators.surrogate import Surrogate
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
    "analysis.depth": ["depth"],
    "analysis.distortion.budget": ["CoresetError"],
    "analysis.distortion.held_out": ["ExpectedDistortion"],
    "analysis.distortion.losses": ["Distortion"],
    "analysis.drift": ["Drift"],
    "analysis.limits": ["Exceedance", "exceedance"],
    "analysis.tolerance": ["tolerance_limit"],
    "analysis.measuring": ["traits"],
    "analysis.outcomes": ["explain"],
    "analysis.rules.explanation": ["Explanation"],
    "cautions": ["Caution"],
    "compare.alignment.registration": ["Alignment", "align"],
    "core.coreset.facilities": ["OnlineFacilityLocation"],
    "core.coreset.plsplus": ["PLSPlus"],
    "estimators": ["CurveClustering", "CurveHierarchy", "CurveMixture", "ShapeClustering", "load"],
    "estimators.projection": ["BasisProjection"],
    "estimators.surrogate": ["Surrogate"],
    "io": ["from_runs", "read"],
    "model.choice": ["Choice"],
    "sizing": ["plan_from_pilot"],
}


def __getattr__(name: str) -> Any:
    # Names load on first use: numba, xarray and scikit-learn take over a second to import.
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
