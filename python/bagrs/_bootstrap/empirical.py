"""The empirical distribution function."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bagrs._bootstrap.checks import Floats, Seed, as_floats, check_confidence
from bagrs._bootstrap.samples import read_sample
from bagrs._plotting import axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class Steps:
    """A right-continuous step function.

    Attributes
    ----------
    x : ndarray
        Where it steps, in increasing order.
    heights : ndarray
        Its value before the first step, and then from each step on.
    """

    x: Floats
    heights: Floats

    @property
    def y(self) -> Floats:
        """The value at each of `x`."""
        return self.heights[1:]

    def __call__(self, t: Any) -> float | Floats:
        points = as_floats("t", t)
        heights = self.heights[np.searchsorted(self.x, points, side="right")]
        return _plain(np.where(np.isnan(points), np.nan, heights))


class Band(NamedTuple):
    """Step functions between which the whole of the true distribution function lies."""

    low: Steps
    high: Steps
    half_width: float


@dataclass(frozen=True, eq=False, repr=False)
class ECDF(Steps):
    """An empirical distribution function: `F(t)` is the share of the sample at or below `t`.

    Attributes
    ----------
    x, y : ndarray
        The distinct values, in increasing order, and `F` at each.
    n : int
        The observations of positive weight.
    weighted : bool
        Whether their weights differ.
    """

    n: int
    weighted: bool

    def __repr__(self) -> str:
        kind = "Weighted ECDF" if self.weighted else "ECDF"
        return f"{kind} of {self.n:,} values from {self.x[0]:g} to {self.x[-1]:g}"

    def quantile(self, q: Any) -> float | Floats:
        """The smallest observation `t` with `F(t) >= q`, for each `q` from 0 to 1."""
        levels = as_floats("q", q)
        outside = ~((levels >= 0) & (levels <= 1))
        if outside.any():
            raise ValueError(f"q must be from 0 to 1, got {levels[outside][0]}")
        return _plain(self.x[np.searchsorted(self.y, levels)])

    def sample(self, size: int | tuple[int, ...] | None = None, rng: Seed = None) -> float | Floats:
        """Independent draws from this distribution, in an array of shape `size`."""
        return self.quantile(np.random.default_rng(rng).random(size))

    def band(self, confidence_level: float = 0.95) -> Band:
        """The Dvoretzky-Kiefer-Wolfowitz band, which holds at all points at once.

        Returns
        -------
        Band
            `low` and `high` are called as `F` is; `half_width` is their distance from it.
        """
        miss = 1 - check_confidence(confidence_level)
        if self.weighted:
            raise ValueError(
                "the band holds for equal weights only; if they count rows, repeat those"
            )
        half_width = math.sqrt(math.log(2 / miss) / (2 * self.n))
        low, high = (np.clip(self.heights + shift, 0, 1) for shift in (-half_width, half_width))
        return Band(Steps(self.x, low), Steps(self.x, high), half_width)

    def sup_distance(self, cdf: Callable[[Floats], Any]) -> float:
        """The largest gap to another distribution function: the Kolmogorov-Smirnov statistic.

        Parameters
        ----------
        cdf : callable
            Takes an array. It may have jumps: it is read at each step and just before it.
        """
        before = np.nextafter(self.x, -np.inf)
        gaps = []
        for points, heights in ((self.x, self.y), (before, self.heights[:-1])):
            values = as_floats("the result of cdf", cdf(points))
            if values.shape != points.shape:
                raise ValueError(f"cdf returned shape {values.shape} for {len(points)} points")
            gaps.append(np.abs(values - heights).max())
        return float(np.max(gaps))

    def plot(self, ax: "Axes | None" = None, *, confidence_level: float | None = 0.95) -> "Axes":
        """Draw the steps, with their band unless weights differ or `confidence_level` is None."""
        ax = axes_or_new(ax, (6, 3.5))
        finite = self.x[np.isfinite(self.x)]
        first, last = (finite[0], finite[-1]) if len(finite) else (0.0, 0.0)
        margin = 0.05 * (last - first) or 0.5
        points = np.concatenate([[first - margin], finite, [last + margin]])
        (line,) = ax.step(points, self(points), where="post", label="empirical distribution")
        if confidence_level is not None and not self.weighted:
            low, high, _ = self.band(confidence_level)
            ax.fill_between(
                points,
                low(points),
                high(points),
                step="post",
                color=line.get_color(),
                alpha=0.2,
                linewidth=0,
                label=f"{100 * confidence_level:g}% band",
            )
            ax.legend(loc="lower right")
        ax.set(xlabel="t", ylabel="share at or below t")
        return ax


def ecdf(x: Any, weights: Any = None) -> ECDF:
    """The empirical distribution function of a sample.

    Parameters
    ----------
    x : array-like
        One-dimensional, without missing values.
    weights : array-like, optional
        Finite and not negative, one for each value. Only their ratios matter.

    Returns
    -------
    ECDF

    Examples
    --------
    >>> import bagrs
    >>> F = bagrs.ecdf([1, 2, 2, 5])
    >>> F(2), F.quantile(0.9)
    (0.75, 5.0)
    """
    values = _series("x", x)
    masses = None if weights is None else _series("weights", weights)
    if masses is not None:
        if len(masses) != len(values):
            raise ValueError(f"there are {len(masses)} weights for {len(values)} values")
        if masses.min() < 0 or not 0 < masses.max() < np.inf:
            raise ValueError(
                "weights must be finite, not negative and not all zero, "
                f"got {masses.min()} to {masses.max()}"
            )
        values, masses = values[masses > 0], masses[masses > 0]
        masses = None if masses.min() == masses.max() else masses
    if masses is None:
        steps, totals = np.unique(values, return_counts=True)
    else:
        steps, step_of_value = np.unique(values, return_inverse=True)
        # A power of two keeps whole weights exact and huge ones from overflowing.
        totals = np.bincount(step_of_value, np.ldexp(masses, -np.frexp(masses.max())[1]))
    running = np.concatenate([[0], np.cumsum(totals)])
    return ECDF(steps, running / running[-1], len(values), weighted=masses is not None)


def _series(name: str, data: Any) -> Floats:
    values = as_floats(name, read_sample(data, name).values)
    if values.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, got {values.ndim} dimensions")
    if np.isnan(values).any():
        raise ValueError(f"{name} has a missing value (NaN) in row {np.isnan(values).argmax()}")
    return values


def _plain(values: Any) -> float | Floats:
    return float(values) if np.ndim(values) == 0 else np.asarray(values)
