"""The ``funcclust`` command. Each command imports its libraries when it runs, so that help is quick."""

import sys

from cyclopts import App

from funcclust.cli.inspect import inspect
from funcclust.cli.sample_size import sample_size

app = App(name="funcclust", help="Cluster the curves of a simulation campaign.")
for command in (inspect, sample_size):
    app.command(command)


def main() -> None:
    """Run a command, and report a user's mistake without a traceback."""
    try:
        app()
    except (ValueError, OSError) as error:
        sys.exit(f"Error: {error}")
