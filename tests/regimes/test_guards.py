"""Each guard of the search is needed: without it, a campaign that is right goes wrong."""

from pathlib import Path

import numpy as np
import pytest
from helpers import groups

from benchmarks.campaigns import continua
from benchmarks.campaigns.common import Campaign
from benchmarks.regimes import fit, from_file, is_right
from funcclust.curves.angles import Angle
from funcclust.regimes import borders, evidence, rounds, table

FILES = sorted((Path(__file__).parent / "campaigns").glob("*.npz"))
T = np.linspace(0, 1, 80)


def campaign(curves, regime=None):
    return Campaign([(T, run) for run in curves], {}, regime, ())


def draws(n, *ranges):
    rng = np.random.default_rng(0)
    return (rng.uniform(low, high, (n, 1)) for low, high in ranges)


def heading():
    (turn,) = draws(150, (-30, 60))
    return campaign((340 + turn * T) % 360)


def killed_at_once():
    curves = np.multiply(*draws(150, (1, 1.2)), T)
    curves[::3, 30:] = np.nan
    return campaign(curves)


def falls():
    size, rate, sign = draws(150, (0.5, 1), (6, 12), (-1, 1))
    fails = np.arange(150) < 50
    curves = np.where(fails[:, None], np.sign(sign) * 0.02 * np.exp(rate * T), 0.02 * np.cos(rate * T)) * size
    return campaign(np.where(abs(curves) < 1, curves, np.nan), fails)


def repeated():
    return campaign(np.repeat(continua.lognormal(20, 0).curves[:, :80], 10, axis=0))


def nearly_repeated():
    return campaign(repeated().curves * np.random.default_rng(0).normal(1, 1e-4, (200, 1)))


def side_effect():
    (gain, idle), rates = draws(150, (1, 2), (0, 1)), np.linspace(1, 5, 20)
    curves = gain[..., None] * np.exp(-T[:, None] * rates * (1 + idle[..., None]))
    return campaign(np.dstack([curves, (gain + 0.3 * (gain > 1.5)) * T + np.sin(9 * T) * idle / 5]))


def wanderers():
    (gain,), rng = draws(600, (1, 2)), np.random.default_rng(0)
    curves = gain * T + rng.normal(0, 0.02, (600, 80))
    curves[:12] += 3 * rng.normal(size=(12, 80)).cumsum(axis=1)
    return campaign(curves)


def many_groups():
    curves, labels = groups([30] * 33, 80, seed=2)
    return campaign(curves, labels)


def never(*_):
    return False


GUARDS = {
    "angles": (heading, Angle, "of", lambda values: None),
    "kills": (killed_at_once, evidence, "own_ends", lambda values, last, *_: last >= 0),
    "own ends": (falls, evidence, "own_ends", lambda values, last, *_: last == last.max()),
    "mirrored failures": (falls, borders, "_UNSIGNED", set(table.KINDS)),
    "near copies": (nearly_repeated, evidence, "_MOST_COMPARED", 0),
    "settings": (lambda: continua.three_factors(20, 0), evidence, "shows_settings", never),
    "edges of the record": (lambda: continua.passing_pulse(1500, 0), table, "_TRIMMED", 10**9),
    "wild runs": (wanderers, evidence, "are_wild", never),
    "round clusters": (many_groups, rounds, "_NEEDED", np.inf),
    "compactness": (lambda: continua.tracer(250, 0), rounds, "_COMPACT", 0),
}


@pytest.mark.parametrize("name", GUARDS)
def test_a_guard_is_needed(name, monkeypatch):
    make, *without = GUARDS[name]
    assert is_right(make(), fit(make()))
    monkeypatch.setattr(*without)
    assert not is_right(make(), fit(make()))


@pytest.mark.parametrize("make", [repeated, side_effect])
def test_copies_and_side_effects_make_no_regime(make):
    assert fit(make()).n_clusters_ == 1


def test_a_side_effect_is_a_regime_if_it_is_all_there_is():
    assert fit(campaign(side_effect().curves[..., -1])).n_clusters_ == 2


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_small_campaigns_from_real_codes(path):
    assert is_right(from_file(path), fit(from_file(path)))


def test_the_shared_campaigns_from_real_codes(public_data):
    paths = [path for path in (public_data / "codes").glob("*.npz") if path.stem != "wntr_leak"]
    assert len(paths) == 18
    assert [path.stem for path in paths if not is_right(from_file(path), fit(from_file(path)))] == []
