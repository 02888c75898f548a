# The public names. `lazy_loader` reads this list, and so do type checkers.

from . import bases as bases
from . import bounds as bounds
from . import coreset as coreset
from . import datasets as datasets
from . import distances as distances
from . import plot as plot
from . import report as report
from . import solvers as solvers
from .analysis.depth import depth as depth
from .analysis.distortion.budget import CoresetError as CoresetError
from .analysis.distortion.held_out import ExpectedDistortion as ExpectedDistortion
from .analysis.distortion.losses import Distortion as Distortion
from .analysis.drift import Drift as Drift
from .analysis.limits import Exceedance as Exceedance
from .analysis.limits import exceedance as exceedance
from .analysis.measuring import traits as traits
from .analysis.outcomes import explain as explain
from .analysis.rules.explanation import Explanation as Explanation
from .analysis.tolerance import tolerance_limit as tolerance_limit
from .cautions import Caution as Caution
from .compare.alignment.registration import Alignment as Alignment
from .compare.alignment.registration import align as align
from .core.coreset.facilities import OnlineFacilityLocation as OnlineFacilityLocation
from .core.coreset.plsplus import PLSPlus as PLSPlus
from .estimators import CurveClustering as CurveClustering
from .estimators import CurveHierarchy as CurveHierarchy
from .estimators import CurveMixture as CurveMixture
from .estimators import ShapeClustering as ShapeClustering
from .estimators import load as load
from .estimators.projection import BasisProjection as BasisProjection
from .estimators.surrogate import Surrogate as Surrogate
from .io import from_runs as from_runs
from .io import read as read
from .model.choice import Choice as Choice
from .sizing import plan_from_pilot as plan_from_pilot

__version__: str
