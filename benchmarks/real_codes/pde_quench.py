"""py-pde 0.59.0 (MIT): a hot spot on a cooled superconducting wire, which heats itself wherever it is above
its critical temperature. Time in cooling times.

TRUTH, model-labelled: "quenches" if any of the wire ends above the critical temperature, else "recovers".
"""

import numpy as np
import pde

from .common import campaign

INPUTS = {"hot spot [-]": (0.8, 3), "width [-]": (0.5, 1.4), "Stekly number [-]": (2.8, 4.5)}
GRID = np.linspace(0, 12, 121)
CHANNELS = ["centre [-]", "near sensor [-]", "far sensor [-]", "voltage [-]"]
wire = pde.CartesianGrid([(0, 16)], 48)
laplace = wire.make_operator("laplace", {"derivative": 0})


def normal(temperature):
    return (1 + np.tanh(8 * (temperature - 1))) / 2


class Wire(pde.PDEBase):
    def __init__(self, stekly):
        super().__init__()
        self.stekly = stekly

    def evolution_rate(self, state, t=0):
        return pde.ScalarField(wire, laplace(state.data) - state.data + self.stekly * normal(state.data))


def run(rng, spot, width, stekly):
    start, storage = (
        pde.ScalarField(wire, spot * np.exp(-((wire.axes_coords[0] / width) ** 2))),
        pde.MemoryStorage(),
    )
    Wire(stekly).solve(
        start, GRID[-1], dt=0.025, tracker=storage.tracker(GRID), backend="numpy", adaptive=False
    )
    fields = np.array(storage.data)
    rows = np.column_stack([fields[:, [0, 12, 30]], stekly**0.5 * normal(fields).mean(axis=1)])
    return rows, "quenches" if fields[-1].max() > 1 else "recovers"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, CHANNELS, runs=110)
