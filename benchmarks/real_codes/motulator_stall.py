"""motulator 0.5.0 (MIT): a small induction motor on the mains, under load, meets a voltage sag. Time in s.

Its machine model is integrated with SciPy. TRUTH, model-labelled: "stalls" if the speed ends below half of
the synchronous speed, although the voltage is back; else "recovers".
"""

import numpy as np
from motulator.drive.model import InductionMachine
from motulator.drive.utils import InductionMachinePars
from scipy.integrate import odeint

from .common import campaign

INPUTS = {
    "voltage left [-]": (0.4, 0.85),
    "duration [s]": (0.05, 0.3),
    "load [Nm]": (27, 34),
    "inertia [kg m2]": (0.025, 0.05),
}
GRID, MAINS = np.linspace(0, 1.6, 200), 100 * np.pi
motor = InductionMachine(InductionMachinePars(n_p=2, R_s=3.7, R_r=1.5, L_ell=0.023, L_s=0.245))


def run(rng, left, duration, load, inertia):
    def rates(x, t):
        motor.state.psi_ss, motor.state.psi_rs = fluxes = x[0] + 1j * x[1], x[2] + 1j * x[3]
        motor.inp.u_ss, motor.inp.w_M = 326.6j * (left if 0.1 < t < 0.1 + duration else 1), x[4]
        motor.set_outputs(t)
        stator, rotor = (d - 1j * MAINS * flux for d, flux in zip(motor.rhs(), fluxes, strict=True))
        return (
            stator.real,
            stator.imag,
            rotor.real,
            rotor.imag,
            (motor.out.tau_M - load * np.tanh(x[4])) / inertia,
        )

    rows = []
    for x in odeint(rates, [1, 0, 0.9, -0.2, 145], np.r_[-0.5, GRID], rtol=1e-5, hmax=0.01, mxstep=9999)[1:]:
        rates(x, 0)
        rows.append([x[4], abs(motor.out.i_ss), motor.out.tau_M])
    return rows, "stalls" if x[4] < MAINS / 4 else "recovers"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["speed [rad/s]", "current [A]", "torque [Nm]"], runs=110, killed=0.06)
