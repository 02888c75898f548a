"""Choose one grid and one set of variables, and put every run on them."""
