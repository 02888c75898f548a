"""Align curves in time with a template, to separate differences in timing from differences in amplitude."""

from funcclust.compare.alignment.registration import Alignment, align

__all__ = ["Alignment", "align"]
