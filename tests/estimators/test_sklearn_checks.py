"""scikit-learn's own conformance checks, and its defaults and fitted attributes."""

import bagrs
import numpy as np
import pytest
import sklearn.ensemble
import sklearn.tree
from sklearn.neighbors import KNeighborsRegressor
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

MODELS = [
    bagrs.DecisionTreeClassifier(),
    bagrs.DecisionTreeRegressor(),
    bagrs.BaggingClassifier(n_estimators=5),
    bagrs.BaggingRegressor(n_estimators=5),
    bagrs.RandomForestClassifier(5),
    bagrs.RandomForestRegressor(5),
    bagrs.ExtraTreesClassifier(5),
    bagrs.ExtraTreesRegressor(5),
]


def expected_failures(model):
    """scikit-learn expects these of its own classes that resample."""
    if not getattr(model, "bootstrap", False):
        return {}
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": "repeating rows changes the bags"
        for kind in ("dense", "sparse")
    }


def counterpart(model):
    name = type(model).__name__
    return getattr(sklearn.tree if "Decision" in name else sklearn.ensemble, name)


@parametrize_with_checks(
    [*MODELS, bagrs.BaggingRegressor(KNeighborsRegressor(), 5, random_state=0)],
    expected_failed_checks=expected_failures,
)
def test_conformance(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_column_names_are_checked(model):
    check_dataframe_column_names_consistency(type(model).__name__, model)


def test_defaults_are_scikit_learns(any_model):
    kind = type(any_model())
    ours, theirs = kind().get_params(), counterpart(kind())().get_params()
    differing = {name for name, value in theirs.items() if ours[name] != value}
    assert differing <= {"oob_score", "verbose", *["n_estimators"] * ("estimator" in ours)}


@pytest.mark.parametrize("outputs", [1, 2])
def test_fitted_attributes_are_shaped_as_scikit_learns(any_model, X, y, outputs):
    ours = any_model()
    if outputs == 2 and "estimator" in ours.get_params():
        pytest.skip("scikit-learn's bagging has no multi-output attributes to compare")
    shared = {"n_estimators": 20, "bootstrap": True, "oob_score": True}
    theirs = counterpart(ours)(random_state=0, **shared if hasattr(ours, "bootstrap") else {})
    target = y if outputs == 1 else np.column_stack([y > 0, y > 1]).astype(int)
    ours.fit(X, target)
    theirs.fit(X, target)
    public = [n for n in dir(theirs) if n.endswith("_") and n[0] != "_" and hasattr(theirs, n)]
    assert "n_features_in_" in public
    for name in public:
        mine, reference = getattr(ours, name), getattr(theirs, name)
        if name == "estimators_":
            assert len(mine) == len(reference)
        elif name not in ("estimator_", "tree_"):
            assert np.shape(mine) == np.shape(reference), name


def test_every_parameter_is_documented_and_has_a_rule(any_model):
    model = any_model()
    for name in model.get_params():
        assert f"\n{name} : " in type(model).__doc__
        with pytest.raises(ValueError, match=name):
            any_model(**{name: object()}).fit([[0], [1]], [0, 1])
