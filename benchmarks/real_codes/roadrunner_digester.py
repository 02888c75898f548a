"""libRoadRunner 2.12.0 (Apache-2.0) with Antimony 3.3.0 (MIT): a two-step anaerobic digester, whose
methanogens are inhibited by acid, is overloaded for some days. Time in days.

TRUTH, model-labelled: "sours" if the acids end above 50 mmol/l (the methanogens wash out), else "recovers".
"""

import antimony
import numpy as np
import roadrunner

from .common import campaign

INPUTS = {"dilution": (0.3, 0.42), "feed": (12, 18), "overload": (0.2, 2.2), "days": (2, 6), "onset": (5, 15)}
GRID = np.linspace(0, 90, 180)
CHANNELS = ["organics", "acids", "acidogens", "methanogens", "methane"]
antimony.loadAntimonyString("""
dilution = 0.3; feed = 15; overload = 0; days = 1; onset = 5
organics = 1.2; acids = 3; acidogens = 0.65; methanogens = 0.8
first := 1.2 * organics / (7.1 + organics); second := 0.5 * acids / (9.3 + acids + acids^2 / 30)
inflow := feed * (1 + overload * exp(-((time - onset - days) / days)^4))
organics' = dilution * (inflow - organics) - 42 * first * acidogens
acids' = dilution * (5 * inflow - acids) + 116 * first * acidogens - 268 * second * methanogens
acidogens' = (first - dilution / 2) * acidogens; methanogens' = (second - dilution / 2) * methanogens
methane := 453 * second * methanogens
""")
model = roadrunner.RoadRunner(antimony.getSBMLString(antimony.getMainModuleName()))


def run(rng, *x):
    model.resetAll()
    for name, value in zip(INPUTS, x, strict=True):
        model[name] = value
    rows = np.array(model.simulate(0, GRID[-1], len(GRID), CHANNELS))
    return rows, "sours" if rows[-1, 1] > 50 else "recovers"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, CHANNELS, runs=260, killed=0.1)
