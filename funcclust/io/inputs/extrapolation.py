"""Tell where new inputs lie outside those of the runs."""

import warnings

import numpy as np
import pandas as pd

from funcclust.arrays import Array, Mask
from funcclust.cautions import Caution
from funcclust.words import counted, some


def outside(seen: Array, new: Array, margin: float = 0.0) -> Mask:
    """Mark the numbers more than `margin` beyond the range of `seen`, and the levels or gaps it lacks."""
    if seen.dtype.kind != "f":
        return np.asarray(~pd.Index(new).isin(seen))
    finite = np.isfinite(seen)
    low, high = seen[finite].min(initial=np.inf) - margin, seen[finite].max(initial=-np.inf) + margin
    return np.asarray(~((low <= new) & (new <= high)) & ~pd.Index(new).isin(seen[~finite]))


def warn_of_extrapolation(marks: pd.DataFrame) -> None:
    """Warn the caller of a `predict` method of the rows in which any input is marked as `outside`."""
    if len(rows := np.flatnonzero(marks.any(axis=1))):
        warnings.warn(
            f"The runs give no evidence for {counted(len(rows), 'row')} of {len(marks):,} (at position "
            f"{some(rows)}), with values of {some(marks.columns[marks.any()])} outside those seen. "
            "extrapolates(inputs) marks such rows.",
            Caution,
            stacklevel=4,
        )
