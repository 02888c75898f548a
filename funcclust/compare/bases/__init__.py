"""Orthonormal families, projection on them, and the embedding that the search uses."""
