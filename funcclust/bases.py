"""Orthonormal bases on a grid, and projection on them."""

from funcclust.compare.bases.families import FPCA, Basis, BSpline, Cosine, Fourier, Legendre, Wavelet

__all__ = ["FPCA", "BSpline", "Basis", "Cosine", "Fourier", "Legendre", "Wavelet"]
