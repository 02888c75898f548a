"""What `explain` claims, against laws whose thresholds and probabilities are known."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from benchmarks.calibration.laws import SIZES
from benchmarks.measure import header, row
from funcclust.analysis.rules.explanation import Explanation
from funcclust.analysis.rules.study import explain

NAMES = ["a", "b", "c", "d", "e"]  # Only the first two have an effect.
NEW_RUNS = 100_000
TRIALS = dict(zip(SIZES, (20, 30, 15, 4, 2), strict=True))
STOP_CUT, STOP_RISKS = 0.6, (0.03, 0.3)


@dataclass(frozen=True)
class Law:
    """Cluster 1 is likely where the quantiles of `a` and `b` are both above their `cuts`."""

    cuts: tuple[float, float] = (0.3, 0.3)
    chances: tuple[float, float] = (0.0, 1.0)  # Of cluster 1, outside and inside that corner.
    smooth: bool = False  # The chance rises along a diagonal instead, so no threshold is true.
    repeats: int = 1
    random_code: bool = False  # Each replicate draws its own cluster.
    stops: bool = False  # Runs stop early where `b` is large, and half of those are undecided.
    scale: Callable[[Any], Any] = lambda quantiles: quantiles

    def chance(self, quantiles: np.ndarray) -> np.ndarray:
        if self.smooth:
            return np.asarray(expit(8 * (quantiles[:, :2].sum(axis=1) - 1)))
        return np.take(self.chances, (quantiles[:, :2] > self.cuts).all(axis=1))

    def risk(self, quantiles: np.ndarray) -> np.ndarray:
        return np.take(STOP_RISKS if self.stops else (0, 0), quantiles[:, 1] > STOP_CUT)

    def table(self, quantiles: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(self.scale(quantiles), columns=NAMES)


LAWS = {
    "exact": Law(),
    "noisy labels": Law(chances=(0.15, 0.85)),
    "smooth boundary": Law(smooth=True),
    "replicates": Law(chances=(0.05, 0.95), repeats=5),
    "random replicates": Law(chances=(0.15, 0.85), repeats=5, random_code=True),
    "early stops": Law(chances=(0.05, 0.95), stops=True),
    "heavy tails": Law(chances=(0.05, 0.95), scale=lambda quantiles: np.exp(3 * ndtri(quantiles))),
    "rare": Law(cuts=(0.8, 0.83)),
    "rare and weak": Law(cuts=(0.7, 0.5), chances=(0.02, 0.3)),
}


def explained(law: Law, n_runs: int, rng: np.random.Generator, related: bool = True) -> Explanation:
    """Draw a campaign and explain it. If not `related`, the inputs given are not those that were run."""

    def by_design(*shape: int) -> np.ndarray:
        return np.repeat(rng.random((n_runs // law.repeats, *shape)), law.repeats, axis=0)

    quantiles = by_design(len(NAMES))
    labels = (rng.random(n_runs) if law.random_code else by_design()) < law.chance(quantiles)
    stopped = rng.random(n_runs) < law.risk(quantiles)
    decided = ~stopped | (rng.random(n_runs) < 0.5)
    table = law.table(quantiles if related else by_design(len(NAMES)))
    if law.repeats > 1:
        table["seed"] = rng.integers(2**31, size=n_runs)
    return explain(table, np.arange(n_runs), labels, stopped, decided=decided, random_state=rng)


def noise_trials(law: Law, n_runs: int, n_trials: int, rng: np.random.Generator) -> Counter[str]:
    """Count the verdicts on unrelated inputs, and those of them that are false."""
    tally: Counter[str] = Counter()
    for _ in range(n_trials):
        result = explained(law, n_runs, rng, related=False)
        for part in filter(None, [result, result.stopped_early]):
            tally.update({"verdicts": 1, "false": part.informative})
    return tally


def effect_trials(law: Law, n_runs: int, n_trials: int, rng: np.random.Generator) -> Counter[str]:
    """Count what is found of a real effect, and which of the intervals and ranges hold the truth."""
    quantiles = rng.random((NEW_RUNS, len(NAMES)))
    new, chance, risk = law.table(quantiles), law.chance(quantiles), law.risk(quantiles)
    tally: Counter[str] = Counter()
    for _ in range(n_trials):
        result = explained(law, n_runs, rng)
        roles = [result.roles.get(name) for name in NAMES]
        tally.update(
            {
                "trials": 1,
                "found": result.informative,
                "with a rule": any(rule.cluster == 1 for rule in result.rules),
                "dismissed": "little or no help" in roles[:2],
                "credited": "telling" in roles[2:],
            }
        )
        cuts = {} if law.smooth else dict(zip(NAMES, law.cuts, strict=False))
        parts = [(result, chance, 1 - risk / 2, cuts), (result.stopped_early, risk, 1, {"b": STOP_CUT})]
        for part, truth, kept, true_cuts in parts:
            for rule in part.rules if part else []:
                weights = kept * np.all([condition.holds(new) for condition in rule.conditions], axis=0)
                precision = np.average(truth if rule.cluster else 1 - truth, weights=weights)
                low, high = rule.precision_interval
                tally.update({"rules": 1, "held": int(low <= precision <= high), "width": high - low})
                # A threshold on an input without effect has no true place, and counts as a miss.
                for each in rule.conditions if true_cuts else []:
                    cut = law.scale(true_cuts.get(each.input, np.nan))
                    for low, high in filter(None, [each.low_range, each.high_range]):
                        tally.update({"thresholds": 1, "placed": int(low <= cut <= high)})
    return tally


def _figures(tally: Counter[str]) -> list[str]:
    def share(part: str, whole: str) -> str:
        return f"{tally[part] / tally[whole]:.1%} of {tally[whole]:,}" if tally[whole] else "-"

    found = [f"{tally[name] / tally['trials']:.0%}" for name in ("found", "with a rule")]
    width = f"{tally['width'] / tally['rules']:.2f}" if tally["rules"] else "-"
    return [share("false", "verdicts"), *found, share("held", "rules"), width, share("placed", "thresholds")]


def main() -> None:
    columns = "Said of noise", "Effect found", "With a rule", "Interval holds", "Width", "Range holds"
    header("Law", "Runs", *columns)
    tallies = {}
    for number, (name, law) in enumerate(LAWS.items()):
        for n_runs, n_trials in TRIALS.items():
            trial = law, n_runs, n_trials, np.random.default_rng([number, n_runs])
            tallies[name, n_runs] = noise_trials(*trial) + effect_trials(*trial)
            row(name, n_runs, *_figures(tallies[name, n_runs]))
    for title, groups in [("Law", LAWS), ("Runs", SIZES)]:
        header(title, *columns)
        for group in groups:
            row(group, *_figures(sum((tally for key, tally in tallies.items() if group in key), Counter())))
    total = sum(tallies.values(), Counter())
    header("Campaigns", "An input with an effect is called no help", "One without is called telling")
    row(total["trials"], total["dismissed"], total["credited"])


if __name__ == "__main__":
    main()
