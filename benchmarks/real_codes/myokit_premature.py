"""Myokit 1.41.0 (BSD-3-Clause): its example Luo-Rudy 1991 cell gets a beat, then an early stimulus. Time in
ms.

It needs a C compiler. TRUTH, model-labelled: "captures" if the cell is above -40 mV 60 ms after the second
stimulus (a second action potential), else "no capture".
"""

import myokit
import numpy as np

from .common import campaign

INPUTS = {"interval [ms]": (380, 520), "stimulus factor [-]": (0.6, 1.1), "first beat [ms]": (10, 50)}
GRID = np.arange(400) * 2.5
CHANNELS = ["membrane.V", "calcium.Cai", "ix1.x1"]
simulation = myokit.Simulation1d(myokit.load_model("example"), ncells=1, rl=True)
simulation.set_step_size(0.01)


def run(rng, interval, stimulus, first):
    protocol = myokit.Protocol()
    protocol.schedule(1, first, 0.5)
    protocol.schedule(stimulus, first + interval, 0.5)
    simulation.reset()
    simulation.set_protocol(protocol)
    log = simulation.run(1000, log=CHANNELS, log_interval=2.5)
    rows = np.transpose([log[name, 0] for name in CHANNELS])[: len(GRID)]
    return rows, "captures" if np.interp(first + interval + 60, GRID, rows[:, 0]) > -40 else "no capture"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, CHANNELS, runs=100)
