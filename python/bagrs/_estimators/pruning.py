"""Choosing how far to prune a tree, by cross-validation."""

import copy

import numpy as np

from bagrs._core import Bags, Forest
from bagrs._estimators.arrays import Array, Codes, Floats, take_rows
from bagrs._estimators.plan import TreePlan
from bagrs._estimators.targets import Targets, mean_and_error, row_losses

_FOLDS = 10
# Each candidate costs a pruning per fold. This many keeps every small tree, and spaces the large
# ones about a tenth apart in size.
_MOST_CANDIDATES = 80
_WIDEST_SPAN = 1e70


def cross_validated_alpha(
    plan: TreePlan, tree: Forest, groups: Codes | None, threads: int
) -> float:
    """The strongest pruning whose held-out error is within one standard error of the least."""
    _check_scale(plan.targets)
    alphas = _candidates(tree.pruning_path(0)[0])
    n_rows = len(plan.targets.values)
    weights = np.ones(n_rows) if plan.sampling["weights"] is None else plan.sampling["weights"]
    rows = np.flatnonzero(weights)
    units = np.unique(rows if groups is None else groups[rows], return_inverse=True)[1]
    if len(alphas) == 1:
        return float(alphas[0])
    if units.max() == 0:
        raise ValueError("ccp_alpha='cv' needs at least two groups to hold one out; got 1")
    shuffled = np.random.default_rng(plan.seed).permutation(int(units.max()) + 1)
    folds = shuffled[units] % _FOLDS

    # Rows of one group err together, so the groups are the independent losses.
    unit_weights: Array = np.bincount(units, weights[rows])
    unit_losses = np.zeros((len(alphas), len(unit_weights)))
    power = 1 if plan.options["criterion"] == "absolute_error" else 2
    for fold in np.unique(folds):
        held = rows[folds == fold]
        held_units, positions = np.unique(units[folds == fold], return_inverse=True)
        subtree = _grow_without(plan, weights, held, threads)
        matrix = take_rows(plan.matrix, held)
        truth = Targets(plan.targets.values[held], plan.targets.classes)
        # Subtrees are nested, so each is cut from the last, which is far smaller than the whole.
        for totals, alpha in zip(unit_losses[::-1], alphas[::-1], strict=True):
            subtree = subtree.pruned(alpha)
            losses = row_losses(subtree.predict(matrix, False, threads), truth, power)
            totals[held_units] = np.bincount(positions, losses * weights[held])

    errors, margins = np.transpose(
        [mean_and_error(totals / unit_weights, unit_weights) for totals in unit_losses]
    )
    best = errors.argmin()
    return float(alphas[errors <= errors[best] + margins[best]].max())


def _check_scale(targets: Targets) -> None:
    """The standard error of squared errors takes fourth powers of y, which must fit in a double."""
    span = float(targets.values.max()) - float(targets.values.min())
    if span and not 1 / _WIDEST_SPAN <= span <= _WIDEST_SPAN:
        raise ValueError(
            f"ccp_alpha='cv' needs y to span {1 / _WIDEST_SPAN:g} to {_WIDEST_SPAN:g}; "
            f"it spans {span:g}, so rescale it"
        )


def _candidates(path: Floats) -> Floats:
    """One alpha inside the range of each subtree on the path, the largest first."""
    edges = np.unique(np.maximum(path, 0))
    # Well past the last edge, so that the folds' trees are cut back to their roots too.
    alphas: Floats = np.append(np.sqrt(edges[:-1]) * np.sqrt(edges[1:]), 2 * edges[-1])[::-1]
    if len(alphas) <= _MOST_CANDIDATES:
        return alphas
    ranks: Array = np.unique(np.geomspace(1, len(alphas), _MOST_CANDIDATES).round().astype(int))
    return alphas.take(ranks - 1)


def _grow_without(plan: TreePlan, weights: Floats, held: Codes, threads: int) -> Forest:
    kept = weights.copy()
    kept[held] = 0
    fold = copy.copy(plan)
    fold.bags = Bags(len(kept), plan.schema.n_columns, plan.seed, weights=kept)
    return fold.grow(0, 1, threads)
