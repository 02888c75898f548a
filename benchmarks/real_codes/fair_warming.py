"""FaIR 2.2.5 (Apache-2.0): its stochastic three-layer energy balance under a forcing that peaks. Time in
years.

TRUTH, model-labelled: a continuum. Warming changes smoothly with the inputs, under internal variability.
"""

import numpy as np
from fair.energy_balance_model import EnergyBalanceModel

from .common import campaign

INPUTS = {
    "feedback [W/m2/K]": (0.7, 1.9),
    "peak [W/m2]": (3, 7),
    "peak year [-]": (40, 70),
    "uptake [W/m2/K]": (0.5, 1.2),
}
GRID = np.arange(100.0)


def run(rng, feedback, peak, year, uptake):
    model = EnergyBalanceModel(
        ocean_heat_capacity=[5, 20, 100],
        ocean_heat_transfer=[feedback, 2, uptake],
        deep_ocean_efficacy=1.2,
        stochastic_run=True,
        sigma_eta=0.7,
        sigma_xi=0.6,
        gamma_autocorrelation=2.5,
        seed=int(rng.integers(2**31)),
        n_timesteps=len(GRID),
    )
    model.add_forcing(peak * np.exp(-(((GRID - year) / np.where(year > GRID, 25, 70)) ** 2)), timestep=1)
    model.run()
    return np.c_[model.temperature[:, [0, 2]], model.toa_imbalance], "continuum"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["surface [K]", "deep ocean [K]", "imbalance [W/m2]"], runs=70)
