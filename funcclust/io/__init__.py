"""Read simulation output, as codes and people write it, into curves on one grid; and write results.

The flow runs through the subpackages: `finding` chooses the files, `formats` opens each by its own rules,
`tables` parses plain text, `layouts` locates the curves in a table and checks that reading, `sources` loads
them a span at a time, and `gridding` puts them on one grid. `inputs` reads a table of the runs' inputs and
matches it to them, and `output` writes files and folders.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from funcclust.io.reading import Blocks, from_runs, open_blocks, read, read_inputs

__all__ = ["Blocks", "from_runs", "open_blocks", "read", "read_inputs"]


def __getattr__(name: str) -> Any:
    # The reader loads on first use, so that writing a file does not wait for pandas and xarray.
    if name in __all__:
        return getattr(import_module(f"{__name__}.reading"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
