"""From inputs to curves. `space` places the inputs, `stack` models each variable, and `fitting` validates."""
