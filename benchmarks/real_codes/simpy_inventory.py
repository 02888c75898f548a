"""SimPy 4.1.2 (MIT): a warehouse with random demand reorders a fixed lot at a fixed level. Time in days.

TRUTH, model-labelled: a continuum. Every stock is a noisy sawtooth, with its own period and height.
"""

import numpy as np
import simpy

from .common import campaign

INPUTS = {
    "demand [1/day]": (8, 14),
    "lot [-]": (150, 300),
    "reorder level [-]": (60, 120),
    "lead time [day]": (3, 7),
}
GRID = np.arange(120.0)


def run(rng, demand, lot, level, lead):
    env, rows = simpy.Environment(), []
    stock = simpy.Container(env, init=250)

    def customers():
        while True:
            yield env.timeout(rng.exponential(1 / demand))
            stock.get(1)

    def buyer():
        while True:
            yield env.timeout(0.25)
            if stock.level < level:
                yield env.timeout(rng.gamma(20, lead / 20))
                yield stock.put(round(lot))

    env.process(customers())
    env.process(buyer())
    for day in GRID:
        env.run(day + 0.01)
        rows.append(stock.level - len(stock.get_queue))
    return rows, "continuum"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["net stock [-]"], runs=150)
