import tracemalloc

import numpy as np
import pytest
from scipy.stats import binom, binomtest

from funcclust import BasisProjection, CurveClustering, datasets
from funcclust.bounds import FixedCenters, held_out_size

GRID = np.linspace(1, 71, 71)
LAW = datasets.six_group_law(GRID)


def draw(n_curves, seed):
    return datasets.six_groups(n_curves, seed=seed, grid=GRID).curves


def sampler(seed):
    rng = np.random.default_rng(seed)
    return lambda n_curves: datasets.six_groups(n_curves, seed=rng, grid=GRID)


def losses(curves, centers, grid=GRID):
    return np.trapezoid((curves[:, None] - centers) ** 2, grid).min(axis=1)


def true_distortion(centers):
    """Exact while each group has its own centre, which adds its squared distance from the group's mean."""
    return LAW.distortion + losses(LAW.centers, centers).mean()


def fit(curves, **params):
    return CurveClustering(**{"n_clusters": 6, "random_state": 0} | params).fit(curves, grid=GRID)


@pytest.fixture(scope="module")
def training():
    return draw(6000, 0)


@pytest.fixture(scope="module")
def model(training):
    return fit(training)


@pytest.fixture(scope="module")
def optimal():
    return CurveClustering.from_centers(LAW.centers, GRID)


@pytest.mark.parametrize("basis", ["legendre", "fourier", "db4"])
@pytest.mark.parametrize("objective", ["kmeans", "kmedian"])
@pytest.mark.parametrize("n_basis", [8, 50])
def test_distortions_match_their_definitions(basis, objective, n_basis):
    curves, weights = draw(300, 1), np.random.default_rng(1).random(300)
    model = fit(curves, basis=basis, n_basis=n_basis, objective=objective)
    projection = BasisProjection(basis, n_basis).fit(curves, grid=GRID)
    short, short_centers = (
        projection.inverse_transform(projection.transform(some)) for some in (curves, model.cluster_centers_)
    )
    columns = [
        losses(curves, model.cluster_centers_),
        losses(short, short_centers),
        np.trapezoid((curves - short) ** 2, GRID),
    ]
    for given in (curves, iter(np.array_split(curves, 7))):
        found = model.distortion(given, sample_weight=weights)
        assert [found.W_N, found.W_dN, found.tail] == pytest.approx(
            np.average(columns, 1, weights), rel=1e-10
        )
    assert (found.basis, found.n_basis, found.n_curves) == (basis, n_basis, 300)


def test_for_centres_in_the_span_the_gap_is_the_tail():
    projection = BasisProjection("cosine", 20).fit(LAW.centers, grid=GRID)
    centers = projection.inverse_transform(projection.transform(LAW.centers))
    found = CurveClustering.from_centers(centers, GRID, basis="cosine", n_basis=20).distortion(draw(200, 2))
    assert found.W_N - found.W_dN == pytest.approx(found.tail, rel=1e-10)


@pytest.mark.parametrize(("unit", "offset"), [(1e-100, 0), (1e100, 0), (1, 1e10)])
def test_units_and_offsets_change_nothing(unit, offset):
    def measure(unit, offset):
        model = fit(draw(300, 3) * unit + offset, basis="legendre", n_basis=30)
        found = model.expected_distortion(draw(300, 4) * unit + offset)
        return np.array([found.W_inf.low, found.W_inf.high, found.W_d.value]) / unit**2

    assert measure(unit, offset) == pytest.approx(measure(1, 0), rel=1e-6)


def test_variables_count_by_their_scales():
    curves = np.stack([draw(200, 5), 1e3 * draw(200, 6)], axis=2)
    model = fit(curves, basis="legendre", n_basis=71)
    scales = np.array(list(model.scales_.values()))
    gaps = (curves[:, None] - model.cluster_centers_) * scales
    found = model.distortion(curves)
    truth = np.trapezoid((gaps**2).sum(axis=3), GRID).min(axis=1).mean()
    assert [found.W_N, found.W_dN, found.tail] == pytest.approx([truth, truth, 0])


@pytest.mark.parametrize(("n_curves", "published", "allowed"), [(500, 723.3, 0.03), (10_000, 721.2, 0.008)])
def test_the_root_of_the_distortion_matches_the_exact_value(n_curves, published, allowed):
    roots = []
    for seed in range(10):
        curves, grid, _ = datasets.six_groups(n_curves, 233, seed)
        model = CurveClustering(6, random_state=seed).fit(curves, grid=grid)
        plain = ((curves - model.cluster_centers_[model.labels_]) ** 2).sum(axis=1).mean()
        roots.append(np.sqrt([model.distortion(curves).W_N, plain]))
    root, plain_root = np.mean(roots, axis=0)
    exact = datasets.six_group_law(grid).distortion ** 0.5
    assert root == pytest.approx(exact, rel=4 * 0.476 / (10 * n_curves) ** 0.5)
    assert plain_root == pytest.approx(published, rel=allowed)


def test_partial_and_unusable_curves_are_left_out_and_counted(model):
    curves = draw(50, 7)
    curves[0, 40:], curves[1], curves[2, 3] = np.nan, np.nan, np.inf
    truth = losses(curves[3:], model.cluster_centers_).mean()
    found, expected = model.distortion(curves), model.expected_distortion(curves)
    assert [found.W_N, expected.W_inf.value] == pytest.approx([truth, truth])
    assert (found.n_curves, found.n_left_out) == (expected.n_curves, expected.n_left_out) == (47, 3)
    assert "3 partial or unusable" in str(found)
    counts = np.bincount(model.predict(curves[3:]), minlength=6)
    limits = [binomtest(count, 47).proportion_ci() for count in counts]
    np.testing.assert_allclose(np.transpose(found.shares), np.c_[counts / 47, limits], atol=1e-9)
    for measure in (model.distortion, model.expected_distortion):
        with pytest.raises(ValueError, match="None of the 3 curves is complete"):
            measure(curves[:3])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_each_window_is_measured_on_its_own():
    def lines(seed):
        rng = np.random.default_rng(seed)
        curves = rng.normal(size=(80, 1)) + rng.normal(size=(80, 1)) * GRID
        curves[:40, 30:] = curves[40:, :40] = np.nan
        return curves

    model = fit(lines(0), n_clusters=4, basis="legendre", n_basis=2)
    found = model.distortion(lines(1))
    assert found.n_curves == 80
    assert pytest.approx(float((model.assign(lines(1))["distance"] ** 2).mean())) == found.W_N
    assert [found.W_dN, found.tail] == pytest.approx([found.W_N, 0], abs=1e-9 * found.W_N)
    assert model.expected_distortion(lines(1)).W_inf.value == pytest.approx(found.W_N)
    with pytest.raises(ValueError, match="fitted on"):
        model.expected_distortion(lines(0))


@pytest.mark.parametrize("bounded", [True, False])
def test_intervals_cover_the_six_groups(model, bounded):
    loss_bound = 2 * LAW.largest_loss if bounded else None
    intervals = [model.expected_distortion(draw(100, 100 + i), 0.95, loss_bound).W_inf for i in range(150)]
    truth = true_distortion(model.cluster_centers_)
    assert sum(one.low <= truth <= one.high for one in intervals) >= binom.ppf(0.001, 150, 0.95)
    assert all(one.guaranteed == bounded for one in intervals)
    assert ("unseen" in str(intervals[0])) != bounded


@pytest.mark.parametrize("method", ["betting", "bernstein", "hoeffding"])
def test_guaranteed_intervals_cover_a_regime_that_training_missed(method):
    rng = np.random.default_rng(8)
    model = CurveClustering(1).fit(np.linspace(-0.01, 0.01, 50)[:, None] * np.ones(4))

    def levels(n_curves):
        return np.where(rng.random(n_curves) < 0.01, 1, rng.uniform(-0.01, 0.01, n_curves))[
            :, None
        ] * np.ones(4)

    intervals = [model.expected_distortion(levels, 0.95, 1, n_curves=80, method=method) for _ in range(150)]
    truth = 0.01 + 0.99 * 0.01**2 / 3
    assert sum(one.W_inf.low <= truth <= one.W_inf.high for one in intervals) >= binom.ppf(0.001, 150, 0.95)


def test_one_percent_needs_under_150_000_curves(model, training):
    centers, tolerance = model.cluster_centers_, 0.01 * LAW.distortion
    bound = (LAW.centered_sq_norm_bound**0.5 + losses(LAW.mean[None], centers)[0] ** 0.5) ** 2
    size = held_out_size(0.99 * tolerance, 0.05, losses(training, centers).std(), bound)
    found = model.expected_distortion(sampler(9), loss_bound=bound, n_curves=size).W_inf
    assert found.guaranteed
    assert found.n_curves == size <= 150_000
    assert true_distortion(centers) == pytest.approx(found.value, abs=tolerance)
    assert max(found.high - found.value, found.value - found.low) <= tolerance
    assert FixedCenters(LAW.centered_sq_norm_bound).sample_size(tolerance, 0.05) > 1e9


def test_millions_of_curves_take_bounded_memory_and_raise_no_false_alarm():
    rng = np.random.default_rng(10)
    model = CurveClustering(1).fit(rng.random((300_000, 2)))
    tracemalloc.start()
    peaks = []
    for n_blocks in (12, 36):
        found = model.expected_distortion(rng.random((100_000, 2)) for _ in range(n_blocks)).W_inf
        peaks.append(tracemalloc.get_traced_memory()[1])
    tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]
    assert found.low < 1 / 12 + np.mean((model.cluster_centers_ - 0.5) ** 2) < found.high


def test_threads_change_nothing(training):
    fresh = draw(70_000, 11)
    one, two = (fit(training, n_jobs=n_jobs).expected_distortion(fresh) for n_jobs in (1, 2))
    assert (one.W_inf, one.W_d) == (two.W_inf, two.W_d)


@pytest.mark.parametrize("loss_bound", [None, 3 * LAW.largest_loss])
def test_the_excess_is_the_distance_to_the_true_means(optimal, loss_bound):
    curves, _, labels = datasets.six_groups(200, seed=12, grid=GRID)
    model = CurveClustering.from_centers([curves[labels == group].mean(axis=0) for group in range(6)], GRID)
    truth = true_distortion(model.cluster_centers_) - LAW.distortion
    worse = model.excess(sampler(13), LAW.centers, loss_bound=loss_bound)
    better = optimal.excess(sampler(13), model.cluster_centers_, loss_bound=loss_bound)
    assert 0 < worse.low < truth < worse.high
    assert better.low < -truth < better.high < 0
    assert worse.guaranteed == (loss_bound is not None)
    assert str(better).startswith("-")
    same = optimal.excess(draw(20, 14), LAW.centers[::-1], loss_bound=loss_bound)
    assert (same.low, same.high) == (0, 0)


REUSES = {
    "all": lambda curves: curves,
    "one": lambda curves: curves[17:18],
    "twice": lambda curves: np.repeat(curves[:500], 2, axis=0),
    "rounded": lambda curves: curves.astype(np.float32),
    "mixed": lambda curves: np.vstack([draw(20_000, 15), curves[:100]]),
    "in blocks": lambda curves: iter([draw(500, 15), curves[:50]]),
}


@pytest.mark.parametrize("reuse", REUSES.values(), ids=REUSES)
def test_training_curves_are_refused(model, training, reuse):
    with pytest.raises(ValueError, match="assume_independent"):
        model.expected_distortion(reuse(training))
    with pytest.raises(ValueError, match="assume_independent"):
        model.excess(reuse(training), LAW.centers)
    assert model.expected_distortion(reuse(training), assume_independent=True).n_curves


def test_training_curves_are_refused_after_a_stream_or_with_a_few_repeats():
    curves = draw(150_000, 16)
    streamed = fit(iter(np.array_split(curves, 3)))
    repeated = fit(np.vstack([curves[:200], curves[:3]]), normalize="center")
    for model, reused in [(streamed, curves), (streamed, curves[:5000]), (repeated, curves[100:130])]:
        with pytest.raises(ValueError, match="fitted on"):
            model.expected_distortion(reused)
        assert model.expected_distortion(draw(5000, 17)).n_curves == 5000


@pytest.mark.parametrize("n_atoms", [10, 500, 20_000])
@pytest.mark.parametrize("streamed", [False, True])
def test_a_discrete_law_is_not_taken_for_reuse(n_atoms, streamed):
    rng, atoms = np.random.default_rng(18), draw(n_atoms, 18)
    model = fit(iter([rng.choice(atoms, 100_000)]) if streamed else rng.choice(atoms, 2000))
    for n_curves in (1000, 30_000) if n_atoms > 500 else (5, 1000, 30_000):
        assert model.expected_distortion(rng.choice(atoms, n_curves)).n_curves == n_curves


def test_on_off_signals_are_told_apart():
    for seed in range(60):
        training, fresh = np.random.default_rng(seed).integers(2, size=(2, 50, 40))
        model = CurveClustering(1, random_state=0).fit(training)
        assert model.expected_distortion(fresh).n_curves == 50
    with pytest.raises(ValueError, match="at least 2 of"):
        model.expected_distortion(np.vstack([fresh, training[:2]]))


@pytest.mark.parametrize("objective", ["kmeans", "kmedian", "kmedoids"])
@pytest.mark.parametrize("streamed", [False, True])
def test_the_coreset_brackets_the_true_cost(objective, streamed):
    curves = np.random.default_rng(19).normal(size=(70_000, 3, 2)) * [1, 50]  # No gaps between clusters.
    model = CurveClustering(5, objective, random_state=0).fit(iter([curves]) if streamed else curves)
    gaps = (curves[:, None] - model.cluster_centers_) * list(model.scales_.values())
    squares = np.trapezoid((gaps**2).sum(axis=3), dx=0.5).min(axis=1)
    found = model.coreset_error()
    assert found.n_facilities < found.n_curves == len(curves)
    assert 0 < found.low < (squares if objective == "kmeans" else np.sqrt(squares)).mean() < found.high
    assert 0 < found.sq_low < squares.mean() < found.sq_high


def test_the_table_sets_the_errors_side_by_side(model, optimal, training):
    fresh = draw(1000, 20)
    table, found = model.error_table(training, fresh), model.distortion(training)
    interval = model.expected_distortion(fresh).W_inf
    assert list(table.index) == ["truncation", "coreset", "sampling"]
    assert table.error["truncation"] == found.W_N - found.W_dN
    assert table.low["coreset"] < found.W_N == pytest.approx(table.high["coreset"])
    assert table.relative["coreset"] < 0.05
    assert (table.low["sampling"], table.high["sampling"]) == (interval.low, interval.high)
    np.testing.assert_allclose(table.relative * found.W_N, table.error)
    assert list(optimal.error_table(fresh).index) == ["truncation"]
    assert fit(training[:50]).error_table(training[:50]).error["coreset"] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.distortion(iter([])), "used up"),
        (lambda model: model.distortion(draw(5, 1), sample_weight=[1, 2]), "each of the 5"),
        (lambda model: model.distortion(draw(2, 1), sample_weight=[1, 2, 3]), "each of the 2"),
        (lambda model: model.distortion(draw(2, 1), sample_weight=0), "weight zero"),
        (lambda model: model.expected_distortion(draw(5, 1), confidence=95), "got 95"),
        (lambda model: model.expected_distortion(draw(5, 1), loss_bound=1), "no bound"),
        (lambda model: model.expected_distortion(sampler(1), n_curves=0), "n_curves is 0"),
        (lambda model: model.expected_distortion(lambda n: draw(3, 1)), "returned 3"),
        (lambda model: model.expected_distortion(lambda n: draw(n, 1), n_curves=10**6), "same curves twice"),
        (lambda model: model.excess(draw(5, 1), LAW.centers * np.nan), "Reference centre 0"),
        (lambda model: model.coreset_error(), "no coreset"),
    ],
)
def test_mistakes_are_named(optimal, call, message):
    with pytest.raises(ValueError, match=message):
        call(optimal)
