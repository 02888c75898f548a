"""Read simulation output, as codes and people write it, into curves on one grid; and write results.

The flow runs through the subpackages: `campaign` sorts the files, `formats` opens each by its own rules,
`tables` parses plain text, `layouts` locates the curves in a table and checks that reading, `sources` loads
them a span at a time, and `gridding` puts them on one grid. `inputs` reads a table of the runs' inputs and
matches it to them, and `output` writes files and folders.
"""

import lazy_loader

# The reader loads on first use, so that writing a file does not wait for pandas and xarray.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
