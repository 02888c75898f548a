"""Each peer fits and labels the curves, and returns its centres. A peer that is not installed is left out."""

import warnings
from collections.abc import Callable
from importlib.util import find_spec

import numpy as np

import funcclust as fc
from benchmarks.measure import cost, quadrature, timed

Peer = Callable[[np.ndarray, np.ndarray, int, int], np.ndarray]


def ours(curves: np.ndarray, grid: np.ndarray, k: int, seed: int, objective: str = "kmeans") -> np.ndarray:
    return fc.CurveClustering(k, objective, random_state=seed).fit(curves, grid=grid).cluster_centers_


def kmeans(curves: np.ndarray, grid: np.ndarray, k: int, seed: int, n_init: int = 1) -> np.ndarray:
    from sklearn.cluster import KMeans

    return KMeans(k, n_init=n_init, random_state=seed).fit(curves).cluster_centers_


def minibatch(curves: np.ndarray, grid: np.ndarray, k: int, seed: int) -> np.ndarray:
    from sklearn.cluster import MiniBatchKMeans

    return MiniBatchKMeans(k, random_state=seed).fit(curves).cluster_centers_


def projected(curves: np.ndarray, grid: np.ndarray, k: int, seed: int) -> np.ndarray:
    root = np.sqrt(quadrature(grid))[:, None]
    t = np.interp(grid, grid[[0, -1]], [-1, 1])
    basis = np.linalg.qr(root * np.polynomial.legendre.legvander(t, min(48, len(grid)) - 1))[0]
    return kmeans(curves @ (root * basis), grid, k, seed) @ (basis / root).T


def intel(curves: np.ndarray, grid: np.ndarray, k: int, seed: int) -> np.ndarray:
    from sklearnex.cluster import KMeans

    return KMeans(k, random_state=seed).fit(curves).cluster_centers_


def faiss_default(curves: np.ndarray, grid: np.ndarray, k: int, seed: int, **effort: int) -> np.ndarray:
    import faiss

    single = np.ascontiguousarray(curves, np.float32)
    quiet = {"min_points_per_centroid": 1}
    model = faiss.Kmeans(single.shape[1], k, seed=seed, **quiet, **effort)
    model.train(single)
    model.assign(single)
    return model.centroids


def faiss_ten_starts(curves: np.ndarray, grid: np.ndarray, k: int, seed: int) -> np.ndarray:
    from faiss import ClusteringInitMethod_KMEANS_PLUS_PLUS

    return faiss_default(curves, grid, k, seed, nredo=10, init_method=ClusteringInitMethod_KMEANS_PLUS_PLUS)


def scikit_fda(curves: np.ndarray, grid: np.ndarray, k: int, seed: int) -> np.ndarray:
    import skfda

    model = skfda.ml.clustering.KMeans(n_clusters=k, random_state=seed).fit(skfda.FDataGrid(curves, grid))
    return model.cluster_centers_.data_matrix[..., 0]


def ts_learn(curves: np.ndarray, grid: np.ndarray, k: int, seed: int) -> np.ndarray:
    from tslearn.clustering import TimeSeriesKMeans

    return TimeSeriesKMeans(k, random_state=seed).fit(curves[..., None]).cluster_centers_[..., 0]


def fasterpam(curves: np.ndarray, grid: np.ndarray, k: int, seed: int) -> np.ndarray:
    import kmedoids
    from sklearn.metrics import pairwise_distances

    points = curves * np.sqrt(quadrature(grid))
    distances = pairwise_distances(
        points, points.copy()
    )  # OpenBLAS's symmetric product can crash at this size.
    np.fill_diagonal(distances, 0)
    return curves[kmedoids.fasterpam(distances, k, random_state=seed).medoids]


_PEERS: dict[str, tuple[str, Peer]] = {
    "funcclust": ("funcclust", ours),
    "KMeans": ("sklearn", kmeans),
    "KMeans, 10 starts": ("sklearn", lambda *case: kmeans(*case, n_init=10)),
    "48 terms, KMeans": ("sklearn", projected),
    "MiniBatchKMeans": ("sklearn", minibatch),
    "intelex": ("sklearnex", intel),
    "faiss": ("faiss", faiss_default),
    "faiss, 10 starts": ("faiss", faiss_ten_starts),
    "scikit-fda": ("skfda", scikit_fda),
    "tslearn": ("tslearn", ts_learn),
    "funcclust medoids": ("funcclust", lambda *case: ours(*case, "kmedoids")),
    "FasterPAM": ("kmedoids", fasterpam),
}


def installed(*names: str) -> list[str]:
    return [name for name in names if find_spec(_PEERS[name][0])]


def compare(
    names: list[str], curves: np.ndarray, grid: np.ndarray, k: int, repeats: int = 4, power: int = 2
) -> dict[str, tuple[float, list[float]]]:
    """Return each peer's median seconds, and its cost for each seed."""
    results = {}
    for name in names:
        with warnings.catch_warnings(action="ignore"):
            seconds, found = timed(lambda seed, peer=_PEERS[name][1]: peer(curves, grid, k, seed), repeats)
        results[name] = seconds, [cost(curves, centers, quadrature(grid), power) for centers in found]
    return results


def cells(results: dict[str, tuple[float, list[float]]], best: float = np.inf) -> list[str]:
    """Return "seconds (worst cost over the best known)" for each peer."""
    best = min(best, *(min(costs) for _, costs in results.values()))
    return [f"{seconds:.3g} ({max(costs) / best:.3f})" for seconds, costs in results.values()]
