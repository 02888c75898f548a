"""Mesa 3.3.1 (Apache-2.0): 150 firms renew their equipment at random, and each picks one of four standards by
its price and by what its partners use. Time in quarters.

TRUTH, model-labelled: the standard with the largest share at the end. The market locks in to it.
"""

import mesa
import numpy as np

from .common import campaign

INPUTS = {
    "discount on B [-]": (-0.2, 0.2),
    "discount on C [-]": (-0.3, 0.15),
    "discount on D [-]": (-0.45, 0.0),
    "network effect [-]": (4.5, 6),
    "renewal [1/quarter]": (0.2, 0.35),
}
GRID = np.arange(80.0)


class Firm(mesa.Agent):
    def renew(self, firms, discounts, network, renewal):
        if self.random.random() < renewal:
            partners = np.bincount([firm.standard for firm in self.random.sample(firms, 12)], minlength=4)
            self.standard = np.argmax(discounts + network * partners / 12 + self.rng.gumbel(size=4))


def run(rng, b, c, d, network, renewal):
    model, rows = mesa.Model(seed=int(rng.integers(2**31))), []
    firms = list(Firm.create_agents(model, 150))
    for firm in firms:
        firm.standard = rng.integers(4)
    for _ in GRID:
        rows.append(np.bincount([firm.standard for firm in firms], minlength=4) / len(firms))
        model.agents.shuffle_do("renew", firms, np.array([0, b, c, d]), network, renewal)
    return rows, f"{'ABCD'[rows[-1].argmax()]} wins"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, [f"share of {name} [-]" for name in "ABCD"], runs=150)
