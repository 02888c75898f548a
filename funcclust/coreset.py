"""The manual of 0.2.0 names ``funcclust.coreset.facilities.OnlineFacilityLocation`` by this path."""

import sys

from funcclust.core.coreset import facilities

sys.modules[f"{__name__}.facilities"] = facilities
