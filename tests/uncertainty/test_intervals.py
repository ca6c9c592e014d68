import math
import pickle

import bagrs
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor


def fanning(n, seed):
    """Noise that grows tenfold along the first column."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(n, 3))
    return X, 3 * X[:, 1] + (0.1 + X[:, 0] ** 2) * rng.normal(size=n)


def covered(intervals, y):
    return (intervals[..., 0] <= y) & (y <= intervals[..., 1])


def margin(coverage, *sizes):
    """Three standard errors of a coverage that is calibrated and judged on samples this large."""
    return 3 * math.sqrt(coverage * (1 - coverage) * sum(1 / size for size in sizes))


def direct_intervals(model, X, y, queries, coverage, weights):
    def answers(rows):
        return np.array([member.predict(rows) for member in model.estimators_])

    usable = (model.inbag_counts() == 0).any(axis=0) & (weights > 0)
    heard = [a[c == 0] for a, c in zip(answers(X).T, model.inbag_counts().T, strict=True)]
    heard = [each for each, use in zip(heard, usable, strict=True) if use]
    weights = weights[usable] / weights[usable].sum()
    misses = np.abs(y[usable] - [each.mean() for each in heard])
    spreads = np.array([each.std(ddof=1) if len(each) > 1 else 0 for each in heard])

    def scale(spread, share):
        relative = spread / (weights @ spreads)
        return share + (1 - share) * np.where(relative > 1, relative**0.7, relative)

    def loss(share):
        scales = scale(spreads, share)
        return np.log(weights @ (misses / scales)) + weights @ np.log(scales)

    share = min([1, 0.75, 0.5, 0.35, 0.2, 0.1, 0.05], key=loss)
    scores = misses / scale(spreads, share)
    goal = coverage * (1 + weights @ weights) - 1e-9
    bound = min(score for score in scores if weights[scores <= score].sum() >= goal)
    half = bound * scale(answers(queries).std(axis=0, ddof=1), share)
    return model.predict(queries)[:, None] + np.outer(half, [-1, 1])


@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB")
@pytest.mark.parametrize("members", [4, 30])
@pytest.mark.parametrize(
    ("estimator", "weighted"), [(None, False), (None, True), (KNeighborsRegressor(2), False)]
)
def test_intervals_equal_a_direct_computation(estimator, weighted, members):
    (X, y), (queries, _) = fanning(199, 0), fanning(30, 1)
    weights = np.arange(199) % 4 * 0.7 if weighted else np.ones(199)
    model = bagrs.BaggingRegressor(estimator, members, oob_score=True, random_state=0)
    model.fit(X, y, sample_weight=weights if weighted else None)
    for coverage in (0.5, 0.9):
        expected = direct_intervals(model, X, y, queries, coverage, weights)
        assert_allclose(model.predict_interval(queries, coverage), expected, atol=1e-9)


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"scheme": "poisson"},
        {"bootstrap": False, "max_samples": 0.5},
        {"estimator": LinearRegression(), "oob_score": True, "n_estimators": 30},
    ],
)
def test_intervals_cover_new_rows(parameters):
    (X, y), (queries, truth) = fanning(1500, 0), fanning(3000, 1)
    model = bagrs.BaggingRegressor(random_state=0, **parameters).fit(X, y)
    share = covered(model.predict_interval(queries), truth).mean()
    assert share == pytest.approx(0.9, abs=margin(0.9, 1500, 3000))


def test_intervals_follow_the_noise_and_beat_a_constant_width():
    (X, y), (queries, _) = fanning(2000, 0), fanning(1000, 1)
    model = bagrs.RandomForestRegressor(random_state=0).fit(X, y)
    widths = np.diff(model.predict_interval(queries))[:, 0]
    assert widths[queries[:, 0] > 0.8].mean() > 3 * widths[queries[:, 0] < 0.2].mean()
    assert widths.mean() < 2 * np.quantile(np.abs(y - model.oob_.predictions), 0.9)


def test_with_groups_intervals_cover_the_rows_of_new_groups():
    def repeated(n, seed):
        X, y = fanning(n, seed)
        return X.repeat(4, axis=0), y.repeat(4), np.arange(n).repeat(4)

    (X, y, groups), (queries, truth) = repeated(500, 0), fanning(2000, 1)
    model = bagrs.RandomForestRegressor(random_state=0).fit(X, y, groups=groups)
    share = covered(model.predict_interval(queries), truth).mean()
    assert share == pytest.approx(0.9, abs=margin(0.9, 500, 2000))
    with pytest.raises(ValueError, match=r"at least 999 independent.* has 500$"):
        model.predict_interval(queries, 0.999)


def test_nine_rows_are_the_fewest_for_ninety_percent():
    X, y = fanning(9, 0)
    model = bagrs.RandomForestRegressor(random_state=0)
    assert np.isfinite(model.fit(X, y).predict_interval(X)).all()
    with pytest.raises(ValueError, match=r"at least 9 independent.* has 8$"):
        model.fit(X[:8], y[:8]).predict_interval(X)


def test_a_constant_target_gets_intervals_of_no_width():
    X, _ = fanning(50, 0)
    model = bagrs.RandomForestRegressor(20, random_state=0).fit(X, np.full(50, 123.456))
    assert_allclose(model.predict_interval(X), 123.456, rtol=1e-14)


@pytest.mark.parametrize(("offset", "scale"), [(2.0**27, 1), (0, 2.0**-30)])
def test_intervals_move_with_the_target(offset, scale):
    X, y = fanning(200, 0)
    y = np.round(y * 1024) / 1024
    model = bagrs.ExtraTreesRegressor(20, bootstrap=True, min_samples_leaf=5, random_state=0)
    plain = model.fit(X, y).predict_interval(X)
    moved = model.fit(X, y * scale + offset).predict_interval(X)
    assert_allclose((moved - offset) / scale, plain, atol=1e-5)


def test_each_output_is_calibrated_apart():
    (X, y), (queries, truth) = fanning(1000, 0), fanning(2000, 1)
    model = bagrs.RandomForestRegressor(40, random_state=0).fit(X, np.c_[y, -8 * y])
    intervals = model.predict_interval(queries)
    assert_allclose(intervals[:, 1], -8 * intervals[:, 0, ::-1], atol=1e-9)
    share = covered(intervals[:, 0], truth).mean()
    assert share == pytest.approx(0.9, abs=margin(0.9, 1000, 2000))


def test_an_interval_depends_on_neither_batch_nor_history():
    X, y = fanning(300, 0)
    expected = bagrs.RandomForestRegressor(30, random_state=0).fit(X, y).predict_interval(X)
    model = bagrs.RandomForestRegressor(10, random_state=0, warm_start=True, n_jobs=1)
    model.fit(X, y).predict_interval(X)
    model.set_params(n_estimators=30).fit(X, y)
    assert_array_equal(model.predict_interval(X[7:8]), expected[7:8])
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_interval(X), expected)


@pytest.mark.parametrize(
    ("parameters", "reason"),
    [
        ({"oob_score": False}, "oob_score is False"),
        ({"bootstrap": False}, "every member sees every row"),
        ({"scheme": "bayesian"}, "bayesian"),
        ({"scheme": "circular", "block_length": 5}, "neighbours"),
        ({"estimator": LinearRegression()}, "fit with oob_score=True"),
    ],
)
def test_refusals_give_the_reason(parameters, reason):
    X, y = fanning(50, 0)
    model = bagrs.BaggingRegressor(n_estimators=5, **parameters).fit(X, y)
    with pytest.raises(ValueError, match=reason):
        model.predict_interval(X)


@pytest.mark.parametrize("coverage", [90, 0, 1, -0.5, np.nan, "0.9", None])
def test_a_bad_coverage_is_named(coverage):
    X, y = fanning(50, 0)
    with pytest.raises(ValueError, match=f"between 0 and 1.*got {coverage!r}"):
        bagrs.RandomForestRegressor(5).fit(X, y).predict_interval(X, coverage)


def test_an_unfitted_model_says_so():
    model, X = bagrs.RandomForestRegressor(), np.zeros((1, 1))
    for method in (model.predict_interval, model.predict_standard_error):
        with pytest.raises(NotFittedError):
            method(X)
    with pytest.raises(NotFittedError):
        model.predict_quantiles(X, 0.5)
