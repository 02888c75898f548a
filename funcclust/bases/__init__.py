"""Orthonormal bases on a grid, and projection on them."""
