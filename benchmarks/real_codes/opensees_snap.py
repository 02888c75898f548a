"""OpenSeesPy 3.7.1.2 (free for research, education and internal use; commercial redistribution needs a
licence): a shallow two-bar truss under a sudden load that stays, then goes at 1.2 s. Time in s.

TRUTH, model-labelled: "snaps through" if the crown ends below its supports, else "holds". Sensors are noisy
and some runs are killed.
"""

import numpy as np
import openseespy.opensees as ops

from .common import campaign

INPUTS = {"load [kN]": (2, 9), "rise [m]": (0.09, 0.12), "mass [kg]": (150, 300), "damping [1/s]": (4, 8)}
GRID = np.arange(250) * 0.008


def run(rng, load, rise, mass, damping):
    ops.wipe()
    ops.model("basic", "-ndm", 2, "-ndf", 2)
    for tag, x, y in (1, -2.0, 0.0), (2, 2.0, 0.0), (3, 0.0, rise):
        ops.node(tag, x, y)
        ops.fix(tag, 1, int(tag < 3))
    ops.mass(3, mass, mass)
    ops.uniaxialMaterial("Elastic", 1, 2e11)
    for tag in 1, 2:
        ops.element("corotTruss", tag, tag, 3, 1e-3, 1)
    ops.timeSeries("Rectangular", 1, 0.1, 1.2)
    ops.pattern("Plain", 1, 1)
    ops.load(3, 0.0, -1e3 * load)
    ops.rayleigh(damping, 0, 0, 0)
    ops.constraints("Plain")
    ops.numberer("Plain")
    ops.system("BandGeneral")
    ops.test("NormDispIncr", 1e-9, 20)
    ops.algorithm("Newton")
    ops.integrator("Newmark", 0.5, 0.25)
    ops.analysis("Transient")
    rows = []
    for _ in GRID:
        rows.append([ops.nodeDisp(3, 2), ops.basicForce(1)[0] / 1e3])
        ops.analyze(4, 0.002)
    return rows, "snaps through" if rows[-1][0] < -rise else "holds"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["crown [m]", "bar force [kN]"], runs=140, noise=[0.002, 3], killed=0.1)
