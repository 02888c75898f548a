"""Which inputs of a simulation lead to which cluster."""
