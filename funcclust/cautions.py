"""The warning that a fit gives, and the error for input that can be read in two ways."""


class Caution(UserWarning):
    """A warning that a result needs care: for example, a fit found fewer clusters or set curves aside."""


class AmbiguityError(ValueError):
    """The input can be read in two ways. Unlike a broken file, this can stop a whole campaign."""
