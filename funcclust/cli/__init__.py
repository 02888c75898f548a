"""The ``funcclust`` command. Each command imports its libraries when it runs, so that help is quick."""

import gc
import io
import sys
import warnings
from collections.abc import Callable

from cyclopts import App

from funcclust.cautions import Caution
from funcclust.cli.cluster import cluster
from funcclust.cli.demo import demo
from funcclust.cli.inspect import inspect
from funcclust.cli.merge import merge
from funcclust.cli.predict import predict
from funcclust.cli.sample_size import sample_size
from funcclust.cli.surrogate import surrogate

app = App(name="funcclust", help="Cluster the curves of a simulation campaign.")
_COMMANDS: list[Callable[..., None]] = [demo, cluster, surrogate, predict, inspect, merge, sample_size]
for place, command in enumerate(_COMMANDS):
    app.command(command, sort_key=place)


def main() -> None:
    """Run a command, and report a user's mistake without a traceback."""
    # The printed summary gives every caution in its place.
    warnings.simplefilter("ignore", Caution)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A name must not stop a command in a plain locale.
    # The libraries make a million objects as they load, and the collector would walk them many times.
    gc.set_threshold(200_000)
    try:
        app(sys.argv[1:])
    except FileNotFoundError as error:
        sys.exit(f"Error: there is no file {error.filename}." if error.filename else f"Error: {error}")
    except (ValueError, OSError) as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: out of memory. Pass a smaller --memory or --jobs, or fewer --variables.")
    finally:
        gc.freeze()  # This spares the collector a last walk over those objects as the process ends.
