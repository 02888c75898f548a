"""Any source as a sequence of Datasets of bounded size."""

import copy
import os
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

import xarray as xr

from funcclust.io.batch import Batch, RunSource, spread
from funcclust.io.gridding.assemble import assemble
from funcclust.io.gridding.plan import make_plan
from funcclust.io.notes import Notes
from funcclust.io.options import ReadOptions
from funcclust.io.output import as_text

BLOCK_BYTES = 48 << 20
SAMPLE_CURVES = 400
_SAMPLE_SOURCES = 20
# With short curves, the names, reasons and labels are a large part of a block's size.
_BYTES_PER_NAME = 200


class Blocks:
    """Curves on one grid, read a block at a time. It can be pickled, and each block read anywhere.

    Attributes
    ----------
    n_curves, n_bytes
        The number of curves, and their size once read.
    files
        The paths that are read.
    notes, recipe, title
        These are like the attributes of ``read``'s Dataset. What is found inside a block is in its own notes.
    """

    def __init__(
        self, sources: Sequence[RunSource], files: list[Path], options: ReadOptions, notes: Notes
    ) -> None:
        self._sources, self.files = sources, files
        self.n_curves = sum(source.n_curves for source in sources)
        self._one_array = len(sources) == 1 and sources[0].is_one_array
        self._plan = make_plan(_sample(sources, options), options, notes, as_stored=self._one_array)
        self._notes = notes
        self.notes, self.recipe = str(notes), self._plan.recipe.to_json()
        curve_bytes = 8 * len(self._plan.recipe.grid) * len(self._plan.recipe.schema.variables)
        self.n_bytes = self.n_curves * curve_bytes
        # The blocks of a large memory map are views, and working out their statuses would load them.
        is_mapped = self._one_array and files[0].suffix.lower() in (".npy", ".npz")
        self._bare = is_mapped and self.n_bytes > BLOCK_BYTES
        size = max(1, BLOCK_BYTES // (curve_bytes + _BYTES_PER_NAME * (not self._bare)))
        self.parts: list[list[tuple[int, int, int]]] = []  # Each part has a source, a start and a stop.
        room = 0
        for i, source in enumerate(sources):
            for start, stop in source.spans(size):
                if stop - start > room:
                    self.parts.append([])
                    room = size
                self.parts[-1].append((i, start, stop))
                room -= stop - start

    def __len__(self) -> int:
        return len(self.parts)

    def __getitem__(self, index: int) -> xr.Dataset:
        return self.load(self.parts[index], Notes(), status=not self._bare)

    def load(self, parts: Sequence[tuple[int, int, int]], notes: Notes, status: bool = True) -> xr.Dataset:
        """Read the ``parts`` of a block and add to ``notes``, which may start from ``opening_notes``."""
        batches = (batch for i, start, stop in parts for batch in self._sources[i].load(start, stop))
        return assemble(batches, sum(stop - start for _, start, stop in parts), self._plan, notes, status)

    def opening_notes(self) -> Notes:
        return copy.deepcopy(self._notes)

    def __iter__(self) -> Iterator[xr.Dataset]:
        return (self[index] for index in range(len(self)))

    def whole(self) -> xr.Dataset:
        """Return all blocks as one Dataset, with all notes."""
        parts = [part for block in self.parts for part in block]
        if self._one_array:
            parts = [(0, 0, self.n_curves)]  # In one piece, it is not copied.
        return self.load(parts, self.opening_notes()).assign_attrs(title=self.title)

    @property
    def title(self) -> str:
        """The campaign's name: the file or the folder of its runs, with the folder above."""
        ends = [Path(os.path.abspath(pick(self.files, key=str))).parts[1:] for pick in (min, max)]
        shared = takewhile(lambda pair: pair[0] == pair[1], zip(*ends, strict=False))
        return as_text("/".join([part for part, _ in shared][-2:]))


def _sample(sources: Sequence[RunSource], options: ReadOptions) -> list[Batch]:
    """Return curves from all over the sources. A large array with a full first curve is spared the search."""
    only = sources[0] if len(sources) == 1 and not options.stretch else None
    if only and only.is_one_array and 8 * only.n_curves * only.n_values > BLOCK_BYTES:
        first = list(only.load(0, 1))
        if options.like or first[0].observed().all():
            return first
    chosen = sorted(spread(len(sources), _SAMPLE_SOURCES))
    return [batch for i in chosen for batch in sources[i].sample(SAMPLE_CURVES // len(chosen))]
