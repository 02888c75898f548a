"""``funcclust sample-size``: how many curves a target needs."""

from typing import Any

from funcclust.cli.arguments import Flag, Modelling, Reading


def sample_size(
    *pilot: str,
    tolerance: str = "1%",
    confidence: str = "95%",
    coverage: str = "95%",
    share: str = "50%",
    precision: str = "5%",
    rarity: str = "1%",
    distortion: float | None = None,
    sq_norm_bound: float | None = None,
    loss_bound: float | None = None,
    spread: float | None = None,
    truncation_bound: float | None = None,
    sq_radius: float | None = None,
    decay: float | None = None,
    as_printed: Flag = False,
    modelling: Modelling = Modelling(),
    reading: Reading = Reading(),
) -> None:
    """Say how many runs each question needs: a safety limit, a share, a rare regime, or the distortion.

    The first three answers need no data. The distortion is the mean loss, and the loss of a curve is its
    squared L2 distance to the nearest centre. The tolerance and all bounds are in those squared units.

    For the distortion, name some pilot runs. The constants that you do not give are estimated from them, with
    a margin that is larger for a small pilot. Without a pilot, give --sq-norm-bound or --loss-bound.

    Parameters
    ----------
    pilot
        Files, folders or patterns of pilot runs. Their inputs must be drawn from the same distribution as
        those of the campaign.
    tolerance
        The error that you accept in the distortion: a number, or a percentage of it.
    confidence
        The probability with which each answer must hold, such as 95% or 0.95.
    coverage
        The share of all possible runs that must stay under the safety limit (Wilks's limit).
    share
        A rough guess of the share of runs in a regime that you want to measure. 50% needs the most runs.
    precision
        How closely you want to know that share. 5% means give or take 5 percentage points.
    rarity
        The share of runs in the rarest regime that the campaign must not miss.
    distortion
        A rough value of the distortion. Needed if --tolerance is a percentage and there is no pilot.
    sq_norm_bound
        B: the largest squared distance from a curve to one fixed curve, such as the mean.
    loss_bound
        The largest possible loss. By default it is estimated from the pilot, or is 4 times --sq-norm-bound if
        you give that.
    spread
        The standard deviation of the loss.
    truncation_bound
        The most that keeping only --n-basis coefficients can change the distortion.
    sq_radius
        A bound R on how rough the curves are: the basis coefficients a_j of every curve must satisfy sum(j^p
        a_j^2) <= R. Give it with --decay.
    decay
        The exponent p in the sum of --sq-radius. Unless you give --n-basis, the number of coefficients that
        needs the fewest runs is then chosen.
    as_printed
        Use the constants printed by Auder and Iooss in place of the proved ones.
    """
    from funcclust.analysis.bounds.arguments import fraction, positive
    from funcclust.bounds import Smoothness, plan_sample_size

    if (sq_radius is None) != (decay is None):
        raise ValueError("--sq-radius and --decay describe the coefficients together. Give both or neither.")
    if modelling.method != "centers":
        raise ValueError(
            f"The bounds hold for --method centers, and not for {modelling.method}. Leave out --method."
        )
    error = float(positive("--tolerance", _parse_number("--tolerance", tolerance)))
    risk = 1 - float(fraction("--confidence", _parse_number("--confidence", confidence)))
    shares = {"--coverage": coverage, "--share": share, "--precision": precision, "--rarity": rarity}
    fractions = (float(fraction(name, _parse_number(name, text))) for name, text in shares.items())
    counts = _counting(1 - risk, *fractions)
    if not pilot and sq_norm_bound is None and loss_bound is None and sq_radius is None:
        print(
            f"{counts}Name pilot runs, as in: funcclust sample-size runs/ -k 6. Or give --sq-norm-bound or "
            "--loss-bound, as in: funcclust sample-size --tolerance 0.5 --sq-norm-bound 1000 -k 6"
        )
        return
    relative = "%" in tolerance
    if relative and distortion is not None:
        error, relative = error * float(positive("--distortion", distortion)), False
    known: dict[str, Any] = {
        "sq_norm_bound": sq_norm_bound,
        "loss_bound": loss_bound,
        "spread": spread,
        "truncation_bound": truncation_bound,
        "as_printed": as_printed,
    }
    if sq_radius is not None and decay is not None:
        exponent = positive("--decay", decay)
        known["smoothness"] = Smoothness(sq_radius, lambda index: index**exponent)
    if pilot:
        from funcclust.estimators import CurveClustering
        from funcclust.sizing import SmallPilotError, plan_from_pilot

        known["relative_tolerance" if relative else "tolerance"] = error
        model = CurveClustering(**modelling.params())
        try:
            print(f"{counts}{plan_from_pilot(reading.open(pilot).whole(), model, risk=risk, **known)}")
        except SmallPilotError as refusal:
            print(f"{counts}{refusal}")
        return
    if relative:
        raise ValueError(
            f"--tolerance {tolerance} is a share of --distortion. Give --distortion too, or give the "
            "tolerance as a plain number."
        )
    sizes = {"n_clusters": modelling.n_clusters, "n_basis": modelling.n_basis}
    known |= {name: size for name, size in sizes.items() if size != "auto"}
    print(f"{counts}{plan_sample_size(error, risk, **known)}")


def _counting(confidence: float, coverage: float, share: float, precision: float, rarity: float) -> str:
    from funcclust.bounds import runs_for_share, runs_to_see, wilks
    from funcclust.words import percent

    first, second, third = (wilks(coverage, confidence, order) for order in (1, 2, 3))
    return (
        f"With {percent(confidence)} confidence, and independent runs:\n\n"
        f"What limit do {percent(coverage)} of all runs stay under (Wilks)?\n"
        f"  {first:,} runs, taking the highest peak; {second:,} for the second highest, "
        f"{third:,} for the third.\n"
        f"How common is a regime of about {percent(share)}, give or take {100 * precision:g} points?\n"
        f"  {runs_for_share(share, precision, confidence):,} runs.\n"
        f"Is there a regime as rare as {percent(rarity)}?\n"
        f"  {runs_to_see(rarity, confidence):,} runs to see it once, and "
        f"{runs_to_see(rarity, confidence, 5):,} to see the five that a cluster needs.\n\n"
        "How far does a run lie from its centre, on average (the distortion of Auder and Iooss)?\n"
    )


def _parse_number(option: str, text: str) -> float:
    number = text.strip()
    try:
        return float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        raise ValueError(
            f"{option} must be a number or a percentage, such as 0.95 or 95%; got {text!r}."
        ) from None
