"""One-pass weighted summaries of points: online facility location and PLS+."""
