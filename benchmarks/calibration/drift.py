"""How often a batch is called unlike the fitted runs, when its law is the same and when it is not."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import funcclust as fc
from benchmarks.calibration.laws import N_POINTS, Draw, clean
from benchmarks.calibration.outliers import FENCE_LAWS
from benchmarks.measure import header, row

CODES = Path(__file__).parents[3] / "shared" / "data" / "codes"
Law = Callable[[int, np.random.Generator], Draw]


def white_noise(n_runs: int, rng: np.random.Generator) -> Draw:
    """There are no clusters, so any that are fitted suit only the fitted runs."""
    return clean(n_runs, rng)._replace(curves=rng.normal(size=(n_runs, N_POINTS)))


def waves(n_runs: int, rng: np.random.Generator) -> Draw:
    """Two frequencies at any phase, which the values do not tell apart."""
    draw = clean(n_runs, rng)
    angles = np.outer(20 + 25 * draw.regimes, np.linspace(0, 1, N_POINTS)) + rng.uniform(0, 7, (n_runs, 1))
    return draw._replace(
        curves=rng.normal(1, 0.1, (n_runs, 1)) * np.sin(angles) + rng.normal(0, 0.1, angles.shape)
    )


MODELS: dict[str, Callable[..., Any]] = {
    "automatic k": fc.CurveClustering,
    "k = 2": partial(fc.CurveClustering, 2, trim=True),
    "k = 8": partial(fc.CurveClustering, 8),
    "shape, k = 3": partial(fc.CurveClustering, 3, compare="shape"),
    "elastic, k = 2": partial(fc.CurveClustering, 2, compare="elastic"),
    "`ShapeClustering(3)`": partial(fc.ShapeClustering, 3),
    "`CurveMixture(3)`": partial(fc.CurveMixture, 3),
    "`CurveHierarchy(4)`": partial(fc.CurveHierarchy, 4),
}
LAWS: dict[str, Law] = FENCE_LAWS | {law.__name__: law for law in (white_noise, waves)}


def trial(model: str, law: Law, seed: int) -> list[bool]:
    """Test four batches of 60 runs against 120 fitted ones: one unchanged, and three changed."""
    rng = np.random.default_rng(seed)
    fitted, same = MODELS[model](random_state=seed).fit(law(120, rng).curves), law(60, rng).curves
    many = law(600, rng)
    common = many.regimes == np.bincount(many.regimes).argmax()
    others = np.vstack([many.curves[common][:15], many.curves[~common][:45]])
    return [fitted.drift(batch).found for batch in (same, same * 1.15, same + 100, others)]


def halves_trial(path: Path, k: int | str, seed: int) -> list[bool]:
    """Fit a random half of a campaign's designs, and test the other half: as it is, and changed."""
    campaign = np.load(path)
    values, grid = campaign["values"], campaign["grid"]
    settings = campaign["inputs"][:, campaign["input_names"] != "seed"]
    designs = np.unique(settings, axis=0, return_inverse=True)[1].ravel()
    half = np.random.default_rng(seed).permutation(designs.max() + 1)[designs] % 2 == 0
    model = fc.CurveClustering(k, random_state=seed).fit(values[half], grid=grid)
    return [model.drift(values[~half] * factor, grid).found for factor in (1, 1.15, 5)]


def main() -> None:
    warnings.simplefilter("ignore", fc.Caution)
    header("Model", "Same law", "15% larger", "100 higher", "Other shares")
    for model in MODELS:
        found = [trial(model, law, seed) for law in LAWS.values() for seed in range(6)]
        row(model, *(f"{count} of {len(found)}" for count in np.sum(found, axis=0)))
    header("Halves of campaigns", "Same law", "15% larger", "5 times as large")
    for k in ("auto", 4) if CODES.is_dir() else ():
        found = [halves_trial(path, k, seed) for path in sorted(CODES.glob("*.npz")) for seed in range(5)]
        row(f"k = {k}", *(f"{count} of {len(found)}" for count in np.sum(found, axis=0)))


if __name__ == "__main__":
    main()
