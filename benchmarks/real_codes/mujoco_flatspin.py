"""MuJoCo 4.2.0 (Apache-2.0): a satellite that spins about its long axis loses energy to its fuel, a damped
sphere, and falls into a flat spin. Time in s.

TRUTH, model-labelled, from the sign of the last rate about the major axis: "positive spin" or "negative
spin".
"""

import mujoco
import numpy as np

from .common import campaign

INPUTS = {
    "spin [rad/s]": (1.8, 2.2),
    "tip-off [rad/s]": (0.1, 0.3),
    "viscosity [N m s]": (8, 16),
    "fuel inertia [kg m2]": (14, 22),
}
GRID = np.arange(240) * 0.5
SCENE = """<mujoco><option timestep="0.05" gravity="0 0 0" integrator="RK4"/><worldbody><body><freejoint/>
<inertial pos="0 0 0" mass="300" diaginertia="100 80 40"/><body><joint type="ball" damping="{viscosity}"/>
<inertial pos="0 0 0" mass="100" diaginertia="{fuel} {fuel} {fuel}"/></body></body></worldbody></mujoco>"""


def run(rng, spin, tipoff, viscosity, fuel):
    model = mujoco.MjModel.from_xml_string(SCENE.format(viscosity=viscosity, fuel=fuel))
    data, rows = mujoco.MjData(model), []
    data.qvel[3:6] = tipoff, 0, spin
    for _ in GRID:
        rows.append(data.qvel[3:6].copy())
        mujoco.mj_step(model, data, 10)
    return rows, "positive spin" if rows[-1][0] > 0 else "negative spin"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["major rate [rad/s]", "middle rate [rad/s]", "minor rate [rad/s]"], runs=100)
