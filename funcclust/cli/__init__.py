"""The ``funcclust`` command. Each command imports its libraries when it runs, so that help is quick."""

import sys
import warnings

from cyclopts import App

from funcclust.cautions import Caution
from funcclust.cli.cluster import cluster
from funcclust.cli.demo import demo
from funcclust.cli.inspect import inspect
from funcclust.cli.merge import merge
from funcclust.cli.predict import predict
from funcclust.cli.sample_size import sample_size

app = App(name="funcclust", help="Cluster the curves of a simulation campaign.")
for place, command in enumerate((demo, cluster, predict, inspect, merge, sample_size)):
    app.command(command, sort_key=place)


def main() -> None:
    """Run a command, and report a user's mistake without a traceback."""
    # The printed summary gives every caution in its place.
    warnings.simplefilter("ignore", Caution)
    try:
        app()
    except (ValueError, OSError) as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: out of memory. Pass a smaller --memory or --jobs, or fewer --variables.")
