"""Choose how to fit, by where the curves are: in memory, on disk, on Dask, or in a one-shot stream."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from funcclust.arrays import Array, Floats
from funcclust.bases.families import check_n_basis
from funcclust.bases.projection import choose_projection
from funcclust.cautions import Caution
from funcclust.compiled.threads import Threads
from funcclust.curves.geometry import Geometry, find_windows, given_scales
from funcclust.curves.inputs import NO_CURVES, as_source, as_sources, is_dask, is_stream
from funcclust.curves.prepared import Prepared, usable
from funcclust.curves.source import Layout, Source, Span, check_weights, cut, is_mapped
from funcclust.pipeline.batch import fit_curves
from funcclust.pipeline.blocks import LocalRunner, Runner, refine_on_blocks, solve_stream, summarise_blocks
from funcclust.pipeline.clustering import Clustering
from funcclust.pipeline.options import Options
from funcclust.pipeline.stream import REFINING, Stream

LARGEST_HELD_BYTES = 512 << 20  # A stored source above this is read block by block.
_BLOCK_BYTES = 64 << 20


@dataclass(frozen=True, eq=False)
class Fit:
    """A model's state. A stream is solved only when someone asks."""

    stream: Stream
    clustering: Clustering | None = None
    labels: Any = None
    names: Array | None = None  # Of the labelled curves, if they have any.
    stopped: Array | None = None  # Which of them are partial,
    undecided: Array | None = None  # and which of those could as well be in another cluster.


def stored(fit: Fit) -> dict[str, Any]:
    """Return the fields to save. Lazy labels are not computed for the purpose."""
    return vars(fit) | {"labels": fit.labels if isinstance(fit.labels, np.ndarray) else None}


def label_facts(fit: Fit, n_curves: int) -> tuple[Array, Array, Array | None]:
    """Return the names of the labelled curves, which are partial, and which are decided, if that is known."""
    if fit.stopped is None and fit.clustering is not None and fit.clustering.tallies[:, 1].any():
        raise ValueError("This fit did not keep which curves are partial. Pass them too: explain(inputs, X).")
    names = np.arange(n_curves) if fit.names is None else fit.names
    stopped = np.zeros(n_curves, bool) if fit.stopped is None else fit.stopped
    return names, stopped, None if fit.undecided is None else ~fit.undecided


def start(layout: Layout, options: Options, rng: np.random.Generator) -> Stream:
    """Return an empty stream, once the options are known to suit the layout."""
    given_scales(options.scale, layout)
    if options.n_basis is not None and not options.random_projection:
        check_n_basis(options.n_basis, len(layout.grid))
    return Stream(layout, options, int(rng.integers(2**63)))


def fit(X: Any, weights: Any, grid: Any, options: Options, rng: np.random.Generator, threads: Threads) -> Fit:
    """Fit any kind of `X`."""
    if is_stream(X):
        return _fit_blocks(X, weights, grid, options, rng, threads)
    source = as_source(X, grid)
    stream = start(source.layout, options, rng)
    curves = _weighted(source, weights, stream)
    check_enough(options, len(curves) if weights is None else int(np.count_nonzero(curves.weights)))
    if is_dask(X):
        return _fit_on_dask(curves, stream, threads)
    if _fits_in_memory(curves):
        return _fit_in_memory(_in_memory(curves), stream, rng, threads)
    runner = LocalRunner(_loaders(curves), threads)
    return replace(_refined(summarise_blocks(stream, runner), runner, threads), names=_names(curves))


def _fit_blocks(
    X: Any, weights: Any, grid: Any, options: Options, rng: np.random.Generator, threads: Threads
) -> Fit:
    """Fit blocks in one pass. A list can be read again, so it is also refined and labelled."""
    stream = extend_all(None, X, weights, grid, options, rng, threads)
    check_enough(options, float(stream.summary().tallies[:, 0].sum()))
    if not isinstance(X, list | tuple):
        return Fit(stream, solve_stream(stream, threads))
    blocks = list(prepare(X, grid, stream))
    runner = LocalRunner([load for block in blocks for load in _loaders(block)], threads)
    refined = _refined(stream, runner, threads)
    return replace(refined, names=np.concatenate([block.names(slice(None)) for block in blocks]))


def _fit_on_dask(curves: Prepared, stream: Stream, threads: Threads) -> Fit:
    runner = _dask_runner(curves)
    stream = summarise_blocks(stream, runner)
    clustering = refine_on_blocks(solve_stream(stream, threads), runner, stream.key(REFINING))[0]
    return Fit(stream, clustering, lazy_labels(curves, clustering), _names(curves))


def _fit_in_memory(curves: Prepared, stream: Stream, rng: np.random.Generator, threads: Threads) -> Fit:
    clustering, labels, stopped = fit_curves(curves, stream.options, rng, threads)
    stream = replace(stream, n_seen=len(curves), kept=clustering.summary)
    undecided = _undecided(curves, clustering, stopped, threads)
    return Fit(stream, clustering, labels, _names(curves), stopped, undecided)


def extend_all(
    stream: Stream | None,
    X: Any,
    weights: Any,
    grid: Any,
    options: Options,
    rng: np.random.Generator,
    threads: Threads,
) -> Stream:
    """Return the stream, or a new one, with every block of `X`."""
    if weights is not None and is_stream(X):
        raise ValueError("sample_weight cannot go with several blocks. Pass each block to partial_fit.")
    for block in X if is_stream(X) else [X]:
        if getattr(block, "shape", (1,))[:1] != (0,) or (stream is None and block is X):
            source = as_source(block, grid)
            stream = _extend(
                stream or start(source.layout, options, rng), source, weights, is_dask(block), threads
            )
    if stream is None:
        raise ValueError(NO_CURVES)
    return stream


def _extend(stream: Stream, source: Source, weights: Any, on_dask: bool, threads: Threads) -> Stream:
    curves = _weighted(source, weights, stream)
    if on_dask:
        return summarise_blocks(stream, _dask_runner(curves))
    if len(curves) * curves.layout.size * 8 > 4 * _BLOCK_BYTES:
        return summarise_blocks(stream, LocalRunner(_loaders(curves), threads))
    return stream.add(_in_memory(curves), threads)


def prepare(X: Any, grid: Any, stream: Stream) -> Iterator[Prepared]:
    """Yield each block of `X` on the fitted layout, with unnamed curves numbered throughout."""
    first = 0
    for source in as_sources(X, grid):
        yield Prepared(source, stream.layout, stream.options.transform, None, first)
        first += source.n_curves


def lazy_labels(curves: Prepared, clustering: Clustering) -> Any:
    """Return the labels of Dask-backed curves as a Dask array."""
    from funcclust.pipeline.on_dask import label_lazily

    return label_lazily(curves, partial(label_block, clustering=clustering.for_labelling()))


def label_block(curves: Prepared, clustering: Clustering) -> Array:
    """Return the labels of curves that are in memory."""
    curves = curves.under(clustering.options.transform)
    return np.concatenate(
        [clustering.assigner.labels(curves.features(slice(*span))) for span in curves.spans()]
    )


def from_centers(centers: Any, grid: Any, options: Options, rng: np.random.Generator) -> Fit:
    """Return the state of a model whose centres are given."""
    curves = Prepared(as_source(centers, grid), transform=options.transform)
    layout, raw = curves.layout, curves.raw(slice(None)).astype(np.float64)
    if options.transform.normalize:
        options = replace(options, transform=options.transform.anchored(raw))
    features, k = options.transform.apply(raw, layout), len(raw)
    if not usable(features).all():
        raise ValueError(
            f"Centre {np.argmin(usable(features))} is all NaN or holds inf. Give finite centres."
        )
    scales = given_scales(options.scale, layout)
    windows = find_windows(~np.isnan(features), np.full(k, 1e6), layout)
    geometry = Geometry(layout, np.ones(len(layout.variables)) if scales is None else scales, windows)
    stream, projection = start(layout, options, rng), None
    if options.n_basis is not None and not options.random_projection:
        whole = np.nan_to_num(features)
        projection = choose_projection(options.basis, options.n_basis, layout, whole, whole, 0.0)
    empty = curves.sample(np.arange(0), np.zeros(0))
    clustering = Clustering(
        options=options,
        geometry=geometry,
        centers=features,
        raw_centers=raw,
        weights=np.ones(k),
        tallies=np.zeros((k, 2)),
        inertia=0.0,
        summary=None,
        sample=empty,
        trimmed=empty.names,
        trim_squares=np.full(k, np.inf),
        fixed_projection=projection,
    )
    return Fit(stream, clustering)


def _weighted(source: Source, weights: Any, stream: Stream) -> Prepared:
    checked: Floats | None = None if weights is None else check_weights(weights, source.n_curves)
    curves = Prepared(source, stream.layout, stream.options.transform, checked, stream.n_seen)
    if source.misshapen:
        warnings.warn(f"Left out {source.misshapen}: their dimensions are not those of the rest.", Caution, 5)
    given, grid = source.layout.grid, stream.layout.grid
    if given is not grid and given.given and np.ptp(grid.locate(given.values)) > 1.1 * np.ptp(grid.x):
        spans = [f"{some.values[0]} to {some.values[-1]}" for some in (given, grid)]
        warnings.warn("This block spans {}, but only {} of the first is used.".format(*spans), Caution, 5)
    return curves


def check_enough(options: Options, n_curves: float) -> None:
    """Refuse more clusters than curves."""
    if n_curves == 0:
        raise ValueError("Every weight is zero, or no curve has values. Give at least one curve a weight.")
    if (options.n_clusters or 1) > n_curves:
        raise ValueError(
            f"n_clusters is {options.n_clusters}, but there are only {n_curves:.0f} curves with a weight "
            f"(n_samples={n_curves:.0f}). Ask for at most that many."
        )


def _fits_in_memory(curves: Prepared) -> bool:
    source = curves.source
    resident = source.in_memory and not is_mapped(source.values(slice(1)))
    return resident or len(curves) * curves.layout.size * 8 <= LARGEST_HELD_BYTES


def _in_memory(curves: Prepared) -> Prepared:
    return curves if curves.source.in_memory else curves.part((0, len(curves)))


def _dask_runner(curves: Prepared) -> Runner:
    from funcclust.pipeline.on_dask import DaskRunner, delayed_blocks

    return DaskRunner(delayed_blocks(curves)[0])


def _loaders(curves: Prepared) -> list[Callable[[], Prepared]]:
    return [partial(curves.part, span) for span in curves.source.spans(_BLOCK_BYTES)]


def _names(curves: Prepared) -> Array | None:
    return curves.names(slice(None)) if curves.source.named else None


def _undecided(curves: Prepared, clustering: Clustering, stopped: Array, threads: Threads) -> Array:
    undecided, rows = np.zeros(len(curves), bool), np.flatnonzero(stopped)

    def judge(span: Span) -> None:
        raw = curves.raw(rows[slice(*span)])
        features = clustering.options.transform.apply(raw, curves.layout)
        plausible = clustering.candidates(raw, features, *clustering.assigner.ruler.nearest(features))
        undecided[rows[slice(*span)]] = plausible.sum(axis=1) > 1

    threads.map(judge, cut(len(rows), curves.block_rows))
    return undecided


def _refined(stream: Stream, runner: Runner, threads: Threads) -> Fit:
    clustering, labels = refine_on_blocks(
        solve_stream(stream, threads), runner, stream.key(REFINING), keep_labels=True
    )
    return Fit(stream, clustering, np.concatenate(labels))
