"""ASE 3.30.0 (LGPL-2.1-or-later): molecular dynamics of an argon atom that strikes a cold cluster of six,
with Lennard-Jones forces. Time in ps.

TRUTH, model-labelled: "sticks" if the atom ends within 8 A of the cluster's centre, else "scatters".
"""

import numpy as np
from ase import Atoms, units
from ase.calculators.lj import LennardJones
from ase.md.verlet import VelocityVerlet

from .common import campaign

INPUTS = {
    "energy [meV]": (20, 70),
    "offset [A]": (0, 7.5),
    "azimuth [rad]": (0, 1.57),
    "temperature [K]": (2, 10),
}
GRID = np.arange(100) * 0.12


def run(rng, energy, offset, azimuth, temperature):
    start = offset * np.cos(azimuth), offset * np.sin(azimuth), 8
    atoms = Atoms("Ar7", [start, *2.69 * np.eye(3), *-2.69 * np.eye(3)])
    atoms.calc = LennardJones(sigma=3.4, epsilon=0.0104, rc=30)
    speeds = rng.normal(0, (units.kB * temperature / 39.95) ** 0.5, (7, 3))
    speeds[0] = 0, 0, -((2e-3 * energy / 39.95) ** 0.5)
    atoms.set_velocities(speeds)
    dynamics, rows = VelocityVerlet(atoms, 60 * units.fs), []
    for _ in GRID:
        distance = np.linalg.norm(atoms.positions[0] - atoms.positions[1:].mean(0))
        rows.append([distance, atoms.get_potential_energy(), atoms.get_kinetic_energy()])
        dynamics.step(dynamics.step())
    return rows, "sticks" if distance < 8 else "scatters"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["distance [A]", "potential [eV]", "kinetic [eV]"], runs=80)
