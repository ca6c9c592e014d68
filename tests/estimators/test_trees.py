"""Single trees, their pruning, and the trees inside an ensemble."""

import bagrs
import numpy as np
import pytest
import sklearn.tree
from scipy import sparse


@pytest.mark.parametrize("task", ["Classifier", "Regressor"])
def test_structure_paths_and_pruning_are_scikit_learns(X, y, rng, task):
    # With weights that sum exactly, scikit-learn does not split a pure node on rounding noise.
    X, weights = X.astype(np.float32), rng.integers(1024, 2048, len(y)) / 1024
    ours, theirs = (
        getattr(module, "DecisionTree" + task)(max_depth=3, min_samples_leaf=0.1).fit(X, y, weights)
        for module in (bagrs, sklearn.tree)
    )
    names = (
        "children_left children_right feature threshold value impurity n_node_samples "
        "weighted_n_node_samples node_count max_depth n_leaves n_classes"
    )
    for name in names.split():
        mine, reference = getattr(ours.tree_, name), getattr(theirs.tree_, name)
        np.testing.assert_allclose(mine, reference, atol=1e-6, err_msg=name)
    np.testing.assert_array_equal(ours.apply(X), theirs.apply(X))
    np.testing.assert_array_equal(
        ours.decision_path(X).toarray(), theirs.decision_path(X).toarray()
    )
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    mine, reference = (tree.cost_complexity_pruning_path(X, y, weights) for tree in (ours, theirs))
    np.testing.assert_allclose(mine.ccp_alphas, reference.ccp_alphas, atol=1e-12)
    np.testing.assert_allclose(mine.impurities, reference.impurities)


@pytest.mark.parametrize("task", ["Classifier", "Regressor"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_cross_validated_pruning_finds_the_true_tree(rng, task, form):
    X = rng.normal(size=(600, 3))
    y = ((X[:, 0] > 0) & (X[:, 1] > 0)) ^ (rng.random(600) < 0.1)
    make = getattr(bagrs, "DecisionTree" + task)
    tree = make(ccp_alpha="cv", random_state=0).fit(form(X), y)
    assert tree.get_n_leaves() == 3
    stated = make(ccp_alpha=tree.ccp_alpha_, random_state=0).fit(X, y)
    np.testing.assert_array_equal(tree.predict(X), stated.predict(X))


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
def test_pruning_by_steps_as_cross_validation_does_equals_pruning_at_once(rng, criterion):
    X = rng.normal(size=(300, 3))
    y = np.exp(X[:, 0] + rng.normal(size=300))
    whole = subtree = bagrs.DecisionTreeRegressor(criterion=criterion).fit(X, y)._forest
    for alpha in np.geomspace(1e-5, 10, 25):
        subtree = subtree.pruned(alpha)
        np.testing.assert_allclose(
            subtree.predict(X, False, 1), whole.pruned(alpha).predict(X, False, 1)
        )


def test_cross_validation_sees_through_copies_only_with_groups(rng):
    groups = np.repeat(np.arange(80), 5)
    X, y = rng.normal(size=(80, 3))[groups], rng.normal(size=80)[groups]
    tree = bagrs.DecisionTreeRegressor(ccp_alpha="cv", random_state=0)
    assert tree.fit(X, y).get_n_leaves() > 20
    assert tree.fit(X, y, groups=groups).get_n_leaves() == 1


@pytest.mark.parametrize("n_rows", [1, 2, 3])
def test_cross_validation_with_fewer_rows_than_folds(X, numbers, n_rows):
    tree = bagrs.DecisionTreeRegressor(ccp_alpha="cv").fit(X[:n_rows], numbers[:n_rows])
    assert tree.predict(X[:n_rows]).mean() == pytest.approx(numbers[:n_rows].mean())


def test_monotonic_constraints_point_the_stated_way(rng):
    X = rng.normal(size=(300, 2))
    y = X[:, 0] - X[:, 1] + rng.normal(size=300) > 0
    line = np.column_stack([np.linspace(-3, 3, 50), np.linspace(3, -3, 50)])
    limits = {"monotonic_cst": [1, -1], "random_state": 0}
    for curve in (
        bagrs.RandomForestClassifier(10, **limits).fit(X, y).predict_proba(line)[:, 1],
        bagrs.ExtraTreesRegressor(10, **limits).fit(X, y).predict(line),
    ):
        assert (np.diff(curve) >= 0).all()
        assert curve[-1] - curve[0] > 0.5


@pytest.mark.parametrize(
    "member", [sklearn.tree.DecisionTreeRegressor, bagrs.DecisionTreeRegressor]
)
def test_a_tree_as_estimator_lends_its_parameters_to_the_engine(X, numbers, member):
    shape = {"max_depth": 3, "max_features": 2, "min_samples_leaf": 4}
    bag = bagrs.BaggingRegressor(member(**shape), 10, random_state=0).fit(X, numbers)
    forest = bagrs.RandomForestRegressor(10, random_state=0, **shape).fit(X, numbers)
    np.testing.assert_array_equal(bag.predict(X), forest.predict(X))
    assert type(bag[0]) is bagrs.DecisionTreeRegressor
    assert bag[0].max_depth == 3


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("columns", [{}, {"max_features": 2}, {"bootstrap_features": True}])
def test_members_take_their_own_columns(X, numbers, columns, form):
    bag = bagrs.BaggingRegressor(n_estimators=8, random_state=0, **columns).fit(X, numbers)
    pairs = list(zip(bag.estimators_, bag.estimators_features_, strict=True))
    mean = np.mean([tree.predict(form(X[:, own])) for tree, own in pairs], axis=0)
    np.testing.assert_allclose(bag.predict(X), mean)
    for tree, own in pairs:
        nodes = tree.tree_
        goes_left = X[:, own[nodes.feature[0]]] <= nodes.threshold[0]
        np.testing.assert_array_equal(tree.decision_path(X[:, own]).toarray()[:, 1], goes_left)
        assert tree.feature_importances_.shape == own.shape
        assert tree.feature_importances_.sum() == pytest.approx(1)


def test_members_read_as_a_list(ensemble, X, y):
    model = ensemble().fit(X, y)
    trees = model.estimators_
    assert len(trees) == len(model) == len(list(model)) == 20
    assert trees[-1] is trees[19] is model[19]
    assert trees[2:4] == [trees[2], trees[3]]
    with pytest.raises(IndexError):
        trees[20]


def test_paths_of_an_ensemble_end_at_its_leaves(ensemble, X, y):
    model = ensemble().fit(X, y)
    paths, starts = model.decision_path(X)
    assert np.diff(starts).tolist() == [tree.tree_.node_count for tree in model]
    assert np.take_along_axis(paths.toarray(), starts[:-1] + model.apply(X), axis=1).all()
