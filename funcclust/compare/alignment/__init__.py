"""Align curves in time with a template, to separate differences in timing from differences in amplitude."""
