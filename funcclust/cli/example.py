"""The command line that the scripts in ``examples/`` share."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

import xarray as xr
from matplotlib.figure import Figure

from funcclust.io.output.folder import Folder


def run_example(
    name: str,
    description: str | None,
    study: Callable[[bool], xr.Dataset],
    describe: Callable[[xr.Dataset], str],
    draw: Callable[[xr.Dataset], Figure],
    arguments: list[str] | None,
) -> None:
    """Run a study, write its table and its figure under `name`, and print the table."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--small", action="store_true", help="a quick, smaller run")
    parser.add_argument("--out", type=Path, default=Path("example-out"), help="the folder to write to")
    parser.add_argument("--force", action="store_true", help="replace files that this script did not write")
    options = parser.parse_args(arguments)
    table_file, figure_file = files = f"{name}.nc", f"{name}.png"
    try:
        with Folder(options.out.expanduser(), f"{name}.py", options.force) as folder:
            folder.claim(files)
            table = study(options.small)
            table.to_netcdf(folder.draft(table_file))
            draw(table).savefig(folder.draft(figure_file), dpi=130)
            folder.publish(files)
    except OSError as error:
        sys.exit(f"Error: {error}")
    print(describe(table))
