"""How often 95% intervals hold the true value, by simulation."""

import bagrs
import numpy as np
import pytest
from bootstrap.simulation import SIGMAS
from scipy.signal import lfilter

TRIALS = 600
NOISE = SIGMAS * np.sqrt(0.95 * 0.05 / TRIALS)


def coverage(samples, truth, statistic, n_resamples=499, **options):
    intervals = [
        bagrs.bootstrap(x, statistic, n_resamples=n_resamples, rng=seed, **options).interval()
        for seed, x in enumerate(samples)
    ]
    return np.mean([low <= truth <= high for low, high in intervals])


@pytest.mark.parametrize("method", ["percentile", "basic", "normal", "BCa", "studentized"])
def test_a_mean_is_covered(rng, method):
    samples = rng.gamma(4, size=(TRIALS, 150))
    assert coverage(samples, 4, "mean", method=method) == pytest.approx(0.95, abs=NOISE)


@pytest.mark.parametrize("scheme", ["iid", "poisson", "bayesian"])
def test_a_median_is_covered(rng, scheme):
    samples = rng.exponential(size=(TRIALS, 100))
    assert coverage(samples, np.log(2), "median", scheme=scheme) == pytest.approx(0.95, abs=NOISE)


@pytest.mark.parametrize("scheme", ["stationary", "circular", "moving"])
def test_blocks_cover_the_mean_of_a_dependent_series(rng, scheme):
    series = lfilter([1], [1, -0.6], rng.normal(size=(TRIALS, 2000)))
    assert coverage(series, 0, "mean", scheme=scheme) == pytest.approx(0.95, abs=NOISE)


def test_independent_rows_do_not_cover_the_mean_of_a_dependent_series(rng):
    series = lfilter([1], [1, -0.6], rng.normal(size=(TRIALS, 500)))
    assert coverage(series, 0, "mean", n_resamples=199) < 0.8  # theory: 0.67


def test_only_whole_clusters_cover_the_mean_of_clustered_rows(rng):
    groups = np.arange(480) // 6
    samples = rng.normal(size=(TRIALS, 80))[:, groups] + rng.normal(size=(TRIALS, 480))
    assert coverage(samples, 0, "mean", groups=groups) == pytest.approx(0.95, abs=NOISE)
    assert coverage(samples, 0, "mean", n_resamples=199) < 0.8  # theory: 0.71
