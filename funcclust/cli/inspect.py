"""The ``inspect`` command."""

from funcclust.cli.arguments import Reading


def inspect(*source: str, reading: Reading = Reading()) -> None:
    """Show how files are read, before any clustering.

    Parameters
    ----------
    source
        The runs to read: files, folders, or patterns such as "runs/*.csv".
    """
    from funcclust.io.overview import overview

    print(overview(reading.open(source)))
