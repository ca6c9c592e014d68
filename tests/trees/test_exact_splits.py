"""Every split is the best there is, whichever search the engine chose for the node."""

import bagrs
import numpy as np
import pytest
import sklearn.tree
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from trees import tables
from trees.naive import audit
from trees.tables import COLUMNS, CRITERIA, WEIGHTS, estimator

# The naive absolute error is quadratic in the rows, so it gets smaller tables of its own.
LINEAR_CRITERIA = [name for name in CRITERIA if name != "absolute_error"]
LEAF_LIMITS = [
    {"min_samples_leaf": 2},
    {"min_samples_leaf": 7},
    {"min_samples_split": 9},
    {"min_weight_fraction_leaf": 0.0613},
    {"max_depth": 2},
]
seeds = st.integers(0, 2**32 - 1)


def audit_tree(X, y, weights=None, *, criterion, categorical=(), **limits):
    tree = estimator(
        "DecisionTree", criterion, categorical_features=list(categorical) or None, **limits
    ).fit(X, y, sample_weight=weights)
    audit(tree, X, y, weights, criterion=criterion, categorical=categorical, **limits)


def audit_forest(X, y, weights=None, *, criterion, max_features=None, **limits):
    forest = estimator(
        "RandomForest",
        criterion,
        n_estimators=2,
        max_features=max_features,
        oob_score=False,
        **limits,
    ).fit(X, y, sample_weight=weights)
    for tree, counts in zip(forest.estimators_, forest.inbag_counts(), strict=True):
        audit(tree, X, y, counts, criterion=criterion, every_column=max_features is None, **limits)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_audit_passes_an_independent_exact_tree_and_fails_a_random_one(rng, criterion):
    X = rng.normal(size=(120, 3)).astype(np.float32)
    y, weights = tables.target(rng, X, criterion) + 1, WEIGHTS["real"](rng, 120)
    exact = estimator("DecisionTree", criterion, sklearn.tree, max_depth=2).fit(X, y, weights)
    audit(exact, X, y, weights, criterion=criterion, max_depth=2)
    with pytest.raises(AssertionError, match="can be split"):
        audit(exact, X, y, weights, criterion=criterion, max_depth=3)
    random = exact.set_params(splitter="random").fit(X, y, weights)
    with pytest.raises(AssertionError, match="gains"):
        audit(random, X, y, weights, criterion=criterion, max_depth=2)


@st.composite
def problems(draw, criterion, n_rows):
    """X, y and weights, with any mix of columns, holes, classes and outputs."""
    rng, n = np.random.default_rng(draw(seeds)), draw(n_rows)
    kinds = draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=10))
    X = tables.columns(rng, n, kinds, missing=draw(st.sampled_from([0.0, 0.0, 0.1, 0.7])))
    classes, outputs = draw(st.sampled_from([2, 3, 9])), draw(st.sampled_from([1, 1, 2]))
    y = tables.target(rng, X, criterion, classes=classes, outputs=outputs)
    return X, y, WEIGHTS[draw(st.sampled_from(list(WEIGHTS)))](rng, n)


@pytest.mark.parametrize("criterion", CRITERIA)
@settings(max_examples=60)
@given(data=st.data(), limits=st.just({}) | st.sampled_from(LEAF_LIMITS))
def test_any_small_table(criterion, data, limits):
    audit_tree(*data.draw(problems(criterion, st.integers(2, 70))), criterion=criterion, **limits)


@pytest.mark.parametrize("criterion", LINEAR_CRITERIA)
@given(data=st.data(), min_samples_leaf=st.sampled_from([1, 1, 5, 100]))
def test_the_top_of_any_large_table(criterion, data, min_samples_leaf):
    problem = data.draw(problems(criterion, st.integers(300, 3000)))
    audit_tree(*problem, criterion=criterion, max_depth=3, min_samples_leaf=min_samples_leaf)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@pytest.mark.parametrize("size", [4, 8, 16, 32, 64, 128, 256, 512, 4096])
def test_nodes_on_both_sides_of_each_power_of_two(rng, criterion, size):
    for n_rows in (size - 1, size, size + 1):
        X = tables.mixed(rng, n_rows, 9)
        audit_tree(X, tables.target(rng, X, criterion), criterion=criterion, max_depth=2)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
@pytest.mark.parametrize("n_columns", [1, 7, 8, 9, 20])
def test_the_best_column_is_found_at_any_place_in_a_batch(rng, criterion, n_columns):
    for n_rows in (12, 60, 700):
        X = rng.normal(size=(n_rows, n_columns))
        for column in range(n_columns):
            y = tables.target(rng, X[:, [column]], criterion, signal=3)
            audit_tree(X, y, criterion=criterion, max_depth=1)


@pytest.mark.parametrize("criterion", LINEAR_CRITERIA)
@pytest.mark.parametrize("kind", COLUMNS)
def test_each_kind_of_column_in_large_nodes_of_noise(rng, criterion, kind):
    """On noise the best cut is seldom at the edge of a bin, and many bins come close."""
    X = tables.columns(rng, 5000, [kind] * 2)
    y = tables.target(rng, X, criterion, signal=0)
    audit_forest(X, y, criterion=criterion, max_depth=4)


@pytest.mark.parametrize(
    ("criterion", "classes"), [("gini", 2), ("gini", 26), ("entropy", 3), ("squared_error", 0)]
)
@pytest.mark.parametrize("max_features", [None, 3])
def test_bag_members_from_root_to_leaves(rng, criterion, classes, max_features):
    X = tables.mixed(rng, 900, 13)
    y = tables.target(rng, X, criterion, classes=classes)
    audit_forest(X, y, criterion=criterion, max_features=max_features)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_a_table_that_outgrows_the_cache(rng, criterion):
    """More rows, and more distinct values, than sixteen bits can number."""
    X = tables.columns(rng, 70_000, ["continuous", "mostly middle", "few values"])
    audit_tree(X, tables.target(rng, X, criterion), criterion=criterion, max_depth=7)


@pytest.mark.parametrize("criterion", ["squared_error", "poisson"])
def test_heavy_tailed_targets(rng, criterion):
    X = tables.mixed(rng, 3000, 9)
    audit_forest(X, rng.standard_cauchy(3000) ** 2, criterion=criterion, max_depth=8)


@pytest.mark.parametrize("classes", [2, 5])
def test_rare_classes_in_a_narrow_band(rng, classes):
    """The band lies within one bin, whose edges show next to no gain."""
    X = rng.random((6000, 3))
    band = np.argsort(X[:, 1])[3001:3013]
    y = np.zeros(6000, dtype=int)
    y[band] = rng.integers(1, classes, size=len(band))
    audit_tree(X, y, criterion="gini")


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("missing", [0.0, 0.2])
def test_absolute_error_in_large_nodes(rng, weights, missing):
    X = tables.columns(rng, 700, ["continuous", "few values", "mostly middle"], missing)
    y = tables.target(rng, X, "absolute_error").round(2)
    audit_tree(X, y, WEIGHTS[weights](rng, 700), criterion="absolute_error", max_depth=3)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
@pytest.mark.parametrize("limits", LEAF_LIMITS, ids=str)
def test_leaf_limits_count_distinct_rows_of_a_weighted_bag(rng, criterion, limits):
    X = tables.mixed(rng, 300, 9, missing=0.05)
    y = tables.target(rng, X, criterion)
    audit_forest(X, y, WEIGHTS["real"](rng, 300), criterion=criterion, **limits)


@pytest.mark.parametrize("criterion", CRITERIA)
@given(
    seed=seeds,
    n_rows=st.integers(5, 250),
    n_levels=st.integers(2, 9),
    missing=st.sampled_from([0.0, 0.15]),
    classes=st.sampled_from([2, 4]),
    outputs=st.sampled_from([1, 1, 2]),
    weights=st.sampled_from(list(WEIGHTS)),
    min_samples_leaf=st.sampled_from([1, 1, 6]),
)
def test_all_subsets_of_few_levels(
    criterion, seed, n_rows, n_levels, missing, classes, outputs, weights, min_samples_leaf
):
    rng = np.random.default_rng(seed)
    X = rng.integers([n_levels, 5, 20], size=(n_rows, 3)).astype(float)
    X[1:][rng.random((n_rows - 1, 3)) < missing] = np.nan
    y = tables.target(rng, X, criterion, classes=classes, outputs=outputs)
    options = {"categorical": [0, 1], "max_depth": 4, "min_samples_leaf": min_samples_leaf}
    audit_tree(X, y, WEIGHTS[weights](rng, n_rows), criterion=criterion, **options)


@pytest.mark.parametrize(
    ("criterion", "classes", "n_levels"),
    [("gini", 5, 10), ("entropy", 3, 10), *((name, 2, 70) for name in LINEAR_CRITERIA)],
)
def test_level_statistics_come_from_the_bag(rng, criterion, classes, n_levels):
    X = rng.integers([n_levels, 30], size=(2000, 2)).astype(float)
    y = tables.target(rng, X, criterion, classes=classes)
    forest = estimator(
        "RandomForest",
        criterion,
        n_estimators=2,
        max_features=None,
        max_depth=4,
        categorical_features=[0],
        oob_score=False,
    ).fit(X, y)
    for tree, counts in zip(forest.estimators_, forest.inbag_counts(), strict=True):
        audit(tree, X, y, counts, criterion=criterion, categorical=[0], max_depth=4)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("container", [sparse.csr_array, sparse.csc_matrix])
def test_sparse_input(rng, criterion, container):
    X = tables.mixed(rng, 200, 12)
    audit_tree(container(X), tables.target(rng, X, criterion), criterion=criterion)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
@pytest.mark.parametrize("max_features", [None, "sqrt"])
def test_a_very_wide_sparse_table(rng, criterion, max_features):
    X = tables.wide_sparse(rng, 400, 3000, density=0.002)
    y = tables.target(rng, X.toarray(), criterion, classes=3)
    audit_forest(X, y, criterion=criterion, max_features=max_features, max_depth=10)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_very_wide_sparse_table_down_to_the_leaves(rng, criterion):
    X = tables.wide_sparse(rng, 60, 3000, density=0.002)
    y = tables.target(rng, X.toarray(), criterion)
    audit_tree(X, y, WEIGHTS["real"](rng, 60), criterion=criterion)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_a_wide_table_that_is_sparse_about_another_value_and_has_holes(rng, criterion):
    X = tables.wide_sparse(rng, 150, 200, density=0.02).toarray() + 3
    X[rng.random(X.shape) < 0.002] = np.nan
    X[:, 5] = rng.normal(size=150)
    audit_forest(X, tables.target(rng, X, criterion), criterion=criterion, max_features=20)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_a_wide_dense_table(rng, criterion):
    """Its large nodes read a copy that is laid out by column, and its small ones one by row."""
    X = tables.mixed(rng, 400, 140, missing=0.01)
    audit_forest(X, tables.target(rng, X, criterion), criterion=criterion, max_features=11)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_best_first_growth_finds_the_same_splits(rng, criterion):
    for X in (tables.mixed(rng, 200, 12), tables.wide_sparse(rng, 80, 300, 0.02).toarray()):
        y = tables.target(rng, X, criterion)
        tree = estimator("DecisionTree", criterion, max_leaf_nodes=1000).fit(X, y)
        audit(tree, X, y, criterion=criterion)


@pytest.mark.parametrize("criterion", LINEAR_CRITERIA)
@pytest.mark.parametrize("sign", [1, -1])
def test_a_cut_between_tied_values_whose_nearest_rows_are_outside_the_node(criterion, sign):
    """A column's sorted list keeps such rows, so a whole stretch of it may be empty at the cut."""
    X, y = np.zeros((400, 3)), np.where(np.arange(400) < 10, 2, 1)
    X[:20, 0], X[20:48, 0] = 2 * sign, sign
    weights = np.ones(400)
    weights[10:40] = 0
    tree = estimator("DecisionTree", criterion, max_features=1, max_depth=1).fit(X, y, weights)
    assert tree.tree_.threshold[0] == 1.5 * sign


@pytest.mark.parametrize(("criterion", "classes"), [("gini", 2), ("gini", 5), ("squared_error", 0)])
@given(
    rows=st.integers(3, 12),
    kinds=st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=9),
    scheme=st.sampled_from(["iid", "bayesian"]),
    seed=st.integers(0, 2**32 - 1),
)
def test_bag_members_of_a_few_rows(criterion, classes, rows, kinds, scheme, seed):
    rng = np.random.default_rng(seed)
    X = tables.columns(rng, rows, kinds)
    y = rng.integers(classes, size=rows) if classes else rng.normal(size=rows) * 1e100 + 1e102
    forest = bagrs.RandomForestClassifier if classes else bagrs.RandomForestRegressor
    model = forest(8, max_features=None, scheme=scheme, random_state=seed).fit(X, y)
    for number, member in enumerate(model.estimators_):
        audit(member, X, y, model._bags.weights(number), criterion=criterion)
