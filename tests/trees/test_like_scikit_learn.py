"""Where no gains tie, a tree is the one that scikit-learn grows.

Real weights and leaves of some size keep ties away; float32 keeps scikit-learn's copy of X exact.
"""

import bagrs
import numpy as np
import pytest
import sklearn.tree
from trees import tables
from trees.tables import CRITERIA, estimator, numbers


def twins(rng, criterion, *, outputs=1, classes=3, missing=0.0, **options):
    """bagrs's tree and scikit-learn's, the data that both were fitted on, and new rows."""
    X = tables.columns(rng, 1000, ["continuous"] * 5, missing).astype(np.float32)
    y = tables.target(rng, X, criterion, outputs=outputs, classes=classes)
    data = X[:700], y[:700], rng.lognormal(sigma=0.5, size=700)
    ours, theirs = (
        estimator("DecisionTree", criterion, library, min_samples_leaf=12, **options).fit(*data)
        for library in (bagrs, sklearn.tree)
    )
    return ours, theirs, data, X[700:]


def assert_alike(ours, theirs, X):
    assert (ours.get_n_leaves(), ours.get_depth()) == (theirs.get_n_leaves(), theirs.get_depth())
    np.testing.assert_allclose(numbers(ours, X), numbers(theirs, X), rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("outputs", [1, 2])
def test_a_shallow_tree_has_the_same_nodes_and_predictions(rng, criterion, outputs):
    ours, theirs, _, new = twins(rng, criterion, outputs=outputs, max_depth=4)
    assert_alike(ours, theirs, new)
    for name in ("children_left", "children_right", "feature", "n_node_samples"):
        np.testing.assert_array_equal(getattr(ours.tree_, name), getattr(theirs.tree_, name))
    for name in ("threshold", "value", "impurity", "weighted_n_node_samples"):
        np.testing.assert_allclose(
            getattr(ours.tree_, name), getattr(theirs.tree_, name), rtol=1e-6, atol=1e-9
        )
    np.testing.assert_array_equal(ours.apply(new), theirs.apply(new))
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-6)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
def test_missing_values_go_the_same_way(rng, criterion):
    ours, theirs, (X, _, _), _ = twins(rng, criterion, missing=0.15, max_depth=4)
    assert_alike(ours, theirs, X)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(
    "options",
    [
        {"max_leaf_nodes": 2},
        {"max_leaf_nodes": 13},
        {"max_leaf_nodes": 13, "max_depth": 4},
        {"min_impurity_decrease": 0.008},
        {"min_impurity_decrease": 0.008, "max_leaf_nodes": 40},
        {"min_weight_fraction_leaf": 0.06},
        {"ccp_alpha": 0.008},
    ],
    ids=str,
)
def test_growth_stops_at_the_same_place(rng, criterion, options):
    ours, theirs, _, new = twins(rng, criterion, **options)
    assert ours.get_n_leaves() > 1
    assert_alike(ours, theirs, new)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_pruning_path_is_the_same(rng, criterion):
    ours, theirs, data, _ = twins(rng, criterion, max_depth=5)
    path, expected = (tree.cost_complexity_pruning_path(*data) for tree in (ours, theirs))
    np.testing.assert_allclose(path.ccp_alphas, expected.ccp_alphas, rtol=1e-5, atol=1e-9)
    np.testing.assert_allclose(path.impurities, expected.impurities, rtol=1e-6)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
def test_monotonic_constraints_give_the_same_tree(rng, criterion):
    ours, theirs, _, new = twins(
        rng, criterion, classes=2, monotonic_cst=[1, -1, 0, 1, -1], max_depth=4
    )
    assert_alike(ours, theirs, new)
