"""Random thresholds, column sampling, monotonic constraints and weights keep their promises."""

import bagrs
import numpy as np
import pytest
from scipy import sparse, stats
from trees import tables
from trees.naive import CLASSIFICATION, walk
from trees.tables import CRITERIA, estimator, numbers

# A correct sampler fails a test of its distribution for one seed in this many.
SIGNIFICANCE = 1e-3


def roots(forest, name):
    return np.array([getattr(tree.tree_, name)[0] for tree in forest.estimators_])


@pytest.mark.parametrize("n_rows", [20, 2000])
def test_random_thresholds_are_uniform_in_value_not_in_rank(rng, n_rows):
    x = rng.exponential(size=n_rows)
    forest = bagrs.ExtraTreesRegressor(400, max_depth=1, random_state=0).fit(x[:, None], x)
    uniform = stats.uniform(x.min(), np.ptp(x))
    assert stats.kstest(roots(forest, "threshold"), uniform.cdf).pvalue > SIGNIFICANCE


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "absolute_error"])
@pytest.mark.parametrize("missing", [0.0, 0.2])
def test_random_thresholds_still_separate_every_row(rng, criterion, missing):
    X = np.column_stack([rng.normal(size=400), tables.mixed(rng, 400, 12, missing)])
    y = tables.target(rng, X, criterion, classes=3)
    tree = estimator("DecisionTree", criterion, splitter="random").fit(X, y)
    np.testing.assert_allclose(tree.predict(X), y, rtol=1e-12)
    sizes = {node: len(rows) for node, _, rows, _ in walk(tree, X, np.arange(400))}
    assert sizes == dict(enumerate(tree.tree_.n_node_samples))


def test_the_best_of_the_random_thresholds_is_taken(rng):
    X = rng.integers(2, size=(500, 9)).astype(float)
    forest = bagrs.ExtraTreesRegressor(20, max_depth=1, random_state=0)
    forest.fit(X, X[:, 8] + rng.normal(size=500) / 10)
    assert set(roots(forest, "feature")) == {8}


def test_random_thresholds_respect_the_leaf_size(rng):
    X = tables.mixed(rng, 600, 12, missing=0.1)
    forest = bagrs.ExtraTreesRegressor(5, min_samples_leaf=9, random_state=0)
    forest.fit(X, rng.normal(size=600))
    assert min(tree.tree_.n_node_samples.min() for tree in forest.estimators_) == 9


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_columns_are_drawn_evenly_and_constant_ones_do_not_count(rng, container):
    X = np.zeros((200, 30))
    X[:, ::5] = tables.columns(rng, 200, ["continuous", "few values", "mostly middle"] * 2)
    y = X[:, 0]
    forest = bagrs.RandomForestRegressor(600, max_features=2, max_depth=1, random_state=0)
    # The first column wins whenever it is among the two drawn from the six that vary.
    wins = np.sum(roots(forest.fit(container(X), y), "feature") == 0)
    assert stats.binomtest(wins, 600, 2 / 6).pvalue > SIGNIFICANCE


@pytest.mark.parametrize("kind", ["continuous", "few values", "mostly lowest"])
@pytest.mark.parametrize("n_rows", [12, 1000])
def test_duplicate_columns_win_equally_often(rng, kind, n_rows):
    x = tables.columns(rng, n_rows, [kind])
    bag = bagrs.RandomForestRegressor(300, max_depth=1, bootstrap=False, random_state=0)
    bag.fit(np.tile(x, 10), rng.normal(size=n_rows))
    assert stats.chisquare(np.bincount(roots(bag, "feature"), minlength=10)).pvalue > SIGNIFICANCE


@pytest.mark.parametrize("family", ["RandomForest", "ExtraTrees"])
@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("max_leaf_nodes", [None, 30])
def test_predictions_obey_monotonic_constraints(rng, family, criterion, max_leaf_nodes):
    X = tables.columns(rng, 600, ["continuous", "mostly middle", "continuous"])
    trend = X[:, 0] - X[:, 1] + 2 * np.sin(3 * X.sum(1)) + rng.normal(size=600)
    y = trend > 0 if criterion in CLASSIFICATION else trend - trend.min()
    forest = estimator(
        family,
        criterion,
        n_estimators=3,
        max_features=None,
        monotonic_cst=[1, -1, 0],
        max_leaf_nodes=max_leaf_nodes,
        oob_score=False,
    ).fit(X, y)
    for column, sign in ((0, 1), (1, -1)):
        sweep = np.repeat(X[:40], 50, axis=0)
        sweep[:, column] = np.tile(np.linspace(-3, 3, 50), 40)
        steps = sign * np.diff(numbers(forest, sweep).reshape(40, 50, -1)[..., -1])
        assert steps.min() >= -1e-12
        assert steps.max() > 0


@pytest.mark.parametrize("criterion", CRITERIA)
def test_integer_weights_equal_repeated_rows(rng, criterion):
    X = tables.mixed(rng, 500, 9)
    y, counts = tables.target(rng, X, criterion), rng.integers(4, size=500)
    weighted = estimator("DecisionTree", criterion, max_depth=3).fit(X, y, sample_weight=counts)
    repeated = estimator("DecisionTree", criterion, max_depth=3)
    repeated.fit(X.repeat(counts, axis=0), y.repeat(counts))
    np.testing.assert_allclose(numbers(weighted, X), numbers(repeated, X), rtol=1e-9)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_each_extra_leaf_is_the_most_useful_one(rng, criterion):
    X = tables.mixed(rng, 800, 9)
    y = tables.target(rng, X, criterion)
    full = estimator("DecisionTree", criterion, min_samples_leaf=20).fit(X, y).tree_
    cost = full.impurity * full.weighted_n_node_samples
    left, right = full.children_left, full.children_right
    gain = np.where(left < 0, -np.inf, cost - cost[left] - cost[right])
    leaves = {0}
    for size in range(2, 12):
        best = max(leaves, key=gain.__getitem__)
        leaves ^= {best, left[best], right[best]}
        tree = estimator("DecisionTree", criterion, min_samples_leaf=20, max_leaf_nodes=size)
        arrays = tree.fit(X, y).tree_
        reached = (arrays.impurity * arrays.weighted_n_node_samples)[arrays.children_left < 0]
        assert reached.sum() == pytest.approx(cost[list(leaves)].sum())


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
def test_weights_copies_and_sparse_input_agree_on_a_large_mostly_zero_table(rng, criterion):
    X = rng.normal(size=(5000, 30)).round(1) * (rng.random((5000, 30)) < np.linspace(0.01, 0.4, 30))
    y, counts = tables.target(rng, X, criterion, classes=3), rng.integers(4, size=len(X))
    tree = estimator("DecisionTree", criterion, max_depth=4)
    expected = numbers(tree.fit(X, y, counts), X)
    np.testing.assert_array_equal(numbers(tree.fit(sparse.csr_array(X), y, counts), X), expected)
    copies = numbers(tree.fit(X.repeat(counts, 0), y.repeat(counts)), X)
    np.testing.assert_allclose(copies[counts > 0], expected[counts > 0], rtol=1e-9)
