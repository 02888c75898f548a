"""The ``demo`` command."""

import shlex
from pathlib import Path

from funcclust.cli.arguments import Force, UserPath
from funcclust.io.output import RESULT_FILES

_RUNS = 300


def demo(*, out: UserPath = Path("funcclust-demo"), force: Force = False) -> None:
    """Write a small mock campaign of runs, cluster it, and write a report.

    Parameters
    ----------
    out
        The folder for the campaign and the results.
    """
    from funcclust.cli.checkpoint import refuse_unfinished
    from funcclust.cli.clustering import cluster_into
    from funcclust.cli.outputs import Results
    from funcclust.datasets.campaign import TABLES, publish_campaign, run_files

    with Results(out, "demo", RESULT_FILES, [], force) as folder:
        refuse_unfinished(folder)
        folder.claim([*TABLES, *run_files(_RUNS)], neighbours=folder.listed("runs"))
        publish_campaign(folder, _RUNS, seed=0)
        print(f"Wrote {_RUNS} runs of a mock loss-of-coolant study. Now running:\n")
        command = ["funcclust", "cluster", out / "runs", "--inputs", out / "inputs.csv", "--out", out]
        print(f"    {shlex.join(map(str, command))}\n", flush=True)
        # By name, because --force leaves a user's other files in runs/.
        cluster_into(folder, tuple(str(out / name) for name in run_files(_RUNS)), out / "inputs.csv")
