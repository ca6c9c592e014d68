import pickle
import re

import bagrs
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import truncnorm
from sklearn.linear_model import LinearRegression


def sample(n, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(n, 4))
    return X, 3 * X[:, 0] + np.sin(6 * X[:, 1]) + 0.5 * rng.normal(size=n)


def direct_variances(model, queries, counts):
    """Equation 5 of Wager, Hastie and Efron less its Monte Carlo bias, and the trees' variance."""
    answers = np.array(list(model._member_predictions(queries))).reshape(len(model), -1)
    units = counts.shape[1]
    covariances = np.cov(counts, answers, rowvar=False)
    between_trees = covariances.diagonal()[units:]
    raw = np.square(covariances[:units, units:]).sum(axis=0)
    bias = covariances.diagonal()[:units].sum() * between_trees / (len(model) - 1)
    return raw - bias, between_trees


def assert_matches_direct(model, queries, counts):
    expected, between_trees = direct_variances(model, queries, counts)
    found = model._new_jackknife().unbiased_variances(model._encode(queries), 2).ravel()
    # The products are in single precision.
    assert (np.abs(found - expected) <= 1e-4 * between_trees + 1e-20).all()


def trees_advised(model, X):
    with pytest.raises(ValueError, match="Monte Carlo noise") as refusal:
        model.predict_standard_error(X)
    return int(re.search(r"n_estimators=(\d+)", str(refusal.value))[1])


# Both ways of multiplying, each with one strip and with several.
@pytest.mark.parametrize(("rows", "trees"), [(300, 40), (300, 530), (40, 100), (270, 600)])
def test_standard_errors_equal_a_direct_computation(rows, trees):
    (X, y), (queries, _) = sample(rows, 0), sample(20, 1)
    model = bagrs.RandomForestRegressor(trees, random_state=0).fit(X, y)
    assert_matches_direct(model, queries, model.inbag_counts())


def test_shrinkage_is_the_mean_of_a_truncated_normal_posterior():
    (X, y), (queries, _) = sample(200, 0), sample(200, 1)
    model = bagrs.RandomForestRegressor(200, random_state=0).fit(X, y)
    unbiased, between_trees = direct_variances(model, queries, model.inbag_counts())
    assert (unbiased < 0).any()
    mean, variance, noise = model._new_jackknife().prior()
    precision = 1 / variance + 1 / noise
    centre = (mean / variance + unbiased / between_trees / noise) / precision
    ratio = truncnorm.mean(-centre * precision**0.5, np.inf, centre, precision**-0.5)
    expected = np.sqrt(between_trees * (ratio + 1 / 200))
    assert_allclose(model.predict_standard_error(queries), expected, rtol=1e-4)


def test_the_prior_from_made_up_rows_suits_real_ones():
    X, y = sample(700, 0)
    kinds = np.array(list("abcdefgh"))[(8 * X[:, 0]).astype(int)]
    frame = pd.DataFrame({"kind": kinds, "holed": np.where(y > 2.5, np.nan, X[:, 1]), "x": X[:, 2]})
    model = bagrs.RandomForestRegressor(600, random_state=0).fit(frame[:300], y[:300])
    unbiased, between_trees = direct_variances(model, frame[300:], model.inbag_counts())
    real = unbiased.sum() / between_trees.sum()
    assert model._new_jackknife().prior()[0] == pytest.approx(real, rel=0.25)


@pytest.mark.parametrize(("classes", "voting"), [(2, "soft"), (3, "soft"), (3, "hard")])
def test_classifiers_get_an_error_for_each_probability(classes, voting):
    (X, y), (queries, _) = sample(100, 0), sample(20, 1)
    model = bagrs.RandomForestClassifier(600, min_samples_leaf=3, voting=voting, random_state=0)
    model.fit(X, np.digitize(y, [1.5, 2.5][: classes - 1]))
    assert_matches_direct(model, queries, model.inbag_counts())
    assert model.predict_standard_error(queries).shape == (20, classes)


def test_several_outputs_each_get_their_own():
    X, y = sample(100, 0)
    model = bagrs.RandomForestRegressor(300, random_state=0).fit(X, np.c_[y, -4 * y])
    errors = model.predict_standard_error(X)
    assert_allclose(errors[:, 1], 4 * errors[:, 0])


ROWS = 200
STRATA = np.arange(ROWS) % 2
WEIGHTS = np.arange(ROWS) % 4 * 1.5


def cluster_error(y):
    return y.reshape(-1, 4).mean(axis=1).std() / np.sqrt(ROWS / 4)


def stratified_error(y):
    return np.sqrt(y.reshape(-1, 2).var(axis=0).mean() / ROWS)


def weighted_error(y):
    return np.linalg.norm(WEIGHTS * (y - np.average(y, weights=WEIGHTS))) / WEIGHTS.sum()


def weighted_cluster_error(y):
    pulls = WEIGHTS * (y - np.average(y, weights=WEIGHTS))
    return np.linalg.norm(pulls.reshape(-1, 4).sum(axis=1)) / WEIGHTS.sum()


def plain_error(y):
    return y.std() / np.sqrt(ROWS)


@pytest.mark.parametrize(
    ("parameters", "fitting", "textbook"),
    [
        ({}, {}, plain_error),
        ({"scheme": "poisson"}, {}, plain_error),
        ({"max_samples": 0.5}, {}, plain_error),
        ({"bootstrap": False, "max_samples": 0.7}, {}, plain_error),
        ({}, {"sample_weight": WEIGHTS}, weighted_error),
        ({}, {"groups": np.arange(ROWS) // 4}, cluster_error),
        ({"bootstrap": False, "max_samples": 0.5}, {"groups": np.arange(ROWS) // 4}, cluster_error),
        ({}, {"groups": np.arange(ROWS) // 4, "sample_weight": WEIGHTS}, weighted_cluster_error),
        ({"scheme": "stratified"}, {"groups": STRATA}, stratified_error),
        (
            {"scheme": "stratified", "bootstrap": False, "max_samples": 0.6},
            {"groups": STRATA},
            stratified_error,
        ),
    ],
)
def test_a_bagged_mean_has_the_textbook_standard_error(parameters, fitting, textbook):
    rng, trees = np.random.default_rng(0), 3000
    y = rng.normal(size=ROWS) + rng.normal(size=ROWS // 4).repeat(4) * 2 + 3 * STRATA
    X = np.zeros((ROWS, 1))
    model = bagrs.RandomForestRegressor(trees, oob_score=False, random_state=0, **parameters)
    error = model.fit(X, y, **fitting).predict_standard_error(X[:1])[0]
    # A squared covariance from B trees has a relative error of sqrt(8 / B) to sqrt(12 / B).
    assert error == pytest.approx(textbook(y), rel=3 * np.sqrt(12 / trees) / 2)


@pytest.mark.parametrize("leaf", [1, 5])
def test_standard_errors_match_the_spread_over_training_samples(leaf):
    queries, _ = sample(50, 100)
    model = bagrs.RandomForestRegressor(300, min_samples_leaf=leaf, oob_score=False)
    predictions, errors = [], []
    for seed in range(15):
        model.set_params(random_state=seed).fit(*sample(300, seed))
        predictions.append(model.predict(queries))
        errors.append(model.predict_standard_error(queries))
    ratio = np.sqrt(np.square(errors).mean() / np.var(predictions, axis=0, ddof=1).mean())
    assert 1 / 1.5 < ratio < 1.5
    assert np.min(errors) > 0


def test_100_trees_on_17000_rows_are_refused_whatever_the_batch():
    X, y = sample(17_000, 0)
    model = bagrs.RandomForestRegressor(100, max_features=1, oob_score=False, random_state=0)
    model.fit(X, y)
    unbiased = model._new_jackknife().unbiased_variances(X[:500], 2)
    assert (unbiased < 0).mean() > 0.4
    assert 1000 < trees_advised(model, X[:1]) == trees_advised(model, X) <= 17_000


@pytest.mark.parametrize("trees", [1, 2, 20, 60])
def test_the_advised_number_of_trees_is_enough(trees):
    X, y = sample(400, 0)
    model = bagrs.RandomForestRegressor(trees, max_features=1, warm_start=True, random_state=0)
    model.set_params(n_estimators=trees_advised(model.fit(X, y), X)).fit(X, y)
    assert (model.predict_standard_error(X) > 0).all()


def test_a_tree_per_row_is_enough_even_if_single_rows_are_noisy():
    X, y = sample(200, 0)
    model = bagrs.RandomForestRegressor(150, max_features=1, random_state=0).fit(X, y)
    assert trees_advised(model, X) == 200
    assert (model.set_params(n_estimators=200).fit(X, y).predict_standard_error(X) > 0).all()


@pytest.mark.parametrize("trees", [280, 700])
def test_an_error_depends_on_neither_batch_threads_nor_pickling(trees):
    (X, y), (queries, _) = sample(150, 0), sample(700, 1)
    model = bagrs.RandomForestRegressor(trees, random_state=0, n_jobs=3).fit(X, y)
    expected = model.predict_standard_error(queries)
    twin = pickle.loads(pickle.dumps(model)).set_params(n_jobs=1)
    for rows in (slice(5, 6), slice(690, None), slice(None)):
        assert_array_equal(twin.predict_standard_error(queries[rows]), expected[rows])


@pytest.mark.parametrize(("offset", "scale"), [(2.0**27, 1), (0, 2.0**-200)])
def test_errors_move_with_the_target(offset, scale):
    X, y = sample(100, 0)
    y = np.round(y * 1024) / 1024
    model = bagrs.ExtraTreesRegressor(600, bootstrap=True, min_samples_leaf=2, random_state=0)
    plain = model.fit(X, y).predict_standard_error(X)
    moved = model.fit(X, y * scale + offset).predict_standard_error(X)
    assert_allclose(moved / scale, plain, rtol=1e-3)


def test_a_constant_target_has_no_error():
    X, _ = sample(50, 0)
    model = bagrs.RandomForestRegressor(random_state=0).fit(X, np.full(50, 123.456))
    assert not model.predict_standard_error(X).any()


@pytest.mark.parametrize(
    ("parameters", "groups", "reason"),
    [
        ({"bootstrap": False}, None, "every tree sees every row"),
        ({"scheme": "bayesian"}, None, "leaves out none"),
        ({"scheme": "moving", "block_length": 3}, None, "scheme 'moving'"),
        ({"max_samples": 9000}, None, "allow 255"),
        ({}, np.zeros(30), "bags that differ"),
    ],
)
def test_refusals_give_the_reason(parameters, groups, reason):
    X, y = sample(30, 0)
    model = bagrs.RandomForestRegressor(random_state=0, **parameters).fit(X, y, groups=groups)
    with pytest.raises(ValueError, match=reason):
        model.predict_standard_error(X)


def test_unknown_bags_and_other_learners_are_refused():
    X, y = sample(30, 0)
    model = bagrs.RandomForestRegressor(5, warm_start=True).fit(X, y)
    with pytest.raises(ValueError, match="warm start"):
        model.set_params(n_estimators=9).fit(X, -y).predict_standard_error(X)
    with pytest.raises(AttributeError, match="needs trees"):
        bagrs.BaggingRegressor(LinearRegression(), 3).fit(X, y).predict_standard_error(X)


def test_a_rows_own_estimate_outweighs_the_prior_even_where_it_is_noisy():
    """Made-up rows can miss the ratio of real ones threefold, as on bank_marketing."""
    X, y = bagrs.datasets.load_spambase(return_X_y=True)
    model = bagrs.RandomForestClassifier(461, random_state=0).fit(X[::10], y[::10])
    mean, variance, noise = model._new_jackknife().prior()
    assert np.sqrt(noise) > mean
    assert variance / (variance + noise) > 2 / 3
