"""Statistics written in Python, fed with resamples from Rust."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bagrs._bootstrap.checks import Floats, Labels, Rows, as_floats
from bagrs._bootstrap.design import Design
from bagrs._bootstrap.parts import Part
from bagrs._bootstrap.samples import Sample, TableSample
from bagrs._runtime import progress_bar

# Values in one batch: few enough to stay in the second-level cache, enough to hide a Python call.
_BATCH_VALUES = 50_000
# Up to this many rows or clusters the jackknife leaves out one at a time; beyond it, sets.
_MOST_LEFT_OUT = 1000
_FEWEST_SETS = 100


class Function:
    """A user's callable, with what its signature says about how to call it."""

    def __init__(
        self, call: Callable[..., Any], vectorized: bool | None, parts: Sequence[Part]
    ) -> None:
        if vectorized not in (None, True, False):
            raise ValueError(f"vectorized must be True, False or None, got {vectorized!r}")
        self.call, self.vectorized = call, vectorized
        self.name = str(getattr(call, "__name__", "statistic")).replace("<lambda>", "statistic")
        try:
            parameters = inspect.signature(call).parameters
        except ValueError:  # many functions written in C have no signature
            self.takes_axis = self.needs_axis = self._is_table_method = False
            return
        self.takes_axis = "axis" in parameters
        of_arrays = getattr(call, "__objclass__", None) is np.ndarray
        self._is_table_method = next(iter(parameters), None) == "self" and not of_arrays
        self.needs_axis = self.takes_axis and parameters["axis"].default is inspect.Parameter.empty
        takes_any = any(item.kind is item.VAR_KEYWORD for item in parameters.values())
        if parts[0].design.scheme == "bayesian" and not ("weights" in parameters or takes_any):
            raise ValueError(f"scheme 'bayesian' passes weights=, which {self.name} does not take")
        if vectorized and not (self.takes_axis or takes_any):
            raise ValueError(f"vectorized=True passes axis=, which {self.name} does not take")
        n_samples = sum(len(part.samples) for part in parts)
        if self.takes_axis and _lands_on_axis(parameters.values(), n_samples):
            raise ValueError(
                f"{self.name} would get one of the {n_samples} samples as its axis: "
                "pass a function that takes an argument for each sample"
            )

    def needs_table(self, sample: Sample) -> bool:
        """Whether an array cannot stand in: for a frame, or for a method like `Series.median`."""
        return sample.is_frame or (self._is_table_method and isinstance(sample, TableSample))


class CallableEvaluator:
    """Calls a function on whole batches if it takes `axis`, else on one resample at a time."""

    def __init__(
        self, function: Function, parts: Sequence[Part], threads: int, verbose: int | None
    ) -> None:
        self._function, self._threads, self.verbose = function, threads, verbose
        self.parts, self.name = parts, function.name
        samples = [sample for part in parts for sample in part.samples]
        self._weighted = parts[0].design.scheme == "bayesian"
        self._vectorized = function.vectorized
        self._options: dict[str, Any] = {"axis": 0} if function.needs_axis else {}
        if self._vectorized is None and function.takes_axis:
            self._vectorized = not any(map(function.needs_table, samples))
            self._options = {"axis": 0}
        self._batch_size = 1
        if self._vectorized:
            self._options = {"axis": -1}
            self._batch_size = max(1, _BATCH_VALUES // sum(item.values.size for item in samples))
        # Weights have the shape of a batch only if the samples have one column.
        self._batched = (
            self._vectorized
            and all(part.design.resamples.keep_size() for part in parts)
            and not (self._weighted and any(sample.values.ndim > 1 for sample in samples))
        )

        self._all_rows = [np.arange(part.design.size) for part in parts]
        equal = [np.full(len(rows), 1 / len(rows)) for rows in self._all_rows if self._weighted]
        value = self._call(self._take(self._all_rows), equal)
        self.component_names = list(_by_label(value) or ()) or None
        self.estimate = np.array(self._as_numbers(value))
        if self.estimate.size == 0:
            raise ValueError(f"{self.name} returned no values")

    def on(self, parts: Sequence[Part]) -> "CallableEvaluator":
        return CallableEvaluator(self._function, parts, threads=1, verbose=False)

    def replicates(self, count: int) -> Floats:
        if self._batched:
            return self._collect(self._batch, count, self._batch_size)
        return self._collect(lambda first, _: self._single(first), count, 1)

    def jackknife(self, part: int, count: int) -> tuple[Floats, Labels | None]:
        design = self.parts[part].design
        units = design.jackknife_units(_MOST_LEFT_OUT)
        if units is not None and units.max() + 1 == _MOST_LEFT_OUT:
            units = design.jackknife_units(min(max(count // 10, _FEWEST_SETS), _MOST_LEFT_OUT))

        def without_unit(unit: int, _: int) -> Floats:
            rows = list(self._all_rows)
            rows[part] = np.flatnonzero((rows[part] if units is None else units) != unit)
            return self._checked(self._call(self._take(rows), []), ())[..., None]

        def without_rows(first: int, size: int) -> Floats:
            rows = [np.broadcast_to(every, (size, len(every))) for every in self._all_rows]
            others = self._all_rows[part][:-1]
            rows[part] = others + (others >= np.arange(first, first + size)[:, None])
            return self._checked(self._call(self._take(rows), []), (size,))

        if units is not None:
            return self._collect(without_unit, int(units.max()) + 1, 1), units
        if self._vectorized:
            return self._collect(without_rows, design.size, self._batch_size), None
        return self._collect(without_unit, design.size, 1), None

    def closed_form_errors(self, count: int) -> None:
        return None

    def _single(self, replicate: int) -> Floats:
        rows = [part.design.resamples.rows(replicate) for part in self.parts]
        weights = [part.design.weights(replicate, 1)[0] for part in self.parts if self._weighted]
        return self._checked(self._call(self._take(rows), weights), ())[..., None]

    def _batch(self, first: int, size: int) -> Floats:
        batches = [
            _gather(sample.values, part.design, first, size)
            for part in self.parts
            for sample in part.samples
        ]
        weights = [part.design.weights(first, size) for part in self.parts if self._weighted]
        return self._checked(self._call(batches, weights), (size,))

    def _take(self, rows_by_part: Sequence[Rows]) -> list[Any]:
        """Fresh copies of these rows, which the function is free to change."""
        return [
            sample.values.take(rows, axis=-1) if self._vectorized else sample.rows_first(rows)
            for part, rows in zip(self.parts, rows_by_part, strict=True)
            for sample in part.samples
        ]

    def _call(self, samples: list[Any], weights: list[Floats]) -> Any:
        options = self._options
        if weights:
            options = options | {"weights": weights[0] if len(weights) == 1 else tuple(weights)}
        try:
            return self._function.call(*samples, **options)
        except Exception as error:
            if self._vectorized:
                error.add_note(
                    f"{self.name} was given arrays and axis=-1. With vectorized=False it gets one "
                    "resample at a time, in the form of the data."
                )
            raise

    def _as_numbers(self, value: Any) -> Floats:
        if value is None:
            raise ValueError(f"{self.name} returned None instead of a number or an array")
        if self.component_names and (labelled := _by_label(value)) is not None:
            # Labels can come in another order, or be absent, as in a count of values.
            value = np.broadcast_arrays(*(labelled.get(n, np.nan) for n in self.component_names))
        return as_floats(f"the result of {self.name}", value)

    def _checked(self, value: Any, batch: tuple[int, ...]) -> Floats:
        values = self._as_numbers(value)
        if values.shape != self.estimate.shape + batch:
            remedy = ": reduce along `axis` only, or pass vectorized=False" if batch else ""
            raise ValueError(
                f"{self.name} returned shape {values.shape} where "
                f"{self.estimate.shape + batch} was expected{remedy}"
            )
        return values

    def _collect(self, compute: Callable[[int, int], Floats], count: int, step: int) -> Floats:
        """Join `compute(first, size)` over consecutive batches that cover `count` values."""
        out = np.empty((*self.estimate.shape, count))

        def fill(first: int) -> int:
            end = min(first + step, count)
            out[..., first:end] = compute(first, end - first)
            return end

        with progress_bar(count, "resample", self.verbose) as bar:
            for done in _in_order(fill, range(0, count, step), self._threads):
                if bar:
                    bar(done)
        return out


def _lands_on_axis(parameters: Iterable[inspect.Parameter], n_samples: int) -> bool:
    return any(
        item.name == "axis" and item.kind <= item.POSITIONAL_OR_KEYWORD
        for item in islice(parameters, n_samples)
    )


def _in_order(work: Callable[[int], int], items: range, threads: int) -> Iterable[int]:
    """`map`, on the calling thread or on several."""
    if threads == 1:
        return map(work, items)
    from joblib import Parallel, delayed

    pool = Parallel(threads, require="sharedmem", return_as="generator")
    results: Iterable[int] = pool(map(delayed(work), items))
    return results


def _by_label(value: Any) -> dict[str, Any] | None:
    """The items of a dictionary or a pandas series; None for any other result."""
    if hasattr(value, "items") and getattr(value, "ndim", 1) == 1:
        return {str(label): item for label, item in value.items()}
    return None


def _gather(values: NDArray[Any], design: Design, first: int, size: int) -> NDArray[Any]:
    """Consecutive resamples of `values`, shaped columns by resamples by observations."""
    if values.dtype.itemsize != 8 or values.dtype.hasobject:
        rows = _gather(np.arange(design.size, dtype=np.int64), design, first, size)
        return values.take(rows, axis=-1)
    batch = np.empty((*values.shape[:-1], size, design.size), dtype=values.dtype)
    columns = values.view(np.uint64).reshape(-1, design.size)
    for column, out in zip(columns, batch.view(np.uint64).reshape(len(columns), -1), strict=True):
        design.resamples.gather(first, column, out)
    return batch
