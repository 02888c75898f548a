"""AquaCrop-OSPy 3.1.2 (Apache-2.0): maize in its shipped Nebraska weather is irrigated whenever the soil
dries to a threshold. Time in days from planting.

TRUTH, model-labelled: a continuum. The irrigation switches on sooner or later, and more or less often.
"""

import numpy as np
from aquacrop import AquaCropModel, Crop, InitialWaterContent, IrrigationManagement, Soil
from aquacrop.utils import get_filepath, prepare_weather

from .common import campaign

INPUTS = {
    "threshold [%]": (25, 75),
    "dose [mm]": (12, 35),
    "initial water [%]": (60, 100),
    "plants [1/ha]": (55e3, 90e3),
}
GRID = np.arange(125.0)
GROWTH = ["gdd_cum", "z_root", "canopy_cover", "biomass", "harvest_index", "DryYield"]
WATER = ["Wr", "IrrDay", "Infl", "Runoff", "Es", "Tr"]
weather = prepare_weather(get_filepath("champion_climate.txt"))
weather = weather[weather.Date.dt.year == 2002]


def run(rng, threshold, dose, water, plants):
    model = AquaCropModel(
        "2002/05/01",
        "2002/10/01",
        weather,
        Soil("SandyLoam", dz=[0.1] * 4 + [0.26] * 8),
        Crop("Maize", planting_date="05/01", harvest_date="09/30", PlantPop=plants),
        InitialWaterContent(wc_type="Pct", value=[water]),
        IrrigationManagement(1, SMT=[threshold] * 4, MaxIrr=dose),
    )
    model.run_model(till_termination=True)
    return np.c_[model.get_crop_growth()[GROWTH], model.get_water_flux()[WATER]][: len(GRID)], "continuum"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, GROWTH + WATER, runs=80)
