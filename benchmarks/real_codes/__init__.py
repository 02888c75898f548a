"""Campaigns on public simulation codes, whose regimes were written down before any clustering.

Install ``requirements.txt`` in an environment of its own. Then
``python -m benchmarks.real_codes.NAME real-codes`` writes one campaign to that folder, and
``python -m benchmarks.regimes real_codes`` scores those that are there.
"""

# Each batch can test a new search once without bias: before anyone has looked at where it fails.
BATCHES = {
    "first": [
        "basico_circadian",
        "cantera_blowout",
        "casadi_runaway",
        "ciw_clinic",
        "coolprop_fill",
        "eon_endemic",
        "gymnasium_mountaincar",
        "mujoco_carton",
        "opensees_snap",
        "pathsim_pll",
        "pathsim_thermostat",
        "pde_ignition",
        "pvlib_tracker",
        "pymunk_ramp",
        "pymunk_rocking",
        "sgp4_track",
    ],
    "second": [
        "casadi_drill",
        "casadi_surge",
        "fair_warming",
        "galpy_disc",
        "gymnasium_pendulum",
        "landlab_storm",
        "motulator_stall",
        "mujoco_shove",
        "myokit_premature",
        "opensees_cable",
        "pathsim_stepper",
        "pybamm_leadacid",
        "qutip_rabi",
        "qutip_readout",
        "roadrunner_fate",
        "simpy_inventory",
    ],
    "third": [
        "aquacrop_maize",
        "ase_sticking",
        "casadi_roll",
        "casadi_runup",
        "climlab_snowball",
        "commonroad_swerve",
        "control_crane",
        "control_fermenter",
        "control_pilot",
        "fipy_plume",
        "mesa_standards",
        "pybullet_arm",
        "pybullet_grasp",
        "roadrunner_digester",
        "simpy_retries",
        "tclab_heater",
    ],
}
