"""How the curves are reached: in memory, in blocks, as a stream, or on Dask."""
