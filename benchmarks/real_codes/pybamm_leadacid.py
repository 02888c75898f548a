"""PyBaMM 26.12.1.0 (BSD-3-Clause): its LOQS lead-acid cell (Sulzer2019) feeds a pulsed load. Time in s.

TRUTH, model-labelled: a continuum. Every run ends at the cut-off voltage, during one pulse or another.
"""

import os

import numpy as np

from .common import campaign, resample

INPUTS = {"base [A]": (8, 20), "pulse [A]": (3, 10), "period [s]": (300, 500)}
GRID = np.arange(400) * 25.0


def build():
    os.environ["PYBAMM_DISABLE_TELEMETRY"] = "true"
    import pybamm

    base, pulse, period = map(pybamm.InputParameter, INPUTS)
    cell = pybamm.ParameterValues("Sulzer2019")
    cell["Current function [A]"] = (
        base + pulse * (1 + pybamm.tanh(5 * pybamm.sin(2 * np.pi * pybamm.t / period))) / 2
    )
    return pybamm.Simulation(
        pybamm.lead_acid.LOQS(), parameter_values=cell, solver=pybamm.IDAKLUSolver(options={"dt_max": 20.0})
    )


CHANNELS = ["Voltage [V]", "Current [A]", "X-averaged electrolyte concentration [mol.m-3]"]
simulation = build()


def run(rng, *inputs):
    solution = simulation.solve([0, GRID[-1]], inputs=dict(zip(INPUTS, inputs, strict=True)))
    assert "Minimum voltage" in solution.termination, solution.termination
    return resample(
        GRID, solution.t, np.transpose([solution[name].entries for name in CHANNELS])
    ), "continuum"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, CHANNELS, runs=90)
