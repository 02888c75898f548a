"""A table of the runs' inputs: which row belongs to which run, and what kind each column is."""
