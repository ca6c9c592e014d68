"""The out-of-bag report: how each row fares among the members that never saw it."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bagrs._estimators.arrays import Array, Codes, Floats
from bagrs._estimators.oob_display import draw_curve, report_text
from bagrs._estimators.scoring import score_values
from bagrs._estimators.targets import (
    Targets,
    as_predictions,
    as_probabilities,
    mean_and_error,
    row_losses,
    winners,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class OutOfBagReport:
    """Out-of-bag figures of a fitted ensemble. Print it for a summary.

    Rows count by their `sample_weight`. A row that no member left out is not scored.

    Attributes
    ----------
    counts : ndarray of shape (rows,)
        The number of members that left each row out.
    curve : ndarray of shape (members,)
        `error` as it stood after each member.
    """

    def __init__(
        self,
        *,
        targets: Array,
        classes: list[Array] | None,
        weights: Floats | None,
        values: Floats,
        spread: Floats | None,
        counts: Codes,
        curve: Floats,
        settings: dict[str, str],
    ) -> None:
        self._targets = targets
        self._classes = classes
        self._weights = weights
        self._values = values
        self._spread = spread  # None for classes
        self.counts = counts
        self.curve = curve
        self._settings = settings  # the opening lines of the printed report

    def _scored(self) -> tuple[Floats, Targets, Floats | None]:
        """The predictions, targets and weights of the rows that count."""
        rows = scored_rows(self.counts, self._weights)
        weights = None if self._weights is None else self._weights[rows]
        return self._values[rows], Targets(self._targets[rows], self._classes), weights

    def _error_and_margin(self) -> tuple[float, float]:
        """`error`, and its standard error were the rows independent."""
        values, targets, weights = self._scored()
        return mean_and_error(row_losses(values, targets), weights)

    def _labels(self, purpose: str) -> list[Array]:
        if self._classes is None:
            raise AttributeError(f"{purpose} is for classifiers, and this model is a regressor")
        return self._classes

    @property
    def error(self) -> float:
        """The error rate or the mean squared error, averaged over outputs."""
        return self._error_and_margin()[0]

    @property
    def baseline_error(self) -> float:
        """The `error` of always guessing the commonest class or the mean."""
        _, targets, weights = self._scored()
        if targets.classes is None:
            misses = targets.values - np.average(targets.values, axis=0, weights=weights)
            return float(np.average(np.square(misses).mean(axis=1), weights=weights))
        totals = [np.bincount(codes, weights) for codes in targets.values.T]
        return float(np.mean([1 - each.max() / each.sum() for each in totals]))

    @property
    def predictions(self) -> Array:
        """Each row's class or number. If some have none, an array that can hold NaN for them."""
        predictions = as_predictions(self._values, self._classes)
        if self._classes is None or self.counts.all():
            return predictions.copy()
        predictions = predictions.astype(float if predictions.dtype.kind in "iuf" else object)
        predictions[self.counts == 0] = np.nan
        return predictions

    @property
    def probabilities(self) -> Any:
        """Rows by classes, or a list of such arrays; NaN for a row that was never left out."""
        return as_probabilities(self._values.copy(), self._labels("probabilities"))

    @property
    def confusion_matrix(self) -> Any:
        """True classes by predicted classes, in rows or in weight; a list for several outputs."""
        matrices = self._confusion_matrices()
        return matrices[0] if len(matrices) == 1 else matrices

    @property
    def class_error(self) -> Any:
        """The error rate within each true class; NaN if none of its rows was scored."""
        with np.errstate(invalid="ignore"):
            rates = [1 - each.diagonal() / each.sum(axis=1) for each in self._confusion_matrices()]
        return rates[0] if len(rates) == 1 else rates

    def _confusion_matrices(self) -> list[Array]:
        classes = self._labels("a confusion matrix")
        values, targets, weights = self._scored()
        pairs = zip(map(len, classes), targets.values.T, winners(values, classes).T, strict=True)
        return [
            np.bincount(truth.astype(np.intp) * size + guess, weights, size**2).reshape(size, size)
            for size, truth, guess in pairs
        ]

    def score(self, scoring: Any = None) -> float:
        """Score the out-of-bag predictions.

        Parameters
        ----------
        scoring : str, scorer or callable, optional
            A scikit-learn scorer or its name, such as "roc_auc" or "neg_log_loss", or a function
            `metric(y_true, y_pred)`. The default is accuracy or R². For a name such as "f1", the
            positive class is the label 1, or else the second class.
        """
        return score_values(scoring, *self._scored())

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the error against the number of members, and return the axes."""
        return draw_curve(self.curve, self._classes is not None, ax)

    def __repr__(self) -> str:
        return report_text(self)


def scored_rows(counts: Codes, weights: Floats | None) -> Array:
    """A mask of the rows that were out of some bag and have some weight."""
    return counts > 0 if weights is None else (counts > 0) & (weights > 0)
