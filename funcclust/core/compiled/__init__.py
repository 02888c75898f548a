"""What the hot loops are built from: compilation, vector lanes and threads."""
