"""The ``inspect`` command."""

from funcclust.cli.arguments import Reading


def inspect(*source: str, reading: Reading = Reading()) -> None:
    """Show how files are read, before any clustering.

    Parameters
    ----------
    source
        Files, folders or globs.
    """
    from funcclust.io.overview import overview

    print(overview(reading.open(source)))
