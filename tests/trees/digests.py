"""Checksums of models that between them reach every search. Run as a module, it prints them."""

import hashlib
import json

import numpy as np
from trees import tables


def _cases(rng):
    X = tables.mixed(rng, 1500, 20)
    holed = tables.mixed(rng, 600, 9, missing=0.1)
    levels = rng.integers([6, 40, 100], size=(600, 3)).astype(float)
    for criterion in tables.CRITERIA:
        yield criterion, "RandomForest", criterion, X[:700], {}, {"max_features": 9}
    for criterion in ("gini", "squared_error"):
        cases = {
            "bagged": (X, {}, {"max_features": None}),
            "float32": (X.astype(np.float32), {}, {"max_features": 2}),
            "many classes": (X, {"classes": 26}, {"max_features": 4}),
            "two outputs": (X[:500], {"outputs": 2}, {}),
            "missing": (holed, {}, {}),
            "levels": (levels, {"classes": 3}, {"categorical_features": [0, 1]}),
            "real weights": (holed, {}, {"scheme": "bayesian"}),
            "best first": (X, {}, {"max_leaf_nodes": 30}),
            "wide": (tables.wide_sparse(rng, 300, 3000, 0.002), {}, {"max_features": "sqrt"}),
            "tall": (tables.mixed(rng, 20_000, 3), {}, {"min_samples_leaf": 30}),
        }
        for name, case in cases.items():
            yield f"{criterion}, {name}", "RandomForest", criterion, *case
        yield f"{criterion}, random thresholds", "ExtraTrees", criterion, X, {}, {}


def digests(**settings):
    """For each case, a checksum of the trees and predictions and one of the out-of-bag figures."""
    rng = np.random.default_rng(0)
    models, accounts = {}, {}
    for name, family, criterion, X, target, options in _cases(rng):
        dense = X if isinstance(X, np.ndarray) else X.toarray()
        y = tables.target(rng, dense, criterion, **target)
        model = tables.estimator(family, criterion, n_estimators=7, **options, **settings).fit(X, y)
        nodes = [
            getattr(tree.tree_, array)
            for tree in model.estimators_
            for array in ("feature", "threshold", "value", "impurity")
        ]
        models[name] = _checksum(*nodes, tables.numbers(model, X), model.feature_importances_)
        if hasattr(model, "oob_"):
            accounts[name] = _checksum(model.oob_.predictions, model.oob_.curve)
    return {"models": models, "out of bag": accounts}


def _checksum(*arrays):
    return hashlib.sha256(b"".join(np.asarray(a, float).tobytes() for a in arrays)).hexdigest()


if __name__ == "__main__":
    print(json.dumps(digests()))
