"""Options that several commands share."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter, Token

if TYPE_CHECKING:
    from funcclust.io import Blocks


def _path(_: type, tokens: Sequence[Token]) -> Path:
    """Expand a leading ``~``, which a shell leaves alone in ``--out=~/x``."""
    path = Path(os.path.expanduser(tokens[0].value))
    # A path drops the "./" of "./~", and the rest must not be expanded later.
    return path.absolute() if str(path).startswith("~") else path


UserPath = Annotated[Path, Parameter(converter=_path)]
OptionalPath = Annotated[Path | None, Parameter(converter=_path)]
Force = Annotated[
    bool, Parameter(negative=(), help="Replace files that this command did not write, or that were edited.")
]
Names = Annotated[list[str] | None, Parameter(consume_multiple=True, negative=())]
Limits = Annotated[
    list[str] | None,
    Parameter(
        negative=(),
        help="Count the runs that pass a limit: T_K=1477 for a ceiling, or 'level<2' for a floor.",
    ),
]
Flag = Annotated[bool, Parameter(negative=())]
Clusters = Annotated[int | Literal["auto"], Parameter(name=["-k", "--n-clusters"])]


def parse_limits(texts: list[str] | None) -> dict[str, Any]:
    """Return the arguments `above` and `below` of `exceedance`."""
    limits: dict[str, Any] = {}
    for text in texts or ():
        try:
            name, sign, value = re.split(r"(>=?|<=?|=)(?=[^<>=]*$)", text, maxsplit=1)
            level = float(value)
        except ValueError:
            raise ValueError(
                f"--limit is {text!r}. Give a ceiling such as T_K=1477, or a floor such as 'level<2'."
            ) from None
        side = limits.setdefault("below" if "<" in sign else "above", {})
        if len(sign) > 1:
            raise ValueError(
                f"--limit is {text!r}, but only values strictly beyond a limit count. Use {sign[0]}."
            )
        if name.strip() in side:
            raise ValueError(f"--limit gives {name.strip()} two limits on the same side. Keep one.")
        side[name.strip()] = level
    return limits


@Parameter(name="*", group="Reading")
@dataclass(frozen=True)
class Reading:
    """How files are read.

    Parameters
    ----------
    time
        The column or dimension along which the curves run.
    variables
        The variables to keep.
    run
        The columns that name the runs of a table.
    layout
        One curve in each of the rows or columns, runs one below another, one run a file, or one a folder.
    stretch
        Map each run to the interval from 0 to 1.
    dayfirst
        Whether 01/02/2024 is in February.
    header
        The number of the line that holds the names or the times, from 1, or "none".
    missing
        The numbers or words that stand for a missing value, or "none".
    encoding
        That of text files, such as cp1251.
    decimal
        The decimal mark, if no number shows it.
    group
        The group, sheet, stage or analysis to read, where a file has several.
    """

    time: str | None = None
    variables: Names = None
    run: Names = None
    layout: Literal["rows", "columns", "long", "run", "folders"] | None = None
    stretch: Flag = False
    dayfirst: bool | None = None
    header: str | None = None
    missing: Names = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    group: str | None = None

    def id_columns(self, inputs: Any) -> list[str] | None:
        """Return the columns that name the runs, if a table of inputs has them too."""
        return self.run if inputs is not None and set(self.run or ()) <= set(inputs.columns) else None

    def open(self, source: tuple[str, ...], like: str | None = None) -> "Blocks":
        from funcclust.io import open_blocks

        if not source:
            raise ValueError("Name a file, a folder or a glob to read, such as runs/")
        return open_blocks(source, **vars(self), like=like)


@Parameter(name="*", group="Clustering")
@dataclass(frozen=True)
class Modelling:
    """How curves are clustered.

    Parameters
    ----------
    n_clusters
        The number of clusters.
    method
        Centres, as in k-means; shapes, for classes that overlap; a Gaussian mixture; or a hierarchy.
    max_clusters
        The largest automatic k.
    objective
        Means, geometric medians, or real curves as centres.
    basis
        legendre, cosine, fourier, bspline, fpca, or a wavelet such as db4.
    n_basis
        The number of terms for each variable.
    scale
        "auto" for equal spread, "none", or factors such as "P=1e-5,T=0.1".
    compare
        What to compare: values, log, shape, peak, end, levels, slopes, spectrum and others. With an
        automatic k, all those are tried. With shift or elastic, time may slip.
    window
        The largest slip of time, as a share of the span.
    linkage
        How a hierarchy measures the distance between clusters.
    smooth
        Smooth the curves first: "auto", or a width in the units of time.
    derivative
        Compare slopes (1) or curvatures (2).
    normalize
        Compare shapes, curve by curve.
    trim
        Keep isolated wild runs out of the centres.
    seed
        Fixes the result.
    """

    n_clusters: Clusters = "auto"
    method: Literal["centers", "shapes", "mixture", "hierarchy"] = "centers"
    max_clusters: int | None = None
    objective: Literal["kmeans", "kmedian", "kmedoids"] = "kmeans"
    basis: str = "auto"
    n_basis: int | Literal["auto"] = "auto"
    scale: str = "auto"
    compare: str = "auto"
    window: float | Literal["auto"] = "auto"
    linkage: Literal["ward", "average", "complete", "single", "weighted"] = "ward"
    smooth: float | Literal["auto"] | None = None
    derivative: int = 0
    normalize: Literal["center", "zscore"] | None = None
    trim: bool = True
    seed: int = 0

    def params(self) -> dict[str, Any]:
        """Return the estimator's parameters. An option that its method lacks must have been left alone."""
        from funcclust.estimator.loading import METHODS

        own, params = METHODS[self.method]().get_params(), {}
        given = vars(self) | {"scale": self._scale()}
        if self.method == "hierarchy" and self.compare in ("shift", "elastic"):
            params["metric"] = "shift" if given.pop("compare") == "shift" else "dtw"
            params["linkage"] = "average"  # Unless another is given. Ward's holds only for L2.
        for name, value in given.items():
            changed = getattr(self, name) != getattr(Modelling, name)
            if name in own and (changed or name in ("n_clusters", "trim") or self.method == "centers"):
                params[name] = value
            elif changed and name not in ("method", "seed"):
                raise ValueError(
                    f"--method {self.method} has no option --{name.replace('_', '-')}. Leave it out."
                )
        return params | {"random_state": self.seed}

    def _scale(self) -> Any:
        if self.scale.lower() in ("auto", "none"):
            return "auto" if self.scale.lower() == "auto" else None
        try:
            pairs = [pair.rsplit("=", 1) for pair in self.scale.split(",")]
            return {name.strip(): float(factor) for name, factor in pairs}
        except ValueError:
            raise ValueError(
                f"--scale is {self.scale!r}. Give auto, none, or factors such as P=1e-5,T=0.1"
            ) from None


@Parameter(name="*", group="Resources")
@dataclass(frozen=True)
class Resources:
    """Where the work is done.

    Parameters
    ----------
    jobs
        Threads. All cores by default.
    memory
        Megabytes of curves to hold at once. More are read in blocks, with checkpoints.
    scheduler
        The address of a Dask scheduler whose workers see the same files.
    checkpoint_seconds
        The time between checkpoints.
    restart
        Discard the checkpoint of an unfinished run.
    """

    jobs: int | None = None
    memory: float = 512
    scheduler: str | None = None
    checkpoint_seconds: float = 30
    restart: Flag = False

    def holds(self, blocks: "Blocks") -> bool:
        """Tell whether the curves are to be held in memory."""
        return self.scheduler is None and blocks.n_bytes <= self.memory * 2**20
