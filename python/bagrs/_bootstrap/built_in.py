"""Statistics that run wholly in Rust."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bagrs import _core
from bagrs._bootstrap.checks import Floats, Labels, as_floats, check_choice, check_number
from bagrs._bootstrap.parts import Part
from bagrs._bootstrap.samples import ArraySample
from bagrs._runtime import progress_bar

# Leaving a cluster out of a sorted sample costs a pass over it, so many clusters leave in sets.
_MOST_SORTED_PASSES = 1000


@dataclass(frozen=True, repr=False)
class BuiltIn:
    """A statistic to pass to `bootstrap`."""

    label: str
    name: str
    parameter: float = 0.0

    def __repr__(self) -> str:
        return self.label

    @property
    def takes_pairs(self) -> bool:
        return self.name in ("correlation", "ratio")

    def compiled(self, suffix: str = "") -> "_core.Statistic":
        return _core.Statistic(self.name + suffix, self.parameter)


def quantile(q: float) -> BuiltIn:
    """The `q`-quantile, as a built-in statistic for `bootstrap`.

    Parameters
    ----------
    q : float
        From 0 to 1. Values are interpolated linearly, as `numpy.quantile` does by default.
    """
    return _with_parameter("quantile", check_number("q", q))


def trimmed_mean(cut: float) -> BuiltIn:
    """The trimmed mean, as a built-in statistic for `bootstrap`.

    Parameters
    ----------
    cut : float
        The share to drop from each end, below 0.5. The count is rounded down, as in
        `scipy.stats.trim_mean`.
    """
    return _with_parameter("trimmed_mean", check_number("cut", cut))


def _with_parameter(name: str, parameter: float) -> BuiltIn:
    statistic = BuiltIn(f"{name}({parameter:g})", name, parameter)
    statistic.compiled()  # refuses a parameter out of range
    return statistic


_NAMED = {name: BuiltIn(name, name) for name in ("mean", "var", "std", "correlation", "ratio")}
_NAMED["median"] = BuiltIn("median", "quantile", 0.5)
_NUMPY = ((np.mean, "mean"), (np.median, "median"), (np.var, "var"), (np.std, "std"))


def recognise(statistic: Any) -> BuiltIn | None:
    """The built-in that `statistic` stands for; None for any other callable."""
    if isinstance(statistic, BuiltIn):
        return statistic
    if not callable(statistic):
        return _NAMED[check_choice("a statistic that is not callable", statistic, _NAMED)]
    return next((_NAMED[name] for function, name in _NUMPY if statistic is function), None)


class BuiltInEvaluator:
    """A built-in of one sample, or its value on a first sample minus that on a second."""

    def __init__(
        self, statistic: BuiltIn, parts: Sequence[Part], threads: int, verbose: int | None
    ) -> None:
        self._statistic, self._threads, self.verbose = statistic, threads, verbose
        self.parts = parts
        samples = [sample for part in parts for sample in part.samples]
        shapes = [sample.values.shape[:-1] for sample in samples]
        self._sides, self._shape = _layout(statistic, shapes, paired=len(parts) == 1)
        self.name = statistic.label if self._sides == 1 else f"difference in {statistic.label}"
        self.component_names = samples[0].names if self._shape else None
        if len({tuple(sample.names) for sample in samples if sample.names}) > 1:
            names = [sample.names for sample in samples]
            raise ValueError(f"the samples must have the same columns in one order, got {names}")
        self._data = [_columns_end_to_end(part) for part in parts]
        if statistic.name == "mean" and self._sides > len(parts):
            # Paired means differ by the mean of the differences, whose error has a closed form.
            first, second = self._data[0].reshape(2, -1)
            self._data, self._sides = [first - second], 1
        self._estimates = self._each_estimate(statistic.compiled())
        self.estimate = self._combine(self._estimates)[..., 0]

    def on(self, parts: Sequence[Part]) -> "BuiltInEvaluator":
        return BuiltInEvaluator(self._statistic, parts, threads=1, verbose=False)

    def replicates(self, count: int) -> Floats:
        return self._combine(self._each_replicate(self._statistic.compiled(), count))

    def jackknife(self, part: int, count: int) -> tuple[Floats, Labels | None]:
        design = self.parts[part].design
        sorts = self._statistic.name in ("quantile", "trimmed_mean")
        most = _MOST_SORTED_PASSES if sorts and design.scheme == "cluster" else design.size
        units = design.jackknife_units(most)
        compiled = self._statistic.compiled()
        left_out = compiled.jackknife(self._data[part], design.size, units, self._threads)
        values = list(self._estimates)
        values[part] = left_out.reshape(len(values[part]), -1)
        return self._combine(values), units

    def closed_form_errors(self, count: int) -> tuple[Floats, Floats] | None:
        if (
            self._statistic.name not in ("mean", "var", "std", "ratio")
            or self.parts[0].design.scheme not in ("iid", "poisson")
            or self._sides > len(self.parts)
        ):
            return None
        formula = self._statistic.compiled("_error")
        of_estimate = np.hypot.reduce(self._each_estimate(formula))
        of_replicates = np.hypot.reduce(self._each_replicate(formula, count))
        return of_estimate.reshape(self._shape), of_replicates.reshape(*self._shape, count)

    def _each_estimate(self, compiled: "_core.Statistic") -> list[Floats]:
        return [
            compiled.estimate(data, part.design.size)[:, None]
            for data, part in zip(self._data, self.parts, strict=True)
        ]

    def _each_replicate(self, compiled: "_core.Statistic", count: int) -> list[Floats]:
        values = []
        for data, part, columns in zip(self._data, self.parts, self._estimates, strict=True):
            resamples = part.design.resamples
            with progress_bar(count * len(columns), "resample", self.verbose) as bar:
                flat = compiled.replicates(data, resamples, count, self._threads, bar)
            values.append(flat.reshape(-1, count))
        return values

    def _combine(self, by_part: list[Floats]) -> Floats:
        """The statistic, from each part's array of columns by replicates."""
        values = by_part[0]
        if self._sides == 2:
            first, second = by_part if len(by_part) == 2 else np.split(values, 2)
            values = first - second
        return values.reshape(*self._shape, -1)


def _columns_end_to_end(part: Part) -> Floats:
    arrays = []
    for sample in part.samples:
        if not isinstance(sample, ArraySample) and sample.names and sample.values.dtype == object:
            for name, column in zip(sample.names, sample.values, strict=True):
                as_floats(f"column {name!r}", column)
        arrays.append(as_floats("data", sample.values).reshape(-1))
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _layout(
    statistic: BuiltIn, shapes: list[tuple[int, ...]], paired: bool
) -> tuple[int, tuple[int, ...]]:
    """Whether there are one or two values to compare, and the shape of each."""
    if statistic.takes_pairs:
        if shapes == [(), ()] and paired:
            return 1, ()
        if shapes in ([(2,)], [(2,), (2,)]):
            return len(shapes), ()
        kind = "" if paired else "independent "
        raise ValueError(
            f"{statistic} needs two paired one-dimensional samples, or one or two samples of two "
            f"columns; got {kind}samples with rows of shape {shapes}"
        )
    if len(shapes) > 2:
        raise ValueError(f"{statistic} takes one or two samples, got {len(shapes)}: use a callable")
    if shapes[0] != shapes[-1]:
        raise ValueError(f"the samples must have the same columns, got rows of shape {shapes}")
    return len(shapes), shapes[0]
