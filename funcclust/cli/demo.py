"""The ``demo`` command."""

from pathlib import Path

from funcclust.cli.cluster import cluster

_RUNS = 300
_MARK = ".funcclust-demo"


def demo(*, out: Path = Path("funcclust-demo")) -> None:
    """Write a small mock campaign, and take it all the way to a report.

    Parameters
    ----------
    out
        The folder for the campaign and the results.
    """
    from funcclust.datasets import write_campaign

    taken = [name for name in ("runs", "inputs.csv", "truth.csv", "model.nc") if (out / name).exists()]
    if taken and not (out / _MARK).exists():
        raise ValueError(f"The demo would overwrite {out / taken[0]}. Give a new folder as --out.")
    out.mkdir(parents=True, exist_ok=True)
    (out / _MARK).touch()
    write_campaign(out, _RUNS)
    print(f"Wrote {_RUNS} runs of a mock loss-of-coolant study. Now running:\n")
    print(f"    funcclust cluster {out / 'runs'} --inputs {out / 'inputs.csv'} --out {out}\n", flush=True)
    cluster(str(out / "runs"), inputs=out / "inputs.csv", out=out)
