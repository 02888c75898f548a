"""libRoadRunner 2.12.0 (Apache-2.0) with Antimony 3.3.0 (MIT): two genes that each activate themselves and
repress the other, as GATA1 and PU.1 do, get a passing signal. Time in protein lifetimes.

TRUTH, model-labelled, from the last state: "erythroid" if GATA1 exceeds PU.1 by 1, "myeloid" in the opposite
case, else "progenitor". The readings are noisy.
"""

import antimony
import numpy as np
import roadrunner

from .common import campaign

INPUTS = {
    "signal [-]": (-0.55, 0.8),
    "duration [-]": (1, 4),
    "onset [-]": (1, 6),
    "activation [-]": (0.9, 1.15),
}
GRID = np.linspace(0, 24, 73)
antimony.loadAntimonyString("""
-> G; a * G^4 / (0.0625 + G^4) + 0.0625 / (0.0625 + P^4)
-> P; a * P^4 / (0.0625 + P^4) + 0.0625 / (0.0625 + G^4)
G -> ; G * exp(-2 * drive)
P -> ; P * exp(2 * drive)
drive := s * (tanh(5 * (time - t0)) - tanh(5 * (time - t0 - d))) / 2
G = 1; P = 1; a = 1; s = 0; d = 1; t0 = 1
""")
model = roadrunner.RoadRunner(antimony.getSBMLString(antimony.getMainModuleName()))
model.integrator.maximum_time_step = 0.1


def run(rng, *inputs):
    model.reset()
    model.s, model.d, model.t0, model.a = inputs
    rows = np.array(model.simulate(0, GRID[-1], len(GRID), ["G", "P"]))
    lead = rows[-1, 0] - rows[-1, 1]
    return rows, "erythroid" if lead > 1 else "myeloid" if lead < -1 else "progenitor"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["GATA1 [-]", "PU.1 [-]"], runs=180, noise=0.12)
