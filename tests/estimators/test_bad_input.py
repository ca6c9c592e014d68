"""Bad input raises the usual exception, with the cause and the value."""

import bagrs
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError


def with_cell(array, value):
    changed = array.astype(float)
    changed[3] = value
    return changed


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (X[:0], y[:0]), "0"),
        (lambda X, y: (X, y[:-1]), "120 rows and y has 119"),
        (lambda X, y: (X, None), "y is None"),
        (lambda X, y: (X, with_cell(y, np.nan)), "NaN.*row 3"),
        (lambda X, y: (X, with_cell(y, np.inf)), "infinity.*row 3"),
        (lambda X, y: (X, np.ma.masked_equal(y, 1)), "masked"),
        (lambda X, y: (X, y.reshape(-1, 1, 1)), r"\(120, 1, 1\)"),
        (lambda X, y: (X, np.empty((120, 0))), r"\(120, 0\)"),
        (lambda X, y: (X, sparse.csr_array(y[:, None])), "dense"),
        (lambda X, y: (with_cell(X, np.inf), y), "inf"),
        (lambda X, y: (X, y, np.ones(7)), r"120 rows.*\(7,\)"),
        (lambda X, y: (X, y, with_cell(y, -2)), "sample_weight.*-2"),
        (lambda X, y: (X, y, with_cell(y, np.nan)), "sample_weight.*nan"),
        (lambda X, y: (X, y, with_cell(y, np.inf)), "sample_weight.*inf"),
        (lambda X, y: (X, y, with_cell(y, 1e308)), "too large to add up"),
        (lambda X, y: (X, y, ["heavy"] * 120), "sample_weight.*heavy"),
        (lambda X, y: (X, y, 0 * y), "every weight zero"),
    ],
)
def test_bad_data(any_model, X, y, spoil, message):
    with pytest.raises(ValueError, match=message):
        any_model().fit(*spoil(X, y))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a", None, "b"], "missing value: None"),
        (["a", float("nan"), "b"], "missing value: nan"),
        (pd.array(["a", None, "b"], dtype="string"), "missing value: <NA>"),
        (pd.Categorical(["a", None, "b"]), "missing value"),
        (pd.array([True, None, False]), "missing value"),
        (np.array(["a", 1, "b"], dtype=object), "int and str"),
        ([0.0, 0.5, 1.0], "continuous.*0.5"),
    ],
)
def test_bad_labels(classifier, labels, message):
    with pytest.raises(ValueError, match=message):
        classifier().fit([[0], [1], [2]], labels)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_estimators": 0}, "n_estimators.*got 0"),
        ({"n_estimators": 2**40}, "n_estimators.*got 1099511627776"),
        ({"max_depth": 2.5}, "max_depth.*got 2.5"),
        ({"min_samples_leaf": 1.0}, "min_samples_leaf.*got 1.0"),
        ({"max_features": "auto"}, "max_features.*got 'auto'"),
        ({"ccp_alpha": "cv"}, "ccp_alpha.*got 'cv'"),
        ({"ccp_alpha": float("nan")}, "ccp_alpha.*got nan"),
        ({"criterion": "poisson"}, "criterion.*got 'poisson'"),
        ({"random_state": -1}, "random_state.*got -1"),
        ({"oob_score": "auc"}, "oob_score.*got 'auc'"),
        ({"oob_score": True, "bootstrap": False}, "every member sees every row"),
        ({"oob_score": True, "scheme": "bayesian"}, "bayesian"),
        ({"n_estimators": "auto", "oob_score": False}, "oob_score is False"),
        ({"bootstrap": False, "max_samples": 121}, "121 rows, but X has 120"),
        ({"max_samples": 1e9}, "the limit is"),
        ({"max_samples": 1e308}, "max_samples.*got 1e"),
        ({"n_jobs": 10**30}, "n_jobs.*got 1000"),
        ({"ccp_alpha": 10**400}, "ccp_alpha.*got 1000"),
        ({"class_weight": {0: "heavy"}}, "class_weight.*heavy"),
        ({"monotonic_cst": [[1], [1, 0], 0, 0]}, r"monotonic_cst.*got \[1\]"),
        ({"scheme": "cluster"}, "groups"),
        ({"scheme": "stratified", "bootstrap": False}, "nothing to draw"),
        ({"block_length": 5}, "block_length=5.*'iid'"),
        ({"scheme": "moving", "block_length": 0.9}, "block_length.*got 0.9"),
        ({"scheme": "moving", "block_length": 500}, "500"),
        ({"class_weight": {7: 2.0}}, "names 7"),
        ({"class_weight": {0: -1.0}}, "class_weight.*-1"),
        ({"class_weight": [{0: 1}, {0: 1}]}, "each of 1 outputs"),
        ({"monotonic_cst": [1, 0]}, "2 entries for 4 columns"),
        ({"monotonic_cst": [2, 0, 0, 0]}, "got 2"),
        ({"monotonic_cst": [1, 0, 0, 0]}, "two classes; y has 3"),
    ],
)
def test_bad_parameters(X, y, parameters, message):
    with pytest.raises(ValueError, match=message):
        bagrs.RandomForestClassifier(**parameters).fit(X, y)


def test_options_that_would_do_nothing_are_refused(X, y):
    with pytest.raises(ValueError, match="not 'poisson'"):
        bagrs.RandomForestClassifier(scheme="poisson").fit(X, y, groups=y)
    with pytest.raises(ValueError, match="nothing to draw"):
        bagrs.ExtraTreesClassifier().fit(X, y, groups=y)
    with pytest.raises(ValueError, match="ccp_alpha='cv'"):
        bagrs.DecisionTreeClassifier().fit(X, y, groups=y)
    with pytest.raises(ValueError, match="regressor lacks"):
        bagrs.BaggingRegressor(scheme="balanced").fit(X, y)
    with pytest.raises(TypeError, match="colour"):
        bagrs.BaggingRegressor().fit(X, y, colour=1)


def test_poisson_needs_counts(X, y):
    model = bagrs.DecisionTreeRegressor(criterion="poisson")
    with pytest.raises(ValueError, match="got -1"):
        model.fit(X, y - 1)
    with pytest.raises(ValueError, match="all are 0"):
        model.fit(X, 0 * y)


def test_limits_beyond_any_table_mean_no_limit_or_no_split(X, y):
    huge = 10**30
    full = bagrs.DecisionTreeClassifier(max_depth=huge, max_leaf_nodes=huge, max_features=huge)
    assert full.fit(X, y).score(X, y) == 1
    assert bagrs.DecisionTreeClassifier(min_samples_leaf=huge).fit(X, y).get_n_leaves() == 1


def test_use_before_fit(any_model, X):
    model = any_model()
    for method in ("predict", "apply", "decision_path"):
        with pytest.raises(NotFittedError):
            getattr(model, method)(X)
    for name in ("oob_", "estimators_", "tree_", "feature_importances_", "estimators_samples_"):
        assert not hasattr(model, name)


def test_wrong_column_count(any_model, X, y):
    with pytest.raises(ValueError, match=r"3 features.*expecting 4"):
        any_model().fit(X, y).predict(X[:, :3])


@pytest.mark.parametrize("scorer", ["roc_auc", "neg_log_loss"])
def test_a_regressor_refuses_a_scorer_of_probabilities(X, y, scorer):
    with pytest.raises(ValueError, match="regressor"):
        bagrs.RandomForestRegressor(30, oob_score=scorer, random_state=0).fit(X, y)


@pytest.mark.parametrize("power", [230, -230])
def test_cross_validated_pruning_holds_at_any_scale_that_it_accepts(X, power):
    tree = bagrs.DecisionTreeRegressor(ccp_alpha="cv", random_state=0)
    target = (X[:, 0] > 0) + np.sin(100 * X[:, 1])
    leaves = tree.fit(X, target).get_n_leaves()
    assert tree.fit(X, target * 2.0**power).get_n_leaves() == leaves
    with pytest.raises(ValueError, match="rescale"):
        tree.fit(X, target * 4.0**power)
