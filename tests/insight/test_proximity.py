import bagrs
import numpy as np
import pytest
from insight.cases import fitted, mixed_table
from numpy.testing import assert_array_equal
from sklearn.linear_model import Ridge


def shared_leaves(model, X, Y):
    return (model.apply(X)[:, None] == model.apply(Y)).mean(axis=2)


def only_nearest(shares, k):
    ranks = np.argsort(np.argsort(-shares, axis=1, kind="stable"), axis=1)
    return np.where(ranks < k, shares, 0)


@pytest.mark.parametrize("kind", ["numbers", "soft votes"])
def test_proximity_is_the_share_of_trees_with_a_common_leaf(kind):
    model, X, _ = fitted(kind)
    new = mixed_table(7, seed=1)[0]
    assert_array_equal(model.proximity(X), shared_leaves(model, X, X))
    assert_array_equal(model.proximity(new, X), shared_leaves(model, new, X))
    assert_array_equal(model.proximity(X, new), shared_leaves(model, X, new))


@pytest.mark.parametrize("k", [1, 4, 10**30])
def test_k_keeps_the_nearest_and_of_equals_the_first(k):
    model, X, _ = fitted("soft votes")
    shares = shared_leaves(model, X, X)
    assert_array_equal(model.proximity(X, X, k).toarray(), only_nearest(shares, min(k, len(X))))
    np.fill_diagonal(shares, 0)
    nearest = model.proximity(X, k=k)
    assert_array_equal(nearest.toarray(), only_nearest(shares, min(k, len(X))))
    assert nearest.has_canonical_format
    assert nearest.data.all()


def test_50000_rows_meet_50000_without_a_square_array():
    rng = np.random.default_rng(0)
    train, queries = rng.random((2, 50_000, 2))
    model = bagrs.RandomForestRegressor(3, min_samples_leaf=5, random_state=0, n_jobs=3)
    model.fit(train, train.sum(axis=1))
    nearest = model.proximity(queries, train, k=3)
    assert nearest.shape == (50_000, 50_000)
    assert nearest.nnz == 150_000
    expected = only_nearest(shared_leaves(model, queries[-5:], train), 3)
    assert_array_equal(nearest[-5:].toarray(), expected)
    with pytest.raises(ValueError, match="pass k"):
        model.proximity(queries, train)


def test_bad_requests_are_refused():
    model, X, _ = fitted("numbers")
    for k in (0, -1, 2.5, True):
        with pytest.raises(ValueError, match="k must be an integer of at least 1"):
            model.proximity(X, k=k)
    bag = bagrs.BaggingRegressor(Ridge(), n_estimators=2).fit(np.eye(6), np.arange(6))
    with pytest.raises(AttributeError, match="proximity needs trees"):
        bag.proximity(np.eye(6))
