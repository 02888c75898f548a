"""Compiled kernels, threads, coresets and solvers. They work on plain points, and know nothing of curves."""
