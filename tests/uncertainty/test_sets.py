import math

import bagrs
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.naive_bayes import GaussianNB


def lopsided(n, seed, gap=1.2):
    """Three overlapping classes with shares of 80%, 14% and 6%."""
    rng = np.random.default_rng(seed)
    y = rng.choice(3, n, p=[0.8, 0.14, 0.06])
    return rng.normal(size=(n, 3)) + gap * np.eye(3)[y], y


def least_coverage(*sizes):
    """Three standard errors below 90%, for calibration and test samples of these sizes."""
    return 0.9 - 3 * math.sqrt(0.09 * sum(1 / size for size in sizes))


@pytest.mark.parametrize("by_class", [True, False])
@pytest.mark.parametrize(
    "parameters",
    [{}, {"voting": "hard"}, {"estimator": GaussianNB(), "oob_score": True}],
)
def test_sets_equal_a_count_of_worse_rows(parameters, by_class):
    (X, y), (queries, _) = lopsided(300, 0), lopsided(60, 1)
    model = bagrs.BaggingClassifier(n_estimators=25, random_state=0, **parameters).fit(X, y)
    own = model.oob_.probabilities[np.arange(300), y]
    own[own == 1] -= 0.5 / model.oob_.counts[own == 1]
    expected = np.zeros((60, 3), bool)
    for (row, label), probability in np.ndenumerate(model.predict_proba(queries)):
        peers = own[y == label] if by_class else own
        expected[row, label] = 5 * ((peers <= probability).sum() + 1) > len(peers) + 1
    assert_array_equal(model.predict_set(queries, 0.8, by_class), expected)


@pytest.mark.parametrize(
    "parameters",
    [{}, {"scheme": "balanced"}, {"scheme": "stratified"}, {"class_weight": "balanced"}],
)
def test_sets_cover_every_class(parameters):
    (X, y), (queries, truth) = lopsided(3000, 0), lopsided(5000, 1)
    model = bagrs.RandomForestClassifier(60, min_samples_leaf=5, random_state=0, **parameters)
    sets = model.fit(X, y).predict_set(queries)
    for label in range(3):
        floor = least_coverage((y == label).sum(), (truth == label).sum())
        assert sets[truth == label, label].mean() > floor
    assert sets.sum(axis=1).mean() < 2.2


def test_overall_calibration_neglects_a_rare_class():
    (X, y), (queries, truth) = lopsided(2000, 0), lopsided(3000, 1)
    model = bagrs.RandomForestClassifier(50, random_state=0).fit(X, y)
    held = model.predict_set(queries, by_class=False)[np.arange(3000), truth]
    assert held.mean() > least_coverage(2000, 3000)
    assert held[truth == 2].mean() < 0.7


def test_unanimous_out_of_bag_votes_do_not_demand_a_unanimous_forest():
    (X, y), (queries, truth) = lopsided(3000, 0, gap=3.2), lopsided(6000, 1, gap=3.2)
    model = bagrs.RandomForestClassifier(30, random_state=0).fit(X, y)
    assert (model.oob_.probabilities[y == 0, 0] == 1).mean() > 0.9
    held = model.predict_set(queries)[truth == 0, 0]
    assert held.mean() > least_coverage((y == 0).sum(), len(held))


def test_a_class_with_one_row_is_in_every_set():
    X, y = lopsided(100, 0)
    y = np.where(np.arange(100) == 0, "lone", np.where(y == 0, "common", "other"))
    model = bagrs.RandomForestClassifier(30, random_state=0).fit(X, y)
    assert model.predict_set(X)[:, list(model.classes_).index("lone")].all()


@pytest.mark.parametrize("by_class", [True, False])
def test_a_class_that_is_in_every_bag_is_not_forgotten(by_class):
    X, y = lopsided(300, 0)
    model = bagrs.RandomForestClassifier(30, scheme="balanced", bootstrap=False, random_state=0)
    model.fit(X, y > 0)
    assert not model.oob_.counts[y > 0].any()
    assert model.predict_set(X, by_class=by_class)[:, 1].all()


def test_rows_without_weight_do_not_calibrate():
    (X, y), (queries, _) = lopsided(400, 0), lopsided(100, 1)
    model = bagrs.RandomForestClassifier(30, random_state=0)
    expected = model.fit(X[:300], y[:300]).predict_set(queries)
    y[300:] = 2
    model.fit(X, y, sample_weight=np.arange(400) < 300)
    assert_array_equal(model.predict_set(queries), expected)


def test_several_outputs_give_a_list():
    X, y = lopsided(300, 0)
    model = bagrs.RandomForestClassifier(30, random_state=0).fit(X, np.c_[y, y > 0])
    sets = model.predict_set(X)
    assert [each.shape for each in sets] == [(300, 3), (300, 2)]
    assert sets[1][np.arange(300), (y > 0).astype(int)].mean() > 0.9


def test_by_class_must_be_a_flag():
    X, y = lopsided(50, 0)
    with pytest.raises(ValueError, match="by_class must be True or False, got 'no'"):
        bagrs.RandomForestClassifier(5).fit(X, y).predict_set(X, by_class="no")
