import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import binom, binomtest

from funcclust import datasets
from funcclust.bounds import FixedCenters, Tally, held_out_size, mean_interval, share_intervals

METHODS = ["betting", "bernstein", "hoeffding"]
GRID = np.linspace(1, 71, 71)
LAW = datasets.six_group_law(GRID)


@pytest.fixture(scope="module")
def six_group_losses():
    curves, _, labels = datasets.six_groups(160_000, seed=0, grid=GRID)
    return np.trapezoid((curves - LAW.centers[labels]) ** 2, GRID)


def assert_coverage(samples, truth, **options):
    intervals = [mean_interval(sample, **options) for sample in samples]
    covered = sum(interval.low <= truth <= interval.high for interval in intervals)
    assert covered >= binom.ppf(0.001, len(samples), 0.95)
    return intervals


def test_reference_values():
    losses = np.arange(1000) % 10 / 20
    betting = mean_interval(losses, loss_bound=1, spread=0.15)
    assert (betting.low, betting.high) == pytest.approx((0.2126571406, 0.2373428594), abs=1e-9)
    assert mean_interval(losses, loss_bound=1, method="bernstein").high - 0.225 == pytest.approx(
        0.0236863406, abs=1e-9
    )
    losses = 0.5 + 0.1 * (losses - losses.mean()) / losses.std(ddof=1)
    assert 0.5 - mean_interval(losses, loss_bound=1, method="bernstein").low == pytest.approx(
        0.01959661601966, rel=1e-9
    )
    hoeffding = mean_interval(4 * losses, loss_bound=4, method="hoeffding")
    assert hoeffding.high - 2 == pytest.approx(FixedCenters(1).error(1000, 0.025))


@pytest.mark.parametrize(
    ("method", "spread"),
    [("betting", 0.1), ("betting", 1e-9), ("betting", None), ("bernstein", 0), ("hoeffding", 0)],
)
@pytest.mark.parametrize("rare", [0.01, 0.5])
def test_guaranteed_intervals_cover_even_a_skewed_loss(method, spread, rare):
    rng = np.random.default_rng(2)
    samples = np.where(rng.random((200, 100)) < rare, 1, rng.uniform(0, 0.002, (200, 100)))
    intervals = assert_coverage(
        samples, rare + (1 - rare) * 0.001, loss_bound=1, method=method, spread=spread
    )
    assert all(interval.guaranteed for interval in intervals)


@pytest.mark.parametrize("n_curves", [30, 500])
def test_without_a_bound_the_six_groups_are_covered_and_the_caveat_is_stated(six_group_losses, n_curves):
    training, *samples = six_group_losses[: 301 * n_curves].reshape(301, n_curves)
    interval, *_ = assert_coverage(
        samples, LAW.distortion, spread=training.std(), largest_seen=training.max()
    )
    assert not interval.guaranteed
    assert (1 - interval.unseen_share) ** n_curves == pytest.approx(0.05)
    assert "unseen" in str(interval)


def test_one_percent_of_the_six_groups_needs_under_150_000_curves(six_group_losses):
    tolerance, spread = 0.01 * LAW.distortion, six_group_losses[-5000:].std()
    nearest_center = np.trapezoid((LAW.centers - LAW.mean) ** 2, GRID).min()
    bound = (LAW.centered_sq_norm_bound**0.5 + nearest_center**0.5) ** 2
    size = held_out_size(tolerance, 0.05, spread, bound)
    interval = mean_interval(six_group_losses[:size], loss_bound=bound, spread=spread)

    assert size <= 150_000
    assert 0.95 * tolerance < max(interval.high - interval.value, interval.value - interval.low) <= tolerance
    assert interval.low <= LAW.distortion <= interval.high
    assert FixedCenters(LAW.centered_sq_norm_bound).sample_size(tolerance, 0.05) > 1e9


@pytest.mark.parametrize("method", ["bernstein", "hoeffding"])
def test_held_out_size_is_the_least_that_gives_the_width(method):
    def half_width(n):
        wave = np.cos(np.arange(n))
        interval = mean_interval(1 + 0.2 * wave / wave.std(ddof=1), loss_bound=3, method=method)
        return interval.high - interval.value

    size = held_out_size(0.05, 0.05, 0.2, 3, method)
    assert half_width(size) <= 0.05 < half_width(size - 1)


def test_binning_many_losses_widens_the_interval_imperceptibly():
    losses = np.random.default_rng(3).beta(0.3, 20, 300_000)
    stake = np.sqrt(2 * np.log(40) / len(losses)) / 0.03

    def lower_limit(z):
        return brentq(
            lambda m: np.log1p(min(stake, 0.5 / m) * (z - m)).sum() - np.log(40), 1e-9, 1, xtol=1e-15
        )

    low, high = lower_limit(losses), 1 - lower_limit(1 - losses)
    interval = mean_interval(losses, loss_bound=1, spread=0.03)
    assert interval.low <= low < high <= interval.high
    assert interval.high - interval.low == pytest.approx(high - low, rel=1e-5)


def test_betting_without_a_spread_stays_near_the_informed_width():
    losses = np.random.default_rng(4).normal(0.5, 0.02, 10_000)
    blind, informed = (mean_interval(losses, loss_bound=1, spread=spread) for spread in (0, 0.02))
    assert blind.high - blind.low < 1.6 * (informed.high - informed.low)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_intervals_follow_the_units(method, unit):
    losses = np.random.default_rng(5).random(200)
    plain, scaled = (mean_interval(s * losses, spread=0.3 * s, method=method) for s in (1, unit))
    assert (scaled.low / unit, scaled.high / unit) == pytest.approx((plain.low, plain.high))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("losses", [[0.0], [2.0], [0, 0, 0], np.full(20_000, 2.0)])
@pytest.mark.parametrize("loss_bound", [None, 2, 1e15])
def test_degenerate_losses_give_an_ordered_interval(method, losses, loss_bound):
    interval = mean_interval(losses, method=method, loss_bound=loss_bound)
    assert 0 <= interval.low <= losses[0] <= interval.high <= (loss_bound or losses[0])
    assert "95% interval" in str(interval)


@pytest.mark.parametrize(
    ("losses", "options", "message"),
    [
        ([1, 3], {"loss_bound": 2}, "loss of 3 exceeds loss_bound=2"),
        ([1], {"loss_bound": 2, "largest_seen": 5}, "loss of 5"),
        ([1, np.nan], {}, "nan"),
        ([1, -1], {}, "got -1"),
        ([], {}, "shape"),
        ([1], {"confidence": 95}, "confidence.*got 95"),
        ([1], {"method": "normal"}, "betting, bernstein, hoeffding"),
    ],
)
def test_bad_arguments_are_named(losses, options, message):
    with pytest.raises(ValueError, match=message):
        mean_interval(losses, **options)


@pytest.mark.parametrize("counts", [[470, 29, 1, 0], [12]])
def test_share_intervals_are_the_exact_binomial_ones(counts):
    expected = [binomtest(count, sum(counts)).proportion_ci(0.9) for count in counts]
    np.testing.assert_allclose(np.transpose(share_intervals(counts, 0.9)), expected, atol=1e-10)


@pytest.mark.parametrize("method", METHODS)
def test_a_tally_of_rising_losses_gives_the_interval_of_the_whole(method):
    losses = np.sort(np.random.default_rng(6).beta(0.3, 20, 1_200_000))  # Each block widens the range.
    tally = Tally()
    for block in np.array_split(losses, 37):
        tally.add(block)
    values, counts = tally.histogram()
    assert len(values) < 20_000
    assert (counts.sum(), values @ counts) == pytest.approx((len(losses), losses.sum()), rel=1e-12)
    assert (tally.mean, tally.deviation) == pytest.approx((losses.mean(), losses.std(ddof=1)), rel=1e-12)
    mixed = np.random.default_rng(6).permutation(losses)
    streamed, whole = (
        mean_interval(some, loss_bound=1, spread=0.03, method=method) for some in (tally, mixed)
    )
    assert streamed.high - streamed.low == pytest.approx(whole.high - whole.low, rel=1e-5)
