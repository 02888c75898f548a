"""How good a set of centres is: on given curves, on curves still to come, and from the coreset alone."""

from funcclust.analysis.distortion.budget import (
    CoresetError,
    coreset_error,
    coreset_error_if_any,
    error_table,
)
from funcclust.analysis.distortion.held_out import ExpectedDistortion, drawn, excess, expected
from funcclust.analysis.distortion.in_sample import Distortion, empirical
from funcclust.analysis.distortion.losses import Shares

__all__ = [
    "CoresetError",
    "Distortion",
    "ExpectedDistortion",
    "Shares",
    "coreset_error",
    "coreset_error_if_any",
    "drawn",
    "empirical",
    "error_table",
    "excess",
    "expected",
]
