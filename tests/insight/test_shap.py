import bagrs
import matplotlib.pyplot as plt
import numpy as np
import pytest
from insight.cases import KINDS, answers, fitted, mixed_table, shapley_by_enumeration, side_by_side
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge


def assert_adds_up(model, X, atol=1e-11):
    total = side_by_side(model.shap_values(X)).sum(axis=1) + side_by_side(model.expected_value_)
    assert_allclose(total, answers(model, X), rtol=0, atol=atol)


def assert_is_shapley(model, X):
    expected, baseline = shapley_by_enumeration(model, X)
    values = side_by_side(model.shap_values(X))
    assert_allclose(values.reshape(expected.shape), expected, atol=1e-12)
    assert_allclose(side_by_side(model.expected_value_), baseline, atol=1e-12)


@pytest.mark.parametrize("kind", KINDS)
def test_values_equal_an_enumeration_of_the_subsets(kind):
    model, X, _ = fitted(kind)
    rows = X.iloc[:3].copy()
    rows.loc[0, ["size", "holed"]] = np.nan
    rows.loc[1, "town"] = "unseen"
    rows.loc[2, "town"] = None
    assert_is_shapley(model, rows)
    assert_adds_up(model, mixed_table(seed=1)[0])


@pytest.mark.parametrize("n_rows", [9, 10])
def test_values_are_exact_on_both_sides_of_a_change_of_quadrature_rule(n_rows):
    X, y = np.eye(n_rows), 3.0 ** np.arange(n_rows) / 3**n_rows
    tree = bagrs.DecisionTreeRegressor(random_state=0)
    tree.fit(X, y, sample_weight=np.linspace(1, 2, n_rows))
    assert tree.get_depth() == n_rows - 1
    assert_is_shapley(tree, np.vstack([X[0], np.ones(n_rows)]))


@pytest.mark.parametrize("pruning", [0.0, 0.01])
def test_monotonic_trees_are_explained_alike_after_a_round_trip(tmp_path, pruning):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 3))
    y = X[:, 0] + np.sin(3 * X[:, 1]) + rng.normal(size=120)
    options = {"monotonic_cst": [1, -1, 0], "ccp_alpha": pruning, "random_state": 0}
    for model in (
        bagrs.RandomForestRegressor(3, **options).fit(X, y),
        bagrs.RandomForestClassifier(3, **options).fit(X, y > 0),
    ):
        assert_adds_up(model, X)
        assert_is_shapley(model, X[:4])
        model.save(tmp_path / "model")
        assert_array_equal(bagrs.load(tmp_path / "model").shap_values(X), model.shap_values(X))


def test_150_one_hot_rows_still_add_up():
    X, y = np.eye(150), np.arange(150) % 2
    tree = bagrs.DecisionTreeClassifier(random_state=0).fit(X, y)
    assert tree.get_depth() >= 75
    assert_adds_up(tree, np.vstack([X, np.ones(150), np.zeros(150)]), atol=1e-13)
    assert_adds_up(bagrs.RandomForestRegressor(3, random_state=0).fit(X, y), X, atol=1e-13)


def test_a_chain_5000_deep_gives_its_one_column_everything():
    X, y = np.arange(5000.0)[:, None], np.arange(5000) % 2
    tree = bagrs.DecisionTreeClassifier().fit(X, y)
    assert tree.get_depth() == 4999
    assert_allclose(tree.shap_values(X[::49])[:, 0, 1], y[::49] - 0.5, atol=1e-12)


def test_an_offset_in_the_target_costs_no_digits():
    X, y = mixed_table()
    y = np.round(y * 64) / 64
    plain, offset = (
        bagrs.DecisionTreeRegressor(random_state=0).fit(X[["size"]], y + shift)
        for shift in (0, 2.0**40)
    )
    assert_allclose(offset.shap_values(X[["size"]]), plain.shap_values(X[["size"]]), atol=1e-12)


def test_a_single_leaf_explains_nothing():
    X = np.arange(8.0).reshape(4, 2)
    model = bagrs.RandomForestRegressor(2).fit(X, np.full(4, 123.456))
    assert_array_equal(model.shap_values(X), np.zeros((4, 2)))
    assert_allclose(model.expected_value_, [123.456])
    one_class = bagrs.DecisionTreeClassifier().fit(X, ["a"] * 4)
    assert_array_equal(one_class.shap_values(X), np.zeros((4, 2, 1)))


def test_a_row_gets_the_same_bits_alone_in_a_batch_sparse_and_on_any_threads():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 12)) * (rng.random((300, 12)) < 0.5)
    model = bagrs.RandomForestClassifier(10, random_state=0, n_jobs=1).fit(
        X, rng.integers(0, 4, 300)
    )
    values = model.shap_values(X)
    assert_array_equal(model.shap_values(X[77:78]), values[77:78])
    assert_array_equal(model.shap_values(sparse.csr_array(X)), values)
    assert_array_equal(model.set_params(n_jobs=7).shap_values(X), values)


def test_members_that_took_some_columns_explain_those():
    X, y = mixed_table()
    bag = bagrs.BaggingRegressor(n_estimators=3, max_features=3, random_state=0).fit(X, y)
    total = np.zeros(X.shape)
    for tree, columns in zip(bag.estimators_, bag.estimators_features_, strict=True):
        total[:, columns] += tree.shap_values(X.iloc[:, columns])
    assert_allclose(total / 3, bag.shap_values(X), atol=1e-12)


def test_what_has_no_trees_is_refused():
    X = np.eye(6)
    with pytest.raises(NotFittedError):
        bagrs.RandomForestRegressor().shap_values(X)
    bag = bagrs.BaggingRegressor(Ridge(), n_estimators=2).fit(X, np.arange(6))
    with pytest.raises(AttributeError, match="shap_values needs trees"):
        bag.shap_values(X)
    assert not hasattr(bag, "expected_value_")


@pytest.mark.parametrize("classify", [False, True])
def test_values_and_shapes_equal_those_of_the_shap_package(classify):
    shap = pytest.importorskip("shap")
    rng = np.random.default_rng(0)
    X = rng.integers(0, 9, (400, 20)).astype(float)
    y = rng.integers(0, 3, 400)
    tree = (bagrs.DecisionTreeClassifier if classify else bagrs.DecisionTreeRegressor)().fit(X, y)
    nodes = tree._forest.tree_arrays(0)
    copy = {
        "children_left": nodes["children_left"],
        "children_right": nodes["children_right"],
        "children_default": nodes["children_left"],
        "features": nodes["feature"],
        "thresholds": nodes["threshold"],
        "values": nodes["value"],
        "node_sample_weight": nodes["weighted_n_node_samples"],
    }
    explainer = shap.TreeExplainer({"trees": [copy]})
    assert_allclose(tree.expected_value_, explainer.expected_value, strict=True)
    assert_allclose(tree.shap_values(X[:20]), explainer.shap_values(X[:20]), atol=1e-9, strict=True)


@pytest.mark.parametrize("kind", ["numbers", "two classes"])
def test_the_recipe_of_the_manual_feeds_the_plots_of_the_shap_package(kind):
    shap = pytest.importorskip("shap")
    model, X, _ = fitted(kind)
    explanation = shap.Explanation(
        model.shap_values(X),
        base_values=np.tile(model.expected_value_, (len(X), 1)).squeeze(),
        data=X.to_numpy(),
        feature_names=list(X.columns),
    )
    if kind == "two classes":
        explanation = explanation[..., 1]
    ax = shap.plots.beeswarm(explanation, show=False)
    assert {label.get_text() for label in ax.get_yticklabels()} == set(X.columns)
    plt.close("all")
    shap.plots.waterfall(explanation[0], show=False)
    ticks = [label.get_text() for ax in plt.gcf().axes for label in ax.get_xticklabels()]
    assert any(f"{answers(model, X)[0].flat[-1]:.3f}".rstrip("0.") in tick for tick in ticks)
    plt.close("all")
