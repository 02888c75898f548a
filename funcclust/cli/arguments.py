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
        help="Count the runs that pass a limit: T_K=1477 for a ceiling, or 'level<2' for a floor. Repeat "
        "--limit for each further one.",
    ),
]
Flag = Annotated[bool, Parameter(negative=())]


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
        The column or dimension that holds the time, or whatever else the curves run along.
    variables
        The variables to read. By default, all those that most runs have.
    run
        The column, or columns, that say which run each row of a table belongs to.
    layout
        How the runs are arranged, if that is not detected. With "rows" or "columns", each row or column is
        one curve. With "long", the runs are one below another in a table. With "run", each file is one run.
        With "folders", each folder is one run, and its files are the variables.
    stretch
        Rescale the time of each run to go from 0 to 1, to compare runs of different durations.
    ends
        What it means that a run ends before the others. With "event" that is normal, as when a rocket lands,
        and with "early" it never is. "auto" takes it as normal if nearly all runs end on one cut-off level.
    dayfirst
        Whether dates give the day first, so that 01/02/2024 is 1 February. Needed only if no date shows it.
    header
        The number of the line that holds the column names or the times, counted from 1. Give "none" if there
        is no such line.
    missing
        The numbers or words that stand for a missing value, or "none".
    encoding
        The encoding of text files, such as cp1251, if it is not UTF-8, UTF-16 or Windows-1252.
    decimal
        The decimal mark. Needed only if the files do not show whether 1,234 is about one or over a thousand.
    group
        The group, sheet, stage or analysis to read, where a file has several.
    input_files
        The name of the file in each run's folder that holds its inputs, or "none". Needed only if the name
        does not show whether it holds inputs or results.
    in_order
        The rows of --inputs have no key, and are in the order of the runs' names.
    """

    time: str | None = None
    variables: Names = None
    run: Names = None
    layout: Literal["rows", "columns", "long", "run", "folders"] | None = None
    stretch: Flag = False
    ends: Literal["auto", "event", "early"] = "auto"
    dayfirst: bool | None = None
    header: str | None = None
    missing: Names = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    group: str | None = None
    input_files: Names = None
    in_order: Flag = False

    def id_columns(self, inputs: Any) -> list[str] | None:
        """Return the columns that name the runs, if a table of inputs has them too."""
        if self.in_order:
            return ["order"]
        return self.run if inputs is not None and set(self.run or ()) <= set(inputs.columns) else None

    def open(self, source: tuple[str, ...], like: str | None = None) -> "Blocks":
        from funcclust.io import open_blocks

        if not source:
            raise ValueError("Name a file, a folder or a glob to read, such as runs/")
        options = {name: value for name, value in vars(self).items() if name != "in_order"}
        return open_blocks(source, **options, like=like)


@Parameter(name="*", group="Clustering")
@dataclass(frozen=True)
class Modelling:
    """How curves are clustered.

    Parameters
    ----------
    n_clusters
        The number of clusters. "auto" finds groups with clear gaps between them.
    method
        How to cluster. "centers" groups the runs around centres, as k-means does. "shapes" finds classes of
        shape that may overlap. "mixture" fits a Gaussian mixture. "hierarchy" builds a tree and cuts it.
        "shapes" and "hierarchy" need -k.
    max_clusters
        The largest number of clusters that "-k auto" may choose.
    objective
        What the centres are: means (kmeans), geometric medians (kmedian) or real runs (kmedoids).
    basis
        The functions on which the curves are projected: legendre, cosine, fourier, bspline, fpca, or a
        wavelet such as db4.
    n_basis
        Compare the curves on this many basis functions for each variable. With "auto", the whole curves
        count.
    scale
        How the variables are weighted. "auto" gives them all the same spread, and "none" leaves them in their
        own units. Or give a factor for each, as in "P=1e-5,T=0.1".
    compare
        The aspect of the curves to compare: values, log, shape, peak, trough, end, swing, turns, levels,
        slopes, spectrum or path. "auto" tries them all if the number of clusters is automatic, and otherwise
        compares the values. To allow for differences in timing, give shift (a delay) or elastic (dynamic time
        warping). The "compare" of an earlier summary.json can be given as it is.
    window
        For --compare shift or elastic: the largest shift in time, as a share of the duration, such as 0.1.
    linkage
        For --method hierarchy: how the distance between two clusters is measured.
    smooth
        Smooth the curves first: "auto", or a width in the units of time.
    derivative
        Compare the values (0), the slopes (1) or the curvatures (2).
    normalize
        "center" subtracts each curve's own mean, so that its level does not count. "zscore" also divides by
        its standard deviation, so that its size does not count either.
    trim
        Leave out isolated runs, far from all others, when the centres are computed. They still get a label.
    seed
        The random seed. The same seed gives the same result.
    """

    n_clusters: Annotated[int | Literal["auto"], Parameter(name=["-k", "--n-clusters"])] = "auto"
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
        from funcclust.compare.views.chain import unpacked
        from funcclust.estimators.loading import METHODS

        own, params = METHODS[self.method]().get_params(), {}
        given = (vars(self) if self.method == "centers" else unpacked(vars(self))) | {"scale": self._scale()}
        if self.method != "centers" and given["compare"] == "values":
            del given["compare"]
        elif self.method == "hierarchy" and given["compare"] in ("shift", "elastic"):
            params["metric"] = "shift" if given.pop("compare") == "shift" else "dtw"
            params["linkage"] = "average"  # This is the default here, since Ward's needs L2.
        for name, value in given.items():
            changed = value != getattr(Modelling, name)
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
        The number of threads. All cores by default.
    memory
        The megabytes of curves to hold in memory. A larger campaign is read in blocks, and saves checkpoints
        from which the same command resumes if it is interrupted.
    scheduler
        The address of a Dask scheduler to do the work. Its workers must see the same files.
    checkpoint_seconds
        The number of seconds between checkpoints.
    restart
        Discard the checkpoint of an interrupted command, and start from the beginning.
    """

    jobs: int | None = None
    memory: float = 1024
    scheduler: str | None = None
    checkpoint_seconds: float = 30
    restart: Flag = False

    def holds(self, blocks: "Blocks") -> bool:
        """Tell whether the curves are to be held in memory."""
        return self.scheduler is None and blocks.n_bytes <= self.memory * 2**20
