"""The ``cluster`` command."""

from pathlib import Path

from funcclust.cli.arguments import (
    Force,
    Limits,
    Modelling,
    OptionalPath,
    Reading,
    Resources,
    UserPath,
    parse_limits,
)
from funcclust.cli.progress import starting
from funcclust.io.output import RESULT_FILES


def cluster(
    *source: str,
    inputs: OptionalPath = None,
    out: UserPath = Path("funcclust-out"),
    like: OptionalPath = None,
    names: OptionalPath = None,
    limit: Limits = None,
    force: Force = False,
    modelling: Modelling = Modelling(),
    reading: Reading = Reading(),
    resources: Resources = Resources(),
) -> None:
    """Cluster curves, and write their labels, the centres, the model and a report.

    Parameters
    ----------
    source
        The runs to cluster: files, folders, or patterns such as "runs/*.csv".
    inputs
        A table with one row of input parameters for each run. The report then says which inputs lead to which
        cluster.
    out
        The folder for the results.
    like
        The model.nc of an earlier result. Its time grid and preprocessing are used again, so that funcclust
        merge can combine the two models.
    names
        A table with the columns run and name, which gives some runs a name for their regime. Runs with one
        name are then one regime, and runs with different names are never together.
    """
    with starting():
        from funcclust.cli.clustering import cluster_into
        from funcclust.cli.outputs import Results

    with Results(out, "cluster", RESULT_FILES, [inputs, like, names], force) as folder:
        cluster_into(folder, source, inputs, like, modelling, reading, resources, parse_limits(limit), names)
