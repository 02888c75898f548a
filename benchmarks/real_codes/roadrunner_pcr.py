"""libRoadRunner 2.12.0 (Apache-2.0) with Antimony 3.3.0 (MIT): a duplex PCR on dilute samples. Each well gets
a Poisson number of copies of two targets, which compete for the polymerase. Time in cycles.

TRUTH, model-labelled, from the targets that the well holds: "A", "B", "both" or "empty". The readings are
noisy, their baseline drifts, and the third dye is a passive reference.
"""

import antimony
import numpy as np
import roadrunner

from .common import campaign

INPUTS = {
    "mean copies of A [-]": (0.3, 2),
    "mean copies of B [-]": (0.1, 0.8),
    "growth [1/cycle]": (0.57, 0.69),
    "primers [-]": (0.7, 1.3),
    "drift [1/cycle]": (-0.001, 0.002),
}
GRID = np.arange(51.0)
antimony.loadAntimonyString("""
-> A; speed * A * (1 - A / cap)
-> B; 0.96 * speed * B * (1 - B / (0.6 * cap))
speed := r / (1 + (A + B) / 2e9)
A = 0; B = 0; r = 1; cap = 1
""")
model = roadrunner.RoadRunner(antimony.getSBMLString(antimony.getMainModuleName()))


def run(rng, mean_a, mean_b, growth, primers, drift):
    model.reset()
    a, b = rng.poisson([mean_a, mean_b])
    model.A, model.B, model.r, model.cap = float(a), float(b), growth, 1e9 * primers
    product = np.array(model.simulate(0, GRID[-1], len(GRID), ["A", "B"])) / 1e9
    rows = np.column_stack([product, np.ones(len(GRID))]) + drift * GRID[:, None]
    return rows, "both" if a and b else "A" if a else "B" if b else "empty"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["FAM [-]", "HEX [-]", "ROX [-]"], runs=288, noise=0.03)
