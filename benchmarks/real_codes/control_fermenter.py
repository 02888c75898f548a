"""python-control 0.10.2 (BSD-3-Clause): yeast ferments a batch of sugar, slowed by its own ethanol, and a
thermostatic valve cools the vat. Time in h.

TRUTH, model-labelled: a continuum. Every run ends when the sugar falls to 5 g/l, each at its own time.
"""

import control
import numpy as np

from .common import campaign

INPUTS = {
    "sugar [g/l]": (120, 190),
    "yeast [g/l]": (0.3, 1.5),
    "growth [1/h]": (0.16, 0.3),
    "tolerance [g/l]": (105, 130),
}
GRID = np.arange(240) * 0.25


def run(rng, charge, pitch, growth, tolerance):
    def rates(t, x, u, params):
        sugar, yeast, ethanol, heat = x
        rate = growth * 1.05 ** (heat - 30) * yeast * sugar / (15 + sugar) * (1 - ethanol / tolerance)
        return [
            -rate / 0.07,
            rate,
            0.46 * rate / 0.07,
            1.9 * rate - 0.15 * np.clip(heat - 30, 0, 1) * (heat - 18),
        ]

    vat = control.nlsys(rates, states=4, inputs=0)
    response = control.input_output_response(
        vat, GRID, 0, [charge, pitch, 0, 28], solve_ivp_kwargs={"rtol": 1e-6}
    )
    rows = response.outputs.T
    return rows[: np.flatnonzero(rows[:, 0] < 5)[0] + 1], "continuum"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["sugar [g/l]", "yeast [g/l]", "ethanol [g/l]", "temperature [C]"], runs=150)
