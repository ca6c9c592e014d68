"""Inputs at the limits of floating point, of packed fields and of the process."""

import multiprocessing
import pickle

import bagrs
import numpy as np
import psutil
import pytest
from scipy import sparse
from trees import tables
from trees.naive import audit
from trees.tables import CRITERIA, estimator, numbers

LARGEST = np.finfo(float).max
TINIEST = np.finfo(float).smallest_subnormal


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize(
    "pair",
    [
        (1.0, np.nextafter(1.0, 2)),
        (np.nextafter(1.0, 0), 1.0),
        (np.nextafter(LARGEST, 0), LARGEST),
        (-LARGEST, np.nextafter(-LARGEST, 0)),
        (-LARGEST, LARGEST),
        (1e300, 2e300),
        (0.0, TINIEST),
        (-TINIEST, 0.0),
        (np.float32(1), np.nextafter(np.float32(1), np.float32(2))),
        (np.float32(3e38), np.finfo(np.float32).max),
    ],
    ids=str,
)
def test_a_threshold_lies_between_any_two_values(pair, splitter):
    X = np.array(pair)[:, None]
    tree = bagrs.DecisionTreeClassifier(splitter=splitter, random_state=0).fit(X, [0, 1])
    assert float(pair[0]) <= tree.tree_.threshold[0] < float(pair[1])
    assert tree.predict(X).tolist() == [0, 1]
    assert tree.predict(X.repeat(500, axis=0)).tolist() == [0] * 500 + [1] * 500


@pytest.mark.parametrize("x", [1.7e9 + np.arange(4), 1 + 1e-8 * np.arange(4), 1e-8 * np.arange(4)])
@pytest.mark.parametrize("copies", [1, 300])
def test_close_values_get_one_clean_split(x, copies):
    X, y = np.tile(x, copies)[:, None], np.tile([0, 0, 1, 1], copies)
    tree = bagrs.DecisionTreeClassifier().fit(X, y)
    assert tree.get_n_leaves() == 2
    np.testing.assert_array_equal(tree.predict(X), y)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_queries_on_and_beside_a_threshold_follow_it(rng, dtype):
    x = np.sort(rng.normal(size=200)).astype(dtype)
    tree = bagrs.DecisionTreeRegressor().fit(x[:, None], np.arange(200))
    cuts = np.sort(tree.tree_.threshold[tree.tree_.children_left >= 0])
    for query in (cuts, cuts.astype(np.float32)):
        for beside in (query, np.nextafter(query, -np.inf), np.nextafter(query, np.inf)):
            np.testing.assert_array_equal(tree.predict(beside[:, None]), cuts.searchsorted(beside))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("copies", [1, 500])
def test_the_two_zeros_are_one_value(dtype, copies):
    X = np.tile([0.0, -0.0], copies).astype(dtype)[:, None]
    assert bagrs.DecisionTreeClassifier().fit(X, [0, 1] * copies).get_n_leaves() == 1


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
@pytest.mark.parametrize(("offset", "scale"), [(1e8, 1), (0, 1e-9), (0, 1e100), (0, 1e-100)])
def test_the_offset_and_scale_of_a_target_cost_no_precision(rng, criterion, offset, scale):
    X = tables.mixed(rng, 400, 4)
    y = offset + scale * tables.target(rng, X, criterion)
    tree = estimator("DecisionTree", criterion).fit(X, y)
    audit(tree, X, y - offset, criterion=criterion)
    np.testing.assert_array_equal(tree.predict(X), y)


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
@pytest.mark.parametrize("scale", [2.0**-200, 2.0**-30, 2.0**40, 2.0**200])
def test_a_power_of_two_scale_gives_the_same_trees(rng, criterion, scale):
    X, new = tables.mixed(rng, 600, 9), tables.mixed(rng, 600, 9)
    y = tables.target(rng, X, criterion)
    forest = estimator("RandomForest", criterion, n_estimators=3, oob_score=False)
    expected = forest.fit(X, y).predict(new) * scale
    np.testing.assert_array_equal(forest.fit(X, y * scale).predict(new), expected)


def test_one_outlier_does_not_blur_the_other_targets(rng):
    X, y = rng.normal(size=(600, 3)), rng.normal(size=600)
    y[17] = 1e12
    tree = bagrs.DecisionTreeRegressor(random_state=0).fit(X, y)
    np.testing.assert_array_equal(tree.predict(X), y)
    audit(tree, X, y, criterion="squared_error")


@pytest.mark.parametrize("family", ["DecisionTree", "RandomForest", "ExtraTrees"])
@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("n_rows", [1, 300])
def test_a_constant_target_gives_a_single_leaf(rng, family, criterion, n_rows):
    value = 7 if criterion in ("gini", "entropy") else 123.456
    X = rng.normal(size=(n_rows, 3))
    model = estimator(family, criterion).fit(X, np.full(n_rows, value))
    assert {tree.get_n_leaves() for tree in getattr(model, "estimators_", [model])} == {1}
    assert model.feature_importances_.tolist() == [0, 0, 0]
    np.testing.assert_allclose(model.predict(X), value, rtol=1e-13)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("copies", [1, 200])
def test_xor_is_fitted_though_no_first_split_gains(criterion, copies):
    X, y = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (copies, 1)), np.tile([1, 2, 2, 1], copies)
    np.testing.assert_array_equal(estimator("DecisionTree", criterion).fit(X, y).predict(X), y)


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize(("present", "missing"), [(2, 2), (900, 100), (100, 900)])
def test_a_split_on_missingness(splitter, present, missing):
    X = np.repeat([7.0, np.nan], [present, missing])[:, None]
    tree = bagrs.DecisionTreeClassifier(splitter=splitter).fit(X, np.isnan(X[:, 0]))
    assert tree.get_n_leaves() == 2
    assert tree.predict([[7.0], [np.nan], [-1e300], [1e300]]).tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize(("weights", "heavier"), [([1, 1, 1], 0), ([1, 1, 5], 1)])
@pytest.mark.parametrize("sign", [1, -1])
def test_an_unforeseen_missing_value_goes_to_the_heavier_child(weights, heavier, sign):
    X = sign * np.array([[1.0], [2.0], [3.0]])
    tree = bagrs.DecisionTreeClassifier().fit(X, [0, 0, 1], sample_weight=weights)
    leaf = tree.apply(X)[2 * heavier]
    for query in (np.full((1, 1), np.nan), np.full((999, 1), np.nan, dtype=np.float32)):
        assert set(tree.predict(query)) == {heavier}
        assert set(tree.apply(query)) == {leaf}
        assert set(tree.decision_path(query).indices) == {0, leaf}


def test_a_chain_5000_deep_overflows_no_stack():
    X, y = np.arange(5000.0)[:, None], np.arange(5000) % 2
    forest = bagrs.RandomForestClassifier(2, bootstrap=False, n_jobs=2, random_state=0).fit(X, y)
    assert forest.estimators_[0].get_depth() == 4999
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(forest)).predict(X), y)
    assert bagrs.DecisionTreeClassifier(ccp_alpha=0.01).fit(X, y).get_n_leaves() == 1


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
@pytest.mark.parametrize(("n_rows", "n_draws"), [(4, 1200), (40, 3_000_000), (400, 120_000)])
def test_rows_drawn_hundreds_of_times(rng, criterion, n_rows, n_draws):
    X = tables.mixed(rng, n_rows, 9)
    y = tables.target(rng, X, criterion)
    forest = estimator(
        "RandomForest", criterion, n_estimators=1, max_features=None, max_samples=n_draws
    ).fit(X, y)
    (counts,) = forest.inbag_counts()
    assert counts.max() >= 300
    audit(forest.estimators_[0], X, y, counts, criterion=criterion)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@pytest.mark.parametrize("heavy", [300, 70_000, 1e6 + 0.5])
def test_one_heavy_row(rng, criterion, heavy):
    X = tables.mixed(rng, 300, 9)
    y, weights = tables.target(rng, X, criterion), np.append(heavy, np.ones(299))
    audit(
        estimator("DecisionTree", criterion).fit(X, y, weights), X, y, weights, criterion=criterion
    )


def test_300_classes(rng):
    X = tables.mixed(rng, 900, 3)
    y = tables.target(rng, X, "gini", classes=300)
    tree = bagrs.DecisionTreeClassifier(random_state=0).fit(X, y)
    np.testing.assert_array_equal(tree.predict(X), y)
    audit(tree.set_params(max_depth=5).fit(X, y), X, y, criterion="gini", max_depth=5)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_70000_columns(rng, container):
    X, y = (rng.random((40, 70_000)) < 0.01).astype(np.float32), np.arange(40) % 2
    X[:, -1] = y
    tree = bagrs.DecisionTreeClassifier().fit(container(X), y)
    assert tree.tree_.feature[0] == 69_999
    np.testing.assert_array_equal(tree.predict(container(X)), y)


@pytest.mark.slow
@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_20_million_rows(rng, criterion):
    x = rng.permutation(20_000_000).astype(float)
    y = (x >= 17_000_001) & (x < 19_999_998)
    tree = estimator("DecisionTree", criterion).fit(x[:, None], y)
    assert sorted(tree.tree_.n_node_samples) == [2, 2_999_997, 2_999_999, 17_000_001, 20_000_000]
    np.testing.assert_array_equal(tree.predict(x[:, None]), y)


def fit_and_predict():
    rng = np.random.default_rng(0)
    X = tables.mixed(rng, 1000, 9)
    model = bagrs.RandomForestRegressor(8, max_features=3, n_jobs=2, random_state=0)
    return numbers(model.fit(X, rng.normal(size=1000)), np.tile(X, (20, 1)))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_threads_work_in_a_forked_child():
    expected = fit_and_predict()
    with multiprocessing.get_context("fork").Pool(1) as child:
        np.testing.assert_array_equal(child.apply_async(fit_and_predict).get(120), expected)


def test_memory_levels_off():
    resident = []
    for _ in range(200):
        predictions = fit_and_predict()
        resident.append(psutil.Process().memory_info().rss)
    # Leaking each round's predictions, the smallest of its large buffers, would add twice this.
    assert min(resident[150:]) - min(resident[50:100]) < 50 * predictions.nbytes


@pytest.mark.parametrize("scale", [2.0**-700, 2.0**600, 2.0**1022])
def test_predictions_and_importances_follow_an_extreme_scale(scale):
    X = np.random.default_rng(0).random((200, 3))
    y = 2 * X[:, 0] + X[:, 1]
    plain, scaled = (
        bagrs.RandomForestRegressor(10, oob_score=False, random_state=0).fit(X, target)
        for target in (y, y * scale)
    )
    np.testing.assert_allclose(scaled.predict(X), plain.predict(X) * scale, rtol=1e-12)
    np.testing.assert_allclose(scaled.feature_importances_, plain.feature_importances_, rtol=1e-9)
