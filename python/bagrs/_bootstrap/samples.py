"""The user's data as samples whose rows are taken by position."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bagrs._bootstrap.checks import Floats, Rows, as_floats


@dataclass(frozen=True)
class ArraySample:
    """A private, C-ordered copy of an array, with the observations on the last axis."""

    values: NDArray[Any]
    names = None
    is_frame = False

    def __len__(self) -> int:
        return int(self.values.shape[-1])

    def take(self, rows: Rows) -> "ArraySample":
        return ArraySample(self.values.take(rows, axis=-1))

    def rows_first(self, rows: Rows) -> Any:
        """These rows in the form in which the user gave the data."""
        taken = self.values.take(rows, axis=-1)
        return taken if taken.ndim == 1 else np.moveaxis(taken, -1, 0)

    def missing(self) -> NDArray[np.bool_]:
        flags = missing_values(self.values)
        return flags if flags.ndim == 1 else np.asarray(flags.reshape(-1, len(self)).any(axis=0))

    def numeric_columns(self) -> list[Floats]:
        if self.values.dtype.kind not in "biuf":
            return []
        return list(as_floats("data", self.values).reshape(-1, len(self)))


@dataclass(frozen=True)
class TableSample:
    """A frame or series, wrapped by narwhals."""

    table: Any

    def __len__(self) -> int:
        return len(self.table)

    @property
    def is_frame(self) -> bool:
        return hasattr(self.table, "columns")

    @property
    def names(self) -> list[str] | None:
        return [str(name) for name in self.table.columns] if self.is_frame else None

    @cached_property
    def values(self) -> NDArray[Any]:
        arrays = [column.to_numpy() for column in self._columns()]
        if len({array.dtype.kind in "biuf" for array in arrays}) > 1:
            arrays = [array.astype(object) for array in arrays]
        return np.array(arrays if self.is_frame else arrays[0])

    def take(self, rows: Rows) -> "TableSample":
        return TableSample(self.table[rows])

    def rows_first(self, rows: Rows) -> Any:
        return self.table[rows].to_native()

    def missing(self) -> NDArray[np.bool_]:
        flags = np.zeros(len(self), dtype=bool)
        for column in self._columns():
            flags |= column.is_null().to_numpy().astype(bool)
            if column.dtype.is_float():
                flags |= missing_values(column.to_numpy())
        return flags

    def numeric_columns(self) -> list[Floats]:
        columns = [column for column in self._columns() if column.dtype.is_numeric()]
        return [as_floats("data", column.to_numpy()) for column in columns]

    def _columns(self) -> list[Any]:
        return list(self.table.iter_columns()) if self.is_frame else [self.table]


Sample = ArraySample | TableSample


def missing_values(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Where an array holds NaN, NaT, None or pandas's NA."""
    if values.dtype.kind in "fcmM":
        return np.asarray(np.isnan(values))
    if values.dtype.kind == "O":
        flags = list(map(_is_missing, values.flat))
        return np.array(flags, dtype=bool).reshape(values.shape)
    return np.zeros(values.shape, dtype=bool)


def _is_missing(item: object) -> bool:
    if isinstance(item, float | np.generic):
        return bool(item != item)
    return item is None or type(item).__name__ in ("NAType", "NaTType")


def is_several(data: Any) -> bool:
    """Whether `data` is a tuple or list of arrays, and not itself a list of values."""
    if not isinstance(data, tuple | list) or not data:
        return False
    return hasattr(data[0], "__len__") and not isinstance(data[0], str | bytes)


def read_sample(data: Any, name: str = "data") -> Sample:
    """One sample, copied so that later changes to `data` cannot reach a result."""
    if not isinstance(data, np.ndarray | list | tuple):
        import narwhals as nw

        table = nw.from_native(data, allow_series=True, pass_through=True)
        if isinstance(table, nw.LazyFrame):
            raise ValueError(f"{name} is a lazy frame: collect it first")
        if isinstance(table, nw.DataFrame | nw.Series):
            _refuse_empty(table.shape, name)
            return TableSample(table[np.arange(len(table))])
    if isinstance(data, np.ndarray) and type(data) is not np.ndarray and hasattr(data, "mask"):
        masked: Any = data
        data = masked.astype(np.float64).filled(np.nan) if masked.mask.any() else masked.data
    values = np.asarray(data)
    if values.ndim == 0:
        raise ValueError(
            f"{name} must be an array, series, frame or list, got {type(data).__name__}"
        )
    _refuse_empty(values.shape, name)
    return ArraySample(
        np.array(values if values.ndim == 1 else np.moveaxis(values, 0, -1), order="C")
    )


def _refuse_empty(shape: tuple[int, ...], name: str) -> None:
    if 0 in shape:
        raise ValueError(f"{name} is empty: its shape is {shape}")
