"""Members that are not the engine's trees: any scikit-learn estimator or pipeline."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from bagrs._core import OutOfBag
from bagrs._estimators.arrays import Array, Floats, checksum
from bagrs._estimators.plan import Plan, Progress
from bagrs._estimators.targets import Targets, as_labels


def as_table(X: Any) -> Any:
    """X in a form whose rows can be picked. Frames stay frames, and a list of texts is rows."""
    if sparse.issparse(X):
        table = X.tocsr()
    elif nw.dependencies.is_into_dataframe(X):
        table = X
    else:
        table = np.asarray(X)
        if table.dtype.kind == "U" and not isinstance(X, np.ndarray):
            table = np.asarray(X, dtype=object)  # or numbers among the text would become text
    if not table.shape or table.shape[0] == 0:
        raise ValueError(f"X must have at least one row; got shape {table.shape}")
    if table.shape[1:] == (0,):
        raise ValueError(
            f"X has 0 feature(s) (shape={table.shape}) while a minimum of 1 is required."
        )
    return table


def table_fingerprint(table: Any) -> int:
    if sparse.issparse(table):
        return checksum(table.data, table.indices, table.indptr)
    if isinstance(table, np.ndarray):
        return checksum(table)
    frame = nw.from_native(table, eager_only=True)
    return checksum(*(column.to_numpy() for column in frame.iter_columns()))


def prediction_method(estimator: Any, classify: bool, hard: bool) -> str:
    soft = classify and not hard and hasattr(estimator, "predict_proba")
    return "predict_proba" if soft else "predict"


class Learner(NamedTuple):
    """A fitted member, and the columns that it takes (None: all)."""

    estimator: Any
    columns: Array | None

    def own_columns(self, table: Any) -> Any:
        return table if self.columns is None else _safe_indexing(table, self.columns, axis=1)

    def predict(
        self, table: Any, class_counts: list[int] | None, hard: bool, **params: Any
    ) -> Floats:
        """Rows by width, over all classes even if the member's bag lacked some."""
        n_rows = table.shape[0]
        method = prediction_method(self.estimator, class_counts is not None, hard)
        if isinstance(self.estimator, DummyClassifier):
            params = {}
        answer = getattr(self.estimator, method)(self.own_columns(table), **params)
        if class_counts is None:
            return np.ascontiguousarray(answer, np.float64).reshape(n_rows, -1)
        shares = np.zeros((n_rows, sum(class_counts)))
        starts = np.cumsum([0, *class_counts[:-1]])
        if method == "predict":
            votes = np.asarray(answer).reshape(n_rows, -1).astype(np.intp)
            np.put_along_axis(shares, starts + votes, 1.0, axis=1)
        elif len(class_counts) == 1:
            shares[:, np.asarray(self.estimator.classes_, np.intp)] = answer
        elif isinstance(answer, list):
            for start, seen, part in zip(starts, self.estimator.classes_, answer, strict=True):
                shares[:, start + np.asarray(seen, np.intp)] = part
        else:  # a multilabel learner gives the chance of each output's second class
            shares[:, starts] = 1 - answer
            two = np.array(class_counts) > 1
            shares[:, starts[~two]], shares[:, starts[two] + 1] = 1.0, answer[:, two]
        return shares


def each_prediction(
    learners: Sequence[Learner],
    table: Any,
    class_counts: list[int] | None,
    hard: bool,
    params: dict[str, Any],
    n_jobs: int | None,
) -> Iterator[Floats]:
    """Each member's predictions, in order, so that their sum does not depend on `n_jobs`."""
    yield from Parallel(n_jobs, prefer="threads", return_as="generator")(
        delayed(learner.predict)(table, class_counts, hard, **params) for learner in learners
    )


def mean_decision(
    learners: Sequence[Learner], table: Any, n_classes: int, params: dict[str, Any]
) -> Floats:
    """The mean decision function. A class that no member could weigh gets -inf."""
    total: Any = None
    voters: Any = None
    for learner in learners:
        if isinstance(learner.estimator, DummyClassifier):
            continue
        scores = learner.estimator.decision_function(learner.own_columns(table), **params)
        seen = np.asarray(learner.estimator.classes_, np.intp)
        known: Any = 1
        if scores.ndim == 1 and n_classes > 2:
            scores = np.column_stack([-scores, scores])
        if len(seen) < n_classes and scores.shape[1:] == seen.shape:
            known = np.isin(np.arange(n_classes), seen).astype(int)
            scores, partial = np.zeros((len(scores), n_classes)), scores
            scores[:, seen] = partial
        total, voters = (scores, known) if total is None else (total + scores, voters + known)
    if total is None:
        raise ValueError("no member has a decision function: every bag held a single class")
    return np.where(voters > 0, total / np.maximum(voters, 1), -np.inf)


class LearnerPlan(Plan):
    """Clones of `template`. Each is given only its bag's rows, so it cannot learn from the rest."""

    def __init__(
        self,
        table: Any,
        n_columns: int,
        targets: Targets,
        sample_weight: Floats | None,
        seed: int,
        sampling: dict[str, Any],
        *,
        template: Any,
        fit_params: dict[str, Any],
        hard: bool,
        n_jobs: int | None,
    ) -> None:
        super().__init__(targets, sample_weight, n_columns, seed, sampling)
        self.table = table
        self.template = template
        self.fit_params = fit_params
        self.hard = hard
        self.n_jobs = n_jobs
        self.pairwise = get_tags(template).input_tags.pairwise
        if self.pairwise and "columns_per_member" in sampling:
            raise ValueError("the columns of a precomputed X are rows, and cannot be sampled apart")
        if get_config()["enable_metadata_routing"]:
            routing = get_routing_for_object(template)
            self.takes_weights = bool(routing.consumes("fit", ["sample_weight"]))
        else:
            self.takes_weights = has_fit_parameter(template, "sample_weight")

    def grow(self, start: int, stop: int, threads: int, progress: Progress = None) -> list[Learner]:
        jobs = (self._job(member) for member in range(start, stop))
        learners = []
        for learner in Parallel(self.n_jobs, return_as="generator")(jobs):
            learners.append(learner)
            if progress is not None:
                progress(len(learners))
        return learners

    def _job(self, member: int) -> Any:
        weights = self.bags.weights(member)
        rows = np.flatnonzero(weights)
        if not self.takes_weights:
            if (weights % 1).any():
                raise ValueError(
                    f"these bags have fractional weights, and {type(self.template).__name__} takes "
                    "no sample_weight; use bootstrap=True and a scheme other than 'bayesian'"
                )
            rows = rows.repeat(weights[rows].astype(np.intp))
        params = {name: self._for_rows(value, rows) for name, value in self.fit_params.items()}
        if self.takes_weights:
            params["sample_weight"] = weights[rows]
        y = as_labels(self.targets.values[rows], None)
        estimator = self._seeded_clone(member)
        if self.targets.classes is not None:
            y = y.astype(np.intp)
            if (y == y[0]).all():  # many classifiers refuse a single class
                estimator, params = DummyClassifier(), {}
        columns = rows if self.pairwise else None
        if "columns_per_member" in self.sampling:
            columns = self.bags.columns(member).astype(np.intp)
        return delayed(_fit)(Learner(estimator, columns), self.table, rows, y, params)

    def _for_rows(self, value: Any, rows: Array) -> Any:
        shape = (len(value),) if isinstance(value, list) else getattr(value, "shape", ())
        return _safe_indexing(value, rows) if shape[:1] == self.table.shape[:1] else value

    def _seeded_clone(self, member: int) -> Any:
        estimator = clone(self.template)
        names = sorted(n for n in estimator.get_params() if n.split("__")[-1] == "random_state")
        seeds = np.random.SeedSequence(self.seed, spawn_key=[member]).generate_state(len(names))
        return estimator.set_params(**dict(zip(names, (seeds >> 1).tolist(), strict=True)))

    def join(self, parts: Sequence[list[Learner]]) -> list[Learner]:
        return [learner for part in parts for learner in part]

    def account(self, accounts: OutOfBag, members: list[Learner], start: int, threads: int) -> None:
        jobs = (delayed(self._left_out)(start + k, learner) for k, learner in enumerate(members))
        for rows, values in Parallel(self.n_jobs, prefer="threads", return_as="generator")(jobs):
            accounts.add_member(rows.astype(np.uint32), values)

    def _left_out(self, member: int, learner: Learner) -> tuple[Array, Floats]:
        rows = np.flatnonzero(self.bags.weights(member) == 0)
        counts = self.targets.class_counts
        if not rows.size:
            return rows, np.empty((0, sum(counts) if counts else self.targets.n_outputs))
        return rows, learner.predict(_safe_indexing(self.table, rows), counts, self.hard)

    def fingerprint(self, threads: int) -> int:
        return table_fingerprint(self.table)

    def describe(self, size: int) -> dict[str, str]:
        return {"Members": f"{size:,} of {type(self.template).__name__}"}


def _fit(learner: Learner, table: Any, rows: Array, y: Array, params: dict[str, Any]) -> Learner:
    learner.estimator.fit(learner.own_columns(_safe_indexing(table, rows)), y, **params)
    return learner
