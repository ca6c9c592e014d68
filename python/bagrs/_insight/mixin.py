"""The methods that single trees and ensembles share."""

from typing import Any

import numpy as np
from scipy import sparse

from bagrs import _core
from bagrs._estimators.arrays import Floats, row_count
from bagrs._estimators.base import Model
from bagrs._estimators.parameters import is_integer
from bagrs._estimators.targets import as_labels, as_probabilities
from bagrs._insight.dependence import learner_dependence, tree_dependence
from bagrs._insight.dependence_result import PartialDependence

# 16 GiB of proximities: more is far likelier a slip than a wish.
_MOST_DENSE_CELLS = 2**31


class InsightMixin(Model):
    """Partial dependence, proximity and SHAP values."""

    def partial_dependence(
        self, X: Any, column: int | str, *, grid: Any = None, grid_resolution: int = 50
    ) -> PartialDependence:
        """The mean prediction when every row of `X` is given the same value in one column.

        Parameters
        ----------
        X : array, frame or sparse matrix
            The rows to average over. They need not be the training rows.
        column : int or str
            The column's position or name.
        grid : array-like, optional
            The values to try, spelled as in `X`. The default is every level of a category, or else
            values that occur in `X`; then a missing value, if the column has any.
        grid_resolution : int
            A column with more distinct numbers than this is tried at as many quantiles.

        Returns
        -------
        PartialDependence
            With `grid`, `average` and `plot()`.
        """
        self._check_fitted()
        _check_count("grid_resolution", grid_resolution, least=2)
        if self._forest is None:
            return learner_dependence(self, X, column, grid, grid_resolution)
        return tree_dependence(self, X, column, grid, grid_resolution)

    def proximity(self, X: Any, Y: Any = None, k: int | None = None) -> Any:
        """The share of trees in which two rows reach the same leaf.

        Parameters
        ----------
        X : array, frame or sparse matrix
        Y : array, frame or sparse matrix, optional
            The rows to compare with. The default is `X` itself.
        k : int, optional
            Keep only the `k` nearest rows of `Y` for each row of `X`; of equally near rows, the
            first. Without `Y`, a row is not its own neighbour.

        Returns
        -------
        ndarray or scipy.sparse.csr_array of shape (rows of X, rows of Y)
            Sparse if `k` is given. Rows that share no leaf are not stored.
        """
        forest = self._trees("proximity")
        queries, references = self._encode(X), None if Y is None else self._encode(Y)
        shape = row_count(queries), row_count(queries if references is None else references)
        if k is None:
            if shape[0] * shape[1] > _MOST_DENSE_CELLS:
                raise ValueError(
                    f"{shape[0]:,} by {shape[1]:,} proximities exceed the limit of "
                    f"{_MOST_DENSE_CELLS:,}; pass k for the nearest only, or fewer rows at a time"
                )
            return _core.proximity(forest, queries, references, self._threads()).reshape(shape)
        _check_count("k", k, least=1)
        shares, rows, counts = _core.nearest_rows(
            forest, queries, references, min(k, shape[1]), self._threads()
        )
        # scikit-learn and scipy's graph routines want 32-bit indices.
        starts = np.zeros(shape[0] + 1, np.int32 if len(rows) < 2**31 else np.int64)
        np.cumsum(counts, out=starts[1:], dtype=starts.dtype)
        return sparse.csr_array((shares, rows.astype(starts.dtype), starts), shape=shape)

    def shap_values(self, X: Any) -> Any:
        """Each column's part in each prediction, by exact path-dependent TreeSHAP.

        A row's values and `expected_value_` add up to `predict`, or to `predict_proba`.

        Parameters
        ----------
        X : array, frame or sparse matrix

        Returns
        -------
        ndarray of shape (rows, columns), (rows, columns, outputs) or (rows, columns, classes)
            A list of arrays for a classifier of several outputs.
        """
        forest, matrix = self._trees("shap_values"), self._encode(X)
        values = _core.shap_values(forest, matrix, self._hard, self._threads())
        shaped = self._by_output(values)
        if isinstance(shaped, list):
            return [self._by_own_column(part) for part in shaped]
        return self._by_own_column(shaped)

    @property
    def expected_value_(self) -> Any:
        """The prediction when no column is known: an array with one value per class or output."""
        forest = self._trees("expected_value_")
        means = _core.expected_value(forest, self._hard, self._threads())
        if self._classes is None or self.n_outputs_ == 1:
            return means
        return [shares[0] for shares in as_probabilities(means[None], self._classes)]

    def _by_output(self, values: Floats) -> Any:
        """Lines of `width` numbers, shaped as `predict` or `predict_proba` shapes them."""
        if self._classes is None:
            return as_labels(values, None)
        return as_probabilities(values, self._classes)

    def _by_own_column(self, cells: Floats) -> Floats:
        values = cells.reshape(-1, self._schema.n_columns, *cells.shape[1:])
        own = getattr(self, "_member_columns", None)
        if own is None:
            return values
        # A member of a bag takes only its own columns; one drawn twice shares its value.
        copies = np.bincount(own)[own].reshape(-1, *[1] * (cells.ndim - 1))
        return np.asarray(values[:, own] / copies)


def _check_count(name: str, count: Any, least: int) -> None:
    if not is_integer(count) or count < least:
        raise ValueError(f"{name} must be an integer of at least {least}; got {count!r}")
