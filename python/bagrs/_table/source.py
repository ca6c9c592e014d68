"""One view of every kind of input: its shape, its names and its columns."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bagrs._table.cells import Cells, from_array

if TYPE_CHECKING:
    from bagrs._core import _Matrix

MAX_ROWS = 2**31 - 1
MAX_COLUMNS = 2**24

_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


class Source:
    """A table whose shape has been checked, and of which nothing has been converted yet."""

    def __init__(self, shape: tuple[int, ...], names: list[str] | None = None) -> None:
        _check_shape(shape)
        self.n_rows, self.n_columns = shape
        self.names = names

    def numbers(self) -> "_Matrix | None":
        """The whole table in one conversion, if it is all plain numbers."""
        return None

    def columns(self) -> Iterator[Cells]:
        """The cells of each column in turn."""
        raise NotImplementedError


class Array(Source):
    """A two-dimensional numpy array, masked or not."""

    def __init__(self, array: NDArray[Any]) -> None:
        super().__init__(array.shape)
        self._array = array

    def numbers(self) -> "_Matrix | None":
        array = self._array
        if array.dtype.kind not in "biuf":
            return None
        if isinstance(array, np.ma.MaskedArray):
            return dense(np.where(np.ma.getmaskarray(array), np.nan, array.data))
        return dense(array)

    def columns(self) -> Iterator[Cells]:
        for column in self._array.T:
            is_numbers = column.dtype == object and set(map(type, column)) <= {float, int}
            yield from_array(np.array(column.tolist()) if is_numbers else column)


class Records(Source):
    """A one-dimensional structured array, whose fields are the columns."""

    def __init__(self, array: NDArray[Any], names: tuple[str, ...]) -> None:
        super().__init__((len(array), len(names)), list(names))
        self._fields = [array[name] for name in names]
        if any(field.ndim != 1 for field in self._fields):
            raise ValueError(f"each field of X must hold one value a row, got {array.dtype}")

    def columns(self) -> Iterator[Cells]:
        return map(from_array, self._fields)


class Sparse(Source):
    """A scipy sparse matrix or array of any format."""

    def __init__(self, matrix: Any, names: list[str] | None = None) -> None:
        super().__init__(matrix.shape, names)
        if matrix.dtype.kind == "c":
            raise ValueError("Complex data not supported")
        self._matrix = matrix

    def numbers(self) -> "_Matrix":
        rows = self._matrix.tocsr()
        if not rows.has_canonical_format:
            rows = rows.copy()
            rows.sum_duplicates()
        stored = rows.nnz
        indices = np.ascontiguousarray(rows.indices[:stored])
        return (
            np.require(rows.data[:stored], np.float64, ["C", "A"]),
            indices.view(np.uint32) if indices.dtype == np.int32 else indices.astype(np.uint32),
            rows.indptr.astype(np.uint64),
            self.n_columns,
        )

    def columns(self) -> Iterator[Cells]:
        raise ValueError(
            "sparse input holds numbers only, but this model has categories or dates: "
            "pass an array or a frame"
        )


def is_ready(array: NDArray[Any]) -> bool:
    """Whether the engine can read a two-dimensional array as it is."""
    flags = array.flags
    return (array.dtype == _FLOAT64 or array.dtype == _FLOAT32) and flags.forc and flags.aligned


def dense(array: NDArray[Any]) -> NDArray[Any]:
    """An array of numbers as the engine takes it, copied only if it must be."""
    if is_ready(array):
        return array
    fits_float32 = np.can_cast(array.dtype, _FLOAT32)
    return np.array(array, dtype=_FLOAT32 if fits_float32 else _FLOAT64, order="K")


def open_table(X: Any) -> Source:
    """The source that reads `X`."""
    if not isinstance(X, np.ndarray | list | tuple):
        if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X):
            return Sparse(X)
        # narwhals takes a while to import, and users of arrays do not need it.
        from bagrs._table.frames import open_frame

        if (frame := open_frame(X)) is not None:
            return frame
    array = _as_array(X)
    if array.dtype.names and array.ndim == 1:
        return Records(array, array.dtype.names)
    return Array(array)


def _as_array(X: Any) -> NDArray[Any]:
    if isinstance(X, np.ma.MaskedArray):
        return np.ma.MaskedArray(np.asarray(X.data), X.mask)
    if not isinstance(X, list | tuple):
        array = np.asarray(X)
        if array.ndim == 0 and array.dtype.kind in "OU":
            raise ValueError(
                f"Expected a 2D array or a data frame for X, got {type(X).__name__}: {X!r:.60}"
            )
        return array
    if any(isinstance(row, np.ma.MaskedArray) for row in X):
        return _as_array(np.ma.stack(X))
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError(f"the rows of X must all have the same length: {error}") from None
    # Beside text, numpy would turn numbers and NaN into text too.
    return np.array(X, dtype=object) if array.dtype.kind in "US" else array


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) < 2:
        raise ValueError(
            f"Expected 2D array, got {len(shape)}D array of shape {shape} instead. Reshape your "
            "data with reshape(-1, 1) if it is one column, or reshape(1, -1) if it is one row."
        )
    if len(shape) > 2:
        raise ValueError(f"Found array with dim {len(shape)} (shape={shape}), but X must be 2D.")
    for count, unit, limit in zip(
        shape, ("sample", "feature"), (MAX_ROWS, MAX_COLUMNS), strict=True
    ):
        if count == 0:
            raise ValueError(
                f"Found array with 0 {unit}(s) (shape={shape}) while a minimum of 1 is required."
            )
        if count > limit:
            raise ValueError(f"X has {count:,} {unit}s; the limit is {limit:,}")
