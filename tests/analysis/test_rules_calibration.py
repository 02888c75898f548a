"""A small version of benchmarks/calibration/explanations.py."""

from collections import Counter

import numpy as np

from benchmarks.calibration.explanations import LAWS, effect_trials, noise_trials


def test_noise_is_seldom_said_to_predict():
    rng = np.random.default_rng(0)
    tally = sum((noise_trials(law, n, 2, rng) for law in LAWS.values() for n in (20, 100)), Counter())
    assert tally["false"] <= 0.05 * tally["verdicts"]


def test_real_effects_are_found_and_their_intervals_hold():
    rng = np.random.default_rng(0)
    tally = sum((effect_trials(law, 300, 3, rng) for law in LAWS.values()), Counter())
    assert tally["with a rule"] >= 0.75 * tally["trials"]
    assert tally["held"] >= 0.93 * tally["rules"]
    assert tally["width"] <= 0.3 * tally["rules"]
    assert tally["placed"] >= 0.93 * tally["thresholds"]
    assert tally["dismissed"] == 0
