import bagrs
import numpy as np
import pytest
from bootstrap.simulation import SCHEMES, assert_mean, scheme_options


def drawn(n, count, **options):
    return list(bagrs.resample(n, count, rng=0, **options))


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("dtype", [np.int64, np.float32])
@pytest.mark.parametrize("vectorized", [True, False])
def test_callables_get_the_resamples_that_resample_yields(scheme, dtype, vectorized):
    def checksum(x, axis=-1, weights=None):
        assert x.dtype == dtype
        return (x if weights is None else weights) @ np.sqrt(np.arange(x.shape[-1]))

    options = scheme_options(scheme, 12)
    x = np.arange(12, dtype=dtype)
    result = bagrs.bootstrap(x, checksum, n_resamples=20, vectorized=vectorized, rng=0, **options)
    expected = [rows @ np.sqrt(np.arange(len(rows))) for rows in drawn(12, 20, **options)]
    np.testing.assert_allclose(result.bootstrap_distribution, expected)


@pytest.mark.parametrize("n", [5, 16_384, 16_385, 70_001])
def test_rows_are_uniform_and_independent_at_every_size(n):
    count = max(2, 100_000 // n)
    rows = np.array(drawn(n, count))
    centred = (rows.ravel() - (n - 1) / 2) / n
    assert_mean(centred, 0)
    assert_mean(centred**2, (1 - 1 / n**2) / 12)
    assert_mean(centred[1:] * centred[:-1], 0)
    options = {"n_resamples": count, "method": "percentile", "rng": 0}
    result = bagrs.bootstrap(np.arange(n), lambda x, axis: x @ np.arange(n), **options)
    np.testing.assert_array_equal(result.bootstrap_distribution, rows @ np.arange(n))


def test_a_bag_holds_the_expected_share_of_rows():
    assert_mean([len(set(rows)) / 50 for rows in drawn(50, 2000)], 1 - (1 - 1 / 50) ** 50)


def test_dirichlet_weights_have_the_right_moments():
    n = 5
    weights = np.array(drawn(n, 10_000, scheme="bayesian"))
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    first, last = weights[:, 0], weights[:, -1]
    assert_mean(first, 1 / n)
    assert_mean(last**2, 2 / (n * (n + 1)))
    assert_mean(first * last, 1 / (n * (n + 1)))
    assert_mean(first**3, 6 / (n * (n + 1) * (n + 2)))


def test_poisson_counts_are_independent_and_never_all_zero():
    counts = np.array(
        [np.bincount(rows, minlength=20) for rows in drawn(20, 5000, scheme="poisson")]
    )
    assert_mean(counts[:, 0] == 0, np.exp(-1))
    assert_mean((counts.sum(axis=1) - 20) ** 2, 20)
    assert min(map(len, drawn(1, 100, scheme="poisson"))) == 1


def test_stationary_blocks_end_with_a_constant_chance():
    steps = np.diff(drawn(1000, 200, scheme="stationary", block_length=7.5)) % 1000
    assert_mean((steps != 1).ravel(), (1 - 1 / 1000) / 7.5)


@pytest.mark.parametrize("mean", ["mean", np.average])
@pytest.mark.parametrize(("scheme", "centre"), [("circular", 3), ("moving", 2)])
def test_only_moving_blocks_slight_the_ends(mean, scheme, centre):
    result = bagrs.bootstrap([0, 0, 0, 12], mean, scheme=scheme, block_length=2, rng=0)
    assert_mean(result.bootstrap_distribution, centre)
    assert np.isnan(result.bias) == (scheme == "moving")


@pytest.mark.parametrize("scheme", ["stationary", "circular", "moving"])
def test_the_last_block_is_cut_to_fit(scheme):
    rows = np.array(drawn(7, 200, scheme=scheme, block_length=3))
    assert rows.shape == (200, 7)
    assert set(rows.ravel()) == set(range(7))


def test_automatic_lengths_are_at_least_one(rng):
    assert bagrs.optimal_block_length(np.full(50, 0.1)) == (1, 1)
    for n in (1, 2, 3, 10, 500):
        lengths = np.array(bagrs.optimal_block_length(rng.normal(size=(n, 40))))
        assert lengths.shape == (2, 40)
        assert 1 <= lengths.min() <= lengths.max() <= n


def test_strata_keep_their_sizes():
    groups = np.array(["a"] * 2 + ["c"] * 40 + ["b"] * 2)
    for rows in drawn(44, 50, scheme="stratified", groups=groups):
        assert sorted(groups[rows]) == sorted(groups)


def test_clusters_are_drawn_whole():
    for rows in drawn(6, 50, groups=[5, -1, 9, 5, -1, 9]):
        counts = np.bincount(rows, minlength=6)
        assert len(rows) == 6
        assert list(counts[:3]) == list(counts[3:])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scheme": "stationary", "block_length": 0.9}, "at least 1, got 0.9"),
        ({"scheme": "circular", "block_length": np.nan}, "at least 1, got NaN"),
        ({"scheme": "moving", "block_length": 2.5}, "whole block_length"),
        ({"scheme": "moving", "block_length": 5}, "exceeds the 4 rows"),
        ({"scheme": "moving", "block_length": 4}, "the whole series one block"),
        ({"block_length": 2}, "block_length is for"),
        ({"scheme": "balanced"}, "scheme must be one of"),
        ({"scheme": "stratified"}, "needs groups"),
        ({"scheme": "iid", "groups": [0, 0, 1, 1]}, "groups are for"),
        ({"groups": [0, 1]}, "one label for each of 4 rows"),
        ({"groups": ["a", None, "b", "b"]}, "missing label in row 1"),
    ],
)
def test_a_scheme_that_makes_no_sense_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        bagrs.resample(4, 10, **options)
    with pytest.raises(ValueError, match=message):
        bagrs.bootstrap([1, 2, 3, 4], "mean", **options)
