"""cmtj 1.15.0 (GPL-2.0-only): a voltage pulse removes a magnetic bit's anisotropy for half a turn of its
precession, to toggle it, in thermal noise. Time in ns.

TRUTH, model-labelled: "toggled" if the free layer ends pointing down, else "write error".
"""

import numpy as np
from cmtj import AxialDriver, CVector, Junction, Layer, ScalarDriver, SolverMode, stepDriver

from .common import campaign

INPUTS = {
    "pulse [ns]": (0.24, 0.455),
    "field [kA/m]": (34, 44),
    "damping [-]": (0.03, 0.06),
    "onset [ns]": (0.4, 0.8),
}
GRID = np.arange(200) * 0.02


def run(rng, pulse, field, damping, onset):
    none = [CVector(0, 0, 0)] * 3
    layer = Layer("free", CVector(0.2, 0, 0.98), CVector(0, 0, 1), 1.2, 1.2e-9, 3e-15, none, damping)
    junction = Junction([layer])
    junction.setLayerAnisotropyDriver("free", stepDriver(1.1e5, -1.1e5, onset * 1e-9, (onset + pulse) * 1e-9))
    junction.setLayerOerstedFieldDriver("free", AxialDriver(CVector(1e3 * field, 0, 0)))
    junction.setLayerTemperatureDriver("free", ScalarDriver.getConstantDriver(300))
    junction.setLayerSeed("free", int(rng.integers(2**31)))
    junction.runSimulation(4.1e-9, 2e-13, 2e-11, solverMode=SolverMode.Heun)
    log = junction.getLog()
    rows = np.column_stack([log[f"free_m{axis}"] for axis in "xyz"])[: len(GRID)]
    return rows, "toggled" if rows[-1, 2] < 0 else "write error"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["mx [-]", "my [-]", "mz [-]"], runs=200)
