from .blocks import Blocks as Blocks
from .formats.registry import Format as Format
from .inputs.reading import read_inputs as read_inputs
from .reading import from_runs as from_runs
from .reading import open_blocks as open_blocks
from .reading import read as read
from .sources.runs import Run as Run
