"""How many curves a target needs, by every bound that applies, side by side."""

import textwrap
from dataclasses import dataclass
from itertools import groupby

from funcclust.analysis.bounds.arguments import fraction, non_negative, positive
from funcclust.analysis.bounds.convergence import DimensionFree, Excess, FixedCenters, RandomProjection
from funcclust.analysis.bounds.intervals import Interval, Method, held_out_size, unseen_share
from funcclust.analysis.bounds.smoothness import ALL_TERMS, Smoothness
from funcclust.words import percent

MEASURE = "How many fresh curves measure the distortion of given centres?"
OPTIMIZE = "How many training curves bring the sample's best centres close to the best possible?"
HELD_OUT: dict[Method, str] = {
    "betting": "Held-out interval, betting",
    "bernstein": "Held-out interval, empirical Bernstein",
    "hoeffding": "Held-out interval, Hoeffding",
}


@dataclass(frozen=True)
class Requirement:
    """The number of curves that one bound or interval needs. It is one line of a `Plan`.

    Attributes
    ----------
    method, question
        Its name, and the question that it answers.
    n_curves
        The curves needed, or None if no number is enough.
    n_basis
        The coefficients or random directions that go with that number, if the method has any.
    note
        A caveat, or the reason why the target is out of reach.
    """

    method: str
    question: str
    n_curves: int | None
    n_basis: int | None = None
    note: str = ""

    def __str__(self) -> str:
        size = "unreachable" if self.n_curves is None else _format_count(self.n_curves)
        details = [f"d = {_format_count(self.n_basis)}" if self.n_basis else "", self.note]
        return f"{self.method:<40}{size:>12}  {'; '.join(filter(None, details))}".rstrip()


@dataclass(frozen=True)
class Plan:
    """The number of curves that each method needs to meet a `tolerance` at a `risk`. Print it to read it.

    `requirements` has one entry for each method, `recommended` is the one to follow, and `notes` says what
    they assume. A plan that was made from pilot curves also has their `estimate` of the distortion.
    """

    tolerance: float
    risk: float
    requirements: tuple[Requirement, ...]
    recommended: Requirement
    notes: tuple[str, ...]
    estimate: Interval | None = None

    def __str__(self) -> str:
        confidence = 100 * (1 - self.risk)
        lines = [f"Target: an error of at most {self.tolerance:g}, with {confidence:g}% confidence."]
        if self.estimate is not None:
            lines.insert(0, textwrap.fill(f"Held-out distortion of the pilot: {self.estimate}", 88))
        for question, group in groupby(self.requirements, lambda requirement: requirement.question):
            lines += ["", question, *(f"  {requirement}" for requirement in group)]
        advice = (
            f"Recommended: {self.recommended.n_curves:,} curves kept out of the fit "
            f"({self.recommended.method}). "
            "They measure the centres that you have, but do not show that no better ones exist."
        )
        for paragraph in (advice, *self.notes):
            lines += ["", textwrap.fill(paragraph, 88)]
        return "\n".join(lines)


def plan_sample_size(
    tolerance: float,
    risk: float = 0.05,
    *,
    sq_norm_bound: float | None = None,
    loss_bound: float | None = None,
    spread: float | None = None,
    n_clusters: int | None = None,
    n_basis: int | None = None,
    truncation_bound: float | None = None,
    smoothness: Smoothness | None = None,
    as_printed: bool = False,
    pilot_size: int | None = None,
    n_values: int | None = None,
) -> Plan:
    """Compare the numbers of curves that the bounds need to meet a tolerance.

    A bound is left out of the plan if you do not give the constants that it needs. The manual's page on the
    mathematics defines `tolerance`, `risk`, `sq_norm_bound`, `loss_bound` and `as_printed`.

    Parameters
    ----------
    spread
        The standard deviation of the loss.
    n_clusters
        The number of clusters, k. The bounds on the number of training curves need it.
    n_basis, truncation_bound
        The number of basis coefficients that are kept, d, and the most that dropping the others can change
        the distortion. The theorem of Auder and Iooss uses them.
    smoothness
        How fast the coefficients decay. The truncation bound, `sq_norm_bound` and the best `n_basis` follow
        from it, unless you give them.
    pilot_size
        The number of curves from which the constants were estimated, if they were.
    n_values
        The number of values in one curve, to tell whether a random projection would reduce it.

    Examples
    --------
    >>> plan = plan_sample_size(0.01, sq_norm_bound=1, spread=0.1, n_clusters=6)
    >>> plan.recommended.method, plan.recommended.n_curves
    ('Held-out interval, betting', 3150)
    """
    positive("tolerance", tolerance)
    fraction("risk", risk)
    if sq_norm_bound is None and smoothness is not None:
        sq_norm_bound = smoothness.sq_norm_bound
    if sq_norm_bound is not None:
        positive("sq_norm_bound", sq_norm_bound)
        loss_bound = 4 * sq_norm_bound if loss_bound is None else loss_bound
    if loss_bound is None:
        raise ValueError("A sample size needs a bound on the curves. Give sq_norm_bound or loss_bound.")
    if truncation_bound is not None and n_basis is None:
        raise ValueError(
            f"truncation_bound={truncation_bound:g} holds for one n_basis. Give the n_basis for which you "
            "computed it."
        )
    positive("loss_bound", loss_bound)
    if spread is not None and non_negative("spread", spread) > loss_bound:
        raise ValueError(
            f"Losses of at most {loss_bound:g} cannot have spread={spread:g}. "
            "Give their standard deviation, not their variance."
        )

    requirements = []
    for method, name in HELD_OUT.items():
        if spread is not None or method == "hoeffding":
            size = held_out_size(tolerance, risk, spread, loss_bound, method)
            note = "" if method == "hoeffding" else "forecast from the spread"
            requirements.append(Requirement(name, MEASURE, size, note=note))
    recommended = min(requirements, key=lambda requirement: requirement.n_curves or 0)
    notes = []
    if spread is None:
        notes.append("Give the spread (standard deviation) of the loss: it usually saves most of the curves.")
    if tolerance >= loss_bound:
        notes.append(f"The target is vacuous: no loss exceeds {loss_bound:g}, so any estimate meets it.")
    if sq_norm_bound is not None:
        size = FixedCenters(sq_norm_bound, as_printed).sample_size(tolerance, risk / 2)
        note = "two-sided; as printed, unproved" if as_printed else "two-sided"
        requirements.append(Requirement("Proposition 1 of Auder and Iooss", MEASURE, size, note=note))
    if sq_norm_bound is None or n_clusters is None:
        notes.append(
            "The bounds on training curves need the number of clusters and a bound on the squared norm."
        )
    else:
        size = DimensionFree(sq_norm_bound, n_clusters).sample_size(tolerance, risk)
        requirements.append(Requirement("Dimension-free bound", OPTIMIZE, size))
        projection = _random_projection(tolerance, risk, sq_norm_bound, n_clusters, as_printed, n_values)
        requirements.append(projection)
        if n_basis is None and smoothness is None:
            notes.append("The theorem of Auder and Iooss needs the number of coefficients, or their decay.")
        else:
            requirements.append(
                _theorem(tolerance, risk, sq_norm_bound, n_clusters, n_basis, truncation_bound, smoothness)
            )
    if pilot_size is not None:
        notes.append(
            f"The constants are estimates from {pilot_size:,} pilot curves, so no line is a guarantee: "
            f"a regime of up to {percent(unseen_share(risk, pilot_size))} of the runs may be missing from "
            "the pilot, and would raise them. Every line assumes independent runs, which replicates are not."
        )
    return Plan(tolerance, risk, tuple(requirements), recommended, tuple(notes))


def _random_projection(
    tolerance: float,
    risk: float,
    sq_norm_bound: float,
    n_clusters: int,
    as_printed: bool,
    n_values: int | None,
) -> Requirement:
    # Half of the tolerance goes to the projection, and half to sampling.
    share = tolerance / (2 * sq_norm_bound)
    eps = min(0.5, share / 4 if as_printed else share / (2 + share))
    bound = RandomProjection(sq_norm_bound, n_clusters, eps, as_printed)
    size = bound.sample_size(tolerance, risk)
    note = f"eps = {eps:.2g}" + ("; as printed" if as_printed else "")
    dimension = bound.dimension(size, risk)
    if n_values is None:
        note += "; reduces nothing unless a curve has more than d values"
    elif dimension >= n_values:
        note += f"; reduces nothing, as a curve has only {n_values:,} values"
    return Requirement("Random projection", OPTIMIZE, size, dimension, note)


def _theorem(
    tolerance: float,
    risk: float,
    sq_norm_bound: float,
    n_clusters: int,
    n_basis: int | None,
    truncation_bound: float | None,
    smoothness: Smoothness | None,
) -> Requirement:
    name, note = "Theorem of Auder and Iooss", ""
    if smoothness is not None and truncation_bound is None:
        # The floor is lowest if every coefficient is kept.
        bound = smoothness.excess(n_clusters, ALL_TERMS if n_basis is None else n_basis, sq_norm_bound)
        if n_basis is None and tolerance > bound.floor:
            n_basis, size = smoothness.best_sample_size(n_clusters, tolerance, risk, sq_norm_bound)
            return Requirement(name, OPTIMIZE, size, n_basis, "best d")
    else:
        assert n_basis is not None
        note = "truncation ignored" if truncation_bound is None else ""
        bound = Excess(sq_norm_bound, n_clusters, n_basis, truncation_bound or 0.0)
    if tolerance <= bound.floor:
        return Requirement(name, OPTIMIZE, None, n_basis, f"needs a tolerance above {bound.floor:g}")
    return Requirement(name, OPTIMIZE, bound.sample_size(tolerance, risk), n_basis, note)


def _format_count(number: int) -> str:
    return f"{number:,}" if number < 10**9 else f"{number:.2e}"
