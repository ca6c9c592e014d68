"""What a fitted ensemble tells: its members, their bags and the out-of-bag figures."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from bagrs._core import Bags, fingerprint
from bagrs._estimators.arrays import Array, Codes, Floats
from bagrs._estimators.base import Classifier, Model
from bagrs._estimators.members import TreeViews
from bagrs._estimators.oob import OutOfBagReport
from bagrs._estimators.tree import DecisionTree, DecisionTreeClassifier, DecisionTreeRegressor
from bagrs._estimators.tree_structure import pad_outputs

if TYPE_CHECKING:
    from bagrs._estimators.learners import Learner

MIXED_HISTORY = "a warm start added members with other data, weights, bags or seed"
_PARTITIONED = "the model was fitted on Dask partitions, each batch of trees on its own sample"


class FittedEnsemble(Model):
    """The fitted side of an ensemble; `fitting.Ensemble` adds the way to get there."""

    _bags: Bags
    _seed: int
    _scheme: str | None  # None: every member has every row
    _fingerprint: int | None  # of X; None if X was never in one piece
    _recipe: int | None  # of y, weights and bags; None if the members do not share them
    _oob: OutOfBagReport | str  # or why there is none
    _oob_score: float | None  # when `oob_score` names a metric
    _learners: "list[Learner]"  # in place of `_forest`

    def _tree_parameters(self) -> Mapping[str, Any]:
        """The parameters of the decision tree that each member is."""
        raise NotImplementedError

    def _members(self) -> Any:
        self._check_fitted()
        return self._learners if self._forest is None else self._forest

    def _why_bags_are_unknown(self) -> str:
        return _PARTITIONED if self._fingerprint is None else MIXED_HISTORY

    def _known_bags(self) -> Bags:
        self._check_fitted()
        if self._recipe is None:
            raise ValueError(f"the bags cannot be rebuilt: {self._why_bags_are_unknown()}")
        return self._bags

    def _training_matrix(self, X: Any) -> Any:
        """X encoded, if it is the X that the model was fitted on."""
        self._known_bags()
        matrix = self._encode(X)
        if self._fingerprint_of(matrix) != self._fingerprint:
            raise ValueError("X must be the training data, with the same rows in the same order")
        return matrix

    def _fingerprint_of(self, matrix: Any) -> int:
        return fingerprint(matrix, self._threads())

    def _member_predictions(self, X: Any) -> Iterator[Floats]:
        """Each member's rows-by-width predictions in turn."""
        matrix, threads = self._encode(X), self._threads()
        forest = self._trees("_member_predictions")
        for member in range(len(forest)):
            yield forest.slice(member, member + 1).predict(matrix, self._hard, threads)

    def _new_tree(self) -> DecisionTree:
        kind = DecisionTreeClassifier if isinstance(self, Classifier) else DecisionTreeRegressor
        tree: DecisionTree = kind()
        parameters = self._tree_parameters()
        tree.__dict__.update({name: parameters[name] for name in vars(tree) if name in parameters})
        if getattr(tree, "class_weight", None) == "balanced_subsample":
            tree.class_weight = None
        tree.random_state = None
        return tree

    def _view(self, member: int) -> DecisionTree:
        views: dict[int, DecisionTree] = self._cache.setdefault("views", {})
        if member not in views:
            tree = self._new_tree()
            tree._set_columns(self._schema)
            tree._set_outputs(self._classes, self.n_outputs_)
            tree._forest = self._trees("estimators_").slice(member, member + 1)
            tree._options, tree._hard = self._options, False
            if self._recipe is not None:
                tree._narrow_to(self._bags.columns(member))
            views[member] = tree
        return views[member]

    @property
    def estimator_(self) -> Any:
        """An unfitted estimator like the members."""
        self._check_fitted()
        return self._new_tree()

    @property
    def estimators_(self) -> Sequence[Any]:
        """The fitted members. Each takes the columns that `estimators_features_` lists for it."""
        members = self._members()
        if self._forest is None:
            return [learner.estimator for learner in members]
        # A refit gives the estimator a new state, and the views must stay with this one.
        this_fit = object.__new__(type(self))
        this_fit.__dict__ = self.__dict__
        return TreeViews(len(members), this_fit._view)

    @property
    def n_estimators_(self) -> int:
        """The number of members: the choice made by `n_estimators="auto"`."""
        return len(self._members())

    def inbag_counts(self) -> Codes:
        """Members by rows: how often each row is in each bag, rebuilt from the seed."""
        return self._known_bags().counts(0, self.n_estimators_, self._threads())

    @property
    def estimators_samples_(self) -> list[Array]:
        """For each member, its rows in increasing order, each as often as it was drawn."""
        self._require_one_history("estimators_samples_")
        return [np.repeat(np.arange(len(counts)), counts) for counts in self.inbag_counts()]

    @property
    def estimators_features_(self) -> list[Array]:
        """For each member, the positions of the columns that it was given."""
        self._require_one_history("estimators_features_")
        return [self._bags.columns(member).astype(np.intp) for member in range(len(self))]

    def _require_one_history(self, name: str) -> None:
        self._check_fitted()
        if self._recipe is None:
            raise AttributeError(f"there is no {name}: {self._why_bags_are_unknown()}")

    def apply(self, X: Any) -> Array:
        """Rows by trees: the number of each row's leaf in each member's `tree_`."""
        return self._trees("apply").apply(self._encode(X), self._threads())

    def decision_path(self, X: Any) -> tuple[Any, Array]:
        """A sparse matrix of rows by the nodes of all trees, and where each tree's nodes start."""
        leaves = self.apply(X)
        paths = [self._view(k)._structure().paths_to(ends) for k, ends in enumerate(leaves.T)]
        starts = np.cumsum([0, *(path.shape[1] for path in paths)])
        return sparse.hstack(paths, format="csr"), starts

    @property
    def oob_(self) -> OutOfBagReport:
        """The out-of-bag report: error, predictions, curve and scores."""
        self._check_fitted()
        if isinstance(self._oob, str):
            raise AttributeError(f"there are no out-of-bag figures: {self._oob}")
        return self._oob

    @property
    def oob_score_(self) -> float:
        """Out-of-bag accuracy or R², or the metric that `oob_score` names."""
        report = self.oob_
        return report.score() if self._oob_score is None else self._oob_score

    @property
    def oob_prediction_(self) -> Floats:
        """A regressor's out-of-bag predictions; NaN for a row that was never left out."""
        report = self.oob_
        if self._classes is not None:
            raise AttributeError("a classifier has oob_decision_function_, not oob_prediction_")
        return report.predictions

    @property
    def oob_decision_function_(self) -> Floats:
        """A classifier's out-of-bag probabilities: rows by classes, and by outputs if several."""
        values = self.oob_._values
        if self._classes is None:
            raise AttributeError("a regressor has oob_prediction_, not oob_decision_function_")
        if self.n_outputs_ == 1:
            return values.copy()
        return pad_outputs(values, self.n_classes_).transpose(0, 2, 1)

    def __len__(self) -> int:
        return self.n_estimators_

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    def __bool__(self) -> bool:
        return True
