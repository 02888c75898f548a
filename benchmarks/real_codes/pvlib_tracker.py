"""pvlib 0.16.2 (BSD-3-Clause): a backtracking single-axis array under a clear sky, with PVWatts. Time in h.

TRUTH, model-labelled: a continuum. Sunrise and sunset shift, and the inverter clips more or less.
"""

import numpy as np
import pandas as pd
import pvlib

from .common import campaign

INPUTS = {
    "latitude [deg]": (25, 50),
    "day [-]": (60, 280),
    "longitude [deg]": (-12, 12),
    "DC/AC [-]": (1, 1.5),
    "turbidity [-]": (2, 5),
}
GRID = np.arange(288) / 12


def run(rng, latitude, day, longitude, ratio, turbidity):
    times = pd.Timestamp("2023-01-01", tz="UTC") + pd.to_timedelta(24 * int(day) + GRID, "h")
    site = pvlib.location.Location(latitude, longitude, altitude=200)
    sun = site.get_solarposition(times)
    sky = site.get_clearsky(times, solar_position=sun, linke_turbidity=turbidity)
    axis = pvlib.tracking.singleaxis(sun.apparent_zenith, sun.azimuth, max_angle=55, gcr=0.35).fillna(0)
    light = pvlib.irradiance.get_total_irradiance(
        axis.surface_tilt, axis.surface_azimuth, sun.apparent_zenith, sun.azimuth, sky.dni, sky.ghi, sky.dhi
    ).poa_global
    cell = pvlib.temperature.faiman(light, 20)
    power = pvlib.inverter.pvwatts(pvlib.pvsystem.pvwatts_dc(light, cell, 100 * ratio, -0.004), 100)
    return np.c_[power, axis.tracker_theta, cell], "continuum"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["AC power [kW]", "rotation [deg]", "cell [C]"], runs=140)
