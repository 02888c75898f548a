"""The warning that a fit gives, and the error for input that can be read in two ways."""


class Caution(UserWarning):
    """The result differs from what was asked: fewer clusters, say, or curves set aside."""


class AmbiguityError(ValueError):
    """The input can be read in two ways. Unlike a broken file, this can stop a whole campaign."""
