"""The method that needs bags."""

from typing import Any

from bagrs._estimators.ensemble import FittedEnsemble
from bagrs._estimators.parameters import Seed
from bagrs._insight.importance import measure_importance
from bagrs._insight.importance_result import Importance
from bagrs._insight.mixin import InsightMixin


class EnsembleInsightMixin(InsightMixin, FittedEnsemble):
    """Adds out-of-bag permutation importance."""

    def oob_importance(
        self,
        X: Any,
        y: Any,
        scoring: Any = None,
        features: Any = None,
        *,
        random_state: Seed = None,
    ) -> Importance:
        """How much worse each member does on its out-of-bag rows when a column is permuted.

        Parameters
        ----------
        X, y
            The training data, with the same rows in the same order.
        scoring : str, scorer or callable, optional
            A scikit-learn scorer or its name, or a function `metric(y_true, y_pred)` for which
            greater is better. The importance is the fall in each member's score. The default, which
            is much the fastest, is the rise in its error rate or mean squared error.
        features : list or dict, optional
            The columns to measure, by name or position; the default is all. A dict such as
            `{"place": ["latitude", "longitude"]}` names groups that are permuted together.
        random_state : int, RandomState or Generator, optional
            Draws other permutations than those that the model's own seed fixes.

        Returns
        -------
        Importance
            With `importances_mean`, `standard_error` and `plot()`. It prints as a sorted table.
        """
        return measure_importance(self, X, y, scoring, features, random_state)
