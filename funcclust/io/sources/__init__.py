"""The runs of one file, or of memory, as sources that are read a span at a time."""
