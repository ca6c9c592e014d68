from collections.abc import Sequence
from typing import final

from bagrs._core import Bags, Forest, _Codes, _Floats, _Matrix

def mean_and_spread(forest: Forest, x: _Matrix, threads: int) -> tuple[_Floats, _Floats]:
    """Regression, rows by outputs: the trees' mean and their standard deviation (ddof 0)."""

def leaf_targets(
    forest: Forest, x: _Matrix, ranks: _Codes, bags: Bags, threads: int
) -> tuple[_Codes, _Codes]:
    """The `bounds` and `entries` of trees that are the first members of `bags`.

    `ranks` are those of the training targets, rows by outputs. `entries` has the shape (outputs,
    in-bag rows of all trees, 2): a rank, then a running share of the leaf.
    """

def leaf_quantiles(
    forest: Forest,
    x: _Matrix,
    quantiles: Sequence[float],
    values: _Floats,  # the target that each rank stands for
    bounds: _Codes,
    entries: _Codes,
    threads: int,
) -> _Floats:
    """For each row, the quantiles of each output in turn."""

@final
class Jackknife:
    """What the standard errors of one forest share. It does not pickle."""

    def __new__(
        cls, forest: Forest, bags: Bags, levels: Sequence[int], hard: bool, threads: int
    ) -> Jackknife: ...
    def prior(self) -> list[float]:
        """The prior's mean and variance, and the noise's variance, relative to the trees'."""
    def unbiased_variances(self, x: _Matrix, threads: int) -> _Floats:
        """Rows by width, with the Monte Carlo correction but no shrinkage."""
    def standard_errors(self, x: _Matrix, threads: int) -> _Floats:
        """Rows by width. Raises ValueError if there are too few trees."""
