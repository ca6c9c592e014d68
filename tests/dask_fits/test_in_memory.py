import bagrs
import bagrs.dask
import numpy as np
import pytest
from dask_fits.clusters import assert_same_model, three_classes
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

X, y = three_classes(300)


@pytest.mark.parametrize(
    ("estimator", "table", "extras"),
    [
        (bagrs.BaggingClassifier(n_estimators=21, voting="hard", max_features=3), X, {}),
        (bagrs.RandomForestRegressor(21), X, {"groups": np.arange(300) // 7}),
        (
            bagrs.RandomForestRegressor(9),
            X,
            {"groups": np.arange(300) // 7, "sample_weight": np.arange(300) % 4 * 0.3},
        ),
        (bagrs.ExtraTreesRegressor(3, bootstrap=True), X, {"sample_weight": np.arange(300) % 4}),
        (bagrs.RandomForestClassifier("auto"), sparse.csr_array(X), {}),
    ],
)
def test_the_model_has_the_bits_of_a_local_fit(client, estimator, table, extras):
    estimator = clone(estimator).set_params(random_state=3)
    local = clone(estimator).fit(table, y, **extras)
    assert bagrs.dask.fit(estimator, table, y, client=client, **extras) is estimator
    assert_same_model(estimator, local, table)
    np.testing.assert_array_equal(estimator.oob_.curve, local.oob_.curve)
    np.testing.assert_array_equal(estimator.inbag_counts(), local.inbag_counts())


def test_a_warm_start_continues_on_the_current_cluster(client):
    model = bagrs.RandomForestClassifier(5, warm_start=True, random_state=0).fit(X, y)
    with client.as_current():
        bagrs.dask.fit(model.set_params(n_estimators=12), X, y)
    assert_same_model(model, bagrs.RandomForestClassifier(12, random_state=0).fit(X, y), X)


def test_an_error_on_a_worker_leaves_the_estimator_as_it_was(client):
    model = bagrs.RandomForestClassifier(5, random_state=0).fit(X, y)
    before = dict(vars(model))
    with pytest.raises(ValueError, match="infinity"):
        bagrs.dask.fit(model, np.where(X > 3, np.inf, X), y, client=client)
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[name] is value for name, value in before.items())


def test_only_ensembles_of_trees_are_taken(client):
    with pytest.raises(TypeError, match="forest or bag, got DecisionTreeClassifier"):
        bagrs.dask.fit(bagrs.DecisionTreeClassifier(), X, y, client=client)
    with pytest.raises(ValueError, match="needs trees as members"):
        bagrs.dask.fit(bagrs.BaggingClassifier(LogisticRegression()), X, y, client=client)
