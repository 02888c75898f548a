"""sgp4 2.27 (MIT): five hours of the ground track of satellites dispersed by one launch. Time in min.

TRUTH, model-labelled: a continuum. Phases drift apart and the longitude wraps. Some runs are killed.
"""

import numpy as np
from sgp4.api import WGS72, Satrec

from .common import campaign

INPUTS = {
    "mean motion [rev/day]": (14.6, 15.6),
    "anomaly [deg]": (0, 60),
    "node [deg]": (150, 210),
    "inclination [deg]": (50, 56),
    "eccentricity [-]": (0.001, 0.01),
}
GRID = np.arange(300.0)


def run(rng, motion, anomaly, node, inclination, eccentricity):
    satellite = Satrec()
    satellite.sgp4init(
        WGS72,
        "i",
        1,
        27000,
        1e-4,
        0,
        0,
        eccentricity,
        0,
        *np.radians([inclination, anomaly]),
        motion * 2 * np.pi / 1440,
        np.radians(node),
    )
    x, y, z = np.transpose([satellite.sgp4_tsince(t)[1] for t in GRID])
    radius = np.sqrt(x**2 + y**2 + z**2)
    longitude = (np.degrees(np.arctan2(y, x)) - 0.250684 * GRID + 180) % 360 - 180
    return np.c_[longitude, np.degrees(np.arcsin(z / radius)), radius - 6378.135], "continuum"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["longitude [deg]", "latitude [deg]", "height [km]"], runs=120, killed=0.08)
