"""Single decision trees."""

from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import Bunch
from sklearn.utils.metadata_routing import UNUSED

from bagrs._estimators.arrays import Array, Codes, Floats, row_count, spread_columns
from bagrs._estimators.base import Classifier, Model, Regressor
from bagrs._estimators.docstrings import with_parameters
from bagrs._estimators.parameters import TREE_RULES, ClassWeight, Seed, draw_seed
from bagrs._estimators.plan import TreePlan
from bagrs._estimators.pruning import cross_validated_alpha
from bagrs._estimators.sampling import read_groups
from bagrs._estimators.targets import as_predictions, count_classes, read_targets
from bagrs._estimators.tree_structure import TreeStructure
from bagrs._estimators.weights import read_sample_weight, with_class_weight
from bagrs._insight.mixin import InsightMixin
from bagrs._readable import ReadableTreeMixin
from bagrs._table import Schema

if TYPE_CHECKING:
    from bagrs._core import _Matrix


class DecisionTree(ReadableTreeMixin, InsightMixin, Model):
    """One tree. Its methods take scikit-learn's `check_input`, but input is always checked."""

    __metadata_request__fit: ClassVar = {"check_input": UNUSED}
    __metadata_request__predict: ClassVar = {"check_input": UNUSED}
    _rules = TREE_RULES
    # Set on a member of a bag that was given some columns. Its nodes number them among all.
    _member_columns: Codes | None = None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        check_input: bool = True,
        *,
        groups: Any = None,
    ) -> Self:
        """Grow the tree. If this fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array, frame or sparse matrix
            Rows by columns. Text, categories, dates and missing values need no preparation.
        y : array-like of shape (rows,) or (rows, outputs)
        sample_weight : array-like of shape (rows,), optional
            An integer weight acts as that many copies of the row.
        check_input : bool
            Input is checked either way: the engine relies on it, and it costs next to nothing.
        groups : array-like of shape (rows,), optional
            With `ccp_alpha="cv"`, rows of one group stay in one fold.
        """
        self._check_parameters()
        if groups is not None and self.ccp_alpha != "cv":
            raise ValueError("a single tree uses groups only for the folds of ccp_alpha='cv'")
        schema, matrix = Schema.learn(X, self.categorical_features, sample_weight)
        n_rows = row_count(matrix)
        targets = read_targets(y, n_rows, isinstance(self, Classifier))
        weights = with_class_weight(
            getattr(self, "class_weight", None),
            targets,
            read_sample_weight(sample_weight, n_rows),
            balance_weights=False,
        )
        group_codes = None if groups is None else read_groups(groups, n_rows)
        seed = draw_seed(self.random_state)
        plan = TreePlan(schema, matrix, vars(self), targets, None, seed, {"weights": weights})

        threads = self._threads()
        tree = plan.grow(0, 1, threads)
        if self.ccp_alpha == "cv":
            plan.options["ccp_alpha"] = cross_validated_alpha(plan, tree, group_codes, threads)
            tree = tree.pruned(plan.options["ccp_alpha"])

        draft = self._draft()
        draft._set_columns(schema)
        draft._set_outputs(targets.classes, targets.n_outputs)
        draft._forest, draft._options, draft._hard = tree, plan.options, False
        return self._adopt(draft)

    def predict(self, X: Any, check_input: bool = True) -> Array:
        """The commonest class, or the fitted number, of each row's leaf."""
        return as_predictions(self._predict_values(X), self._classes)

    def apply(self, X: Any, check_input: bool = True) -> Array:
        """The number in `tree_` of each row's leaf."""
        return self._trees("apply").apply(self._encode(X), self._threads())[:, 0]

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """A sparse matrix of rows by nodes, with a one for each node that a row passes."""
        return self.tree_.paths_to(self.apply(X))

    def get_depth(self) -> int:
        """The most splits between the root and a leaf."""
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return self.tree_.n_leaves

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Grow an unpruned tree and list its prunings, leaving this estimator as it is.

        Returns
        -------
        Bunch
            `ccp_alphas`, at which each branch is cut, and `impurities`, of the leaves that remain.
        """
        unpruned = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)
        alphas, impurities = unpruned._forest.pruning_path(0)
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    @property
    def tree_(self) -> TreeStructure:
        """The nodes, as scikit-learn's arrays."""
        self._check_fitted()
        if "tree" not in self._cache:
            self._cache["tree"] = self._structure()
        structure: TreeStructure = self._cache["tree"]
        return structure

    def _structure(self) -> TreeStructure:
        arrays = self._trees("tree_").tree_arrays(0)
        if self._member_columns is not None:
            splits = arrays["feature"] >= 0
            positions = np.zeros(self._schema.n_columns, np.intp)
            kept, first = np.unique(self._member_columns, return_index=True)
            positions[kept] = first
            arrays["feature"][splits] = positions[arrays["feature"][splits]]
        widths = count_classes(self._classes) or [1] * self.n_outputs_
        return TreeStructure(arrays, widths, self.n_features_in_)

    def _narrow_to(self, columns: Codes) -> None:
        """Take only these columns as input, as a member of scikit-learn's Bagging does."""
        if not np.array_equal(columns, np.arange(self.n_features_in_)):
            self._member_columns = columns
            self.n_features_in_ = len(columns)
            if self._schema.names is not None:
                self.feature_names_in_ = self.feature_names_in_[columns]

    def _encode(self, X: Any) -> "_Matrix":
        if self._member_columns is None:
            return super()._encode(X)
        whole, columns = self._schema, self._member_columns
        names = None if whole.names is None else self.feature_names_in_.tolist()
        narrow = Schema([whole.columns[column] for column in columns], names)
        return spread_columns(narrow.encode(X, type(self).__name__), columns, whole.n_columns)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the decrease in impurity; all zero if nothing was split."""
        shares = super().feature_importances_
        if self._member_columns is None:
            return shares
        copies = np.bincount(self._member_columns)[self._member_columns]
        return shares.take(self._member_columns) / copies

    @property
    def max_features_(self) -> int:
        """The number of columns tried at each split."""
        self._check_fitted()
        return self._options["columns_per_split"]

    @property
    def ccp_alpha_(self) -> float:
        """The strength of pruning that was applied: the choice made by `ccp_alpha="cv"`."""
        self._check_fitted()
        return self._options["ccp_alpha"]

    def _set_outputs(self, classes: list[Array] | None, n_outputs: int) -> None:
        super()._set_outputs(classes, n_outputs)
        if classes is not None and n_outputs > 1:
            self.n_classes_ = np.array(self.n_classes_, np.intp)


@with_parameters
class DecisionTreeClassifier(DecisionTree, Classifier):
    """A classification tree, with the exact best split at every node.

    Examples
    --------
    >>> DecisionTreeClassifier().fit([[0], [1], [2]], ["a", "a", "b"]).predict([[5]]).tolist()
    ['b']
    """

    __metadata_request__predict_proba: ClassVar = {"check_input": UNUSED}

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Seed = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: ClassWeight = None,
        ccp_alpha: float | str = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        """The class shares of each row's leaf; a list of such arrays for several outputs."""
        return super().predict_proba(X)


@with_parameters
class DecisionTreeRegressor(DecisionTree, Regressor):
    """A regression tree, with the exact best split at every node.

    Examples
    --------
    >>> DecisionTreeRegressor().fit([[0], [1], [2]], [1.5, 1.5, 4.0]).predict([[5]]).tolist()
    [4.0]
    """

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Seed = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float | str = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
    ) -> None:
        self._keep_parameters(locals())
