"""The ``merge`` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from funcclust.cli.arguments import Force, UserPath
from funcclust.cli.progress import progress

if TYPE_CHECKING:
    from funcclust.estimators import CurveClustering


def merge(
    *models: UserPath,
    n_clusters: Annotated[int | Literal["auto"] | None, Parameter(name=["-k", "--n-clusters"])] = None,
    out: UserPath = Path("funcclust-merged"),
    force: Force = False,
) -> None:
    """Merge models that were fitted on different parts of a campaign.

    Parameters
    ----------
    models
        The model.nc of each part, or the folders that hold those files.
    n_clusters
        The number of clusters. By default, what the first model was asked for.
    out
        The folder for the results. Give a name that ends in .nc to write only the merged model.
    """
    from funcclust.cli.checkpoint import refuse_unfinished
    from funcclust.cli.outputs import Results
    from funcclust.io.output.folder import Folder

    paths = [path / "model.nc" if path.is_dir() else path for path in models]
    if len(paths) < 2:
        raise ValueError("Name two or more models, as in: funcclust merge share1/model.nc share2/model.nc")
    resolved = [path.resolve() for path in paths]
    if repeated := [path for i, path in enumerate(resolved) if path in (*resolved[:i], out.resolve())]:
        raise ValueError(f"{repeated[0]} is named twice. List each model once, and give another --out.")
    alone = out.suffix == ".nc"
    if alone and out.name != "model.nc":  # Under a name of its own, it is part of no other result.
        with Folder(out.parent, "merge", force) as shared:
            shared.claim([out.name])
            model, summary, _ = _merged(paths, n_clusters)
            model.save(shared.draft(out.name))
            shared.publish([out.name])
        print(*summary, f"\nWrote {out}", sep="\n")
        return
    names = ["model.nc"] if alone else ["centers.csv", "summary.json", "model.nc"]
    with Results(out.parent if alone else out, "merge", names, paths, force) as folder:
        refuse_unfinished(folder)
        model, summary, facts = _merged(paths, n_clusters)
        folder.write_model(model)
        folder.write_json("summary.json", facts)
        folder.finish(summary)


def _merged(
    paths: list[Path], n_clusters: int | str | None
) -> tuple["CurveClustering", list[str], dict[str, Any]]:
    """Return the merged model, the lines to print, and the content of ``summary.json``."""
    from funcclust.analysis.distortion.budget import coreset_error_if_any
    from funcclust.estimators import CurveClustering
    from funcclust.estimators.loading import load_clusterer

    def mergeable(path: Path) -> CurveClustering:
        if not isinstance(model := load_clusterer(path), CurveClustering):
            raise ValueError(f"{path} holds a {type(model).__name__}, which cannot be merged.")
        return model

    model = mergeable(paths[0])
    if n_clusters is not None:
        model.set_params(n_clusters=n_clusters)
    with progress("Merging", len(paths), 1) as show:
        for done, path in enumerate(paths[1:], 2):
            try:
                model.merge(mergeable(path))
            except ValueError as error:
                raise ValueError(f"Cannot merge {path} with {paths[0]}. {error}") from error
            show(done)
    sizes, bound = model.to_xarray()["size"].values.tolist(), coreset_error_if_any(model.clustering_)
    summary = [f"Merged {len(paths)} models of {model.n_curves_:,} runs into {model.n_clusters_} clusters."]
    summary += [f"Cluster {model.clustering_.title(label)}: {size:,}" for label, size in enumerate(sizes)]
    summary += [*model.notes_, *([str(bound)] if bound else [])]
    facts = {
        "n_clusters": model.n_clusters_,
        "n_curves": model.n_curves_,
        "sizes": sizes,
        "scales": model.scales_,
    }
    return model, summary, facts | {"coreset_error": bound and vars(bound), "notes": model.notes_}
