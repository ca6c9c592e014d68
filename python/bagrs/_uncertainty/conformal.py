"""Conformal calibration on out-of-bag predictions, for one output at a time."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Candidates for the part of an interval's width that is the same for all rows. None is zero, or
# a row on which the members happen to agree would get an interval of no width.
_CONSTANT_SHARES = (1.0, 0.75, 0.5, 0.35, 0.2, 0.1, 0.05)

# Damps spreads above the typical one, or a few vast intervals undo the saving on prices.
_SPREAD_POWER = 0.7

# Keeps rounding from deciding whether 9 of 10 rows reach a coverage of 0.9.
_ROUNDING = 1e-12


def check_coverage(coverage: Any) -> float:
    if not (isinstance(coverage, Real) and 0 < float(coverage) < 1):
        raise ValueError(f"coverage must lie between 0 and 1, such as 0.9; got {coverage!r}")
    return float(coverage)


class Rows(NamedTuple):
    """For each training row: its weight, its cluster, and the members that left it out."""

    weights: Array
    clusters: Array
    members: Array

    def where(self, mask: Array) -> "Rows":
        return Rows(self.weights[mask], self.clusters[mask], self.members[mask])


class Scores:
    """How badly the out-of-bag rows were predicted, and so how badly a new row may be."""

    def __init__(self, scores: Array, rows: Rows) -> None:
        order = np.argsort(scores, kind="stable")
        self._sorted = np.append(scores[order], np.inf)
        weights = rows.weights / rows.weights.max(initial=0)
        totals = np.bincount(np.unique(rows.clusters, return_inverse=True)[1], weights)
        # Kish's effective size: the number of rows, if they are independent and weigh the same.
        self.size = float(totals.sum() ** 2 / np.square(totals).sum()) if len(scores) else 0.0
        # The new row is one more, and may be the worst of all.
        self._levels = np.cumsum(weights[order]) / weights.sum() * self.size / (self.size + 1)

    def bound(self, coverage: float) -> float:
        """What a new row's score stays within, with this probability; inf if rows are too few."""
        return float(self._sorted[self._levels.searchsorted(coverage - _ROUNDING)])


class Intervals:
    """Widths that mix a constant with the members' spread, in the way that fits the misses best."""

    def __init__(self, misses: Array, spread: Array, rows: Rows) -> None:
        spread = _debiased(spread, rows.members)
        self._typical_spread = float(np.average(spread, weights=rows.weights))

        def laplace_loss(share: float) -> float:
            scale = self._scale(spread, share)
            typical_miss = np.average(misses / scale, weights=rows.weights)
            return float(np.log(typical_miss) + np.average(np.log(scale), weights=rows.weights))

        self._share = min(_CONSTANT_SHARES, key=laplace_loss) if misses.any() else 1.0
        self._scores = Scores(misses / self._scale(spread, self._share), rows)

    def _scale(self, spread: Array, share: float) -> Array:
        relative = spread / (self._typical_spread or np.inf)
        damped: Array = np.minimum(relative, relative**_SPREAD_POWER)
        return share + (1 - share) * damped

    def half_widths(self, spread: Array, members: int, coverage: float) -> Array:
        bound = self._scores.bound(coverage)
        if bound == np.inf:
            needed = np.ceil(coverage / (1 - coverage) * (1 - _ROUNDING))
            raise ValueError(
                f"coverage={coverage} needs at least {needed:.0f} independent out-of-bag rows; "
                f"allowing for weights and groups, this model has {self._scores.size:.4g}"
            )
        return bound * self._scale(_debiased(spread, members), self._share)


def _debiased(spread: Array, members: Array | int) -> Array:
    """From ddof 0 to ddof 1: an out-of-bag row hears from fewer members than a new one."""
    return np.asarray(spread * np.sqrt(members / np.maximum(members - 1.0, 1)))


class Sets:
    """The least probability at which each class enters a set."""

    def __init__(self, probabilities: Array, truth: Array, rows: Rows) -> None:
        own = probabilities[np.arange(len(truth)), truth]
        heard = rows.members > 0
        # A few members agree more easily than all of them, so unanimity gives up half a vote.
        own = np.where(own == 1, 1 - 0.5 / np.maximum(rows.members, 1), own)
        scores = np.where(heard, -own, np.inf)
        n_classes = probabilities.shape[1]
        masks = (heard & (truth == code) for code in range(n_classes))
        self._by_class = [Scores(scores[mask], rows.where(mask)) for mask in masks]
        # Dropping a class that is in every bag would hide it, so its rows count as missed.
        counted = heard | (np.bincount(truth[heard], minlength=n_classes) == 0)[truth]
        self._overall = Scores(scores[counted], rows.where(counted))

    def holds(self, probabilities: Array, coverage: float, by_class: bool) -> NDArray[np.bool_]:
        scores = self._by_class if by_class else [self._overall]
        return probabilities >= -np.array([each.bound(coverage) for each in scores])
