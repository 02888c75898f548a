"""How good a set of centres is: on given curves, on curves still to come, and from the coreset alone."""
