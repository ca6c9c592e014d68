"""The bootstrap and bagged trees: exact, fast, with out-of-bag estimates."""

from typing import TYPE_CHECKING

from bagrs import datasets
from bagrs._bootstrap import (
    ECDF,
    BootstrapResult,
    ConfidenceInterval,
    bootstrap,
    ecdf,
    optimal_block_length,
    quantile,
    resample,
    trimmed_mean,
)
from bagrs._core import __version__
from bagrs._persistence import load

if TYPE_CHECKING:
    from bagrs._estimators import (
        BaggingClassifier,
        BaggingRegressor,
        DecisionTreeClassifier,
        DecisionTreeRegressor,
        ExtraTreesClassifier,
        ExtraTreesRegressor,
        RandomForestClassifier,
        RandomForestRegressor,
    )

__all__ = [
    "ECDF",
    "BaggingClassifier",
    "BaggingRegressor",
    "BootstrapResult",
    "ConfidenceInterval",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "__version__",
    "bootstrap",
    "datasets",
    "ecdf",
    "load",
    "optimal_block_length",
    "quantile",
    "resample",
    "trimmed_mean",
]


def __getattr__(name: str) -> object:
    # The estimators load on first use, so that the bootstrap does not pay for scikit-learn.
    if name in __all__ and name.endswith(("Classifier", "Regressor")):
        from bagrs import _estimators

        return getattr(_estimators, name)
    raise AttributeError(f"module 'bagrs' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
