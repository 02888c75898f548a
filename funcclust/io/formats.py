"""Tell the kinds of file apart. Whatever is not known by its extension is tried as text."""

from pathlib import Path

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET_SUFFIXES = (".parquet", ".pq")
NUMPY_SUFFIXES = (".npy", ".npz")
LABELLED_SUFFIXES = (".nc", ".nc4", ".cdf", ".netcdf", ".h5", ".hdf5", ".zarr")
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".zst")
ZARR_MARKERS = frozenset({"zarr.json", ".zgroup"})
_BINARY_SUFFIXES = frozenset(WORKBOOK_SUFFIXES + PARQUET_SUFFIXES + NUMPY_SUFFIXES + LABELLED_SUFFIXES)


def is_text_file(path: Path) -> bool:
    return path.suffix.lower() not in _BINARY_SUFFIXES


def is_array_file(path: Path) -> bool:
    """The only folders that are listed as files are Zarr stores."""
    return path.suffix.lower() in NUMPY_SUFFIXES + LABELLED_SUFFIXES or path.is_dir()
