"""The estimators: scikit-learn's interface on the Rust engine."""

from bagrs._estimators.bagging import BaggingClassifier, BaggingRegressor
from bagrs._estimators.forest import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from bagrs._estimators.tree import DecisionTreeClassifier, DecisionTreeRegressor

__all__ = [
    "BaggingClassifier",
    "BaggingRegressor",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
]
