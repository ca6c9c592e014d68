"""A model recognises its training table by its values, however they are stored."""

import bagrs
import numpy as np
import pytest
from scipy import sparse


@pytest.fixture(scope="module")
def indicators():
    """Rows that all hold the same values, which a weak checksum would not tell apart."""
    kinds = np.random.default_rng(0).integers(9, size=30_000)
    X, y = np.eye(9)[kinds], kinds % 2
    return bagrs.RandomForestClassifier(2, random_state=0).fit(X, y), X, y


@pytest.mark.parametrize(
    "store", [np.asfortranarray, np.float32, sparse.csc_array, lambda X: np.where(X, X, -0.0)]
)
def test_the_same_values_are_accepted_in_any_form(indicators, store):
    model, X, y = indicators
    expected = model.oob_importance(X, y).importances_mean
    assert np.array_equal(model.oob_importance(store(X), y).importances_mean, expected)


def test_a_swap_of_any_two_different_rows_is_noticed(indicators):
    model, X, y = indicators
    for pair in np.random.default_rng(1).integers(len(X), size=(200, 2)):
        if not np.array_equal(*X[pair]):
            swapped = X.copy()
            swapped[pair] = X[pair[::-1]]
            with pytest.raises(ValueError, match="X must be the training data"):
                model.oob_importance(swapped, y)
