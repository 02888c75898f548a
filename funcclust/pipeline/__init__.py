"""The steps of a fit, from blocks of curves to centres and labels."""
