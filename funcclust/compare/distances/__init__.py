"""Distances between curves on a grid, also where one has gaps."""
