"""Data: Efron and Tibshirani (1993), Davison and Hinkley (1997), Marques and Lopes (2017)."""

import bagrs
import numpy as np
import pytest
from bootstrap.simulation import SIGMAS, assert_mean, assert_standard_error
from scipy import stats


def numbers(text):
    return np.array(text.split(), dtype=float)


GAMMA = numbers("""0.34095385 0.04584761 0.90252132 0.44897133 0.12042893 0.58322005 1.13482011
    0.24963663 0.50159632 0.84959536""")
TREATED = numbers("94 197 16 38 99 141 23")
CONTROL = numbers("52 104 146 10 50 31 40 27 46")
AIR_CONDITIONING = numbers("3 5 7 18 43 85 91 98 100 130 230 487")
LSAT = numbers("576 635 558 578 666 580 555 661 651 605 653 575 545 572 594")
GPA = numbers("3.39 3.30 2.81 3.03 3.44 3.07 3.00 3.43 3.36 3.13 3.12 2.74 2.76 2.88 2.96")
HORMONE = numbers("""2.4 2.4 2.4 2.2 2.1 1.5 2.3 2.3 2.5 2.0 1.9 1.7 2.2 1.8 3.2 3.2 2.7 2.2 2.2 1.9
    1.9 1.8 2.7 3.0 2.3 2.0 2.0 2.9 2.9 2.7 2.7 2.3 2.6 2.4 1.8 1.7 1.5 1.4 2.1 3.3 3.5 3.5 3.1 2.6
    2.1 3.4 3.0 2.9""")

MANY = {"n_resamples": 200_000, "rng": 0}
means = pytest.mark.parametrize("mean", ["mean", lambda x, axis: x.mean(axis)])
medians = pytest.mark.parametrize("median", ["median", lambda x, axis: np.median(x, axis)])


@medians
def test_mean_squared_error_of_the_lectures_median(median):
    result = bagrs.bootstrap(GAMMA, median, **MANY)
    squares = (result.bootstrap_distribution - np.median(GAMMA)) ** 2
    assert result.mse == pytest.approx(squares.mean())
    assert_mean(squares, 0.0216090)


@medians
def test_median_of_the_treated_mice(median):
    result = bagrs.bootstrap(TREATED, median, **MANY)
    assert_standard_error(result, 37.834674)
    assert abs(result.bias + 14.271155) < SIGMAS * 37.834674 / np.sqrt(result.n_resamples)


@means
def test_mean_of_the_treated_mice(mean):
    assert_standard_error(bagrs.bootstrap(TREATED, mean, **MANY), 23.363523)


@pytest.mark.parametrize("difference", ["mean", lambda x, y, axis: x.mean(axis) - y.mean(axis)])
def test_difference_between_the_mice(difference):
    result = bagrs.bootstrap((TREATED, CONTROL), difference, **MANY)
    assert_standard_error(result, 26.898930)
    assert result.acceleration == pytest.approx(0.0110082, abs=5e-8)


@means
def test_air_conditioning(mean):
    result = bagrs.bootstrap(AIR_CONDITIONING, mean, **MANY)
    assert_standard_error(result, 37.652552)
    assert result.acceleration == pytest.approx(0.093798, abs=5e-7)
    # The error of a simulated limit is estimated from the spread of independent runs.
    runs = [bagrs.bootstrap(AIR_CONDITIONING, mean, rng=seed) for seed in range(30)]
    limits = np.array([[*run.interval(method="percentile"), *run.interval()] for run in runs])
    for simulated, exact in zip(limits.T, [46.75, 191.17, 57.0, 226.08], strict=True):
        assert_mean(simulated, exact)


def test_law_schools():
    result = bagrs.bootstrap((LSAT, GPA), "correlation", **MANY)
    assert result.estimate == pytest.approx(0.7763745, abs=5e-8)
    assert result.standard_error == pytest.approx(0.134, abs=0.0015)  # rounding and 4 errors
    assert result.acceleration == pytest.approx(-0.0756716, abs=5e-8)


@means
@pytest.mark.parametrize(
    ("scheme", "expected"),
    [("iid", 0.0787820), ("circular", 0.1106523), ("moving", 0.1111106), ("stationary", 0.1009976)],
)
def test_hormone_series(mean, scheme, expected):
    length = "auto" if scheme == "iid" else 4
    result = bagrs.bootstrap(HORMONE, mean, scheme=scheme, block_length=length, **MANY)
    assert_standard_error(result, expected)


def test_automatic_block_lengths_of_the_hormone_series():
    assert bagrs.optimal_block_length(HORMONE) == pytest.approx((2.612037, 2.990037), abs=5e-7)
    assert bagrs.bootstrap(HORMONE, "mean", scheme="circular").block_length == 3
    stationary = bagrs.bootstrap(HORMONE, "mean", scheme="stationary")
    assert stationary.block_length == pytest.approx(2.612037)


@pytest.mark.parametrize("mean", ["mean", np.average])
def test_bayesian_variance_of_a_mean(mean):
    result = bagrs.bootstrap(TREATED, mean, scheme="bayesian", **MANY)
    assert_standard_error(result, np.sqrt(TREATED.var() / (len(TREATED) + 1)))


@pytest.mark.parametrize("method", ["percentile", "basic", "BCa"])
@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
def test_scipy_reads_the_same_interval_off_the_same_replicates(rng, method, alternative):
    data, options = (rng.exponential(size=30),), {"method": method, "alternative": alternative}
    ours = bagrs.bootstrap(data, "std", confidence_level=0.9, rng=0, **options)
    theirs = stats.bootstrap(
        data, np.std, n_resamples=0, bootstrap_result=ours, confidence_level=0.9, **options
    )
    assert ours.confidence_interval == pytest.approx(theirs.confidence_interval)
