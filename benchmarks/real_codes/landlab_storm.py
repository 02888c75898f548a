"""Landlab 2.11.0 (MIT): kinematic overland flow down a hillslope during and after a storm. Time in min.

TRUTH, model-labelled: a continuum. The hydrograph shifts, grows and flattens. Some runs are killed.
"""

import numpy as np
from landlab import RasterModelGrid
from landlab.components import KinwaveOverlandFlowModel

from .common import campaign

INPUTS = {
    "rain [mm/h]": (15, 70),
    "duration [min]": (10, 35),
    "onset [min]": (2, 20),
    "roughness [-]": (0.03, 0.1),
    "slope [-]": (0.01, 0.05),
}
GRID = np.arange(90.0)


def run(rng, rain, duration, onset, roughness, slope):
    hill = RasterModelGrid((3, 14), xy_spacing=10)
    hill.add_field("topographic__elevation", slope * hill.x_of_node, at="node")
    hill.add_field("topographic__gradient", hill.calc_grad_at_link("topographic__elevation"), at="link")
    depth = hill.add_zeros("surface_water__depth", at="node")
    hill.set_closed_boundaries_at_grid_edges(True, True, False, True)
    flow, rows = (
        KinwaveOverlandFlowModel(hill, precip_rate=rain, precip_duration=duration / 60, roughness=roughness),
        [],
    )
    for minute in GRID:
        rows.append(1e3 * depth[[15, 20, 25]])
        for t in minute - onset + np.arange(12) / 12:
            if t > 0:
                flow.run_one_step(5)
    return rows, "continuum"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["foot [mm]", "middle [mm]", "top [mm]"], runs=100, killed=0.12)
