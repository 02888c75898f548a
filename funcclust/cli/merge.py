"""The ``merge`` command."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from funcclust.cli.progress import progress


def merge(
    *models: Path,
    n_clusters: Annotated[int | Literal["auto"] | None, Parameter(name=["-k", "--n-clusters"])] = None,
    out: Path = Path("funcclust-merged"),
) -> None:
    """Merge models that were fitted on different shares of the runs.

    Parameters
    ----------
    models
        The model.nc of each share, or the folders that hold them.
    n_clusters
        The number of clusters. By default, what the first model was asked for.
    out
        The folder for the results, or a name ending in .nc for the model alone.
    """
    from funcclust.cli.outputs import Folder
    from funcclust.estimator import load

    paths = [path / "model.nc" if path.is_dir() else path for path in models]
    if len(paths) < 2:
        raise ValueError("Name two or more models, as in: funcclust merge share1/model.nc share2/model.nc")
    resolved = [path.resolve() for path in paths]
    if repeated := [path for i, path in enumerate(resolved) if path in (*resolved[:i], out.resolve())]:
        raise ValueError(f"{repeated[0]} is named twice. List each share once, and give another --out.")
    folder = None if out.suffix == ".nc" else Folder(out, paths)
    model = load(paths[0])
    if n_clusters is not None:
        model.set_params(n_clusters=n_clusters)
    with progress("Merging", len(paths), 1) as show:
        for done, path in enumerate(paths[1:], 2):
            try:
                model.merge(load(path))
            except ValueError as error:
                raise ValueError(f"Cannot merge {path} with {paths[0]}. {error}") from error
            show(done)
    sizes, bound = model.to_xarray()["size"].values.tolist(), model.coreset_error()
    summary = [f"Merged {len(paths)} models of {model.n_curves_:,} runs into {model.n_clusters_} clusters."]
    summary += [
        *(f"Cluster {label}: {size:,}" for label, size in enumerate(sizes)),
        *model.notes_,
        str(bound),
    ]
    if folder is None:
        model.save(out)
        print(*summary, f"\nWrote {out}", sep="\n")
        return
    folder.write_model(model)
    facts = {
        "n_clusters": model.n_clusters_,
        "n_curves": model.n_curves_,
        "sizes": sizes,
        "scales": model.scales_,
    }
    folder.write_json("summary.json", facts | {"coreset_error": vars(bound), "notes": model.notes_})
    folder.publish(["centers.csv", "summary.json", "model.nc"], summary)
