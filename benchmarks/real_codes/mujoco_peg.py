"""MuJoCo 4.2.0 (Apache-2.0): a compliant wrist presses a round-nosed peg at a slot, in a full factorial
design. Time in s.

TRUTH, model-labelled: "inserted" if the peg ends over 20 mm deep, else "stuck on the rim".
"""

import mujoco
import numpy as np

from .common import campaign

INPUTS = {
    "offset [mm]": (0.5, 2, 3.5, 5, 6.5, 8),
    "friction [-]": (0.1, 0.3, 0.5),
    "wrist [N/m]": (300, 900, 2000),
    "feed [mm/s]": (40, 50, 65),
}
GRID = np.arange(120) * 0.02
SCENE = """<mujoco><option timestep="0.001" gravity="0 0 0" integrator="implicitfast" cone="elliptic"
impratio="1000"/>
<default><geom friction="{friction}" solref="0.004 1"/></default><worldbody>
<geom type="box" size=".02 .02 .02" pos="-.0285 0 -.02"/>
<geom type="box" size=".02 .02 .02" pos=".0285 0 -.02"/>
<geom type="plane" size="1 1 1" pos="0 0 -.04"/><body pos="{x} 0 .048">
<joint type="slide" axis="1 0 0" stiffness="{wrist}" damping="20"/><joint name="z" type="slide" damping="20"/>
<geom type="capsule" size=".008 .025" mass="0.4"/></body></worldbody>
<actuator><position joint="z" kp="2000" forcerange="-25 25"/></actuator></mujoco>"""


def run(rng, offset, friction, wrist, feed):
    model = mujoco.MjModel.from_xml_string(SCENE.format(x=offset / 1e3, friction=friction, wrist=wrist))
    data, rows = mujoco.MjData(model), []
    for t in GRID:
        rows.append([-1e3 * data.qpos[1] - 15, 1e3 * data.qpos[0], -data.actuator_force[0]])
        data.ctrl[0] = -min(feed * t, 58) / 1e3
        mujoco.mj_step(model, data, 20)
    return rows, "inserted" if rows[-1][0] > 20 else "stuck on the rim"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["depth [mm]", "wrist deflection [mm]", "push [N]"])
