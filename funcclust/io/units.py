"""Convert between the units that runs are written in. Pint is loaded only when two of them differ."""

import re
from functools import cache
from typing import Any

from funcclust.arrays import Floats

# Spellings of simulation codes that Pint lacks, or takes for something else, as it does C for coulombs.
_SPELLINGS: tuple[tuple[str, Any], ...] = (
    (r"^(?i:deg(?:rees?)?[ _.]?)?°?\s?([CF])$", r"deg\1"),
    (r"^(?i:deg(?:rees?)?[ _.]?|°\s?)K$", "K"),
    (r"^(-+|1)$", "dimensionless"),
    (r"(?i)\b(psi|bar)a?\b|\b(sec|min|hr|hour|day|year|kg)s?\b", lambda word: (word[1] or word[2]).lower()),
    (r"\bK(?=Pa|g|W|J|N|m|Hz)", "k"),
    (r"\b(k?N)m\b", r"\1*m"),
    (r"^([^/()]+)/(m2|kg)[ .-]?K$", r"\1/(\2*K)"),
    (r"(?<=[^\W\d_])(-?\d)\b", r"**\1"),
    (r"(?<=\w)\.(?=[^\W\d])", "*"),
)
_SPECIES = re.compile(r"(?<=t) [A-Z][\w-]*")  # This matches the CO2 of Mt CO2/yr.
_ANGLE, _TURNS = re.compile(r"rpm|rps|rev|turn|rad|deg"), re.compile(r"rpm|rps|rev|Hz")


def convert(values: Floats, unit: str, target: str) -> Floats:
    """Return ``values`` in the ``target`` unit. If either unit is not stated, they are taken to agree.

    >>> round(convert(20.0, "°C", "K"), 2), convert(2.0, "m3/min", "m3 h-1")
    (293.15, 120.0)
    """
    line = conversion(unit, target)
    return values if line == (1, 0) else values * line[0] + line[1]


def conversion(unit: str, target: str) -> tuple[float, float]:
    """Return the factor and the offset that `convert` applies."""
    if unit == target or not (unit and target):
        return 1, 0
    if (line := _conversion(unit, target)) is None:
        raise ValueError(f"{unit} cannot be converted to {target}")
    return line


@cache
def _conversion(unit: str, target: str) -> tuple[float, float] | None:
    """Return the factor and the offset that lead from one unit to another, or None."""
    if re.search(
        r"(?:\*\*|\^)[^A-Za-z]*(?:\*\*|\^|\d{3})", f"{unit} x {target}"
    ):  # Pint could hang on a huge power.
        return None
    if (gas := _SPECIES.search(unit)) and gas[0] in target:
        unit, target = (each.replace(gas[0], "") for each in (unit, target))
    angles = [bool(_ANGLE.search(each)) for each in (unit, target)]
    # Pint takes a hertz for a radian a second.
    if angles[0] != angles[1] and _TURNS.search(f"{unit} {target}"):
        unit, target = (
            each if angle else f"({each})*turn" for each, angle in zip((unit, target), angles, strict=True)
        )
    try:
        new = _quantity(1, target).units
        zero, one, two = (_quantity(number, unit).m_as(new) for number in (0.0, 10.0, 20.0))
    except Exception:  # Pint's parser raises errors of many kinds.
        # Many codes write in capitals, so KG/S is kg/s. MW and mW were told apart above.
        return (1, 0) if unit.casefold() == target.casefold() else None
    if abs(two - 2 * one + zero) > 1e-9 * abs(one - zero):  # Decibels are not linear.
        return None
    return float(f"{(one - zero) / 10:.13g}"), float(f"{zero:.13g}")


def _quantity(number: float, unit: str) -> Any:
    for pattern, spelling in _SPELLINGS:
        unit = re.sub(pattern, spelling, unit)
    return _registry().Quantity(number, unit)


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()
