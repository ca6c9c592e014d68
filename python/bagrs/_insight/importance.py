"""Out-of-bag permutation importance: who judges each member, and what is measured."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer
from sklearn.utils import _safe_indexing

from bagrs._core import Juries, Permutations
from bagrs._estimators.arrays import Codes, Floats, row_count
from bagrs._estimators.ensemble import FittedEnsemble
from bagrs._estimators.parameters import Seed, draw_seed, is_integer
from bagrs._estimators.sampling import why_no_row_is_left_out
from bagrs._estimators.scoring import is_scorer, score_values
from bagrs._estimators.targets import Targets, read_targets, row_losses
from bagrs._insight.features import Layer, layers, read_features
from bagrs._insight.importance_result import Importance
from bagrs._insight.tables import named_columns, with_borrowed

# A member's predictions for its ring, and for each group that may change them, what they become.
_Trials = tuple[Floats, Iterator[tuple[int, Floats]]]


def measure_importance(
    model: FittedEnsemble, X: Any, y: Any, scoring: Any, features: Any, random_state: Seed
) -> Importance:
    bags = model._known_bags()
    if is_integer(random_state) and not 0 <= draw_seed(random_state) < 2**64:
        raise ValueError(f"random_state must be from 0 to 2**64 - 1; got {random_state!r}")
    if reason := why_no_row_is_left_out(model._scheme):
        raise ValueError(f"oob_importance needs out-of-bag rows, but {reason}")
    measure = _measure_name(scoring, model._classes is not None)
    table, forest = model._training_matrix(X), model._forest
    n_rows = table.shape[0] if forest is None else row_count(table)
    schema = named_columns(model, table, "oob_importance") if forest is None else model._schema
    names, groups = read_features(features, schema)
    targets, weights = _training_targets(model, y, n_rows), _row_weights(model, n_rows)
    juries = Juries(bags, weights, None if random_state is None else draw_seed(random_state))
    permutations = None if forest is None else Permutations(forest, table, juries)
    divided = list(layers(groups, schema.n_columns))

    falls = np.full((len(groups), len(model)), np.nan)
    if permutations is not None and scoring is None:
        for layer in divided:
            falls[layer.groups] = permutations.error_increases(
                targets.values,
                targets.class_counts,
                layer.group_of,
                len(layer.groups),
                model._threads(),
            ).T
    else:
        for member in range(len(model)):
            ring = juries.ring(member)
            if not ring.size:
                continue
            if permutations is None:
                trials = [_learner_trials(model, member, table, ring, groups, targets)]
            else:
                trials = [_tree_trials(permutations, member, each, model._hard) for each in divided]
            truth = Targets(targets.values[ring], targets.classes)
            pairs = weights[ring] * weights[np.roll(ring, -1)]
            falls[:, member] = _falls(scoring, trials, truth, pairs, len(groups))
    if np.isnan(falls).all():
        raise ValueError(
            f"none of the {len(model)} members has enough out-of-bag rows to measure the {measure}"
        )
    return Importance(names, falls, measure)


def _measure_name(scoring: Any, classify: bool) -> str:
    if scoring is None:
        return "rise in error rate" if classify else "rise in mean squared error"
    if is_scorer(scoring):
        get_scorer(scoring)  # refuses an unknown name before any work
        return f"fall in {scoring if isinstance(scoring, str) else 'score'}"
    if not callable(scoring):
        raise ValueError(f"scoring must be a scorer, its name or a function; got {scoring!r}")
    return f"fall in {getattr(scoring, '__name__', 'score')}"


def _training_targets(model: FittedEnsemble, y: Any, n_rows: int) -> Targets:
    targets = read_targets(y, n_rows, model._classes is not None)
    same = targets.n_outputs == model.n_outputs_ and all(
        given.tolist() == known.tolist()
        for given, known in zip(targets.classes or [], model._classes or [], strict=True)
    )
    if not (
        same and (isinstance(model._oob, str) or (targets.values == model._oob._targets).all())
    ):
        raise ValueError("y must be the training targets, with the same rows in the same order")
    return targets


def _row_weights(model: FittedEnsemble, n_rows: int) -> Floats:
    """Weights under which the out-of-bag rows stand for the training rows."""
    if not Juries.are_uneven(model._bags):
        return np.ones(n_rows)
    report = model._oob
    if isinstance(report, str):
        raise ValueError(
            "these bags leave some rows out more often than others, and oob_importance corrects "
            f"for that with the out-of-bag figures, of which there are none: {report}"
        )
    weights = 1.0 if report._weights is None else report._weights / report._weights.max()
    return np.asarray(weights / report.counts.clip(1))


def _tree_trials(permutations: Permutations, member: int, layer: Layer, hard: bool) -> _Trials:
    intact, groups, places, changed = permutations.predictions(
        member, layer.group_of, len(layer.groups), hard
    )

    def permuted() -> Iterator[tuple[int, Floats]]:
        order = np.argsort(groups)
        found, starts = np.unique(groups[order], return_index=True)
        for group, changes in zip(found, np.split(order, starts)[1:], strict=True):
            values = intact.copy()
            values[places[changes]] = changed[changes]
            yield layer.groups[group], values

    return intact, permuted()


def _learner_trials(
    model: FittedEnsemble,
    member: int,
    table: Any,
    ring: Codes,
    groups: list[list[int]],
    targets: Targets,
) -> _Trials:
    learner, rows = model._learners[member], _safe_indexing(table, ring.astype(np.intp))
    donors = np.roll(np.arange(len(ring)), -1)

    def predict(rows: Any) -> Floats:
        return learner.predict(rows, targets.class_counts, model._hard)

    return predict(rows), (
        (group, predict(with_borrowed(rows, columns, donors)))
        for group, columns in enumerate(groups)
        if learner.columns is None or np.isin(columns, learner.columns).any()
    )


def _falls(
    scoring: Any, trials: list[_Trials], truth: Targets, weights: Floats, n_groups: int
) -> Floats:
    """The fall in one member's score for each group; NaN if its rows give it no score."""
    uneven = None if weights.min() == weights.max() else weights

    def score(values: Floats) -> float:
        if scoring is None:
            return -float(np.average(row_losses(values, truth), weights=uneven))
        return score_values(scoring, values, truth, uneven)

    try:
        before = score(trials[0][0])
    except ValueError:
        # Scorers of probabilities refuse rows among which a class does not occur.
        present = [len(np.unique(codes)) for codes in truth.values.T]
        if truth.classes is None or present == truth.class_counts:
            raise
        before = np.nan
    if not np.isfinite(before):
        return np.full(n_groups, np.nan)
    falls = np.zeros(n_groups)
    for _, permuted in trials:
        for group, values in permuted:
            falls[group] = before - score(values)
    return falls
