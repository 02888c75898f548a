"""CoolProp 8.2.0 (MIT): a hydrogen tank is filled with precooled gas until it reaches 700 bar. Time in s.

TRUTH, model-labelled: a continuum. Every run ends on the same event, each at its own time.
"""

import CoolProp
import numpy as np

from .common import campaign

INPUTS = {
    "flow [g/s]": (14, 36),
    "start [bar]": (20, 200),
    "inlet [K]": (233, 263),
    "ambient [K]": (268, 313),
    "film [W/K]": (150, 450),
}
GRID, VOLUME = np.arange(380.0), 0.12


def run(rng, flow, start, inlet, ambient, film):
    gas = CoolProp.AbstractState("HEOS", "Hydrogen")
    gas.update(CoolProp.PT_INPUTS, 750e5, inlet)
    enthalpy = gas.hmass()
    gas.update(CoolProp.PT_INPUTS, start * 1e5, ambient)
    mass, wall, rows = gas.rhomass() * VOLUME, ambient, []
    energy = mass * gas.umass()
    while len(rows) < len(GRID) and gas.p() < 700e5:
        rows.append([gas.p() / 1e5, gas.T(), wall, mass])
        heat = film * (gas.T() - wall)
        mass, energy, wall = mass + flow / 1e3, energy + flow / 1e3 * enthalpy - heat, wall + heat / 6e4
        gas.update(CoolProp.DmassUmass_INPUTS, mass / VOLUME, energy / mass)
    return rows, "continuum"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["pressure [bar]", "gas [K]", "wall [K]", "mass [kg]"], runs=110)
