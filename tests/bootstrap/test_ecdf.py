import bagrs
import numpy as np
import pytest
from bootstrap.simulation import SIGMAS, assert_mean
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats


@given(st.lists(st.integers(-3, 3) | st.floats(-1e300, 1e300), min_size=1))
def test_steps_rise_and_are_right_continuous(values):
    x = np.array(values, dtype=float)
    F = bagrs.ecdf(x)
    points = np.sort(np.r_[-np.inf, np.nextafter(x, -np.inf), x, np.nextafter(x, np.inf), np.inf])
    np.testing.assert_array_equal(F(points), (x <= points[:, None]).mean(axis=1))
    assert (np.diff(F(points)) >= 0).all()
    np.testing.assert_array_equal(F.quantile(F(x)), x)


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 4))))
def test_whole_weights_equal_repeated_values(pairs):
    x, weights = np.array([(3, 1), *pairs]).T
    weighted, repeated = bagrs.ecdf(x, weights), bagrs.ecdf(np.repeat(x, weights))
    np.testing.assert_array_equal([weighted.x, weighted.y], [repeated.x, repeated.y])


def test_quantiles_invert_the_steps(rng):
    x, levels = rng.normal(size=16), np.linspace(0, 1, 33)
    expected = np.quantile(x, levels, method="inverted_cdf")
    np.testing.assert_array_equal(bagrs.ecdf(x).quantile(levels), expected)


def test_draws_follow_the_weights():
    draws = bagrs.ecdf([1, 2, 3], [1, 0, 3]).sample(5000, rng=0)
    assert set(draws) == {1, 3}
    assert_mean(draws == 3, 0.75)


def test_sup_distance_is_exact_for_smooth_and_stepped_laws(rng):
    x, y = rng.normal(size=40), rng.integers(4, size=30)
    assert bagrs.ecdf(x).sup_distance(stats.norm.cdf) == pytest.approx(stats.kstest(x, "norm")[0])
    assert bagrs.ecdf(y).sup_distance(bagrs.ecdf(y)) == 0
    assert bagrs.ecdf(x).sup_distance(bagrs.ecdf(y)) == pytest.approx(stats.ks_2samp(x, y)[0])


@pytest.mark.parametrize("n", [10, 300, 10_000])
def test_sup_distance_shrinks_as_the_root_of_n(rng, n):
    scaled = [np.sqrt(n) * bagrs.ecdf(rng.random(n)).sup_distance(lambda t: t) for _ in range(200)]
    assert_mean(scaled, np.sqrt(np.pi / 2) * np.log(2) - 1 / (6 * np.sqrt(n)))


def test_the_band_holds_the_whole_law(rng):
    assert bagrs.ecdf(np.arange(50)).band(0.95).half_width == pytest.approx(
        np.sqrt(np.log(40) / 100)
    )
    grid, trials = np.linspace(0, 1, 501), 500
    bands = [bagrs.ecdf(rng.random(100)).band() for _ in range(trials)]
    held = np.mean([((low(grid) <= grid) & (grid <= high(grid))).all() for low, high, _ in bands])
    assert held == pytest.approx(0.95, abs=SIGMAS * np.sqrt(0.95 * 0.05 / trials))


def test_the_plot_shows_the_steps_and_the_band():
    ax = bagrs.ecdf([1, 2, 2, 5]).plot()
    assert list(ax.lines[0].get_ydata()) == [0, 0.25, 0.75, 1, 1]
    assert len(ax.collections) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bagrs.ecdf([]), "empty"),
        (lambda: bagrs.ecdf([1, np.nan]), "row 1"),
        (lambda: bagrs.ecdf([[1, 2]]), "one-dimensional"),
        (lambda: bagrs.ecdf([1, 2], [1]), "1 weights for 2"),
        (lambda: bagrs.ecdf([1, 2], [1, -1]), "not negative"),
        (lambda: bagrs.ecdf([1, 2], [0, 0]), "not all zero"),
        (lambda: bagrs.ecdf([1, 2], [1, 2]).band(), "equal weights"),
        (lambda: bagrs.ecdf([1, 2]).band(95), "confidence_level"),
        (lambda: bagrs.ecdf([1, 2]).quantile(50), "got 50"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
