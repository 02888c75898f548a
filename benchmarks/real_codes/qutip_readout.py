"""QuTiP 5.3.1 (BSD-3-Clause): a weak continuous measurement collapses a three-level transmon. Time in us.

TRUTH, model-labelled: the level that holds most of the population at the end. Only the noisy homodyne
current is written.
"""

import numpy as np
import qutip as qt

from .common import campaign

INPUTS = {"excited share [-]": (0.25, 0.6), "leaked share [-]": (0.03, 0.1), "rate [1/us]": (0.9, 1.1)}
GRID = np.linspace(0, 20, 100)


def run(rng, excited, leaked, rate):
    state = qt.Qobj(np.sqrt([1 - excited - leaked, excited, leaked]))
    options = {
        "dt": 0.02,
        "store_measurement": True,
        "store_final_state": True,
        "progress_bar": "",
        "keep_runs_results": True,
    }
    result = qt.ssesolve(
        qt.qzero(3),
        state,
        np.r_[GRID, GRID[-1] + GRID[1]],
        [rate**0.5 * (qt.num(3) - 1)],
        ntraj=1,
        seeds=int(rng.integers(2**31)),
        options=options,
    )
    return np.real(result.measurement[0][0]), f"level {np.argmax(abs(result.runs_final_states[0].full()))}"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["current [-]"], runs=150)
