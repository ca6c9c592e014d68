"""The built-ins against plain numpy on explicit resamples."""

import os
import subprocess
import sys

import bagrs
import numpy as np
import pytest
from bootstrap.simulation import (
    SCHEMES,
    assert_mean,
    assert_same_law,
    assert_standard_error,
    scheme_options,
)
from hypothesis import given
from hypothesis import strategies as st


def mean(x, axis, weights=None):
    return np.average(x, axis, weights)


def var(x, axis, weights=None):
    return mean((x - mean(x, axis, weights)[..., None]) ** 2, axis, weights)


def std(x, axis, weights=None):
    return np.sqrt(var(x, axis, weights))


def ratio(x, y, axis, weights=None):
    return mean(x, axis, weights) / mean(y, axis, weights)


def correlation(x, y, axis, weights=None):
    covariance = mean(x * y, axis, weights) - mean(x, axis, weights) * mean(y, axis, weights)
    return covariance / std(x, axis, weights) / std(y, axis, weights)


def running_weights(x, weights):
    order = np.argsort(x, axis=-1)
    return np.take_along_axis(x, order, -1), np.take_along_axis(weights, order, -1).cumsum(-1)


def lower_quantile(x, axis, weights=None):
    if weights is None:
        values, position = np.sort(x), 0.3 * (x.shape[-1] - 1)
        low, high = values[..., int(position)], values[..., int(np.ceil(position))]
        return low + (high - low) * (position % 1)
    values, running = running_weights(x, weights)
    return np.where(running >= 0.3, values, np.inf).min(-1)


def trimmed(x, axis, weights=None):
    if weights is None:
        dropped = int(0.2 * x.shape[-1])
        return np.sort(x)[..., dropped : x.shape[-1] - dropped].mean(-1)
    values, running = running_weights(x, weights)
    return mean(values, axis, np.diff(running.clip(0.2, 0.8), prepend=0.2))


STATISTICS = pytest.mark.parametrize(
    ("built_in", "plain"),
    [
        ("mean", mean),
        ("var", var),
        ("std", std),
        ("ratio", ratio),
        ("correlation", correlation),
        (bagrs.quantile(0.3), lower_quantile),
        (bagrs.trimmed_mean(0.2), trimmed),
    ],
)


@STATISTICS
@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_shortcut_has_the_law_of_the_general_path(rng, built_in, plain, scheme):
    x = rng.gamma(2, size=25).cumsum() % 7
    data = (x, x + rng.gamma(2, size=25)) if plain in (ratio, correlation) else (x,)
    options = {"paired": True, **scheme_options(scheme, 25)}
    fast = bagrs.bootstrap(data, built_in, n_resamples=20_000, rng=1, **options)
    batched = scheme not in ("cluster", "poisson")
    slow = bagrs.bootstrap(data, plain, n_resamples=20_000 if batched else 2000, rng=2, **options)
    assert_same_law(fast.bootstrap_distribution, slow.bootstrap_distribution)
    assert fast.estimate == pytest.approx(plain(*data, axis=-1))
    assert fast.acceleration == pytest.approx(slow.acceleration, abs=1e-9, nan_ok=True)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(
    ("built_in", "plain"),
    [(bagrs.quantile(0.3), lower_quantile), (bagrs.trimmed_mean(0.2), trimmed)],
)
def test_order_statistics_of_columns_equal_those_of_the_resamples(rng, built_in, plain, scheme):
    x = rng.integers(8, size=(17, 2)).astype(float)
    options = {"n_resamples": 100, "rng": 1, **scheme_options(scheme, 17)}
    columns = bagrs.bootstrap(x, built_in, **options).bootstrap_distribution
    for column, replicates in zip(x.T, columns, strict=True):
        expected = bagrs.bootstrap(column, plain, **options).bootstrap_distribution
        np.testing.assert_allclose(replicates, expected, atol=1e-12)


@pytest.mark.parametrize("n", [2, 3, 127, 128, 129, 2047, 2048, 2049, 4096, 7001])
def test_pooled_draws_are_multinomial_at_every_size(n):
    marked = np.eye(1, n, n - 1)[0], np.eye(1, n)[0], np.arange(n) < n // 3 + 1, np.arange(n) % 2
    x = np.column_stack([*marked, np.arange(n)])
    options = {"n_resamples": 4000, "method": "percentile", "rng": n}
    for column in x.T:
        result = bagrs.bootstrap(column, "mean", **options)
        assert_mean(result.bootstrap_distribution, column.mean())
        if n > 3:
            assert_standard_error(result, column.std() / np.sqrt(n))
    # The counts of all kinds of row add up to n only if exactly n rows are drawn.
    kinds = np.arange(n)[:, None] % 3 == np.arange(3)
    shares = bagrs.bootstrap(kinds, "mean", **options).bootstrap_distribution
    np.testing.assert_allclose(shares.sum(axis=0), 1)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("statistic", ["mean", "median"])
def test_columns_and_paired_samples_share_their_resamples(rng, scheme, statistic):
    x, options = rng.normal(size=30), {"n_resamples": 50, **scheme_options(scheme, 30)}
    first, second = bagrs.bootstrap(np.c_[x, 2 * x], statistic, **options).bootstrap_distribution
    np.testing.assert_allclose(second, 2 * first)
    difference = bagrs.bootstrap((x + 5, x), statistic, paired=True, **options)
    assert difference.confidence_interval == pytest.approx((5, 5))


@given(
    st.sampled_from(["mean", "median", bagrs.trimmed_mean(0.1), np.max]),
    st.sampled_from(["percentile", "basic", "normal", "BCa"]),
    st.lists(st.integers(-9, 9), min_size=2, max_size=20),
    st.floats(-100, 100),
    st.floats(0.1, 1000),
)
def test_results_follow_a_shift_and_a_scale(statistic, method, values, shift, scale):
    x, options = np.array(values, dtype=float), {"method": method, "n_resamples": 500, "rng": 0}
    plain = bagrs.bootstrap(x, statistic, **options)
    moved = bagrs.bootstrap(shift + scale * x, statistic, **options)
    expected = shift + scale * np.array(plain.confidence_interval)
    np.testing.assert_allclose(moved.confidence_interval, expected, atol=1e-7)
    assert moved.standard_error == pytest.approx(scale * plain.standard_error, abs=1e-9)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("statistic", ["var", "median", bagrs.trimmed_mean(0.1), mean])
def test_same_bits_at_any_thread_count(rng, scheme, statistic):
    n, count = (100, 10_000) if statistic == "median" else (2500, 200)
    x, options = rng.normal(size=n), {"n_resamples": count, "rng": 3, **scheme_options(scheme, n)}
    one, many = (bagrs.bootstrap(x, statistic, n_jobs=jobs, **options) for jobs in (1, 3))
    np.testing.assert_array_equal(one.bootstrap_distribution, many.bootstrap_distribution)
    assert one.confidence_interval == many.confidence_interval


def test_same_bits_without_vector_instructions_and_no_heavy_import():
    script = (
        "import sys, bagrs;"
        "result = bagrs.bootstrap(list(range(5000)), 'std', n_resamples=50, rng=0);"
        "print(result.bootstrap_distribution.tolist(), {'scipy', 'sklearn'} & set(sys.modules))"
    )
    environment = {**os.environ, "BAGRS_SIMD": "scalar"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    here = bagrs.bootstrap(np.arange(5000), "std", n_resamples=50, rng=0)
    assert printed == f"{here.bootstrap_distribution.tolist()} set()\n"
