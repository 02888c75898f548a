"""Models and checkpoints as NetCDF files, without pickle. ``docs/model-file.md`` gives the schema."""

import os

from funcclust.model.storage import format_1, netcdf, schema
from funcclust.model.storage.netcdf import is_model
from funcclust.model.storage.schema import Saved

__all__ = ["Saved", "is_model", "read", "read_checkpoint", "write"]


def write(path: str | os.PathLike[str], saved: Saved) -> None:
    """Save in the current format, leaving any earlier file whole if this fails."""
    netcdf.write(path, schema.encode(saved), schema.FORMAT_VERSION)


def read(path: str | os.PathLike[str]) -> Saved:
    """Return what this or an earlier release saved."""
    try:
        with netcdf.opened(path) as file:
            if (version := int(file.format_version)) <= schema.FORMAT_VERSION:
                return format_1.migrate(file) if version == 1 else schema.decode(netcdf.Contents(file))
    except (RuntimeError, AttributeError, LookupError, TypeError, ValueError) as error:
        why = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(
            f"{path} is not a whole funcclust model ({why}). It may be cut short, damaged, or another "
            "kind of file: copy it again, or fit anew."
        ) from error
    raise ValueError(
        f"{path} has format version {version}, newer than the {schema.FORMAT_VERSION} that this funcclust "
        "reads. Upgrade funcclust."
    )


def read_checkpoint(path: str | os.PathLike[str]) -> Saved | None:
    """Return a command's checkpoint, or None if the file is anything else."""
    try:
        stored = read(path)
    except (OSError, ValueError):
        return None
    return stored if stored.progress else None
