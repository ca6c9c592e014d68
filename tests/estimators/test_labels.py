"""Labels come back as they were given, with one output or several."""

import bagrs
import numpy as np
import pandas as pd
import polars as pl
import pytest
from bagrs._estimators.targets import encode_labels
from scipy import sparse


@pytest.mark.parametrize(
    "spelling",
    [
        np.array([-5, 3, 40]),
        np.array([-5.0, 3.0, 40.0]),
        np.array([0, 2**63, 2**63 + 1], np.uint64),
        np.array(["a", "b", "c"]),
        np.array(["a", "b", "c"], object),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_spelling_changes_nothing(classifier, X, y, spelling):
    plain, spelled = classifier().fit(X, y), classifier().fit(X, spelling[y])
    np.testing.assert_array_equal(spelled.classes_, spelling, strict=True)
    np.testing.assert_array_equal(spelled.predict(-X), spelling[plain.predict(-X)], strict=True)
    assert getattr(spelled, "oob_score_", None) == getattr(plain, "oob_score_", None)


def test_booleans(classifier, X, y):
    np.testing.assert_array_equal(classifier().fit(X, y > 0).classes_, [False, True], strict=True)


@pytest.mark.parametrize("wrap", [list, pd.Series, pd.Categorical, pl.Series])
def test_labels_in_any_container(X, y, wrap):
    labels = np.array(["a", "b", "c"])[y].tolist()
    assert bagrs.DecisionTreeClassifier().fit(X, wrap(labels)).predict(X).tolist() == labels


@pytest.mark.parametrize("dtype", [int, float, str, object])
def test_a_class_that_the_sample_misses_is_found(rng, dtype):
    column = rng.integers(10, 13, 50_000)
    column[[1, 2, 3]] = [5, 99, 11]
    column = column.astype(dtype)
    labels, codes = encode_labels(column, "y")
    expected_labels, expected_codes = np.unique(column, return_inverse=True)
    assert labels.tolist() == expected_labels.tolist()
    np.testing.assert_array_equal(codes, expected_codes)


def test_a_tie_goes_to_the_first_class():
    assert bagrs.DecisionTreeClassifier().fit([[0], [0]], ["b", "a"]).predict([[0]]) == ["a"]


def test_one_class_and_one_row(any_model):
    model = any_model().fit([[1.0, 2.0]], [7])
    assert model.predict([[0.0, 0.0]]) == [7]
    assert not model.feature_importances_.any()
    assert not hasattr(model, "oob_")


def test_outputs_with_different_classes(classifier, X, y):
    targets = np.column_stack([np.array(["a", "b", "c"])[y], np.where(X[:, 2] > 0, "up", "down")])
    model = classifier().fit(X, targets)
    assert [each.tolist() for each in model.classes_] == [["a", "b", "c"], ["down", "up"]]
    assert [shares.shape for shares in model.predict_proba(X)] == [(120, 3), (120, 2)]
    np.testing.assert_allclose(np.exp(model.predict_log_proba(X)[1]), model.predict_proba(X)[1])
    assert (model.predict(X) == targets).mean() > 0.95


def test_sparse_input_gives_the_dense_model(any_model, X, y):
    X = np.maximum(X, 0)
    from_sparse = any_model().fit(sparse.csc_array(X), y)
    np.testing.assert_array_equal(
        from_sparse.predict(sparse.csr_matrix(X[::-1] / 2)),
        any_model().fit(X, y).predict(X[::-1] / 2),
    )
