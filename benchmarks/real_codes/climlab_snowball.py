"""climlab 0.9.2 (MIT): its diffusive energy balance model with ice-albedo feedback is dimmed for some years
by aerosols. Time in years.

TRUTH, model-labelled: "snowball" if ice covers more than half of the planet at the end, else "thaws".
"""

import climlab
import numpy as np

from .common import campaign

INPUTS = {
    "dimming [-]": (0.01, 0.12),
    "duration [yr]": (3, 8),
    "diffusivity [W/m2/K]": (0.58, 0.66),
    "sun [W/m2]": (1310, 1330),
}
GRID = np.arange(120) / 4


def run(rng, dimming, duration, diffusivity, sun):
    model, rows = climlab.EBM(num_lat=180, D=diffusivity, S0=sun, timestep=GRID[1] * 365.2422 * 86400), []
    weights = np.cos(np.radians(model.lat))
    for t in GRID:
        model.subprocess["insolation"].S0 = sun * (1 - dimming * (2 < t < 2 + duration))
        model.step_forward()
        surface = np.ravel(model.Ts)
        means = [
            np.average(np.ravel(x), weights=weights) for x in (surface, surface < -10, model.net_radiation)
        ]
        rows.append([*means, surface[90], surface[-1]])
    return rows, "snowball" if rows[-1][1] > 0.5 else "thaws"


if __name__ == "__main__":
    campaign(
        run, INPUTS, GRID, ["mean [C]", "ice [-]", "imbalance [W/m2]", "equator [C]", "pole [C]"], runs=80
    )
