"""OpenDSSDirect.py 0.9.4 (its own BSD-style licence): a day on a radial feeder with unbalanced homes and a
solar farm at its end. Time in h.

TRUTH, model-labelled: a continuum. Voltages and flows follow demand and generation smoothly.
"""

import numpy as np
from opendssdirect import dss

from .common import campaign

INPUTS = {
    "demand [-]": (0.6, 1.3),
    "solar [kW]": (0, 3000),
    "evening peak [h]": (17, 20.5),
    "unbalance [-]": (-0.25, 0.25),
    "source [pu]": (1, 1.03),
}
GRID = np.arange(96) / 4
CHANNELS = [f"bus {i}{phase} [pu]" for i in range(8) for phase in "abc"] + [
    "P [kW]",
    "Q [kvar]",
    "losses [kW]",
]


def run(rng, demand, solar, peak, unbalance, source):
    dss("clear")
    dss(f"new circuit.feeder bus1=b0 basekv=12.47 pu={source}")
    for i in range(1, 8):
        dss(f"new line.l{i} bus1=b{i - 1} bus2=b{i} r1=0.3 x1=0.4 r0=0.6 x0=1.2 length=1 units=km")
        for phase in 1, 2, 3:
            load = 170 * (1 + unbalance * (phase - 2))
            dss(f"new load.h{i}{phase} bus1=b{i}.{phase} phases=1 kv=7.2 kw={load} pf=0.95")
    dss("new generator.farm bus1=b7 kv=12.47 kw=0 pf=1")
    dss("set voltagebases=[12.47]")
    dss("calcvoltagebases")
    rows = []
    for t in GRID:
        shape = 0.45 + 0.3 * np.exp(-(((t - 8) / 2) ** 2)) + 0.55 * np.exp(-(((t - peak) / 2.5) ** 2))
        dss.Solution.LoadMult(demand * shape)
        dss(f"generator.farm.kw={solar * max(0, np.sin(np.pi * (t - 6) / 12))}")
        dss.Solution.Solve()
        rows.append(
            [
                *dss.Circuit.AllBusMagPu(),
                *np.negative(dss.Circuit.TotalPower()),
                dss.Circuit.Losses()[0] / 1e3,
            ]
        )
    return rows, "continuum"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, CHANNELS, runs=160)
