"""What `bootstrap` returns."""

import math
import warnings
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bagrs import _core
from bagrs._bootstrap import display, intervals, studentized
from bagrs._bootstrap.checks import Floats
from bagrs._bootstrap.design import JACKKNIFE_SCHEMES
from bagrs._bootstrap.evaluator import Evaluator, acceleration
from bagrs._bootstrap.intervals import ConfidenceInterval, Request

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class BootstrapResult:
    """The bootstrap distribution of a statistic, and what follows from it.

    Figures are floats for a scalar statistic, else arrays of the statistic's shape.

    Attributes
    ----------
    estimate : float or ndarray
        The statistic of the data.
    bootstrap_distribution : ndarray
        The replicates, on the last axis, without the failed ones.
    standard_error : float or ndarray
        Their standard deviation.
    bias : float or ndarray
        Their mean minus the estimate. NaN for moving blocks, which under-sample the ends of the
        series and so are not centred on the estimate.
    mse : float or ndarray
        Their mean squared distance from the estimate.
    confidence_interval : ConfidenceInterval
        `low` and `high`, for `confidence_level`, `method` and `alternative`.
    n_resamples, n_failed : int
        The resamples drawn, and those dropped because the statistic was NaN.
    scheme : str
    block_length : float, tuple of float or None
        The length used; one for each sample if they are independent.
    """

    def __init__(
        self, statistic: Evaluator, error: Evaluator | None, n_resamples: int, request: Request
    ) -> None:
        self._statistic, self._error = statistic, error
        self.n_resamples = n_resamples
        self.confidence_level, self.method, self.alternative = request
        self.scheme = statistic.parts[0].design.scheme
        lengths = tuple(part.design.block_length for part in statistic.parts)
        self.block_length = lengths if len(lengths) > 1 and lengths[0] else lengths[0]

        self._estimates: list[float] = statistic.estimate.reshape(-1).tolist()
        self._all_replicates = statistic.replicates(n_resamples)
        self.bootstrap_distribution = _without_failures(self._all_replicates, statistic)
        self.n_failed = n_resamples - self.bootstrap_distribution.shape[-1]
        self._components = self.bootstrap_distribution.reshape(len(self._estimates), -1)
        spreads = map(_core.replicate_spread, self._components, self._estimates)
        self._errors, biases, squares, self._shares_below = zip(*spreads, strict=True)

        self.estimate = self._shaped(self._estimates)
        self.standard_error = self._shaped(self._errors)
        self.bias = self._shaped([math.nan] * len(biases) if self.scheme == "moving" else biases)
        self.mse = self._shaped(squares)
        self.confidence_interval = self._interval(request)

    @cached_property
    def acceleration(self) -> float | Floats:
        """The acceleration of the BCa interval; NaN for schemes that have none."""
        if self.scheme not in JACKKNIFE_SCHEMES:
            return self._shaped([math.nan] * len(self._estimates))
        return self._shaped(acceleration(self._statistic, self.n_resamples).reshape(-1))

    def interval(
        self,
        confidence_level: float | None = None,
        method: str | None = None,
        alternative: str | None = None,
    ) -> ConfidenceInterval:
        """Another confidence interval from the same resamples.

        Parameters
        ----------
        confidence_level, method, alternative
            As for `bootstrap`. Each defaults to its value in that call.
        """
        return self._interval(
            Request.checked(
                self.confidence_level if confidence_level is None else confidence_level,
                self.method if method is None else method,
                self.alternative if alternative is None else alternative,
                self.scheme,
            )
        )

    def expect(self, g: Callable[[Any, Any], Any]) -> Any:
        """The mean of `g(replicate, estimate)` over the replicates.

        Parameters
        ----------
        g : callable
            Called once for each replicate. `lambda t, t0: (t - t0) ** 2` gives `mse`.
        """
        replicates = np.moveaxis(self.bootstrap_distribution, -1, 0)
        mean = np.mean([g(replicate, self.estimate) for replicate in replicates], axis=0)
        return float(mean) if mean.ndim == 0 else mean

    def plot(self, ax: "Axes | None" = None, *, component: int | str = 0) -> "Axes":
        """Draw a histogram of the replicates, with the estimate and the interval.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
        component : int or str
            The position or name of the value to show, if the statistic has several.
        """
        return display.plot(self, self._labels(), component, ax)

    def __repr__(self) -> str:
        return display.summary(self, self._statistic.name, self._labels())

    def _labels(self) -> list[str]:
        names, shape = self._statistic.component_names, self._statistic.estimate.shape
        if names and len(names) == len(self._estimates):
            return names
        return [str(list(at)) for at in np.ndindex(shape)] if shape else [self._statistic.name]

    def _shaped(self, values: Any) -> float | Floats:
        shape = self._statistic.estimate.shape
        return np.array(values, dtype=np.float64).reshape(shape) if shape else float(values[0])

    @cached_property
    def _pivots(self) -> studentized.Pivots:
        errors = np.asarray(self.standard_error)
        return studentized.pivots(self._statistic, self._error, self._all_replicates, errors)

    def _interval(self, request: Request) -> ConfidenceInterval:
        limits = [
            [math.nan] * 2 if math.isnan(value) else request.both_limits(self._limits(request, at))
            for at, value in enumerate(self._estimates)
        ]
        return ConfidenceInterval(*map(self._shaped, zip(*limits, strict=True)))

    def _limits(self, request: Request, component: int) -> list[float]:
        levels = request.levels()
        replicates, estimate = self._components[component], self._estimates[component]
        match request.method:
            case "percentile":
                return _core.replicate_quantiles(replicates, levels)
            case "basic":
                return intervals.basic(levels, replicates, estimate)
            case "normal":
                return intervals.normal(levels, estimate, self._errors[component])
            case "BCa":
                skew = np.asarray(self.acceleration).item(component)
                return intervals.bca(levels, replicates, self._shares_below[component], skew)
        scale, pivots = self._pivots
        pivots = pivots.reshape(len(self._estimates), -1)[component]
        return intervals.studentized(levels, pivots, estimate, scale.item(component))


def _without_failures(replicates: Floats, statistic: Evaluator) -> Floats:
    """Drop the replicates in which a component is NaN although its estimate is not."""
    undefined, failed = np.isnan(statistic.estimate), np.isnan(replicates)
    if undefined.any():
        _warn(f"{statistic.name} is NaN on the data, and so are its errors and its interval")
        failed &= ~undefined[..., None]
    if not failed.any():
        return replicates
    count = replicates.shape[-1]
    dropped = failed.reshape(-1, count).any(axis=0)
    message = f"{statistic.name} is NaN on {dropped.sum()} of {count} resamples"
    if dropped.all():
        raise ValueError(message)
    _warn(f"{message}, which were dropped")
    return np.ascontiguousarray(replicates[..., ~dropped])


def _warn(message: str) -> None:
    warnings.warn(message, RuntimeWarning, stacklevel=5)  # at the user's call of `bootstrap`
