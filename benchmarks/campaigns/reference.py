"""The campaigns on which the search for regimes was designed."""

# ruff: noqa: B023
# Each right-hand side is integrated before the loop goes on.

import numpy as np
from scipy.integrate import odeint, solve_ivp

from benchmarks.campaigns.common import Campaign, draw, integrate, on_grid


def _uniform(n, seed, **ranges):
    draws = np.random.default_rng(seed).random((n, len(ranges)))
    return {name: lo + (hi - lo) * draws[:, j] for j, (name, (lo, hi)) in enumerate(ranges.items())}


def _rows(inputs):
    return zip(*inputs.values(), strict=True)


def runaway(n=200, seed=0):
    """Semenov thermal runaway with reactant consumption; adaptive steps, 3000 s.

    Ignition is a narrow spike at a delay that varies. The heat release q spans many decades.
    """
    inputs = _uniform(n, seed, T_amb=(395, 425), tau_cool=(40, 120), dT_ad=(500, 700), dummy=(0, 1))
    runs, regime = [], []
    for T_amb, tau, dT_ad, _ in _rows(inputs):

        def rate(T, c):
            return 2e-4 * np.exp(15000 * (1 / 410 - 1 / T)) * np.maximum(c, 0)

        def rhs(t, s):
            r = rate(*s)
            return [dT_ad * r - (s[0] - T_amb) / tau, -r]

        out = solve_ivp(rhs, (0, 3000), [300, 1], method="LSODA", rtol=1e-6, atol=1e-10, max_step=50)
        T, c = out.y
        runs.append((out.t, np.c_[T, dT_ad * rate(T, c)]))
        regime.append("ignites" if T.max() > 600 else "quiet")
    return Campaign(runs, inputs, np.array(regime), ("T", "q"))


def robertson(n=150, seed=0):
    """Robertson's stiff kinetics over ten decades of time; adaptive steps.

    One of two values of k3 sets the height of the radical's plateau, which ends by t = 1000 of 1e6.
    """
    inputs = _uniform(n, seed, k1=(0.036, 0.044), k2=(0.8e4, 1.2e4), u=(0, 1))
    inputs["k3"] = np.where(inputs.pop("u") < 0.5, 3e7, 3e8)
    runs = []
    for k1, k2, k3 in _rows(inputs):

        def rhs(t, y):
            a, b, c = k1 * y[0], k2 * y[1] * y[2], k3 * y[1] ** 2
            return [b - a, a - b - c, c]

        out = solve_ivp(rhs, (0, 1e6), [1, 0, 0], method="LSODA", rtol=1e-6, atol=1e-12)
        runs.append((out.t, out.y.T))
    return Campaign(runs, inputs, np.where(inputs["k3"] > 1e8, "fast", "slow"), ("A", "B", "C"))


def point_kinetics(n=200, seed=0):
    """Reactor power after a reactivity step: one delayed group, no feedback, three rod states.

    Three regimes with wide gaps in log(power), which spans eight decades.
    """
    inputs = _uniform(n, seed, u=(0, 3), worth=(0.9, 1.1), decay=(0.07, 0.09), dummy=(0, 1))
    state = inputs.pop("u").astype(int)
    inputs["rho"] = np.array([-5.0, -0.1, 0.55])[state] * inputs.pop("worth")  # Dollars.
    t = np.linspace(0, 100, 201)
    runs = [(t, np.exp(decay * rho / (1 - rho) * t) / (1 - rho)) for decay, _, rho in _rows(inputs)]
    return Campaign(runs, inputs, np.array(["scram", "drift", "excursion"])[state], ("power",))


def hopf(n=200, seed=0):
    """Van der Pol on either side of its Hopf point, with a gap in mu, from an arbitrary phase."""
    inputs = _uniform(n, seed, mu=(-1, 1), omega=(0.95, 1.05), phase=(0, 2 * np.pi), dummy=(0, 1))
    inputs["mu"] = np.sign(inputs["mu"]) * (0.3 + 0.7 * np.abs(inputs["mu"]))
    t = np.linspace(0, 60, 400)
    runs = []
    for mu, omega, phase, _ in _rows(inputs):

        def rhs(s, t):
            return [s[1], (mu - s[0] ** 2) * s[1] - omega**2 * s[0]]

        runs.append((t, odeint(rhs, [np.cos(phase), np.sin(phase)], t)[:, 0]))
    return Campaign(runs, inputs, np.where(inputs["mu"] > 0, "limit_cycle", "decays"), ("x",))


def duffing(n=200, seed=0):
    """Forced twin-well Duffing oscillator after its transient: left well, right well, or both."""
    inputs = _uniform(n, seed, force=(0.1, 0.5), x0=(-1.5, 1.5), phase=(0, 2 * np.pi), dummy=(0, 1))
    t = np.r_[0, np.linspace(100, 160, 300)]
    runs, regime = [], []
    for force, x0, phase, _ in _rows(inputs):

        def rhs(s, t):
            return [s[1], s[0] - s[0] ** 3 - 0.3 * s[1] + force * np.cos(1.2 * t + phase)]

        x = odeint(rhs, [x0, 0], t, mxstep=20000)[1:, 0]
        runs.append((t[1:], x))
        regime.append("right" if x.min() > 0 else "left" if x.max() < 0 else "cross_well")
    return Campaign(runs, inputs, np.array(regime), ("x",))


def heatup(n=300, seed=0, n_inputs=20):
    """Lumped heat-up under decay heat: smooth, no regimes. Five inputs act, the others do not."""
    inputs = _uniform(
        n, seed, power=(0.9, 1.1), h=(0.7, 1.3), capacity=(0.8, 1.2), T_sink=(540, 560), decay=(0.8, 1.2),
        **{f"inert_{j}": (0, 1) for j in range(n_inputs - 5)},
    )  # fmt: skip
    t = np.linspace(0, 600, 200)
    runs = []
    for power, h, capacity, T_sink, decay, *_ in _rows(inputs):
        a, b = h / capacity / 60, decay / 300
        runs.append((t, T_sink + 14 * power / capacity * (np.exp(-b * t) - np.exp(-a * t)) / (a - b)))
    return Campaign(runs, inputs, None, ("T",))


def paper(n=600, seed=0):
    """Auder and Iooss: x (w cos(x + a) - b ln x) + c on [1, 71]; the regimes are the pairs (b, w)."""
    inputs = _uniform(n, seed, a=(0, np.pi / 2), b=(0, 3), c=(0, 100), w=(0, 2))
    inputs["b"] = np.array([1, 3, 6])[inputs["b"].astype(int)]
    inputs["w"] = np.array([1, 4])[inputs["w"].astype(int)]
    x = np.linspace(1, 71, 256)
    runs = [(x, x * (w * np.cos(x + a) - b * np.log(x)) + c) for a, b, c, w in _rows(inputs)]
    return Campaign(
        runs, inputs, np.array([f"b{b}w{w}" for b, w in zip(inputs["b"], inputs["w"], strict=True)]), ("f",)
    )


@on_grid
def tank(n=300, seed=0):
    """A level, with a fault at any time: none, a stuck outlet, or a leak that is then mended."""
    kind, onset, inflow, area = draw(n, seed, (0, 3), (50, 600), (0.95, 1.05), (8, 12))
    kind, t = kind.astype(int), np.linspace(0, 1000, 300)

    def rhs(t, h):
        outlet = 1 - 0.3 * ((kind == 1) & (t > onset)) + 0.8 * ((kind == 2) & (t > onset) & (t < onset + 120))
        return [(inflow - outlet * np.sqrt(np.maximum(h, 0))) / area]

    noise = np.random.default_rng(seed + 1).normal(0, 0.01, (n, len(t)))
    return integrate(rhs, [inflow**2], t)[0] + noise, t, kind


@on_grid
def impact(n=200, seed=0):
    """A beam struck at any time rings at one of two frequencies: intact or cracked."""
    cracked, onset, force, stiffness = draw(n, seed, (0, 1), (0.1, 1.0), (0.8, 1.2), (0.97, 1.03))
    cracked, t = cracked < 0.3, np.linspace(0, 2, 800)
    since = np.maximum(t - onset[:, None], 0)
    ring = np.exp(-5 * since) * np.sin(2 * np.pi * (np.where(cracked, 14, 20) * stiffness)[:, None] * since)
    noise = np.random.default_rng(seed + 1).normal(0, 0.01, ring.shape)
    return force[:, None] * ring + noise, t, cracked.astype(int)


@on_grid
def quench(n=300, seed=0):
    """Cladding heats until it is quenched, at any time; a few runs dry out a second time."""
    rare, end, peak, again = draw(n, seed, (0, 1), (100, 300), (850, 1000), (400, 520))
    t, rare = np.linspace(0, 600, 400), rare < 0.06
    wet = 1 / (1 + np.exp(-(t - end[:, None]) / 4))
    curves = 500 + (peak[:, None] - 500) * (1 - np.exp(-t / 20)) * (1 - wet)
    return curves + 300 * rare[:, None] * np.exp(-(((t - again[:, None]) / 12) ** 2)), t, rare.astype(int)


@on_grid
def predators(n=240, seed=0):
    """Rosenzweig-MacArthur prey: predators die out, coexist, or cycle."""
    kind, u, x0, y0 = draw(n, seed, (0, 3), (0.95, 1.05), (0.3, 1.5), (0.2, 1.0))
    kind, t = kind.astype(int), np.linspace(0, 300, 600)
    capacity, death = np.array([2.0, 2.0, 4.0])[kind] * u, np.array([0.8, 0.45, 0.45])[kind]

    def rhs(t, x, y):
        eaten = x * y / (1 + x)
        return x * (1 - x / capacity) - eaten, eaten - death * y

    return integrate(rhs, [x0, y0], t)[0], t, kind


@on_grid
def lagged_growth(n=300, seed=0):
    """A logistic front at any time. One kind."""
    lag, rate, top = (v[:, None] for v in draw(n, seed, (10, 70), (0.4, 0.8), (0.9, 1.1)))
    t = np.linspace(0, 100, 200)
    return top / (1 + np.exp(-rate * (t - lag))), t, None


@on_grid
def tracer(n=250, seed=0):
    """A narrow pulse at any time. One kind."""
    arrival, width, mass = (v[:, None] for v in draw(n, seed, (10, 90), (1, 2), (0.8, 1.2)))
    t = np.linspace(0, 100, 400)
    return mass / width * np.exp(-(((t - arrival) / width) ** 2)), t, None


@on_grid
def tide(n=200, seed=0):
    """A sine wave of any phase. One kind."""
    phase, height, period = (v[:, None] for v in draw(n, seed, (0, 2 * np.pi), (1, 2), (12, 13)))
    t = np.linspace(0, 96, 300)
    return height * np.sin(2 * np.pi * t / period + phase), t, None


@on_grid
def decay(n=200, seed=0):
    """Decays that span many decades. One kind."""
    amount, rate = (v[:, None] for v in draw(n, seed, (0, 6), (0.05, 0.3)))
    t = np.linspace(0, 60, 120)
    return 10**amount * np.exp(-rate * t), t, None


@on_grid
def factorial(n=125, seed=0):
    """A smooth model on a full grid of three inputs. The design's levels are not regimes."""
    low = np.random.default_rng(seed).uniform(0.9, 1.1)
    a, b, c = (v.reshape(-1, 1) for v in np.meshgrid(*[np.linspace(low, 1.8, round(n ** (1 / 3)))] * 3))
    t = np.linspace(0, 5, 120)
    return a * np.exp(-t / b) + c * t / (1 + t), t, None


@on_grid
def time_limit(n=400, seed=0):
    """Two noisy regimes. A third of the runs are all killed at the same time, which is no regime."""
    t, kind = np.linspace(0, 100, 101), np.arange(n) % 2
    curves = 300 + 50 * kind[:, None] * np.sin(t / 30) + np.random.default_rng(seed).normal(size=(n, 101))
    curves[::3, 50:] = np.nan
    return curves, t, kind


WITH_REGIMES = [
    runaway,
    robertson,
    point_kinetics,
    hopf,
    duffing,
    paper,
    tank,
    impact,
    quench,
    predators,
    time_limit,
]
CONTINUA = [heatup, lagged_growth, tracer, tide, decay, factorial]
