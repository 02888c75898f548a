"""The result of any fit, and what it holds."""
