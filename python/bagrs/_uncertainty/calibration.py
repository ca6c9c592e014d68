"""From a fitted ensemble to what conformal calibration needs of it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bagrs._core import mean_and_spread
from bagrs._estimators.arrays import Floats
from bagrs._estimators.ensemble import FittedEnsemble
from bagrs._estimators.oob import OutOfBagReport, scored_rows
from bagrs._estimators.parameters import BLOCK_SCHEMES
from bagrs._estimators.targets import split_outputs
from bagrs._uncertainty.conformal import Intervals, Rows, Sets


def calibrate_intervals(model: FittedEnsemble) -> list[Intervals]:
    report, rows = _out_of_bag(model, "predict_interval")
    assert report._spread is not None
    kept = scored_rows(report.counts, report._weights)
    misses, spreads = np.abs(report._values - report._targets)[kept], report._spread[kept]
    return [Intervals(*pair, rows.where(kept)) for pair in zip(misses.T, spreads.T, strict=True)]


def calibrate_sets(model: FittedEnsemble) -> list[Sets]:
    report, rows = _out_of_bag(model, "predict_set")
    assert model._classes is not None
    kept = rows.weights > 0
    shares = split_outputs(report._values[kept], model._classes)
    pairs = zip(shares, report._targets[kept].T, strict=True)
    return [Sets(*pair, rows.where(kept)) for pair in pairs]


def _out_of_bag(model: FittedEnsemble, purpose: str) -> tuple[OutOfBagReport, Rows]:
    report = model._oob
    if isinstance(report, str):
        raise ValueError(f"{purpose} needs out-of-bag figures, and there are none: {report}")
    if model._scheme in BLOCK_SCHEMES:
        raise ValueError(
            f"{purpose} assumes that a new row is like an out-of-bag row, but under scheme "
            f"{model._scheme!r} such a row has neighbours in the bag and a later row has none; "
            "pass long runs of rows as groups instead"
        )
    n_rows = len(report.counts)
    weights = np.ones(n_rows) if report._weights is None else report._weights
    clusters = np.arange(n_rows)
    if model._scheme == "cluster":
        bags: Any = model._known_bags()
        clusters = bags.__getnewargs_ex__()[1]["groups"]
    return report, Rows(weights, clusters, report.counts)


def members_mean_and_spread(model: FittedEnsemble, X: Any) -> tuple[Floats, Floats]:
    """Rows by outputs: the members' mean, and their standard deviation with ddof 0."""
    if model._forest is not None:
        return mean_and_spread(model._forest, model._encode(X), model._threads())
    return _running_moments(model._member_predictions(X))


def _running_moments(predictions: Iterator[Floats]) -> tuple[Floats, Floats]:
    first = next(predictions)
    total, squares, count = first.copy(), np.zeros_like(first), 1
    for prediction in predictions:
        total += prediction
        squares += np.square(prediction - first)
        count += 1
    mean = total / count
    return mean, np.sqrt(np.maximum(squares / count - np.square(mean - first), 0))
