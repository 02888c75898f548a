"""Campaigns from genes, friction, casting, pendulums, fatigue, microbes, transits, vehicles and wells."""

import numpy as np
from scipy.integrate import solve_ivp
from scipy.special import exp1, ndtri

from benchmarks.campaigns.common import Campaign, draw, integrate, on_grid


def _noisy(y, sd, seed):
    return y + sd * np.random.default_rng(seed + 1).normal(size=y.shape)


def toggle(n=160, seed=0):
    """A genetic toggle switch induced at any time: A wins, or B wins. The pH probe is idle."""
    u, bias, strength, rate, onset = draw(n, seed, (0, 1), (0.02, 0.2), (3.5, 6), (0.6, 1.2), (2, 15))
    bias, t = np.where(u < 0.5, bias, -bias), np.linspace(0, 50, 200)

    def rhs(t, a, b):
        on = strength * (t > onset)
        return rate * (on * (1 + bias) / (1 + b**2) - a), rate * (on * (1 - bias) / (1 + a**2) - b)

    a, b = integrate(rhs, np.zeros((2, n)), t)
    y = _noisy(np.stack([a, b, np.full_like(a, 7)], -1), np.array([0.08, 0.08, 0.05]), seed)
    return Campaign([(t, row) for row in y], {}, np.where(a[:, -1] > b[:, -1], "A", "B"), ("A", "B", "pH"))


@on_grid
def friction(n=150, seed=0):
    """Spring force on a dragged block: slides smoothly, or sticks and slips."""
    ranges = (0, 1), (0.8, 1.2), (0.3, 0.5), (0.15, 0.3), (0, 8)
    u, limit, drop, pull, onset = (v[:, None] for v in draw(n, seed, *ranges))
    t = np.linspace(0, 40, 500)
    load = pull * np.maximum(t - onset, 0) / limit
    force = np.where(u < 0.5, np.where(load < 1, load, 1 - drop + (load - 1) % drop), 0.8 * np.tanh(load))
    return _noisy(limit * force, 0.01, seed), t, np.where(u[:, 0] < 0.5, "stick_slip", "slides")


@on_grid
def casting(n=180, seed=0):
    """A melt cooling in its mould: freezes on a plateau, or passes straight into a glass."""
    ranges = (0, 1), (850, 1000), (90, 130), (560, 640), (70, 120)
    u, pour, tau, freezing, hold = (v[:, None] for v in draw(n, seed, *ranges))
    t = np.linspace(0, 400, 250)
    arrest = tau * np.log((pour - 25) / (freezing - 25))
    clock = t - (u < 0.6) * np.clip(t - arrest, 0, hold)
    return 25 + (pour - 25) * np.exp(-clock / tau), t, np.where(u[:, 0] < 0.6, "plateau", "glass")


def pendulum(n=105, seed=0):
    """Angle of a kicked, damped pendulum, on adaptive steps: falls back, loops once, or loops twice."""
    kind, u, omega = draw(n, seed, (0, 3), (0, 1), (0.8, 1.3))
    kick, runs = np.array([1.0, 2.6, 3.75])[kind.astype(int)] + 0.8 * u, []
    for v, w in zip(kick, omega, strict=True):

        def rhs(t, s, w=w):
            return s[1], -0.22 * w * s[1] - w**2 * np.sin(s[0])

        out = solve_ivp(rhs, (0, 40), [0, v * w], method="LSODA", rtol=1e-5, atol=1e-6)
        runs.append((out.t, out.y[0]))
    turns = np.array([round(y[-1] / (2 * np.pi)) for _, y in runs])
    return Campaign(runs, {"kick": kick, "omega": omega}, turns, ("angle",))


@on_grid
def fatigue(n=160, seed=0):
    """Crack length under cyclic load: arrests, or accelerates (Paris) until the part breaks (NaN)."""
    u, flaw, life, reach = (v[:, None] for v in draw(n, seed, (0, 1), (0.8, 1.4), (60, 130), (0.4, 1.2)))
    t = np.linspace(0, 100, 200)
    growing = flaw / np.maximum(1 - t / life, 0.01) ** 2
    length = np.where(u < 0.5, growing, flaw * (1 + reach * (1 - np.exp(-2 * t / (life * reach)))))
    return np.where(length < 20, length, np.nan), t, np.where(u[:, 0] < 0.5, "accelerates", "arrests")


@on_grid
def antibiotic(n=210, seed=0):
    """Bacteria under a drug, over many decades: killed, a persister plateau, or resistant regrowth."""
    ranges = (0, 3), (7, 8), (0.5, 0.75), (-4.5, -3.5), (0.28, 0.4)
    kind, start, kill, share, growth = (v[:, None] for v in draw(n, seed, *ranges))
    kind, t = kind.astype(int), np.linspace(0, 48, 145)
    few = 10 ** (start + share)
    rest = np.where(kind == 1, few * np.exp(-0.01 * t), 1e9 / (1 + 1e9 / few * np.exp(-growth * t)))
    cells = (1 + 10**start * np.exp(-kill * t) + (kind > 0) * rest) * np.exp(_noisy(0 * rest, 0.1, seed))
    return cells, t, np.array(["killed", "persists", "regrows"])[kind[:, 0]]


@on_grid
def transit(n=320, seed=0):
    """Photon counts from a star that is eclipsed at any time: one dip, or, rarely, two."""
    ranges = (0, 1), (15, 50), (3, 6), (0.25, 0.4), (950, 1050), (22, 38)
    u, middle, half, depth, flux, later = (v[:, None] for v in draw(n, seed, *ranges))
    t, rare = np.linspace(0, 100, 300), u < 0.06
    dip = np.exp(-(((t - middle) / half) ** 4)) + rare * np.exp(-(((t - middle - later) / half) ** 4))
    counts = np.random.default_rng(seed + 1).poisson(flux * (1 - depth * dip))
    return counts, t, np.where(rare[:, 0], "two_dips", "one_dip")


def braking(n=150, seed=0):
    """Car and wheel speed in an emergency stop: the wheel rolls, locks, or is pulsed by the ABS."""
    ranges = (0, 3), (24, 32), (0.2, 1.2), (5, 6.5), (2, 3)
    kind, v0, onset, grip, pulse = (v[:, None] for v in draw(n, seed, *ranges))
    kind, t = kind.astype(int), np.linspace(0, 8, 400)
    since = np.maximum(t - onset, 0)
    car = np.maximum(v0 - grip * np.where(kind == 1, 0.85, 1) * since, 0)
    slip = np.choose(kind, [0.05, 1, 0.5 * np.sin(np.pi * pulse * since) ** 2]) * (1 - np.exp(-since / 0.15))
    y, regime = np.stack([car, car * (1 - slip)], -1), np.array(["rolls", "locks", "abs"])[kind[:, 0]]
    return Campaign([(t, row) for row in y], {}, regime, ("car", "wheel"))


@on_grid
def magnet(n=100, seed=0):
    """Langevin magnetisation against field, on an even sweep of temperature alone. One kind."""
    temperature = np.linspace(np.random.default_rng(seed).uniform(40, 60), 300, n)[:, None]
    field = np.linspace(0.05, 8, 160)
    x = 150 * field / temperature
    return 1 / np.tanh(x) - 1 / x, field, None


@on_grid
def drawdown(n=240, seed=0):
    """Theis drawdown in aquifers of heavy-tailed (lognormal) transmissivity. One kind."""
    u, storage, rate = (v[:, None] for v in draw(n, seed, (0.25, 0.75), (0.2, 0.6), (0.8, 1.2)))
    rank, t = np.random.default_rng(seed + 2).permutation(n)[:, None], np.linspace(0.2, 48, 160)
    transmissivity = np.exp(0.9 * ndtri((rank + u + 2) / (n + 4)))
    return _noisy(rate / transmissivity * exp1(storage / (transmissivity * t)), 0.03, seed), t, None


@on_grid
def thermostat(n=180, seed=0):
    """A room cycling on a thermostat, at any phase, period and duty. One kind."""
    ranges = (0, 1), (18, 32), (0.3, 0.7), (0.8, 1.6), (19.5, 20.5)
    phase, period, duty, band, setpoint = (v[:, None] for v in draw(n, seed, *ranges))
    t = np.linspace(0, 180, 360)
    x = (t / period + phase) % 1
    heating = np.expm1(-x / duty) / np.expm1(-1)
    cooling = 1 - np.expm1((duty - x) / (1 - duty)) / np.expm1(-1)
    return _noisy(setpoint + band * (np.where(x < duty, heating, cooling) - 0.5), 0.03, seed), t, None


@on_grid
def titration(n=200, seed=0):
    """pH as base is added to a weak acid of any strength and amount. One kind."""
    pka, acid = (v[:, None] for v in draw(n, seed, (3.5, 6), (12, 35)))
    added = np.linspace(0.5, 50, 200)
    low, high = np.zeros((n, 200)), np.full((n, 200), 14.0)
    for _ in range(40):
        ph = (low + high) / 2
        charge = 0.1 * (added - acid / (1 + 10 ** (pka - ph))) / (50 + added) + 10**-ph - 10 ** (ph - 14)
        low, high = np.where(charge > 0, ph, low), np.where(charge > 0, high, ph)
    return ph, added, None


WITH_REGIMES = [toggle, friction, casting, pendulum, fatigue, antibiotic, transit, braking]
CONTINUA = [magnet, drawdown, thermostat, titration]
