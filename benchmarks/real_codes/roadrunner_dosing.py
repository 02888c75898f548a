"""libRoadRunner 2.12.0 (Apache-2.0) with Antimony 3.3.0 (MIT): virtual patients take a tablet at a fixed
interval, and their elimination saturates. Time in h.

TRUTH, model-labelled: a continuum. The levels have a long upper tail, and the doses drift out of phase.
"""

import antimony
import numpy as np
import roadrunner

from .common import campaign

INPUTS = {
    "dose [mg]": (100, 220),
    "interval [h]": (10, 14),
    "capacity [mg/h]": (14, 32),
    "volume [L]": (30, 60),
    "absorption [1/h]": (0.4, 1.5),
}
GRID = np.linspace(0, 120, 241)
antimony.loadAntimonyString("""
gut -> body; ka * gut
body -> tissue; 0.1 * body - 0.15 * tissue
body -> ; vmax * plasma / (4 + plasma)
plasma := body / V
effect := 100 * plasma^2 / (9 + plasma^2)
at time > due: gut = gut + dose, due = due + gap
gut = 0; body = 0; tissue = 0; due = 0.1; dose = 1; gap = 12; vmax = 1; V = 1; ka = 1
""")
model = roadrunner.RoadRunner(antimony.getSBMLString(antimony.getMainModuleName()))


def run(rng, *inputs):
    model.resetAll()
    model.dose, model.gap, model.vmax, model.V, model.ka = inputs
    return np.array(
        model.simulate(0, GRID[-1], len(GRID), ["gut", "plasma", "tissue", "effect"])
    ), "continuum"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["gut [mg]", "plasma [mg/L]", "tissue [mg]", "effect [%]"], runs=280)
