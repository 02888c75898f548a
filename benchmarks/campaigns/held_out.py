"""Campaigns from circuits, neurons, epidemics, batteries, orbits, control, vacuum, grids and rivers."""

import numpy as np
from scipy.integrate import solve_ivp
from scipy.special import erfc, ndtri

from benchmarks.campaigns.common import Campaign, draw, integrate, on_grid


def _noisy(y, sd, seed):
    return y + sd * np.random.default_rng(seed + 1).normal(size=y.shape)


@on_grid
def rectifier(n=160, seed=0):
    """A smoothed diode bridge from any mains phase: full-wave ripple, or half-wave with a diode open."""
    u, phase, peak, tau = draw(n, seed, (0, 1), (0, 2 * np.pi), (11, 13), (0.025, 0.045))
    broken, t = u < 0.35, np.linspace(-0.03, 0.1, 521)

    def rhs(t, v):
        wave = peak * np.sin(100 * np.pi * t + phase)
        return [np.maximum(np.where(broken, wave, np.abs(wave)) - v, 0) / 2e-4 - v / tau]

    v = integrate(rhs, [0 * peak], t)[0]
    return _noisy(v[:, 120:], 0.05, seed), t[120:], np.where(broken, "half_wave", "full_wave")


@on_grid
def neuron(n=210, seed=0):
    """A FitzHugh-Nagumo cell under a current step at any time: subthreshold, one spike, or a train."""
    kind, onset, u, recovery = draw(n, seed, (0, 3), (10, 90), (0, 1), (0.06, 0.09))
    kind, t = kind.astype(int), np.linspace(0, 300, 500)
    current = np.array([0.03, 0.19, 0.45])[kind] + np.array([0.06, 0.06, 0.4])[kind] * u

    def rhs(t, v, w):
        return v - v**3 / 3 - w + current * (t > onset), recovery * (v + 0.7 - 0.8 * w)

    v = integrate(rhs, [np.full(n, -1.1994), np.full(n, -0.6243)], t)[0]
    spikes = ((v[:, 1:] > 1) & (v[:, :-1] <= 1)).sum(1)
    return v, t, np.array(["subthreshold", "one_spike", "train"])[np.minimum(spikes, 2)]


@on_grid
def outbreak(n=200, seed=0):
    """Daily reported SIR cases: one wave, or two when a variant escapes immunity."""
    u, beta, start, escape, size = draw(n, seed, (0, 1), (0.5, 0.7), (0, 40), (120, 170), (3000, 6000))
    variant, t = u < 0.45, np.arange(260.0)

    def rhs(t, s1, i1, s2, i2):
        a, b = beta * s1 * i1, beta * s2 * i2
        first, second = t > start, variant & (t > escape)
        return -a * first, (a - 0.25 * i1) * first, -b * second, (b - 0.25 * i2) * second

    s1, _, s2, _ = integrate(rhs, np.outer([1, 1e-4, 1, 1e-4], np.ones(n)), t)
    cases = -np.diff(s1 + s2) * size[:, None]
    return np.random.default_rng(seed + 1).poisson(cases + 0.5), t[1:], np.where(variant, "two", "one")


@on_grid
def discharge(n=150, seed=0):
    """Cells discharged until empty, where the record ends (NaN): a flat plateau or a sloping voltage."""
    u, hours, drop, full = draw(n, seed, (0, 1), (0.7, 1.3), (0.02, 0.18), (0.9, 1))
    flat, t = u < 0.5, np.linspace(0, 1, 200)
    charge = full[:, None] - t / hours[:, None]
    q = np.maximum(charge, 0)
    volts = np.where(flat[:, None], 3.25 + 0.08 * q, 3.3 + 0.5 * q + 0.35 * q**2) - 0.6 * np.exp(-q / 0.04)
    volts = _noisy(volts - drop[:, None] * (1 - 0.4 * np.exp(-t / 0.03)), 0.005, seed)
    return np.where(charge > 0, volts, np.nan), t, np.where(flat, "plateau", "sloping")


def burn(n=100, seed=0):
    """Orbital radius after a burn, on adaptive steps: stays bound, or escapes."""
    u, boost, radius, angle = draw(n, seed, (0, 1), (0, 1), (0.9, 1.3), (-0.2, 0.2))
    speed = np.where(u < 0.6, 1.08 + 0.12 * boost, 1.45 + 0.25 * boost) / np.sqrt(radius)
    runs = []
    for v, r, a in zip(speed, radius, angle, strict=True):
        momentum = r * v * np.cos(a)

        def rhs(t, s, momentum=momentum):
            return s[1], momentum**2 / s[0] ** 3 - 1 / s[0] ** 2

        out = solve_ivp(rhs, (0, 50), [r, v * np.sin(a)], method="LSODA", rtol=1e-6, max_step=2)
        runs.append((out.t, out.y[0]))
    return Campaign(runs, {"speed": speed, "radius": radius}, np.where(u < 0.6, "bound", "escapes"), ("r",))


def servo(n=180, seed=0):
    """A position loop given a step: creeps, rings down, or hunts. The cabinet temperature is idle."""
    kind, u, omega, onset, step = draw(n, seed, (0, 3), (0, 1), (1.5, 2.3), (1, 8), (0.8, 1.3))
    kind, t = kind.astype(int), np.linspace(0, 40, 400)
    zeta = np.array([1.0, 0.1, -0.006])[kind] + np.array([0.8, 0.08, 0.008])[kind] * u

    def rhs(t, x, v):
        return v, omega**2 * (step * (t > onset) - x) - 2 * zeta * omega * v

    x, v = integrate(rhs, np.zeros((2, n)), t)
    y = _noisy(np.stack([x, v, np.full_like(x, 31)], -1), np.array([0.01, 0.03, 0.5]), seed)
    regime = np.array(["creeps", "rings", "hunts"])[kind]
    return Campaign([(t, row) for row in y], {}, regime, ("position", "speed", "cabinet"))


@on_grid
def pumpdown(n=140, seed=0):
    """Chamber pressure over nine decades: tight, or stalled by a leak."""
    u, tau, gas, leak = (v[:, None] for v in draw(n, seed, (0, 1), (8, 16), (-5, -4), (-2, -1)))
    t = np.linspace(0, 600, 240)
    pressure = 1000 * np.exp(-t / tau) + 10**gas / (1 + t / 30) + (u < 0.4) * 10**leak
    return pressure, t, np.where(u[:, 0] < 0.4, "leak", "tight")


@on_grid
def grid_frequency(n=320, seed=0):
    """Frequency after a generator trips: recovers, or, rarely, stays low for want of reserve."""
    u, onset, loss, inertia, gain = draw(n, seed, (0, 1), (5, 50), (0.8, 1.3), (6, 10), (0.15, 0.25))
    spent, t = u < 0.05, np.linspace(0, 160, 320)

    def rhs(t, f, governor, reserve):
        power = governor + reserve - loss * (t > onset) - f
        return power / inertia, (-2 * f - governor) / 4, -gain * f * ~spent

    f = integrate(rhs, np.zeros((3, n)), t)[0]
    return _noisy(50 + f, 0.005, seed), t, np.where(spent, "stays_low", "recovers")


@on_grid
def wall(n=216, seed=0):
    """Heat soaking into a thick wall, on a full grid of depth, diffusivity and step. One kind."""
    low, levels = np.random.default_rng(seed).uniform(0.9, 1.1), np.linspace(1, 2, round(n ** (1 / 3)))
    depth, alpha, step = (v.reshape(-1, 1) for v in np.meshgrid(low * levels, levels, 20 + 20 * levels))
    t = np.linspace(0.02, 12, 150)
    return 20 + step * erfc(depth / (2 * np.sqrt(0.4 * alpha * t))), t, None


@on_grid
def flood(n=250, seed=0):
    """Nash-cascade hydrographs from heavy-tailed (lognormal) storms. One kind."""
    u, onset, lag = (v[:, None] for v in draw(n, seed, (0.25, 0.75), (2, 20), (3, 6)))
    rank, t = np.random.default_rng(seed + 2).permutation(n)[:, None], np.linspace(0, 96, 200)
    s = np.maximum(t - onset, 0) / lag
    return 2 + 200 * np.exp(0.9 * ndtri((rank + u + 2) / (n + 4))) * s**2 * np.exp(-s) / (2 * lag), t, None


def motor(n=150, seed=0):
    """Current and speed of a DC motor switched on at any time. One kind."""
    onset, volts, inertia, load = draw(n, seed, (0.1, 1.2), (18, 28), (0.15, 0.4), (0.05, 0.2))
    t = np.linspace(0, 3, 300)

    def rhs(t, i, w):
        return (volts * (t > onset) - i - w) / 0.03, (i - load * w) / inertia

    y = _noisy(np.moveaxis(integrate(rhs, np.zeros((2, n)), t), 0, -1), 0.15, seed)
    return Campaign([(t, row) for row in y], {}, None, ("current", "speed"))


@on_grid
def beats(n=180, seed=0):
    """Two detuned strings beating, from any phase. One kind."""
    ranges = (0, 2 * np.pi), (0, 2 * np.pi), (4.5, 5.5), (0.4, 0.7), (0.6, 1.4)
    a, b, pitch, detune, size = (v[:, None] for v in draw(n, seed, *ranges))
    t = np.linspace(0, 6, 500)
    y = np.sin(2 * np.pi * pitch * t + a) + 0.8 * np.sin(2 * np.pi * (pitch + detune) * t + b)
    return size * y, t, None


WITH_REGIMES = [rectifier, neuron, outbreak, discharge, burn, servo, pumpdown, grid_frequency]
CONTINUA = [wall, flood, motor, beats]
