"""FiPy 4.0.3 (NIST, public domain): a decaying solvent seeps from a landfill past three wells. Conductivity,
source and half-life are log-normal, so the concentrations have heavy tails. Time in years.

TRUTH, model-labelled: a continuum. The plume arrives sooner or later, and stronger or weaker.
"""

import fipy
import numpy as np
from scipy.stats import norm

from .common import campaign

INPUTS = {f"{name} [quantile]": (0, 1) for name in ("conductivity", "source", "half-life")}
GRID = np.arange(21.0)
mesh, solver = fipy.Grid1D(nx=60, dx=4.0), fipy.LinearLUSolver()


def run(rng, *quantiles):
    speed, source, life = np.array([10, 5, 8]) * np.exp([0.5, 0.8, 0.5] * norm.ppf(quantiles))
    solvent, inlet, rows = fipy.CellVariable(mesh, value=0.0), fipy.Variable(0.0), []
    solvent.constrain(inlet, mesh.facesLeft)
    equation = fipy.TransientTerm() + fipy.UpwindConvectionTerm((speed,)) == fipy.DiffusionTerm(
        2 * speed
    ) - fipy.ImplicitSourceTerm(np.log(2) / life)
    for t in GRID:
        rows.append(solvent.value[[6, 14, 25]])
        inlet.value = source * np.exp(-t / 6)
        equation.solve(solvent, dt=1.0, solver=solver)
    return rows, "continuum"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, [f"well at {x} m [mg/l]" for x in (26, 58, 102)], runs=80)
