"""The stated limits. The inputs are views of one cell, so a refusal that came late would show as
gigabytes allocated."""

import tracemalloc

import bagrs
import numpy as np
import pytest
from bagrs._table import column
from scipy import sparse

ROWS, COLUMNS = 2**31 - 1, 2**24
X, y = np.arange(20.0).reshape(10, 2), np.arange(10) % 2
Forest = bagrs.RandomForestClassifier


def zeros(*shape):
    return np.broadcast_to(np.float32(0), shape)


@pytest.mark.parametrize(
    ("work", "limit"),
    [
        pytest.param(lambda: Forest().fit(zeros(ROWS + 1, 1), zeros(ROWS + 1)), ROWS, id="rows"),
        pytest.param(lambda: Forest().fit(zeros(10, COLUMNS + 1), y), COLUMNS, id="columns"),
        pytest.param(
            lambda: Forest().fit(sparse.csr_array((10, COLUMNS + 1)), y), COLUMNS, id="sparse"
        ),
        pytest.param(lambda: Forest(2).fit(X, y).predict(zeros(ROWS + 1, 2)), ROWS, id="queries"),
        pytest.param(lambda: Forest(max_samples=ROWS + 1).fit(X, y), ROWS, id="draws"),
        pytest.param(lambda: Forest(ROWS + 1).fit(X, y), ROWS, id="members"),
        pytest.param(lambda: next(bagrs.resample(ROWS + 1, 1)), ROWS, id="resample"),
    ],
)
def test_past_a_limit_is_refused_before_anything_is_copied(work, limit):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=f"{limit}|{limit:,}"):
            work()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2**24


def test_too_many_levels_are_refused_by_name(monkeypatch):
    assert column.MAX_LEVELS == COLUMNS
    monkeypatch.setattr(column, "MAX_LEVELS", 9)  # the real limit takes too many rows to reach
    with pytest.raises(ValueError, match="column 1 of X: it has 10 levels; the limit is 9"):
        Forest(categorical_features=[1]).fit(X, y)


def test_too_many_classes_are_refused():
    codes = y.astype(np.uint32)[:, None]
    with pytest.raises(ValueError, match=f"{COLUMNS + 1} classes; the limit is {COLUMNS}"):
        bagrs._core.OutOfBag(codes, [COLUMNS + 1], None, False)


def test_more_than_sixteen_bits_of_columns_levels_or_classes_are_taken():
    size = 70_000
    wide = sparse.csr_array((y, (np.arange(10), np.full(10, size - 1))), shape=(10, size))
    assert bagrs.DecisionTreeClassifier().fit(wide, y).tree_.feature[0] == size - 1

    levels = np.repeat(np.arange(size), column.MIN_ROWS)[:, None]
    tree = bagrs.DecisionTreeClassifier(categorical_features=[0]).fit(levels, levels[:, 0] % 2)
    assert tree.predict([[size - 2], [size - 1]]).tolist() == [0, 1]

    labels = np.minimum(np.arange(size + 9), size - 1)
    stump = bagrs.DecisionTreeClassifier(max_depth=1).fit((labels == size - 1)[:, None], labels)
    assert stump.predict([[True]]).tolist() == [size - 1]
