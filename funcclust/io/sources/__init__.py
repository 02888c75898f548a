"""Each way of storing curves, as numbered curves that are read a span at a time."""
