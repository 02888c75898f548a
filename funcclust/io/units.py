"""Convert between the units that runs are written in. Pint is loaded only when two of them differ."""

import re
from functools import cache
from typing import Any

import numpy as np

from funcclust.arrays import Floats
from funcclust.io.notes import Remark, Topic

# Spellings of simulation codes that Pint lacks, or takes for something else, as it does C for coulombs.
_SPELLINGS: tuple[tuple[str, Any], ...] = (
    (r"^(?i:deg(?:rees?)?[ _.]?)?°?\s?([CF])(?:elsius|ahrenheit)?$", r"deg\1"),
    (r"\bbbl\b", "oil_barrel"),
    (r"(?<=[kMGT]W)_?(?:e|el)\b", ""),
    (r"^(?i:deg(?:rees?)?[ _.]?|°\s?)K$", "K"),
    (r"^(-+|1)$", "dimensionless"),
    (r"(?i)\b(psi|bar)a?\b|\b(sec|min|hr|hour|day|year|kg)s?\b", lambda word: (word[1] or word[2]).lower()),
    (r"\bK(?=Pa|g|W|J|N|m|Hz)", "k"),
    (r"\b(k?N)m\b", r"\1*m"),
    (r"^([^/()]+)/(m2|kg)[ .-]?K$", r"\1/(\2*K)"),
    (r"(?<=[^\W\d_])(-?\d)\b", r"**\1"),
    (r"(?<=\w)\.(?=[^\W\d])", "*"),
)
_SPECIES = re.compile(r"(?<=[te]) [A-Z][\w-]*")  # This matches the CO2 of Mt CO2/yr.
# Trades disagree on these: M is a thousand in Mbbl, MM may be millimetres, and tons and gallons vary.
_UNSURE = re.compile(r"\b(?:MM\w*|ML|mW_?el?|[MmKk]+(?i:bbl|btu|scf|stb|cf)|(?i:gal(?:lon)?s?|gpm|tons?))\b")
# These have two meanings, of which at most one fits the other unit.
_MEANINGS = ({"kt": "kilotonne", "mb": "millibar"}, {"kt": "knot", "mb": "millibarn"})
_UNSTATED = re.compile(r"(?i)\(?(?:undefined|unknown|unspecified|n/?a|\?)\)?")
_DIFFERENCE = re.compile(r"(?i:anomal|delta|diff|rise|warming|change|increase)|^[dΔ]_?T")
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
    if unit == target or not (stated(unit) and stated(target)):
        return 1, 0
    if unsure := _UNSURE.search(f"{unit} {target}"):
        raise ValueError(f"{unit} cannot be converted to {target}, since {unsure[0]} has several meanings")
    for meanings in _MEANINGS:
        spelled = (
            "".join(meanings.get(part, part) for part in re.split(r"(\W)", each)) for each in (unit, target)
        )
        if line := _conversion(*spelled):
            return line
    raise ValueError(f"{unit} cannot be converted to {target}")


def stated(unit: str) -> str:
    """Return a unit, or "" if it only says that there is none."""
    return "" if _UNSTATED.fullmatch(unit) else unit


def conversion_remarks(unit: str, target: str) -> list[Remark]:
    differ = unit != target and stated(unit) and stated(target)
    return [Remark(f"Converted values from {unit} to {target}", topic=Topic.WARNING)] if differ else []


def check_offset(name: str, values: Floats, unit: str, others: Floats, target: str) -> None:
    """Refuse to shift temperatures that may be differences, by their name or beside the ``others``."""
    factor, offset = (unit != target and _conversion(unit, target)) or (1, 0)
    doubtful = bool(offset and _DIFFERENCE.search(name))
    if abs(offset) > 200 and np.isfinite(values).any() and np.isfinite(others).any():
        gap = np.nanmedian(others) - factor * np.nanmedian(values)
        doubtful |= bool(abs(gap) < abs(gap - offset))
    if doubtful:
        raise ValueError(
            f"it is not clear whether {name} in {unit} is a temperature or a difference, beside {target}. "
            "Write one unit in all runs, or leave the variable out with --variables"
        )


@cache
def _conversion(unit: str, target: str) -> tuple[float, float] | None:
    """Return the factor and the offset that lead from one unit to another, or None."""
    # Pint could hang on a huge power.
    if re.search(r"(?:\*\*|\^)[^A-Za-z]*(?:\*\*|\^|\d{3})", f"{unit} x {target}"):
        return None
    if (gas := _SPECIES.search(unit)) and gas[0] in target:
        unit, target = (each.replace(gas[0], "") for each in (unit, target))
    # Pint takes a hertz for a radian a second.
    if bool(_ANGLE.search(unit)) != bool(_ANGLE.search(target)) and _TURNS.search(f"{unit} {target}"):
        unit, target = (each if _ANGLE.search(each) else f"({each})*turn" for each in (unit, target))
    try:
        new = _quantity(1, target).units
        zero, one, two = (_quantity(number, unit).m_as(new) for number in (0.0, 10.0, 20.0))
    except Exception:  # Pint's parser raises errors of many kinds.
        # Many codes write in capitals, so KG/S is kg/s. But the case of m before a symbol tells its size.
        prefixes = [re.findall(r"\b[mM](?=[A-Za-z])", each) for each in (unit, target)]
        return (1, 0) if unit.casefold() == target.casefold() and prefixes[0] == prefixes[1] else None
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
