"""Small models of every kind, and slow direct versions of what they report."""

import functools
import itertools
import math

import bagrs
import numpy as np
import pandas as pd


def mixed_table(n_rows=150, seed=0):
    """A frame with a column of each kind, and a number that depends on all of them."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "size": rng.normal(size=n_rows),
            "rooms": rng.integers(1, 6, n_rows),
            "town": rng.choice(np.array(["ash", "$elm$", "fir", "oak", None]), n_rows),
            "holed": np.where(rng.random(n_rows) < 0.25, np.nan, rng.normal(size=n_rows)),
            "sold": np.datetime64("2020-01-01", "s") + rng.integers(0, 99, n_rows) * 86400,
        }
    )
    y = X["size"] * X["rooms"] / 3 + 2 * (X["town"] == "fir") + X["holed"].fillna(2)
    return X, y.to_numpy() + (X["sold"].dt.month > 2).to_numpy() + rng.normal(0, 0.3, n_rows)


def _thirds(y):
    return np.array(["low", "mid", "top"])[np.digitize(y, np.quantile(y, [1 / 3, 2 / 3]))]


_MODELS = {
    "numbers": ("RandomForestRegressor", {}, lambda y: y),
    "medians": ("RandomForestRegressor", {"criterion": "absolute_error", "max_depth": 4}, abs),
    "two numbers": ("ExtraTreesRegressor", {"bootstrap": True}, lambda y: np.c_[y, y**2]),
    "two classes": ("BaggingClassifier", {"max_features": 0.8}, lambda y: y > 1),
    "soft votes": ("RandomForestClassifier", {"min_samples_leaf": 5}, _thirds),
    "hard votes": ("RandomForestClassifier", {"min_samples_leaf": 5, "voting": "hard"}, _thirds),
    "two labels": ("RandomForestClassifier", {"max_depth": 5}, lambda y: np.c_[y > 1, y // 3]),
}
KINDS = list(_MODELS)


@functools.cache
def fitted(kind):
    """A model of five trees, with its X and y."""
    name, parameters, relabel = _MODELS[kind]
    X, y = mixed_table()
    model = getattr(bagrs, name)(n_estimators=5, random_state=0, **parameters)
    return model.fit(X, relabel(y)), X, relabel(y)


def side_by_side(values):
    """One array whose last axis runs over the classes of every output."""
    return np.concatenate(values, axis=-1) if isinstance(values, list) else values


def answers(model, X):
    """`predict_proba` or `predict`, as one array."""
    return side_by_side(getattr(model, "predict_proba", model.predict)(X))


def _goes_left(tree, node, value):
    if np.isnan(value):
        return tree["missing_go_to_left"][node]
    if node in tree["right_levels"]:
        return value not in tree["right_levels"][node]
    return value <= tree["threshold"][node]


def _leaf_value(model, value):
    if not model._hard:
        return value
    return np.eye(len(value))[value.argmax()]


def _expectation(model, tree, row, known, node=0):
    """The prediction from the known columns, with other splits weighted as in training."""
    left, right = tree["children_left"][node], tree["children_right"][node]
    if left < 0:
        return _leaf_value(model, tree["value"][node])
    if (column := tree["feature"][node]) in known:
        child = left if _goes_left(tree, node, row[column]) else right
        return _expectation(model, tree, row, known, child)
    weights = tree["weighted_n_node_samples"]
    both = [weights[c] * _expectation(model, tree, row, known, c) for c in (left, right)]
    return sum(both) / weights[node]


def shapley_by_enumeration(model, X):
    """Rows by columns by width, and the worth of the empty set, from the definition."""
    trees = [model._forest.tree_arrays(tree) for tree in range(len(model._forest))]
    matrix = model._encode(X)
    count = matrix.shape[1]
    values = np.zeros((*matrix.shape, trees[0]["value"].shape[1]))
    for row, parts in zip(matrix, values, strict=True):
        worth = {
            frozenset(known): np.mean([_expectation(model, t, row, known) for t in trees], axis=0)
            for size in range(count + 1)
            for known in itertools.combinations(range(count), size)
        }
        for known, column in itertools.product(worth, range(count)):
            if column not in known:
                gain = worth[known | {column}] - worth[known]
                parts[column] += gain / (count * math.comb(count - 1, len(known)))
    return values, worth[frozenset()]
