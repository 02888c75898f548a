"""OpenSeesPy 3.7.1.2 (free for research, education and internal use; commercial redistribution needs a
licence): a mass on a taut cable, which stiffens as it swings, is shaken above its resonance. Time in s.

TRUTH, model-labelled: "resonant branch" if, over the last five cycles, the mass moves with the force (the
high branch of the jump), else "low branch", where it moves against it.
"""

import numpy as np
import openseespy.opensees as ops

from .common import campaign

INPUTS = {"force [N]": (80, 300), "frequency [Hz]": (2.9, 3.3), "damping [1/s]": (1, 1.6)}
GRID = np.arange(400) * 0.025


def run(rng, force, frequency, damping):
    ops.wipe()
    ops.model("basic", "-ndm", 2, "-ndf", 2)
    for tag, x in (1, -5.0), (2, 5.0), (3, 0.0):
        ops.node(tag, x, 0.0)
        ops.fix(tag, 1, int(tag < 3))
    ops.mass(3, 20.0, 20.0)
    ops.uniaxialMaterial("Elastic", 1, 2e11)
    ops.uniaxialMaterial("InitStrainMaterial", 2, 1, 5e-4)
    for tag in 1, 2:
        ops.element("corotTruss", tag, tag, 3, 1e-4, 2)
    ops.timeSeries("Trig", 1, 0.0, 99.0, 1 / frequency)
    ops.pattern("Plain", 1, 1)
    ops.load(3, 0.0, force)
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
        ops.analyze(5, 0.005)
    work = (np.array(rows)[:, 0] * np.sin(2 * np.pi * frequency * GRID))[
        GRID[-1] - 5 / frequency < GRID
    ].sum()
    return rows, "resonant branch" if work > 0 else "low branch"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["sway [m]", "tension [kN]"], runs=100)
