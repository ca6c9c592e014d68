"""What every estimator shares: its fitted state, how that is replaced, and prediction."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError

from bagrs._core import Forest
from bagrs._estimators.arrays import Array, Floats
from bagrs._estimators.parameters import CLASS_CRITERIA, NUMBER_CRITERIA, Rules, check_parameters
from bagrs._estimators.targets import as_predictions, as_probabilities
from bagrs._persistence import PersistenceMixin
from bagrs._runtime import thread_count
from bagrs._table import Schema

if TYPE_CHECKING:
    from bagrs._core import _GrowthOptions, _Matrix

# Everything that a fit sets. A refit drops these, and leaves what a subclass or user has added.
FITTED_STATE = frozenset(
    {
        "classes_",
        "feature_names_in_",
        "n_classes_",
        "n_features_in_",
        "n_outputs_",
        "_bags",
        "_cache",
        "_classes",
        "_fingerprint",
        "_forest",
        "_hard",
        "_leaf_targets",
        "_learners",
        "_member_columns",
        "_oob",
        "_oob_score",
        "_options",
        "_recipe",
        "_schema",
        "_scheme",
        "_seed",
    }
)


class Model(PersistenceMixin, BaseEstimator):
    """A tree or an ensemble."""

    # Unless this is declared, a search that routes `groups` to its folds refuses the estimator.
    __metadata_request__fit: ClassVar = {"groups": False}

    _rules: ClassVar[Rules]
    _criteria: ClassVar[Rules]

    _schema: Schema
    _forest: Forest | None  # None for a bag of other learners, which has no schema or options
    _options: "_GrowthOptions"
    _classes: list[Array] | None  # per output
    _hard: bool
    n_features_in_: int
    n_outputs_: int

    def _keep_parameters(self, arguments: Mapping[str, Any]) -> None:
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

    def _check_parameters(self) -> None:
        check_parameters(self, self._rules)
        check_parameters(self, self._criteria)

    def _draft(self) -> Self:
        """An unfitted twin to fit in this one's place, so that a failure changes nothing."""
        draft = object.__new__(type(self))
        draft.__dict__ = {k: v for k, v in vars(self).items() if k not in FITTED_STATE}
        return draft

    def _adopt(self, draft: Self) -> Self:
        # One assignment, which neither Ctrl-C nor another thread can split.
        self.__dict__ = draft.__dict__
        return self

    def _set_columns(self, schema: Schema) -> None:
        self._schema = schema
        self.n_features_in_ = schema.n_columns
        if schema.names is not None:
            self.feature_names_in_ = np.array(schema.names, dtype=object)

    def _set_outputs(self, classes: list[Array] | None, n_outputs: int) -> None:
        self._classes = classes
        self.n_outputs_ = n_outputs
        if classes is not None:
            self.classes_: Any = classes[0] if n_outputs == 1 else classes
            self.n_classes_: Any = len(classes[0]) if n_outputs == 1 else [*map(len, classes)]

    @cached_property
    def _cache(self) -> dict[str, Any]:
        """What was derived from this fit. A refit empties it and a pickle leaves it out."""
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_cache"}

    def __sklearn_is_fitted__(self) -> bool:
        return "_forest" in self.__dict__

    def _check_fitted(self) -> None:
        if "_forest" not in self.__dict__:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first")

    def _trees(self, purpose: str) -> Forest:
        """The fitted trees, for something that other learners cannot do."""
        self._check_fitted()
        if self._forest is None:
            raise AttributeError(f"{purpose} needs trees, and this is a bag of other learners")
        return self._forest

    def _threads(self) -> int:
        return thread_count(getattr(self, "n_jobs", None))

    def _encode(self, X: Any) -> "_Matrix":
        self._check_fitted()
        return self._schema.encode(X, type(self).__name__)

    def _predict_values(self, X: Any) -> Floats:
        """Rows by width: one number per output, or the class shares of each output in turn."""
        matrix = self._encode(X)
        assert self._forest is not None
        # One row is never shared out, and counting threads would cost as much as predicting it.
        threads = 1 if len(matrix) == 1 else self._threads()
        return self._forest.predict(matrix, self._hard, threads)

    def predict(self, X: Any) -> Array:
        """Predict the class, or the number, for each row.

        Parameters
        ----------
        X : array, frame or sparse matrix
            Rows with the columns of the training data.

        Returns
        -------
        ndarray of shape (rows,) or (rows, outputs)
            Classes are spelled as in `y`, and a tie goes to the first of `classes_`.
        """
        return as_predictions(self._predict_values(X), self._classes)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the decrease in impurity; all zero if nothing was split."""
        return self._trees("feature_importances_").importances(self._threads())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.target_tags.multi_output = True
        return tags


class Classifier(ClassifierMixin, Model):
    _criteria = CLASS_CRITERIA
    _classes: list[Array]

    def predict_proba(self, X: Any) -> Any:
        """Predict each class's probability: its share of the leaves, or of a hard vote.

        Parameters
        ----------
        X : array, frame or sparse matrix
            Rows with the columns of the training data.

        Returns
        -------
        ndarray of shape (rows, classes), or a list of them for several outputs
            The columns follow `classes_`.
        """
        return as_probabilities(self._predict_values(X), self._classes)

    def predict_log_proba(self, X: Any) -> Any:
        """The logarithm of `predict_proba`, which is -inf for a probability of zero."""
        return self._logarithms(self._predict_values(X))

    def _logarithms(self, values: Floats) -> Any:
        with np.errstate(divide="ignore"):
            return as_probabilities(np.log(values), self._classes)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output
        return tags


class Regressor(RegressorMixin, Model):
    _criteria = NUMBER_CRITERIA
