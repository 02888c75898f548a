"""Tell where new inputs lie outside those of the runs."""

import numpy as np
import pandas as pd

from funcclust.arrays import Integers, Mask
from funcclust.io.inputs.columns import as_levels, as_numbers
from funcclust.words import counted, some


def outside(seen: pd.Series, new: pd.Series) -> Mask:
    """Mark the numbers beyond the range of `seen`, and the levels or gaps that it lacks."""
    if seen.dtype.kind not in "iufm":
        return np.asarray(~as_levels(new).isin(as_levels(seen)))
    known, numbers = as_numbers(seen), as_numbers(new)
    finite = known[np.isfinite(known)]
    inside = (numbers >= finite.min(initial=np.inf)) & (numbers <= finite.max(initial=-np.inf))
    return np.asarray(~inside & ~pd.Index(numbers).isin(known[~np.isfinite(known)]))


def extrapolation_caution(rows: Integers, n_rows: int, inputs: list[str]) -> str:
    return (
        f"The runs give no evidence for {counted(len(rows), 'row')} of {n_rows:,} (at "
        f"position {some(rows)}), "
        f"with values of {some(inputs)} outside those seen. extrapolates(inputs) marks such rows."
    )
