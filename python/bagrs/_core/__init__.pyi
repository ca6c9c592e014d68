from collections.abc import Callable, Sequence
from typing import TypeAlias, TypedDict, final

import numpy as np
from bagrs._core._bootstrap import Resamples as Resamples
from bagrs._core._bootstrap import Statistic as Statistic
from bagrs._core._bootstrap import block_lengths as block_lengths
from bagrs._core._bootstrap import influence_shape as influence_shape
from bagrs._core._bootstrap import replicate_quantiles as replicate_quantiles
from bagrs._core._bootstrap import replicate_spread as replicate_spread
from bagrs._core._format import check_signature as check_signature
from bagrs._core._format import decode_model as decode_model
from bagrs._core._format import encode_model as encode_model
from bagrs._core._format import fingerprint as fingerprint
from bagrs._core._format import forest_shape as forest_shape
from bagrs._core._format import unpickle_forest as unpickle_forest
from bagrs._core._insight import Juries as Juries
from bagrs._core._insight import Permutations as Permutations
from bagrs._core._insight import expected_value as expected_value
from bagrs._core._insight import nearest_rows as nearest_rows
from bagrs._core._insight import partial_dependence as partial_dependence
from bagrs._core._insight import proximity as proximity
from bagrs._core._insight import shap_values as shap_values
from bagrs._core._uncertainty import Jackknife as Jackknife
from bagrs._core._uncertainty import leaf_quantiles as leaf_quantiles
from bagrs._core._uncertainty import leaf_targets as leaf_targets
from bagrs._core._uncertainty import mean_and_spread as mean_and_spread
from numpy.typing import NDArray

__version__: str

_Floats: TypeAlias = NDArray[np.float64]
_Codes: TypeAlias = NDArray[np.uint32]
_Progress: TypeAlias = Callable[[int], None] | None

# Dense: two-dimensional, aligned, native byte order, C- or Fortran-contiguous. NaN is missing;
# infinity raises ValueError. A categorical column holds level numbers 0, 1, ... or NaN; at predict,
# any other number is an unseen level.
# Sparse: canonical CSR (sorted indices, no duplicates) as (data, indices, indptr, n_columns).
_Matrix: TypeAlias = NDArray[np.float32] | _Floats | tuple[_Floats, _Codes, NDArray[np.uint64], int]
# C-contiguous, rows by outputs: class numbers or finite numbers.
_Targets: TypeAlias = _Codes | _Floats

class _GrowthOptions(TypedDict):
    criterion: str  # gini, entropy, squared_error, poisson, absolute_error
    random_thresholds: bool
    columns_per_split: int  # out of the member's columns
    max_depth: int | None
    min_samples_split: int
    min_samples_leaf: int
    min_weight_fraction_leaf: float
    max_leaf_nodes: int | None
    min_impurity_decrease: float
    ccp_alpha: float
    monotonic: Sequence[int] | None  # per column, for the target or for the share of class 1

class _TreeArrays(TypedDict):
    """Nodes in scikit-learn's depth-first order, with its names and its markers for leaves."""

    children_left: NDArray[np.intp]
    children_right: NDArray[np.intp]
    feature: NDArray[np.intp]
    threshold: _Floats  # infinite for a split on missingness, NaN for a split on levels
    missing_go_to_left: NDArray[np.uint8]
    impurity: _Floats
    n_node_samples: NDArray[np.intp]
    weighted_n_node_samples: _Floats
    value: _Floats  # nodes by width
    right_levels: dict[int, list[int]]  # these go right, to the lighter child; all others left

@final
class Bags:
    """The rows and columns of every member, rebuilt on demand from the seed. It pickles."""

    def __new__(
        cls,
        n_rows: int,
        n_columns: int,
        seed: int,
        *,
        scheme: str | None = None,  # None: every row once, with its weight unrounded
        n_draws: int | None = None,  # out of n_rows; scaled down if some weights are 0
        replace: bool = True,
        groups: _Codes | None = None,  # strata or clusters
        block_length: float | None = None,
        weights: _Floats | None = None,
        balance: _Codes | None = None,  # rows by outputs: classes to reweight within each bag
        columns_per_member: int | None = None,
        replace_columns: bool = False,
    ) -> Bags: ...
    def counts(self, start: int, stop: int, threads: int) -> _Codes:
        """Members by rows: how often each row is in the bag, after weights are rounded in."""
    def weights(self, member: int) -> _Floats:
        """The weight of each row in a member's fit: its count, unless weights are real."""
    def columns(self, member: int) -> _Codes: ...

@final
class Forest:
    """Fitted trees; immutable. It pickles.

    A prediction has `width` numbers: one per output, or the class shares of each output in turn.
    """

    @staticmethod
    def grow(
        x: _Matrix,
        levels: Sequence[int],  # per column: the number of levels, or 0 if numeric
        y: _Targets,
        classes: Sequence[int] | None,  # per output; None for regression
        bags: Bags,
        options: _GrowthOptions,
        start: int,  # grows members start..stop
        stop: int,
        threads: int,
        progress: _Progress = None,
    ) -> Forest: ...
    @staticmethod
    def join(parts: Sequence[Forest]) -> Forest: ...
    def slice(self, start: int, stop: int) -> Forest: ...
    def __len__(self) -> int: ...
    def predict(self, x: _Matrix, hard: bool, threads: int) -> _Floats:
        """Rows by width: the mean over trees, of their votes if `hard`."""
    def apply(self, x: _Matrix, threads: int) -> NDArray[np.intp]:
        """Rows by trees: each leaf's number in `tree_arrays`."""
    def tree_arrays(self, tree: int) -> _TreeArrays: ...
    def importances(self, threads: int) -> _Floats:
        """Impurity decrease per column, normalised as in scikit-learn's forests."""
    def pruning_path(self, tree: int) -> tuple[_Floats, _Floats]:
        """scikit-learn's `ccp_alphas` and `impurities`."""
    def pruned(self, ccp_alpha: float) -> Forest: ...

@final
class OutOfBag:
    """Running out-of-bag accounts. Members are added in order, in any number of calls."""

    def __new__(
        cls, y: _Targets, classes: Sequence[int] | None, weights: _Floats | None, hard: bool
    ) -> OutOfBag: ...
    def add_trees(self, forest: Forest, x: _Matrix, bags: Bags, start: int, threads: int) -> None:
        """Add the trees of `forest`, which are members `start`, `start + 1`, ... of `bags`."""
    def add_member(self, rows: _Codes, predictions: _Floats) -> None:
        """Add any learner's predictions (rows by width) for the rows that it left out."""
    def predictions(self) -> _Floats:
        """Rows by width; NaN for a row that was never out of bag."""
    def counts(self) -> _Codes: ...
    def spread(self) -> _Floats:
        """Regression, rows by outputs: the standard deviation (ddof 0) of the members."""
    def curve(self) -> _Floats:
        """After each member, the weighted error rate or squared error, averaged over outputs."""
