"""OpenSeesPy 3.7.1.2 (free for research, education and internal use; commercial redistribution needs a
licence): a lorry crosses a bridge of two 30 m spans, which goes on vibrating. Time in s.

TRUTH, model-labelled: a continuum. The bridge is linear, and the speed stretches the curves in time.
"""

import numpy as np
import openseespy.opensees as ops

from .common import campaign

INPUTS = {
    "speed [m/s]": (14, 30),
    "weight [kN]": (200, 440),
    "modulus [GPa]": (28, 40),
    "damping [1/s]": (0.3, 1),
}
GRID = np.arange(250) * 0.02
CHANNELS = ["span 1 [mm]", "span 2 [mm]", "acceleration [m/s2]", "pier moment [kN m]", "bearing slide [mm]"]


def run(rng, speed, weight, modulus, damping):
    ops.wipe()
    ops.model("basic", "-ndm", 2, "-ndf", 3)
    ops.geomTransf("Linear", 1)
    for i in range(13):
        ops.node(i, 5.0 * i, 0.0)
        ops.fix(i, int(i == 0), int(i % 6 == 0), 0)
        if i:
            ops.element("elasticBeamColumn", i, i - 1, i, 4.0, modulus * 1e9, 1.0, 1, "-mass", 1e4)
        if i % 6:
            times = [5 * (i + j) / speed for j in (-1, 0, 1)]
            ops.timeSeries("Path", i, "-time", *times, "-values", 0.0, 1.0, 0.0)
            ops.pattern("Plain", i, i)
            ops.load(i, 0.0, -1e3 * weight, 0.0)
    ops.rayleigh(damping, 0, 1e-4, 0)
    ops.constraints("Plain")
    ops.numberer("Plain")
    ops.system("BandGeneral")
    ops.algorithm("Linear")
    ops.integrator("Newmark", 0.5, 0.25)
    ops.analysis("Transient")
    rows = []
    for _ in GRID:
        spans = 1e3 * ops.nodeDisp(3, 2), 1e3 * ops.nodeDisp(9, 2)
        rows.append([*spans, ops.nodeAccel(3, 2), ops.eleForce(6, 6) / 1e3, 1e3 * ops.nodeDisp(12, 1)])
        ops.analyze(2, 0.01)
    return rows, "continuum"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, CHANNELS, runs=120)
