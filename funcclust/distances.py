"""How far apart two curves are: also where one has gaps, and where time may slip."""

from funcclust.compare.distances.matrix import pairwise

__all__ = ["pairwise"]
