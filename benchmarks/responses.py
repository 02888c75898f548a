"""Problems for the surrogate. Each takes inputs on the unit cube, and those past its own are inert."""

import numpy as np
from scipy.integrate import solve_ivp
from scipy.special import erfc, expit
from scipy.stats import qmc

POINTS = 200


def _between(unit, *ranges):
    return [low + (high - low) * unit[:, [j]] for j, (low, high) in enumerate(ranges)]


def _solved(slope, start, t):
    """Integrate all runs as one system, and return (n_states, n_runs, n_points)."""
    start = np.array(start)
    found = solve_ivp(
        lambda _, y: np.ravel(slope(*y.reshape(start.shape))),
        t[[0, -1]],
        start.ravel(),
        t_eval=t,
        rtol=1e-8,
        atol=1e-11,
    )
    return found.y.reshape(len(start), -1, len(t))


def campbell(unit):
    """Campbell, McKay and Williams (2006): smooth, with no regimes."""
    (a, b, c, d), t = _between(unit, *[(-1, 5)] * 4), np.linspace(-90, 90, POINTS)
    return 10 + a * np.exp(-((t - 10 * b) ** 2) / (60 * a**2 + c**2)) + (b + d) * np.exp(0.002 * a * t), t


def oscillator(unit):
    """The step response of a damped oscillator."""
    mass, spring, damper, force, start = _between(unit, (0.7, 1.4), (4, 14), (0.2, 0.9), (2, 6), (-0.5, 0))
    t, decay, rest = np.linspace(0, 10, POINTS), damper / (2 * mass), force / spring
    rate = np.sqrt(spring / mass - decay**2)
    return rest + (start - rest) * np.exp(-decay * t) * (
        np.cos(rate * t) + decay / rate * np.sin(rate * t)
    ), t


def regimes(unit):
    """Three regimes with jumps between them, and curved borders."""
    (a, b, c, d, e), t = _between(unit, *[(0, 1)] * 5), np.linspace(0, 10, POINTS)
    kind = np.where(a + 0.6 * b**2 + 0.3 * np.sin(3 * c) > 1.1, 2, b + 0.8 * c * (1 - 0.5 * a) > 0.8)
    falling = (1 + 0.5 * d) * np.exp(-t * (0.3 + 0.4 * a)) + 0.2 * e
    ringing = 1 + 0.3 * d + (0.5 + 0.4 * e) * np.exp(-0.15 * t) * np.sin((1.5 + 0.5 * b) * t)
    rising = 1 + (1.5 + 0.7 * d) * (1 - np.exp(-t * (0.2 + 0.4 * c))) + 0.2 * e
    return np.choose(kind, [falling, ringing, rising]), t


def ignition(unit):
    """A sharp front after an Arrhenius delay, and then cooling."""
    start, pressure, mix, loss, width = _between(
        unit, (950, 1100), (0.8, 1.3), (0.7, 1.2), (0.03, 0.15), (0.04, 0.1)
    )
    t, delay = (
        np.linspace(0, 10, POINTS),
        3.2 * np.exp(8000 * (1 / start - 1 / 1025)) * pressure**-0.8 * mix**-0.4,
    )
    burnt = expit((t - delay) / width) * np.exp(-loss * width * np.logaddexp(0, (t - delay) / width))
    return start + 60 * np.minimum(t / delay, 1) ** 2 + 1400 * (1 - 1.5 * (mix - 1.05) ** 2) * burnt, t


def seir(unit):
    """The infectious share in an epidemic."""
    (r0, latent, sick, seed), t = (
        _between(unit, (1.6, 4), (2, 6), (3, 8), (-5, -3)),
        np.linspace(0, 250, POINTS),
    )

    def slope(s, e, i):
        return -r0 / sick * s * i, r0 / sick * s * i - e / latent, e / latent - i / sick

    return _solved(slope, [1 - 10**seed, 0 * seed, 10**seed], t)[2], t


def bistable(unit):
    """A damped, tilted double well."""
    x0, v0, damping, tilt, a = _between(unit, (-1, 1), (-1, 1), (0.8, 1.5), (-0.15, 0.15), (0.8, 1.3))
    t = np.linspace(0, 20, POINTS)
    return _solved(lambda x, v: (v, a * x - x**3 + tilt - damping * v), [x0, v0], t)[0], t


def paper(unit):
    """Auder and Iooss's example, with the group as a step function of two inputs."""
    (a, c, u, v), t = _between(unit, (0, np.pi / 2), (0, 100), (0, 3), (0, 2)), np.linspace(1, 71, POINTS)
    b, w = np.array([1, 3, 6])[u.astype(int).clip(0, 2)], np.array([1, 4])[v.astype(int).clip(0, 1)]
    return t * (w * np.cos(t + a) - b * np.log(t)) + c, t


def two_fronts(unit):
    """A heat-up and a quench, each at its own time."""
    up, lasts, height, drop, width = _between(unit, (1, 3.5), (2, 5), (1, 2), (0.5, 1), (0.05, 0.15))
    t = np.linspace(0, 10, POINTS)
    return height * (expit((t - up) / width) - drop * expit((t - up - lasts) / 0.1)) + 0.03 * t, t


def predators(unit):
    """The prey of Lotka and Volterra."""
    a, b, c, prey, hunters = _between(unit, (0.8, 1.3), (0.7, 1.2), (0.7, 1.3), (1.5, 3), (0.5, 1))
    t = np.linspace(0, 25, POINTS)
    return _solved(lambda x, y: (x * (a - b * y), y * (x - c)), [prey, hunters], t)[0], t


def plume(unit):
    """A tracer that passes a well, on a logarithmic grid."""
    speed, mixing, decay, mass = (
        10**each for each in _between(unit, (-0.5, 0.5), (-2.3, -1.5), (-2, -0.5), (0, 1))
    )
    t = np.geomspace(0.05, 20, POINTS)
    return mass / np.sqrt(mixing * t) * np.exp(-np.square(1 - speed * t) / (4 * mixing * t) - decay * t), t


def noisy_growth(unit):
    """Logistic growth, seen through noise."""
    (rate, start, top), t = _between(unit, (0.7, 2), (2, 7), (1, 2)), np.linspace(0, 10, POINTS)
    noise = np.random.default_rng(int(1e9 * unit[0, 0])).normal(0, 0.02, (len(unit), POINTS))
    return top * expit(2 * rate * (t - start)) + noise, t


PROBLEMS = {campbell: 4, oscillator: 6, regimes: 7, ignition: 8, seir: 6, bistable: 6, paper: 5}
OTHERS = {two_fronts: 6, predators: 5, plume: 5, noisy_growth: 4}


def design(problem, n_runs, seed=0, kind=qmc.LatinHypercube):
    return kind((PROBLEMS | OTHERS)[problem], seed=seed).random(n_runs)


def rod(unit, places):
    """The (n_runs, n_points, n_places) temperatures along a rod, whose end is heated while it loses heat."""
    heat, spread, loss, start, _ = (
        each[..., None] for each in _between(unit, (1, 2), (0.05, 0.2), (0, 0.3), (0, 0.2), (0, 1))
    )
    t = np.linspace(0.01, 5, 100)[:, None]
    return start + heat * erfc(places / np.sqrt(4 * spread * t)) * np.exp(-loss * t)


def with_regimes():
    """Return, by name, the function that gives each run's regime, its number of inputs, and of tests."""

    def jumps(unit):
        curves = regimes(unit)[0]
        return np.where(curves[:, -1] > 1.9, 2, curves[:, -1] > 0.6)

    return {
        "regimes": (jumps, PROBLEMS[regimes], 4000),
        "bistable": (lambda unit: 1 * (bistable(unit)[0][:, -1] > 0), PROBLEMS[bistable], 4000),
        "paper": (
            lambda unit: (3 * unit[:, 2]).astype(int).clip(0, 2) * 2 + (unit[:, 3] >= 0.5),
            PROBLEMS[paper],
            4000,
        ),
    }
