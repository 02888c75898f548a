"""Counts, shares and lists of names, as messages write them."""

from collections.abc import Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import Any

import numpy as np

from funcclust.arrays import Array

MOST_LISTED = 10


def listing(items: Sequence[Any] | Array, total: int | None = None, most: int = MOST_LISTED) -> str:
    """Name the first few items and count the rest.

    Examples
    --------
    >>> listing(["a", "b"], total=5), listing(["a", "b", "c"], most=1)
    ('a, b and 3 more', 'a and 2 more')
    """
    shown = [str(item) for item in items[:most]]
    rest = (len(items) if total is None else total) - len(shown)
    return ", ".join(shown) + (f" and {rest:,} more" if rest else "")


def some(items: Sequence[Any] | Array) -> str:
    """Return a `listing` that is short enough to stand in a sentence."""
    return listing(items, most=5)


def titled(groups: Mapping[str, Any]) -> list[str]:
    """Return a sentence such as "Title: a, b." for each group that has any items."""
    return [f"{title}: {some(items)}." for title, items in groups.items() if len(items)]


def counted(number: int, noun: str) -> str:
    """Return a number with its noun.

    Examples
    --------
    >>> counted(1, "run"), counted(1200, "run")
    ('1 run', '1,200 runs')
    """
    return f"{number:,} {noun}{'s' * int(number != 1)}"


def cluster_title(number: int, names: Sequence[str] = ()) -> str:
    """Return what a cluster is called in a sentence, after the word "cluster".

    Examples
    --------
    >>> cluster_title(1), cluster_title(1, ["cooled", "dry-out"])
    ('1', '1 (dry-out)')
    """
    return f"{number} ({names[number]})" if names and number >= 0 and names[number] else str(number)


def percent(share: float) -> str:
    """Return a share as a percentage that rounds neither a rare regime to 0% nor the rest to 100%.

    Examples
    --------
    >>> percent(0.372), percent(0.034), percent(0.00002), percent(0.9996)
    ('37%', '3.4%', '0.002%', '99.96%')
    """
    if not np.isfinite(share):
        return ""
    margin = min(share, 1 - share)
    if margin < 1e-9:
        return f"{abs(share):.0%}"
    decimals = max(0, int(share < 0.5) - int(np.floor(np.log10(100 * margin))))
    return f"{np.format_float_positional(100 * share, decimals, trim='-')}%"


def told_apart(first: float, second: float) -> tuple[str, str]:
    """Return two numbers with three digits, or as many more as it takes to show a difference.

    Examples
    --------
    >>> told_apart(1234, 5.678e-7), told_apart(300.01, 300.02)
    (('1230', '5.68e-07'), ('300.01', '300.02'))
    """
    digits = next(
        (count for count in range(3, 12) if f"{first:.{count - 1}g}" != f"{second:.{count - 1}g}"), 3
    )
    # Through float, so that 1234 reads 1230 and not 1.23e+03.
    one, other = (f"{float(f'{value:.{digits}g}') + 0:.{max(digits, 6)}g}" for value in (first, second))
    return one, other


def between(low: float, high: float, units: str = "", width: float = 0) -> str:
    """Return a range, rounded outward to two digits of a `width`, or of its own; empty if it is unknown.

    Examples
    --------
    >>> between(786.04, 1101.3, "K"), between(445.974, 446.01), between(2, 2), between(3.1e-9, 5)
    ('780 to 1,110 K', '445.974 to 446.01', '2', '3.1e-09 to 5')
    """
    if not np.isfinite(low + high):
        return ""
    ends = rounded_outward(low, high, float(max(width or high - low, 1e-4 * abs(high))))
    return f"{' to '.join(dict.fromkeys(f'{end + 0:,.9g}' for end in ends))} {units}".rstrip()


def rounded_outward(low: float, high: float, width: float) -> tuple[float, float]:
    """Round the ends of a range to two digits of a width, or of the end itself if that is smaller."""

    def rounded(end: float, way: str) -> float:
        last_digit = Decimal(min(width, abs(end))).adjusted() - 1
        return float(Decimal(repr(end)).scaleb(-last_digit).to_integral_value(way).scaleb(last_digit))

    return rounded(float(low), ROUND_FLOOR), rounded(float(high), ROUND_CEILING)
