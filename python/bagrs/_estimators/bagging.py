"""Bagging, of the engine's trees or of any other learner."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import sklearn.tree
from sklearn import get_config
from sklearn.base import clone, is_regressor
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import validate_data

from bagrs._estimators.arrays import Array, Floats
from bagrs._estimators.base import Classifier, Regressor
from bagrs._estimators.docstrings import with_parameters
from bagrs._estimators.fitting import Ensemble
from bagrs._estimators.learners import (
    LearnerPlan,
    as_table,
    each_prediction,
    mean_decision,
    prediction_method,
    table_fingerprint,
)
from bagrs._estimators.parameters import BAGGING_RULES, OobScore, Seed, Size, count_of
from bagrs._estimators.targets import Targets, as_predictions, as_probabilities, count_classes
from bagrs._estimators.tree import DecisionTree, DecisionTreeClassifier, DecisionTreeRegressor
from bagrs._estimators.weights import read_sample_weight
from bagrs._uncertainty.mixins import ClassifierUncertainty, RegressorUncertainty

_CLASSIFICATION_TREES = (
    DecisionTreeClassifier,
    sklearn.tree.DecisionTreeClassifier,
    sklearn.tree.ExtraTreeClassifier,
)
_REGRESSION_TREES = (
    DecisionTreeRegressor,
    sklearn.tree.DecisionTreeRegressor,
    sklearn.tree.ExtraTreeRegressor,
)


class _Bagging(Ensemble):
    _rules = BAGGING_RULES

    def _engine_tree(self) -> DecisionTree | None:
        """`estimator` as a bagrs tree, or None if the engine cannot grow it as a member."""
        trees = _CLASSIFICATION_TREES if isinstance(self, Classifier) else _REGRESSION_TREES
        tree: DecisionTree = trees[0]()
        if self.estimator is None:
            return tree
        # A subclass may fit in its own way, and "cv" needs folds within each bag.
        if type(self.estimator) not in trees or self.estimator.ccp_alpha == "cv":
            return None
        given = vars(self.estimator)
        tree.__dict__.update({name: given[name] for name in vars(tree) if name in given})
        return tree

    def _tree_parameters(self) -> Mapping[str, Any]:
        tree = self._engine_tree()
        if tree is None:
            raise ValueError(f"this needs trees as members; estimator is {self.estimator!r}")
        tree._check_parameters()
        if self.categorical_features is not None:
            if tree.categorical_features is not None:
                raise ValueError("give categorical_features to the bag or to its tree, not both")
            tree.categorical_features = self.categorical_features
        return vars(tree)

    def _class_weight(self, targets: Targets) -> Any:
        stated = getattr(self._engine_tree(), "class_weight", None)
        if isinstance(stated, Mapping) and targets.classes is not None:
            # scikit-learn's members see class numbers, so programs written for it use those.
            labels = targets.classes[0].tolist()
            if not set(stated) <= set(labels) and set(stated) <= set(range(len(labels))):
                return {labels[int(number)]: weight for number, weight in stated.items()}
        return stated

    def _sampling(
        self, targets: Targets, weights: Floats | None, groups: Any, n_columns: int
    ) -> dict[str, Any]:
        per_member = count_of(self.max_features, n_columns)
        if per_member > n_columns:
            raise ValueError(f"max_features={per_member} exceeds the {n_columns} columns of X")
        sampling = super()._sampling(targets, weights, groups, n_columns)
        if per_member < n_columns or self.bootstrap_features:
            sampling["columns_per_member"] = per_member
            sampling["replace_columns"] = bool(self.bootstrap_features)
        return sampling

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **fit_params: Any
    ) -> Self:
        """Fit the members. If this fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array, frame or sparse matrix
            Rows by columns, in any form that the members take.
        y : array-like of shape (rows,) or (rows, outputs)
        sample_weight : array-like of shape (rows,), optional
            A row's expected presence in a bag, and its part in the out-of-bag figures, are
            proportional to its weight.
        groups : array-like of shape (rows,), optional
            Rows of one group enter or leave a bag together. With `scheme="stratified"`, the strata.
        **fit_params
            Routed to the members' `fit`, if scikit-learn's metadata routing is enabled.
        """
        routed = self._route("fit", "fit", fit_params)
        if self._engine_tree() is not None:
            return super().fit(X, y, sample_weight, groups=groups)
        self._check_parameters()
        self._check_learner()
        if self._resumes():
            self._check_same_members(trees=False)
        table = self._encode(X) if self._resumes() else as_table(X)
        targets = self._read_targets(y, table.shape[0])
        weights = read_sample_weight(sample_weight, table.shape[0])
        n_columns = table.shape[1] if len(table.shape) > 1 else 1
        plan = LearnerPlan(
            table,
            n_columns,
            targets,
            weights,
            self._choose_seed(),
            self._sampling(targets, weights, groups, n_columns),
            template=clone(self.estimator),
            fit_params=routed,
            hard=self._votes_hard(),
            n_jobs=self.n_jobs,
        )
        return self._run(plan)

    def _check_learner(self) -> None:
        name = type(self.estimator).__name__
        keeps_targets = getattr(self, "keep_targets", False)
        if keeps_targets or self.categorical_features is not None:
            option = "keep_targets" if keeps_targets else "categorical_features"
            raise ValueError(f"{option} is for the engine's trees, and cannot apply to {name}")
        if isinstance(self, Classifier) and is_regressor(self.estimator):
            raise ValueError(f"{name} is a regressor; bag it with BaggingRegressor")

    def _set_members(self, plan: Any, members: Any) -> None:
        if isinstance(plan, LearnerPlan):
            validate_data(self, plan.table, skip_check_array=True)
            self._forest, self._learners = None, members
        else:
            super()._set_members(plan, members)

    def _has_learners(self) -> bool:
        return "_learners" in self.__dict__

    def _encode(self, X: Any) -> Any:
        if not self._has_learners():
            return super()._encode(X)
        table = as_table(X)
        if len(table.shape) == 1 and "n_features_in_" in self.__dict__:
            raise ValueError(
                f"X must be rows by columns; got shape {table.shape}. Reshape your data"
            )
        return validate_data(self, table, reset=False, skip_check_array=True)

    def _fingerprint_of(self, matrix: Any) -> int:
        if self._has_learners():
            return table_fingerprint(matrix)
        return super()._fingerprint_of(matrix)

    def _member_predictions(self, X: Any, **params: Any) -> Iterator[Floats]:
        if not self._has_learners():
            return super()._member_predictions(X)
        counts = count_classes(self._classes)
        table = self._encode(X)
        return each_prediction(self._learners, table, counts, self._hard, params, self.n_jobs)

    def _predict_values(self, X: Any) -> Floats:
        if self._has_learners():
            return self._mean_of_learners(X, {})
        return super()._predict_values(X)

    def _mean_of_learners(self, X: Any, params: dict[str, Any]) -> Floats:
        total: Any = sum(self._member_predictions(X, **params))
        mean: Floats = total / len(self)
        return mean

    def _routed_values(self, caller: str, X: Any, params: dict[str, Any]) -> Floats:
        if not params:
            return self._predict_values(X)
        self._check_fitted()
        return self._mean_of_learners(X, self._route(caller, self._asked_method(), params))

    def predict(self, X: Any, **params: Any) -> Array:
        """Predict by the members' vote or mean. `params` are routed to the members."""
        return as_predictions(self._routed_values("predict", X, params), self._classes)

    @property
    def estimator_(self) -> Any:
        """An unfitted estimator like the members."""
        return self.estimator if self._has_learners() else super().estimator_

    def _asked_method(self) -> str:
        return prediction_method(self.estimator, isinstance(self, Classifier), self._votes_hard())

    def _route(self, caller: str, callee: str, params: dict[str, Any]) -> dict[str, Any]:
        if not params:
            return {}
        if self._engine_tree() is not None:
            raise TypeError(f"{caller} got {sorted(params)}, which trees have no use for")
        if not get_config()["enable_metadata_routing"]:
            raise ValueError(
                f"{caller} can pass {sorted(params)} to the members only after "
                "sklearn.set_config(enable_metadata_routing=True)"
            )
        return dict(process_routing(self, caller, **params)["estimator"][callee])

    def get_metadata_routing(self) -> Any:
        """Which metadata this estimator takes, and which it passes on to its members."""
        own = self._get_metadata_request()
        if self.estimator is None:
            return own
        # Weights act through the bags, so a member's request for them is the bag's too.
        asks = get_routing_for_object(self.estimator).consumes("fit", ["sample_weight"])
        if asks and own.fit.requests["sample_weight"] is None:
            own.fit.add_request(param="sample_weight", alias=True)
        if self._engine_tree() is not None:
            return own
        methods = MethodMapping().add(caller="fit", callee="fit")
        methods.add(caller="decision_function", callee="decision_function")
        for caller in ("predict", "predict_proba", "predict_log_proba"):
            methods.add(caller=caller, callee=self._asked_method())
        router = MetadataRouter(owner=self).add_self_request(own)
        return router.add(estimator=self.estimator, method_mapping=methods)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self._engine_tree() is None and hasattr(self.estimator, "__sklearn_tags__"):
            member = get_tags(self.estimator)
            tags.input_tags = member.input_tags
            tags.target_tags.multi_output = member.target_tags.multi_output
        return tags


@with_parameters
class BaggingClassifier(Classifier, _Bagging, ClassifierUncertainty):
    """Classifiers fitted on resamples of the rows, and their vote.

    Examples
    --------
    >>> X, y = [[x] for x in range(20)], ["low"] * 10 + ["high"] * 10
    >>> BaggingClassifier(random_state=0).fit(X, y).predict([[2], [17]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: Size = 100,
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: OobScore = "auto",
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int | None = None,
        voting: str = "soft",
        categorical_features: Any = None,
        scheme: str | None = None,
        block_length: float | str | None = "auto",
    ) -> None:
        self._keep_parameters(locals())

    def predict_proba(self, X: Any, **params: Any) -> Any:
        """The members' mean class shares, or their shares of a hard vote."""
        return as_probabilities(self._routed_values("predict_proba", X, params), self._classes)

    def predict_log_proba(self, X: Any, **params: Any) -> Any:
        """The logarithm of `predict_proba`, which is -inf for a probability of zero."""
        return self._logarithms(self._routed_values("predict_log_proba", X, params))

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any, **params: Any) -> Floats:
        """The mean of the members' decision functions, each class over the members that saw it."""
        table = self._encode(X)
        routed = self._route("decision_function", "decision_function", params)
        return mean_decision(self._learners, table, len(self._classes[0]), routed)


@with_parameters
class BaggingRegressor(Regressor, _Bagging, RegressorUncertainty):
    """Regressors fitted on resamples of the rows, and their mean.

    Examples
    --------
    >>> X, y = [[x] for x in range(20)], [1.0] * 10 + [3.0] * 10
    >>> BaggingRegressor(random_state=0).fit(X, y).predict([[2], [17]]).round().tolist()
    [1.0, 3.0]
    """

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: Size = 100,
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: OobScore = "auto",
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int | None = None,
        categorical_features: Any = None,
        scheme: str | None = None,
        block_length: float | str | None = "auto",
        keep_targets: bool = False,
    ) -> None:
        self._keep_parameters(locals())
