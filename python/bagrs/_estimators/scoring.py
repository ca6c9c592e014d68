"""Scoring predictions that are already made, by any of scikit-learn's scorers."""

import inspect
import warnings
from typing import Any, NoReturn

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer

from bagrs._estimators.arrays import Array, Floats
from bagrs._estimators.targets import Targets, as_labels, as_predictions, as_probabilities


class _Regressor(RegressorMixin, BaseEstimator):
    """A scorer wants a model to ask. This one, like the next, takes its own predictions as X."""

    def predict(self, values: Floats) -> Array:
        return as_predictions(values, None)

    def predict_proba(self, values: Floats) -> NoReturn:
        raise ValueError("this scorer needs class probabilities, and the model is a regressor")


class _Classifier(ClassifierMixin, BaseEstimator):
    def __init__(self, classes: list[Array]) -> None:
        self.classes = classes
        self.classes_ = classes[0] if len(classes) == 1 else classes

    def predict(self, values: Floats) -> Array:
        return as_predictions(values, self.classes)

    def predict_proba(self, values: Floats) -> Any:
        return as_probabilities(values, self.classes)


def is_scorer(scoring: Any) -> bool:
    """Whether this is a scorer or its name, rather than a function of y_true and y_pred."""
    return isinstance(scoring, str) or hasattr(scoring, "get_metadata_routing")


def numbered(targets: Targets) -> Targets:
    """The same targets with 0, 1, ... as their labels."""
    if targets.classes is None:
        return targets
    return Targets(targets.values, [np.arange(len(labels)) for labels in targets.classes])


def score_values(scoring: Any, values: Floats, targets: Targets, weights: Floats | None) -> float:
    """Score rows-by-width predictions. None stands for accuracy or R²."""
    if isinstance(scoring, str) and targets.classes and 1 not in targets.classes[0].tolist():
        # "f1" and its kin look for the label 1. Where there is none, the second class serves.
        targets = numbered(targets)
    if scoring is None:
        if targets.classes is not None:
            hits = as_predictions(values, targets.classes) == as_labels(*targets)
            return float(np.average(hits.reshape(len(hits), -1).all(axis=1), weights=weights))
        scoring = "r2"
    truth = as_labels(*targets)
    weighting = {} if weights is None else {"sample_weight": weights}
    if is_scorer(scoring):
        model = _Regressor() if targets.classes is None else _Classifier(targets.classes)
        with config_context(enable_metadata_routing=False):
            return float(get_scorer(scoring)(model, values, truth, **weighting))
    if not callable(scoring):
        raise ValueError(f"scoring must be a scorer, its name or a function; got {scoring!r}")
    if weighting and not _takes_weights(scoring):
        warnings.warn(f"{scoring!r} takes no sample_weight, so it counts rows alike", stacklevel=3)
        weighting = {}
    return float(scoring(truth, as_predictions(values, targets.classes), **weighting))


def _takes_weights(metric: Any) -> bool:
    return any(
        parameter.name == "sample_weight" or parameter.kind is parameter.VAR_KEYWORD
        for parameter in inspect.signature(metric).parameters.values()
    )
