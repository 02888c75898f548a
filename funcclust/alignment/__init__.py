"""Register curves to a template, and so part their timing from their amplitude."""

from funcclust.alignment.registration import Alignment, align

__all__ = ["Alignment", "align"]
