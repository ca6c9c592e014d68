"""Bagging of learners that are not the engine's trees."""

import bagrs
import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier, SGDRegressor
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVR

pytestmark = pytest.mark.filterwarnings("ignore:Some inputs do not have OOB")


class Recorder(RegressorMixin, BaseEstimator):
    """Remembers what it was given."""

    def fit(self, X, y, tag=None):
        self.X_, self.tag_ = X, tag
        return self

    def predict(self, X, offset=0):
        return np.full(len(X), offset)


def test_same_bags_as_trees_and_a_report_that_recounts(X, numbers):
    shared = {"n_estimators": 8, "max_features": 3, "oob_score": True, "random_state": 0}
    model = bagrs.BaggingRegressor(LinearRegression(), **shared).fit(X, numbers)
    counts = model.inbag_counts()
    trees = bagrs.BaggingRegressor(**shared).fit(X, numbers)
    np.testing.assert_array_equal(counts, trees.inbag_counts())
    each = np.array(
        [
            LinearRegression().fit(X[rows][:, own], numbers[rows]).predict(X[:, own])
            for rows, own in zip(model.estimators_samples_, model.estimators_features_, strict=True)
        ]
    )
    np.testing.assert_allclose(model.predict(X), each.mean(axis=0))
    recount = np.ma.array(each, mask=counts > 0).mean(axis=0).filled(np.nan)
    np.testing.assert_allclose(model.oob_prediction_, recount)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_learner_without_weights_gets_its_bag_as_a_frame(X, numbers, frame):
    table = frame({"row": np.arange(len(X)), "text": ["a"] * len(X)})
    model = bagrs.BaggingRegressor(Recorder(), 3).fit(table, numbers)
    assert model.feature_names_in_.tolist() == ["row", "text"]
    for member, rows in zip(model.estimators_, model.estimators_samples_, strict=True):
        assert isinstance(member.X_, frame)
        np.testing.assert_array_equal(member.X_["row"], rows)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(table[["text", "row"]])


@pytest.mark.parametrize("voting", ["soft", "hard"])
@pytest.mark.parametrize("member", [None, KNeighborsClassifier(1), RidgeClassifier()], ids=repr)
def test_members_answer_over_all_classes(X, member, voting):
    labels = np.where(X[:, 0] > 0, "b", "c")
    labels[0] = "a"
    model = bagrs.BaggingClassifier(member, 12, voting=voting, oob_score=True, random_state=0)
    model.fit(X, labels)
    saw_it = model.inbag_counts()[:, 0] > 0
    assert 0 < saw_it.sum() < 12
    for shares, saw in zip(model._member_predictions(X), saw_it, strict=True):
        assert shares.shape == (120, 3)
        assert saw or not shares[:, 0].any()
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert model.oob_score_ > 0.8


def test_a_bag_with_a_single_class_does_not_stop_the_fit(X):
    rare = np.arange(len(X)) == 0
    model = bagrs.BaggingClassifier(LogisticRegression(), 8, random_state=0).fit(X, rare)
    assert not model.inbag_counts()[:, 0].all()
    assert not model.predict(X).any()
    assert (model.decision_function(X) < 0).all()


def test_hard_voting_counts_predictions(X, y):
    model = bagrs.BaggingClassifier(KNeighborsClassifier(), 7, voting="hard").fit(X, y)
    votes = np.mean([np.eye(3)[member.predict(X)] for member in model], axis=0)
    np.testing.assert_allclose(model.predict_proba(X), votes)


def test_decision_function_is_the_mean_where_members_have_one(X, y):
    model = bagrs.BaggingClassifier(RidgeClassifier(), 4, random_state=0).fit(X, y)
    mean = np.mean([member.decision_function(X) for member in model], axis=0)
    np.testing.assert_allclose(model.decision_function(X), mean)
    assert not hasattr(bagrs.BaggingClassifier(), "decision_function")
    y[0] = 3
    scores = model.set_params(n_estimators=10).fit(X, y).decision_function(X)
    knowing = [each.decision_function(X)[:, 3] for each in model if len(each.classes_) == 4]
    assert len(knowing) < 10
    np.testing.assert_allclose(scores[:, 3], np.mean(knowing, axis=0))


def test_pipelines_on_named_columns_and_on_texts():
    texts, labels = ["cheap pills", "team lunch"] * 15, ["spam", "ham"] * 15
    on_texts = make_pipeline(CountVectorizer(), MultinomialNB())
    on_names = make_pipeline(make_column_transformer((OneHotEncoder(), ["t"])), MultinomialNB())
    for pipeline, X in ((on_texts, texts), (on_names, pd.DataFrame({"t": texts}))):
        model = bagrs.BaggingClassifier(pipeline, 4, oob_score=True, random_state=0).fit(X, labels)
        assert model.predict(X).tolist() == labels
        assert model.oob_score_ == 1


def test_sparse_rows_and_several_outputs(X, y):
    targets = np.column_stack([y, X[:, 2] > 0])
    for bag, member in (
        (bagrs.BaggingClassifier, KNeighborsClassifier(1)),
        (bagrs.BaggingRegressor, KNeighborsRegressor(1)),
    ):
        model = bag(member, 9, oob_score=True, random_state=0).fit(sparse.coo_array(X), targets)
        assert (model.predict(sparse.csr_array(X)).round() == targets).mean() > 0.9
        assert model.oob_.predictions.shape == targets.shape


def test_a_precomputed_kernel_is_cut_to_each_bag(X, numbers):
    direct, precomputed = (
        bagrs.BaggingRegressor(SVR(kernel=kernel), 3, random_state=0).fit(table, numbers)
        for kernel, table in (("linear", X), ("precomputed", X @ X.T))
    )
    np.testing.assert_allclose(precomputed.predict(X[:5] @ X.T), direct.predict(X[:5]), atol=1e-2)


def test_members_get_seeds_of_their_own_at_any_n_jobs(X, numbers):
    def fit(n_jobs):
        member = make_pipeline(SGDRegressor())
        return bagrs.BaggingRegressor(member, 4, n_jobs=n_jobs, random_state=0).fit(X, numbers)

    alone = fit(None)
    assert len({member[-1].random_state for member in alone}) == 4
    with joblib.parallel_config("threading"):
        np.testing.assert_array_equal(fit(2).predict(X), alone.predict(X))


def test_metadata_is_cut_to_each_bag(X, numbers):
    tags = np.arange(len(X))
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        bagrs.BaggingRegressor(Recorder()).fit(X, numbers, tag=tags)
    with sklearn.config_context(enable_metadata_routing=True):
        member = Recorder().set_fit_request(tag=True).set_predict_request(offset=True)
        model = bagrs.BaggingRegressor(member, 2).fit(X, numbers, tag=tags)
        assert (model.predict(X, offset=3) == 3).all()
    np.testing.assert_array_equal(model[1].tag_, model.estimators_samples_[1])


def test_what_other_learners_cannot_do(X, y):
    member = KNeighborsRegressor()
    model = bagrs.BaggingRegressor(member, 2).fit(X, y)
    with pytest.raises(AttributeError, match="oob_score=True"):
        model.oob_  # noqa: B018
    assert not hasattr(model, "feature_importances_")
    for parameters, message in (
        ({"scheme": "bayesian"}, "takes no sample_weight"),
        ({"keep_targets": True}, "keep_targets"),
        ({"categorical_features": [0]}, "categorical_features"),
    ):
        with pytest.raises(ValueError, match=message):
            bagrs.BaggingRegressor(member, **parameters).fit(X, y)
    with pytest.raises(ValueError, match="is a regressor"):
        bagrs.BaggingClassifier(member).fit(X, y)
