"""basico 0.93 with COPASI 4.49 (both Artistic-2.0): the shipped CircadianClock.cps, free running. Time in h.

TRUTH, model-labelled: a continuum. Every run oscillates; periods differ, so the phases drift apart.
"""

import basico
import numpy as np

from .common import campaign

INPUTS = {f"rate factor {i} [-]": (0.85, 1.15) for i in range(4)}
GRID = np.linspace(0, 144, 289)
basico.load_example("CircadianClock")
SPECIES = list(basico.get_species().index[:6])
RATES = basico.get_reaction_parameters().value


def run(rng, *factors):
    for i, factor in enumerate(factors):
        basico.set_reaction_parameters(RATES.index[i], value=RATES.iloc[i] * factor)
    course = basico.run_time_course(duration=GRID[-1], intervals=len(GRID) - 1, automatic=False)
    return course[SPECIES].to_numpy(), "continuum"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, SPECIES, runs=100)
