"""Cantera 3.2.0 (BSD-3-Clause): a stirred methane combustor (gri30.yaml) has a dip in its fuel. Time in ms.

TRUTH, model-labelled: "blows out" if the gas ends below 1000 K, although the fuel is back; else "recovers".
"""

import cantera as ct
import numpy as np

from .common import campaign

INPUTS = {
    "dip [-]": (0.15, 0.52),
    "duration [ms]": (5, 15),
    "residence [ms]": (1.5, 3),
    "inlet [K]": (500, 650),
    "onset [ms]": (8, 16),
}
GRID, SPECIES = np.linspace(0, 60, 150), ["CO", "CH4", "O2", "NO"]
gas = ct.Solution("gri30.yaml", transport_model=None)


def run(rng, dip, duration, residence, inlet, onset):
    def stream(ratio):
        gas.TP = inlet, ct.one_atm
        gas.set_equivalence_ratio(ratio, "CH4", "O2:1,N2:3.76")
        return ct.Reservoir(gas, clone=True)

    def share(t):
        return dip * np.exp(-(((1e3 * t - onset - duration) / (duration / 2)) ** 4))

    air, mixture = stream(0), stream(0.65)
    gas.equilibrate("HP")
    burner = ct.IdealGasConstPressureReactor(gas, clone=True)
    flow = burner.mass / residence * 1e3
    ct.MassFlowController(mixture, burner, mdot=lambda t: flow * (1 - share(t)))
    ct.MassFlowController(air, burner, mdot=lambda t: flow * share(t))
    ct.MassFlowController(burner, air, mdot=flow)
    net, rows = ct.ReactorNet([burner]), []
    net.rtol, net.atol, net.max_time_step = 1e-5, 1e-11, 1e-3
    for t in GRID:
        net.advance(t / 1e3)
        rows.append([burner.T, *burner.phase[SPECIES].X])
    return rows, "blows out" if burner.T < 1000 else "recovers"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["T [K]", *SPECIES], runs=100)
