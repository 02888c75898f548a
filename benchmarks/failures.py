"""Problems of reliability, each with the laws of its inputs, a limit, and the true chance of passing it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import gumbel_r, lognorm, norm, qmc, uniform

import funcclust as fc
from benchmarks import responses


@dataclass(frozen=True)
class Problem:
    name: str
    code: Callable  # It takes a column for each input, and returns a number or a curve for each run.
    laws: dict
    limit: dict
    known: float | None = None  # The chance by quadrature or importance sampling, if it is published.

    def inputs_at(self, unit):
        return pd.DataFrame(
            {name: law.ppf(u) for (name, law), u in zip(self.laws.items(), unit.T, strict=True)}
        )

    def outputs(self, inputs):
        return self.code(*(inputs[name].to_numpy() for name in self.laws))

    def fit(self, inputs, seed):
        return fc.Surrogate(["plain"], random_state=seed).fit(inputs, self.outputs(inputs))

    @cached_property
    def truth(self):
        if self.known:
            return self.known
        outputs = self.outputs(self.inputs_at(qmc.Sobol(len(self.laws), seed=0).random(1 << 18)))
        outputs = outputs.reshape(len(outputs), -1)
        passed = outputs > self.limit["above"] if "above" in self.limit else outputs < self.limit["below"]
        return float(passed.any(axis=1).mean())


def _oscillator(m, c1, c2, r, t1, force):
    m, c1, c2, r, t1, force = (each[:, None] for each in (m, c1, c2, r, t1, force))
    t, w = np.linspace(0, 6, 200), np.sqrt((c1 + c2) / m)
    return force * (np.cos(w * np.maximum(t - t1, 0)) - np.cos(w * t)) / (3 * r * m * w**2)


def _four_branches(a, b):
    return np.minimum(3 + 0.1 * (a - b) ** 2 - abs(a + b) / 2**0.5, 6 / 2**0.5 - abs(a - b))


def _shaft(strength, length, force, torque, diameter):
    return strength - 32 / (np.pi * diameter**3) * np.hypot(force * length / 4, torque)


def _flood(flow, friction, down, up):
    return down + (flow.clip(1) / (300 * friction * np.sqrt((up - down) / 5000))) ** 0.6


def _on_cube(problem):
    return lambda *columns: problem(np.column_stack(columns))[0]


def _cube(count):
    return {f"x{i}": uniform() for i in range(count)}


def _noisy(a, b):
    return a + b**2 + np.random.default_rng(int(1e9 * a[0])).normal(0, 0.2, len(a))


_SPRING = {
    "m": norm(1, 0.05),
    "c1": norm(1, 0.1),
    "c2": norm(0.1, 0.01),
    "r": norm(0.5, 0.05),
    "t1": norm(1, 0.2),
}
_NORMAL = {"a": norm(), "b": norm()}
PROBLEMS = [
    Problem("oscillator", _oscillator, _SPRING | {"F": norm(1, 0.2)}, {"above": 1}, 2.862e-2),
    Problem("four branches", _four_branches, _NORMAL, {"below": 0}, 4.457e-3),
    Problem("oscillator, rare", _oscillator, _SPRING | {"F": norm(0.6, 0.1)}, {"above": 1}, 9.14e-6),
    Problem("parabola", lambda a, b: 0.1 * (a - b) ** 2 - (a + b) / 2**0.5 + 2.5, _NORMAL, {"below": 0}),
    Problem(
        "shaft",
        _shaft,
        {
            "s": uniform(70, 10),
            "l": norm(400, 0.1),
            "F": gumbel_r(1342, 273),
            "T": norm(2.5e5, 3.5e4),
            "d": norm(36, 0.1),
        },
        {"below": 0},
    ),
    Problem(
        "flood",
        _flood,
        {
            "Q": gumbel_r(1013, 558),
            "K": lognorm(0.25, scale=30),
            "down": uniform(49, 2),
            "up": uniform(54, 2),
        },
        {"above": 55},
    ),
    Problem(
        "Ishigami",
        lambda a, b, c: np.sin(a) * (1 + 0.1 * c**4) + 7 * np.sin(b) ** 2,
        dict.fromkeys("abc", uniform(-np.pi, 2 * np.pi)),
        {"above": 10},
    ),
    Problem("ignition", _on_cube(responses.ignition), _cube(6), {"above": 2480}),
    Problem("jumps", _on_cube(responses.regimes), _cube(5), {"above": 2.2}),
    Problem("noise", _noisy, _cube(2), {"above": 1.6}),
]
