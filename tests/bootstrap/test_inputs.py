import functools
import pickle

import bagrs
import numpy as np
import pandas as pd
import polars as pl
import pytest

FEW = {"n_resamples": 50, "rng": 0}
COLUMNS = {"price": [1.0, 4, 2, 8, 5, 7], "size": [3, 1, 4, 1, 5, 9], "kind": list("aabbab")}
frames = pytest.mark.parametrize("frame", [pd.DataFrame(COLUMNS), pl.DataFrame(COLUMNS)])


def replicates(data, statistic, **options):
    return bagrs.bootstrap(data, statistic, **FEW, **options).bootstrap_distribution


@pytest.mark.parametrize("statistic", ["mean", np.max, lambda x: np.asarray(x)[0]])
def test_every_container_gives_the_same_result(statistic):
    x = np.array([3.0, 1, 4])
    packed = np.zeros(3, dtype=[("flag", "u1"), ("value", "f8")])
    packed["value"] = x
    others = [[3, 1, 4], (3, 1, 4), (x,), x[::-1].copy()[::-1], x.astype(">f8"), packed["value"]]
    others += [pd.Series(x, index=[7, 7, 8]), pd.Series(x, dtype="Int64"), pl.Series(x)]
    for data in [*others, np.ma.array(x), x.astype(object)]:
        np.testing.assert_array_equal(replicates(data, statistic), replicates(x, statistic))


@frames
def test_a_frame_reaches_a_callable_as_a_frame(frame):
    def share(rows):
        assert type(rows) is type(frame)
        return (rows["kind"] == "a").mean()

    expected = replicates(np.array(COLUMNS["kind"]), lambda kinds: (kinds == "a").mean())
    np.testing.assert_allclose(replicates(frame, share), expected)


@frames
def test_built_ins_work_per_column_of_a_frame(frame):
    result = bagrs.bootstrap(frame[["price", "size"]], np.mean, **FEW)
    np.testing.assert_allclose(result.estimate, [4.5, 23 / 6])
    assert [line.split()[0] for line in repr(result).splitlines()[2:]] == ["price", "size"]
    assert result.plot(component="size").get_xlabel() == "size"
    with pytest.raises(ValueError, match="column 'kind' must hold real numbers"):
        bagrs.bootstrap(frame, "mean")
    with pytest.raises(ValueError, match="same columns"):
        bagrs.bootstrap((frame[["price", "size"]], frame[["size", "price"]]), "mean", paired=False)


@pytest.mark.parametrize(
    ("kind", "method", "on_arrays"),
    [
        (pd.Series, pd.Series.median, lambda x: np.median(x)),
        (pd.Series, functools.partial(pd.Series.std, ddof=0), lambda x: x.std()),
        (pd.Series, np.ndarray.max, np.max),
        (pl.Series, pl.Series.median, lambda x: np.median(x)),
    ],
)
def test_a_method_is_a_statistic(kind, method, on_arrays):
    x = np.array(COLUMNS["price"])
    np.testing.assert_allclose(replicates(kind(x), method), replicates(x, on_arrays))


@pytest.mark.parametrize("statistic", [np.nanmean, np.max])
def test_a_sample_is_never_passed_as_the_axis(statistic):
    with pytest.raises(ValueError, match="one of the 2 samples as its axis"):
        replicates(([1, 2, 3], [4, 5]), statistic)


def test_a_statistic_that_cannot_read_batches_is_told_the_remedy():
    def median(x, axis=0):
        return x.median()

    prices = pd.Series(COLUMNS["price"])
    with pytest.raises(AttributeError, match="vectorized=False"):
        replicates(prices, median)
    assert bagrs.bootstrap(prices, median, vectorized=False, **FEW).estimate == 4.5


@pytest.mark.parametrize("hole", [None, pd.NA, pd.NaT, np.float32("nan")])
def test_every_spelling_of_a_missing_object_is_missing(hole):
    holed = np.array([1, hole, 3, 7], dtype=object)
    np.testing.assert_array_equal(
        replicates(holed, "mean", nan_policy="omit"), replicates([1, 3, 7], "mean")
    )
    with pytest.raises(ValueError, match="missing label in row 1"):
        replicates([1, 2, 3, 4], "mean", groups=holed)


def test_strata_of_one_row_each_are_refused():
    with pytest.raises(ValueError, match="each of the 3 strata has one row"):
        replicates([1, 2, 3], "mean", scheme="stratified", groups=[7, 8, 9])


def test_labelled_results_are_matched_by_label():
    kinds = pd.Series(list("ab" * 30))
    counts = replicates(kinds, lambda rows: rows.value_counts())
    np.testing.assert_array_equal(counts[0], replicates(kinds, lambda rows: (rows == "a").sum()))


@pytest.mark.parametrize("vectorized", [True, False])
def test_a_statistic_may_return_a_dictionary(vectorized):
    def ends(x, axis):
        return {"low": x.min(axis), "high": x.max(axis)}

    result = bagrs.bootstrap([3, 1, 4], ends, vectorized=vectorized, **FEW)
    np.testing.assert_array_equal(result.bootstrap_distribution[1], replicates([3, 1, 4], np.max))
    assert repr(result).splitlines()[-1].startswith("high")


def test_batches_have_observations_last_and_single_resamples_have_them_first(rng):
    x = rng.normal(size=(9, 2))
    batched = replicates(x, lambda x, axis: np.array([x[0].max(axis), x[1].min(axis)]))
    np.testing.assert_array_equal(batched, replicates(x, lambda x: [x[:, 0].max(), x[:, 1].min()]))
    assert batched.shape == (2, 50)


def test_two_samples_of_pairs_give_a_difference_of_ratios(rng):
    a, b = rng.gamma(3, size=(30, 2)), rng.gamma(3, size=(20, 2))
    expected = np.divide(*a.sum(0)) - np.divide(*b.sum(0))
    assert bagrs.bootstrap((a, b), "ratio").estimate == pytest.approx(expected)


def test_independent_samples_have_their_own_groups_and_weights():
    data = [1, 1, 5, 5], [2, 7, 7]
    assert not np.ptp(replicates(data, "mean", scheme="stratified", groups=data)) > 1e-12
    sizes = replicates(data, lambda x, y, weights: [len(w) for w in weights], scheme="bayesian")
    assert sizes[:, 0].tolist() == [4, 3]


def test_neither_the_statistic_nor_the_caller_can_change_a_results_data(rng):
    def scrambling(x):
        largest = x.max()
        x[:] = 0
        return largest

    x = rng.normal(size=10)
    expected = bagrs.bootstrap(x, np.max, **FEW).confidence_interval
    result = bagrs.bootstrap(x, scrambling, method="percentile", **FEW)
    x[:] = 0
    assert result.interval(method="BCa") == expected


@pytest.mark.parametrize(
    "data",
    [
        [1, 2, np.nan, 4],
        [1, 2, None, 4],
        np.ma.array([1, 2, 3, 4], mask=[0, 0, 1, 0]),
        pd.Series([1, 2, None, 4], dtype="Int64"),
        pl.Series([1, 2, None, 4]),
        pl.Series([1.0, 2.0, np.nan, 4.0]),
    ],
)
def test_nan_policy_decides(data):
    with pytest.raises(ValueError, match=r"missing value \(NaN\) in row 2"):
        bagrs.bootstrap(data, "mean")
    omitted = replicates(data, "mean", nan_policy="omit")
    np.testing.assert_array_equal(omitted, replicates([1, 2, 4], "mean"))
    with pytest.warns(RuntimeWarning, match="NaN on the data"):
        result = bagrs.bootstrap(data, "median", nan_policy="propagate")
    assert np.isnan([result.estimate, result.standard_error, *result.confidence_interval]).all()


def test_omitting_a_row_drops_its_pair_and_its_label():
    x, y = [1, np.nan, 3, 4, 9], [2, 5, np.nan, 1, 7]
    omitted = replicates((x, y), "mean", paired=True, groups=list("abcda"), nan_policy="omit")
    expected = replicates(([1, 4, 9], [2, 1, 7]), "mean", paired=True, groups=[0, 1, 0])
    np.testing.assert_array_equal(omitted, expected)


def test_failed_replicates_are_dropped_counted_and_warned_of():
    failures = sum(0 not in rows for rows in bagrs.resample(4, 50, rng=0))
    with pytest.warns(RuntimeWarning, match=f"NaN on {failures} of 50") as caught:
        result = bagrs.bootstrap([1, 2, 3, 4], lambda x: x.mean() if 1 in x else np.nan, **FEW)
    assert caught[0].filename == __file__
    assert result.n_failed == failures == 50 - len(result.bootstrap_distribution)
    assert np.isfinite(result.confidence_interval).all()


def test_a_correlation_fails_on_resamples_of_one_repeated_row():
    with pytest.warns(RuntimeWarning, match="dropped"):
        result = bagrs.bootstrap(([0.1, 0.7, 0.3], [0.9, 0.2, 0.4]), "correlation", rng=0)
    assert result.n_failed == pytest.approx(9999 / 9, abs=4 * np.sqrt(9999 * 8 / 81))


def test_a_result_computes_expectations_prints_plots_and_pickles():
    result = bagrs.bootstrap([94, 197, 16, 38, 99, 141, 23], "mean", rng=0)
    assert result.expect(lambda t, t0: (t - t0) ** 2) == pytest.approx(result.mse)
    assert result.expect(lambda t, t0: t - t0) == pytest.approx(result.bias)
    assert "95% BCa interval" in repr(result)
    ax = result.plot()
    assert sum(bar.get_height() for bar in ax.patches) == 9999
    assert [line.get_xdata()[0] for line in ax.lines] == [result.estimate, *result.interval()]
    copy = pickle.loads(pickle.dumps(result))
    assert copy.interval(method="studentized") == result.interval(method="studentized")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"confidence_level": 95}, "confidence_level must be between 0 and 1.*95"),
        ({"confidence_level": -0.5}, "confidence_level must be between 0 and 1.*-0.5"),
        ({"data": []}, "data is empty"),
        ({"data": [1]}, "at least 2 observations"),
        ({"data": 3.0}, "must be an array"),
        ({"data": ["1", "2"]}, "real numbers"),
        ({"data": pd.DataFrame({"a": [1, 2], "zip": ["10", "20"]})}, "column 'zip'"),
        ({"data": [1, np.inf]}, "infinity"),
        ({"data": ([1, 2], [3, 4])}, "paired=True"),
        ({"data": ([1, 2], [3, 4, 5]), "paired": True}, "same length"),
        ({"data": ([1, 2], [3, 4], [5, 6, 7])}, "one or two samples"),
        ({"groups": [1, 1, 1]}, "at least 2 groups"),
        ({"n_resamples": 1}, "n_resamples"),
        ({"n_resamples": 10**12}, "n_resamples"),
        ({"method": "abc"}, "method must be one of"),
        ({"method": "BCa", "scheme": "circular"}, "not valid for 'circular'"),
        ({"alternative": "both"}, "alternative"),
        ({"nan_policy": "drop"}, "nan_policy"),
        ({"statistic": "mode"}, "got 'mode'"),
        ({"statistic": "correlation"}, "two paired"),
        ({"statistic": np.max, "scheme": "bayesian"}, "weights="),
        ({"statistic": lambda x, axis: x.mean()}, "vectorized=False"),
        ({"statistic": lambda x: None}, "returned None"),
        ({"statistic": lambda x: np.unique(x)}, "returned shape"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        bagrs.bootstrap(**{"data": [1, 2, 3], "statistic": "mean", "rng": 0, **arguments})


@pytest.mark.parametrize(("make", "value"), [(bagrs.quantile, 1.5), (bagrs.trimmed_mean, 0.5)])
def test_parameters_of_built_ins_are_checked(make, value):
    with pytest.raises(ValueError, match=f"got {value}"):
        make(value)
