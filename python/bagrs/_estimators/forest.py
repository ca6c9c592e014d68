"""Random forests and extremely randomised trees."""

from collections.abc import Mapping
from typing import Any, ClassVar

from bagrs._estimators.base import Classifier, Regressor
from bagrs._estimators.docstrings import with_parameters
from bagrs._estimators.fitting import Ensemble
from bagrs._estimators.parameters import FOREST_RULES, ClassWeight, OobScore, Seed, Size
from bagrs._uncertainty.mixins import ClassifierUncertainty, RegressorUncertainty


class _Forest(Ensemble):
    """An ensemble that holds its trees' parameters among its own."""

    _rules = FOREST_RULES
    _splitter: ClassVar[str]

    def _tree_parameters(self) -> Mapping[str, Any]:
        return vars(self) | {"splitter": self._splitter}


@with_parameters
class RandomForestClassifier(Classifier, _Forest, ClassifierUncertainty):
    """Bagged classification trees that try a random few of the columns at each split.

    Examples
    --------
    >>> X, y = [[x] for x in range(20)], ["low"] * 10 + ["high"] * 10
    >>> RandomForestClassifier(random_state=0).fit(X, y).predict([[2], [17]]).tolist()
    ['low', 'high']
    """

    _splitter = "best"

    def __init__(
        self,
        n_estimators: Size = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: OobScore = "auto",
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int | None = None,
        warm_start: bool = False,
        class_weight: ClassWeight = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        voting: str = "soft",
        categorical_features: Any = None,
        scheme: str | None = None,
        block_length: float | str | None = "auto",
    ) -> None:
        self._keep_parameters(locals())


@with_parameters
class RandomForestRegressor(Regressor, _Forest, RegressorUncertainty):
    """Bagged regression trees that try `max_features` random columns at each split.

    Examples
    --------
    >>> X, y = [[x] for x in range(20)], [1.0] * 10 + [3.0] * 10
    >>> RandomForestRegressor(random_state=0).fit(X, y).predict([[2], [17]]).round().tolist()
    [1.0, 3.0]
    """

    _splitter = "best"

    def __init__(
        self,
        n_estimators: Size = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: OobScore = "auto",
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int | None = None,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        scheme: str | None = None,
        block_length: float | str | None = "auto",
        keep_targets: bool = False,
    ) -> None:
        self._keep_parameters(locals())


@with_parameters
class ExtraTreesClassifier(Classifier, _Forest, ClassifierUncertainty):
    """Classification trees that split at the best of a few random thresholds.

    Examples
    --------
    >>> X, y = [[x] for x in range(20)], ["low"] * 10 + ["high"] * 10
    >>> ExtraTreesClassifier(random_state=0).fit(X, y).predict([[2], [17]]).tolist()
    ['low', 'high']
    """

    _splitter = "random"

    def __init__(
        self,
        n_estimators: Size = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: OobScore = "auto",
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int | None = None,
        warm_start: bool = False,
        class_weight: ClassWeight = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        voting: str = "soft",
        categorical_features: Any = None,
        scheme: str | None = None,
        block_length: float | str | None = "auto",
    ) -> None:
        self._keep_parameters(locals())


@with_parameters
class ExtraTreesRegressor(Regressor, _Forest, RegressorUncertainty):
    """Regression trees that split at the best of a few random thresholds.

    Examples
    --------
    >>> X, y = [[x] for x in range(20)], [1.0] * 10 + [3.0] * 10
    >>> ExtraTreesRegressor(random_state=0).fit(X, y).predict([[2], [17]]).round().tolist()
    [1.0, 3.0]
    """

    _splitter = "random"

    def __init__(
        self,
        n_estimators: Size = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: OobScore = "auto",
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int | None = None,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        scheme: str | None = None,
        block_length: float | str | None = "auto",
        keep_targets: bool = False,
    ) -> None:
        self._keep_parameters(locals())
