"""The estimators inside scikit-learn's tools."""

import bagrs
import numpy as np
import pytest
import sklearn
from matplotlib.figure import Figure
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier, StackingClassifier
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.feature_selection import RFE
from sklearn.impute import IterativeImputer
from sklearn.inspection import PartialDependenceDisplay, permutation_importance
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def test_pipeline(any_model, X, y):
    piped = make_pipeline(StandardScaler(), any_model()).fit(X, y)
    scaled = StandardScaler().fit_transform(X)
    np.testing.assert_array_equal(piped.predict(X), any_model().fit(scaled, y).predict(scaled))


def test_grid_search_in_two_processes_matches_one(X, numbers):
    model = bagrs.BaggingRegressor(bagrs.DecisionTreeRegressor(), 10, random_state=0)
    grid = {"estimator__max_depth": [1, 4]}
    apart, alone = (GridSearchCV(model, grid, n_jobs=n).fit(X, numbers) for n in (2, 1))
    assert apart.best_params_ == {"estimator__max_depth": 4}
    assert apart.best_score_ == alone.best_score_


def test_calibration(classifier, X, y):
    assert CalibratedClassifierCV(classifier(), cv=3).fit(X, y).score(X, y) > 0.8


def test_stacking(X, y):
    members = [
        ("forest", bagrs.RandomForestClassifier(10, random_state=0)),
        ("tree", bagrs.DecisionTreeClassifier(max_depth=2, random_state=0)),
    ]
    stack = StackingClassifier(members, bagrs.BaggingClassifier(random_state=0), cv=3).fit(X, y)
    assert stack.score(X, y) > 0.7


def test_boosted_stumps_are_scikit_learns(X, y):
    X = X.astype(np.float32)
    ours = AdaBoostClassifier(bagrs.DecisionTreeClassifier(max_depth=1), n_estimators=15)
    theirs = AdaBoostClassifier(n_estimators=15, random_state=0)
    np.testing.assert_allclose(ours.fit(X, y).estimator_errors_, theirs.fit(X, y).estimator_errors_)


def test_recursive_elimination_keeps_the_signal(any_model, X, y):
    assert RFE(any_model(), n_features_to_select=1).fit(X, y).support_[0]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_iterative_imputer(X, numbers):
    table = np.column_stack([X, numbers])
    table[:20, -1] = np.nan
    imputer = IterativeImputer(bagrs.ExtraTreesRegressor(10, random_state=0), max_iter=2)
    assert np.corrcoef(imputer.fit_transform(table)[:20, -1], numbers[:20])[0, 1] > 0.7


def test_permutation_importance(any_model, X, y):
    result = permutation_importance(any_model().fit(X, y), X, y, n_repeats=2, random_state=0)
    assert result.importances_mean.argmax() == 0


def test_partial_dependence_display(X, numbers):
    model = bagrs.RandomForestRegressor(10, random_state=0).fit(X, numbers)
    display = PartialDependenceDisplay.from_estimator(
        model, X, [0], grid_resolution=5, ax=Figure().subplots()
    )
    assert (np.diff(display.pd_results[0].average[0]) > 0).all()


@pytest.mark.parametrize("requested", [False, True])
@pytest.mark.parametrize(
    "make",
    [
        lambda: bagrs.RandomForestRegressor(5),
        lambda: bagrs.BaggingRegressor(n_estimators=5),
        lambda: bagrs.BaggingRegressor(bagrs.DecisionTreeRegressor(), 5),
        lambda: bagrs.BaggingRegressor(Ridge(), 5),
    ],
)
def test_groups_reach_the_bags_only_on_request(routing, X, numbers, make, requested):
    model = make().set_fit_request(groups=True) if requested else make()
    search = GridSearchCV(model, {"max_features": [1.0]}, cv=GroupKFold(3), error_score="raise")
    search.fit(X, numbers, groups=np.arange(len(X)) // 4)
    counts = search.best_estimator_.inbag_counts().reshape(5, -1, 4)
    assert (counts == counts[:, :, :1]).all() == requested


def test_a_tree_lets_groups_pass_to_the_folds(routing, X, numbers):
    params = {"groups": np.arange(len(X)) // 4}
    tree = bagrs.DecisionTreeRegressor(random_state=0)
    scores = cross_validate(tree, X, numbers, cv=GroupKFold(3), params=params)["test_score"]
    assert scores.mean() > 0.4


@pytest.mark.parametrize("member", [Ridge, bagrs.DecisionTreeRegressor])
def test_a_members_request_for_weights_is_the_bags(routing, X, numbers, member):
    model = bagrs.BaggingRegressor(member().set_fit_request(sample_weight=True), 5)
    weights = (np.arange(len(X)) >= 10).astype(float)
    make_pipeline(model).fit(X, numbers, sample_weight=weights)
    assert not model.inbag_counts()[:, :10].any()
