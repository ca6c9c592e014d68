"""Fitting an ensemble: prepare a plan, grow its members, and finish with the accounts."""

import warnings
from typing import Any, Self

from sklearn.exceptions import DataConversionWarning

from bagrs._core import OutOfBag
from bagrs._estimators.arrays import Floats, row_count
from bagrs._estimators.base import Classifier
from bagrs._estimators.ensemble import MIXED_HISTORY, FittedEnsemble
from bagrs._estimators.growth import Grower, Growth
from bagrs._estimators.parameters import draw_seed, is_integer
from bagrs._estimators.plan import Plan, TreePlan
from bagrs._estimators.sampling import row_sampling, why_no_row_is_left_out
from bagrs._estimators.scoring import is_scorer, numbered, score_values
from bagrs._estimators.targets import Targets, as_array, read_targets, renumber
from bagrs._estimators.weights import read_sample_weight, with_class_weight
from bagrs._insight.ensemble_mixin import EnsembleInsightMixin
from bagrs._runtime import progress_bar
from bagrs._table import Schema


class Ensemble(EnsembleInsightMixin, FittedEnsemble):
    """Members fitted on resamples of the rows."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Fit the members. If this fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array, frame or sparse matrix
            Rows by columns. Text, categories, dates and missing values need no preparation.
        y : array-like of shape (rows,) or (rows, outputs)
        sample_weight : array-like of shape (rows,), optional
            A row's expected presence in a bag, and its part in the out-of-bag figures, are
            proportional to its weight.
        groups : array-like of shape (rows,), optional
            Rows of one group enter or leave a bag together. With `scheme="stratified"`, the strata.
        """
        return self._run(self._prepare(X, y, sample_weight, groups))

    def _prepare(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> TreePlan:
        """Check and encode everything. The estimator does not change."""
        self._check_parameters()
        tree = self._tree_parameters()
        if self._resumes():
            self._check_same_members(trees=True)
            schema, matrix = self._schema, self._encode(X)
        else:
            schema, matrix = Schema.learn(X, tree["categorical_features"], sample_weight)
        targets = self._read_targets(y, row_count(matrix))
        weights = read_sample_weight(sample_weight, len(targets.values))
        sampling = self._sampling(targets, weights, groups, schema.n_columns)
        return TreePlan(schema, matrix, tree, targets, weights, self._choose_seed(), sampling)

    def _run(self, plan: Plan, grow: Grower | None = None) -> Self:
        """Grow what is missing and finish. `grow` may stand in for `Plan.grow`."""
        checksums = plan.fingerprint(self._threads()), plan.recipe()
        resumes = self._resumes()
        mixed = resumes and checksums != (self._fingerprint, self._recipe)
        why_no_oob = self._why_no_oob(plan, mixed)
        growth = self._start(plan, keeps_oob=why_no_oob is None)
        grow = grow or type(plan).grow
        if self.n_estimators == "auto":
            if why_no_oob is not None:
                raise ValueError(
                    f"n_estimators='auto' needs the out-of-bag error, but {why_no_oob}"
                )
            with progress_bar(None, plan.unit, self.verbose) as progress:
                growth.grow_until_settled(grow, progress)
        else:
            with progress_bar(int(self.n_estimators), plan.unit, self.verbose) as progress:
                growth.grow_to(int(self.n_estimators), grow, progress)
        if mixed and len(growth.parts) == 1:
            return self  # no member saw the new data

        draft = self._draft()
        draft._fingerprint, draft._recipe = checksums[0], None if mixed else checksums[1]
        draft._finish(growth, why_no_oob)
        return self._adopt(draft)

    def _resumes(self) -> bool:
        return bool(self.warm_start) and self.__sklearn_is_fitted__()

    def _check_same_members(self, trees: bool) -> None:
        if trees == (self._forest is None):
            raise ValueError("a warm start cannot mix the engine's trees with other learners")

    def _choose_seed(self) -> int:
        if self._resumes() and not is_integer(self.random_state):
            return self._seed
        return draw_seed(self.random_state)

    def _read_targets(self, y: Any, n_rows: int) -> Targets:
        given = None if y is None else as_array(y, "y")
        targets = read_targets(given, n_rows, isinstance(self, Classifier))
        if given is not None and given.shape[1:] == (1,):
            warnings.warn(
                "A column-vector y was passed when a 1d array was expected; it is read as one.",
                DataConversionWarning,
                stacklevel=4,
            )
        if not self._resumes():
            return targets
        if targets.n_outputs != self.n_outputs_:
            raise ValueError(
                f"a warm start needs {self.n_outputs_} outputs as before; y has {targets.n_outputs}"
            )
        return targets if self._classes is None else renumber(targets, self._classes)

    def _sampling(
        self, targets: Targets, weights: Floats | None, groups: Any, n_columns: int
    ) -> dict[str, Any]:
        """The keywords of `Bags`."""
        sampling = row_sampling(vars(self), targets, groups)
        class_weight = self._class_weight(targets)
        if class_weight == "balanced_subsample" and sampling["scheme"] is not None:
            return sampling | {"weights": weights, "balance": targets.values}
        weights = with_class_weight(class_weight, targets, weights, balance_weights=True)
        return sampling | {"weights": weights}

    def _class_weight(self, targets: Targets) -> Any:
        return getattr(self, "class_weight", None)

    def _why_no_oob(self, plan: Plan, mixed: bool) -> str | None:
        if not self.oob_score:
            return "oob_score is False"
        demanded = self.oob_score != "auto"
        if reason := why_no_row_is_left_out(plan.sampling["scheme"]):
            if demanded:
                raise ValueError(f"oob_score={self.oob_score!r} cannot be met: {reason}")
            return reason
        if mixed:
            return MIXED_HISTORY
        if not (demanded or isinstance(plan, TreePlan) or self.n_estimators == "auto"):
            return "they cost a prediction per member for this learner; fit with oob_score=True"
        return None

    def _votes_hard(self) -> bool:
        return getattr(self, "voting", "soft") == "hard"

    def _start(self, plan: Plan, keeps_oob: bool) -> Growth:
        """A growth that holds what an earlier fit left, if this is a warm start."""
        resumes, hard = self._resumes(), self._votes_hard()
        if resumes and self.n_estimators != "auto":
            if self.n_estimators < len(self):
                raise ValueError(
                    f"a warm start cannot remove members: n_estimators={self.n_estimators}, "
                    f"and {len(self)} are fitted"
                )
            if self.n_estimators == len(self):
                warnings.warn(
                    "Warm-start fitting without increasing n_estimators adds nothing.", stacklevel=4
                )
        accounts = carried = None
        if keeps_oob:
            if resumes and hard == self._hard:
                # Taken, not shared: a fit that fails leaves them half updated.
                carried = self._cache.pop("accounts", None)
            targets = plan.targets
            accounts = carried or OutOfBag(
                targets.values, targets.class_counts, plan.sample_weight, hard
            )
        growth = Growth(plan, accounts, self._threads())
        if resumes:
            growth.add(self._members(), accounted=carried is not None)
        return growth

    def _finish(self, growth: Growth, why_no_oob: str | None) -> None:
        """Give this draft the fitted state."""
        plan = growth.plan
        self._set_outputs(plan.targets.classes, plan.targets.n_outputs)
        self._bags, self._seed, self._scheme = plan.bags, plan.seed, plan.sampling["scheme"]
        self._hard = self._votes_hard()
        self._set_members(plan, plan.join(growth.parts))

        report = growth.report(self._settings(plan, growth.size))
        self._oob = report or why_no_oob or "no row of any weight was left out of any bag"
        self._oob_score = None
        if self.warm_start:
            self._cache["accounts"] = growth.accounts
        if not self.oob_score or self.oob_score == "auto":
            return
        if report is None:
            warnings.warn(f"there are no out-of-bag figures: {self._oob}", stacklevel=4)
            return
        if unscored := int((report.counts == 0).sum()):
            warnings.warn(
                f"Some inputs do not have OOB scores: {unscored} rows are in every bag, and are "
                "left out of the figures. More members would reach them.",
                stacklevel=4,
            )
        if is_scorer(self.oob_score):
            self._oob_score = report.score(self.oob_score)
        elif callable(self.oob_score):
            # As in scikit-learn, the function sees class numbers.
            values, targets, weights = report._scored()
            self._oob_score = score_values(self.oob_score, values, numbered(targets), weights)

    def _set_members(self, plan: Any, members: Any) -> None:
        self._set_columns(plan.schema)
        self._forest, self._options = members, plan.options
        if getattr(self, "keep_targets", False):
            if self._recipe is None:
                raise ValueError(f"keep_targets needs every member's rows, but {MIXED_HISTORY}")
            self._keep_targets(plan.matrix, plan.targets.values)

    def _settings(self, plan: Plan, size: int) -> dict[str, str]:
        settings = plan.describe(size)
        if plan.sampling["scheme"] != "iid":
            length = plan.sampling.get("block_length")
            blocks = "" if length is None else f", blocks of {length:.4g}"
            settings["Scheme"] = f"{plan.sampling['scheme']}{blocks}"
        if plan.targets.classes is not None:
            settings["Voting"] = self.voting
        return settings
