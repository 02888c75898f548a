"""``funcclust sample-size``: how many curves a target needs."""

from typing import Annotated

from cyclopts import Parameter


def sample_size(
    *,
    tolerance: str = "1%",
    confidence: str = "95%",
    distortion: float | None = None,
    sq_norm_bound: float | None = None,
    loss_bound: float | None = None,
    spread: float | None = None,
    n_clusters: Annotated[int | None, Parameter(alias="-k")] = None,
    n_basis: int | None = None,
    truncation_bound: float | None = None,
    sq_radius: float | None = None,
    decay: float | None = None,
    as_printed: Annotated[bool, Parameter(negative="")] = False,
) -> None:
    """Say how many curves are needed to know the distortion within a tolerance.

    The loss of a curve is its squared L2 distance to the nearest centre. The distortion is the
    expected loss. The tolerance and all bounds are in those squared units.

    Parameters
    ----------
    tolerance
        The error accepted: a number, or a percentage of --distortion.
    confidence
        The probability of meeting the tolerance, such as 95% or 0.95.
    distortion
        A rough value of the distortion, for a tolerance in percent.
    sq_norm_bound
        B: the largest squared distance from a curve to one fixed curve, such as the mean.
    loss_bound
        The largest possible loss; 4 B if not given.
    spread
        The standard deviation of the loss.
    n_clusters
        The number of clusters.
    n_basis
        The number of coefficients kept. With --sq-radius and --decay, the best one if not given.
    truncation_bound
        The most that keeping only --n-basis coefficients can change the distortion.
    sq_radius
        R, if the coefficients a_j of every curve satisfy sum(j^p a_j^2) <= R.
    decay
        The exponent p in that sum.
    as_printed
        Use the constants printed by Auder and Iooss in place of the proved ones.
    """
    from funcclust.bounds import Smoothness, plan_sample_size
    from funcclust.bounds.arguments import fraction, positive

    if (sq_radius is None) != (decay is None):
        raise ValueError("--sq-radius and --decay describe the coefficients together. Give both or neither.")
    if sq_norm_bound is None and loss_bound is None and sq_radius is None:
        raise ValueError(
            "Give a bound on the curves with --sq-norm-bound or --loss-bound, for example: "
            "funcclust sample-size --tolerance 0.5 --sq-norm-bound 1000 -k 6"
        )
    error = float(positive("--tolerance", _parse_number("--tolerance", tolerance)))
    if "%" in tolerance:
        if distortion is None:
            raise ValueError(
                f"--tolerance {tolerance} is a share of --distortion. Give that, or a plain number."
            )
        error *= float(positive("--distortion", distortion))
    smoothness = None
    if sq_radius is not None and decay is not None:
        exponent = positive("--decay", decay)
        smoothness = Smoothness(sq_radius, lambda index: index**exponent)
    plan = plan_sample_size(
        error,
        1 - float(fraction("--confidence", _parse_number("--confidence", confidence))),
        sq_norm_bound=sq_norm_bound,
        loss_bound=loss_bound,
        spread=spread,
        n_clusters=n_clusters,
        n_basis=n_basis,
        truncation_bound=truncation_bound,
        smoothness=smoothness,
        as_printed=as_printed,
    )
    print(plan)


def _parse_number(option: str, text: str) -> float:
    number = text.strip()
    try:
        return float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        raise ValueError(
            f"{option} must be a number or a percentage, such as 0.95 or 95%; got {text!r}."
        ) from None
