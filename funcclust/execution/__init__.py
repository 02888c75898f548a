"""Who runs the steps of a fit: one process in memory, blocks, a stream, or Dask."""
