"""Decide where the curves of a table are, and take them out."""
