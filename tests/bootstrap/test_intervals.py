import tracemalloc

import bagrs
import numpy as np
import pytest
from bootstrap.simulation import SIGMAS, assert_mean, scheme_options
from scipy import stats

METHODS = ["percentile", "basic", "normal", "BCa", "studentized"]


def mean(x, axis):
    return x.mean(axis)


def median(x, axis):
    return np.median(x, axis)


def error_of_mean(x, axis):
    return x.std(axis, ddof=1) / np.sqrt(x.shape[axis])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("statistic", ["mean", "median", mean])
def test_constant_data_gives_a_point(statistic, method):
    result = bagrs.bootstrap([4] * 5, statistic, method=method, n_resamples=50)
    assert result.confidence_interval == (4, 4)
    assert result.standard_error == 0


@pytest.mark.parametrize("statistic", ["median", median])
def test_bca_survives_a_flat_jackknife(statistic):
    result = bagrs.bootstrap([1, 2, 2, 2, 3], statistic, rng=0)
    assert result.acceleration == 0
    assert result.confidence_interval == (1, 3)


def test_negated_data_gives_the_mirrored_interval():
    x = np.arange(1.0, 6)
    low, high = bagrs.bootstrap(x, np.min, rng=0).confidence_interval
    assert bagrs.bootstrap(-x, np.max, rng=0).confidence_interval == (-high, -low)
    assert (low, high) == (1, 2)


@pytest.mark.parametrize("statistic", ["mean", mean, np.min, "median"])
@pytest.mark.parametrize("scale", [0.1, 1e-200, 1e200])
@pytest.mark.parametrize("start", [1, -2])
def test_rounding_does_not_split_ties(statistic, scale, start):
    x = np.arange(5.0) + start
    plain, scaled = (bagrs.bootstrap(data, statistic, rng=0) for data in (x, x * scale))
    limits = np.divide(scaled.confidence_interval, scale)
    np.testing.assert_allclose(limits, plain.confidence_interval, atol=1e-12)
    assert scaled.standard_error / scale == pytest.approx(plain.standard_error)


@pytest.mark.parametrize("dtype", [int, np.uint8, float])
def test_integers_give_the_interval_of_floats(dtype):
    x = np.array([1, 2, 3, 4, 9], dtype=dtype)
    assert bagrs.bootstrap(x, np.max, rng=0).confidence_interval == (4, 9)


@pytest.mark.parametrize("difference", ["mean", lambda x, y: x.mean() - y.mean()])
def test_independent_samples_are_jackknifed_on_their_own(difference):
    samples = np.array([1, 2, 4, 8, 30.0]), np.array([0, 1, 9.0])
    first, second = ((x - x.mean()) / len(x) for x in samples)
    influences = np.r_[first, -second]
    expected = (influences**3).sum() / (6 * (influences**2).sum() ** 1.5)
    for order, sign in ((samples, 1), (samples[::-1], -1)):
        result = bagrs.bootstrap(order, difference, n_resamples=10)
        assert result.acceleration == pytest.approx(sign * expected)


def test_influence_is_measured_within_strata(rng):
    x, groups = rng.exponential(size=40), np.arange(40) % 2
    options = {"scheme": "stratified", "groups": groups, "n_resamples": 10}
    near, apart = (bagrs.bootstrap(x + gap * groups, "mean", **options) for gap in (0, 100))
    assert apart.acceleration == pytest.approx(near.acceleration)


def test_a_large_sample_costs_linear_memory_and_a_short_jackknife(rng):
    x, seen = rng.exponential(size=200_000), []

    def counted(batch, axis):
        seen.append(batch.size)
        return batch.mean(axis)

    tracemalloc.start()
    results = [bagrs.bootstrap(x, statistic, n_resamples=100) for statistic in ("mean", counted)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * x.nbytes
    assert sum(seen) <= 201 * len(x)
    assert results[0].acceleration == pytest.approx(stats.skew(x) / 6 / np.sqrt(len(x)))


@pytest.mark.parametrize("scheme", ["iid", "stratified"])
def test_the_grouped_jackknife_estimates_the_exact_acceleration(rng, scheme):
    x = rng.lognormal(size=1500)
    options = {"n_resamples": 2, **scheme_options(scheme, 1500)}
    grouped = [bagrs.bootstrap(x, mean, rng=seed, **options).acceleration for seed in range(30)]
    assert_mean(grouped, bagrs.bootstrap(x, "mean", **options).acceleration)


@pytest.mark.parametrize("options", [{}, {"scheme": "circular", "block_length": 5}])
def test_an_offset_leaves_a_variance_alone(rng, options):
    shifted = rng.normal(size=200) + 1e9
    far, near = (bagrs.bootstrap(x, "var", rng=0, **options) for x in (shifted, shifted - 1e9))
    assert far.confidence_interval == pytest.approx(near.confidence_interval, rel=1e-12)


@pytest.mark.parametrize("scale", [2.0**-700, 2.0**700])
@pytest.mark.parametrize(("name", "power"), [("std", 1), ("ratio", 0), ("correlation", 0)])
def test_squares_neither_overflow_nor_vanish(rng, name, power, scale):
    x, options = rng.gamma(2, size=(20, 2)), {"method": "studentized", "n_resamples": 50, "rng": 0}
    plain, scaled = (bagrs.bootstrap(data, name, **options).interval() for data in (x, x * scale))
    np.testing.assert_allclose(np.divide(scaled, scale**power), plain)


def test_an_outlier_leaves_the_other_rows_their_digits():
    replicates = bagrs.bootstrap([1e18, 1, 1.5, 2], "mean", rng=0).bootstrap_distribution
    assert set(replicates[replicates < 1e9]) == set(np.arange(1, 2.1, 0.125))


@pytest.mark.parametrize("statistic", ["median", bagrs.trimmed_mean(0.25)])
def test_order_statistics_take_infinite_values(statistic):
    result = bagrs.bootstrap([1, 2, 3, 4, 5, np.inf], statistic, rng=0)
    assert (result.estimate, result.n_failed) == (3.5, 0)
    assert result.interval(0.999, "percentile").high == np.inf


def test_the_studentized_interval_follows_its_definition(rng):
    x = rng.exponential(size=15)
    result = bagrs.bootstrap(x, mean, method="studentized", standard_error=error_of_mean, rng=0)
    resamples = x[list(bagrs.resample(15, 9999, rng=0))]
    pivots = (resamples.mean(1) - x.mean()) / error_of_mean(resamples, 1)
    expected = x.mean() - error_of_mean(x, 0) * np.quantile(pivots, [0.975, 0.025])
    assert result.confidence_interval == pytest.approx(expected)


def linearised(name, x, y, axis):
    """A statistic and its delta-method standard error."""
    if name == "ratio":
        value = x.mean(axis) / y.mean(axis)
        return value, error_of_mean(x - value[..., None] * y, axis) / y.mean(axis)
    squares = (x - x.mean(axis, keepdims=True)) ** 2
    return {
        "mean": (x.mean(axis), error_of_mean(x, axis)),
        "var": (x.var(axis), error_of_mean(squares, axis)),
        "std": (x.std(axis), error_of_mean(squares, axis) / (2 * x.std(axis))),
    }[name]


@pytest.mark.parametrize("name", ["mean", "var", "std", "ratio"])
def test_closed_form_errors_agree_with_the_delta_method(rng, name):
    x, y = rng.gamma(2, size=(2, 30))
    data = (x, y) if name == "ratio" else x
    result = bagrs.bootstrap(
        data, name, paired=True, method="studentized", n_resamples=10**5, rng=0
    )
    estimate, error = linearised(name, x, y, -1)
    rows = rng.integers(30, size=(20_000, 30))
    replicates, errors = linearised(name, x[rows], y[rows], -1)
    for limit, level in zip(result.confidence_interval, (0.975, 0.025), strict=True):
        assert_mean((replicates - estimate) / errors < (estimate - limit) / error, level)


@pytest.mark.parametrize("scheme", ["iid", "stratified", "poisson", "circular"])
def test_a_nested_bootstrap_gives_about_the_normal_interval_for_normal_data(rng, scheme):
    x, count = rng.normal(size=200), 500
    options = scheme_options(scheme, 200) | {"n_resamples": count, "confidence_level": 0.8}
    result = bagrs.bootstrap(x, bagrs.trimmed_mean(0), method="studentized", rng=0, **options)
    # The standard error of the 10% quantile of a normal sample is 1.71 / sqrt(count).
    tolerance = SIGMAS * 1.71 / np.sqrt(count) * result.standard_error
    assert result.interval() == pytest.approx(result.interval(method="normal"), abs=tolerance)


def test_a_nested_bootstrap_keeps_the_copies_of_a_cluster_apart(rng):
    x, groups = rng.normal(size=6), np.arange(6)
    options = {"method": "studentized", "n_resamples": 200, "rng": 0}
    rows = bagrs.bootstrap(x, mean, **options)
    clusters = bagrs.bootstrap(x.repeat(3), mean, groups=groups.repeat(3), **options)
    assert clusters.confidence_interval == pytest.approx(rows.confidence_interval)


def test_a_built_in_is_studentized_on_the_resamples_that_its_error_sees(rng):
    x = rng.exponential(size=20)
    options = {"method": "studentized", "standard_error": error_of_mean, "n_resamples": 200}
    fast, slow = (bagrs.bootstrap(x, item, rng=0, **options) for item in ("median", median))
    assert fast.confidence_interval == pytest.approx(slow.confidence_interval)


@pytest.mark.parametrize("method", METHODS)
def test_one_sided_limits_are_those_of_a_two_sided_interval(rng, method):
    result = bagrs.bootstrap(rng.exponential(size=20), "mean", method=method, rng=0)
    low, high = result.interval(0.9)
    assert result.interval(alternative="less") == pytest.approx((-np.inf, high))
    assert result.interval(alternative="greater") == pytest.approx((low, np.inf))


def test_bca_keeps_its_limits_in_order_at_extreme_levels():
    result = bagrs.bootstrap([0] * 30 + [1], "mean", rng=0)
    assert result.interval(1 - 1e-16) == (0, result.bootstrap_distribution.max())
