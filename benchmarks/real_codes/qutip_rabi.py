"""QuTiP 5.3.1 (BSD-3-Clause): damped Rabi oscillations of a qubit, in a full factorial design. Time in us.

TRUTH, model-labelled: a continuum. The design's levels are steps along smooth changes, not regimes.
"""

import numpy as np
import qutip as qt

from .common import campaign

INPUTS = {
    "drive [MHz]": np.linspace(1, 1.5, 6),
    "detuning [MHz]": np.linspace(0, 0.8, 5),
    "T1 [us]": (2, 3, 4.5, 7),
}
GRID = np.linspace(0, 3, 150)


def run(rng, drive, detuning, lifetime):
    hamiltonian = np.pi * (drive * qt.sigmax() + detuning * qt.sigmaz())
    result = qt.mesolve(
        hamiltonian,
        qt.basis(2, 1),
        GRID,
        [qt.sigmam() / lifetime**0.5],
        e_ops=[qt.sigmax(), qt.sigmay(), qt.sigmaz()],
    )
    return np.transpose(result.expect), "continuum"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["x [-]", "y [-]", "z [-]"], noise=0.02)
