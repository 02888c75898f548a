"""The ``inspect`` command."""

from typing import Annotated, Literal

from cyclopts import Parameter

Names = Annotated[list[str] | None, Parameter(consume_multiple=True, negative=())]


def inspect(
    *source: str,
    time: str | None = None,
    variables: Names = None,
    run: Names = None,
    layout: Literal["rows", "columns", "long", "run"] | None = None,
    stretch: Annotated[bool, Parameter(negative=())] = False,
    dayfirst: bool | None = None,
) -> None:
    """Show how files are read, before any clustering.

    Parameters
    ----------
    source
        Files, folders or globs.
    time
        The column or dimension along which the curves run.
    variables
        The variables to keep.
    run
        The columns that name the runs of a table.
    layout
        One curve in each of the rows or columns, runs one below another, or one run a file.
    stretch
        Map each run to the interval from 0 to 1.
    dayfirst
        Whether 01/02/2024 is in February.
    """
    from funcclust.io import open_blocks
    from funcclust.io.overview import overview

    if not source:
        raise ValueError("Name a file, a folder or a glob, as in: funcclust inspect runs/")
    print(overview(open_blocks(source, time, variables, run, layout, stretch=stretch, dayfirst=dayfirst)))
