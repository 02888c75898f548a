"""The warning that a fit gives."""


class Caution(UserWarning):
    """The result differs from what was asked: fewer clusters, say, or curves set aside."""
