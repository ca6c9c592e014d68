"""One small model of every kind."""

import functools

import bagrs
import numpy as np
import pandas as pd
import sklearn.tree
from sklearn.base import clone

ROWS = 80


def table(start=0):
    """Every kind of column. The cells come from arithmetic, so no library release changes them."""
    row = np.arange(start, start + ROWS)
    return pd.DataFrame(
        {
            "size": np.where(row % 9 == 0, np.nan, row * 37 % 101 / 7),
            "colour": np.array(["red", "grün", "blue", None, "teal"], object)[row * row % 13 % 5],
            "count": row * 11 % 6,
            "shop": pd.Categorical(row * 5 % 7 * 10),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(row * 29 % 53, "D"),
            "member": row % 3 == 0,
        }
    )


X = table()
QUERY = table(1000)
QUERY.loc[::7, "colour"] = "unseen"
QUERY.loc[::5, "count"] = np.nan

_row = np.arange(ROWS)
NUMBERS = X["size"].fillna(3).to_numpy() + 4 * (X["colour"] == "red").to_numpy() + _row % 5
CODES = (NUMBERS > 7).astype(int) + (NUMBERS > 12)
WORDS = np.array(["low", "mid", "high"])[CODES]
_few = {"n_estimators": 12, "random_state": 1}

# Each kind's estimator, its y, and its further arguments to `fit`.
KINDS = {
    "tree_classifier": (
        bagrs.DecisionTreeClassifier(ccp_alpha="cv", random_state=1),
        WORDS.astype(object),
        {},
    ),
    "tree_regressor": (
        bagrs.DecisionTreeRegressor(criterion="absolute_error", max_leaf_nodes=12, random_state=1),
        NUMBERS,
        {},
    ),
    "bagging_classifier": (
        bagrs.BaggingClassifier(
            sklearn.tree.DecisionTreeClassifier(max_depth=3), max_features=4, voting="hard", **_few
        ),
        WORDS,
        {},
    ),
    "bagging_regressor": (
        bagrs.BaggingRegressor(keep_targets=True, **_few),
        NUMBERS,
        {"groups": _row // 2},
    ),
    "forest_classifier": (
        bagrs.RandomForestClassifier(
            criterion="entropy", min_samples_leaf=3, class_weight="balanced_subsample", **_few
        ),
        np.column_stack([CODES, _row % 2 * 40 - 5]),
        {},
    ),
    "forest_regressor": (
        bagrs.RandomForestRegressor(
            monotonic_cst=[1, 0, 0, 0, 0, 0], scheme="circular", block_length=3, **_few
        ),
        NUMBERS,
        {"sample_weight": _row % 4 / 2},
    ),
    "extra_classifier": (
        bagrs.ExtraTreesClassifier(
            class_weight={True: 2.5, False: 1}, categorical_features=("count",), **_few
        ),
        CODES > 0,
        {},
    ),
    "extra_regressor": (
        bagrs.ExtraTreesRegressor(criterion="poisson", max_depth=4, bootstrap=True, **_few),
        np.column_stack([NUMBERS, CODES]),
        {},
    ),
}
TARGETS = {kind: y for kind, (_, y, _) in KINDS.items()}


@functools.cache
def fitted(kind):
    """Shared between tests, which must not change it."""
    estimator, y, arguments = KINDS[kind]
    return clone(estimator).fit(X, y, **arguments)


def shares(model, rows):
    probabilities = model.predict_proba(rows)
    return np.hstack(probabilities) if model.n_outputs_ > 1 else probabilities


def lasting_answers(model):
    """What every later release must answer from the same file, as data that JSON can hold."""
    rows = QUERY[:20]
    answers = {"predict": model.predict(rows), "apply": model.apply(rows[:3])}
    if hasattr(model, "predict_proba"):
        answers["predict_proba"] = shares(model, rows[:5])
    if hasattr(model, "oob_"):
        model._training_matrix(X)  # raises unless the checksum of X still means the same
        answers["oob_error"] = model.oob_.error
        answers["last_bag"] = model.inbag_counts()[-1]
        answers["last_columns"] = model.estimators_features_[-1]
    if getattr(model, "keep_targets", False):
        answers["quantiles"] = model.predict_quantiles(rows[:5], [0.1, 0.5, 0.9])
    return {name: np.asarray(answer).tolist() for name, answer in answers.items()}
