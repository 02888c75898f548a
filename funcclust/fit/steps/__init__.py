"""The steps of a fit, in order: pilot, embed, condense, search, refine."""
