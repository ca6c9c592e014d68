"""The methods by which ensembles say how sure they are."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np

from bagrs._core import Jackknife, leaf_quantiles, leaf_targets
from bagrs._estimators.arrays import Array, Floats
from bagrs._estimators.ensemble import FittedEnsemble
from bagrs._estimators.targets import as_labels, as_probabilities, split_outputs
from bagrs._uncertainty.calibration import (
    calibrate_intervals,
    calibrate_sets,
    members_mean_and_spread,
)
from bagrs._uncertainty.conformal import check_coverage

if TYPE_CHECKING:
    from bagrs._core import _Matrix

_T = TypeVar("_T")


class _Uncertainty(FittedEnsemble):
    def _derived(self, name: str, derive: Callable[[Self], _T]) -> _T:
        """What `derive` makes of this fit, worked out at the first call."""
        self._check_fitted()
        cache = self._cache
        if name not in cache:
            cache[name] = derive(self)
        derived: _T = cache[name]
        return derived

    def _new_jackknife(self) -> Jackknife:
        forest, bags = self._trees("predict_standard_error"), self._known_bags()
        return Jackknife(forest, bags, self._schema.level_counts, self._hard, self._threads())

    def predict_standard_error(self, X: Any) -> Any:
        """Estimate how much each prediction would vary over fresh training samples.

        This is the infinitesimal jackknife with its Monte Carlo correction, shrunk so that it stays
        positive. It measures neither the bias of a prediction nor the noise in a new target.

        Parameters
        ----------
        X : array, frame or sparse matrix
            Rows with the columns of the training data.

        Returns
        -------
        ndarray
            Shaped as the result of `predict`, or of `predict_proba` for a classifier. It is zero
            only where all trees agree.

        Raises
        ------
        ValueError
            If there are so few trees that Monte Carlo noise would dominate; the message names the
            number needed. Also for the Bayesian and block schemes, and without resampling.
        """
        self._trees("predict_standard_error")
        matrix = self._encode(X)
        jackknife = self._derived("jackknife", _Uncertainty._new_jackknife)
        errors = jackknife.standard_errors(matrix, self._threads())
        if self._classes is None:
            return as_labels(errors, None)
        return as_probabilities(errors, self._classes)


class ClassifierUncertainty(_Uncertainty):
    def predict_set(self, X: Any, coverage: float = 0.9, by_class: bool = True) -> Any:
        """Predict sets of classes that hold the true class with a given probability.

        The sets are conformal, calibrated on the out-of-bag probabilities. They assume that new
        rows are drawn as the training rows were.

        Parameters
        ----------
        X : array, frame or sparse matrix
            Rows with the columns of the training data.
        coverage : float, default=0.9
            The share of rows whose set should hold their class.
        by_class : bool, default=True
            Reach `coverage` within every class. A class with too few rows to judge is then in
            every set. With False it is reached overall, and a rare class may be mostly missed.

        Returns
        -------
        boolean ndarray of shape (rows, classes), or a list of them for several outputs
            The columns follow `classes_`. A set is empty if no class is likely enough.
        """
        coverage = check_coverage(coverage)
        if not isinstance(by_class, bool | np.bool_):
            raise ValueError(f"by_class must be True or False, got {by_class!r}")
        outputs = self._derived("sets", calibrate_sets)
        assert self._classes is not None
        pairs = zip(outputs, split_outputs(self._predict_values(X), self._classes), strict=True)
        sets = [output.holds(shares, coverage, by_class) for output, shares in pairs]
        return sets[0] if len(sets) == 1 else sets


class RegressorUncertainty(_Uncertainty):
    _leaf_targets: dict[str, Array]  # the arrays that `leaf_quantiles` takes

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Predict intervals that hold a new row's target with a given probability.

        The intervals are conformal, calibrated on the out-of-bag misses, and wider where the
        members disagree. They assume that new rows are drawn as the training rows were.

        Parameters
        ----------
        X : array, frame or sparse matrix
            Rows with the columns of the training data.
        coverage : float, default=0.9
            The share of rows whose interval should hold their target.

        Returns
        -------
        ndarray of shape (rows, 2) or (rows, outputs, 2)
            The lower and upper ends, centred on `predict`.
        """
        coverage = check_coverage(coverage)
        outputs = self._derived("intervals", calibrate_intervals)
        mean, spreads = members_mean_and_spread(self, X)
        pairs = zip(outputs, spreads.T, strict=True)
        half = np.column_stack([each.half_widths(s, len(self), coverage) for each, s in pairs])
        return as_labels(np.stack([mean - half, mean + half], axis=-1), None)

    def predict_quantiles(self, X: Any, quantiles: Any) -> Floats:
        """Predict quantiles of the target, as Meinshausen's quantile forest does.

        Each tree spreads an equal weight over the in-bag rows of the leaf reached, in proportion
        to their counts or weights. The model must have been fitted with `keep_targets=True`.

        Parameters
        ----------
        X : array, frame or sparse matrix
            Rows with the columns of the training data.
        quantiles : float or sequence of float
            Each between 0 and 1.

        Returns
        -------
        ndarray of shape (rows, quantiles) or (rows, outputs, quantiles)
            The least training target at which the weight reaches each quantile. A single number
            in place of a sequence drops the last axis.
        """
        forest = self._trees("predict_quantiles")
        if (kept := vars(self).get("_leaf_targets")) is None:
            raise ValueError("predict_quantiles needs a model fitted with keep_targets=True")
        asked = np.asarray(quantiles)
        if asked.ndim > 1 or asked.dtype.kind not in "iuf":
            raise ValueError(f"quantiles must be a number or a list of them, got {quantiles!r}")
        found = leaf_quantiles(
            forest, self._encode(X), asked.ravel().tolist(), threads=self._threads(), **kept
        )
        return as_labels(found.reshape(len(found), self.n_outputs_, *asked.shape), None)

    def _keep_targets(self, matrix: "_Matrix", y: Array) -> None:
        """Note the targets in the leaves of all trees, the earlier ones of a warm start too."""
        values, ranks = np.unique(y, return_inverse=True)
        codes = ranks.reshape(y.shape).astype(np.uint32)
        forest, bags = self._trees("keep_targets"), self._known_bags()
        bounds, entries = leaf_targets(forest, matrix, codes, bags, self._threads())
        self._leaf_targets = {"values": values, "bounds": bounds, "entries": entries}
