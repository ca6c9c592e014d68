"""Weights and schemes, as the estimators offer them."""

import bagrs
import numpy as np
import pandas as pd
import pytest
import sklearn.ensemble
from sklearn.metrics import balanced_accuracy_score


def test_equal_weights_are_no_weights(any_model, X, y):
    weighted = any_model().fit(X, y, np.full(len(y), 0.1))
    np.testing.assert_array_equal(weighted.predict(-X), any_model().fit(X, y).predict(-X))


def test_rows_of_weight_zero_have_no_influence(any_model, X, y):
    weights = (np.arange(len(y)) >= 30).astype(float)
    first = any_model().fit(X, y, weights)
    second = any_model().fit(X, np.where(weights, y, 2 - y), weights)
    np.testing.assert_array_equal(first.predict(X), second.predict(X))
    assert getattr(first, "oob_score_", None) == getattr(second, "oob_score_", None)


def test_class_weight_is_a_weight_per_row(X, y):
    labels = np.array(["a", "b", "c"])[y]
    by_row = bagrs.BaggingClassifier(n_estimators=5, random_state=0).fit(X, y, 1 + 2 * (y == 1))
    member = bagrs.DecisionTreeClassifier
    for model in (
        bagrs.RandomForestClassifier(5, max_features=None, class_weight={"b": 3}),
        bagrs.BaggingClassifier(member(class_weight={"b": 3}), 5),
        bagrs.BaggingClassifier(member(class_weight={1: 3}), 5),
    ):
        model.set_params(random_state=0).fit(X, labels)
        np.testing.assert_array_equal(model.predict_proba(-X), by_row.predict_proba(-X))


def test_balanced_subsample_evens_out_each_bag(X, y):
    model = bagrs.RandomForestClassifier(class_weight="balanced_subsample", random_state=0)
    shares = np.array([tree.tree_.value[0, 0, 1] for tree in model.fit(X, y == 2)])
    assert abs(shares.mean() - 0.5) < 4 * shares.std() / np.sqrt(len(shares))


def test_a_balanced_minority_is_scored_and_predicted_as_well_as_by_scikit_learn(rng):
    y = rng.random(12_000) < 0.05
    X = rng.normal(size=(len(y), 4)) + np.outer(y, [2, 1.5, 0, 0])
    shared = {"class_weight": "balanced", "random_state": 0}
    ours = bagrs.RandomForestClassifier(**shared).fit(X[:2000], y[:2000])
    theirs = sklearn.ensemble.RandomForestClassifier(**shared).fit(X[:2000], y[:2000])
    assert ours.oob_.counts.min() > 0
    mine, reference = (
        balanced_accuracy_score(y[2000:], m.predict(X[2000:])) for m in (ours, theirs)
    )
    assert mine > reference - 0.03


def test_cluster_error_is_that_of_new_subjects(rng):
    subjects = rng.normal(size=(3200, 5))
    labels = subjects[:, 0] + rng.normal(size=len(subjects)) > 0
    groups = np.repeat(np.arange(200), 20)
    X = subjects[groups] + 0.01 * rng.normal(size=(len(groups), 5))
    model = bagrs.RandomForestClassifier(50, random_state=0)
    assert model.fit(X, labels[groups]).oob_.error < 0.01
    model.fit(X, labels[groups], groups=[f"subject {group}" for group in groups])
    new = 1 - model.score(subjects[200:], labels[200:])
    assert abs(model.oob_.error - new) < 3 * np.sqrt(new * (1 - new) / 200)


def test_a_weighted_row_is_out_of_bag_only_with_its_group(X, y):
    model = bagrs.RandomForestClassifier(20, class_weight={0: 5}, random_state=0)
    counts = model.fit(X, y, groups=np.arange(len(y)) // 4).oob_.counts.reshape(-1, 4)
    assert (counts == counts[:, :1]).all()


@pytest.mark.parametrize(
    "parameters",
    [
        *({"scheme": name} for name in ("iid", "stratified", "balanced", "cluster", "poisson")),
        *({"scheme": name} for name in ("stationary", "circular", "moving")),
        {"scheme": "moving", "block_length": 10},
        {"bootstrap": False, "max_samples": 0.5},
    ],
    ids=str,
)
def test_coin_flips_score_as_chance_and_as_a_recount(rng, parameters):
    n = 1500
    X = pd.DataFrame({"x": rng.normal(size=n), "level": pd.Categorical(rng.integers(500, size=n))})
    y = rng.integers(2, size=n)
    groups = np.arange(n) // 3 if parameters.get("scheme") == "cluster" else None
    model = bagrs.BaggingClassifier(n_estimators=25, random_state=0, **parameters)
    model.fit(X, y, groups=groups)
    out = model.inbag_counts() == 0
    shares = np.array([tree.predict_proba(X) for tree in model.estimators_])
    scored = out.any(axis=0)
    recount = (shares * out[:, :, None]).sum(axis=0)[scored] / out.sum(axis=0)[scored, None]
    np.testing.assert_allclose(model.oob_decision_function_[scored], recount)
    # Neighbours predict each other and so err in pairs: there are about n / 2 independent trials.
    assert abs(model.oob_.error - 0.5) < 4 * np.sqrt(0.25 / (n / 2))


def test_strata_keep_their_sizes_and_balanced_bags_match_the_rarest(X, y):
    def drawn_per_class(**parameters):
        counts = bagrs.BaggingClassifier(n_estimators=5, **parameters).fit(X, y).inbag_counts()
        return counts @ np.eye(3, dtype=int)[y]

    sizes = np.bincount(y)
    assert (drawn_per_class(scheme="stratified") == sizes).all()
    assert (drawn_per_class(scheme="balanced") == sizes.min()).all()
    assert (drawn_per_class(scheme="balanced", bootstrap=False) == sizes.min()).all()


def test_the_automatic_block_length_follows_the_target(X, rng):
    walk = rng.normal(size=len(X)).cumsum()
    length = round(bagrs.optimal_block_length(walk).circular)
    automatic, stated = (
        bagrs.BaggingRegressor(n_estimators=5, scheme="circular", block_length=b, random_state=0)
        for b in ("auto", length)
    )
    assert length > 3
    np.testing.assert_array_equal(
        automatic.fit(X, walk).inbag_counts(), stated.fit(X, walk).inbag_counts()
    )


@pytest.mark.parametrize(("max_samples", "drawn"), [(0.25, 30), (7, 7), (1.5, 180), (1e-9, 1)])
def test_max_samples(ensemble, X, y, max_samples, drawn):
    model = ensemble(max_samples=max_samples).fit(X, y)
    assert {len(rows) for rows in model.estimators_samples_} == {drawn}
