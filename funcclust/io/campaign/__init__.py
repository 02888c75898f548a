"""Sort the files of a campaign into curves, inputs and the rest, and read them as runs."""
