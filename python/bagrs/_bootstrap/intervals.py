"""Confidence limits for one component of a statistic.

Each function takes `levels`, the chances that the true value lies below each limit.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from bagrs import _core
from bagrs._bootstrap.checks import Floats, check_choice, check_confidence
from bagrs._bootstrap.design import JACKKNIFE_SCHEMES

_METHODS = {name.lower(): name for name in ("percentile", "basic", "normal", "BCa", "studentized")}
_NORMAL = NormalDist()


class ConfidenceInterval(NamedTuple):
    """Limits with the shape of the estimate. The open side of a one-sided interval is infinite."""

    low: float | Floats
    high: float | Floats


class Request(NamedTuple):
    """A checked choice of interval."""

    confidence_level: float
    method: str
    alternative: str

    @classmethod
    def checked(
        cls, confidence_level: float, method: str | None, alternative: str, scheme: str
    ) -> "Request":
        if method is None:
            method = "BCa" if scheme in JACKKNIFE_SCHEMES else "percentile"
        method = _METHODS[check_choice("method", str(method).lower(), _METHODS)]
        if (method == "BCa" and scheme not in JACKKNIFE_SCHEMES) or (
            method == "studentized" and scheme == "bayesian"
        ):
            raise ValueError(f"{method} intervals are not valid for {scheme!r}: use 'percentile'")
        check_choice("alternative", alternative, ("two-sided", "less", "greater"))
        return cls(check_confidence(confidence_level), method, alternative)

    def levels(self) -> list[float]:
        """The levels of the finite limits, kept strictly between 0 and 1."""
        miss = min(max(1 - self.confidence_level, 2**-52), 1 - 2**-52)
        if self.alternative == "two-sided":
            return [miss / 2, 1 - miss / 2]
        return [miss if self.alternative == "greater" else 1 - miss]

    def both_limits(self, limits: list[float]) -> list[float]:
        if self.alternative == "two-sided":
            return limits
        return [*limits, math.inf] if self.alternative == "greater" else [-math.inf, *limits]


def basic(levels: list[float], replicates: Floats, estimate: float) -> list[float]:
    return studentized(levels, replicates - estimate, estimate, 1.0)


def normal(levels: list[float], estimate: float, standard_error: float) -> list[float]:
    return [estimate + _NORMAL.inv_cdf(level) * standard_error for level in levels]


def bca(
    levels: list[float], replicates: Floats, share_below: float, acceleration: float
) -> list[float]:
    # If all replicates lie on one side, count half of one on the other.
    least = 0.5 / len(replicates)
    bias = _NORMAL.inv_cdf(min(max(share_below, least), 1 - least))
    adjusted = []
    for level in levels:
        shifted = bias + _NORMAL.inv_cdf(level)
        stretch = 1 - acceleration * shifted
        # Past its pole the formula would swap the tails.
        adjusted.append(
            _NORMAL.cdf(bias + shifted / stretch) if stretch > 0 else float(shifted > 0)
        )
    return _core.replicate_quantiles(replicates, adjusted)


def studentized(levels: list[float], pivots: Floats, estimate: float, scale: float) -> list[float]:
    pivots = pivots[~np.isnan(pivots)]
    if scale == 0 or len(pivots) == 0:
        return [estimate if scale == 0 else math.nan for _ in levels]
    quantiles = _core.replicate_quantiles(pivots, [1 - level for level in levels])
    return [estimate - scale * pivot for pivot in quantiles]
