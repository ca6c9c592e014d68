"""Fitting again: warm starts, the automatic size, and fits that fail."""

import pickle

import bagrs
import numpy as np
import pandas as pd
import pytest
from bagrs._estimators import growth
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import KNeighborsClassifier


def assert_same_model(first, second, X):
    method = "predict_proba" if hasattr(first, "classes_") else "predict"
    np.testing.assert_array_equal(getattr(first, method)(X), getattr(second, method)(X))
    np.testing.assert_array_equal(first.oob_.curve, second.oob_.curve)
    np.testing.assert_array_equal(first.oob_._values, second.oob_._values)
    np.testing.assert_array_equal(first.inbag_counts(), second.inbag_counts())


@pytest.mark.parametrize("through_pickle", [False, True])
def test_warm_starts_give_the_bits_of_one_fit(ensemble, X, y, through_pickle):
    model = ensemble(warm_start=True)
    for size in (1, 7, 20):
        model.set_params(n_estimators=size).fit(np.asfortranarray(X) if size == 7 else X, y)
        model = pickle.loads(pickle.dumps(model)) if through_pickle else model
    assert_same_model(model, ensemble().fit(X, y), -X)


@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB")
def test_warm_start_of_other_learners_from_a_random_state(X, y):
    def make(**parameters):
        state = np.random.RandomState(0)
        member = KNeighborsClassifier()
        return bagrs.BaggingClassifier(member, oob_score=True, random_state=state, **parameters)

    model = make(n_estimators=3, warm_start=True).fit(X, y).set_params(n_estimators=8).fit(X, y)
    assert_same_model(model, make(n_estimators=8).fit(X, y), -X)


def test_a_change_of_voting_recounts(X, y):
    def make(**parameters):
        return bagrs.RandomForestClassifier(max_depth=2, random_state=0, **parameters)

    model = make(n_estimators=5, warm_start=True).fit(X, y)
    model.set_params(n_estimators=9, voting="hard").fit(X, y)
    assert_same_model(model, make(n_estimators=9, voting="hard").fit(X, y), X)


@pytest.mark.parametrize(
    "change",
    [
        lambda model, X, y: model.fit(-X, y),
        lambda model, X, y: model.fit(X, y[::-1]),
        lambda model, X, y: model.fit(X[y > 0], y[y > 0]),
        lambda model, X, y: model.fit(X, y, y + 1),
        lambda model, X, y: model.set_params(max_samples=0.5).fit(X, y),
    ],
)
def test_a_warm_start_on_other_data_adds_trees_and_drops_the_report(ensemble, X, y, change):
    model = ensemble(n_estimators=5, warm_start=True).fit(X, y)
    leaves = model.apply(X)
    change(model.set_params(n_estimators=8), X, y)
    model.set_params(n_estimators=9).fit(X, y)
    np.testing.assert_array_equal(model.apply(X)[:, :5], leaves)
    assert len(model.estimators_) == 9
    assert not hasattr(model, "oob_score_")
    with pytest.raises(ValueError, match="warm start"):
        model.inbag_counts()


def test_what_a_warm_start_cannot_do(X, y):
    model = bagrs.RandomForestClassifier(5, warm_start=True).fit(X, y)
    with pytest.warns(UserWarning, match="without increasing n_estimators"):
        model.fit(X, y)
    with pytest.raises(ValueError, match="n_estimators=4, and 5"):
        model.set_params(n_estimators=4).fit(X, y)
    with pytest.raises(ValueError, match="new label 3"):
        model.set_params(n_estimators=6).fit(X, y + 1)


def test_auto_is_a_fit_of_the_size_that_it_chose(ensemble, X, y):
    model = ensemble(n_estimators="auto").fit(X, y)
    size = model.n_estimators_
    assert_same_model(model, ensemble(n_estimators=size).fit(X, y), -X)
    resumed = ensemble(warm_start=True).fit(X, y).set_params(n_estimators="auto").fit(X, y)
    assert resumed.n_estimators_ == size


def test_many_more_trees_than_auto_gain_little(X, numbers):
    chosen, plenty = (
        bagrs.RandomForestRegressor(size, random_state=0).fit(X, numbers) for size in ("auto", 2000)
    )
    misses = np.square(plenty.oob_prediction_ - numbers)
    assert chosen.n_estimators_ < 500
    assert abs(chosen.oob_.error - plenty.oob_.error) < misses.std() / np.sqrt(len(misses))


def test_auto_is_not_kept_going_by_the_jitter_of_an_error_rate():
    X, y = bagrs.datasets.load_spambase(return_X_y=True)
    model = bagrs.RandomForestClassifier("auto", random_state=0).fit(X, y)
    assert 50 < model.n_estimators_ < 500


def test_auto_says_when_it_gives_up(monkeypatch, X, y):
    monkeypatch.setattr(growth, "_has_settled", lambda report: False)
    with pytest.warns(ConvergenceWarning, match="2000 members"):
        model = bagrs.RandomForestClassifier("auto", max_depth=1).fit(X, y)
    assert len(model) == 2000


def test_a_refit_leaves_nothing_stale(ensemble, X, y):
    model = ensemble().fit(pd.DataFrame(X, columns=list("abcd")), y)
    old_trees = model.estimators_
    model.note_ = "a user's own attribute"
    model.set_params(oob_score=False).fit(X[:, :2], y)
    for name in ("oob_", "oob_score_", "oob_prediction_", "feature_names_in_"):
        assert not hasattr(model, name)
    assert (model.estimators_[0].n_features_in_, old_trees[0].n_features_in_) == (2, 4)
    assert model.note_ == "a user's own attribute"


def test_a_failed_fit_leaves_the_earlier_model(any_model, X, y):
    model = any_model().fit(X, y)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="inf"):
        model.fit(np.full((3, 2), np.inf), [4, 5, 6])
    assert pickle.dumps(model) == before


@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB")
def test_a_warm_start_interrupted_at_its_last_step_can_be_repeated(ensemble, X, y):
    def interrupt(y_true, y_pred):
        raise KeyboardInterrupt

    model = ensemble(n_estimators=10, warm_start=True).fit(X, y)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(n_estimators=15, oob_score=interrupt).fit(X, y)
    assert_same_model(model, ensemble(n_estimators=10).fit(X, y), X)
    model.set_params(n_estimators=20, oob_score="auto").fit(X, y)
    assert_same_model(model, ensemble().fit(X, y), X)


@pytest.mark.parametrize(("verbose", "shown"), [(None, False), (0, False), (1, True)])
def test_progress_in_a_pipe_only_on_request(capsys, X, y, verbose, shown):
    bagrs.RandomForestClassifier(7, verbose=verbose).fit(X, y)
    assert ("7/7" in capsys.readouterr().err) == shown


def test_the_training_matrix_is_recognised_in_any_layout(X, y):
    X = X.round()
    model = bagrs.BaggingRegressor(n_estimators=2).fit(X, y)
    for same in (np.asfortranarray(X), X.astype(np.float32), X.tolist()):
        np.testing.assert_array_equal(model._training_matrix(same), X)
    for other in (-X, X[::-1], X[1:]):
        with pytest.raises(ValueError, match="training data"):
            model._training_matrix(other)
