"""Campaigns from lasers, queues, climate, materials, fluids, pharmacology, rotors and acoustics."""

import numpy as np
from scipy.integrate import solve_ivp

from benchmarks.campaigns.common import Campaign, draw, integrate, on_grid


def _noisy(y, sd, seed):
    return y + sd * np.random.default_rng(seed + 1).normal(size=y.shape)


@on_grid
def laser(n=160, seed=0):
    """Photon number after the pump is switched on, over eight decades: below threshold, or lasing."""
    u, level, ratio, spontaneous = draw(n, seed, (0, 1), (0, 1), (15, 30), (-7.5, -6.5))
    lasing, t = u < 0.6, np.linspace(0, 8, 400)
    pump = np.where(lasing, 1.6 + 1.4 * level, 0.4 + 0.4 * level)

    def rhs(t, gain, light):
        return pump - gain * (1 + light), ratio * ((gain - 1) * light + 10**spontaneous * gain)

    light = integrate(rhs, [0.1 * pump, 0.1 * 10**spontaneous], t)[1]
    return light, t, np.where(lasing, "lasing", "below_threshold")


@on_grid
def backlog(n=210, seed=0):
    """Jobs waiting at a server: steady, an outage that is worked off, or lasting overload."""
    kind, onset, length, load, excess = draw(n, seed, (0, 3), (30, 140), (25, 40), (2.4, 3.4), (0.9, 1.5))
    kind, t, rng = kind.astype(int), np.arange(300.0), np.random.default_rng(seed + 1)
    queue = np.zeros((n, len(t)), int)
    for k in range(1, len(t)):
        arrivals = rng.poisson(np.where((kind == 2) & (k > onset), 5 + excess, load))
        down = (kind == 1) & (k > onset) & (k < onset + length)
        queue[:, k] = np.maximum(queue[:, k - 1] + arrivals - 5 * ~down, 0)
    return queue, t, np.array(["steady", "outage", "overload"])[kind]


def ice_albedo(n=120, seed=0):
    """An energy-balance climate under a spell of dimming, on adaptive steps: recovers, or snowball."""
    u, depth, onset, capacity, sun = draw(n, seed, (0, 1), (0, 1), (30, 120), (6, 12), (336, 348))
    dimming, runs = np.where(u < 0.4, 0.3 + 0.1 * depth, 0.03 + 0.06 * depth), []
    for d, start, c, s in zip(dimming, onset, capacity, sun, strict=True):

        def rhs(t, T, d=d, start=start, c=c, s=s):
            light = s * (1 - d * np.exp(-(((t - start) / 14) ** 2)))
            return (light * (0.54 + 0.16 * np.tanh((T - 265) / 6)) - 0.61 * 5.67e-8 * T**4) / c

        out = solve_ivp(rhs, (0, 220), [288.0], method="LSODA", rtol=1e-6, max_step=6)
        runs.append((out.t, out.y[0]))
    regime = np.array(["snowball" if T[-1] < 265 else "recovers" for _, T in runs])
    return Campaign(runs, {"dimming": dimming, "onset": onset}, regime, ("T",))


@on_grid
def tensile(n=180, seed=0):
    """Stress against strain until fracture (NaN): hardens after yield, or softens after yield."""
    ranges = (0, 1), (150, 250), (280, 400), (0.7, 1.3), (7, 14)
    u, modulus, strength, slope, breaks = (v[:, None] for v in draw(n, seed, *ranges))
    strain = np.linspace(0, 12, 240)
    plastic = np.maximum(strain - strength / modulus, 0)
    change = np.where(u < 0.55, 0.45, -0.35) * slope * (1 - np.exp(-plastic / 2.5))
    stress = _noisy(np.minimum(modulus * strain, strength * (1 + change)), 3, seed)
    return np.where(strain < breaks, stress, np.nan), strain, np.where(u[:, 0] < 0.55, "hardens", "softens")


def compressor(n=150, seed=0):
    """A throttled Greitzer compressor: stable, or in surge. The oil temperature is idle."""
    u, level, b, onset = draw(n, seed, (0, 1), (0, 1), (0.9, 1.4), (10, 50))
    surge, t = u < 0.4, np.linspace(0, 150, 450)
    valve = np.where(surge, 0.8 + 0.2 * level, 1.6 + 0.2 * level)

    def rhs(t, flow, rise):
        x, opening = flow - 1, valve + (1.9 - valve) / (1 + np.exp(t - onset))
        return b * (1.3 + 0.45 * (1.5 * x - 0.5 * x**3) - rise), (flow - opening * abs(rise) ** 0.5) / b

    flow, rise = integrate(rhs, [np.full(n, 2.38), np.full(n, 1.62)], t)
    y = _noisy(np.stack([flow, rise, np.full_like(flow, 65)], -1), np.array([0.02, 0.01, 1]), seed)
    return Campaign([(t, row) for row in y], {}, np.where(surge, "surge", "stable"), ("flow", "rise", "oil"))


@on_grid
def doses(n=210, seed=0):
    """Plasma concentration of an oral drug taken at irregular times: one, two or three doses."""
    ranges = (1, 4), (1, 12), (14, 24), (14, 24), (0.8, 1.3), (0.2, 0.32)
    count, first, gap, later, size, clearance = (v[:, None] for v in draw(n, seed, *ranges))
    count, t, level = count.astype(int), np.linspace(0, 80, 320), 0
    for k, taken in enumerate([first, first + gap, first + gap + later]):
        since = np.maximum(t - taken, 0)
        level = level + (k < count) * size * (np.exp(-clearance * since) - np.exp(-1.2 * since))
    return _noisy(level, 0.01, seed), t, count[:, 0]


def actuation(n=140, seed=0):
    """A pump and its valve start at any time: valve first, or pump first, which deadheads the line."""
    u, start, wait, head, lag = (v[:, None] for v in draw(n, seed, (0, 1), (5, 35), (8, 18), (4, 6), (1, 2)))
    t, deadhead = np.linspace(0, 80, 240), u < 0.45
    speed = 1 - np.exp(-np.maximum(t - start - wait * ~deadhead, 0) / lag)
    valve = np.clip((t - start - wait * deadhead) / (2 * lag), 0, 1)
    y = np.stack([head * speed**2 / (1 + 0.6 * valve**2), valve], -1)
    regime = np.where(deadhead[:, 0], "pump_first", "valve_first")
    return Campaign([(t, row) for row in y], {}, regime, ("pressure", "valve"))


@on_grid
def run_up(n=300, seed=0):
    """Vibration of a rotor run through its critical speed: passes, or, rarely, locks into oil whip."""
    ranges = (0, 1), (20, 35), (0.06, 0.11), (0.7, 1.3), (4, 7)
    u, critical, zeta, unbalance, whip = (v[:, None] for v in draw(n, seed, *ranges))
    t = np.linspace(0, 100, 300)
    r = t / critical
    level = unbalance * r**2 / np.hypot(1 - r**2, 2 * zeta * r)
    level = np.hypot(level, (u < 0.055) * whip / (1 + np.exp(-(r - 2.2) / 0.05)))
    return _noisy(level, 0.06, seed), t, np.where(u[:, 0] < 0.055, "whip", "passes")


@on_grid
def skydiver(n=144, seed=0):
    """Speed of a falling body, on a full grid of terminal speed and launch speed. One kind."""
    levels, top = np.linspace(0, 1, round(n**0.5)), np.random.default_rng(seed).uniform(55, 65)
    terminal, launch = (v.reshape(-1, 1) for v in np.meshgrid(40 + (top - 40) * levels, 30 * levels))
    t = np.linspace(0, 15, 120)
    return terminal * np.tanh(9.81 * t / terminal + np.arctanh(launch / terminal)), t, None


@on_grid
def flare(n=300, seed=0):
    """Stellar flares at any time with heavy-tailed (Pareto) energies. One kind."""
    u, onset, cooling = (v[:, None] for v in draw(n, seed, (0.25, 0.75), (5, 30), (6, 14)))
    rank, t = np.random.default_rng(seed + 2).permutation(n)[:, None], np.linspace(0, 90, 240)
    since, energy = np.maximum(t - onset, 0), ((rank + u + 2) / (n + 2)) ** -0.6
    return _noisy(1 + energy * (np.exp(-since / cooling) - np.exp(-since)), 0.02, seed), t, None


@on_grid
def siren(n=160, seed=0):
    """Doppler pitch of a siren that passes at any time, speed and distance. One kind."""
    ranges = (5, 15), (12, 35), (10, 50), (690, 710)
    passes, speed, distance, pitch = (v[:, None] for v in draw(n, seed, *ranges))
    t = np.linspace(0, 20, 200)
    x = speed * (t - passes)
    return _noisy(pitch / (1 + speed * x / np.hypot(x, distance) / 343), 1.5, seed), t, None


@on_grid
def bubbles(n=200, seed=0):
    """Minnaert ringing of bubbles of any size, released at any time. One kind."""
    radius, onset, size, loss = (v[:, None] for v in draw(n, seed, (2, 4), (0, 6), (0.5, 1.5), (0.03, 0.06)))
    t = np.linspace(0, 20, 500)
    angle = 2 * np.pi * 3.26 / radius * np.maximum(t - onset, 0)
    return size * np.exp(-loss * angle) * np.sin(angle), t, None


WITH_REGIMES = [laser, backlog, ice_albedo, tensile, compressor, doses, actuation, run_up]
CONTINUA = [skydiver, flare, siren, bubbles]
