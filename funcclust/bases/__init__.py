"""Orthonormal bases on a grid, and projection on them."""

from funcclust.bases.families import FPCA, Basis, Cosine, Fourier, Legendre, Wavelet

__all__ = ["FPCA", "Basis", "Cosine", "Fourier", "Legendre", "Wavelet"]
